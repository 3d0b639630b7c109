"""Drawing the overlay video's frames in each style: ids, boxes, masks or centres."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import cv2
import numpy as np

from scenebench.core.geometry import Bool, Box, Float64, UInt8
from scenebench.core.scene import Node
from scenebench.tours.overlays.anchors import OverlayFrame, drawing_scale
from scenebench.tours.overlays.labels import label_views
from scenebench.tours.overlays.tags import SUBPIXEL_BITS, Tags, to_subpixels
from scenebench.tours.settings import Overlay

MASK_OPACITY = 0.42

_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])

MAX_CENTERS = 500  # more tags than this cover the whole picture


def tint_masks(image: UInt8, view: OverlayFrame, palette: UInt8, line_px: int) -> None:
    """Tint and outline each object's pixels. `palette`, [nodes + 1, 4], is RGBA by id."""
    rgba = palette.view(np.uint32)[:, 0].take(view.ids, mode="wrap")[..., None].view(np.uint8)
    colours, is_object = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    tinted = cv2.addWeighted(image, 1 - MASK_OPACITY, colours, MASK_OPACITY, 0)
    cv2.copyTo(colours, (view.regions.insets < line_px).view(np.uint8), tinted)
    cv2.copyTo(tinted, is_object, image)


def draw_boxes(
    image: UInt8, view: OverlayFrame, boxes: Mapping[int, Box], palette: UInt8, line_px: int
) -> None:
    """Draw the twelve edges of each node's box, as far as they are in view."""
    if not boxes:
        return
    corners = np.array([box.corners() for box in boxes.values()])
    homogeneous = corners @ view.world_to_image[:, :3].T + view.world_to_image[:, 3]
    segments, is_seen = clip_segments(homogeneous[:, _EDGES], image.shape[1], image.shape[0])
    colours = palette[list(boxes), :3].tolist()
    for edges, seen, colour in zip(to_subpixels(segments), is_seen, colours, strict=True):
        cv2.polylines(image, list(edges[seen]), False, colour, line_px, cv2.LINE_AA, SUBPIXEL_BITS)


def clip_segments(ends: Float64, width: int, height: int) -> tuple[Float64, Bool]:
    """Return the parts of segments in view, [..., 2, 2], and whether there is one, [...].

    `ends`, [..., 2, 3], are homogeneous pixels. Clipping comes before the division by depth, so
    an end behind the camera is no special case: the four sides of the view meet at its centre.
    """
    sides = np.array([[1, 0, 0], [-1, 0, width], [0, 1, 0], [0, -1, height]])
    first, second = np.moveaxis(ends @ sides.T, -2, 0)  # positive inside each side
    crossing = np.divide(first, first - second, out=np.zeros_like(first), where=first != second)
    enter = np.where(first < 0, crossing, 0).max(axis=-1)
    leave = np.where(second < 0, crossing, 1).min(axis=-1)
    along = np.stack([enter, leave], axis=-1)[..., None]
    clipped = ends[..., :1, :] * (1 - along) + ends[..., 1:, :] * along
    is_seen = (enter < leave) & (np.maximum(first, second) >= 0).all(axis=-1)
    is_seen &= (clipped[..., 2] > 0).all(axis=-1)
    uv = np.zeros_like(clipped[..., :2])
    np.divide(clipped[..., :2], clipped[..., 2:], out=uv, where=is_seen[..., None, None])
    return uv, is_seen


def draw_overlay(
    views: Iterable[OverlayFrame], nodes: Sequence[Node], overlay: Overlay, width: int, height: int
) -> Iterator[UInt8]:
    """Yield a copy of each view's picture with the overlay on it."""
    tags = Tags(nodes, width, height)
    if overlay == "centers":
        return _at_centers(views, nodes, tags)
    return _where_seen(views, nodes, tags, overlay, drawing_scale(width, height))


def _where_seen(
    views: Iterable[OverlayFrame], nodes: Sequence[Node], tags: Tags, overlay: Overlay, scale: float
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


def _at_centers(
    views: Iterable[OverlayFrame], nodes: Sequence[Node], tags: Tags
) -> Iterator[UInt8]:
    """Yield the paper's overlay: every box centre in view, seen or not, with nearer ids on top."""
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
