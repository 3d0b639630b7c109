"""Finding things before naming them: the surfaces on which the masks of several views agree.

A mask proposes some cells. Each view's best-fitting mask then votes, which carves away background
and adds the sides that the first could not see. Parts, wholes and groups all come out as
proposals, since masks are of all three. `choosing` picks among them once they have names.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from scenebench.annotate.detectors import UNNAMED
from scenebench.annotate.lifting import LiftedMasks
from scenebench.core.geometry import Bool, Float32, Float64, Int64
from scenebench.core.results import Progress

FLOOR_M = 0.05  # what lies lower is the floor, or a rug
_LEAST_CELLS = 12
_FITS = (0.35, 0.45, 0.5, 0.5)  # the IoU at which a mask votes, in each round
_ANY_FIT, _LOOSE_FIT = 0.05, 0.3
_EXPLAINED = 0.62  # a mask that fits a proposal so well need not start its own
_AGREEMENT = 0.55  # of the voting views that show a cell
_SAME = 0.66  # IoU of two proposals
_PLAIN_SHARE = 0.35  # of the most that any view shows of it
_GAP_M = 0.08


@dataclass(frozen=True, eq=False)
class Proposal:
    cells: Int64  # increasing
    masks: Int64  # that agree on it, at most one from each view
    fits: Float64  # the IoU of each with the cells that its view shows
    chances: int  # the views that show it plainly, or agree on it
    votes: dict[str, float]  # by the detector's label, its mean score over those views
    is_left_over: bool = False  # it is what other things leave, so masks need not agree on it

    @property
    def support(self) -> float:
        """How well how many masks fit. Loose fits count for little."""
        return float((self.fits**3).sum())

    @property
    def agreement(self) -> float:
        """Its support for each chance. One more is counted, since two views prove little."""
        return self.support / (self.chances + 1)


def find_proposals(lifted: LiftedMasks, is_floor: Bool, progress: Progress) -> list[Proposal]:
    """Return what two or more views agree on, the best supported first. `is_floor` is by cell."""
    sizes = np.diff(lifted.masks.indptr)
    is_explained, found = sizes < _LEAST_CELLS, []
    advance = progress("Merging masks", len(sizes))
    for seed in np.lexsort((-sizes, lifted.is_cut)):
        if not is_explained[seed] and (cells := _grown(lifted, seed, is_floor)) is not None:
            fits, shown = _fits(lifted, cells)
            is_explained |= fits > _EXPLAINED
            if len(masks := _best_of_each_view(lifted, fits, _FITS[-1])) >= 2:
                found.append(_proposal(lifted, cells, masks, fits, shown))
        advance()
    found.sort(key=lambda one: -one.support)
    shared, sizes = shared_cells(found), np.array([len(one.cells) for one in found])
    is_repeat = np.zeros(len(found), bool)
    for index in range(len(found)):
        if not is_repeat[index]:
            row = shared[[index]].toarray()[0]
            is_repeat[index + 1 :] |= (row > _SAME * (sizes + sizes[index] - row))[index + 1 :]
    return [one for one, repeats in zip(found, is_repeat, strict=True) if not repeats]


def proposal_of(lifted: LiftedMasks, cells: Int64) -> Proposal | None:
    """Propose cells that masks fit only loosely. It takes two, to tell where they are seen from."""
    fits, shown = _fits(lifted, cells)
    masks = _best_of_each_view(lifted, fits, _ANY_FIT)
    masks = masks[np.argsort(-fits[masks], kind="stable")]
    masks = masks[: max(2, np.count_nonzero(fits[masks] >= _LOOSE_FIT))]
    return _proposal(lifted, cells, masks, fits, shown) if len(masks) >= 2 else None


def _proposal(
    lifted: LiftedMasks, cells: Int64, masks: Int64, fits: Float64, shown: Int64
) -> Proposal:
    views = np.union1d(np.flatnonzero(shown > _PLAIN_SHARE * shown.max()), lifted.views[masks])
    return Proposal(cells, masks, fits[masks], len(views), _votes(lifted, fits, len(views)))


def shared_cells(proposals: list[Proposal]) -> sparse.csr_array:
    """Return how many cells each two proposals have in common, [P, P]."""
    starts = np.cumsum([0, *(len(one.cells) for one in proposals)])
    cells = np.concatenate([[0], *(one.cells for one in proposals)])
    shape = len(proposals), cells.max() + 1
    table = sparse.csr_array((np.ones(len(cells) - 1, np.int32), cells[1:], starts), shape)
    return table @ table.T


def _grown(lifted: LiftedMasks, seed: int, is_floor: Bool) -> Int64 | None:
    cells, masks = lifted.cells_of(seed), np.array([seed])
    for least in _FITS:
        before, masks = masks, _best_of_each_view(lifted, _fits(lifted, cells)[0], least)
        if len(masks) < 2:
            return None
        if np.array_equal(before, masks):
            break
        cells, inside = np.unique(lifted.masks[masks].indices, return_counts=True)
        voters = np.isin(np.arange(len(lifted.cameras)), lifted.views[masks]).astype(np.int32)
        cells = cells[inside >= _AGREEMENT * (lifted.shown[cells] @ voters)]
        # A rug is all floor, and anything else ends above it.
        cells = cells[is_floor[cells] == (2 * is_floor[cells].sum() > len(cells))]
        if len(cells) < _LEAST_CELLS:
            return None
    cells = cells[_main_body(lifted.points[cells])]
    return cells if len(cells) >= _LEAST_CELLS else None


def _fits(lifted: LiftedMasks, cells: Int64) -> tuple[Float64, Int64]:
    """Return each mask's IoU with the cells that its view shows, and how many each view shows."""
    step = 1 + len(cells) // 2000  # a sample tells as much
    shared = step * np.bincount(lifted.covered[cells[::step]].indices, minlength=len(lifted.views))
    shown = step * np.bincount(lifted.shown[cells[::step]].indices, minlength=len(lifted.cameras))
    either = shown[lifted.views] + np.diff(lifted.masks.indptr) - shared
    return np.minimum(shared / np.maximum(either, 1), 1), shown


