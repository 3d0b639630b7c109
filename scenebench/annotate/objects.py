"""From tracks to objects, each with its own Gaussians and a box."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scenebench.annotate.tracks import (
    FLOOR_M,
    Track,
    ViewDetections,
    parts_of,
    size_of,
    some_of,
    squashed,
    verdicts,
)
from scenebench.core.geometry import Bool, Box, Float32, Float64, Int64, rotation_about_z
from scenebench.core.scene import Scene

_LEAST_GAUSSIANS = 6
_SAME_OBJECT = 0.6  # of their Gaussians in common
_SKIN = 0.35  # of the usual slack in depth, so that a plate does not take in the table's underside
_FUR_M = 0.03  # a trained surface is several Gaussians thick
_TRIM = (0.01, 0.99)
_GAP_M, _GAP_SHARE = 0.04, 0.04
_TIGHT, _LIKING_FOR_WALLS = 1.25, 1.4
_THINNEST_M = 0.005


@dataclass(frozen=True, eq=False)
class Found:
    label: str
    confidence: float
    views: int  # in which it was detected
    box: Box
    gaussians: Int64  # rows of the splat
    skin: Int64  # those of them that the views showed


def find_objects(scene: Scene, observed: ViewDetections, tracks: list[Track]) -> list[Found]:
    """A Gaussian that several tracks claim goes to the smallest: the cup, and not its table."""
    means = scene.file_to_world.apply(scene.gaussians.means).astype(np.float32)
    tree = KDTree(means, balanced_tree=False, compact_nodes=False)
    skins, is_skin = _skins(observed, tracks, means, tree)
    is_free, found = np.ones(len(means), bool), []
    for track in sorted(skins, key=lambda track: size_of(track.points)):
        skin = skins[track][is_free[skins[track]]]
        if len(skin) < _LEAST_GAUSSIANS:
            continue
        skin = skin[_main_part(means[skin])]
        box = upright_box(means[skin])
        if not track.is_flat and observed.heights_m(means[skin]).min() < 1.5 * FLOOR_M:
            box = _down_to_floor(box, float(observed.heights_m(box.center)))
        # Its inside, and the sides that no view showed.
        rest = _rows_around(box.corners(), _FUR_M, tree)
        rest = rest[is_free[rest] & ~is_skin[rest] & (box.distance_to(means[rest]) <= _FUR_M)]
        rows = np.union1d(skin, rest[verdicts(observed, track, means[rest])[0]])
        is_free[rows] = False
        found.append(Found(track.label, track.confidence, len(track.detections), box, rows, skin))
    return found


def _skins(
    observed: ViewDetections, tracks: list[Track], means: Float32, tree: KDTree
) -> tuple[dict[Track, Int64], Bool]:
    """Return the Gaussians shown of each track that repeats no other, and those shown at all."""
    skins: dict[Track, Int64] = {}
    is_skin = np.zeros(len(means), bool)
    for track in tracks:
        reach_m = 0.01 + 0.04 * size_of(track.points)
        rows = _rows_around(track.points, reach_m, tree)
        gaps_m = KDTree(track.points).query(means[rows], distance_upper_bound=reach_m)[0]
        rows = rows[gaps_m < reach_m]
        rows = rows[np.logical_and(*verdicts(observed, track, means[rows], _SKIN))]
        if len(rows) >= _LEAST_GAUSSIANS and not _repeats(track, rows, skins):
            skins[track], is_skin[rows] = rows, True
    return skins, is_skin


def _repeats(track: Track, rows: Int64, skins: dict[Track, Int64]) -> bool:
    """Return whether a track repeats an earlier one, as part of a chair does and a cushion not."""
    for other, its_rows in skins.items():
        shared = np.count_nonzero(rows[np.searchsorted(rows[:-1], its_rows)] == its_rows)
        of_size = min if track.label == other.label else max
        if shared > _SAME_OBJECT * of_size(len(rows), len(its_rows)):
            return True
    return False


def upright_box(points: Float32) -> Box:
    """Fit an upright box to points, [N, 3], to a degree of yaw and without a few strays.

    Of a cupboard only the front and a side may be seen, and a box set askew holds that L as tightly
    as the true one. So among the tight boxes, the one whose sides the points hug wins. A near
    tie, as for anything round, goes to the world's axes, which run along the walls.
    """
    yaws_deg = np.arange(-45, 45)
    turns = np.array([rotation_about_z(yaw) for yaw in np.radians(yaws_deg)])
    plans = some_of(points, 500) @ turns[..., :2]
    lows, highs = np.quantile(plans, _TRIM, axis=1, keepdims=True)
    footprints = (highs - lows).prod(axis=(1, 2))
    gaps = np.minimum(abs(plans - lows), abs(plans - highs)).min(axis=2).mean(axis=1)
    gaps[yaws_deg == 0] /= _LIKING_FOR_WALLS
    rotation = turns[np.where(footprints <= _TIGHT * footprints.min(), gaps, np.inf).argmin()]
    low, high = np.quantile(points @ rotation, _TRIM, axis=0)
    return Box(rotation @ (low + high) / 2, np.maximum(high - low, _THINNEST_M), rotation)


def _down_to_floor(box: Box, centre_height_m: float) -> Box:
    """Extend a box that ends just above the floor, since feet are lost with the floor."""
    gap = np.array([0, 0, centre_height_m - box.size[2] / 2])
    return Box(box.center - gap / 2, box.size + gap, box.rotation)


def _rows_around(points: Float32 | Float64, margin_m: float, tree: KDTree) -> Int64:
    """Return the sorted rows of the Gaussians in a cube that holds the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    rows = tree.query_ball_point((low + high) / 2, (high - low).max() / 2 + margin_m, p=np.inf)
    return np.sort(np.array(rows, np.int64))


def _main_part(points: Float32) -> Bool:
    """Return which points form the main cluster. Depth blurs across gaps, and Gaussians don't."""
    sample = squashed(some_of(points, 1500))
    reach_m = _GAP_M + _GAP_SHARE * size_of(points)
    parts = parts_of(sample, reach_m)
    if np.mean(parts == 0) < 0.5:  # it is sparse all over
        return np.ones(len(points), bool)
    return KDTree(sample[parts == 0]).query(squashed(points))[0] <= reach_m
