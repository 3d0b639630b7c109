"""Anything that SCENE can be, read as it is stored. Heavy readers are imported on use."""

from dataclasses import replace
from pathlib import Path

from scenebench.errors import SceneBenchError
from scenebench.formats.datasets.table import dataset_in, read_dataset
from scenebench.formats.fields import Record
from scenebench.formats.files import read_document
from scenebench.formats.limits import NODES
from scenebench.formats.scene_json import read_scene_json
from scenebench.formats.scene_options import SceneOptions
from scenebench.formats.splats import NotASplatError, read_splat
from scenebench.formats.training_cameras import find_training_cameras
from scenebench.scene.scene import StoredScene
from scenebench.storage import unreadable


def read_scene(
    path: Path,
    *,
    splat: Path | None = None,
    antialiased: bool = False,
    vocabulary: Path | None = None,
) -> StoredScene:
    """Read a splat, a coloured mesh or point cloud, a scene.json, or a dataset's scene folder.

    Args:
        path: The file or folder.
        splat: Gaussians to use with a labelled scene in place of its own.
        antialiased: Render in the antialiased mode even if the file does not ask for it.
        vocabulary: A file that adds to the default vocabulary, for a dataset's labels.
    """
    try:
        scene = _read(path, splat, vocabulary)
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


def _read(path: Path, splat: Path | None, vocabulary: Path | None) -> StoredScene:
    if file := _scene_json_at(path):
        return read_scene_json(file, splat)
    if dataset := dataset_in(path):
        return read_dataset(dataset, path, splat, vocabulary)
    if splat is not None and path.exists():
        raise SceneBenchError(
            f"{path}: has no labels to attach {splat.name} to. Use --splat with a dataset's "
            "scene folder or a scene.json, or give the splat as the scene."
        )
    return _read_unlabelled(path)


def _scene_json_at(path: Path) -> Record | None:
    file = path / "scene.json" if path.is_dir() else path
    if file.suffix.lower() != ".json" or not file.is_file():
        return None
    record = Record(read_document(file, NODES), file)
    is_ours = file.name == "scene.json" or any(
        key in record for key in ("format", "splat", "nodes")
    )
    return record if is_ours else None


def _read_unlabelled(path: Path) -> StoredScene:
    name = path.resolve().name if path.is_dir() else path.stem.removesuffix(".compressed")
    try:
        splat = read_splat(path)
    except NotASplatError as error:
        from scenebench.formats.meshes import read_mesh

        splat = read_mesh(error.path).splat
    return StoredScene(
        name,
        path,
        splat.format,
        splat.gaussians,
        splat.dropped,
        splat.usual_up,
        training_cameras=find_training_cameras(splat),
    )
