"""Geometry encoders: a vision backbone, rendered depth and poses, or VGGT.

Rendered geometry is in metres, both in each camera's frame and in a frame that all the pictures
share: its origin is on the floor under the first camera, +Y is where that camera faces, and +Z is
up. Checkpoints depend on these exact features, so other ones need another name than "rendered".
"""

import math
import pickle
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64, Similarity, rotation_about_z
from scenebench.models.checkpoints import Backbone, read_tensors
from scenebench.models.geothinker.card import NONE, RENDERED
from scenebench.models.geothinker.network import TokenGrid
from scenebench.models.hub import model_file, weight_files
from scenebench.models.interface import Depth, Picture, decode

_USUAL_M = 3.0
_WAVELENGTHS_M = (32.0, 8.0, 2.0)
_WAVELENGTHS_OF_LOG_DEPTH = (8.0, 4.0, 2.0, 1.0)
_WAVELENGTHS_OF_PICTURE = (2.0, 1.0, 0.5)
_NEAREST_M = 0.05

_SIDE, _PATCH = 518, 14
_PREFIX = "aggregator."
# Its own requirements would take NumPy back to version 1, and the aggregator needs none of them.
_INSTALL = "pip install --no-deps git+https://github.com/facebookresearch/vggt"

GeometryEncoder = Callable[[Sequence[Picture], Sequence[TokenGrid]], Sequence[torch.Tensor]]
"""Features, [H, W, C], for each picture: on its given grid, or on one that is resized to it."""


class BackboneEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        self._backbone = Backbone(name, device)

    def __call__(
        self, pictures: Sequence[Picture], grids: Sequence[TokenGrid]
    ) -> list[torch.Tensor]:
        return [self._features(p, *grid) for p, grid in zip(pictures, grids, strict=True)]

    def _features(self, picture: Picture, rows: int, columns: int) -> torch.Tensor:
        stride = self._backbone.stride
        image = decode(picture).resize((stride * columns, stride * rows), Image.Resampling.BICUBIC)
        states = self._backbone(np.array(image)[None])[0]
        if states.ndim == 3:
            return states.permute(1, 2, 0)
        # Class and register tokens come first.
        return states[-rows * columns :].reshape(rows, columns, -1)


def encode_rendered(pictures: Sequence[Picture], grids: Sequence[TokenGrid]) -> list[torch.Tensor]:
    depths = [picture.depth for picture in pictures if picture.depth]
    if len(depths) < len(pictures):
        raise SceneBenchError(
            "This model was trained with --geometry rendered, so it takes only pictures that come "
            "with depth. Run it with scenebench eval --agent geothinker."
        )
    first = _camera_to_world(depths[0])
    # By its right, which is level at any tilt.
    heading = math.atan2(first.rotation[1, 0], first.rotation[0, 0])
    world_to_shared = Similarity(rotation_about_z(heading), first.translation * (1, 1, 0)).inverse()
    return [_features(d, world_to_shared, grid) for d, grid in zip(depths, grids, strict=True)]


def _camera_to_world(depth: Depth) -> Similarity:
    return Similarity(depth.world_to_camera[:3, :3], depth.world_to_camera[:3, 3]).inverse()


def _features(depth: Depth, world_to_shared: Similarity, grid: TokenGrid) -> torch.Tensor:
    pose = world_to_shared @ _camera_to_world(depth)
    points, normals, coverage = _surfaces(depth, grid)
    is_surface = np.sign(coverage)
    eye = np.broadcast_to(pose.translation, points.shape)
    places = np.concatenate([points, is_surface * pose.apply(points), eye], axis=-1)
    log_depth = is_surface * np.log(np.maximum(points[..., 2:], _NEAREST_M) / _USUAL_M)
    # Fusion's attention has no positions of its own, so a feature says where in the picture it is.
    in_picture = (np.moveaxis(np.indices(grid), 0, -1) + 0.5) / grid
    features = [
        *(places / _USUAL_M, _waves(places, _WAVELENGTHS_M)),
        *(log_depth, _waves(log_depth, _WAVELENGTHS_OF_LOG_DEPTH)),
        *(normals @ pose.rotation.T, np.broadcast_to(pose.rotation[:, 2], points.shape)),
        *(_waves(in_picture, _WAVELENGTHS_OF_PICTURE), coverage),
    ]
    return torch.from_numpy(np.concatenate(features, axis=-1)).float()


