"""A transformers model in this process, on the CPU or a GPU."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch
from jinja2 import TemplateError
from transformers import LogitsProcessor, LogitsProcessorList

from scenebench.core.errors import SceneBenchError
from scenebench.core.replies import is_mark
from scenebench.models.adapter import RequestError
from scenebench.models.cache import request_digest
from scenebench.models.checkpoints import Checkpoint, bound_pictures, load_checkpoint
from scenebench.models.geothinker.card import read_card
from scenebench.models.interface import Completion, Message, Picture, Schema, decode
from scenebench.models.settings import ModelSettings

# Sampling draws on torch's one generator, so all local models take turns.
_TURN = threading.Lock()

# Where white space is free, a weak model writes it until its tokens run out.
_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


@contextmanager
def _short_of_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        remedy = "Send fewer frames, or set a smaller --image-side."
        raise RequestError("out of GPU memory", remedy=remedy) from error


def _part(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "image": decode(part)}


def _is_float(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


class Guide:
    """Constrains generation to a JSON schema. It is slow to make, so keep one a tokenizer."""

    def __init__(self, tokenizer: Any, end_tokens: Sequence[int]) -> None:
        self._tokenizer = llguidance.hf.from_tokenizer(tokenizer, eos_token=list(end_tokens))

    def holding_to(self, schema: Schema) -> LogitsProcessor:
        """Return a logits processor for one generation of one sequence."""
        text = json.dumps(schema, default=dict)
        grammar = llguidance.LLMatcher.grammar_from_json_schema(text, overrides=_LAYOUT)
        matcher = llguidance.LLMatcher(self._tokenizer, grammar, log_level=0)
        if matcher.is_error():
            cause = matcher.get_error().splitlines()[0]
            raise SceneBenchError(f"The reply's JSON schema cannot be enforced ({cause}).")
        return _Mask(matcher)


class _Mask(LogitsProcessor):
    def __init__(self, matcher: llguidance.LLMatcher) -> None:
        self._matcher, self._has_begun = matcher, False

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        if self._has_begun:
            self._matcher.consume_token(int(input_ids[0, -1]))
        self._has_begun = True
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        # The count pads with zeros: a network may have more outputs than there are tokens.
        allowed = np.unpackbits(bits, count=scores.shape[-1], bitorder="little").view(bool)
        return scores.masked_fill(torch.from_numpy(~allowed).to(scores.device), -torch.inf)


class LocalModel:
    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings) -> None:
        self.identity = checkpoint.version
        self._checkpoint, self._settings = checkpoint, settings
        self._end_tokens = checkpoint.end_tokens
        if checkpoint.sees and settings.image_side:
            bound_pictures(checkpoint, settings.image_side)

    def ask(self, messages: Sequence[Message], schema: Schema | None) -> Completion:
        if not self._checkpoint.sees and any(message.pictures for message in messages):
            raise SceneBenchError(f"{self._settings.model}: takes no pictures. Use a vision model.")
        with _TURN, _short_of_memory():
            inputs = self._inputs(messages, schema)
            prompt_length = inputs["input_ids"].shape[1]
            # Seeded by the request, so that its reply does not depend on what was asked before.
            if self._settings.temperature:
                torch.manual_seed(int(request_digest(self._settings.seed, messages, None)[:15], 16))
            tokens = self._generate(inputs, schema, self._room_after(prompt_length))
            shown = [token for token in tokens if token not in self._hidden_tokens]
            text = self._checkpoint.tokenizer.decode(shown)
        has_ended = tokens[-1] in self._end_tokens
        return Completion(
            text if messages[-1].role == "assistant" else text.strip(),
            "ok" if has_ended else "truncated",
            error=None if has_ended else "length",
            input_tokens=prompt_length,
            output_tokens=len(tokens),
            served_by=self.identity,
        )

    def _inputs(self, messages: Sequence[Message], schema: Schema | None) -> Any:
        processor, options = self._checkpoint.processor, {}
        if "enable_thinking" in str(processor.chat_template):
            if schema is not None:  # which holds from the first token
                options["enable_thinking"] = False
            elif self._settings.thinking != "default":
                options["enable_thinking"] = self._settings.thinking != "off"
        is_continued = messages[-1].role == "assistant"
        try:
            inputs = processor.apply_chat_template(
                [self._turn(message) for message in messages],
                add_generation_prompt=not is_continued,
                continue_final_message=is_continued,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                **options,
            )
        except (ValueError, TemplateError) as error:
            raise RequestError(f"the model's processor refused the request: {error}") from error
        network = self._checkpoint.network
        inputs = inputs.to(network.device)
        return {k: v.to(network.dtype) if _is_float(v) else v for k, v in inputs.items()}

    def _turn(self, message: Message) -> dict[str, Any]:
        content = list(map(_part, message.parts)) if self._checkpoint.sees else message.text
        return {"role": message.role, "content": content}

    def _room_after(self, prompt_length: int) -> int:
        context = self._checkpoint.context
        if context is None:
            return self._settings.max_tokens
        if prompt_length >= context:
            raise RequestError(
                f"the prompt has {prompt_length:,} tokens, and the model takes {context:,}",
                remedy="Send fewer frames, or add --image-side 512.",
            )
        return min(self._settings.max_tokens, context - prompt_length)

    def _generate(self, inputs: Any, schema: Schema | None, most_tokens: int) -> list[int]:
        temperature = self._settings.temperature
        masks = [] if schema is None else [self._guide.holding_to(schema)]
        sequences = self._continue(
            inputs,
            **({"temperature": temperature} if temperature else {}),
            do_sample=bool(temperature),
            num_beams=1,
            max_new_tokens=most_tokens,
            eos_token_id=self._end_tokens,
            pad_token_id=self._end_tokens[0],
            logits_processor=LogitsProcessorList(masks),
        )
        return sequences[0, inputs["input_ids"].shape[1] :].tolist()

    def _continue(self, inputs: dict[str, Any], **options: Any) -> torch.Tensor:
        return self._checkpoint.network.generate(**inputs, **options)

    @cached_property
    def _hidden_tokens(self) -> set[int]:
        """The special tokens, but for those that set thinking or an answer apart."""
        tokenizer = self._checkpoint.tokenizer
        added = tokenizer.added_tokens_decoder
        special = {*tokenizer.all_special_ids, *(id for id in added if added[id].special)}
        return {id for id in special if not is_mark(tokenizer.convert_ids_to_tokens(id))}

    @cached_property
    def _guide(self) -> Guide:
        return Guide(self._checkpoint.tokenizer, self._end_tokens)


def connect(name: str, settings: ModelSettings) -> LocalModel:
    if card := read_card(settings.model):
        from scenebench.models.geothinker.adapter import GeoThinkerModel

        return GeoThinkerModel(name, card, settings)
    return LocalModel(load_checkpoint(name, settings.device), settings)
