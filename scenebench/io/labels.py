"""Labelled boxes from any source: checking them, and that they lie on their splat."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Float64, nearest_rotations
from scenebench.core.limits import MAX_DEPTH
from scenebench.core.scene import Node
from scenebench.core.vocabulary import Vocabulary
from scenebench.io.records import Line, Matrix3, Record, TidyText, Vector3
from scenebench.io.spelling import shown
from scenebench.io.splats.decoding import Splat
from scenebench.spatial.instances import BoxArrays, margin_for, object_boxes

logger = logging.getLogger(__name__)

_BOXES = 100  # the largest, which a sample of the Gaussians is sure to hit
_POINTS = 200_000


class BoxRecord(Record):
    center: Vector3
    size: Vector3
    rotation: Matrix3 | None = None  # axes as columns


def boxes_from(places: Sequence[str], boxes: Sequence[BoxRecord]) -> BoxArrays:
    """Return `checked_boxes` for boxes as our own files write them."""
    axes = [np.eye(3) if box.rotation is None else box.rotation for box in boxes]
    return checked_boxes(places, [b.center for b in boxes], [b.size for b in boxes], axes)


def checked_boxes(
    places: Sequence[str], centers: ArrayLike, sizes: ArrayLike, axes: ArrayLike
) -> BoxArrays:
    """Return boxes from axes (columns) that may be rounded or left-handed. Errors name `places`."""
    rotations, is_orthonormal = nearest_rotations(np.reshape(axes, (-1, 3, 3)))
    rotations[np.linalg.det(rotations) < 0, :, 0] *= -1
    boxes = BoxArrays(np.reshape(centers, (-1, 3)), np.reshape(sizes, (-1, 3)), rotations)
    faults = {
        "the box has a negative size": (boxes.sizes < 0).any(axis=1),
        "the box's axes are not perpendicular and of length 1": ~is_orthonormal,
    }
    for cause, faulty in faults.items():
        if faulty.any():
            raise file_error(places[int(faulty.argmax())], cause)
    return boxes


def check_hierarchy(path: Path, links: Iterable[tuple[str, str | None]]) -> None:
    """Given each node's id and parent, require distinct ids, and parents that lead to a root."""
    parents: dict[str, str | None] = {}
    for id, parent in links:
        if id in parents:
            raise SceneBenchError(
                f"{path}: duplicate id {shown(id)}. Give each entry an id of its own."
            )
        parents[id] = parent
    for id, parent in parents.items():
        if parent is not None and parent not in parents:
            raise SceneBenchError(
                f"{path}: the parent {shown(parent)} of node {shown(id)} does not exist. "
                "Add that node, or correct the parent."
            )
    check_ancestry(path, parents)


def check_ancestry(path: Path, parents: Mapping[str, str | None]) -> None:
    """Refuse a cycle of parents, and a chain that is longer than the limit."""
    depths: dict[str | None, int] = {None: -1}
    for name in parents:
        chain = [name]
        while (parent := parents.get(chain[-1])) not in depths and len(chain) <= MAX_DEPTH:
            assert parent is not None
            if parent in chain:
                cycle = " -> ".join(map(shown, [*chain[chain.index(parent) :], parent]))
                raise SceneBenchError(
                    f"{path}: the parents form a cycle, {cycle}. Give one of them another parent."
                )
            chain.append(parent)
        depth = depths.get(parent, 0) + len(chain)
        if depth > MAX_DEPTH:
            raise SceneBenchError(
                f"{path}: {shown(name)} is nested deeper than the limit of {MAX_DEPTH}, or its "
                "parents form a cycle. Flatten the hierarchy."
            )
        depths.update(zip(chain, range(depth, -1, -1), strict=False))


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
    """Return the share of large boxes whose Gaussians reach across them on all three axes.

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
    """Return a sample of the centres, without the faint floaters that fill any box."""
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


class DatasetObject(Record):
    """An entry of a dataset's list of objects. Each dataset names its id and its box."""

    id: TidyText
    label: Line | None = None
    box: Any = None


Labelled = TypeVar("Labelled", bound=DatasetObject)


def object_entries(path: Path, entries: list[Labelled], vocabulary: Vocabulary) -> list[Labelled]:
    """Return the entries that are objects: those with a box and a label that is not ignored."""
    ignored = {label for label in {e.label for e in entries} if vocabulary.ignores(label or "")}
    wanted = [entry for entry in entries if entry.label not in ignored]
    objects = [entry for entry in wanted if entry.box and entry.label]
    if left_out := len(wanted) - len(objects):
        logger.warning("%s: left out %d entries that have no box or no label.", path, left_out)
    first_with: dict[str, Labelled] = {}
    return [e for e in objects if not _repeats(e, first_with.setdefault(e.id, e))]


def _repeats(entry: DatasetObject, first: DatasetObject) -> bool:
    return entry is not first and (entry.label, entry.box) == (first.label, first.box)


def object_nodes(path: Path, entries: Sequence[DatasetObject], boxes: BoxArrays) -> list[Node]:
    upright = _upright(boxes)
    nodes = [Node(e.id, "object", e.label or "", box=upright[n]) for n, e in enumerate(entries)]
    check_hierarchy(path, ((node.id, None) for node in nodes))
    return nodes


def _upright(boxes: BoxArrays) -> BoxArrays:
    """The same boxes, with the third axis the one nearest +Z and the first the one nearest +X.

    So a box has one description, whichever corner or axis its source began with.
    """
    rows = np.arange(len(boxes.sizes))
    third = abs(boxes.rotations[:, 2]).argmax(axis=1)
    first = np.where(np.arange(3) == third[:, None], -1, abs(boxes.rotations[:, 0])).argmax(axis=1)
    x, z = boxes.rotations[rows, :, first], boxes.rotations[rows, :, third]
    x, z = np.where(x[:, :1] < 0, -x, x), np.where(z[:, 2:] < 0, -z, z)
    sizes = np.take_along_axis(boxes.sizes, np.c_[first, 3 - first - third, third], axis=1)
    return BoxArrays(boxes.centers, sizes, np.stack([x, np.cross(z, x), z], axis=2) + 0.0)
