"""Which of a building's six axis directions is up.

Each cue is a rule of thumb about homes, worth up to so many points. The weights are set by
judgement, not by fitting, and each cue is bounded so that none decides alone.
"""

from dataclasses import dataclass

import numpy as np

from scenebench.core.directions import AXES, Direction
from scenebench.core.geometry import Bool, Float64
from scenebench.spatial.levels import LAYER, Levels, find_levels
from scenebench.spatial.sightlines import UPS, Sightlines

_CLEAR_LEAD = 2.0
_HELD_UPRIGHT = 4.0  # not more, since a phone's pictures may be stored on their side
_ROOM_LIKE = 1.0  # a bare, whole room scores about 3
_DOORWAY_BANDS = ((0.0, 0.25), (0.25, 0.45), (0.45, 0.65))  # shares of the room's height
_LINTEL_BAND = (0.8, 1.0)


@dataclass(frozen=True, eq=False)
class Guess:
    axes: Float64  # [3, 3], those of `levels` as rows in the file's axes; the last is up
    levels: Levels
    seen: float  # points from what the scene looks like
    expected: float  # points from what files are usually like

    @property
    def points(self) -> float:
        return self.seen + self.expected


def choose_up(
    lines: Sightlines,
    axes: Float64,
    usual_up: Direction | None,
    held_up: Direction | None,
    metres_per_unit: float | None,
) -> tuple[Guess, Guess | None] | None:
    """Return the best guess and any close rival; None if no direction has a floor."""
    guesses = []
    for axis, sign in UPS:
        if levels := find_levels(lines.with_up(axis, sign)):
            upright = sign * np.roll(axes, -axis - 1, axis=0)
            expected = _habits(upright, levels.height * (metres_per_unit or 1), usual_up)
            seen = sum(cues(levels).values())
            seen += _HELD_UPRIGHT * _ramp(upright[2] @ (held_up or (0, 0, 0)), 0.5, 0.8)
            guesses.append(Guess(upright, levels, seen, expected))
    if not guesses:
        return None
    best, *others = sorted(guesses, key=lambda guess: -guess.points)
    # Habits may settle a close call, but they never make it a sure one.
    lead = _CLEAR_LEAD if best.seen >= _ROOM_LIKE else np.inf
    rivals = (g for g in others if min(best.points - g.points, best.seen - g.seen) < lead)
    return best, next(rivals, None)


def cues(levels: Levels) -> dict[str, float]:
    """Return the points that each rule gives to the guess that the third axis is up."""
    lines = levels.lines
    # Where the ceiling was cut away, some of the wall went with it.
    kept = 1.0 if levels.has_ceiling else 0.85
    eye = kept * levels.relative(lines.eyes[:, 2])
    below, above = kept * levels.relative(lines.ends[:, 2].T)
    # Eyes low down can be inside a bed, under which no floor was ever seen.
    high, low = eye > 0.45, _between(eye, 0.25, 0.55)
    down, up = below[high], above[low]
    open_sides = np.isinf(lines.ends[:, :2]).reshape(-1, 4)
    from_wall = np.abs(lines.ends[:, :2] - lines.eyes[:, :2, None]).min(axis=(1, 2)) / levels.height

    open_above = _mean(up > 1.5)
    tops = _furniture(down, from_wall[high])
    undersides = _furniture(1 - up, from_wall[low])
    at_head_height = _mean(_between(below, 0.42, 0.8)) + _mean(_between(above, 0.42, 0.75))
    width, length = lines.room_spans() / levels.height
    return {
        "the floor has no holes": -5 * _ramp(_mean(down < -3 * LAYER), 0.02, 0.25),
        "one floor runs throughout": 3 * _ramp(_mean(np.abs(down) < LAYER), 0.1, 0.5),
        "a ceiling is whole or absent": -3 * _ramp(min(open_above, 1 - open_above), 0.05, 0.25),
        "no wall is absent": -1.5 * _ramp(_mean(open_sides).max(), 0.6, 0.9),
        "furniture stands on the floor": 4 * _ramp(np.sqrt(tops), 0.05, 0.5),
        "furniture does not hang": -3 * _ramp(undersides, 0, 0.2),
        "little is level at head height": -3 * _ramp(at_head_height, 0.005, 0.1),
        "doorways reach the floor": 1.5 * _ramp(_doorways(eye, open_sides), 0.02, 0.12),
        "the floor is the darker": 1.5 * (2 * _ramp(_floor_darker_by(levels), -0.4, 0.4) - 1),
        "a room is longer than high": -2 * _ramp(length, 1.3, 0.6) - _ramp(length, 3, 6),
        "a room is not a slot": -_ramp(width, 1, 0.45) - 2 * _ramp(width, 0.4, 0.2),
    }


def _habits(axes: Float64, height_m: float, usual_up: Direction | None) -> float:
    """Return the points for the format's usual axis, for being level, and for being in metres."""
    usual = 0.0 if usual_up is None else _ramp(axes[2] @ usual_up, 0.5, 0.9)
    levelled = max(axes[2] @ AXES[name] for name in ("+z", "+y", "-y")) > np.cos(np.radians(2))
    return usual + 1.5 * float(levelled) + 2.0 * (2.1 <= height_m <= 3.4)


def _furniture(heights: Float64, from_wall: Float64) -> float:
    """The share of the plan on which something stands that is as high as a seat or a table."""
    # By a wall, a step as high as a seat could as well be a dropped ceiling seen upside down.
    seats = _between(heights, 0.07, 0.22)[
        from_wall >= np.quantile(np.append(from_wall, 0), 0.6, method="lower")
    ]
    return float(_mean(seats) + _mean(_between(heights, 0.22, 0.39)))


def _doorways(eye: Float64, open_sides: Bool) -> float:
    """The share of a wall that is open from the floor to above the waist, but shut at the top."""
    open_low = np.array([_mean(open_sides[_between(eye, *band)]) for band in _DOORWAY_BANDS])
    under_lintel = open_low.min(axis=0) - _mean(open_sides[_between(eye, *_LINTEL_BAND)])
    is_wall = open_low.max(axis=0) < 0.7
    return float(np.maximum(under_lintel, 0)[is_wall].sum())


def _floor_darker_by(levels: Levels) -> float:
    """Return how much darker the floor is than the ceiling, or than the walls."""
    ends, brightness = levels.lines.ends, levels.lines.brightness
    floor = brightness[np.abs(levels.relative(ends[:, 2, 0])) < LAYER, 2, 0]
    if levels.has_ceiling:
        other = brightness[np.abs(levels.relative(ends[:, 2, 1]) - 1) < LAYER, 2, 1]
    else:
        other = brightness[:, :2][np.isfinite(ends[:, :2])]
    return float(_mean(other) - _mean(floor))


def _ramp(value: float | Float64, start: float, end: float) -> float:
    """Return 0 at `start` and before it, and 1 at `end` and beyond it."""
    return float(np.clip((value - start) / (end - start), 0, 1))


def _between(values: Float64, low: float, high: float) -> Bool:
    return (low < values) & (values < high)


def _mean(values: Bool | Float64) -> Float64:
    """Return the mean down the first axis; 0 if there are no values."""
    return values.sum(axis=0) / max(len(values), 1)
