"""Fit configs/label_weights.yaml to scenes whose objects are known.

From the repository's root, with a splat, its truth and a folder to work in for each scene:

    python -m benchmarks.labelling.fit flat.ply benchmarks/labelling/flat.jsonl work/flat \\
        house.glb house.glb work/house

Of a list of truth, only the split "tuning" is read. The folder may be one that `label` wrote.
docs/figures.md says which scenes the shipped weights come from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import tyro
import yaml
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.special import log_expit, logsumexp

from benchmarks.labelling.truth import (
    LEAST_IOU,
    TrueObject,
    matched,
    overlaps,
    read_truth,
    splits_of,
)
from scenebench.annotate.boxes import down_to_floor, upright_box
from scenebench.annotate.candidates import ObjectCandidate
from scenebench.annotate.choosing import choose
from scenebench.annotate.company import in_company
from scenebench.annotate.finding import ObjectFinder
from scenebench.annotate.naming import KindNamer, NamedCandidate, Weights
from scenebench.annotate.settings import LabelSettings
from scenebench.configs import CONFIGS
from scenebench.core.geometry import Box, box_gaps
from scenebench.core.results import silent
from scenebench.io.scenes import placed, read_scene
from scenebench.io.settings import SceneOptions
from scenebench.io.vocabulary import read_vocabulary

GOOD_IOU = 0.35
RIDGE = 1.0  # on the weights of standardised terms
CAPTURE_WEIGHT = 3  # against a mesh home, or confidences come out too low for captures
LEAST_SPREAD = 0.2
# Other evidence can only speak for an object. So few examples would sometimes turn it round.
BOUNDS = dict.fromkeys(("bias", "legs unseen"), (None, None)) | dict.fromkeys(
    ("size misfit", "in pieces", "held", "hollow"), (None, 0)
)
KITCHEN_UNITS = ("kitchen cabinet", "kitchen upper cabinet", "cabinet")
BOXED_OTHERWISE = ("ceiling light", "sink")
HEADER = "# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.\n"


@dataclass(frozen=True, eq=False)
class KnownCandidates:
    candidates: list[ObjectCandidate]
    namer: KindNamer
    truth: list[TrueObject]

    @property
    def weight(self) -> int:
        return CAPTURE_WEIGHT if self.truth[0].split == "tuning" else 1


def fit_naming(scenes: Sequence[KnownCandidates]) -> dict[str, float]:
    """Maximise the chance of a right name, for the candidate that fits each true object best."""
    rows, rights = [], []
    for scene in scenes:
        truth, candidates = [one for one in scene.truth if not one.vague], scene.candidates
        ious = overlaps(truth, [one.box for one in candidates])
        standing = overlaps(truth, [down_to_floor(one.box, one.base_m) for one in candidates])
        ious = np.maximum(ious, standing * [one.furniture for one in truth] * (ious > 0))
        ious *= np.array([one.proposal.agreement for one in candidates])[:, None] ** 0.25
        for candidate, true in matched(ious).items():
            right = [truth[true].is_called(kind.name) for kind in scene.namer.kinds]
            rows.append(scene.namer.terms(candidates[candidate]))
            rights.append([*right, not any(right)])
    terms = np.array([list(row.values()) for row in rows])  # [N, T, K + 1]
    spreads = np.where([name == "none" for name in rows[0]], 0.01, terms.std(axis=2).mean(axis=0))

    def loss(weights: np.ndarray) -> float:
        logits = np.einsum("t,ntk->nk", weights, terms)
        misses = logsumexp(logits, axis=1) - logsumexp(logits, axis=1, b=np.array(rights))
        return float(misses.sum() + RIDGE * ((weights * spreads) ** 2).sum() / 2)

    return dict(zip(rows[0], minimize(loss, np.zeros(len(spreads))).x.tolist(), strict=True))


def fit_logistic(examples: Sequence[tuple[NamedCandidate, bool]]) -> dict[str, float]:
    terms = np.array([list(one.evidence.values()) for one, _ in examples])
    signs = np.array([2 * is_right - 1 for _, is_right in examples])
    # A term that hardly ever applies would otherwise take any weight. The bias is free.
    spreads = np.maximum(terms.std(axis=0), LEAST_SPREAD) * (np.arange(terms.shape[1]) > 0)

    def loss(weights: np.ndarray) -> float:
        penalty = RIDGE * ((weights * spreads) ** 2).sum() / 2
        return float(penalty - log_expit(signs * (terms @ weights)).sum())

    bounds = [BOUNDS.get(name, (0, None)) for name in examples[0][0].evidence]
    fitted = minimize(loss, np.zeros(terms.shape[1]), bounds=bounds).x.tolist()
    return dict(zip(examples[0][0].evidence, fitted, strict=True))


def graded(
    named: Sequence[NamedCandidate], truth: list[TrueObject], is_chosen: bool
) -> list[tuple[NamedCandidate, bool]]:
    """Say whether each is a whole object. Those on a vague one are left out."""
    ious, is_vague = overlaps(truth, [n.box for n in named]), np.array([t.vague for t in truth])
    plain = ious * ~is_vague
    if is_chosen:
        rights = np.isin(np.arange(len(named)), list(matched(plain)))
    else:  # a part or a group is wrong where another candidate fits much better
        rights = (plain >= np.maximum(GOOD_IOU, 0.7 * plain.max(axis=0))).any(axis=1)
    is_kept = rights | ((ious * is_vague).max(axis=1) < LEAST_IOU)
    return [(named[index], bool(rights[index])) for index in np.flatnonzero(is_kept)]


def fit(scenes: Sequence[KnownCandidates]) -> dict[str, Weights]:
    naming = fit_naming(scenes)
    named = {s: [s.namer.named(one, naming) for one in s.candidates] for s in scenes}
    choosing = fit_logistic([row for s in scenes for row in graded(named[s], s.truth, False)])
    weights: dict[str, Weights] = {"naming": naming, "choosing": choosing}
    chosen = {s: graded(choose(named[s], s.namer, weights), s.truth, True) for s in scenes}
    return weights | {"confidence": fit_logistic([r for s in scenes for r in s.weight * chosen[s]])}


def fit_in_company(scenes: Sequence[KnownCandidates]) -> dict[str, Weights]:
    """Fit twice, since it takes weights to tell what each candidate's neighbours are."""
    first = fit(scenes)
    return fit([replace(s, candidates=in_company(s.candidates, s.namer, first)) for s in scenes])


