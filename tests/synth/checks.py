"""Checks of a layout from its nodes and doors alone. They share no code with the placer."""

import itertools

import cv2
import numpy as np
from scipy import ndimage

PIXEL_M = 0.02

FLAT = ("rug", "doormat", "bath mat")


def ancestors(node, by_id):
    while node.parent is not None:
        node = by_id[node.parent]
        yield node


def footprint(box):
    return cv2.convexHull(box.corners()[:, :2].astype(np.float32))


def shared_depth(first, second):
    """Roughly how far two upright boxes reach into each other, in metres."""
    heights = np.array([np.sort(box.corners()[:, 2])[[0, -1]] for box in (first, second)])
    vertical = heights[:, 1].min() - heights[:, 0].max()
    if vertical <= 0:
        return 0.0
    area, outline = cv2.intersectConvexConvex(footprint(first), footprint(second))
    return min(vertical, *cv2.minAreaRect(outline)[1]) if area > 1e-7 else 0.0


def overlapping_objects(nodes):
    """Pairs that overlap by over 2 mm, other than an object and what it holds."""
    by_id = {node.id: node for node in nodes}
    objects = [node for node in nodes if node.level == "object"]
    corners = np.array([node.box.corners() for node in objects])
    low, high = corners.min(axis=1), corners.max(axis=1)
    near = np.triu(np.all((low[:, None] < high) & (low < high[:, None]), axis=2), 1)
    pairs = [(objects[i], objects[j]) for i, j in np.argwhere(near)]
    return [
        (first.label, second.label)
        for first, second in pairs
        if first not in ancestors(second, by_id) and shared_depth(first.box, second.box) > 0.002
    ]


def obstacles(nodes):
    return [
        node
        for node in nodes
        if node.level == "object"
        and node.label not in FLAT
        and node.box.corners()[:, 2].min() < 2.1
    ]


def objects_in_doorways(nodes, doors):
    """What stands within 0.7 m before or behind a doorway, other than its own leaves."""
    passages = [type(d)(d.center, d.size + np.array([0, 1.4, 0]), d.rotation) for d in doors]
    things = (n for n in obstacles(nodes) if n.attributes.get("state") not in ("open", "ajar"))
    pairs = itertools.product(things, passages)
    return [node.label for node, passage in pairs if shared_depth(node.box, passage) > 0]


def walkable_areas(nodes, doors, width_m):
    """Each room's share, in square metres, of the largest region that a disc can slide around."""
    origin = nodes[0].box.corners().min(axis=0)[:2] - 0.1
    shape = ((nodes[0].box.size[1::-1] + 0.2) / PIXEL_M).astype(int)

    def drawn(polygons):
        image = np.zeros(shape, np.uint8)
        for polygon in polygons:
            points = np.rint((polygon.reshape(-1, 2) - origin) / PIXEL_M).astype(np.int32)
            cv2.fillPoly(image, [points], 1)
        return image > 0

    rooms = [drawn([node.outline[:, :2]]) for node in nodes if node.level == "room"]
    floor = np.any(rooms, axis=0) | drawn(map(footprint, doors))
    floor &= ~drawn(footprint(node.box) for node in obstacles(nodes))
    regions, _ = ndimage.label(ndimage.distance_transform_edt(floor) * PIXEL_M >= width_m / 2)
    largest = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
    return [(largest & room).sum() * PIXEL_M**2 for room in rooms]
