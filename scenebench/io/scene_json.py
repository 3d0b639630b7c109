"""Our own scene file: scene.json beside its splat."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from scenebench.core.cameras import Cameras
from scenebench.core.directions import AXES, parse_direction
from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import atomic_path, relative_path, write_bytes
from scenebench.core.geometry import Box, Float64, Int32
from scenebench.core.scene import NO_INSTANCE, Capture, Level, Node, Provenance, StoredScene
from scenebench.io.cameras import read_cameras, write_cameras
from scenebench.io.files import named_file, read_head, scene_name
from scenebench.io.labels import (
    BoxRecord,
    boxes_from,
    check_boxes_meet_splat,
    check_hierarchy,
)
from scenebench.io.maps import read_ros_map, write_ros_map
from scenebench.io.records import (
    Line,
    Positive,
    Reals,
    Record,
    Text,
    TidyText,
    VersionedRecord,
    shaped,
)
from scenebench.io.spelling import bare_name, match_keys, shown
from scenebench.io.splats.decoding import Splat
from scenebench.io.splats.ply import write_ply
from scenebench.io.splats.reading import read_splat
from scenebench.io.training_cameras import find_training_cameras
from scenebench.spatial.instances import instances_from_boxes

FORMAT = "scenebench.scene/1"
_BOX_FIELDS = ("center", "size", "rotation")


class NodeRecord(Record):
    id: TidyText
    level: Level
    label: Line | None = None
    parent: TidyText | None = None
    description: TidyText | None = None
    attributes: dict[str, Any] = Field(default_factory=dict)
    box: BoxRecord | None = None
    outline: Annotated[Float64, shaped((-1, 3))] | None = None


class CaptureRecord(Record):
    video: Text
    cameras: Text
    frames: Reals


class SceneRecord(VersionedRecord):
    FORMAT = FORMAT
    name: Line | None = None
    splat: Text | None = None
    instances: Text | None = None
    up: Any = None
    metres_per_unit: Positive | None = None
    scale_source: Provenance = "user"
    floor_map: Text | None = None
    capture: CaptureRecord | None = None
    training_cameras: Text | None = None
    nodes: list[NodeRecord] = Field(default_factory=list)


def read_scene_json(path: Path, file: SceneRecord, splat_path: Path | None = None) -> StoredScene:
    """Read the scene that a scene.json describes. With `splat_path`, instances come from boxes."""
    nodes, scale = _read_nodes(path, file.nodes), file.metres_per_unit
    for key, value in file.extra.items():
        if bare_name(key) == bare_name("metres_per_unit") and value != scale:
            cause = f'"{key}" is {shown(value)}, but "metres_per_unit" is {scale}'
            raise file_error(path, cause, 'Keep one, and set "scale_source" to "user".')
    try:
        up = None if file.up in (None, "auto") else parse_direction(file.up)
    except SceneBenchError as error:
        raise SceneBenchError(f'{path}: "up": {error}') from error
    splat = read_splat(splat_path or named_file(path, "splat", file.splat))
    check_boxes_meet_splat(path, nodes, splat)
    instances: Int32 | None
    if file.instances and splat_path is None:
        instances = _read_instances(
            named_file(path, "instances", file.instances), splat, len(nodes)
        )
    else:
        instances = instances_from_boxes(splat.gaussians.means, nodes, up, scale)
    cameras: Cameras | None
    if file.training_cameras and splat_path is None:
        cameras = read_cameras(named_file(path, "training_cameras", file.training_cameras))
    else:
        cameras = find_training_cameras(splat)
    return StoredScene(
        name=file.name or scene_name(path.resolve().parent),
        path=path.parent if path.name == "scene.json" else path,
        format="scenebench",
        gaussians=splat.gaussians,
        dropped=splat.dropped,
        usual_up=splat.usual_up,
        up=up,
        metres_per_unit=scale,
        scale_source=file.scale_source if scale else "assumed",
        nodes=nodes,
        instances=instances,
        floor_map=read_ros_map(named_file(path, "floor_map", file.floor_map))
        if file.floor_map
        else None,
        capture=_read_capture(path, file.capture) if file.capture else None,
        extra=file.extra,
        training_cameras=cameras,
    )


def _read_capture(path: Path, entry: CaptureRecord) -> Capture:
    cameras, frames = read_cameras(named_file(path, "cameras", entry.cameras)), entry.frames
    if (
        len(frames) != len(cameras)
        or (frames % 1).any()
        or (np.diff(frames, prepend=-1) <= 0).any()
    ):
        cause = f'"frames" are not {len(cameras)} increasing frame numbers, counted from 0'
        raise file_error(f"{path}: capture", cause)
    video = named_file(path, "video", entry.video)
    return Capture(video, tuple(frames.astype(int).tolist()), cameras)


def _read_nodes(path: Path, entries: list[NodeRecord]) -> tuple[Node, ...]:
    check_hierarchy(path, ((entry.id, entry.parent) for entry in entries))
    written = {entry.id: entry.box for entry in entries if entry.box}
    arrays = boxes_from([f"{path}: node {id!r}" for id in written], list(written.values()))
    boxes = {id: arrays[place] for place, id in enumerate(written)}
    return tuple(_read_node(path, entry, boxes.get(entry.id)) for entry in entries)


def _read_node(path: Path, entry: NodeRecord, box: Box | None) -> Node:
    if entry.level == "object" and entry.label is None:
        raise file_error(f"{path}: node {entry.id!r}", '"label" is missing', "Add it.")
    attributes = match_keys(entry.attributes, ["color"])
    return Node(
        id=entry.id,
        level=entry.level,
        label=entry.level if entry.label is None else entry.label,
        parent=entry.parent,
        description=entry.description,
        attributes={name: value for name, value in attributes.items() if value is not None},
        box=box,
        outline=entry.outline,
        extra=entry.extra | ({"box": entry.box.extra} if entry.box and entry.box.extra else {}),
    )


def _read_instances(path: Path, splat: Splat, node_count: int) -> Int32:
    read_head(path)
    remedy = f"Save one int32 node index for each row of {splat.path.name}, -1 for none."
    try:
        # Mapped, so that a header which overstates its size costs nothing.
        indices = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy's header parser raises many kinds
        raise SceneBenchError(f"{path}: truncated or not a .npy array. {remedy}") from error
    if indices.dtype.kind not in "iu" or indices.shape not in (
        (len(splat.kept),),
        (len(splat.kept), 1),
    ):
        raise SceneBenchError(
            f"{path}: holds {indices.dtype} values of shape {indices.shape}, but the splat has "
            f"{len(splat.kept):,} rows. {remedy}"
        )
    if indices.min() < NO_INSTANCE or indices.max() >= node_count:
        raise SceneBenchError(
            f"{path}: its indices run from {indices.min()} to {indices.max()}, but there are "
            f"{node_count:,} nodes. {remedy}"
        )
    return np.asarray(indices.reshape(-1)[splat.kept], np.int32)


def write_scene(folder: Path, scene: StoredScene) -> None:
    """Write the scene's files, and last of all scene.json."""
    text = scene_json_text(scene, write_attachments(folder, scene))
    write_bytes(folder / "scene.json", text)


