"""Reading anything that SCENE can be, and placing it. Heavy readers are imported on use."""

import importlib
import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.core.directions import AXES
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import unreadable
from scenebench.core.geometry import Float64
from scenebench.core.limits import NODES
from scenebench.core.scene import DOUBTED_UP, Placement, Scene, StoredScene, has_guessed_up
from scenebench.io.documents import read_document
from scenebench.io.duplicates import without_duplicates
from scenebench.io.files import scene_name
from scenebench.io.records import parse
from scenebench.io.scene_json import SceneRecord, read_scene_json
from scenebench.io.settings import SceneOptions
from scenebench.io.spelling import bare_name
from scenebench.io.splats.reading import NotASplatError, read_splat
from scenebench.io.training_cameras import find_training_cameras

# Each dataset's name, and the files of which any one marks a folder as its scene.
DATASETS = {
    "interiorgs": ("labels.json",),
    "scannetpp": ("scans/mesh_aligned_0.05.ply", "scans/segments_anno.json", "iphone/colmap"),
}

logger = logging.getLogger(__name__)


def dataset_in(folder: Path) -> str | None:
    for name, marks in DATASETS.items():
        if any((folder / mark).exists() for mark in marks):
            return name
    return None


def read_dataset(
    name: str, folder: Path, splat: Path | None, vocabulary: Path | None
) -> StoredScene:
    """Read a dataset's scene. Its reader is imported now, as it brings SciPy and trimesh."""
    return importlib.import_module(f"{__package__}.{name}").read(folder, splat, vocabulary)


def read_scene(
    path: Path,
    *,
    splat: Path | None = None,
    antialiased: bool = False,
    vocabulary: Path | None = None,
    mesh_names: bool = True,
) -> StoredScene:
    """Read a splat, a coloured mesh or point cloud, a scene.json, or a dataset's scene folder.

    Args:
        path: The file or folder.
        splat: Gaussians to use with a labelled scene in place of its own.
        antialiased: Render in the antialiased mode even if the file does not ask for it.
        vocabulary: A file that adds to the default vocabulary, for a dataset's labels.
        mesh_names: Take the names of a glTF's or an OBJ's nodes for labels.
    """
    try:
        scene = without_duplicates(_read(path, splat, vocabulary, mesh_names))
    except OSError as error:  # such as a folder that may not be listed
        raise unreadable(Path(error.filename or path), error) from error
    if antialiased:
        return replace(scene, gaussians=replace(scene.gaussians, antialiased=True))
    return scene


def read_with(path: Path | str, options: SceneOptions) -> StoredScene:
    return read_scene(
        Path(path),
        splat=options.splat,
        antialiased=options.antialiased,
        vocabulary=options.vocabulary,
    )


def _read(path: Path, splat: Path | None, vocabulary: Path | None, mesh_names: bool) -> StoredScene:
    file = path / "scene.json" if path.is_dir() else path
    if file.suffix.lower() == ".json" and file.is_file():
        fields = parse(dict[str, Any], read_document(file, NODES), file)
        if file.name == "scene.json" or {"format", "splat", "nodes"} & set(map(bare_name, fields)):
            return read_scene_json(file, parse(SceneRecord, fields, file), splat)
    if dataset := dataset_in(path):
        return read_dataset(dataset, path, splat, vocabulary)
    if splat is not None and path.exists():
        raise SceneBenchError(
            f"{path}: has no labels to attach {splat.name} to. Use --splat with a dataset's "
            "scene folder or a scene.json, or give the splat as the scene."
        )
    return _read_file(path, vocabulary, mesh_names)


def _read_file(path: Path, vocabulary: Path | None, mesh_names: bool) -> StoredScene:
    try:
        splat = read_splat(path)
    except NotASplatError as error:
        from scenebench.io.mesh_scenes.scene import read_mesh_scene
        from scenebench.io.meshes import read_mesh

        has_names = mesh_names and error.path.suffix.lower() in (".glb", ".gltf", ".obj")
        if has_names and (scene := read_mesh_scene(error.path, vocabulary)):
            return scene
        splat = read_mesh(error.path).splat
    return StoredScene(
        scene_name(path),
        path,
        splat.format,
        splat.gaussians,
        splat.dropped,
        splat.usual_up,
        training_cameras=find_training_cameras(splat),
    )


def load_scene(path: Path | str, options: SceneOptions | None = None) -> Scene:
    """Read a splat or a scene folder, and estimate whatever neither it nor `options` states."""
    options = options or SceneOptions()
    stored = read_with(path, options)
    return placed(stored, options)


def placed(stored: StoredScene, options: SceneOptions) -> Scene:
    from scenebench.spatial.placement import place

    up = options.stated_up()
    placement = place(
        stored.gaussians,
        up=up or stored.up,
        up_source="user" if up else "dataset",
        metres_per_unit=options.scale or stored.metres_per_unit,
        scale_source="user" if options.scale else stored.scale_source,
        usual_up=stored.usual_up,
        cameras=stored.training_cameras,
    )
    if not up and has_guessed_up(stored):
        doubt = f'Up was a guess. If it is right, delete "{DOUBTED_UP}"; if not, correct "up".'
        placement = replace(placement, warnings=(*placement.warnings, doubt))
    _report_assumptions(stored.path, placement)
    return Scene(stored, placement)


def _report_assumptions(path: Path, placement: Placement) -> None:
    if placement.up_source == "assumed":
        logger.info("Assuming that up is %s (--up sets it).", _in_words(placement.up))
    if placement.scale_source == "assumed":
        height = placement.ceiling_m
        logger.info(
            "Assuming %.4g metres per unit%s (--scale sets it).",
            placement.metres_per_unit,
            f", which makes the ceiling {height:.2f} m high" if height else "",
        )
    for warning in placement.warnings:
        logger.warning("%s: %s", path, warning)


def _in_words(direction: Float64) -> str:
    name = max(AXES, key=lambda name: float(direction @ AXES[name]))
    lean_deg = math.degrees(math.acos(min(1.0, float(direction @ AXES[name]))))
    if lean_deg < 0.05:
        return name
    vector = ",".join(f"{part:.3f}" for part in np.round(direction, 3) + 0.0)
    return f"{vector}, {lean_deg:.1f}° from {name}"
