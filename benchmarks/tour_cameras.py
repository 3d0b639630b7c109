"""The cameras of a scene's tours, for benchmarks that draw them themselves."""

import tempfile
from pathlib import Path

from scenebench.io.cameras import read_cameras
from scenebench.io.scene_json import write_scene
from scenebench.tours.render_trajectories import render_trajectories


def planned(scene, settings):
    """The cameras of each tour that render-trajectories plans."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_scene(folder, scene)
        render_trajectories(folder, folder / "tour", settings, plan_only=True)
        return [read_cameras(path) for path in sorted(folder.glob("tour/*/cameras.json"))]
