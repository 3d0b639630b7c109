"""GeoThinker's network: a transformers VLM with fusion blocks between self-attention and MLP.

The VLM's own modules and weights keep their names, so it is tuned, merged and saved as usual.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

TokenGrid = tuple[int, int]
"""Rows and columns of tokens."""

MERGED = 2
"""A geometry token is made from a square of this many features a side."""

_LEAST_IMPORTANCE = 0.1

# A decoder layer hands the keywords that it does not know to its self-attention. Gradient
# checkpointing keeps them, so a layer that is run again gets the geometry that it first had.
_KEYWORD = "geometry_update"


def resized(maps: Tensor, grid: TokenGrid) -> Tensor:
    """Resize [N, H, W, C] to [N, *grid, C], bilinearly."""
    if maps.shape[1:3] == grid:
        return maps
    channels_first = maps.permute(0, 3, 1, 2)
    return functional.interpolate(channels_first, grid, mode="bilinear").permute(0, 2, 3, 1)


class Merger(nn.Module):
    """Turns an encoder's features into one geometry token for each visual token."""

    def __init__(self, feature_width: int, inner_width: int, width: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(feature_width, eps=1e-6)
        self.mlp = nn.Sequential(
            nn.Linear(MERGED**2 * feature_width, inner_width),
            nn.GELU(),
            nn.Linear(inner_width, width),
        )

    def forward(self, features: Tensor, grid: TokenGrid) -> Tensor:
        """Map [F, H, W, C] to [F, rows * columns, D]. An odd last row or column is dropped."""
        rows, columns = (side // MERGED for side in features.shape[1:3])
        whole = self.norm(features[:, : MERGED * rows, : MERGED * columns].to(self.norm.weight))
        squares = whole.unflatten(2, (columns, MERGED)).unflatten(1, (rows, MERGED)).transpose(2, 3)
        return resized(self.mlp(squares.flatten(3)), grid).flatten(1, 2)


class FusionBlock(nn.Module):
    """Attention from each frame's visual tokens to that frame's geometry tokens."""

    def __init__(self, width: int, heads: int, eps: float) -> None:
        super().__init__()
        self.heads = heads
        self.visual_norm, self.geometry_norm = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )
        self.importance = nn.Sequential(
            nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, 1), nn.Sigmoid()
        )
        self.gate = nn.Parameter(torch.zeros(()))  # shut, so a new model equals its base

    def forward(self, visual: Tensor, geometry: Tensor) -> Tensor:
        """What to add to the visual tokens. All three are [F, N, D]: frames are the batch."""
        visual = self.visual_norm(visual.to(self.gate))
        geometry = self.geometry_norm(geometry.to(self.gate))
        queries, keys, values = (
            projected.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for projected in (self.q_proj(visual), self.k_proj(geometry), self.v_proj(geometry))
        )
        # A visual token's importance favours the geometry key at its own place in the grid.
        bias = torch.log(self.importance(visual) + _LEAST_IMPORTANCE).transpose(1, 2)[:, None]
        attended = functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=bias.to(queries.dtype)
        )
        return torch.tanh(self.gate) * self.o_proj(attended.transpose(1, 2).flatten(2))


class Fusion(nn.Module):
    """A merger, and a block for each chosen layer of a decoder with this config."""

    def __init__(
        self,
        config: Any,
        feature_width: int,
        layers: Iterable[int] = (),
        inner_width: int | None = None,
    ) -> None:
        """By default as in the original: three quarters of the layers, and a merger 4,096 wide."""
        super().__init__()
        width, depth = config.hidden_size, config.num_hidden_layers
        self.merger = Merger(feature_width, inner_width or min(4096, 4 * width), width)
        self.layers = nn.ModuleDict(
            {
                str(layer): FusionBlock(width, config.num_attention_heads, config.rms_norm_eps)
                for layer in sorted(layers) or range(depth - depth // 4)
            }
        )

    def openness(self) -> float:
        """Return the mean size of the gates, from 0 to 1: how much geometry is let in."""
        gates = [gate for name, gate in self.named_parameters() if name.endswith(".gate")]
        return sum(abs(gate.tanh().item()) for gate in gates) / len(gates)


@dataclass(frozen=True, eq=False)
class Frames:
    """The pictures of a batch that are of one size."""

    places: Tensor  # [F, N], of their visual tokens among the batch's B * T
    features: Tensor  # [F, H, W, C], from the geometry encoder
    grid: TokenGrid  # of the N tokens


@dataclass(frozen=True, eq=False)
class Batch:
    inputs: Mapping[str, Any]  # for the VLM
    frames: Sequence[Frames]


class GeoThinker(nn.Module):
    def __init__(self, vlm: Any, fusion: Fusion | None) -> None:
        """With no fusion it is the plain VLM."""
        super().__init__()
        self.vlm, self.fusion = vlm, fusion
        if fusion is not None:
            fusion.merger.to(vlm.device)
        for layer, block in self._blocks():
            block.to(next(layer.parameters()).device)  # the VLM may be spread over several GPUs
            layer.self_attn.register_forward_hook(_after_attention, with_kwargs=True)

    def forward(self, batch: Batch, **options: Any) -> Tensor:
        """Return the logits."""
        with self._guided(batch):
            return self.vlm(**batch.inputs, **options, use_cache=False).logits

    def generate(self, batch: Batch, **options: Any) -> Tensor:
        """Generate for a batch of one. Geometry is fused once, as the prompt is read."""
        with self._guided(batch):
            return self.vlm.generate(**batch.inputs, **options)

    def _blocks(self) -> list[tuple[Any, nn.Module]]:
        blocks = () if self.fusion is None else self.fusion.layers.items()
        return [(self.vlm.get_decoder().layers[int(n)], block) for n, block in blocks]

    @contextmanager
    def _guided(self, batch: Batch) -> Iterator[None]:
        with ExitStack() as hooks:
            if self.fusion is not None and batch.frames:
                merger, length = self.fusion.merger, batch.inputs["input_ids"].shape[1]
                geometry = [(f.places, merger(f.features, f.grid)) for f in batch.frames]
                for layer, block in self._blocks():
                    hook = partial(_before_layer, block, geometry, length)
                    hooks.enter_context(layer.register_forward_pre_hook(hook, with_kwargs=True))
            yield


def _before_layer(
    block: nn.Module,
    geometry: Sequence[tuple[Tensor, Tensor]],
    prompt_length: int,
    layer: nn.Module,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    residual = args[0]

    def update(attended: Tensor) -> Tensor:
        """The layer adds the result to its residual, so it holds the attention's output too."""
        updated = attended.flatten(0, 1)
        states = residual.to(attended.device).flatten(0, 1) + updated
        for places, tokens in geometry:
            places = places.to(states.device)
            change = block(states[places], tokens).flatten(0, 1)
            updated = updated.index_add(0, places.flatten(), change.to(updated))
        return updated.view_as(attended)

    has_pictures = residual.shape[1] >= prompt_length  # a step with the cache has one token
    return args, kwargs | {_KEYWORD: update} if has_pictures else kwargs


def _after_attention(
    attention: nn.Module, args: object, kwargs: dict[str, Any], output: tuple[Any, ...]
) -> tuple[Any, ...]:
    return (kwargs[_KEYWORD](output[0]), *output[1:]) if _KEYWORD in kwargs else output
