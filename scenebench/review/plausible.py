"""Refusing what cannot be so, when a person types it. What is in a log already is not checked."""

import re
from collections.abc import Collection

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.core.questions import Answer, Question
from scenebench.review.refusals import Refusal
from scenebench.scoring.metrics import region_of

PICTURE_SIDE = 1000  # in the units of a point on a picture

_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0}
_SIZE_UNITS = (*_METRES, "m2")
_COUNTING = re.compile(r"\bhow many\b|\bnumber of\b", re.IGNORECASE)
_LONGEST_OBJECT_M, _WILD_RATIO = 50.0, 20
_CEILINGS_M = (1.5, 20.0)


def is_pointing(question: Question) -> bool:
    """Return whether its answer is a point on its picture."""
    is_of_picture = question.type == "pointing" or region_of(question) is not None
    return question.kind == "point" and bool(question.pictures) and is_of_picture


def check_answer(question: Question, answer: Answer) -> None:
    """Refuse an answer that no scene could give. It tells nothing of the key."""
    if isinstance(answer, int | float):
        is_count = question.type == "object_count" or _COUNTING.search(question.question)
        if is_count and not question.unit and (answer < 0 or answer % 1):
            raise Refusal("A count is a whole number, 0 or more.")
        if question.unit in _SIZE_UNITS and answer < 0:
            raise Refusal("A length or an area cannot be below 0.")
    elif is_pointing(question) and not (
        len(answer) == 2 and all(0 <= float(part) <= PICTURE_SIDE for part in answer)
    ):
        raise Refusal(f"A point on the picture is two numbers from 0 to {PICTURE_SIDE}.")


def check_edit(before: Question, after: Question, changed: Collection[str]) -> None:
    options = [" ".join(option.casefold().split()) for option in after.options]
    if "options" in changed and not all(options):
        raise Refusal("An option is empty. Give each one a text.")
    if "options" in changed and len(set(options)) < len(options):
        raise Refusal("Two options are the same. Make each one different.")
    if "unit" in changed and before.unit in _METRES and after.unit not in _METRES:
        raise Refusal(f"The unit of a length is one of {', '.join(_METRES)}.")
    if "answer" not in changed and "unit" not in changed:
        return
    check_answer(after, after.answer)
    if (region := region_of(after)) and isinstance(after.answer, tuple):
        x, y = map(float, after.answer[:2])
        if not (region[0] <= x <= region[2] and region[1] <= y <= region[3]):
            raise Refusal("That point is outside the region that is scored. Reject the question.")
    if after.unit in _SIZE_UNITS and after.answer == 0:
        raise Refusal("Replies are scored against the key in proportion, so it must be above 0.")
    was_m, now_m = map(_length_m, (before, after))
    if was_m and now_m > max(_LONGEST_OBJECT_M, _WILD_RATIO * was_m):
        raise Refusal(f"That is {now_m:,g} m, where the key was {was_m:,g} m. Check the unit.")


def check_box(center: Float64, size: Float64, bounds: Float64, metres: float) -> None:
    """`bounds`, [2, 3], are the scene's. All are in the map's units, of which one is `metres`."""
    across = float(np.linalg.norm(bounds[1] - bounds[0]))
    if size.min() <= 0:
        raise Refusal("Each side of the box must be above 0.")
    if size.max() > across:
        raise Refusal(
            f"A side of {size.max() * metres:,.4g} m is longer than the whole scene, which is "
            f"{across * metres:,.3g} m across. Give metres, not centimetres."
        )
    if np.linalg.norm(center - bounds.mean(axis=0)) > across:
        raise Refusal("That place is far outside the scene. Check x, y and z, which are metres.")


def check_true_size(metres: float, ceiling_m: float | None) -> None:
    """`ceiling_m` is what the ceiling's height would become."""
    if metres > _LONGEST_OBJECT_M:
        raise Refusal(f"An object of {metres:,g} m is too large. Give metres, not centimetres.")
    if ceiling_m and not _CEILINGS_M[0] <= ceiling_m <= _CEILINGS_M[1]:
        raise Refusal(
            f"That would put the ceiling at {ceiling_m:,.3g} m. Check the side, and give metres."
        )


def _length_m(question: Question) -> float:
    key = question.answer
    return key * _METRES.get(question.unit or "", 0) if isinstance(key, int | float) else 0.0
