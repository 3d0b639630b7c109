"""Choosing one candidate for each thing, from among its parts, its copies and its groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from scenebench.annotate.boxes import is_same_box, share_inside, upright_box
from scenebench.annotate.consensus import shared_cells
from scenebench.annotate.kinds import size_misfits
from scenebench.annotate.naming import NamedCandidate, Weights, box_as
from scenebench.core.geometry import box_gaps

_LEAST_WHOLENESS = 0.15
_FOR_SIZE = 0.7
_HELD, _LIKELY = 0.7, 0.4
_LONG_M = 0.8  # two of anything shorter, such as chairs, could pass for one
_TOUCHING_M, _FITTING = 0.08, 0.1
_SHARED = 0.35  # of the smaller one's surface
_CARRIED = 0.5  # what rests on an object is at most this share of it
_WITHIN_BOX = 0.75


def choose(candidates: Sequence[NamedCandidate], weights: Weights) -> list[NamedCandidate]:
    """Return the likeliest candidates of which no two are one thing, or a thing and its part."""
    wholeness = np.array([one.wholeness(weights) for one in candidates])
    shared = shared_cells([one.candidate.proposal for one in candidates])
    chosen: list[int] = []
    # A clear part looks as much like an object as its whole does, so size breaks near ties.
    ranks = logit(wholeness) + _FOR_SIZE * np.log([_cells(one) for one in candidates])
    order = np.argsort(-ranks, kind="stable")
    for index in order[wholeness[order] > _LEAST_WHOLENESS]:
        row = shared[[index]].toarray()[0]
        holders = np.flatnonzero((row > _HELD * row[index]) & (wholeness > _LIKELY)).tolist()
        if any(_is_half_of(candidates[index], candidates[other]) for other in holders):
            continue
        if not any(_clash(candidates[index], candidates[other], row[other]) for other in chosen):
            chosen.append(index)
    return _with_halves_joined([candidates[index] for index in chosen])


def _with_halves_joined(chosen: list[NamedCandidate]) -> list[NamedCandidate]:
    """Join furniture of one kind that runs together, if that is still of a usual size.

    No mask may hold both the blanket and the head of a bed.
    """
    kept: list[NamedCandidate] = []
    for one in chosen:
        for index, other in enumerate(kept):
            if whole := _joined(other, one):
                kept[index] = whole
                break
        else:
            kept.append(one)
    return kept


def _joined(first: NamedCandidate, second: NamedCandidate) -> NamedCandidate | None:
    kind = first.kind
    if kind is not second.kind or not kind.stands or kind.length[0] < _LONG_M:
        return None
    if box_gaps(first.box, [second.box])[0] > _TOUCHING_M:
        return None
    one, other = first.candidate, second.candidate
    surface = np.concatenate([one.surface, other.surface])
    box = upright_box(surface)
    base_m = one.base_m + box.corners()[:, 2].min() - one.box.corners()[:, 2].min()
    proposal = replace(one.proposal, cells=np.union1d(one.proposal.cells, other.proposal.cells))
    both = replace(one, proposal=proposal, surface=surface, box=box, base_m=base_m)
    box = box_as(both, kind)
    sizes_m = np.array([*np.sort(box.size[:2])[::-1], box.size[2], 0])
    fits = size_misfits([kind], sizes_m)[0] < _FITTING
    return replace(first, candidate=both, box=box) if fits else None


def _is_half_of(part: NamedCandidate, whole: NamedCandidate) -> bool:
    """Return whether more of the same furniture fits its size as well: a bed beyond its blanket."""
    if part.kind is not whole.kind or part.kind.rests or _cells(whole) < _cells(part) / _HELD:
        return False
    return whole.evidence["size misfit"] <= part.evidence["size misfit"]


def _clash(first: NamedCandidate, second: NamedCandidate, shared: int) -> bool:
    small, large = sorted((first, second), key=_cells)
    is_alike = small.kind is large.kind
    if small.kind.rests and not is_alike and _cells(small) < _CARRIED * _cells(large):
        return False  # a cushion, which masks of its sofa take in
    if shared > _SHARED * _cells(small):
        return True
    # The two sides of a thing share no surface. A chair under a table is of another kind.
    is_within = is_alike and share_inside(small.box, large.box) > _WITHIN_BOX
    return is_within or is_same_box(small.box, large.box)


def _cells(one: NamedCandidate) -> int:
    return len(one.candidate.proposal.cells)
