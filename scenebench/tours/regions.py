"""Where each object is in one frame's id image."""

from dataclasses import dataclass

import cv2
import numpy as np

from scenebench.geometry.arrays import Bool, Float32, Float64, Int32, Int64, UInt8
from scenebench.scene.nodes import NO_INSTANCE
from scenebench.tours.footing import find_footing


@dataclass(frozen=True, eq=False)
class Regions:
    """The visible pixels of the M objects that a frame shows."""

    nodes: Int32  # [M], increasing indices into the scene's nodes
    pixels: Int64  # [M]
    cores: Float64  # [M, 2], the centre of a pixel far inside the region
    core_insets: UInt8  # [M], the largest inset in the region, or nearly
    bounds: Int64  # [M, 4], left, top, right, bottom; the last two are exclusive
    insets: UInt8  # [H, W], steps to the nearest edge of a region or the image; 0 on an edge


def find_regions(ids: Int32, depth: Float32, is_object: Bool) -> Regions:
    """Measure an id image, [H, W]. `is_object` says for each node whether to report it.

    The work is done on horizontal runs of equal pixels, which are few, and nothing in it is as
    long as the list of nodes.
    """
    width = ids.shape[1]
    flat = ids.ravel()
    continues = np.empty(flat.size, bool)
    np.equal(flat[1:], flat[:-1], out=continues[1:])
    continues[::width] = False
    insets = _insets(ids, continues)

    starts = np.flatnonzero(~continues)
    lengths = np.diff(starts, append=flat.size)
    owners = flat[starts]
    runs = np.flatnonzero(owners != NO_INSTANCE)
    runs = runs[is_object[owners[runs]]]
    runs = runs[np.argsort(owners[runs], kind="stable")]
    starts, lengths, owners = starts[runs], lengths[runs], owners[runs]
    firsts = np.flatnonzero(np.diff(owners, prepend=NO_INSTANCE))
    counts = np.diff(firsts, append=len(runs))
    rows = starts // width
    lefts = starts - rows * width
    pixels = np.add.reduceat(lengths, firsts)

    # The core is the deepest middle of a run; among equals, the nearest to the middle row.
    middles = lefts + lengths // 2
    middle_rows = np.add.reduceat(rows * lengths, firsts) / pixels
    merit = insets[rows, middles] - np.abs(rows - middle_rows.repeat(counts)) / len(ids)
    best = np.flatnonzero(merit == np.maximum.reduceat(merit, firsts).repeat(counts))
    best = best[np.searchsorted(best, firsts)]

    bounds = [
        np.minimum.reduceat(lefts, firsts),
        rows[firsts],
        np.maximum.reduceat(lefts + lengths, firsts),
        rows[firsts + counts - 1] + 1,
    ]
    core_insets = insets[rows[best], middles[best]]
    deepest = np.stack([middles[best], rows[best]], axis=1).astype(np.float64) + 0.5
    cores, _ = find_footing(ids, depth, insets, deepest)
    return Regions(owners[firsts], pixels, cores, core_insets, np.stack(bounds, axis=1), insets)


def _insets(ids: Int32, same_as_left: Bool) -> UInt8:
    inner = np.zeros(ids.shape, bool)
    same_as_above = ids[1:] == ids[:-1]
    np.logical_and(same_as_above[1:], same_as_above[:-1], out=inner[1:-1])
    inner.ravel()[:-1] &= same_as_left[1:] & same_as_left[:-1]
    insets = cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L1, 3, dstType=cv2.CV_8U)
    return np.asarray(insets, np.uint8)
