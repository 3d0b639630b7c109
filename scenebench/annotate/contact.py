"""Proposals from surface that no chosen thing owns, by what it touches.

Masks seldom hold a toilet with its tank, or a chair that is pushed under a table. What they leave
over falls into connected bodies. Each may be a thing itself, or the rest of one that it touches.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from scenebench.annotate.boxes import upright_box
from scenebench.annotate.consensus import Proposal, proposal_of
from scenebench.annotate.lifting import CELL_M, LiftedMasks
from scenebench.annotate.tracks import parts_of
from scenebench.core.geometry import Bool, Float32, Int64

_GAP_M, _TOUCHING_M = 1.5 * CELL_M, 0.1
_LEAST_VIEWS = 3  # fewer also agree on the haze round a thing
_LEAST_CELLS, _LEAST_OF_A_THING, _LEAST_TOUCHING = 15, 80, 3
_LONGEST_M = 4.5
_MOST_ADDED = 3  # times a thing's own cells
_PLAINLY_LARGER = 1.25  # in volume


def proposals_by_contact(
    lifted: LiftedMasks, is_usable: Bool, things: Sequence[Proposal]
) -> list[Proposal]:
    """`is_usable`, by cell, is for the solid surface that is neither floor, wall nor ceiling."""
    points, owners = lifted.points, np.full(len(lifted.points), -1)
    for index in np.argsort([-len(one.cells) for one in things], kind="stable").tolist():
        owners[things[index].cells] = index
    owned = np.flatnonzero(owners >= 0)
    cells = np.flatnonzero(is_usable & (np.diff(lifted.shown.indptr) >= _LEAST_VIEWS))
    gaps_m, nearest = KDTree(points[owned]).query(points[cells], distance_upper_bound=_TOUCHING_M)
    touched = np.full(len(points), len(things))
    touched[cells] = np.append(owners[owned], len(things))[nearest]

    bodies = _bodies(points, cells[gaps_m > _GAP_M])
    counts = [np.bincount(touched[body], minlength=len(things) + 1)[:-1] for body in bodies]
    touches = np.reshape(counts, (len(bodies), len(things)))
    found = [
        replace(proposal, is_left_over=True)
        for body in bodies
        if len(body) > _LEAST_OF_A_THING and np.ptp(points[body], axis=0).max() < _LONGEST_M
        if (proposal := proposal_of(lifted, body))
    ]
    for index, thing in enumerate(things):
        near = [
            (bodies[row], touches[row].argmax() == index)
            for row in np.flatnonzero(touches[:, index] >= _LEAST_TOUCHING)
            if len(bodies[row]) < _MOST_ADDED * len(thing.cells)
        ]
        grown = (proposal_of(lifted, cells) for cells in _grown(points, thing.cells, near))
        found += filter(None, grown)
    return found


def _bodies(points: Float32, cells: Int64) -> list[Int64]:
    """Return the connected sets among some cells, the largest first."""
    numbers = parts_of(points[cells], _GAP_M)
    bodies = np.split(cells[np.argsort(numbers, kind="stable")], np.bincount(numbers).cumsum()[:-1])
    return [body for body in bodies if len(body) >= _LEAST_CELLS]


def _grown(points: Float32, own: Int64, near: Sequence[tuple[Int64, bool]]) -> Iterator[Int64]:
    """Yield a thing with all the bodies that touch it most, and with each of its two largest."""
    volumes = [upright_box(points[own]).volume] if near else []
    closest = [body for body, is_closest in near if is_closest]
    for added in filter(None, (closest, *([body] for body, _ in near[:2]))):
        cells = np.sort(np.concatenate([own, *added]))
        ratios = upright_box(points[cells]).volume / np.array(volumes)
        if ratios[0] > 1 and np.maximum(ratios, 1 / ratios).min() > _PLAINLY_LARGER:
            volumes.append(ratios[0] * volumes[0])
            yield cells
