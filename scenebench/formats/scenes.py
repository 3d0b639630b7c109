"""Anything that SCENE can be, read as it is stored."""

from dataclasses import replace
from pathlib import Path

from scenebench.formats.scene_json import read_scene_json
from scenebench.formats.splats import read_splat
from scenebench.scene.scene import StoredScene


def read_scene(path: Path, *, splat: Path | None = None, antialiased: bool = False) -> StoredScene:
    """Read a splat, or a folder with a scene.json."""
    if (path / "scene.json").is_file():
        scene = read_scene_json(path / "scene.json", splat)
    elif path.name == "scene.json":
        scene = read_scene_json(path, splat)
    else:
        read = read_splat(path)
        scene = StoredScene(
            path.stem, path, read.format, read.gaussians, read.dropped, read.usual_up
        )
    if antialiased:
        return replace(scene, gaussians=replace(scene.gaussians, antialiased=True))
    return scene
