"""From a correction as the page asks for it to its entry in the log, if it can be made."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from scenebench.core.geometry import Box, Float64, Similarity, rotation_about_z
from scenebench.core.scene import Node, Placement, distinct_floors, storeys_at
from scenebench.core.vocabulary import plain_label
from scenebench.io.corrections import Action, CorrectedLabels, Correction
from scenebench.io.journal import person_key
from scenebench.qa_gen.audit.scene import is_called
from scenebench.qa_gen.english import plural
from scenebench.qa_gen.facts import is_unchecked
from scenebench.qa_gen.words import read_words
from scenebench.review.catalogue import SignedRequest
from scenebench.review.plausible import check_box, check_true_size
from scenebench.review.refusals import EditConflict, Refusal
from scenebench.spatial.hierarchy import distance_to_outline

_LENGTH_WORDS = ["m", "cm", "m2", "metre", "metres", "centimetre", "centimetres"]
_FOOTPRINT = np.array([(-0.5, -0.5, -0.5), (0.5, -0.5, -0.5), (0.5, 0.5, -0.5), (-0.5, 0.5, -0.5)])
_words = cache(read_words)

Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]
BoxLength = Annotated[float, Field(ge=0, lt=1e6)]


@dataclass(frozen=True, eq=False)
class UncorrectedScene:
    """What corrections start from, without the splat."""

    nodes: tuple[Node, ...]
    complete: list[str]
    placement: Placement
    file_to_map: Similarity
    bounds: Float64  # [2, 3], on the map

    def metres(self, labels: CorrectedLabels) -> float:
        """Return the length of a unit of the map."""
        return (labels.metres_per_unit or self.placement.metres_per_unit) / self.file_to_map.scale


class UprightBox(BaseModel):
    """A box as the page edits it, in the map's frame."""

    center: tuple[Coordinate, Coordinate, Coordinate]
    size: tuple[BoxLength, BoxLength, BoxLength]
    yaw: Coordinate


class CorrectionRequest(SignedRequest):
    question: str  # the id of any question about the scene
    after: str | None = None  # the last correction that the page showed
    action: Action
    id: str = ""
    label: str | None = Field(None, pattern=r"[^\W_]", max_length=200)
    description: str | None = None
    attributes: dict[str, Any] | None = None
    box: UprightBox | None = None
    parent: str | None = None  # by default, the room that a new box is in
    into: str = ""
    side: Literal[0, 1, 2] = 2  # of the box, whose true length is `metres`
    metres: BoxLength | None = None


def check_unseen(request: CorrectionRequest, unseen: Sequence[Correction]) -> None:
    """Refuse to overwrite what someone else has done since the page showed the scene."""
    fields = request.model_dump(exclude_none=True).keys()
    for entry in (e for e in unseen if person_key(e.by) != person_key(request.by)):
        if "scale" in (request.action, entry.action):
            clashes = request.action == entry.action
        elif request.action == entry.action == "change":
            clashes = request.id == entry.id and not fields.isdisjoint(entry.changed)
        else:
            clashes = bool({request.id, request.into} & {entry.id, entry.into} - {""})
        if clashes and request.action != "complete":
            raise EditConflict(f"Not saved: meanwhile, {entry}.")


def entry_fields(
    request: CorrectionRequest,
    labels: CorrectedLabels,
    scene: UncorrectedScene,
    used_ids: list[str],
) -> dict[str, Any]:
    """Return the entry to log, with the `words` that a question might use for what it changes."""
    if request.action == "add":
        if not (request.label and request.box):
            raise Refusal("A new object needs a label and a box.")
        id = 1 + max((int(id) for id in used_ids if id.isdecimal() and len(id) < 10), default=0)
        stated = _stated(request, None, labels, scene)
        return {"id": str(id), **stated, "words": _names(request.label)}
    node = _present(request.id, labels)
    held = [other.label for other in _inside(node, labels)]
    if request.action == "change":
        if not (stated := _stated(request, node, labels, scene)):
            if is_unchecked(node):  # which a person has now confirmed
                return {"id": node.id}
            raise Refusal("Nothing has been changed.")
        touched = [node.label, request.label or node.label, *held * ("parent" in stated)]
        words = [] if stated.keys() == {"description"} else _names(*touched)
        return {"id": node.id, **stated, "words": words}
    if request.action == "complete":
        return {"label": category_name(node)}
    if request.action == "scale":
        return _scale(request, node, scene)
    if node.level != "object":
        raise Refusal(f"A {node.level} cannot be removed. Choose an object.")
    if request.action == "delete":
        return {"id": node.id, "words": _names(node.label, *held)}
    if (heir := _present(request.into, labels)) is node or heir.level != "object":
        raise Refusal("Choose another object to merge it into.")
    return {"id": node.id, "into": heir.id, "words": _names(node.label, heir.label, *held)}