def _surfaces(depth: Depth, grid: TokenGrid) -> tuple[Float64, Float64, Float64]:
    """Return each cell's mean point and normal in camera axes, and its share with depth."""
    rows, columns = np.indices(depth.metres.shape) + 0.5
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(depth.K).T
    metres = depth.metres[..., None]
    points = rays * metres
    normals = np.cross(*np.gradient(points, axis=(0, 1)))  # towards the camera
    normals /= np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-12)
    maps = (metres > 0) * np.concatenate([points, normals, np.ones_like(metres)], axis=-1)
    pooled = functional.adaptive_avg_pool2d(torch.from_numpy(maps).permute(2, 0, 1), grid)
    sums, coverage = np.split(pooled.permute(1, 2, 0).numpy(), [6], axis=-1)
    means = sums / np.maximum(coverage, 1e-12)
    return means[..., :3], means[..., 3:], coverage


def _waves(values: Float64, wavelengths: Sequence[float]) -> Float64:
    phases = np.concatenate([2 * np.pi * values / length for length in wavelengths], axis=-1)
    return np.concatenate([np.sin(phases), np.cos(phases)], axis=-1)


class VggtEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        """`name` is a hub id, a folder, or a .safetensors or .pt file."""
        try:
            from vggt.models.aggregator import Aggregator
        except ImportError as error:
            raise SceneBenchError(f"{name}: needs {error.name}. Run: {_INSTALL}") from error
        tensors, self._device = _aggregator_tensors(name), device
        self._aggregator = Aggregator()
        try:
            self._aggregator.load_state_dict(tensors)
        except RuntimeError as error:
            raise SceneBenchError(
                f"{name}: has no weights of VGGT-1B, or cannot be reached. Give "
                "hf/facebook/VGGT-1B, or the path of its model.safetensors or model.pt."
            ) from error
        self._aggregator.eval().to(device)

    def __call__(
        self, pictures: Sequence[Picture], grids: Sequence[TokenGrid]
    ) -> list[torch.Tensor]:
        """Encode the pictures together, all at the shape of the first."""
        images = list(map(decode, pictures))
        scale = _SIDE / max(images[0].size) / _PATCH
        columns, rows = (max(2, round(side * scale)) for side in images[0].size)
        size = (_PATCH * columns, _PATCH * rows)
        rgb = np.array([image.resize(size, Image.Resampling.BICUBIC) for image in images])
        pixels = torch.from_numpy(rgb).to(self._device).permute(0, 3, 1, 2).contiguous() / 255
        patches = self._second_to_last(pixels)[:, -rows * columns :]  # past camera and registers
        return list(patches.reshape(len(images), rows, columns, -1))

    def _second_to_last(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return that layer, [F, tokens, 2 D], by hooks: some versions return only four."""
        halves: list[torch.Tensor] = []

        def keep(block: object, inputs: object, tokens: torch.Tensor) -> None:
            halves.append(tokens.reshape(len(pixels), -1, tokens.shape[-1]))

        is_cuda = self._device.type == "cuda"
        with ExitStack() as hooks, torch.autocast("cuda", torch.bfloat16, enabled=is_cuda):
            for blocks in (self._aggregator.frame_blocks, self._aggregator.global_blocks):
                hooks.enter_context(blocks[-2].register_forward_hook(keep))
            self._aggregator(pixels[None])
        return torch.cat(halves, dim=-1)


def _aggregator_tensors(name: str) -> dict[str, Any]:
    files = [Path(name)] if Path(name).is_file() else weight_files(name, _PREFIX)
    if files and files[0].suffix == ".safetensors":
        return read_tensors(files, r"(?<=\baggregator\.).*")
    if (path := files[0] if files else model_file(name, "model.pt")) is None:
        return {}
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)  # runs no code
        return {k.removeprefix(_PREFIX): v for k, v in tensors.items() if k.startswith(_PREFIX)}
    except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError) as error:
        raise SceneBenchError(
            f"{path}: is damaged, or holds more than tensors. Download VGGT's weights again."
        ) from error


_NETWORKS: dict[str, Callable[[str, torch.device], GeometryEncoder]] = {
    "hf": BackboneEncoder,
    "vggt": VggtEncoder,
}


def open_encoder(geometry: str, device: torch.device) -> GeometryEncoder | None:
    if geometry in (NONE, RENDERED):
        return encode_rendered if geometry == RENDERED else None
    kind, _, name = geometry.partition("/")
    if kind not in _NETWORKS:
        raise SceneBenchError(f"{geometry}: is not a geometry encoder. Upgrade SceneBench.")
    return _NETWORKS[kind](name, device)
