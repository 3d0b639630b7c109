"""From conversations to the network's inputs, through the frozen encoders."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutputWithPooling

from scenebench.core.errors import SceneBenchError
from scenebench.models.checkpoints import Checkpoint, bound_pictures
from scenebench.models.geothinker.card import Card
from scenebench.models.geothinker.encoders import open_encoder
from scenebench.models.geothinker.network import MERGED, Batch, Frames, TokenGrid, resized
from scenebench.models.interface import Message, Picture, decode, shrink


@dataclass(frozen=True, eq=False)
class ImageFeatures:
    """What the frozen encoders make of one picture."""

    marks: Tensor  # [M], the token ids that stand for it in a prompt
    tokens: Tensor  # [S, rows, columns, D]; past the first, what Qwen3-VL adds in later layers
    geometry: Tensor | None = None  # [H, W, C]

    @property
    def grid(self) -> TokenGrid:
        return self.tokens.shape[1], self.tokens.shape[2]


class FrozenEncoders:
    """The VLM's vision tower and projector, and the geometry encoder."""

    def __init__(self, checkpoint: Checkpoint, card: Card) -> None:
        self._vlm, self._processor, self._card = checkpoint.network, checkpoint.processor, card
        self._encode = open_encoder(card.geometry, self._vlm.device)
        bound_pictures(checkpoint, card.image_side)

    @torch.no_grad()
    def look(self, pictures: Sequence[Picture]) -> list[ImageFeatures]:
        """All of a request's pictures at once, since their geometry has one frame of reference."""
        pictures = [shrink(picture, self._card.image_side) for picture in pictures]
        image_features = [self._see(picture) for picture in pictures]
        if self._encode and pictures:
            grids = [(MERGED * image.grid[0], MERGED * image.grid[1]) for image in image_features]
            image_features = [
                replace(image, geometry=features.to(self._vlm.dtype))
                for image, features in zip(
                    image_features, self._encode(pictures, grids), strict=True
                )
            ]
        is_many = len(pictures) > (self._card.halve_above or math.inf)
        return [_halved(image) for image in image_features] if is_many else image_features

    def _see(self, picture: Picture) -> ImageFeatures:
        inputs = self._processor(
            text=[self._processor.image_token],
            images=[decode(picture)],
            add_special_tokens=False,
            return_tensors="pt",
        ).to(self._vlm.device)
        names = ("pixel_values", "pixel_attention_mask", "image_grid_thw")
        seen = self._vlm.get_image_features(**{n: inputs[n] for n in names if n in inputs})
        levels = (seen.pooler_output, *getattr(seen, "deepstack_features", ()))
        tokens = torch.stack([level[0].to(self._vlm.device) for level in levels])
        rows = math.isqrt(tokens.shape[1])
        if "image_grid_thw" in inputs:
            rows = int(inputs["image_grid_thw"][0, 1]) // self._processor.image_processor.merge_size
        return ImageFeatures(inputs["input_ids"][0], torch.unflatten(tokens, 1, (rows, -1)))


