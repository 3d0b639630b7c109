"""The keys of questions about rooms and routes. Doorways are where the tour changes rooms."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.core.scene import Node
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.keys import Derivation, compare, compare_option
from scenebench.qa_gen.audit.parsing import Sentence
from scenebench.qa_gen.audit.scene import ahead_and_left
from scenebench.qa_gen.audit.video import AuditVideo

_TIE_DEG = 10
_ROUNDING_M2 = 0.051
_THICKEST_WALL_M = 0.4
_BODY_RADIUS_M = 0.28


def _room(derivation: Derivation, phrase: str) -> tuple[Node, list[Node]]:
    """Return the room that a phrase names, and any object by which it does."""
    world = derivation.world
    if phrase == "this room":
        rooms = [node for node in world.scene.nodes if node.level == "room"]
        if len(rooms) != 1:
            raise Stop("ambiguous_reference", f"{len(rooms)} rooms could be 'this room'")
        return rooms[0], []
    if not phrase.startswith("the room with "):
        return world.room_called(phrase.removeprefix("the ")), []
    thing = derivation.the_one(phrase.removeprefix("the room with "))
    return _room_of(derivation, thing), [thing]


def _room_of(derivation: Derivation, thing: Node) -> Node:
    if not (room := derivation.world.room_of(thing)):
        raise Stop("unsupported_key", f"object {thing.id} is in no room")
    return room


def _outline(room: Node) -> Float64:
    if room.outline is None:
        raise Stop("unsupported_key", f"room {room.id} has no outline")
    return room.outline


def _size(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    room, things = _room(derivation, sentence.phrases[0])
    derivation.expect_objects([room, *things])
    derivation.must_know_scale()
    x, y, _ = _outline(room).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 * (1e4 if sentence.unit == "cm" else 1)
    key = derivation.question.answer
    if not isinstance(key, int | float) or abs(key - area) > _ROUNDING_M2:
        derivation.flag("wrong_key", f"the scene gives {area:.2f} square metres")


def _which(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    thing, world = derivation.the_one(sentence.phrases[0]), derivation.world
    derivation.expect_objects([thing])
    room = _room_of(derivation, thing)
    compare_option(
        derivation, lambda o: world.room_called(o.removeprefix("the ")) is room, room.label
    )


def _connection(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    (first, one), (second, other) = (_room(derivation, phrase) for phrase in sentence.phrases)
    derivation.expect_objects([*one, *other])
    if first is second:
        raise Stop("ambiguous_reference", "both of its expressions name the same room")
    is_crossed = second in _crossings(video)[first]
    if not is_crossed and _has_gap(video, first, second):
        raise Stop("unsupported_key", "there is a gap between them that the tour does not use")
    compare(derivation, "yes" if is_crossed else "no")


@lru_cache(maxsize=1)
def _crossings(video: AuditVideo) -> dict[Node, dict[Node, Float64]]:
    """Return where the tour goes from each room into each other, [3]."""
    found: dict[Node, dict[Node, Float64]] = defaultdict(dict)
    inside = [(eye, room) for eye, room in zip(video.eyes, video.rooms, strict=True) if room]
    for (start, left), (end, entered) in pairwise(inside):
        if left is not entered:
            line = np.linspace(start, end, 30)
            beyond = next(point for point in line if video.world.room_around(point) is not left)
            found[left][entered] = found[entered][left] = beyond
    return found


def _has_gap(video: AuditVideo, first: Node, second: Node) -> bool:
    """Return whether a body could step out of one room's outline and into the other's."""
    world, corners = video.world, _outline(first)
    points = world.scene.file_to_world.apply(world.scene.gaussians.means)
    heights = points[:, 2] - corners[0, 2]
    solid = points[(heights > 0.4) & (heights < 1.7) & (world.scene.gaussians.opacities > 0.3), :2]
    for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        aside = np.cross(end - start, (0, 0, _THICKEST_WALL_M)) / (math.dist(start, end) or 1)
        for spot in np.linspace(start, end, int(10 * math.dist(start, end)) + 2) + np.eye(3)[2]:
            is_shared = second in (world.room_around(spot + aside), world.room_around(spot - aside))
            if is_shared and np.hypot(*(solid - spot[:2]).T).min(initial=9) > _BODY_RADIUS_M:
                return True
    return False


def _route(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    nodes = list(map(derivation.the_one, sentence.phrases))
    derivation.expect_objects(nodes)
    if derivation.world.spans_storeys(nodes):
        raise Stop("unsupported_key", "its objects are on different storeys")
    start, faced, *stops = (derivation.world.box(node).center for node in nodes)
    if len(stops) == 1:
        ends = (_room_of(derivation, node) for node in (nodes[0], nodes[2]))
        stops = [*_doorways(video, *ends), *stops]
    turns, heading = [], faced - start
    for here, there in pairwise([start, *stops]):
        ahead, left = ahead_and_left(here, here + heading, there)
        if abs(left) < math.tan(math.radians(_TIE_DEG)) * abs(ahead):
            derivation.flag("borderline", "a turn is nearly straight on, or right round")
        turns.append("left" if left > 0 else "right")
        heading = there - here
    compare_option(derivation, ", then ".join(turns).__eq__, ", then ".join(turns))


def _doorways(video: AuditVideo, start: Node, end: Node) -> Sequence[Float64]:
    """Return the doorways on the way through the fewest rooms."""
    crossings, ways = _crossings(video), {start: list[Float64]()}
    for room in (waiting := [start]):
        for beyond in crossings[room].keys() - ways.keys():
            ways[beyond] = [*ways[room], crossings[room][beyond]]
            waiting.append(beyond)
    if end not in ways:
        raise Stop("unseen_evidence", "the tour does not go from the one room to the other")
    return ways[end]


OF_ROOMS = {
    "room_size": _size,
    "which_room": _which,
    "room_connection": _connection,
    "route_planning": _route,
    "route_by_landmark": _route,
}
