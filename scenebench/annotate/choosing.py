"""Choosing one candidate for each thing, from among its parts, its copies and its groups."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from scenebench.annotate.boxes import is_same_box, share_inside
from scenebench.annotate.consensus import shared_cells
from scenebench.annotate.naming import NamedCandidate, Weights

_LEAST_WHOLENESS = 0.15
_FOR_SIZE = 0.7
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
        if not any(_clash(candidates[index], candidates[other], row[other]) for other in chosen):
            chosen.append(index)
    return [candidates[index] for index in chosen]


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
