"""Where tags go: on their anchors, but clear of each other and of small objects."""

import heapq
import math
from dataclasses import dataclass

Point = tuple[float, float]
Rect = tuple[float, float, float, float]
"""Left, top, right, bottom."""

SMALL_TAG_AREAS = (4, 6)  # an object is small below the first, until it is above the second
REACH_PX = 26.0  # from an anchor to the edge of its tag
GAP_PX = 2.0
SLIDE_PX = 2.5  # a tag's speed around its anchor, per tick
HOMING = 0.6  # the share of its offset that a tag keeps when nothing is in its way
MAX_TRIES = 24


@dataclass(eq=False)
class Mark:
    """A tag's size and place, carried from frame to frame."""

    width: int
    height: int
    anchor: Point = (0.0, 0.0)
    spared: Rect | None = None  # the extent of its object, if that is small
    offset: Point | None = None  # from the anchor to the tag's centre, once it has been placed

    def follow(self, anchor: Point, extent: Rect, pixels: int) -> None:
        tag_areas = SMALL_TAG_AREAS[self.spared is not None]
        self.anchor = anchor
        self.spared = extent if pixels < tag_areas * self.width * self.height else None


def lay_out(
    marks: list[Mark], shape: tuple[int, ...], scale: float, pace: float
) -> list[tuple[int, int] | None]:
    """Move each mark, and give its tag's top left corner, or None where there is no room.

    Later marks give way to earlier ones. `pace` is the number of ticks since the last frame.
    """
    image_height, image_width = shape
    gap, reach = GAP_PX * scale, REACH_PX * scale
    spared = [mark.spared for mark in marks if mark.spared]
    taken: list[Rect] = []
    corners: list[tuple[int, int] | None] = []
    for mark in marks:
        (x, y), dx, dy = mark.anchor, mark.width / 2, mark.height / 2
        half = (dx + gap, dy + gap)
        within = (
            max(x - dx - reach, dx),
            max(y - dy - reach, dy),
            min(x + dx + reach, image_width - dx),
            min(y + dy + reach, image_height - dy),
        )
        if mark.offset is not None:
            # Slide towards a place that hides nothing; give way at once only to another tag.
            now = (x + mark.offset[0], y + mark.offset[1])
            homeward = (x + HOMING * mark.offset[0], y + HOMING * mark.offset[1])
            goal = nearest_free(homeward, half, within, taken + spared) or now
            centre = nearest_free(_slid(now, goal, scale, pace), half, within, taken)
        elif any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in taken):
            centre = None  # until that tag has slid off this object
        else:
            wish = (x, y - dy) if mark.spared else (x, y)
            centre = nearest_free(wish, half, within, taken + spared)
            if centre is None:  # in a crowd, only the objects that have labels are spared
                named = [m.spared for m in marks if m.spared and (m.offset or m is mark)]
                centre = nearest_free(wish, half, within, taken + named)

        if centre is None:
            corners.append(None)
            continue
        mark.offset = (centre[0] - x, centre[1] - y)
        left, top = centre[0] - dx, centre[1] - dy
        taken.append((left, top, left + mark.width, top + mark.height))
        corners.append((round(left), round(top)))
    return corners


def _slid(now: Point, goal: Point, scale: float, pace: float) -> Point:
    distance = math.dist(now, goal)
    if distance <= 1:
        return now
    share = min(0.5 * pace, pace**2 * SLIDE_PX * scale / distance, 1)
    return now[0] + share * (goal[0] - now[0]), now[1] + share * (goal[1] - now[1])


def nearest_free(wish: Point, half: Point, within: Rect, obstacles: list[Rect]) -> Point | None:
    """The nearest centre `within` at which a rectangle of these half sides touches no obstacle.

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
    queued: set[Point] = set()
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