def write_attachments(
    folder: Path, scene: StoredScene, existing: Mapping[str, Path] | None = None
) -> dict[str, Any]:
    """Write the files that scene.json names, and return the fields that name them.

    With `existing`, the fields `splat` and `instances` name those files and no others.
    """
    fields: dict[str, Any] = {
        key: relative_path(path, folder) for key, path in (existing or {}).items()
    }
    if not existing:
        fields["splat"] = "scene.ply"
        write_ply(folder / "scene.ply", scene.gaussians)
    if not existing and scene.instances is not None:
        fields["instances"] = "instances.npy"
        with atomic_path(folder / "instances.npy") as partial:
            np.save(partial, scene.instances.astype("<i4"))
    if scene.floor_map is not None:
        fields["floor_map"] = "floor_map.yaml"
        write_ros_map(folder / "floor_map.yaml", scene.floor_map)
    if (capture := scene.capture) is not None:
        video = relative_path(capture.video, folder)
        fields["capture"] = {"video": video, "cameras": "capture.json", "frames": capture.frames}
        write_cameras(folder / "capture.json", capture.cameras)
    if scene.training_cameras is not None:
        fields["training_cameras"] = "training_cameras.json"
        write_cameras(folder / "training_cameras.json", scene.training_cameras)
    return fields


def scene_json_text(scene: StoredScene, attachments: Mapping[str, Any]) -> bytes:
    axis = next((name for name, direction in AXES.items() if direction == scene.up), None)
    head = {
        "format": FORMAT,
        "name": scene.name,
        **attachments,
        "up": axis or scene.up,
        "metres_per_unit": scene.metres_per_unit,
        "scale_source": scene.scale_source,
    }
    # A node a line: short enough to read, and a diff shows which node changed.
    lines = [
        f"  {_json(key)}: {_json(value)}," for key, value in _fields(head, scene.extra).items()
    ]
    nodes = ",".join(f"\n    {_json(_node_fields(node))}" for node in scene.nodes)
    text = "\n".join(["{", *lines, f'  "nodes": [{nodes}\n  ]', "}\n"])
    return text.encode(errors="backslashreplace")


def _node_fields(node: Node) -> dict[str, Any]:
    known = {
        "label": node.label,
        "description": node.description,
        "attributes": dict(node.attributes) or None,
        "box": node.box and _box_fields(node.box, node.extra.get("box", {})),
        "outline": None if node.outline is None else node.outline.tolist(),
    }
    return {"id": node.id, "level": node.level, "parent": node.parent} | _fields(known, node.extra)


def _box_fields(box: Box, extra: Mapping[str, Any]) -> dict[str, Any]:
    return _fields({name: np.asarray(getattr(box, name)).tolist() for name in _BOX_FIELDS}, extra)


def _fields(known: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Return the known fields that have a value, then those that we only keep."""
    present = {key: value for key, value in known.items() if value is not None}
    return present | {key: value for key, value in extra.items() if key not in known}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
