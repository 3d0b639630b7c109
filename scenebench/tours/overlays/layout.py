"""Where tags go: on their anchors, but clear of each other, of lettering and of small objects."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Pixel = tuple[float, float]
Rect = tuple[float, float, float, float]
"""Left, top, right, bottom."""

SMALL_TAG_AREAS = (4, 6)  # an object is small below the first, until it is above the second
REACH_PX = 26.0  # from an anchor to the edge of its tag
GAP_PX = 2.0
SLIDE_PX = 2.5  # a tag's speed around its anchor, per tick
HOMING = 0.6  # the share of its offset that a tag keeps when nothing is in its way
MAX_TRIES = 24


@dataclass(eq=False)
class TagRequest:
    """A tag's size and place, carried from frame to frame."""

    width: int
    height: int
    tips: Sequence[Pixel] = ()  # what the tag may point at: its anchor, or else a face's rim
    side: int = 0  # the tip in use
    spared: Rect | None = None  # the extent of its object, if that is small
    offset: Pixel | None = None  # from the tip to the tag's centre, once it has been placed
    home: Pixel = (0.0, 0.0)  # the offset that it tends to

    def follow(self, tips: Sequence[Pixel], extent: Rect, pixels: int, way_out: Pixel) -> None:
        tag_areas = SMALL_TAG_AREAS[self.spared is not None]
        if len(tips) != len(self.tips):
            self.side = 0
        self.tips = tips
        self.spared = extent if pixels < tag_areas * self.width * self.height else None
        self.home = way_out if len(tips) == 1 else (0.0, 0.0)

    def around(self, centre: Pixel) -> Rect:
        left, top = centre[0] - self.width / 2, centre[1] - self.height / 2
        return left, top, left + self.width, top + self.height


@dataclass(eq=False)
class TagLayout:
    """The tags of one frame."""

    marks: list[TagRequest]
    faces: list[Rect]  # the extents of the objects that bear lettering or a picture
    hides_face: Callable[[Rect, Pixel], bool]  # by the pixel, for a tag and its tip
    shape: tuple[int, ...]
    scale: float
    pace: float  # ticks since the last frame

    def __post_init__(self) -> None:
        self._spared = [mark.spared for mark in self.marks if mark.spared]
        self._taken: list[Rect] = []

    def place(self, mark: TagRequest) -> tuple[int, int] | None:
        """Move a mark, and give its tag's top left corner, or None where there is no room.

        Later marks give way to earlier ones.
        """
        sides = [mark.side, *range(mark.side), *range(mark.side + 1, len(mark.tips))]
        # A face's extent takes in whatever stands before it, so at need only its pixels count.
        for faces in (self.faces, []) if self.faces else ([],):
            for side in sides:
                tip = mark.tips[side]
                centre = self._centre(mark, tip, mark.offset if side == mark.side else None, faces)
                if centre is None or self.hides_face(tag := mark.around(centre), tip):
                    continue
                mark.side, mark.offset = side, (centre[0] - tip[0], centre[1] - tip[1])
                self._taken.append(tag)
                return round(tag[0]), round(tag[1])
        return None

    def _centre(
        self, mark: TagRequest, tip: Pixel, offset: Pixel | None, faces: list[Rect]
    ) -> Pixel | None:
        image_height, image_width = self.shape
        gap, reach = GAP_PX * self.scale, REACH_PX * self.scale
        (x, y), dx, dy = tip, mark.width / 2, mark.height / 2
        half = (dx + gap, dy + gap)
        within = (
            max(x - dx - reach, dx),
            max(y - dy - reach, dy),
            min(x + dx + reach, image_width - dx),
            min(y + dy + reach, image_height - dy),
        )
        barred, home = self._taken + faces, (x + mark.home[0], y + mark.home[1])
        if offset is not None:
            # Slide towards a place that hides nothing; give way at once only to a tag or a face.
            now = (x + offset[0], y + offset[1])
            homeward = (
                home[0] + HOMING * (now[0] - home[0]),
                home[1] + HOMING * (now[1] - home[1]),
            )
            goal = nearest_free(homeward, half, within, barred + self._spared)
            if goal and math.dist(goal, now) < 1e-9:  # at rest, and free
                return goal
            slid = _slid(now, goal or now, self.scale, self.pace)
            return nearest_free(slid, half, within, barred)
        if any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in self._taken):
            return None  # until that tag has slid off this object
        wish = (x, y - dy) if mark.spared and len(mark.tips) == 1 and home == tip else home
        if centre := nearest_free(wish, half, within, barred + self._spared):
            return centre
        # In a crowd, only the objects that have labels are spared.
        named = [m.spared for m in self.marks if m.spared and (m.offset or m is mark)]
        return nearest_free(wish, half, within, barred + named)


def _slid(now: Pixel, goal: Pixel, scale: float, pace: float) -> Pixel:
    distance = math.dist(now, goal)
    if distance <= 1:
        return now
    share = min(0.5 * pace, pace**2 * SLIDE_PX * scale / distance, 1)
    return now[0] + share * (goal[0] - now[0]), now[1] + share * (goal[1] - now[1])


def nearest_free(wish: Pixel, half: Pixel, within: Rect, obstacles: list[Rect]) -> Pixel | None:
    """Return the nearest centre `within` at which a rectangle touches no obstacle.

    The result is in exact contact with what pushed it, so it moves as smoothly as they do.
    """
    left, top, right, bottom = within
    if left > right or top > bottom:
        return None
    dx, dy = half
    far_left, far_top, far_right, far_bottom = left - dx, top - dy, right + dx, bottom + dy
    blocked = [
        (x0 - dx, y0 - dy, x1 + dx, y1 + dy)
        for x0, y0, x1, y1 in obstacles
        if x0 < far_right and x1 > far_left and y0 < far_bottom and y1 > far_top
    ]
    wish_x, wish_y = wish
    queue = [(0.0, min(max(wish_x, left), right), min(max(wish_y, top), bottom))]
    queued: set[Pixel] = set()
    for _ in range(MAX_TRIES):
        if not queue:
            break
        _, x, y = heapq.heappop(queue)
        for x0, y0, x1, y1 in blocked:
            if x0 < x < x1 and y0 < y < y1:
                break
        else:
            return x, y
        for way_out in ((x, y0), (x, y1), (x0, y), (x1, y)):
            x, y = way_out
            if left <= x <= right and top <= y <= bottom and way_out not in queued:
                queued.add(way_out)
                heapq.heappush(queue, ((x - wish_x) ** 2 + (y - wish_y) ** 2, x, y))
    return None
