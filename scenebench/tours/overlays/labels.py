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

from scenebench.geometry.arrays import Float64, Int64
from scenebench.tours.overlays.anchors import is_substantial, settle_anchors
from scenebench.tours.overlays.layout import Point, Rect, nearest_free
from scenebench.tours.overlays.tags import TEXT_PX, Tag, Tags
from scenebench.tours.overlays.view import View

STEADY_TICKS = 8  # a label is shown for at least this long, and stays away as long
FLOW_PER_TICK_PX = 16.0  # about what a tour's fastest turn does to a frame
PIXELS_TO_APPEAR = 60
PIXELS_TO_STAY = 24
MAX_LABELS = 80
SMALL_TAG_AREAS = (4.0, 6.0)  # an object is small below the first, until it is above the second
REACH_PX = 26.0  # from an anchor to the edge of its tag
GAP_PX = 2.0
JUMP_PX = 28.0  # an anchor that moves this far over its object in a tick has jumped
SLIDE_PX = 2.5  # a tag's speed around its anchor, per tick


@dataclass(frozen=True)
class Label:
    node: int
    anchor: Point  # on one of the object's own pixels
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

    tag: Tag
    stay: _Stay
    offset: Point | None = None  # from the anchor to the tag's centre, once it has been placed
    point: Float64 | None = None  # [3], the anchor in the world
    is_small: bool = True
    is_shown: bool = False  # whether any finished stay was long enough

    def end_stay(self, now: float, *, is_last: bool) -> None:
        is_brief = now - self.stay.start < STEADY_TICKS
        self.stay.is_dropped = is_brief and (is_last or not self.is_shown)
        self.is_shown |= not is_brief
        self.stay = _Stay(now)


def label_views(
    views: Iterable[View], tags: Tags, scale: float
) -> Iterator[tuple[View, list[Label]]]:
    """Yield each view with its labels, a few frames late so that blinks can be left out."""
    tracker = _Tracker(tags, scale)
    waiting: deque[tuple[View, list[tuple[_Stay, Label]]]] = deque()

    def release() -> tuple[View, list[Label]]:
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
        self._tag_scale = tags.text_px / TEXT_PX
        self._now = 0.0
        self._tracks: dict[int, _Track] = {}  # by node, oldest first
        self._resting: dict[int, float] = {}  # when each node's label may come back
        self._landmarks = np.empty((0, 3))
        self._landmarks_uv = np.empty((0, 2))

    def step(self, view: View) -> list[tuple[_Stay, Label]]:
        pace = self._pace(view)
        self._now += pace
        self._resting = {node: end for node, end in self._resting.items() if end > self._now}
        staying, newcomers = self._candidates(view)
        regions = np.concatenate([staying, newcomers])
        nodes = view.regions.nodes[regions].tolist()
        tracks = [self._tracks[node] for node in nodes[: len(staying)]]
        carried = view.project(np.array([track.point for track in tracks]).reshape(-1, 3))
        tracks += [_Track(self._tags.of(node), _Stay(self._now)) for node in nodes[len(staying) :]]

        starts = np.concatenate([carried, view.regions.cores[newcomers] + 0.5])
        anchors = settle_anchors(view, regions, starts, self._scale, pace)
        slips = np.hypot(*(anchors[: len(staying)] - carried).T)
        for jumper in np.flatnonzero(slips > JUMP_PX * self._scale * pace):
            tracks[jumper].end_stay(self._now, is_last=False)
        spared = self._spared(view, regions, tracks, anchors)

        taken: list[Rect] = []
        placed: dict[int, _Track] = {}
        labels = []
        for node, track, (x, y), point in zip(
            nodes, tracks, anchors.tolist(), view.unproject(anchors), strict=True
        ):
            centre = self._place(view, track, (x, y), taken, spared, pace)
            if centre is not None:
                tag = track.tag
                track.point, track.offset = point, (centre[0] - x, centre[1] - y)
                left, top = centre[0] - tag.width / 2, centre[1] - tag.height / 2
                taken.append((left, top, left + tag.width, top + tag.height))
                placed[node] = track
                labels.append((track.stay, Label(node, (x, y), round(left), round(top), tag)))
        self._keep(placed)
        return labels

    def _pace(self, view: View) -> float:
        """The ticks since the last frame, by how far the objects in it have moved."""
        flows = np.sort(np.hypot(*(view.project(self._landmarks) - self._landmarks_uv).T))
        typical = flows[len(flows) // 2] if len(flows) else math.inf
        self._landmarks_uv = view.regions.cores + 0.5
        self._landmarks = view.unproject(self._landmarks_uv)
        return min(max(float(typical) / (FLOW_PER_TICK_PX * self._scale), 1), STEADY_TICKS)

    def _candidates(self, view: View) -> tuple[Int64, Int64]:
        """Regions whose labels may stay, oldest first, and may appear, largest first."""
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

    def _spared(
        self, view: View, regions: Int64, tracks: list[_Track], anchors: Float64
    ) -> list[Rect]:
        """The rectangles of the small objects, which tags keep off."""
        pixels, bounds = view.regions.pixels[regions], view.regions.bounds[regions]
        for track, count in zip(tracks, pixels.tolist(), strict=True):
            stays_small = track.is_small and track.offset is not None
            areas = SMALL_TAG_AREAS[stays_small]
            track.is_small = count < areas * track.tag.width * track.tag.height
        # Stray pixels stretch the bounds, so go no further from the anchor than the area warrants.
        sides = bounds[:, 2:] - bounds[:, :2]
        reach = 1.2 * np.sqrt(pixels[:, None] * sides / sides[:, ::-1])
        low = np.maximum(bounds[:, :2], anchors - reach)
        high = np.minimum(bounds[:, 2:], anchors + reach)
        rects = np.hstack([low, high]).tolist()
        return [rect for rect, track in zip(rects, tracks, strict=True) if track.is_small]

    def _place(
        self,
        view: View,
        track: _Track,
        anchor: Point,
        taken: list[Rect],
        spared: list[Rect],
        pace: float,
    ) -> Point | None:
        """The centre of a track's tag, or None if there is no room for it."""
        x, y = anchor
        height, width = view.ids.shape
        gap, reach = GAP_PX * self._tag_scale, REACH_PX * self._tag_scale
        dx, dy = track.tag.width / 2, track.tag.height / 2
        half = (dx + gap, dy + gap)
        within = (
            max(x - dx - reach, dx),
            max(y - dy - reach, dy),
            min(x + dx + reach, width - dx),
            min(y + dy + reach, height - dy),
        )
        if track.offset is None:
            if any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in taken):
                return None
            return nearest_free((x, y - dy * track.is_small), half, within, taken + spared)

        # Slide towards a place that hides nothing; give way at once only to another tag.
        offset_x, offset_y = track.offset
        now = (x + offset_x, y + offset_y)
        homeward = (x + 0.6 * offset_x, y + 0.6 * offset_y)
        goal = nearest_free(homeward, half, within, taken + spared) or now
        distance = math.dist(now, goal)
        if distance > 1:
            share = min(0.5 * pace, pace**2 * SLIDE_PX * self._tag_scale / distance, 1)
            now = (now[0] + share * (goal[0] - now[0]), now[1] + share * (goal[1] - now[1]))
        return nearest_free(now, half, within, taken)

    def _keep(self, tracks: dict[int, _Track]) -> None:
        for node, track in self._tracks.items():
            if node not in tracks:
                track.end_stay(self._now, is_last=True)
                if track.is_shown:
                    self._resting[node] = self._now + STEADY_TICKS
        self._tracks = tracks
