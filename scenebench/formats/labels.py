"""Checks that every source of labelled nodes goes through."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record, nearest_rotations, shown
from scenebench.formats.limits import MAX_DEPTH, MAX_NODES
from scenebench.geometry.arrays import Float64
from scenebench.geometry.boxes import Box
from scenebench.scene.gaussians import Gaussians
from scenebench.scene.nodes import Node

logger = logging.getLogger(__name__)


def limited(path: Path, entries: list[Record]) -> list[Record]:
    if len(entries) > MAX_NODES:
        raise SceneBenchError(
            f"{path}: {len(entries):,} entries, over the limit of {MAX_NODES:,}. Split the scene."
        )
    return entries


def checked_box(record: Record, center: Float64, size: Float64, axes: Float64) -> Box:
    """A box with a proper rotation, from axes (columns) that may be rounded or left-handed."""
    if (size < 0).any():
        raise record.error(f"the box has a negative size, {size.tolist()}")
    (rotation,), (is_orthonormal,) = nearest_rotations(axes[None])
    if not is_orthonormal:
        raise record.error("the box's rotation does not have perpendicular axes of length 1")
    if np.linalg.det(rotation) < 0:
        rotation[:, 0] *= -1
    return Box(center, size, rotation)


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


def check_alignment(path: Path, nodes: Sequence[Node], gaussians: Gaussians, splat: Path) -> None:
    """Refuse boxes that lie nowhere near the Gaussians."""