def category_name(node: Node) -> str:
    """Return what is marked complete for a node. Rooms are checked all together."""
    return "room" if node.level == "room" else node.label


def upright_box(box: Box, to_map: Similarity) -> dict[str, Any]:
    """Return the least upright box around a box, turned as its most level axis is."""
    box = box.transformed(to_map)
    x, y, _ = box.rotation[:, abs(box.rotation[2]).round(2).argmin()]
    yaw = math.atan2(y, x)
    size = np.ptp(box.corners() @ rotation_about_z(yaw), axis=0)
    return {"center": box.center.tolist(), "size": size.tolist(), "yaw": yaw}


def _present(id: str, labels: CorrectedLabels) -> Node:
    if (node := labels.nodes.get(id)) is None:
        raise EditConflict("That object has been deleted or merged. Choose another.")
    return node


def _stated(
    request: CorrectionRequest, node: Node | None, labels: CorrectedLabels, scene: UncorrectedScene
) -> dict[str, Any]:
    """Return the fields that are given to a node, or to a new object."""
    stated = request.model_dump(include={"label", "description", "attributes"}, exclude_none=True)
    to_map = scene.file_to_map
    if given := request.box:
        box = Box(np.array(given.center), np.array(given.size), rotation_about_z(given.yaw))
        check_box(box.center, box.size, scene.bounds, scene.metres(labels))
        in_file = box.transformed(to_map.inverse())
        stated["box"] = {name: array.tolist() for name, array in vars(in_file).items()}
        room = _room_at(box.center, labels, to_map)
        was_in = node and node.box and _room_at(to_map.apply(node.box.center), labels, to_map)
        if room and room != was_in and not (node and labels.is_within(node.id, room)):
            stated["parent"] = room
    if request.parent:
        if labels.is_within(_present(request.parent, labels).id, request.id):
            raise Refusal("It cannot be inside something that it holds.")
        stated["parent"] = request.parent
    return stated


def _room_at(point: Float64, labels: CorrectedLabels, to_map: Similarity) -> str | None:
    """Return the nearest room on a point's storey. Without rooms, it is the scene's root."""
    floors = {}
    for room in (node for node in labels.nodes.values() if node.level == "room"):
        if room.outline is not None:
            floors[room.id] = to_map.apply(room.outline)
        elif room.box:
            box = upright_box(room.box, to_map)
            turned = _FOOTPRINT * box["size"] @ rotation_about_z(box["yaw"]).T
            floors[room.id] = box["center"] + turned
    if not floors:
        holders = (
            n for level in ("scene", "room") for n in labels.nodes.values() if n.level == level
        )
        return next((node.id for node in holders), None)
    heights = np.array([outline[:, 2].mean() for outline in floors.values()])
    *storeys, own = storeys_at(np.append(heights, point[2]), distinct_floors(heights))
    level = (id for id, storey in zip(floors, storeys, strict=True) if storey == own)
    return min(level, key=lambda id: distance_to_outline(point[None], floors[id])[0])


def _scale(request: CorrectionRequest, node: Node, scene: UncorrectedScene) -> dict[str, Any]:
    to_map, placement = scene.file_to_map, scene.placement
    length = upright_box(node.box, to_map)["size"][request.side] / to_map.scale if node.box else 0
    if not (request.metres and length > 1e-9):
        raise Refusal("Give the true length of a side that the object's box has.")
    scale = request.metres / length
    check_true_size(request.metres, placement.rescaled(scale, "user").ceiling_m)
    measured = {"id": node.id, "metres": request.metres}
    return {"metres_per_unit": scale, "measured": measured, "words": _LENGTH_WORDS}


def _names(*labels: str) -> list[str]:
    """Return every noun that a question might use for things with these labels."""
    words, names = _words(), set(map(plain_label, labels))
    known, doubtful = words.vocabulary, words.doubtful
    nouns = names.union(
        *(known.synonyms, known.synonyms.values(), known.parents, known.parents.values()),
        *(doubtful, *doubtful.values(), *map(known.lineage, labels)),
    )
    names |= {n for n in nouns for label in labels if is_called(label, n, words) is not False}
    names |= {name.partition(" of ")[2] for name in names} - {""}  # as in "pair of grey shoes"
    return sorted(names | set(map(plural, names)))


def _inside(holder: Node, labels: CorrectedLabels) -> Iterator[Node]:
    for node in labels.nodes.values():
        if node.parent == holder.id:
            yield node
            yield from _inside(node, labels)
