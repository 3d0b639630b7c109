"""Precision, recall and calibration of a labelled scene, against what it really holds.

From the repository's root:

    python -m benchmarks.labelling.score LABELLED benchmarks/labelling/flat.jsonl
    python -m benchmarks.labelling.score LABELLED house.glb

An object is right if it has a 3D IoU of 0.25 with a true one, whose name or a broader one it has.
No true object is counted twice. One that is only called `object` has no name to be right or wrong,
so it adds nothing to recall, and its boxes are scored apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tyro

from benchmarks.labelling.truth import (
    LEAST_IOU,
    TrueObject,
    matched,
    overlaps,
    read_truth,
    splits_of,
)
from scenebench.annotate.detectors import UNNAMED
from scenebench.core.geometry import Box
from scenebench.io.scenes import load_scene

PRECISION, FURNITURE_RECALL = 0.9, 0.8
BANDS = ((0.95, 1.01), (0.85, 0.95), (0.7, 0.85), (0, 0.7))
BROAD = ("seat", "table", "lamp")


@dataclass(frozen=True)
class Claim:
    label: str
    box: Box
    confidence: float
    box_confidence: float


@dataclass(frozen=True)
class Marked:
    claim: Claim
    boxed: TrueObject | None  # that its box is on, whatever the names
    named: TrueObject | None


def mark(claims: Sequence[Claim], truth: list[TrueObject], split: str) -> list[Marked]:
    """Match the claims in one split. One that is on nothing but a vague object is left out."""
    boxes = [claim.box for claim in claims]
    ious, is_vague = overlaps(truth, boxes), np.array([one.vague for one in truth])
    fits = np.array([[one.is_called(claim.label) for one in truth] for claim in claims])
    boxed, named = matched(ious * ~is_vague), matched(ious * ~is_vague * fits)
    marked = []
    for index, (claim, nearest) in enumerate(zip(claims, splits_of(truth, boxes), strict=True)):
        on, called = (truth[pairs[index]] if index in pairs else None for pairs in (boxed, named))
        is_excused = (
            not called and ious[index].max() >= LEAST_IOU and is_vague[ious[index].argmax()]
        )
        if not is_excused and ((called or on).split if called or on else nearest) == split:
            marked.append(Marked(claim, on or called, called))
    return marked


def share(hits: Sequence[object]) -> str:
    right = sum(map(bool, hits))
    return f"{right}/{len(hits)}" + (f" = {right / len(hits):.2f}" if hits else "")


def report(marked: Sequence[Marked], truth: list[TrueObject], split: str) -> bool:
    """Print the figures, and return whether they meet the targets."""
    required = [one for one in truth if one.split == split and not one.vague]
    furniture = [one for one in required if one.furniture]
    named = [one for one in marked if one.claim.label != UNNAMED]
    right, boxed = {one.named for one in named}, {one.boxed for one in marked}
    narrow = {one.named for one in named if one.claim.label not in BROAD}
    print("Precision of named objects:", share([one.named for one in named]))
    print("Furniture recall:", share([one in right for one in furniture]))
    print(f"  without {', '.join(BROAD)}:", share([one in narrow for one in furniture]))
    print("  of boxes, with any name or none:", share([one in boxed for one in furniture]))
    print("Recall of everything:", share([one in right for one in required]))
    print("Boxes right, of the unnamed:", share([m.boxed for m in marked if m not in named]))
    for low, high in BANDS:
        names = [one.named for one in named if low <= one.claim.confidence < high]
        boxes = [one.boxed for one in marked if low <= one.claim.box_confidence < high]
        print(f"From {low}: right by confidence {share(names)}, by box_confidence {share(boxes)}")
    precision = np.mean([bool(one.named) for one in named])
    return precision >= PRECISION and np.mean([t in right for t in furniture]) >= FURNITURE_RECALL


def main(labelled: Path, truth: Path, /, split: str = "held out") -> None:
    scene = load_scene(labelled)
    claims = [
        Claim(n.label, n.box, n.extra["confidence"], n.extra.get("box_confidence", 0))
        for n in scene.objects
    ]
    objects = read_truth(truth, scene.file_to_world)
    if not report(mark(claims, objects, split), objects, split):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    tyro.cli(main)
