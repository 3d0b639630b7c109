"""Which of a building's six axis directions is up.

Each cue is a rule of thumb about homes, worth so many nats of evidence. The weights are set by
judgement, not fitted, and each cue is bounded so that none decides alone.
"""

from dataclasses import dataclass

import numpy as np

from scenebench.geometry.arrays import Bool, Float64
from scenebench.space.levels import LAYER, Levels, find_levels
from scenebench.space.sightlines import Sightlines

_BANDS = ((0.0, 0.25), (0.25, 0.45), (0.45, 0.65), (0.8, 1.0))


@dataclass(frozen=True, eq=False)
class Guess:
    axis: int
    sign: int
    evidence: float  # in nats; only differences between guesses mean anything


def rank_ups(lines: Sightlines, usual_up: Float64 | None, scale: float | None) -> list[Guess]:
    """The directions that have a floor under them, likeliest first. `usual_up` is in their axes."""
    guesses = []
    for axis in range(3):
        for sign in (1, -1):
            upright = lines.with_up(axis, sign)
            if levels := find_levels(upright):
                evidence = sum(cues(upright, levels, scale).values())
                if usual_up is not None:
                    evidence += _ramp(sign * usual_up[axis], 0.5, 0.9)
                guesses.append(Guess(axis, sign, evidence))
    return sorted(guesses, key=lambda guess: -guess.evidence)


def cues(lines: Sightlines, levels: Levels, scale: float | None) -> dict[str, float]:
    """The evidence that the third axis is up."""
    # Heights run from 0 at the floor to 1 at the ceiling.
    eye = (lines.eyes[:, 2] - levels.floor) / levels.height
    below, above = (lines.ends[:, 2].T - levels.floor) / levels.height
    sideways_open = np.isinf(lines.ends[:, :2]).reshape(-1, 4)
    # Eyes low down can be inside a bed, under which no floor was ever seen.
    down, up = below[eye > 0.45], above[_between(eye, 0.25, 0.55)]

    open_above = _share(up > 1.5)
    tops = _share(_between(down, 0.1, 0.2)) / 2 + _share(_between(down, 0.2, 0.42))
    undersides = _share(_between(up, 0.8, 0.9)) / 2 + _share(_between(up, 0.58, 0.8))
    at_head_height = _share(_between(below, 0.45, 0.8)) + _share(_between(above, 0.4, 0.75))
    open_at = [_share(sideways_open[_between(eye, *band)]) for band in _BANDS]
    doors = np.maximum(np.min(open_at[:-1], axis=0) - open_at[-1], 0).sum()
    floor_brightness = _share(lines.brightness[np.abs(below) < LAYER, 2, 0])
    top_brightness = _share(lines.brightness[np.abs(above - 1) < LAYER, 2, 1])
    extents = np.ptp(lines.eyes[:, :2], axis=0)
    spans = np.median(np.minimum(np.diff(lines.ends[:, :2])[..., 0], extents), axis=0)
    width, length = np.sort(spans) / levels.height
    metres = levels.height * (scale or 1)
    return {
        "floor has no holes": -5 * _ramp(_share(down < -3 * LAYER), 0.02, 0.25),
        "one floor throughout": 3 * _ramp(_share(np.abs(down) < LAYER), 0.1, 0.5),
        "ceiling is whole or absent": -3 * _ramp(min(open_above, 1 - open_above), 0.05, 0.25),
        "no wall is absent": -1.5 * _ramp(_share(sideways_open).max(), 0.6, 0.9),
        "furniture stands on the floor": 3 * _ramp(tops, 0, 0.15) - 3 * _ramp(undersides, 0, 0.15),
        "nothing level at head height": -3 * _ramp(at_head_height, 0.005, 0.1),
        "doorways reach the floor": 1.5 * _ramp(doors, 0.02, 0.12),
        "ceiling is paler": levels.has_ceiling
        * float(np.clip((top_brightness - floor_brightness) / 0.3, -1, 1)),
        "shaped like a room": -2 * _ramp(length, 1.3, 0.6)
        - _ramp(width, 1, 0.45)
        - 2 * _ramp(width, 0.4, 0.2)
        - _ramp(length, 3, 6),
        "height suits metres": 2.0 * (2.1 <= metres <= 3.4),
    }


def _ramp(value: float, start: float, end: float) -> float:
    """0 up to `start`, rising to 1 at `end`."""
    return float(np.clip((value - start) / (end - start), 0, 1))


def _between(values: Float64, low: float, high: float) -> Bool:
    return (low < values) & (values < high)


def _share(chosen: Bool | Float64) -> Float64:
    """The mean down the first axis; 0 of nothing."""
    return chosen.sum(axis=0) / max(len(chosen), 1)
