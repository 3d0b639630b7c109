"""Masks and boxes."""

from collections.abc import Mapping

import cv2
import numpy as np

from scenebench.geometry.arrays import Bool, Float64, UInt8
from scenebench.geometry.boxes import Box
from scenebench.tours.overlays.tags import SUBPIXEL_BITS, to_subpixels
from scenebench.tours.overlays.view import View

MASK_OPACITY = 0.42

_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


def tint_masks(image: UInt8, view: View, palette: UInt8, line_px: int) -> None:
    """Tint and outline each object's pixels. `palette`, [nodes + 1, 4], is RGBA by id."""
    rgba = palette.view(np.uint32)[:, 0].take(view.ids, mode="wrap")[..., None].view(np.uint8)
    colours, is_object = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    tinted = cv2.addWeighted(image, 1 - MASK_OPACITY, colours, MASK_OPACITY, 0)
    cv2.copyTo(colours, (view.regions.insets < line_px).view(np.uint8), tinted)
    cv2.copyTo(tinted, is_object, image)


def draw_boxes(
    image: UInt8, view: View, boxes: Mapping[int, Box], palette: UInt8, line_px: int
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
    """The parts of segments that are in view, [..., 2, 2], and whether there is one, [...].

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
