"""A generated apartment, written as a scene folder."""

from pathlib import Path

from scenebench.formats.scene_json import write_scene
from scenebench.scene.scene import StoredScene
from scenebench.storage import staged_folder
from scenebench.synth.apartment import generate_apartment


def synth(
    out: Path | str, *, seed: int = 0, rooms: int = 4, storeys: int = 1, overwrite: bool = False
) -> StoredScene:
    """Write `scene.ply`, `scene.json` and `instances.npy`. The same seed gives the same bytes."""
    scene = generate_apartment(seed, rooms, storeys).scene
    with staged_folder(Path(out), overwrite=overwrite) as folder:
        write_scene(folder, scene)
    return scene
