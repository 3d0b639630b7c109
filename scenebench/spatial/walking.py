"""Where a person gets to on foot: across each floor, and up the stairs between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from scenebench.core.geometry import Bool, Float32, Int32, Int64
from scenebench.core.scene import StoreyHeights
from scenebench.spatial.free_space import Ways
from scenebench.spatial.grid import CELL_M, grown, layer_at

# A walker steps over what is low, squeezes sideways through a gap, and stoops.
_STEP_M = 0.25
_KNEE_M = 0.5
_HEAD_M = 1.4
_HALF_WIDTH_M = 0.15
_REACH_M = 0.2  # how far to the side of its feet it holds the camera

_SLAB_M = 0.45  # how far under an upper floor its support may be: a glossy one leaves holes
_FIRST_STAIR_M = 0.45  # the lowest step passes for floor, so stairs begin at the second
_HIGHEST_PLATFORM_M = 1.2
_LEAST_PLATFORM_M2 = 6.0  # more than a bed
_LANDING_M = 0.6
_RAMP_ROUNDS = 40


@dataclass(frozen=True, eq=False)
class _Flight:
    """Raised ground that leads somewhere: a staircase, or a floor a few steps up."""

    storey: int  # the one that it rises from
    heights_m: Float32  # [X, Y] over that floor, with its landings; NaN elsewhere
    joins: Int64  # the patches of floor that it meets


def ways_on_foot(
    solid: Bool, known: Sequence[Bool], levels: Sequence[StoreyHeights], *, climbs: bool = True
) -> list[Ways]:
    """Return for each storey its largest floor, and all that stairs join to one.

    Args:
        solid: [Z, X, Y], from the lowest floor up.
        known: Each storey's observed columns.
        levels: Each storey's floor and ceiling.
        climbs: Whether to look for stairs.
    """
    patches, count = [], 0
    for columns, level in zip(known, levels, strict=True):
        numbers, found = ndimage.label(columns & room_to_stand(solid, level))
        patches.append(np.where(numbers > 0, numbers + count, 0).astype(np.int32))
        count += found
    flights = [
        flight
        for storey in range(len(levels) if climbs else 0)
        for flight in _flights(solid, patches, levels, storey)
    ]
    reached = _reached(patches, flights, count)

    ways = []
    used = [flight for flight in flights if reached[flight.joins].any()]
    for storey, numbers in enumerate(patches):
        stairs_m = np.full(numbers.shape, np.nan, np.float32)
        for flight in used:
            if flight.storey == storey:
                stairs_m = np.fmax(stairs_m, _ramp(flight.heights_m))
        floor = reached[numbers]
        ways.append(Ways(grown(floor, _REACH_M), _widened(stairs_m), (numbers > 0) & ~floor))
    return ways


def room_to_stand(solid: Bool, level: StoreyHeights) -> Bool:
    """Return the cells, [X, Y], of one floor with something underfoot and nothing in the way."""
    floor = layer_at(level.floor_m)
    step, knee, head = (floor + layer_at(m) for m in (_STEP_M, _KNEE_M, _head_m(level)))
    supported = solid[max(0, floor - layer_at(_SLAB_M)) : step + 1].any(axis=0)
    at_body = grown(np.asarray(solid[knee : head + 1].any(axis=0)), _HALF_WIDTH_M)
    return np.asarray(supported & ~solid[step + 1 : knee].any(axis=0) & ~at_body)


def _head_m(level: StoreyHeights) -> float:
    return min(_HEAD_M, 0.7 * (level.ceiling_m or np.inf))


def _flights(
    solid: Bool, patches: Sequence[Int32], levels: Sequence[StoreyHeights], storey: int
) -> list[_Flight]:
    floor, *above = (layer_at(level.floor_m) for level in levels[storey : storey + 2])
    first = floor + layer_at(_STEP_M) + 1
    last = above[0] - 1 if above else floor + layer_at(_HIGHEST_PLATFORM_M)
    treads = _treads(solid, first, last, _head_m(levels[storey]))
    # Two treads are neighbours if one reaches the other's layer within a step.
    within_a_step = _any_ahead(treads[::-1], 0, layer_at(_STEP_M))[::-1]
    runs = ndimage.label(within_a_step)[0] * treads
    areas_m2 = np.bincount(runs[treads], minlength=1) * CELL_M**2

    flights = []
    rise_m = (above[0] - floor) * CELL_M if above else np.inf
    for number, window in enumerate(ndimage.find_objects(runs), start=1):
        bottom_m, top_m = ((first - floor + k) * CELL_M for k in (window[0].start, window[0].stop))
        climbs = top_m >= rise_m - _FIRST_STAIR_M
        if bottom_m > _FIRST_STAIR_M or not (climbs or areas_m2[number] >= _LEAST_PLATFORM_M2):
            continue
        k, i, j = np.nonzero(runs == number)
        heights_m = np.full(solid.shape[1:], np.nan, np.float32)
        heights_m[i, j] = (first - floor + k) * CELL_M
        ends = [(patches[storey], 0.0)] + ([(patches[storey + 1], rise_m)] if climbs else [])
        flights.append(_Flight(storey, *_with_landings(heights_m, ends)))
    return flights


def _treads(solid: Bool, first: int, last: int, head_m: float) -> Bool:
    """Return the top surfaces in these layers on which there is room to stand."""
    knee, head, count = layer_at(_KNEE_M), layer_at(head_m), last - first
    solid = solid[first : last + head]
    at_body = _any_ahead(solid, knee, head)[:count]
    treads = solid[:count] & ~_any_ahead(solid, 1, knee)[:count] & ~at_body
    for layer in np.flatnonzero(treads.any(axis=(1, 2))):
        treads[layer] &= ~grown(at_body[layer], _HALF_WIDTH_M)
    return treads


def _any_ahead(volume: Bool, nearest: int, furthest: int) -> Bool:
    """Return whether any voxel is set from `nearest` to `furthest` layers on."""
    found = np.zeros_like(volume)
    for ahead in range(nearest, min(furthest + 1, len(volume))):
        found[: len(volume) - ahead] |= volume[ahead:]
    return found


def _with_landings(
    heights_m: Float32, ends: Sequence[tuple[Int32, float]]
) -> tuple[Float32, Int64]:
    """Carry a flight a little way on to the floors at its ends, and say which those are."""
    joins = []
    for numbers, floor_m in ends:
        end = np.abs(heights_m - floor_m) <= _FIRST_STAIR_M + 1e-3
        vacant = (numbers > 0) & np.isnan(heights_m)
        landing = ndimage.binary_dilation(end, iterations=layer_at(_LANDING_M), mask=vacant) & ~end
        heights_m = np.where(landing, np.float32(floor_m), heights_m)
        joins.append(np.unique(numbers[landing]))
    return heights_m, np.concatenate(joins).astype(np.int64)


def _reached(patches: Sequence[Int32], flights: Sequence[_Flight], count: int) -> Bool:
    """Return whether each patch of floor is toured. Number 0 is no patch."""
    links = sparse.lil_array((count + 1, count + 1))
    for flight in flights:
        links[flight.joins[:-1], flight.joins[1:]] = 1
    _, part_of = csgraph.connected_components(links, directed=False)
    largest = [np.bincount(part_of[n[n > 0]]).argmax() for n in patches if n.any()]
    return np.isin(part_of, largest)


def _ramp(heights_m: Float32) -> Float32:
    """Smooth steps into a slope, keeping flights that lie side by side apart."""
    i, j = np.nonzero(~np.isnan(heights_m))
    ramp = np.pad(heights_m, 1, constant_values=np.nan)
    around = i + 1 + np.array([[-1], [1], [0], [0]]), j + 1 + np.array([[0], [0], [-1], [1]])
    joined = np.abs(ramp[around] - heights_m[i, j]) <= _FIRST_STAIR_M + 1e-3
    for _ in range(_RAMP_ROUNDS):
        own = ramp[i + 1, j + 1]
        ramp[i + 1, j + 1] += np.where(joined, ramp[around] - own, 0).sum(axis=0) / 5
    return ramp[1:-1, 1:-1]


def _widened(heights_m: Float32) -> Float32:
    if (off := np.isnan(heights_m)).all():
        return heights_m
    apart, nearest = ndimage.distance_transform_edt(off, return_indices=True)
    return np.where(apart * CELL_M <= _REACH_M, heights_m[*nearest], np.float32(np.nan))
