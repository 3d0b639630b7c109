"""Lamps and plants. Masks lose a thin stem, which parts a shade or a crown from its base."""

from collections.abc import Sequence

import numpy as np

from scenebench.annotate.naming import KindNamer, NamedCandidate, Weights

_LONGEST_STEM_M = 0.35
_OVERLAP_M = 0.1  # leaves hang over the rim of a pot
_BROADEST_BASE = 1.3  # times the length of what it bears


def with_bases(
    chosen: Sequence[NamedCandidate], namer: KindNamer, weights: Weights
) -> list[NamedCandidate]:
    """Join each shade or crown to its base, and name the whole again: it may be a floor lamp."""
    kept = list(chosen)
    for head in sorted((one for one in chosen if one.kind.stem), key=lambda one: one.box.bottom):
        below = (one for one in kept if _is_under(one, head))
        base = max(below, key=lambda one: one.box.top, default=None)
        if base and _may_bear(base, head):
            whole = namer.named(head.candidate.joined_to(base.candidate), weights)
            kept = [whole if one is head else one for one in kept if one is not base]
    return kept


def _is_under(one: NamedCandidate, head: NamedCandidate) -> bool:
    box, underside = one.box, head.box.bottom
    if box.center[2] >= underside or not -_OVERLAP_M < underside - box.top < _LONGEST_STEM_M:
        return False
    return bool(box.distance_to(np.r_[head.box.center[:2], box.center[2]]) < _OVERLAP_M)


def _may_bear(base: NamedCandidate, head: NamedCandidate) -> bool:
    """A base may pass for a vase or a speaker. Furniture, or a tray, is only stood on."""
    is_narrow = base.box.size[:2].max() < _BROADEST_BASE * head.box.size[:2].max()
    return bool(is_narrow) and not base.kind.is_furniture
