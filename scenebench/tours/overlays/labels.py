"""Which ids are drawn in each frame, and where.

A label is an anchor on its object and a tag on or beside the anchor. Time is counted in ticks: a
frame of a steady video is one tick, and a frame that differs much from the last is several. So
the rules against blinking relax by themselves as frames get further apart.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from scenebench.core.geometry import Float64, Int64
from scenebench.tours.overlays.anchors import Faces, OverlayFrame, is_substantial, settle_anchors
from scenebench.tours.overlays.crowds import uncrowded, ways_out
from scenebench.tours.overlays.layout import Pixel, TagLayout, TagRequest
from scenebench.tours.overlays.tags import TEXT_PX, Tag, Tags
from scenebench.tours.visibility import STAY, find_footing

STEADY_TICKS = 8  # a label is shown for at least this long, and stays away as long
FLOW_PER_TICK_PX = 20.0  # about what a tour's fastest turn does to a frame
PIXELS_TO_APPEAR = 60
PIXELS_TO_STAY = 24
MAX_LABELS = 80
JUMP_PX = 28.0  # an anchor that moves this far over its object in a tick has jumped

_GRID = (np.indices((7, 7)).reshape(2, -1).T + 0.5) / 7


@dataclass(frozen=True)
class Label:
    node: int
    tip: Pixel  # what the tag lies on or points at: one of the object's own pixels
    left: int
    top: int
    tag: Tag


@dataclass(eq=False)
class _Stay:
    """The frames that a label spends in one place on its object, between two jumps."""

    start: float
    is_dropped: bool = False


@dataclass(eq=False)
class _Track:
    """One unbroken appearance of a label. Brief stays at either end of it are never drawn."""

    mark: TagRequest
    stay: _Stay
    point: Float64 | None = None  # [3], the anchor in the world
    nudge: int = STAY
    is_shown: bool = False  # whether any finished stay was long enough

    def end_stay(self, now: float, *, is_last: bool) -> None:
        is_brief = now - self.stay.start < STEADY_TICKS
        self.stay.is_dropped = is_brief and (is_last or not self.is_shown)
        self.is_shown |= not is_brief
        self.stay = _Stay(now)


def label_views(
    views: Iterable[OverlayFrame], tags: Tags, scale: float
) -> Iterator[tuple[OverlayFrame, list[Label]]]:
    """Yield each view with its labels, a few frames late so that blinks can be left out."""
    tracker = _Tracker(tags, scale)
    waiting: deque[tuple[OverlayFrame, list[tuple[_Stay, Label]]]] = deque()

    def release() -> tuple[OverlayFrame, list[Label]]:
        view, labels = waiting.popleft()
        return view, [label for stay, label in labels if not stay.is_dropped]

    for view in views:
        waiting.append((view, tracker.step(view)))
        if len(waiting) >= STEADY_TICKS:
            yield release()
    while waiting:
        yield release()


class _Tracker:
    def __init__(self, tags: Tags, scale: float) -> None:
        self._tags = tags
        self._scale = scale
        self._tag_scale = tags.text_px / TEXT_PX  # in a small picture, larger than `scale`
        self._now = 0.0
        self._tracks: dict[int, _Track] = {}  # by node, oldest first
        self._resting: dict[int, float] = {}  # when each node's label may come back
        self._landmarks = np.empty((0, 3))
        self._landmarks_uv = np.empty((0, 2))

    def step(self, view: OverlayFrame) -> list[tuple[_Stay, Label]]:
        pace = self._pace(view)
        self._now += pace
        self._resting = {node: end for node, end in self._resting.items() if end > self._now}
        faces = Faces(view, self._tags.has_face, self._scale)
        nodes, tracks, anchors = self._follow(view, faces, pace)
        extents = _extents(view, faces.regions, view.regions.cores[faces.regions]).tolist()
        marks = [track.mark for track in tracks]
        layout = TagLayout(
            marks, extents, faces.are_hidden_by, view.ids.shape, self._tag_scale, pace
        )
        habits = np.array([track.nudge for track in tracks], np.int64)
        tips, nudges = find_footing(view.ids, view.depth, view.regions.insets, anchors, habits)

        placed, labels = {}, []
        for node, track, point, tip, nudge in zip(
            nodes, tracks, view.unproject(anchors), tips.tolist(), nudges, strict=True
        ):
            if corner := layout.place(track.mark):
                placed[node], track.point, track.nudge = track, point, nudge
                tip = track.mark.tips[track.mark.side] if node in faces.nodes else tuple(tip)
                labels.append((track.stay, Label(node, tip, *corner, self._tags.of(node))))
        self._keep(placed)
        return labels

    def _follow(
        self, view: OverlayFrame, faces: Faces, pace: float
    ) -> tuple[list[int], list[_Track], Float64]:
        """The nodes that may be labelled in this view, their tracks, and their anchors, [L, 2]."""
        staying, newcomers = self._candidates(view)
        regions = np.concatenate([staying, newcomers])
        nodes = view.regions.nodes[regions].tolist()
        old = [self._tracks[node] for node in nodes[: len(staying)]]
        carried = view.project(np.array([track.point for track in old]).reshape(-1, 3))

        starts = np.concatenate([carried, view.regions.cores[newcomers]])
        anchors = settle_anchors(view, regions, starts, self._scale, pace)
        slips = np.hypot(*(anchors[: len(staying)] - carried).T)
        for jumper in np.flatnonzero(slips > JUMP_PX * self._scale * pace):
            old[jumper].end_stay(self._now, is_last=False)

        counts, is_staying = view.regions.pixels[regions], np.arange(len(nodes)) < len(staying)
        depths = view.depth[*anchors.astype(np.intp).T[::-1]]
        kept = uncrowded(anchors, counts, depths, is_staying, self._tag_scale)
        regions, anchors, counts = regions[kept], anchors[kept], counts[kept]
        nodes = view.regions.nodes[regions].tolist()
        tracks = [self._tracks.get(node) or self._new_track(node) for node in nodes]
        extents = _extents(view, regions, anchors).tolist()
        homes = ways_out(anchors, self._tag_scale).tolist()
        for node, track, (x, y), extent, pixels, home in zip(
            nodes, tracks, anchors.tolist(), extents, counts.tolist(), homes, strict=True
        ):
            tips = faces.rim(node, (x, y)) if node in faces.nodes else [(x, y)]
            track.mark.follow(tips, extent, pixels, home)
        return nodes, tracks, anchors

    def _new_track(self, node: int) -> _Track:
        tag = self._tags.of(node)
        return _Track(TagRequest(tag.width, tag.height), _Stay(self._now))

    def _pace(self, view: OverlayFrame) -> float:
        """Return the ticks since the last frame, by how far a grid of points in it has moved."""
        flows = np.sort(np.hypot(*(view.project(self._landmarks) - self._landmarks_uv).T))
        typical = flows[len(flows) // 2] if len(flows) else math.inf
        grid = _GRID * view.ids.shape[::-1]
        columns, rows = grid.astype(np.intp).T
        self._landmarks_uv = grid[view.depth[rows, columns] > 0]
        self._landmarks = view.unproject(self._landmarks_uv)
        return min(max(float(typical) / (FLOW_PER_TICK_PX * self._scale), 1), STEADY_TICKS)

    def _candidates(self, view: OverlayFrame) -> tuple[Int64, Int64]:
        """Return the regions whose labels may stay, oldest first, or appear, largest first."""
        nodes = view.regions.nodes
        pixels = view.regions.pixels * is_substantial(view, self._scale)
        area_scale = max(self._scale**2, 0.25)
        ample = np.flatnonzero(pixels >= PIXELS_TO_STAY * area_scale)
        region_of = dict(zip(nodes[ample].tolist(), ample.tolist(), strict=True))
        staying = [region_of[node] for node in self._tracks if node in region_of]
        largest = np.argsort(-pixels, kind="stable")[: 2 * MAX_LABELS]
        largest = largest[pixels[largest] >= PIXELS_TO_APPEAR * area_scale]
        newcomers = [
            region
            for region, node in zip(largest.tolist(), nodes[largest].tolist(), strict=True)
            if node not in self._tracks and node not in self._resting
        ]
        room = MAX_LABELS - len(staying)
        return np.array(staying, np.int64), np.array(newcomers[:room], np.int64)

    def _keep(self, tracks: dict[int, _Track]) -> None:
        for node, track in self._tracks.items():
            if node not in tracks:
                track.end_stay(self._now, is_last=True)
                if track.is_shown:
                    self._resting[node] = self._now + STEADY_TICKS
        self._tracks = tracks


def _extents(view: OverlayFrame, regions: Int64, anchors: Float64) -> Float64:
    """Return regions' bounds, [L, 4], without stray pixels far from the anchor."""
    pixels, bounds = view.regions.pixels[regions], view.regions.bounds[regions]
    sides = bounds[:, 2:] - bounds[:, :2]
    reach = 1.2 * np.sqrt(pixels[:, None] * sides / sides[:, ::-1])
    return np.hstack(
        [np.maximum(bounds[:, :2], anchors - reach), np.minimum(bounds[:, 2:], anchors + reach)]
    )