def _best_of_each_view(lifted: LiftedMasks, fits: Float64, least: float) -> Int64:
    good = np.flatnonzero(fits >= least)
    good = good[np.argsort(-fits[good], kind="stable")]
    return good[np.unique(lifted.views[good], return_index=True)[1]]


def _votes(lifted: LiftedMasks, fits: Float64, chances: int) -> dict[str, float]:
    best: dict[tuple[str, int], float] = {}
    for mask in np.flatnonzero(fits >= _FITS[-1]).tolist():
        key = lifted.labels[mask], int(lifted.views[mask])
        best[key] = max(best.get(key, 0), lifted.scores[mask])
    votes = defaultdict[str, float](float)
    for (label, _), score in best.items():
        votes[label] += score / (chances + 1)
    return {label: float(vote) for label, vote in votes.items() if label != UNNAMED}


def _main_body(points: Float32) -> Bool:
    """Return which points are in the largest cluster, or in another of some size.

    A chair's legs are cut off from its back where the seat is hidden, and strays are few.
    """
    sizes = cluster_sizes(points, _GAP_M)
    return np.asarray(sizes >= 0.2 * sizes.max())


def cluster_sizes(points: Float32, gap_m: float) -> Int64:
    """Return how many points are in each one's cluster. Clusters are at least `gap_m` apart."""
    cubes = ((points - points.min(axis=0)) / gap_m).astype(np.int64)
    solid = np.zeros(cubes.max(axis=0) + 1, bool)
    solid[*cubes.T] = True
    clusters = ndimage.label(solid, np.ones((3, 3, 3)))[0][*cubes.T]
    return np.bincount(clusters)[clusters]
