"""Holding a transformers model to a JSON schema, token by token, with llguidance."""

import json
from collections.abc import Sequence
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch
from transformers import LogitsProcessor

from scenebench.errors import SceneBenchError
from scenebench.models.interface import Schema

# Where white space is free, a weak model writes it until its tokens run out.
_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Guide:
    """Slow to make, so keep one for each tokenizer."""

    def __init__(self, tokenizer: Any, end_tokens: Sequence[int]) -> None:
        self._tokenizer = llguidance.hf.from_tokenizer(tokenizer, eos_token=list(end_tokens))

    def holding_to(self, schema: Schema) -> LogitsProcessor:
        """For one generation of one sequence."""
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
