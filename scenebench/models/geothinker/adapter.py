"""A GeoThinker checkpoint in this process."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from jinja2 import TemplateError

from scenebench.models.adapter import RequestError
from scenebench.models.geothinker.card import Card
from scenebench.models.geothinker.inputs import Batcher, FrozenEncoders
from scenebench.models.geothinker.network import Batch, GeoThinker
from scenebench.models.geothinker.weights import load_parts
from scenebench.models.interface import Message, Schema
from scenebench.models.local import LocalModel
from scenebench.models.settings import ModelSettings

_VIDEOS_KEPT = 4  # a run asks scene by scene


class GeoThinkerModel(LocalModel):
    def __init__(self, name: str, card: Card, settings: ModelSettings) -> None:
        checkpoint, fusion = load_parts(name, card, settings.device)
        super().__init__(checkpoint, settings)
        vlm = checkpoint.network
        self._network = GeoThinker(vlm, fusion and fusion.to(vlm.dtype)).eval()
        self._batcher = Batcher(checkpoint)
        encoders = FrozenEncoders(
            checkpoint, replace(card, image_side=settings.image_side or card.image_side)
        )
        self._look = functools.lru_cache(_VIDEOS_KEPT)(encoders.look)

    def _inputs(self, messages: Sequence[Message], schema: Schema | None) -> dict[str, Any]:
        image_features = self._look(
            tuple(picture for message in messages for picture in message.pictures)
        )
        try:
            batch = self._batcher.batch(
                [self._batcher.prompt_ids(messages, image_features)], image_features
            )
        except (ValueError, TemplateError) as error:
            raise RequestError(f"the model's processor refused the request: {error}") from error
        return {**batch.inputs, "frames": batch.frames}

    @torch.no_grad()
    def _continue(self, inputs: dict[str, Any], **options: Any) -> torch.Tensor:
        frames = inputs.pop("frames")
        return self._network.generate(Batch(inputs, frames), **options)
