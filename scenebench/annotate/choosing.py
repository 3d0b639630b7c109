"""Choosing one candidate for each thing, from among its parts, its copies and its groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import logit

from scenebench.annotate.boxes import is_same_box
from scenebench.annotate.consensus import shared_cells
from scenebench.annotate.groups import PERHAPS_WHOLE, stands_beside, without
from scenebench.annotate.kinds import size_misfits
from scenebench.annotate.lifting import CELL_M
from scenebench.annotate.naming import KindNamer, NamedCandidate, Weights, box_as
from scenebench.annotate.stems import with_bases
from scenebench.core.geometry import Float64, box_gaps

_LEAST_WHOLENESS = 0.15
_FOR_SIZE = 0.7
_HELD, _LIKELY = 0.7, 0.4
_LONG_M = 0.8  # two of anything shorter, such as chairs, could pass for one
_TOUCHING_M, _FITTING = 0.08, 0.1
_SHARED = 0.35  # of the smaller one's surface
_CARRIED = 0.7  # what rests on an object is at most this share of it


def choose(
    candidates: Sequence[NamedCandidate], namer: KindNamer, weights: Mapping[str, Weights]
) -> list[NamedCandidate]:
    """Return the likeliest candidates of which no two are one thing, or a thing and its part."""
    wholeness = np.array([one.wholeness(weights["choosing"]) for one in candidates])
    shared = shared_cells([one.candidate.proposal for one in candidates])

    def is_taken_in(small: int, large: int, common: int) -> bool:
        one = candidates[small]
        is_held = wholeness[small] > PERHAPS_WHOLE and common > _SHARED * one.cells
        return is_held and stands_beside(one, candidates[large])

    chosen: list[int] = []
    for index in _in_turn(candidates, wholeness, shared):
        row = shared[[index]].toarray()[0]
        if not any(
            _clash(candidates[index], candidates[other], row[other])
            and not (is_taken_in(index, other, row[other]) or is_taken_in(other, index, row[other]))
            for other in chosen
        ):
            chosen.append(index)
    kept = {index: candidates[index] for index in chosen}
    for index in chosen:
        row = shared[[index]].toarray()[0]
        if neighbours := [candidates[i] for i in chosen if is_taken_in(i, index, row[i])]:
            rest = namer.named(without(kept.pop(index).candidate, neighbours), weights["naming"])
            # Two stools, less one, are the other.
            if not any(is_same_box(rest.box, other.box) for other in kept.values()):
                kept[index] = rest
    wholes = _with_halves_joined([kept[index] for index in chosen if index in kept])
    return list(map(_tightened, with_bases(wholes, namer, weights["naming"])))


def _tightened(one: NamedCandidate) -> NamedCandidate:
    """Box it without its fringe. The choosing is better with the fringe left on."""
    candidate = one.candidate.without_fringe()
    return replace(one, candidate=candidate, box=box_as(candidate, one.kind))


def _in_turn(
    candidates: Sequence[NamedCandidate], wholeness: Float64, shared: sparse.csr_array
) -> list[int]:
    """Return those that may be whole, the likeliest first."""

    def is_second_best(index: int) -> bool:
        """Half a bed, or a sink with its worktop, stands in if the right one has lost."""
        row, one = shared[[index]].toarray()[0], candidates[index]
        holders = np.flatnonzero((row > _HELD * row[index]) & (wholeness > _LIKELY)).tolist()
        is_half = any(_is_half_of(one, candidates[other]) for other in holders)
        return is_half or one.evidence["held"] > PERHAPS_WHOLE

    # A clear part looks as much like an object as its whole does, so size breaks near ties.
    ranks = logit(wholeness) + _FOR_SIZE * np.log([one.cells for one in candidates])
    order = np.argsort(-ranks, kind="stable")
    return sorted(order[wholeness[order] > _LEAST_WHOLENESS].tolist(), key=is_second_best)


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
    both = first.candidate.joined_to(second.candidate)
    box = box_as(both, kind)
    sizes_m = np.array([*np.sort(box.size[:2])[::-1], box.size[2], 0])
    fits = size_misfits([kind], sizes_m)[0] < _FITTING
    return replace(first, candidate=both, box=box) if fits else None


def _is_half_of(part: NamedCandidate, whole: NamedCandidate) -> bool:
    """Return whether more of the same furniture fits its size as well: a bed beyond its blanket."""
    if part.kind is not whole.kind or part.kind.rests or whole.cells < part.cells / _HELD:
        return False
    return whole.evidence["size misfit"] <= part.evidence["size misfit"]


def _clash(first: NamedCandidate, second: NamedCandidate, shared: int) -> bool:
    small, large = sorted((first, second), key=lambda one: one.cells)
    is_alike = small.kind is large.kind
    # A cushion lies on a sofa, whose masks take it in. A floor lamp's shade is no table lamp.
    is_other = set(small.names).isdisjoint(large.names)
    if small.kind.rests and is_other and small.cells < _CARRIED * large.cells:
        return False
    if shared > _SHARED * small.cells:
        return True
    # The two sides of a thing share no surface. A chair under a table is of another kind.
    is_within = is_alike and large.box.distance_to(small.box.center) < CELL_M
    return bool(is_within) or is_same_box(small.box, large.box)