def for_tuning(
    candidates: list[ObjectCandidate], namer: KindNamer, truth: list[TrueObject]
) -> KnownCandidates:
    if any(one.split == "tuning" for one in truth):
        splits = splits_of(truth, [one.box for one in candidates])
        candidates = [
            one for one, split in zip(candidates, splits, strict=True) if split == "tuning"
        ]
        return KnownCandidates(candidates, namer, [one for one in truth if one.split == "tuning"])
    return KnownCandidates(candidates, namer, as_seen(truth))


def as_seen(truth: list[TrueObject]) -> list[TrueObject]:
    """Return a mesh home's objects as a capture's are listed, or the two would teach opposites.

    A run of kitchen units is one thing. A pendant's box with its cord, and a sink's with its
    cupboard, count neither way.
    """
    units = [one for one in truth if one.name in KITCHEN_UNITS]
    in_line = [[is_in_line(one.box, other.box) for other in units] for one in units]
    count, runs = connected_components(np.reshape(in_line, (len(units),) * 2), directed=False)
    seen = [
        replace(one, vague=one.vague or any(map(one.is_called, BOXED_OTHERWISE)))
        for one in truth
        if one not in units
    ]
    for run in (list(compress(units, runs == number)) for number in range(count)):
        corners = np.concatenate([one.box.corners() for one in run]).astype(np.float32)
        seen.append(replace(run[0], box=upright_box(corners)))
    return seen


def is_in_line(box: Box, other: Box) -> bool:
    *plan_m, rise_m = abs((other.center - box.center) @ box.rotation)
    return bool(min(plan_m) < 0.1 and rise_m < 0.25 and box_gaps(box, [other])[0] < 0.03)


def write_weights(weights: dict[str, Weights]) -> None:
    rounded = {key: {k: round(v, 3) for k, v in some.items()} for key, some in weights.items()}
    (CONFIGS / "label_weights.yaml").write_text(HEADER + yaml.safe_dump(rounded, sort_keys=False))


def main(scenes: list[tuple[Path, Path, Path]], /) -> None:
    known = []
    for splat, truth, folder in scenes:
        world = placed(replace(read_scene(splat), nodes=(), instances=None), SceneOptions())
        finder = ObjectFinder(world, LabelSettings(), read_vocabulary(), folder, silent)
        _, candidates, namer = finder.candidates()
        known.append(for_tuning(candidates, namer, read_truth(truth, world.file_to_world)))
    write_weights(fit_in_company(known))


if __name__ == "__main__":
    tyro.cli(main)
