"""Candidates that hold more or less than one object: a table with its chairs, a chair's back."""

from collections.abc import Sequence
from itertools import combinations, compress

import numpy as np

from scenebench.annotate.candidates import ObjectCandidate
from scenebench.annotate.consensus import shared_cells
from scenebench.annotate.naming import NamedCandidate, Weights

_LESSER = 0.5  # a neighbour has at most this share of the group's surface
_AROUND_M = 0.04
_LEAST_LEFT = 0.2
PERHAPS_WHOLE = 0.25
_MUCH_LARGER = 1.5
_HELD, _DISTINCT = 0.6, 0.2  # shares of a part's surface


def stands_beside(part: NamedCandidate, group: NamedCandidate) -> bool:
    """Return whether it would be other furniture. A sofa's corner looks like a seat itself."""
    is_other = part.kind.stands and set(part.names).isdisjoint(group.names)
    return is_other and part.cells < _LESSER * group.cells


def without(group: ObjectCandidate, neighbours: Sequence[NamedCandidate]) -> ObjectCandidate:
    is_own = np.all([one.box.distance_to(group.surface) > _AROUND_M for one in neighbours], axis=0)
    return group.part(is_own) if is_own.mean() > _LEAST_LEFT else group


def may_not_be_one(
    chosen: Sequence[NamedCandidate], named: Sequence[NamedCandidate], weights: Weights
) -> list[bool]:
    """Return which may yet be several things, or a part of one."""
    likely = [one for one in named if one.wholeness(weights) > PERHAPS_WHOLE]
    shared = shared_cells([one.candidate.proposal for one in (*likely, *chosen)]).toarray()
    sizes = shared.diagonal()

    def is_several(group: NamedCandidate, common: np.ndarray) -> bool:
        """It is a heap, or holds other furniture or two of its own kind."""
        parts = [
            index
            for index in np.flatnonzero(common > _HELD * sizes[: len(likely)]).tolist()
            # What has been cut away still has cells in common.
            if group.box.distance_to(likely[index].box.center) == 0
        ]
        alike = (i for i in parts if likely[i].kind is group.kind and _has_usual_size(likely[i]))
        return (
            group.kind.heaps
            or any(stands_beside(likely[index], group) for index in parts)
            or any(
                shared[pair] < _DISTINCT * min(sizes[[*pair]]) for pair in combinations(alike, 2)
            )
        )

    def is_partial(part: NamedCandidate, common: np.ndarray) -> bool:
        """A chair's back or a plant's pot overlaps the whole well enough to pass for it."""
        wholes = compress(likely, common > _HELD * part.cells)
        return not _has_usual_size(part) or any(
            not set(part.names).isdisjoint(whole.names)
            and whole.box.volume > _MUCH_LARGER * part.box.volume
            and _has_usual_size(whole)
            for whole in wholes
        )

    rows = zip(chosen, shared[len(likely) :, : len(likely)], strict=True)
    return [
        one.candidate.proposal.is_left_over or is_several(one, common) or is_partial(one, common)
        for one, common in rows
    ]


def _has_usual_size(one: NamedCandidate) -> bool:
    return one.evidence["size misfit"] == 0
