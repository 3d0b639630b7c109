"""Checkpoints of gsplat's trainer and nerfstudio's splatfacto. No code in them is run."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.core.directions import AXES
from scenebench.core.errors import SceneBenchError, install_command
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.limits import MAX_HEADER_BYTES, check_count, check_expansion
from scenebench.io.files import ZIP_MAGIC, open_archive, read_member
from scenebench.io.splats.decoding import MAX_SH_TERMS, Stream, block_slices, sigmoid
from scenebench.io.trainers import GSPLAT, NERFSTUDIO, setting

Tensors = dict[str, Any]

EXPORT = "Export it as PLY from the tool that made it."
_RANK = re.compile(r"(ckpt_\d+_rank)\d+\.pt")
_NAMES = ("means", "quats", "scales", "opacities", "sh0", "shN")
_NERFSTUDIO_NAMES = {"features_dc": "sh0", "features_rest": "shN"}
# nerfstudio saves its learning rates as NumPy scalars, which a weights-only load would refuse.
_SKIPPED = ("numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar", "numpy.dtype")


class _Skipped:
    """Stands in for a value that we have no use for."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def recognises(path: Path, head: bytes) -> bool:
    if not head.startswith(ZIP_MAGIC):
        return False
    with open_archive(path) as archive:
        names = [name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"]
        return bool(names) and b"quats" in read_member(archive, names[0], MAX_HEADER_BYTES)


def open_stream(path: Path) -> Stream:
    files = _shards_of(path)
    shards = [_tensors(file) for file in files]
    check_count(path, count := sum(len(shard["means"]) for shard in shards))
    terms = 1 + max(shard["shN"].shape[1] for shard in shards)
    # A tensor may repeat one stored number any number of times.
    stored_bytes = sum(file.stat().st_size for file in files)
    check_expansion(path, stored_bytes, count * 4 * (11 + 3 * terms))
    run = path.absolute().parent.parent
    antialiased = (
        setting(run / GSPLAT, "antialiased") == "true"
        or setting(run / NERFSTUDIO, "rasterize_mode") == "antialiased"
    )
    # Both trainers turn the scene to +Z up, unless they are told not to.
    is_turned = setting(run / GSPLAT, "normalize_world_space") != "false"
    return Stream(count, terms, _decode(shards), antialiased, AXES["+z" if is_turned else "-y"])


def _shards_of(path: Path) -> list[Path]:
    """Return all of a checkpoint's files: on several GPUs, gsplat saves one from each."""
    if not (found := _RANK.fullmatch(path.name)):
        return [path]
    present = {
        file for file in path.parent.glob(f"{found[1]}*.pt") if _RANK.fullmatch(file.name)
    } | {path}
    files = [path.with_name(f"{found[1]}{rank}.pt") for rank in range(len(present))]
    if missing := [file for file in files if file not in present]:
        raise SceneBenchError(
            f"{path}: holds one GPU's share of the scene, and {missing[0].name} is missing. "
            "Put every rank's file in this folder."
        )
    return files


def _load(path: Path) -> Any:
    try:
        import torch
    except ImportError as error:
        raise SceneBenchError(
            f"{path}: reading a checkpoint needs PyTorch. Run: {install_command('local')}"
        ) from error
    # Earlier releases could be made to run code even with weights_only.
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < (2, 6):
        raise SceneBenchError(
            f"{path}: reading a checkpoint safely needs PyTorch 2.6 or later. "
            f"Run: {install_command('local')}"
        )
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            torch.serialization.safe_globals([(_Skipped, name) for name in _SKIPPED]),
        ):
            return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except Exception as error:  # the unpickler passes on whatever it meets
        if found := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise SceneBenchError(
                f"{path}: holds more than weights ({found[1]}), and loading that could run "
                f"code. {EXPORT}"
            ) from error
        raise SceneBenchError(
            f"{path}: truncated or damaged checkpoint. Copy or save it again."
        ) from error


def _tensors(path: Path) -> Tensors:
    """Load the tensors under gsplat's names, and check their shapes."""
    state = _load(path)
    import torch

    if isinstance(state, dict):
        state = state.get("splats", state.get("pipeline", state))
    found = {}
    for key, value in state.items() if isinstance(state, dict) else ():
        name = re.sub(r"^(module\.|_model\.|gauss_params\.)+", "", str(key))
        if isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_meta:
            found[name] = value.detach()
    is_nerfstudio = "features_dc" in found
    found = {_NERFSTUDIO_NAMES.get(name, name): value for name, value in found.items()}
    if "features" in found and "sh0" not in found:
        raise SceneBenchError(
            f"{path}: its colours come from an appearance network (gsplat's --app_opt). "
            "Train with --save_ply, and give that PLY."
        )
    if missing := [name for name in _NAMES if name not in found]:
        raise SceneBenchError(f"{path}: the checkpoint lacks {', '.join(missing)}. {EXPORT}")
    rows = found["means"].shape[:1]
    shapes: dict[str, list[tuple[int, ...]]] = {
        "means": [(3,)],
        "quats": [(4,)],
        "scales": [(3,)],
        "opacities": [(), (1,)],
        "sh0": [(3,), (1, 3)],
        "shN": [(terms, 3) for terms in (0, 3, 8, 15, 24)],
    }
    for name, allowed in shapes.items():
        tensor = found[name]
        if tensor.shape not in [(*rows, *row) for row in allowed] or not tensor.is_floating_point():
            raise SceneBenchError(
                f"{path}: {name} holds {tensor.dtype} of shape {list(tensor.shape)}, which does "
                f"not fit the other tensors or a splat. {EXPORT}"
            )
    if is_nerfstudio and found["shN"].shape[1] == 0:  # at degree 0, splatfacto learns logits
        found["colour_logits"] = found.pop("sh0")
    return {name: found[name] for name in (*_NAMES, "colour_logits") if name in found}


def _decode(shards: list[Tensors]) -> Iterator[Gaussians]:
    for shard in shards:
        for rows in block_slices(0, len(shard["means"])):
            block = {name: tensor[rows].float().numpy() for name, tensor in shard.items()}
            if "sh0" not in block:
                block["sh0"] = (sigmoid(block["colour_logits"]) - 0.5) / SH_C0
            sh = [block["sh0"].reshape(-1, 1, 3), block["shN"][:, : MAX_SH_TERMS - 1]]
            yield Gaussians(
                means=block["means"],
                quats=block["quats"],
                scales=np.exp(block["scales"]),
                opacities=sigmoid(block["opacities"].reshape(-1)),
                sh=np.concatenate(sh, axis=1),
            )