def _halved(image: ImageFeatures) -> ImageFeatures:
    """Halve the token grid, as the released Qwen models do for long videos."""
    assert image.geometry is not None
    rows, columns = (max(side // 2, 1) for side in image.grid)
    height, width = (max(side // 2, MERGED) for side in image.geometry.shape[:2])
    return ImageFeatures(
        image.marks[: rows * columns],
        resized(image.tokens, (rows, columns)),
        resized(image.geometry[None], (height, width))[0],
    )


class Batcher:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._ends = checkpoint, checkpoint.end_tokens
        self._image_token: int = checkpoint.network.config.image_token_id
        special = {*checkpoint.tokenizer.all_special_tokens, checkpoint.processor.image_token}
        self._special = re.compile("|".join(map(re.escape, special)))

    def prompt_ids(
        self, messages: Sequence[Message], image_features: Sequence[ImageFeatures]
    ) -> list[int]:
        """What the processor would make of the messages, without its looking at pictures again."""
        is_continued = messages[-1].role == "assistant"
        text = self._text(
            messages, add_generation_prompt=not is_continued, continue_final_message=is_continued
        )
        ids: list[int] = []
        marks = (image.marks.tolist() for image in image_features)
        for token in self._ids(text):
            ids += next(marks) if token == self._image_token else [token]
        return ids

    def reply_ids(self, reply: str) -> list[int]:
        """Return what a model should generate for this reply, up to the token that stops it."""
        asked = Message("user", ("?",))
        prompt = self._text([asked], add_generation_prompt=True)
        whole = self._text([asked, Message("assistant", (reply,))])
        ids = self._ids(whole.removeprefix(prompt))
        ends = [place for place, token in enumerate(ids) if token in self._ends]
        if not (whole.startswith(prompt) and ends):
            raise SceneBenchError(
                "The model's chat template does not write a reply straight after the prompt, and "
                "end it. Use an Instruct model, not a Thinking one."
            )
        return ids[: ends[0] + 1]

    def batch(self, rows: Sequence[list[int]], image_features: Sequence[ImageFeatures]) -> Batch:
        """Pad the rows on the right. `image_features` are of all their pictures, in order."""
        vlm, length = self._checkpoint.network, max(map(len, rows))
        padded = [row + self._ends[:1] * (length - len(row)) for row in rows]
        ids = torch.tensor(padded, device=vlm.device)
        is_real = torch.arange(length) < torch.tensor([len(row) for row in rows])[:, None]
        inputs: dict[str, Any] = {"input_ids": ids, "attention_mask": is_real.to(ids)}
        if not image_features:
            return Batch(inputs, [])

        is_visual = ids == self._image_token
        dtype = vlm.dtype
        tokens = [image.tokens.to(ids.device, dtype).flatten(1, 2) for image in image_features]
        first, *later = zip(*tokens, strict=True)
        seen: Any = BaseModelOutputWithPooling()
        seen["pooler_output"], seen["deepstack_features"] = first, later
        inputs["mm_encoder_outputs"] = {"image": seen}
        if merge := getattr(vlm.config.vision_config, "spatial_merge_size", None):
            # Qwen gives a visual token the position of its row and column.
            patches = [
                (1, merge * image.grid[0], merge * image.grid[1]) for image in image_features
            ]
            inputs["image_grid_thw"] = torch.tensor(patches, device=ids.device)
            inputs["mm_token_type_ids"] = is_visual.int()
        places = torch.split(is_visual.flatten().nonzero()[:, 0], [len(own) for own in first])
        return Batch(inputs, _by_size(image_features, places))

    def _text(self, messages: Sequence[Message], **options: bool) -> str:
        turns = [{"role": m.role, "content": list(map(self._part, m.parts))} for m in messages]
        return self._checkpoint.processor.apply_chat_template(turns, tokenize=False, **options)

    def _part(self, part: str | Picture) -> dict[str, str]:
        if isinstance(part, Picture):
            return {"type": "image"}
        # In someone's words, "<image>" is only words.
        return {"type": "text", "text": self._special.sub(lambda m: f"({m[0][1:-1]})", part)}

    def _ids(self, text: str) -> list[int]:
        return self._checkpoint.tokenizer.encode(text, add_special_tokens=False)


def _by_size(
    image_features: Sequence[ImageFeatures], places: Sequence[torch.Tensor]
) -> list[Frames]:
    groups = defaultdict(list)
    for image, own in zip(image_features, places, strict=True):
        if image.geometry is not None:
            groups[image.grid, image.geometry.shape].append((own, image.geometry))
    frames = []
    for (grid, _), group in groups.items():
        tokens, features = map(torch.stack, zip(*group, strict=True))
        frames.append(Frames(tokens, features, grid))
    return frames
