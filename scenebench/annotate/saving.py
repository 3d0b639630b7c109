"""An annotated scene.json that points at the splat where it already lies."""

from dataclasses import replace
from pathlib import Path

from scenebench.formats.fields import Record
from scenebench.formats.files import named_file, read_document
from scenebench.formats.scene_json import scene_json_text, write_attachments
from scenebench.formats.scene_options import SceneOptions
from scenebench.scene.scene import StoredScene


def scene_json_of(scene: StoredScene) -> Path:
    """Where a scene in our own format was read from."""
    return scene.path / "scene.json" if scene.path.is_dir() else scene.path


def annotated_scene_json(out: Path, scene: StoredScene, options: SceneOptions) -> bytes:
    """The text for OUT/scene.json. Gaussians are written to OUT only if no file holds them."""
    scene = replace(scene, up=options.stated_up() or scene.up)
    if options.scale:
        scene = replace(scene, metres_per_unit=options.scale, scale_source="user")
    return scene_json_text(scene, write_attachments(out, scene, _source_files(scene, options)))


def _source_files(scene: StoredScene, options: SceneOptions) -> dict[str, Path]:
    """Files that read back as these very Gaussians, by their field. A mesh has none."""
    if options.antialiased:
        return {}
    if options.splat is not None:
        return {"splat": options.splat}
    if scene.format == "scenebench":
        file = Record(read_document(scene_json_of(scene)), scene_json_of(scene))
        return {key: named_file(file, key) for key in ("splat", "instances") if key in file}
    splat = scene.path / "3dgs_compressed.ply"
    return {"splat": splat} if scene.format == "interiorgs" and splat.is_file() else {}
