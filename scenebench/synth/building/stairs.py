"""The shape of a staircase, and of the hall that it needs."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

import numpy as np

from scenebench.core.geometry import Box, Float64

StairKind = Literal["straight", "quarter-turn", "half-turn"]
STAIR_KINDS: tuple[StairKind, ...] = ("straight", "quarter-turn", "half-turn")

SLAB_M = 0.25
"""From a ceiling to the floor above it."""
LANDING_M = 1.2
"""The depth of floor that stays clear at both ends of a staircase."""

_RISER_M = 0.18
_CLEAR_HEIGHT_M = 2.2


@dataclass(frozen=True, eq=False)
class Flight:
    start: Float64  # [2], the middle of its first riser
    forwards: Float64  # [2], unit, along x or y
    risers: int


@dataclass(frozen=True, eq=False)
class Staircase:
    """The way from one storey to the next. Two flights have a level platform between them."""

    kind: StairKind
    flights: tuple[Flight, ...]  # from the bottom up
    well: Float64  # [V, 2], the outline of all steps, and of the opening in the floor above
    width: float  # of the steps, railings included
    going: float  # from one riser to the next
    rise: float  # from floor to floor
    floor_z: float = 0.0  # of the lower storey

    @property
    def riser(self) -> float:
        return self.rise / sum(flight.risers for flight in self.flights)

    def end_of(self, flight: Flight) -> Float64:
        """Return the middle of the flight's last riser, [2]."""
        return flight.start + (flight.risers - 1) * self.going * flight.forwards

    @property
    def platform(self) -> Float64 | None:
        """The low and the high corner, [2, 2], of the platform at the turn."""
        if len(self.flights) == 1:
            return None
        middles = self._turn()
        return np.stack(
            [middles.min(axis=0) - self.width / 2, middles.max(axis=0) + self.width / 2]
        )

    @property
    def footprint(self) -> tuple[Float64, ...]:
        """Rectangles that tile the well, each as its low and its high corner, [2, 2]."""
        flights = (self._strip(each.start, self.end_of(each)) for each in self.flights)
        return (*flights, *([] if self.platform is None else [self.platform]))

    @property
    def landings(self) -> tuple[Box, Box]:
        """The clear space before the first step, and after the last."""
        first, last = self.flights[0], self.flights[-1]
        foot = self._strip(first.start, first.start - LANDING_M * first.forwards)
        head = self._strip(self.end_of(last), self.end_of(last) + LANDING_M * last.forwards)
        return (
            prism(foot, self.floor_z, _CLEAR_HEIGHT_M),
            prism(head, self.floor_z + self.rise, _CLEAR_HEIGHT_M),
        )

    @property
    def path(self) -> Float64:
        """The walking line, [P, 3]: the middle of each landing, of each tread and of each turn."""
        points, level = [], 0
        for flight in self.flights:
            for tread in range(1, flight.risers):
                xy = flight.start + (tread - 0.5) * self.going * flight.forwards
                points.append((*xy, level + tread))
            level += flight.risers
            if flight is not self.flights[-1]:
                points += [(*xy, level) for xy in self._turn()[: 1 + (self.kind == "half-turn")]]
        foot, head = (landing.center[:2] for landing in self.landings)
        steps = np.array([(*foot, 0), *points, (*head, level)])
        return steps * (1, 1, self.riser) + (0, 0, self.floor_z)

    def moved(self, axes: Float64, offset: Float64) -> Staircase:
        """Return it turned or mirrored in plan by `axes`, [2, 2], and then shifted."""
        flights = (
            Flight(axes @ each.start + offset, axes @ each.forwards, each.risers)
            for each in self.flights
        )
        return replace(self, flights=tuple(flights), well=self.well @ axes.T + offset)

    def _turn(self) -> Float64:
        """Where the walking line reaches the middle of the platform, and leaves it: [2, 2]."""
        lower, upper = self.flights
        reach = self.width / 2
        return np.stack(
            [self.end_of(lower) + reach * lower.forwards, upper.start - reach * upper.forwards]
        )

    def _strip(self, start: Float64, end: Float64) -> Float64:
        aside = self.width / 2 * (np.abs(end - start) < 1e-9)
        return np.stack([np.minimum(start, end) - aside, np.maximum(start, end) + aside])


def prism(rectangle: Float64, bottom: float, height: float) -> Box:
    """Return the upright box over a rectangle's low and high corner, [2, 2]."""
    low, high = rectangle
    return Box(np.append((low + high) / 2, bottom + height / 2), np.append(high - low, height))


def draw_staircase(rng: Random, kind: StairKind, rise: float) -> tuple[Staircase, Float64]:
    """Draw a staircase. Also returns the size, [2], of its hall, which starts at the origin."""
    width, going = round(rng.uniform(1.08, 1.2), 2), round(rng.uniform(0.25, 0.28), 2)
    flights, well, size = _LAYOUTS[kind](rng, round(rise / _RISER_M), width, going)
    staircase = Staircase(kind, tuple(flights), np.array(well), width, going, rise)
    signs = rng.choice(list(itertools.product((1.0, -1.0), repeat=2)))
    axes = np.diag(signs)[:: rng.choice([1, -1])]
    far = axes @ np.array(size)
    return staircase.moved(axes, np.maximum(-far, 0)), np.abs(far)


# Flights, the well and the hall's size, for a staircase along the walls at x = 0 and y = 0.
_Point = tuple[float, float]
_Layout = tuple[list[Flight], list[_Point], _Point]
_X, _Y = np.eye(2)


def _straight(rng: Random, risers: int, width: float, going: float) -> _Layout:
    foot = LANDING_M + rng.uniform(0.1, 0.3)
    head = foot + (risers - 1) * going
    well = [(foot, 0.0), (foot, width), (head, width), (head, 0.0)]
    size = (head + LANDING_M + rng.uniform(0.1, 0.3), width + rng.uniform(1.5, 1.9))
    return [Flight(np.array([foot, width / 2]), _X, risers)], well, size


def _quarter_turn(rng: Random, risers: int, width: float, going: float) -> _Layout:
    lower = rng.randint(4, 7)
    foot, head = width + (lower - 1) * going, width + (risers - lower - 1) * going
    flights = [
        Flight(np.array([width / 2, foot]), -_Y, lower),
        Flight(np.array([width, width / 2]), _X, risers - lower),
    ]
    well = [(0.0, 0.0), (0.0, foot), (width, foot), (width, width), (head, width), (head, 0.0)]
    size = (head + LANDING_M + rng.uniform(0.1, 0.4), foot + LANDING_M + rng.uniform(0.1, 0.3))
    return flights, well, size


def _half_turn(rng: Random, risers: int, width: float, going: float) -> _Layout:
    lower, both = risers // 2 + 1, 2 * width
    foot, head = width + (lower - 1) * going, width + (risers - lower - 1) * going
    flights = [
        Flight(np.array([foot, width / 2]), -_X, lower),
        Flight(np.array([width, 1.5 * width]), _X, risers - lower),
    ]
    well = [(0.0, 0.0), (0.0, both), (head, both), (head, width), (foot, width), (foot, 0.0)]
    return flights, well, (foot + LANDING_M + rng.uniform(0.3, 0.7), both + rng.uniform(1.4, 1.7))


_LAYOUTS: dict[StairKind, Callable[[Random, int, float, float], _Layout]] = {
    "straight": _straight,
    "quarter-turn": _quarter_turn,
    "half-turn": _half_turn,
}
