"""The steps and railings of a staircase, and the rim of its well."""

import itertools
import math
from dataclasses import replace

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.synth.building.room import Room
from scenebench.synth.building.stairs import SLAB_M, Flight, Staircase
from scenebench.synth.modelling.model import Model
from scenebench.synth.modelling.primitives import rectangle
from scenebench.synth.modelling.surfaces import Paint, Surfaces
from scenebench.synth.style import TRIM

RAILING_M = 0.9

_PAINTED = replace(TRIM, glow=0.15)
_BOARD_M = 0.04
_NOSING_M = 0.02
_POST_M = 0.07
_INSET_M = 0.045  # from the edge of a step or a floor to the middle of its railing
_BALUSTER_M = 0.028
_SPACING_M = 0.13


def build_joinery(hall: Room, wood: Paint) -> Surfaces:
    """Return what a stair hall has of its staircases, over its own floor at z = 0."""
    model = Model("staircase")
    if hall.stairs_up:
        _steps(model, hall, hall.stairs_up, wood)
    if hall.stairs_down:
        _rim(model, hall, hall.stairs_down, wood)
    return model.surfaces


def _steps(model: Model, hall: Room, stairs: Staircase, wood: Paint) -> None:
    bottom = 0.0
    for flight in stairs.flights:
        _flight(model, stairs, flight, bottom, wood)
        for side in (-1, 1):
            aside = side * flight.forwards[::-1]
            if not _is_at_wall(hall, flight.start + stairs.width / 2 * aside):
                _banister(model, stairs, flight, bottom, aside, wood)
        bottom += flight.risers * stairs.riser
    if stairs.platform is None:
        return
    top = stairs.flights[0].risers * stairs.riser
    (x0, y0), (x1, y1) = stairs.platform
    _block(model, wood, stairs.platform, top - _BOARD_M, top)
    _block(model, _PAINTED, stairs.platform, top - stairs.riser - _BOARD_M, top - _BOARD_M)
    corners = np.array([(x0, y0), (x0, y1), (x1, y1), (x1, y0), (x0, y0)])
    joins = [stairs.end_of(stairs.flights[0]), stairs.flights[1].start]
    for start, end in itertools.pairwise(corners):
        if not _is_at_wall(hall, (start + end) / 2) and not _holds(start, end, joins):
            inwards = _INSET_M * _right_of(start, end)
            along = _INSET_M * (end - start) / math.dist(start, end)
            _railing(model, start + inwards + along, end + inwards - along, top, wood)


def _flight(model: Model, stairs: Staircase, flight: Flight, bottom: float, wood: Paint) -> None:
    aside = stairs.width / 2 * flight.forwards[::-1]

    def across(near: float, far: float) -> Float64:
        return flight.start + np.outer([near, far], flight.forwards) + [-aside, aside]

    for step in range(flight.risers - 1):  # the last riser is the edge of what the flight reaches
        near, top = step * stairs.going, bottom + (step + 1) * stairs.riser
        far = near + stairs.going
        _block(model, wood, across(near - _NOSING_M, far), top - _BOARD_M, top)
        # Each step reaches under the next, so that the flight is closed from below.
        under = max(top - stairs.riser - _BOARD_M, 0)
        _block(model, _PAINTED, across(near, far), under, top - _BOARD_M)
        _block(model, _PAINTED, across(far, far + _BOARD_M), under, top - _BOARD_M)


def _banister(
    model: Model, stairs: Staircase, flight: Flight, bottom: float, aside: Float64, wood: Paint
) -> None:
    """A handrail up one side of the flight, on two balusters for each tread."""
    start = flight.start + (stairs.width / 2 - _INSET_M) * aside
    count, ends = 2 * (flight.risers - 1), []
    for index in range(count):
        treads = (index + 0.5) / 2
        xy = start + treads * stairs.going * flight.forwards
        foot = bottom + math.ceil(treads) * stairs.riser
        top = bottom + (treads + 1) * stairs.riser + RAILING_M
        if index in (0, count - 1):
            _upright(model, wood, xy, _POST_M, foot, top + 0.06)
            ends.append((xy[0], xy[1], top))
        else:
            _upright(model, _PAINTED, xy, _BALUSTER_M, foot, top - 0.015)
    model.rod(wood, ends, 0.028)


def _rim(model: Model, hall: Room, stairs: Staircase, wood: Paint) -> None:
    """The cut edge of the floor, with a railing wherever there is no wall and no step."""
    x, y = stairs.well.T
    clockwise = np.sum(y * np.roll(x, -1) - x * np.roll(y, -1)) > 0
    corners = stairs.well if clockwise else stairs.well[::-1]
    ways = [stairs.end_of(stairs.flights[-1])]
    ways += [hall.stairs_up.flights[0].start] if hall.stairs_up else []
    edges = list(zip(corners, np.roll(corners, -1, axis=0), strict=True))
    outwards = [-_right_of(start, end) for start, end in edges]
    railed = [not _is_at_wall(hall, (a + b) / 2) and not _holds(a, b, ways) for a, b in edges]
    for index, (start, end) in enumerate(edges):
        length = math.dist(start, end)
        axes = ((*(end - start) / length, 0), (0, 0, 1))
        model.add(rectangle(_PAINTED, (*start, 0), axes, [(0, -SLAB_M), (length, 0)]))
        if not railed[index]:
            continue
        # Railings meet at a shared post. A free end stops short, clear of the wall or the way.
        before, after = index - 1, (index + 1) % len(edges)
        along = (end - start) / length
        first = outwards[index] + (outwards[before] if railed[before] else along)
        last = outwards[index] + (outwards[after] if railed[after] else -along)
        ends = start + _INSET_M * first, end + _INSET_M * last
        _railing(model, *ends, 0, wood, last_post=not railed[after])


def _railing(
    model: Model, start: Float64, end: Float64, floor: float, wood: Paint, last_post: bool = True
) -> None:
    """A level railing that runs along x or y."""
    top = floor + RAILING_M + 0.05
    for xy in (start, end) if last_post else (start,):
        _upright(model, wood, xy, _POST_M, floor, top + 0.06)
    for xy in np.linspace(start, end, math.ceil(math.dist(start, end) / _SPACING_M) + 1)[1:-1]:
        _upright(model, _PAINTED, xy, _BALUSTER_M, floor, top - 0.045)
    aside = 0.028 * _right_of(start, end)
    _block(model, wood, np.stack([start - aside, end + aside]), top - 0.045, top)


def _upright(
    model: Model, paint: Paint, xy: Float64, side: float, bottom: float, top: float
) -> None:
    model.box(paint, (side, side, top - bottom), (xy[0], xy[1], bottom))


def _block(model: Model, paint: Paint, corners: Float64, bottom: float, top: float) -> None:
    """A box between two opposite corners in plan, [2, 2]."""
    (width, depth), (x, y) = np.ptp(corners, axis=0), corners.mean(axis=0)
    model.box(paint, (width, depth, top - bottom), (x, y, bottom))


def _right_of(start: Float64, end: Float64) -> Float64:
    x, y = (end - start) / math.dist(start, end)
    return np.array([y, -x])


def _is_at_wall(hall: Room, xy: Float64) -> bool:
    return bool(hall.distance_to_walls(xy[None].astype(np.float32))[0] < 0.01)


def _holds(start: Float64, end: Float64, points: list[Float64]) -> bool:
    """Return whether any of the points lies on the line from start to end."""
    length = math.dist(start, end)
    return any(math.dist(start, xy) + math.dist(xy, end) < length + 1e-6 for xy in points)
