"""What stands around a candidate, and in it.

The small table at the head of a bed is a nightstand. What holds a whole sink is not the sink,
however much it looks like one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from scenebench.annotate.candidates import Company, ObjectCandidate
from scenebench.annotate.choosing import choose
from scenebench.annotate.consensus import shared_cells
from scenebench.annotate.naming import KindNamer, NamedCandidate, Weights
from scenebench.core.geometry import Bool, Float64, box_gaps

_ARMS_LENGTH_M, _FEW_STEPS_M = 0.6, 1.5
_LEAST_WHOLENESS = 0.3
_ITSELF = 0.5  # of the larger one's surface in common
_HELD, _SMALLER = 0.7, 0.65  # shares of a part's surface, and of its holder's


def in_company(
    candidates: Sequence[ObjectCandidate], namer: KindNamer, weights: Mapping[str, Weights]
) -> list[ObjectCandidate]:
    """Name and choose once, to tell each candidate which kinds its neighbours and parts suit."""
    named = [namer.named(one, weights["naming"]) for one in candidates]
    chosen = choose(named, namer, weights)
    chosen = [one for one in chosen if one.wholeness(weights["choosing"]) > _LEAST_WHOLENESS]
    if not chosen:
        return list(candidates)
    gaps_m = _gaps_to_others(candidates, chosen)
    beside = _suits([k.beside for k in namer.kinds], gaps_m < _ARMS_LENGTH_M, chosen, namer)
    near = _suits([k.near for k in namer.kinds], gaps_m < _FEW_STEPS_M, chosen, namer)
    held = _held(named, weights["choosing"]) * [kind.inset for kind in namer.kinds]
    return [
        replace(one, company=Company(*terms))
        for one, *terms in zip(candidates, beside, near, held, strict=True)
    ]


def _gaps_to_others(
    candidates: Sequence[ObjectCandidate], chosen: Sequence[NamedCandidate]
) -> Float64:
    """Return the gaps in metres, [candidates, chosen]. One to much the same thing is infinite."""
    proposals = [*(one.candidate.proposal for one in chosen), *(c.proposal for c in candidates)]
    shared = shared_cells(proposals)[len(chosen) :, : len(chosen)].toarray()
    sizes = np.maximum.outer([len(c.proposal.cells) for c in candidates], [c.cells for c in chosen])
    gaps_m = np.array([box_gaps(one.box, [other.box for other in chosen]) for one in candidates])
    return np.where(shared > _ITSELF * sizes, np.inf, gaps_m)


def _suits(
    wanted: Sequence[Sequence[str]],
    is_within: Bool,
    chosen: Sequence[NamedCandidate],
    namer: KindNamer,
) -> Float64:
    """Return whether what each kind wants is within reach, from -1 to 1, [candidates, kinds]."""
    goes_with = np.zeros((len(namer.kinds),) * 2, bool)
    for row, names in zip(goes_with, wanted, strict=True):
        for name in names:
            row |= namer.are_called(name)
    suits = np.array([goes_with @ one.chances[:-1] for one in chosen])
    best = np.array([suits[row].max(axis=0, initial=0) for row in is_within])
    return np.asarray(goes_with.any(axis=1) * (2 * best - 1))


def _held(named: Sequence[NamedCandidate], weights: Weights) -> Float64:
    """Return the chance that a smaller part of each is one whole thing of each kind, [N, kinds]."""
    shared = shared_cells([one.candidate.proposal for one in named])
    sizes = shared.diagonal()
    chances = np.array([one.wholeness(weights) * one.chances[:-1] for one in named])
    parts = (
        (shared[[index]].toarray()[0] > _HELD * sizes) & (sizes < _SMALLER * size)
        for index, size in enumerate(sizes)
    )
    return np.array([chances[row].max(axis=0, initial=0) for row in parts])
