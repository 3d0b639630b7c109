"""An annotated scene.json that points at the splat where it already lies."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path, write_bytes
from scenebench.core.scene import NO_INSTANCE, StoredScene
from scenebench.io.files import named_file
from scenebench.io.records import read_record
from scenebench.io.scene_json import SceneRecord, scene_json_text, write_attachments
from scenebench.io.scenes import read_scene
from scenebench.io.settings import SceneOptions
from scenebench.io.splats.reading import FORMATS as SPLAT_FORMATS
from scenebench.io.splats.reading import read_splat, splat_in


def scene_json_of(scene: StoredScene) -> Path:
    """Return where a scene in our own format was read from."""
    return scene.path / "scene.json" if scene.path.is_dir() else scene.path


def annotated_scene_json(out: Path, scene: StoredScene, options: SceneOptions) -> bytes:
    """The text for OUT/scene.json. Gaussians are written to OUT only if no file holds them."""
    scene = replace(scene, up=options.stated_up() or scene.up)
    if options.scale:
        extra = {key: value for key, value in scene.extra.items() if key != "scale_estimate"}
        scene = replace(scene, metres_per_unit=options.scale, scale_source="user", extra=extra)
    return scene_json_text(scene, write_attachments(out, scene, _source_files(scene, options)))


def labelled_files(out: Path, scene: StoredScene, options: SceneOptions) -> list[Path]:
    """What `write_labelled_scene` would write. It may replace none of the scene's own files."""
    names = ["scene.json", "instances.npy", *([] if _splat_file(scene, options) else ["scene.ply"])]
    files = [out / name for name in names]
    if {scene_json_of(scene).resolve(), scene.path.resolve()} & set(map(Path.resolve, files)):
        raise SceneBenchError(f"{out}: is the scene's own folder. Choose another --out.")
    return files


def write_labelled_scene(out: Path, scene: StoredScene, options: SceneOptions) -> None:
    """Write scene.json and instances.npy for a scene whose instances are new."""
    files = {}
    if splat := _splat_file(scene, options):
        files = {"splat": splat, "instances": out / "instances.npy"}
        kept = read_splat(splat).kept if scene.dropped else np.ones(len(scene.gaussians), bool)
        by_row = np.full(len(kept), NO_INSTANCE, "<i4")
        by_row[kept] = scene.instances
        with atomic_path(files["instances"]) as partial:
            np.save(partial, by_row)
    _write(out, scene_json_text(scene, write_attachments(out, scene, files)))


def write_scale(folder: Path, metres_per_unit: float) -> None:
    options = SceneOptions(scale=metres_per_unit)
    _write(folder, annotated_scene_json(folder, read_scene(folder), options))


def _write(folder: Path, text: bytes) -> None:
    write_bytes(folder / "scene.json", text)


def _splat_file(scene: StoredScene, options: SceneOptions) -> Path | None:
    if scene.format in SPLAT_FORMATS and not options.antialiased:
        return splat_in(scene.path) if scene.path.is_dir() else scene.path
    return _source_files(scene, options).get("splat")


def _source_files(scene: StoredScene, options: SceneOptions) -> dict[str, Path]:
    """Return the files that read back as these very Gaussians, by field. A mesh has none."""
    if options.antialiased:
        return {}
    if options.splat is not None:
        return {"splat": options.splat}
    if scene.format == "scenebench":
        file = read_record(SceneRecord, path := scene_json_of(scene))
        names = {"splat": file.splat, "instances": file.instances}
        return {key: named_file(path, key, name) for key, name in names.items() if name}
    splat = scene.path / "3dgs_compressed.ply"
    return {"splat": splat} if scene.format == "interiorgs" and splat.is_file() else {}
