"""The frame in which nerfstudio trained a splat, from its dataparser_transforms.json."""

from pathlib import Path

import numpy as np

from scenebench.formats.fields import Record, nearest_rotations
from scenebench.formats.files import read_document
from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import Similarity

NAME = "dataparser_transforms.json"
# What nerfstudio assumes was applied to a COLMAP model's poses, where the file does not say.
_ONCE_APPLIED = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]])


def dataparser_of(scene: Path) -> Path | None:
    """The file in a scene's folder, or in the run's folder above a checkpoint."""
    folder = scene if scene.is_dir() else scene.parent
    if folder.absolute().name == "nerfstudio_models":
        folder = folder.absolute().parent
    return folder / NAME if (folder / NAME).is_file() else None


def original_to_splat(dataparser: Path) -> Similarity:
    """From the frame of the data before nerfstudio touched it, such as COLMAP's."""
    file = Record(read_document(dataparser), dataparser)
    return _scaled_after(file, "transform", file.positive("scale"))


def saved_to_splat(dataparser: Path, transforms: Record) -> Similarity:
    """From the frame of a transforms.json. The dataparser's transform includes the applied one."""
    scale = transforms.positive("applied_scale", 1.0)
    if "applied_transform" in transforms:
        original_to_saved = _scaled_after(transforms, "applied_transform", 1.0)
    elif (transforms.path.parent / "colmap/sparse/0").exists():
        original_to_saved = Similarity(_ONCE_APPLIED[:, :3])
    else:
        original_to_saved = Similarity()
    # nerfstudio multiplies the two scales, and leaves the applied one out of both matrices.
    return Similarity(scale=1 / scale) @ original_to_splat(dataparser) @ original_to_saved.inverse()


def _scaled_after(file: Record, key: str, scale: float) -> Similarity:
    matrix: Float64 = file.array(key, (3, 4), (4, 4))[:3]
    (rotation,), (is_rotation,) = nearest_rotations(matrix[None, :, :3])
    if not is_rotation or np.linalg.det(rotation) < 0:
        raise file.error(f'"{key}" is not a rotation and a translation')
    return Similarity(rotation, scale * matrix[:, 3], scale)
