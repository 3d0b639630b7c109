"""Checks that every source of labelled nodes goes through."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record, nearest_rotations, shown
from scenebench.formats.limits import MAX_DEPTH, MAX_NODES
from scenebench.scene.nodes import Node
from scenebench.space.instances import BoxArrays


def limited(path: Path, entries: list[Record]) -> list[Record]:
    if len(entries) > MAX_NODES:
        raise SceneBenchError(
            f"{path}: {len(entries):,} entries, over the limit of {MAX_NODES:,}. Split the scene."
        )
    return entries


def checked_boxes(
    records: Sequence[Record], centers: ArrayLike, sizes: ArrayLike, axes: ArrayLike
) -> BoxArrays:
    """A box for each record, from axes (columns) that may be rounded or left-handed."""
    rotations, is_orthonormal = nearest_rotations(np.reshape(axes, (-1, 3, 3)))
    rotations[np.linalg.det(rotations) < 0, :, 0] *= -1
    boxes = BoxArrays(np.reshape(centers, (-1, 3)), np.reshape(sizes, (-1, 3)), rotations)
    faults = {
        "the box has a negative size": (boxes.sizes < 0).any(axis=1),
        "the box's axes are not perpendicular and of length 1": ~is_orthonormal,
    }
    for cause, faulty in faults.items():
        if faulty.any():
            raise records[int(faulty.argmax())].error(cause)
    return boxes


def check_nodes(path: Path, nodes: Sequence[Node]) -> None:
    """Require distinct ids, and parents that exist and lead to a root."""
    parents: dict[str, str | None] = {}
    for node in nodes:
        if node.id in parents:
            raise SceneBenchError(
                f"{path}: duplicate id {shown(node.id)}. Give each entry an id of its own."
            )
        parents[node.id] = node.parent
    for node in nodes:
        if node.parent is not None and node.parent not in parents:
            raise SceneBenchError(
                f"{path}: the parent {shown(node.parent)} of node {shown(node.id)} does not "
                "exist. Add that node, or correct the parent."
            )
    for node in nodes:
        chain = [node.id]
        while (parent := parents[chain[-1]]) is not None:
            if parent in chain:
                cycle = " -> ".join(map(shown, [*chain[chain.index(parent) :], parent]))
                raise SceneBenchError(
                    f"{path}: the parents form a cycle, {cycle}. Give one of them another parent."
                )
            if len(chain) > MAX_DEPTH:
                raise SceneBenchError(
                    f"{path}: node {shown(node.id)} is nested deeper than the limit of "
                    f"{MAX_DEPTH}, or its parents form a cycle. Flatten the hierarchy."
                )
            chain.append(parent)
