"""What kind of object a candidate is, and how likely it is to be one whole object at all.

Both are linear models of a few terms. benchmarks/labelling/fit.py fits their weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import TypeAdapter
from scipy.special import expit, logit, softmax

from scenebench.annotate.boxes import deepened, down_to_floor
from scenebench.annotate.candidates import ObjectCandidate
from scenebench.annotate.kinds import ObjectKind, size_misfits
from scenebench.annotate.lifting import CELL_M
from scenebench.annotate.looking import ImageTextModel
from scenebench.configs import CONFIGS
from scenebench.core.geometry import Box, Float32, Float64
from scenebench.core.vocabulary import Vocabulary
from scenebench.io.documents import read_yaml

Weights = Mapping[str, float]

_NO_VOTE = 0.01  # the score of a kind that the detector never gave
_FEET_M = 0.12  # anything that ends so near the floor stands on it


@cache
def fitted_weights() -> Mapping[str, Weights]:
    file = read_yaml(CONFIGS / "label_weights.yaml")
    return TypeAdapter(dict[str, dict[str, float]]).validate_python(file)


@dataclass(frozen=True, eq=False)
class NamedCandidate:
    candidate: ObjectCandidate
    chances: Float64  # of each kind, and last of none of them, if it is one whole object
    kind: ObjectKind  # the likeliest
    names: tuple[str, ...]  # that kind's, from the narrowest
    box: Box  # down to the floor, for a kind that stands there
    evidence: Mapping[str, float]  # for and against its being one whole object

    @property
    def cells(self) -> int:
        return len(self.candidate.proposal.cells)

    def wholeness(self, weights: Weights) -> float:
        return float(expit(sum(weights[name] * term for name, term in self.evidence.items())))


class KindNamer:
    def __init__(
        self, kinds: Sequence[ObjectKind], model: ImageTextModel, vocabulary: Vocabulary
    ) -> None:
        self.kinds, self._vocabulary = kinds, vocabulary
        groups = [kind.phrases for kind in kinds]
        self._phrases = model.embed_phrases([phrase for group in groups for phrase in group])
        self._starts = np.cumsum([0, *map(len, groups[:-1])])
        self._names = [kind.names(vocabulary) for kind in kinds]

    def terms(self, candidate: ObjectCandidate) -> dict[str, Float64]:
        """Return what speaks for and against each kind, and last for none of them."""
        kinds, (*plan_m, height_m), base_m = self.kinds, candidate.box.size, candidate.base_m
        whole, own = self._logits(candidate.embedding)
        plan_m.sort(reverse=True)
        stands = np.array([kind.stands for kind in kinds])
        sizes_m = np.tile([*plan_m, height_m, base_m], (len(kinds), 1))
        legs_m = stands * np.minimum(base_m, [kind.legs for kind in kinds])
        misfits = size_misfits(kinds, sizes_m + np.outer(legs_m, [0, 0, 1, -1]))
        votes = np.array([candidate.proposal.votes.get(kind.name, 0) for kind in kinds])
        terms = {
            "picture": whole,
            "own patches": own,
            "votes": np.log1p(votes / _NO_VOTE),
            "size misfit": np.sqrt(misfits),
            "legs unseen": stands * max(base_m - _FEET_M, 0) / max(height_m + base_m, _FEET_M),
            "sunk": np.array([not kind.flush for kind in kinds]) * (1 - candidate.standing_out),
            "furniture": np.array([kind.is_furniture for kind in kinds]),
        }
        for name, term in candidate.company._asdict().items():
            terms[name] = np.broadcast_to(term, len(kinds))
        none = np.arange(len(kinds) + 1) == len(kinds)
        return {name: np.append(term, 0) for name, term in terms.items()} | {"none": 1.0 * none}

    def named(self, candidate: ObjectCandidate, weights: Weights) -> NamedCandidate:
        terms, proposal = self.terms(candidate), candidate.proposal
        chances = softmax(sum(weights[name] * term for name, term in terms.items()))
        best = int(chances[:-1].argmax())
        kind, logits = self.kinds[best], self._logits(candidate.embedding).mean(axis=0)
        evidence = {
            "bias": 1.0,
            "agreement": logit(proposal.agreement),
            "masks": np.log(len(proposal.masks)),
            "left over": proposal.is_left_over,
            "standing out": candidate.standing_out,
            "apart": candidate.apart,
            "thickness": np.log(candidate.box.size.min() + CELL_M),
            "likeness": logits[best],
            "votes": terms["votes"][best],
            "size misfit": terms["size misfit"][best],
            "legs unseen": terms["legs unseen"][best],
            "held": terms["held"][best],
            "hollow": candidate.hollow if kind.depth else 0,
            # A row of lamps. What stands may be in pieces because its legs or seat were not seen.
            "in pieces": not kind.stands and candidate.is_in_pieces,
        }
        box = box_as(candidate, kind)
        return NamedCandidate(candidate, chances, kind, self._names[best], box, evidence)

    def likeliest_names(self, chances: Float64) -> dict[str, float]:
        """Return the chance of each name of the likeliest kind, from the narrowest."""
        names = self._names[int(chances[:-1].argmax())]
        return {name: float(chances[:-1] @ self.are_called(name)) for name in names}

    def are_called(self, name: str) -> list[bool]:
        """Return whether the name fits each kind."""
        category = self._vocabulary.category(name)
        return [name in names or category in names for names in self._names]

    def _logits(self, embedding: Float32) -> Float64:
        """Return [2, K]: that of each kind's best phrase."""
        return np.maximum.reduceat(embedding @ self._phrases.T, self._starts, axis=1).astype(float)


def box_as(candidate: ObjectCandidate, kind: ObjectKind) -> Box:
    """Return its box with what no view shows of that kind: its legs, or its back."""
    is_on_floor = kind.stands or (kind.base[0] == 0 and candidate.base_m < _FEET_M)
    box = down_to_floor(candidate.box, candidate.base_m) if is_on_floor else candidate.box
    return deepened(box, kind.depth, candidate.seen_from)
