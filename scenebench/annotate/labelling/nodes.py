"""From found objects and a floor plan to a scene's nodes."""

from dataclasses import replace

import cv2
import numpy as np

from scenebench.annotate.colors import main_color
from scenebench.annotate.labelling.objects import Found
from scenebench.geometry.arrays import Int64
from scenebench.scene.gaussians import SH_C0
from scenebench.scene.nodes import NO_INSTANCE, Node
from scenebench.scene.scene import Scene, StoredScene
from scenebench.scene.vocabulary import Vocabulary
from scenebench.space.hierarchy import Room, derive_hierarchy
from scenebench.trajectories.layout import Layout

_OUTLINE_TOLERANCE_CELLS = 2.5


def labelled_scene(
    scene: Scene, found: list[Found], layout: Layout, detector: str, vocabulary: Vocabulary
) -> StoredScene:
    """It states the placement, since its boxes are upright along that very up."""
    instances, objects = np.full(len(scene.gaussians), NO_INSTANCE, np.int32), []
    for index, one in enumerate(sorted(found, key=lambda one: tuple(one.box.center))):
        instances[one.gaussians] = index
        color = _color(scene, one.skin)
        extra = {
            "labelled_by": detector,
            "confidence": round(one.confidence, 2),
            "views": one.views,
        }
        attributes = {"color": color} if color else {}
        objects.append(
            Node(str(index + 1), "object", one.label, None, None, attributes, one.box, extra=extra)
        )
    nodes = derive_hierarchy(scene.stored.name, objects, _rooms(layout), vocabulary)
    x, y, z = scene.placement.up.tolist()
    return replace(
        scene.stored,
        up=(x, y, z),
        metres_per_unit=scene.placement.metres_per_unit,
        scale_source=scene.placement.scale_source,
        nodes=tuple(_numbered(node).transformed(scene.file_to_world.inverse()) for node in nodes),
        instances=instances,
        extra={k: v for k, v in scene.stored.extra.items() if k != "complete_categories"},
    )


def _numbered(node: Node) -> Node:
    """Not "room": the questions would take it that this might be the living room."""
    is_nameless = (node.level, node.label) == ("room", "room")
    return replace(node, label=node.id.replace("room-", "space ")) if is_nameless else node


def _color(scene: Scene, rows: Int64) -> str | None:
    own = scene.gaussians[rows]
    # By width and not by area, since the large Gaussians of a trained splat lie behind the small.
    weights = own.opacities * np.sort(own.scales, axis=1)[:, 1]
    return main_color((0.5 + SH_C0 * own.sh[:, 0]).clip(0, 1), weights)


def _rooms(layout: Layout) -> list[Room]:
    rooms = []
    for storey, numbers in zip(layout.space.storeys, layout.rooms, strict=True):
        for number in np.setdiff1d(numbers, 0):
            floor = (numbers == number).astype(np.uint8)
            contours, _ = cv2.findContours(floor, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            outer = max(contours, key=cv2.contourArea)
            corners = cv2.approxPolyDP(outer, _OUTLINE_TOLERANCE_CELLS, closed=True)
            if len(corners) >= 3:
                cells = corners[:, 0, ::-1].astype(np.int64)
                outline = layout.space.points_over(cells, storey.floor_m)
                rooms.append(Room(outline, height_m=storey.ceiling_m))
    return rooms
