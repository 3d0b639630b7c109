"""A toured scene's rooms: their doorways, and the frames that join one to the next."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations, pairwise

import cv2
import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from scenebench.core.geometry import Float64
from scenebench.core.questions import sample_frames
from scenebench.core.scene import Node, storeys_at
from scenebench.qa_gen.facts import SceneFacts

_STEP_M = 0.05
_THICKEST_WALL_M = 0.45
_BODY_M = (0.4, 1.7)  # the heights at which a doorway is clear
_OPEN_M, _SHUT_M = 0.3, 0.2  # from the middle of a wall to the nearest Gaussian, in plan
_ON_THE_TOUR_M = 0.3
_USUAL_FRAMES = 32


class Rooms:
    """Rooms without outlines have no doorways, but frames can still join them."""

    def __init__(self, facts: SceneFacts) -> None:
        self._facts = facts
        self.cameras = facts.visibility.cameras.transformed(facts.scene.file_to_world)
        self.eyes = self.cameras.eyes
        self.outlines = {r: r.outline[:, :2] for r in facts.rooms if r.outline is not None}
        self.joining_frames = cache(self._joining_frames)
        self.way = cache(self._way)

    def depth_in(self, room: Node, point: Float64) -> float:
        """Return how far inside a room's outline a point is in plan; negative outside."""
        outline = self.outlines[room].astype(np.float32)
        return float(cv2.pointPolygonTest(outline, point[:2].tolist(), measureDist=True))

    def area_m2(self, room: Node) -> float:
        return float(cv2.contourArea(self.outlines[room].astype(np.float32)))

    @cached_property
    def storeys(self) -> list[int]:
        """The storey that the camera is on at each frame."""
        return list(storeys_at(self.eyes[:, 2], self._facts.floors_m).tolist())

    @cached_property
    def of_frames(self) -> list[Node | None]:
        """The room that the camera is in at each frame."""
        return [
            next((r for r in self._on(storey) if self.depth_in(r, eye) >= 0), None)
            for eye, storey in zip(self.eyes, self.storeys, strict=True)
        ]

    def is_toured(self, room: Node) -> bool:
        """Return whether the sampled frames go into a room, and show most of what it holds."""
        facts = self._facts
        shown = [facts.shows(n) for n in facts.objects if facts.enclosing(n, "room") is room]
        is_entered = any(self.of_frames[frame] is room for frame in facts.sampled)
        return is_entered and 2 * sum(shown) > len(shown)

    def _on(self, storey: int) -> list[Node]:
        return [room for room in self.outlines if self._facts.storey(room) == storey]

    @cached_property
    def doorways(self) -> dict[frozenset[Node], Float64 | None]:
        """The middle, [2], of each doorway between two rooms; None if there may or may not be one.

        A gap counts only if the tour goes through it, since a capture's walls have holes.
        """
        found: dict[frozenset[Node], Float64 | None] = {}
        for storey, floor_m in enumerate(self._facts.floors_m):
            solids = None
            for pair in combinations(self._on(storey), 2):
                if not len(wall := self._between(*pair)):
                    continue
                solids = solids or self._solids(floor_m)
                clear_m = solids.query(wall, distance_upper_bound=2.0)[0]
                if clear_m.max() >= _OPEN_M:
                    found[frozenset(pair)] = self._doorway(pair, wall[clear_m >= _OPEN_M])
                elif clear_m.max() > _SHUT_M or self._has_door(wall):
                    found[frozenset(pair)] = None
        return found

    def _between(self, first: Node, second: Node) -> Float64:
        """Return points, [N, 2], along the middle of the wall that two rooms share."""
        own, other = (_along(self.outlines[room], closed=True) for room in (first, second))
        gaps, nearest = KDTree(other).query(own, distance_upper_bound=_THICKEST_WALL_M)
        return np.asarray((own[gaps < np.inf] + other[nearest[gaps < np.inf]]) / 2)

    def _solids(self, floor_m: float) -> KDTree:
        points = self._facts.solid_points
        heights = points[:, 2] - floor_m
        at_body = points[(heights > _BODY_M[0]) & (heights < _BODY_M[1]), :2]
        return KDTree(at_body, balanced_tree=False, compact_nodes=False)

    def _has_door(self, wall: Float64) -> bool:
        facts = self._facts
        doors = (box for n, box in facts.boxes.items() if facts.matcher.is_a(n.label, "door"))
        return any(np.hypot(*(wall - door.center[:2]).T).min() < 0.6 for door in doors)

    def _doorway(self, pair: Sequence[Node], gap: Float64) -> Float64 | None:
        """Return the middle of a gap, if the tour crosses from one room to the other only there."""
        middle = gap.mean(axis=0)
        inside = [(frame, room) for frame, room in enumerate(self.of_frames) if room]
        crossings = [
            _along(self.eyes[start : end + 1, :2], closed=False)
            for (start, left), (end, entered) in pairwise(inside)
            if {left, entered} == set(pair)
        ]
        off_m = [np.hypot(*(path - middle).T).min() for path in crossings]
        return middle if off_m and max(off_m) <= _ON_THE_TOUR_M else None

    def _way(self, start: Node, end: Node) -> list[Node] | None:
        """Return the rooms on the one way between two. None if there may be another."""
        graph = nx.Graph(list(map(tuple, self.doorways)))
        if not (start in graph and end in graph and nx.has_path(graph, start, end)):
            return None
        ways = nx.shortest_simple_paths(graph, start, end)
        best, second = next(ways), next(ways, None)
        is_known = all(self.doorways[frozenset(pair)] is not None for pair in pairwise(best))
        return list(best) if is_known and not second else None

    def _joining_frames(self, rooms: tuple[Node, ...]) -> Mapping[Node, frozenset[int]] | None:
        """Return the frames that join each room to the one before it, on the way from the first.

        None if the sampled frames do not join them all.
        """
        if not all(room in self._joins for room in rooms):
            return None
        ways = nx.single_source_dijkstra_path(self._joins, rooms[0])
        if not all(room in ways for room in rooms):
            return None
        steps = (step for room in rooms for step in pairwise(ways[room]))
        return {after: self._joins.edges[before, after]["frames"] for before, after in steps}

    @cached_property
    def _joins(self) -> nx.Graph:
        facts, frames_of = self._facts, defaultdict[Node, set[int]](set)
        for node in facts.objects:
            if room := facts.enclosing(node, "room"):
                frames_of[room] |= facts.visibility.frames(node.id, "seen")
        for frame, room in enumerate(self.of_frames):
            if room:
                frames_of[room].add(frame)
        graph, usual = nx.Graph(), sample_frames(len(self.eyes), _USUAL_FRAMES)
        for first, second in combinations(frames_of, 2):
            if (frames := frozenset(frames_of[first] & frames_of[second])) & facts.sampled:
                graph.add_edge(
                    first, second, frames=frames, weight=1 + 9 * frames.isdisjoint(usual)
                )
        return graph


def _along(corners: Float64, *, closed: bool) -> Float64:
    """Return closely spaced points along a line through the corners, [N, 2]."""
    corners = np.vstack([corners, corners[:1]]) if closed else corners
    counts = (np.hypot(*np.diff(corners, axis=0).T) / _STEP_M).astype(int) + 2
    sides = zip(pairwise(corners), counts, strict=True)
    return np.concatenate([np.linspace(start, end, count) for (start, end), count in sides])
