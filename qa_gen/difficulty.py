"""A question's difficulty, from the measured causes that it lists."""

from collections.abc import Iterable
from typing import Any

CAUSES = {
    "never_together": 1,  # no frame shows all that must be compared
    "look_alikes": 1,  # something must be told from two or more others of its kind
    "several_hops": 1,  # it takes three steps or more, each on the last
    "rooms_apart": 2,
    "spread_over_rooms": 2,  # of what is counted or searched
    "little_overlap": 2,  # two views that must be matched share under 30% of their corners
    "wide_turn": 1,  # and face over 45 degrees apart
    "misleading_layout": 1,  # the marks' places in the picture suggest another answer
}
"""Each with its weight."""

_HARD = 3


def difficulty_of(causes: Iterable[str]) -> str:
    weight = sum(map(CAUSES.__getitem__, causes))
    return "hard" if weight >= _HARD else "medium" if weight else "easy"


def causes_that(**holds: object) -> frozenset[str]:
    return frozenset(cause for cause, value in holds.items() if value)


def difficulty_fields(causes: frozenset[str]) -> dict[str, Any]:
    listed = [cause for cause in CAUSES if cause in causes]
    return {"difficulty": difficulty_of(causes), "difficulty_causes": listed}
