"""Whether a splat and a set of boxes are in the same coordinates."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats.splats import Splat
from scenebench.geometry.arrays import Float64
from scenebench.scene.gaussians import Gaussians
from scenebench.scene.nodes import Node
from scenebench.space.instances import BoxArrays, margin_for, object_boxes

logger = logging.getLogger(__name__)

_BOXES = 100  # the largest, which a sample of the Gaussians is sure to hit
_POINTS = 200_000


def check_boxes_meet_splat(path: Path, nodes: Sequence[Node], splat: Splat) -> None:
    """Refuse boxes that lie nowhere near the Gaussians, and warn if most are empty."""
    if not object_boxes(nodes):
        return
    boxes, points = _largest_boxes(nodes), _sample(splat.gaussians)
    holding = np.isfinite(_spans(boxes, points, 3 * margin_for(boxes, None))[:, 0]).mean()
    if holding >= 0.5:
        return
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    reach = (high - low).max() / 4
    among = ((boxes.centers > low - reach) & (boxes.centers < high + reach)).all(axis=1).mean()
    remedy = "Give the boxes in the splat file's own axes and units."
    if max(holding, among) < 0.2:
        lows, highs = boxes.bounds()
        raise SceneBenchError(
            f"{path}: the boxes lie nowhere near the splat: they span "
            f"{_extent(lows.min(axis=0), highs.max(axis=0))}, but {splat.path.name} spans "
            f"{_extent(low, high)}. {remedy}"
        )
    logger.warning("%s: most of the large boxes hold no Gaussians. %s", path, remedy)


def share_of_boxes_filled(
    nodes: Sequence[Node], gaussians: Gaussians, metres_per_unit: float
) -> float:
    """Of the large boxes, those whose Gaussians reach across them along all three axes.

    A box in the wrong place often holds Gaussians too, but only those of a floor or a wall.
    """
    boxes = _largest_boxes(nodes)
    margin = 3 * margin_for(boxes, metres_per_unit)
    spans = _spans(boxes, _sample(gaussians), margin)
    return float((spans >= 0.7 * boxes.sizes - margin).all(axis=1).mean())


def _largest_boxes(nodes: Sequence[Node]) -> BoxArrays:
    boxes = list(object_boxes(nodes).values())
    volumes = np.prod([box.size for box in boxes], axis=1)
    return BoxArrays.of([boxes[i] for i in np.argsort(-volumes, kind="stable")[:_BOXES]])


def _sample(gaussians: Gaussians) -> Float64:
    """Centres, without those of the faint floaters that fill any box."""
    sample = gaussians[:: 1 + len(gaussians) // _POINTS]
    is_solid = sample.opacities >= min(0.3, float(np.median(sample.opacities)))
    return sample.means[is_solid].astype(np.float64)


def _spans(boxes: BoxArrays, points: Float64, margin: float) -> Float64:
    """The extent of the points in each box along its axes, [B, 3]; -inf where it has none."""
    lows, highs = np.full((2, 3, len(boxes.sizes)), np.inf) * [[[1]], [[-1]]]
    for _, box_ids, local in boxes.near(points, margin):
        for axis in range(3):
            np.minimum.at(lows[axis], box_ids, local[:, axis])
            np.maximum.at(highs[axis], box_ids, local[:, axis])
    return (highs - lows).T


def _extent(low: Float64, high: Float64) -> str:
    return ", ".join(
        f"{axis} {a:.4g} to {b:.4g}" for axis, a, b in zip("xyz", low, high, strict=True)
    )
