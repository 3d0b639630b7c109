"""Views become the frames of the overlay video."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from scenebench.geometry.arrays import UInt8
from scenebench.scene.nodes import Node
from scenebench.tours.overlays.labels import label_views
from scenebench.tours.overlays.shapes import draw_boxes, tint_masks
from scenebench.tours.overlays.tags import Tags
from scenebench.tours.overlays.view import View, drawing_scale
from scenebench.tours.settings import Overlay

MAX_CENTERS = 500  # more tags than this cover the whole picture


def draw_overlay(
    views: Iterable[View], nodes: Sequence[Node], overlay: Overlay, width: int, height: int
) -> Iterator[UInt8]:
    """Yield a copy of each view's picture with the overlay on it."""
    tags = Tags(nodes, width, height)
    if overlay == "centers":
        return _at_centers(views, nodes, tags)
    return _where_seen(views, nodes, tags, overlay, drawing_scale(width, height))


def _where_seen(
    views: Iterable[View], nodes: Sequence[Node], tags: Tags, overlay: Overlay, scale: float
) -> Iterator[UInt8]:
    line_px = max(round(scale), 1)
    palette = np.zeros((len(nodes) + 1, 4), np.uint8)  # the last row is NO_INSTANCE's
    palette[:-1, :3] = 255 * (tags.colours / 255) ** 2  # deeper than a tag, to show on pale walls
    palette[:-1, 3] = [node.level == "object" for node in nodes]
    for view, labels in label_views(views, tags, scale):
        image = view.rgb.copy()
        if overlay == "masks":
            tint_masks(image, view, palette, line_px)
        elif overlay == "boxes":
            boxes = {label.node: box for label in labels if (box := nodes[label.node].box)}
            draw_boxes(image, view, boxes, palette, line_px)
        for label in labels:
            label.tag.point_at(image, label.left, label.top, label.tip)
        for label in labels:
            label.tag.stamp(image, label.left, label.top)
        yield image


def _at_centers(views: Iterable[View], nodes: Sequence[Node], tags: Tags) -> Iterator[UInt8]:
    """The paper's overlay: every box centre in view, seen or not, with nearer ids on top."""
    boxes = {i: node.box for i, node in enumerate(nodes) if node.level == "object" and node.box}
    owners = np.array(list(boxes), np.int64)
    centers = np.array([box.center for box in boxes.values()]).reshape(-1, 3)
    for view in views:
        image = view.rgb.copy()
        uv = view.project(centers)
        u, v = uv.T
        shown = np.flatnonzero((u >= 0) & (u < image.shape[1]) & (v >= 0) & (v < len(image)))
        nearest = np.argsort(centers[shown] @ view.world_to_image[2, :3], kind="stable")
        shown = shown[nearest[:MAX_CENTERS][::-1]]
        for node, (x, y) in zip(owners[shown].tolist(), uv[shown].tolist(), strict=True):
            tag = tags.of(node)
            tag.stamp(image, round(x - tag.width / 2), round(y - tag.height / 2))
        yield image
