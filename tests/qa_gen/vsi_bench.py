"""VSI-Bench's published answers, recomputed from its boxes. The benchmark uses this too."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np

from scenebench.core.geometry import Box, box_gaps
from scenebench.qa_gen.audit import scene as measures
from scenebench.qa_gen.types.relations import SECTORS, bearings_deg

PUBLISHED = {
    "object_counting": (174, 176),
    "object_size_estimation": (233, 233),
    "object_abs_distance": (188, 210),
    "object_rel_distance": (284, 284),
    "object_rel_direction_easy": (57, 57),
    "object_rel_direction_medium": (96, 96),
    "object_rel_direction_hard": (98, 98),
}
_LABELS = {
    "object_counting": r"How many (.+)\(s\)",
    "object_size_estimation": r"\) of the (.+), measured",
    "object_abs_distance": r"between the (.+) and the (.+) \(",
    "object_rel_distance": r"closest to the (.+)\?",
}
_DIRECTION = r"standing by the (.+) and facing the (.+?), is the (.+?) to (?:my|the) "


def _writers_direction(centers, classes):
    bearing = bearings_deg(*centers)
    return next(way for way, (low, high) in SECTORS[classes].items() if low <= bearing <= high)


ROUTES = {
    "writers": (lambda one, other: box_gaps(one, [other])[0], _writers_direction),
    "audit": (measures.gap_m, lambda c, n: measures.direction(*measures.ahead_and_left(*c), n)),
}


def agreement(folder, route):
    """By type: how many answers agree, and how many there are."""
    scenes = json.loads((folder / "boxes.json").read_text())
    agreeing, total = Counter(), Counter()
    for row in json.loads((folder / "questions.json").read_text()):
        if (kind := row["original_question_type"]) in PUBLISHED:
            total[kind] += 1
            agreeing[kind] += bool(_agrees(row, scenes[Path(row["path"]).stem], *ROUTES[route]))
    return {kind: (agreeing[kind], total[kind]) for kind in PUBLISHED}


def _agrees(row, scene, gap, direction):
    def boxes(label):
        entries = scene["object_bbox"][label.replace("coat rack", "coat hanger")]
        arrays = (
            [np.array(e[k]) for k in ("centroid", "axesLengths", "normalizedAxes")] for e in entries
        )
        return [Box(center, size, axes.reshape(3, 3).T) for center, size, axes in arrays]

    kind, key = row["original_question_type"], re.sub("<.*?>", "", row["solution"])
    named = [
        boxes(label) for label in re.search(_LABELS.get(kind, _DIRECTION), row["problem"]).groups()
    ]
    if kind == "object_counting":
        return len(named[0]) == int(key)
    if kind == "object_size_estimation":
        return round(100 * named[0][0].size.max()) == int(key)
    if kind == "object_abs_distance":
        return abs(gap(named[0][0], named[1][0]) - float(key)) <= 0.1
    options = dict(option.split(". ") for option in row["options"])
    if kind == "object_rel_distance":
        return key == min(
            options, key=lambda o: min(gap(named[0][0], b) for b in boxes(options[o]))
        )
    way = direction([found[0].center for found in named], len(options))
    return way == {"back": "behind"}.get(options[key], options[key])
