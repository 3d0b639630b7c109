"""The five levels for a source that has only objects and, perhaps, rooms.

Everything here is in metres with +Z up, and a box's third axis is its most upright one.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from scenebench.core.geometry import Bool, Box, Float64, Int64
from scenebench.core.scene import Level, Node, distinct_floors, storeys_at
from scenebench.core.vocabulary import Vocabulary
from scenebench.spatial.instances import BoxArrays

_CONTACT_M = 0.04  # between an object's underside and the box of what holds it
_MIN_RISE_M = 0.015  # above its holder's underside; less, and the two stand side by side
_MAX_HOLDERS = 3  # desk, tray, cup, pen
_GROUP_REACH_M = 0.6  # in plan, from the anchor's box to a member's centre
_AREA_REACH_M = 1.5


@dataclass(frozen=True, eq=False)
class RoomOutline:
    outline: Float64  # [V, 3], on the floor
    label: str | None = None
    height_m: float | None = None


def derive_hierarchy(
    name: str,
    objects: Sequence[Node],
    rooms: Sequence[RoomOutline],
    vocabulary: Vocabulary,
    floors_m: Sequence[float] = (),
) -> tuple[Node, ...]:
    """The objects, which all have boxes, in their order and with parents; then the new nodes.

    Nothing joins a room, a group or a holder on another storey. Storeys are known from the rooms'
    outlines and from `floors_m`. One that has objects but no outline becomes a single room.
    """
    boxes = BoxArrays.of([node.box for node in objects if node.box])
    lows, highs = boxes.bounds()
    category, area_of = cache(vocabulary.category), cache(vocabulary.area_of)
    categories = [category(node.label) for node in objects]
    room_floors = np.array([room.outline[:, 2].mean() for room in rooms])
    floors = distinct_floors([*floors_m, *room_floors])
    levels, storeys = boxes.floor_levels((0, 0, 1), floors)
    holders = _holders(boxes, categories, levels, storeys)
    held = _held(holders, len(objects))
    # A counter that holds a stove makes a cooking area too.
    uses = {
        top: next(filter(None, (area_of(categories[i]) for i in members)), None)
        for top, members in held.items()
    }
    new_id = _id_maker({node.id for node in objects})
    derived: list[Node] = []

    def add(level: Level, label: str, parent: str | None, members: list[int]) -> Node:
        box = _box_between(lows[members], highs[members]) if members else None
        derived.append(Node(new_id(level), level, label, parent, box=box, extra={"derived": True}))
        return derived[-1]

    def contents(tops: Sequence[int]) -> list[int]:
        return [index for top in tops for index in held[top]]

    parents = {index: objects[holder].id for index, holder in holders.items()}
    scene = add("scene", name, None, list(range(len(objects))))
    tops = np.array(list(held))
    room_storeys = storeys_at(room_floors, floors)
    for room, storey, members in _occupants(
        boxes.centers[tops], storeys[tops], rooms, room_storeys
    ):
        here = tops[members].tolist()
        kinds = vocabulary.rooms_for(categories[index] for index in contents(here))
        # Without an outline, the one room may be a whole flat.
        label = kinds[0] if kinds and (room or len(kinds) == 1) else "room"
        room_node = add("room", label, scene.id, contents(here))
        if room:
            derived[-1] = _with_outline(
                room_node, room, highs[storeys == storey, 2].max(initial=-np.inf)
            )
        groups = _clusters(here, boxes, uses, _GROUP_REACH_M)
        for lead, anchors in _clusters(list(groups), boxes, uses, _AREA_REACH_M).items():
            inside = contents([top for anchor in anchors for top in groups[anchor]])
            area = add("area", uses[lead] or f"{categories[lead]} area", room_node.id, inside)
            for anchor in anchors:
                group = add(
                    "group", f"{categories[anchor]} group", area.id, contents(groups[anchor])
                )
                parents |= dict.fromkeys(groups[anchor], group.id)
    return (*(replace(node, parent=parents[i]) for i, node in enumerate(objects)), *derived)


def distance_to_outline(points: Float64, outline: Float64) -> Float64:
    """Return the distance in plan from points, [N, 3], to any polygon: 0 inside it."""
    x, y = points[:, 0], points[:, 1]
    inside, nearest = np.zeros(len(points), bool), np.full(len(points), np.inf)
    for (x0, y0), (x1, y1) in zip(outline[:, :2], np.roll(outline[:, :2], -1, axis=0), strict=True):
        dx, dy = x1 - x0, y1 - y0
        if dy:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * dx / dy)
        along = np.clip(((x - x0) * dx + (y - y0) * dy) / max(dx * dx + dy * dy, 1e-12), 0, 1)
        nearest = np.minimum(nearest, np.hypot(x - x0 - along * dx, y - y0 - along * dy))
    return np.where(inside, 0, nearest)


def _occupants(
    points: Float64, storeys: Int64, rooms: Sequence[RoomOutline], room_storeys: Int64
) -> Iterator[tuple[RoomOutline | None, int, Bool]]:
    """Each room with its storey and its points, [N]; then None for each storey without a room.

    The nearest room takes a point, since doors and windows stand in walls, outside every outline.
    """
    if rooms:
        gaps = np.array([distance_to_outline(points, room.outline) for room in rooms])
        nearest = np.where(room_storeys[:, None] == storeys, gaps, np.inf).argmin(axis=0)
        for number, (room, storey) in enumerate(zip(rooms, room_storeys.tolist(), strict=True)):
            yield room, storey, (nearest == number) & (storeys == storey)
    for storey in np.setdiff1d(storeys, room_storeys).tolist():
        yield None, storey, storeys == storey


def _holders(
    boxes: BoxArrays, categories: Sequence[str], levels: Float64, storeys: Int64
) -> dict[int, int]:
    """Map each object that stands on or in others to the smallest of those."""
    bottoms = boxes.bounds()[0][:, 2]
    footprints = boxes.sizes[:, 0] * boxes.sizes[:, 1]
    is_raised = bottoms > levels[storeys] + 2 * _CONTACT_M  # a rug holds no sofa
    by_volume = np.argsort(boxes.sizes.prod(axis=1), kind="stable")
    ranks, best = np.argsort(by_volume), np.full(len(bottoms), len(bottoms))
    for upper, lower, local in boxes.near(np.c_[boxes.centers[:, :2], bottoms], _CONTACT_M):
        rests = is_raised[upper] & (bottoms[upper] > bottoms[lower] + _MIN_RISE_M)
        rests &= storeys[upper] == storeys[lower]
        rests &= footprints[lower] > 0.8 * footprints[upper]
        rests &= (abs(local[:, :2]) <= boxes.sizes[lower, :2] / 2).all(
            axis=1
        )  # not a picture behind
        np.minimum.at(best, upper[rests], ranks[lower[rests]])
    holders: dict[int, int] = {}
    depths: dict[int, int] = defaultdict(int)
    for index in np.argsort(bottoms, kind="stable").tolist():
        if best[index] < len(bottoms):
            holder = int(by_volume[best[index]])
            # The books of a pile all belong to the table under it.
            is_pile = categories[holder] == categories[index]
            if holder in holders and (is_pile or depths[holder] == _MAX_HOLDERS):
                holder = holders[holder]
            holders[index], depths[index] = holder, depths[holder] + 1
    return holders


def _held(holders: dict[int, int], count: int) -> dict[int, list[int]]:
    """Return each object that nothing holds, with itself and then all that it holds."""
    held = {index: [index] for index in range(count) if index not in holders}
    for index, top in holders.items():
        while top in holders:
            top = holders[top]
        held[top].append(index)
    return held


def _clusters(
    indices: list[int], boxes: BoxArrays, uses: dict[int, str | None], reach_m: float
) -> dict[int, list[int]]:
    """Cluster objects, and return each anchor with its members, itself included.

    Objects that have a use, then large ones, become anchors unless an earlier anchor is within
    reach. The rest join the nearest anchor that has no other use than theirs.
    """
    if not indices:
        return {}
    volumes = boxes.sizes[indices].prod(axis=1)
    use_names = np.array([uses[index] or "" for index in indices])
    centers = boxes.centers[indices]
    tree = KDTree(centers[:, :2])
    anchors, distances = np.full(len(indices), -1), np.full(len(indices), reach_m)
    for place in np.lexsort((-volumes, use_names == "")):
        if anchors[place] >= 0:
            continue
        anchors[place], distances[place] = place, -1
        box = boxes[indices[place]]
        near = np.array(tree.query_ball_point(box.center[:2], reach_m + box.size.max()))
        gaps = box.distance_to(np.c_[centers[near, :2], np.full(len(near), box.center[2])])
        joins = (gaps < distances[near]) & (
            (use_names[near] == "") | (use_names[near] == use_names[place])
        )
        anchors[near[joins]], distances[near[joins]] = place, gaps[joins]
    clusters = defaultdict(list)
    for index, anchor in zip(indices, anchors, strict=True):
        clusters[indices[anchor]].append(index)
    return clusters


def _with_outline(node: Node, room: RoomOutline, top_of_objects: float) -> Node:
    rise = [0, 0, room.height_m or max(0, top_of_objects - room.outline[0, 2])]
    box = _box_between(room.outline, room.outline + rise)
    return replace(node, label=room.label or node.label, outline=room.outline, box=box)


def _box_between(lows: Float64, highs: Float64) -> Box:
    low, high = lows.min(axis=0), highs.max(axis=0)
    return Box((low + high) / 2, high - low)


def _id_maker(taken: set[str]) -> Callable[[Level], str]:
    """Return a function that makes ids such as `area-3`, skipping those of the source."""
    numbers: dict[Level, itertools.count[int]] = defaultdict(lambda: itertools.count(1))
    return lambda level: next(
        name for number in numbers[level] if (name := f"{level}-{number}") not in taken
    )
