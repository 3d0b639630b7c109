"""What gsplat and nerfstudio save beside a splat: its training settings, and its frame.

Their YAML files name Python classes, so they are searched as text and never loaded.
"""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np

from scenebench.core.errors import file_error
from scenebench.core.geometry import Float64, Similarity, nearest_rotations
from scenebench.core.limits import MAX_YAML_BYTES
from scenebench.io.records import Positive, Record, Text, read_record, shaped

GSPLAT = "cfg.yml"
NERFSTUDIO = "config.yml"

NAME = "dataparser_transforms.json"
# What nerfstudio assumes was applied to a COLMAP model's poses, where the file does not say.
_ONCE_APPLIED = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]])


Rigid = Annotated[Float64, shaped((3, 4), (4, 4))]


class DataparserRecord(Record):
    transform: Rigid
    scale: Positive


class TransformsRecord(Record):
    """nerfstudio's or Blender's transforms.json. The frames' shared fields are in `extra`."""

    frames: list[dict[str, Any]]
    applied_transform: Rigid | None = None
    applied_scale: Positive = 1.0
    ply_file_path: Text | None = None


def setting(path: Path, key: str) -> str | None:
    """Return the first plain value under `key` at any depth; None without the file or key."""
    found = re.search(rf"^ *{key}: (\S.*)$", _text(path), re.MULTILINE)
    return _unquoted(found[1]) if found else None


def dataset_of(run: Path) -> Path | None:
    """Return the folder or file that this run was trained on, if it is still there."""
    names = [setting(run / GSPLAT, "data_dir")]
    # nerfstudio writes a path as the list of its parts.
    for parts in re.findall(
        r"^ *data: .*pathlib.*Path\n((?: *- .*\n)+)", _text(run / NERFSTUDIO), re.M
    ):
        names.append(str(PurePosixPath(*map(_unquoted, re.findall(r"- (.*)", parts)))))
    # A relative path starts where training was started, which is usually above the run.
    places = (above / name for name in names if name for above in run.parents[:5])
    return next(filter(os.path.exists, places), None)


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(MAX_YAML_BYTES)
    except OSError:
        return ""


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value.strip()
    import yaml

    try:
        return str(yaml.safe_load(value))
    except (yaml.YAMLError, ValueError, RecursionError):
        return value


def dataparser_of(scene: Path) -> Path | None:
    """Find dataparser_transforms.json in a scene's folder, or in the run above a checkpoint."""
    folder = scene if scene.is_dir() else scene.parent
    if folder.absolute().name == "nerfstudio_models":
        folder = folder.absolute().parent
    return folder / NAME if (folder / NAME).is_file() else None


def original_to_splat(dataparser: Path) -> Similarity:
    """Return the map to the splat's frame from the data's original one, such as COLMAP's."""
    file = read_record(DataparserRecord, dataparser)
    return _scaled_after(dataparser, "transform", file.transform, file.scale)


def saved_to_splat(dataparser: Path, path: Path, transforms: TransformsRecord) -> Similarity:
    """Return the map to the splat's frame from that of the transforms.json at `path`."""
    if transforms.applied_transform is not None:
        original_to_saved = _scaled_after(
            path, "applied_transform", transforms.applied_transform, 1
        )
    elif (path.parent / "colmap/sparse/0").exists():
        original_to_saved = Similarity(_ONCE_APPLIED[:, :3])
    else:
        original_to_saved = Similarity()
    # The dataparser's transform includes the applied one. nerfstudio multiplies the two scales,
    # and leaves the applied one out of both matrices.
    unscaled = Similarity(scale=1 / transforms.applied_scale)
    return unscaled @ original_to_splat(dataparser) @ original_to_saved.inverse()


def _scaled_after(path: Path, key: str, matrix: Float64, scale: float) -> Similarity:
    (rotation,), (is_rotation,) = nearest_rotations(matrix[None, :3, :3])
    if not is_rotation or np.linalg.det(rotation) < 0:
        raise file_error(path, f'"{key}" is not a rotation and a translation')
    return Similarity(rotation, scale * matrix[:3, 3], scale)
