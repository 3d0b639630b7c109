"""What stands around a candidate: the small table at the head of a bed is a nightstand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from scenebench.annotate.candidates import ObjectCandidate
from scenebench.annotate.choosing import choose
from scenebench.annotate.consensus import shared_cells
from scenebench.annotate.naming import KindNamer, Weights
from scenebench.core.geometry import box_gaps

_ARMS_LENGTH_M = 0.6
_LEAST_WHOLENESS = 0.3
_ITSELF = 0.5  # of the larger one's surface in common


def in_company(
    candidates: Sequence[ObjectCandidate], namer: KindNamer, weights: Mapping[str, Weights]
) -> list[ObjectCandidate]:
    """Name and choose once, to tell each candidate which kinds its neighbours suit."""
    chosen = choose([namer.named(one, weights["naming"]) for one in candidates], namer, weights)
    chosen = [one for one in chosen if one.wholeness(weights["choosing"]) > _LEAST_WHOLENESS]
    if not chosen:
        return list(candidates)
    goes_with = np.zeros((len(namer.kinds),) * 2, bool)
    for row, kind in zip(goes_with, namer.kinds, strict=True):
        for name in kind.beside:
            row |= namer.are_called(name)
    suits = np.array([goes_with @ one.chances[:-1] for one in chosen])  # [chosen, kinds]

    proposals = [*(one.candidate.proposal for one in chosen), *(c.proposal for c in candidates)]
    shared = shared_cells(proposals)[len(chosen) :, : len(chosen)].toarray()
    boxes, sizes = [one.box for one in chosen], np.array([one.cells for one in chosen])
    placed = []
    for one, common in zip(candidates, shared, strict=True):
        is_other = common <= _ITSELF * np.maximum(sizes, len(one.proposal.cells))
        best = suits[is_other & (box_gaps(one.box, boxes) < _ARMS_LENGTH_M)].max(axis=0, initial=0)
        placed.append(replace(one, company=goes_with.any(axis=1) * (2 * best - 1)))
    return placed
