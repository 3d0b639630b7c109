"""Our own scene file: scene.json beside its splat."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats.alignment import check_boxes_meet_splat
from scenebench.formats.cameras import read_cameras, write_cameras
from scenebench.formats.fields import Record, check_version
from scenebench.formats.files import named_file, read_head
from scenebench.formats.labels import check_hierarchy, checked_boxes
from scenebench.formats.ros_map import read_ros_map, write_ros_map
from scenebench.formats.spelling import tidy
from scenebench.formats.splats import Splat, read_splat, write_ply
from scenebench.formats.training_cameras import find_training_cameras
from scenebench.geometry.arrays import Int32
from scenebench.geometry.boxes import Box
from scenebench.geometry.directions import AXES, Direction, parse_direction
from scenebench.scene.cameras import Cameras
from scenebench.scene.nodes import NO_INSTANCE, Level, Node
from scenebench.scene.placement import Source
from scenebench.scene.scene import Capture, StoredScene
from scenebench.space.instances import instances_from_boxes
from scenebench.storage import atomic_path, relative_path

FORMAT = "scenebench.scene/1"
_SCENE_FIELDS = (
    "format",
    "name",
    "splat",
    "instances",
    "up",
    "metres_per_unit",
    "scale_source",
    "floor_map",
    "capture",
    "training_cameras",
    "nodes",
)
_NODE_FIELDS = ("id", "level", "parent", "label", "description", "attributes", "box", "outline")
_BOX_FIELDS = ("center", "size", "rotation")


def read_scene_json(file: Record, splat_path: Path | None = None) -> StoredScene:
    """Another splat than the file's own, if given, gets its instances from the boxes."""
    path = file.path
    check_version(file, FORMAT)
    nodes = _read_nodes(file) if "nodes" in file else ()
    up = _read_up(file)
    metres_per_unit = file.positive("metres_per_unit") if "metres_per_unit" in file else None
    scale_source = "assumed" if metres_per_unit is None else "user"
    if metres_per_unit and "scale_source" in file:
        scale_source = file.choice("scale_source", get_args(Source))
    splat = read_splat(splat_path or named_file(file, "splat"))
    check_boxes_meet_splat(path, nodes, splat)
    if "instances" in file and splat_path is None:
        instances: Int32 | None = _read_instances(named_file(file, "instances"), splat, len(nodes))
    else:
        instances = instances_from_boxes(splat.gaussians.means, nodes, up, metres_per_unit)
    if "training_cameras" in file and splat_path is None:
        training_cameras: Cameras | None = read_cameras(named_file(file, "training_cameras"))
    else:
        training_cameras = find_training_cameras(splat)
    return StoredScene(
        name=file.line("name") if "name" in file else path.resolve().parent.name,
        path=path.parent if path.name == "scene.json" else path,
        format="scenebench",
        gaussians=splat.gaussians,
        dropped=splat.dropped,
        usual_up=splat.usual_up,
        up=up,
        metres_per_unit=metres_per_unit,
        scale_source=cast(Source, scale_source),
        nodes=nodes,
        instances=instances,
        floor_map=read_ros_map(named_file(file, "floor_map")) if "floor_map" in file else None,
        capture=_read_capture(file.record("capture")) if "capture" in file else None,
        extra=file.others(*_SCENE_FIELDS),
        training_cameras=training_cameras,
    )


def _read_capture(entry: Record) -> Capture:
    cameras = read_cameras(named_file(entry, "cameras"))
    frames = entry.array("frames", (len(cameras),))
    if (frames % 1).any() or (np.diff(frames, prepend=-1) <= 0).any():
        raise entry.error('"frames" are not increasing frame numbers, counted from 0')
    return Capture(named_file(entry, "video"), tuple(frames.astype(int).tolist()), cameras)


def _read_up(file: Record) -> Direction | None:
    if "up" not in file or file["up"] == "auto":
        return None
    try:
        return parse_direction(file["up"])
    except SceneBenchError as error:
        raise SceneBenchError(f'{file.path}: "up": {error}') from error


def _read_nodes(file: Record) -> tuple[Node, ...]:
    entries = file.records("nodes")
    for entry in entries:
        entry.where = f"node {entry.text('id')!r}"
    check_hierarchy(file.path, ((tidy(entry.text("id")), _parent(entry)) for entry in entries))
    written = {i: entry.record("box") for i, entry in enumerate(entries) if "box" in entry}
    records, unturned = list(written.values()), np.eye(3)
    arrays = checked_boxes(
        records,
        [box.array("center", (3,)) for box in records],
        [box.array("size", (3,)) for box in records],
        [box.array("rotation", (3, 3)) if "rotation" in box else unturned for box in records],
    )
    boxes = {index: arrays[place] for place, index in enumerate(written)}
    return tuple(_read_node(entry, boxes.get(i), written.get(i)) for i, entry in enumerate(entries))


def _parent(entry: Record) -> str | None:
    return tidy(entry.text("parent")) if "parent" in entry else None


def _read_node(entry: Record, box: Box | None, written_box: Record | None) -> Node:
    extra = entry.others(*_NODE_FIELDS)
    if written_box and (unknown := written_box.others(*_BOX_FIELDS)):
        extra["box"] = unknown
    attributes = entry.record("attributes").fields if "attributes" in entry else {}
    level = cast(Level, entry.choice("level", get_args(Level)))
    return Node(
        id=tidy(entry.text("id")),
        level=level,
        label=entry.line("label") if "label" in entry or level == "object" else level,
        parent=_parent(entry),
        description=tidy(entry.text("description")) if "description" in entry else None,
        attributes={name: value for name, value in attributes.items() if value is not None},
        box=box,
        outline=entry.array("outline", (-1, 3)) if "outline" in entry else None,
        extra=extra,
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
    with atomic_path(folder / "scene.json") as partial:
        partial.write_bytes(text)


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
    """The known fields that have a value, then those that we only keep."""
    present = {key: value for key, value in known.items() if value is not None}
    return present | {key: value for key, value in extra.items() if key not in known}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
