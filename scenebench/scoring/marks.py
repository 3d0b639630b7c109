"""What one answer earns against its key."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from scenebench.records.question import Question
from scenebench.scoring.reading.answers import Parsed
from scenebench.scoring.reading.units import unit_named
from scenebench.scoring.settings import ScoreSettings

Marks = Mapping[str, tuple[float, ...]]
"""Statistics by name, which add up over questions. The first number of the first is the score."""

# VSI-Bench's own floating-point values, under which errors of exactly 20% and 45% miss.
_MRA_TOLERANCES = tuple((1 - np.linspace(0.5, 0.95, 10)).tolist())
_ROUNDING = 1 + 1e-9


def mark(question: Question, answer: Parsed | None, settings: ScoreSettings) -> Marks:
    """No answer earns what a wrong one does. Texts are marked later, as a whole set."""
    key: Any = question.answer
    match question.kind:
        case "yes_no":
            return yes_no_marks(key, float(answer == "yes"), float(answer == key))
        case "choice":
            return {"accuracy": (float(answer == key),)}
        case "number":
            number = answer if isinstance(answer, float) else math.nan
            return _number_marks(number, key, question.unit, settings.number_tolerance)
        case "point":
            fits = isinstance(answer, tuple) and len(answer) == len(key)
            distance = math.dist(answer, key) if fits else math.inf  # type: ignore[arg-type]
            return {"point_accuracy": (float(distance <= settings.point_tolerance * _ROUNDING),)}
        case "text":
            return {}


def yes_no_marks(key: str, said_yes: float, right: float) -> Marks:
    """The `yes` statistic is: rightly said, said, and true."""
    is_true = float(key == "yes")
    return {"accuracy": (right,), "yes": (said_yes * is_true, said_yes, is_true)}


def mean_relative_accuracy(number: float, key: float) -> float:
    if key == 0:
        return float(number == 0)
    error = abs(number - key) / abs(key)
    return len([limit for limit in _MRA_TOLERANCES if error <= limit]) / len(_MRA_TOLERANCES)


def _number_marks(number: float, key: float, unit_name: str | None, tolerance: float) -> Marks:
    marks = {"mra": (mean_relative_accuracy(number, key),)}
    if unit_name is None:
        marks["number_accuracy"] = (float(abs(number - key) <= tolerance * abs(key) * _ROUNDING),)
    elif (unit := unit_named(unit_name)) and unit.dimension == "length":
        ratio = max(number / key, key / number) if number > 0 and key > 0 else math.inf
        for name, limit in (("delta_2", 2), ("delta_1.25", 1.25)):
            marks[name] = (float(number == key or ratio <= limit * _ROUNDING),)
    return marks
