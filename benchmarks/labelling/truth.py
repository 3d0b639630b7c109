"""What a scene really holds, and matching found objects to it.

flat.jsonl and garden.jsonl are model-labelled: a model measured each box on gridded renders, and
saw no detector's output. Boxes are upright, in the splat file's coordinates. `also` has other names
that are right, and a `vague` entry is too blurred to be required or to count against anything.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from scenebench.core.geometry import Box, Similarity, rotation_about_z
from scenebench.core.scene import Node
from scenebench.io.scenes import read_scene
from scenebench.io.vocabulary import read_vocabulary
from tests.annotate.spoiled import box_iou

LEAST_IOU = 0.25
THINNEST_M = 0.1  # or a picture that is 2 cm off its wall would overlap nothing
_FURNITURE = (
    "seat table bed cabinet shelf counter refrigerator stove oven dishwasher toilet bathtub sink"
)

# Sweet Home 3D calls any table "table", and a cabinet with a basin in it by the basin.
_ALSO = {
    "table": ("dining table", "desk", "side table", "coffee table"),
    "work lamp": ("table lamp",),
    "sink": ("kitchen cabinet",),
    "washbasin": ("vanity cabinet",),
}

# Broader names that are right too. They are kept here, so that the labeller cannot add to them.
_BROADER = {
    **dict.fromkeys(("sofa", "chair", "stool", "ottoman", "bench"), "seat"),
    **dict.fromkeys(("nightstand", "tv stand", "chest of drawers"), "cabinet"),
    "kitchen island": "counter",
    "photo frame": "picture",
}

VOCABULARY = read_vocabulary()


@dataclass(frozen=True, eq=False)
class TrueObject:
    name: str
    box: Box
    also: tuple[str, ...] = ()
    furniture: bool = False
    vague: bool = False
    split: str = "held out"

    def is_called(self, label: str) -> bool:
        return VOCABULARY.category(label) in {
            name for own in (self.name, *self.also) for name in names_of(own)
        }


def names_of(label: str) -> set[str]:
    lineage = VOCABULARY.lineage(label)
    return {*lineage, *(_BROADER[name] for name in lineage if name in _BROADER)}


def read_truth(path: Path, file_to_world: Similarity) -> list[TrueObject]:
    """Read one of the lists, or take the objects of a labelled scene, and put them in a world."""
    found = _listed(path) if path.suffix == ".jsonl" else objects_of(read_scene(path).nodes)
    return [replace(one, box=one.box.transformed(file_to_world)) for one in found]


def _listed(path: Path) -> list[TrueObject]:
    found = []
    for row in map(json.loads, path.read_text().splitlines()):
        turn = rotation_about_z(np.radians(row["yaw_deg"]))
        box = Box(np.array(row["center"]), np.array(row["size"]), turn)
        rest = row["furniture"], row["vague"], row["split"]
        found.append(TrueObject(row["name"], box, tuple(row["also"]), *rest))
    return found


def objects_of(nodes: Sequence[Node]) -> list[TrueObject]:
    """Return a scene's objects. One whose name means nothing is vague."""
    found = []
    for node in (node for node in nodes if node.level == "object"):
        names = names_of(node.label)
        is_furniture = "washing machine" in names or not names.isdisjoint(_FURNITURE.split())
        also = _ALSO.get(node.label, ())
        is_vague = not VOCABULARY.knows(node.label) or VOCABULARY.ignores(node.label)
        found.append(TrueObject(node.label, node.box, also, is_furniture, is_vague))
    return found


def overlaps(truth: list[TrueObject], boxes: list[Box], thinnest: float = THINNEST_M) -> np.ndarray:
    """Return the IoU of each box with each true object, [B, T]."""

    def padded(box: Box) -> Box:
        return replace(box, size=np.maximum(box.size, thinnest))

    ious = np.zeros((len(boxes), len(truth)))
    centres, sizes = (np.array([getattr(t.box, key) for t in truth]) for key in ("center", "size"))
    for row, box in enumerate(map(padded, boxes)):
        reach = (np.linalg.norm(sizes, axis=1) + np.linalg.norm(box.size)) / 2
        for column in np.flatnonzero(np.linalg.norm(centres - box.center, axis=1) < reach):
            ious[row, column] = box_iou(padded(truth[column].box), box)
    return ious


def splits_of(truth: list[TrueObject], boxes: list[Box]) -> list[str]:
    """Return the split of the true object that is nearest to each box."""
    centres = np.array([one.box.center for one in truth])
    return [truth[np.linalg.norm(centres - box.center, axis=1).argmin()].split for box in boxes]


def matched(ious: np.ndarray) -> dict[int, int]:
    """Pair rows with columns, one to one, at an IoU of at least LEAST_IOU."""
    pairs = zip(
        *linear_sum_assignment((ious >= LEAST_IOU) * (1 + ious), maximize=True), strict=True
    )
    return {int(row): int(column) for row, column in pairs if ious[row, column] >= LEAST_IOU}
