"""Room for a tag among other rectangles."""

import heapq

Point = tuple[float, float]
Rect = tuple[float, float, float, float]
"""Left, top, right, bottom."""

MAX_TRIES = 24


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
