"""From tracks to objects, each with its own Gaussians and a box."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scenebench.annotate.boxes import down_to_floor, is_same_box, upright_box
from scenebench.annotate.consensus import FLOOR_M
from scenebench.annotate.tracks import (
    Track,
    ViewDetections,
    parts_of,
    size_of,
    some_of,
    squashed,
    verdicts,
)
from scenebench.core.geometry import Bool, Box, Float32, Float64, Int64
from scenebench.core.scene import Scene

LEAST_GAUSSIANS = 6
_SAME_OBJECT = 0.6  # of their Gaussians in common
_SKIN = 0.35  # of the usual slack in depth, so that a plate does not take in the table's underside
FUR_M = 0.03  # a trained surface is several Gaussians thick
_GAP_M, _GAP_SHARE = 0.04, 0.04


@dataclass(frozen=True, eq=False)
class Found:
    label: str
    confidence: float
    views: int  # in which it was detected
    box: Box
    gaussians: Int64  # rows of the splat
    skin: Int64  # those of them that the views showed
    surface: Float32  # [N, 3], in the world
    box_confidence: float | None = None  # that it is one whole object, whatever its name


def find_objects(scene: Scene, observed: ViewDetections, tracks: list[Track]) -> list[Found]:
    """A Gaussian that several tracks claim goes to the smallest: the cup, and not its table."""
    means = scene.file_to_world.apply(scene.gaussians.means).astype(np.float32)
    tree = KDTree(means, balanced_tree=False, compact_nodes=False)
    skins, is_skin = _skins(observed, tracks, means, tree)
    is_free, found = np.ones(len(means), bool), []
    for track in sorted(skins, key=lambda track: size_of(track.points)):
        skin = skins[track][is_free[skins[track]]]
        if len(skin) < LEAST_GAUSSIANS:
            continue
        skin = skin[_main_part(means[skin])]
        box = upright_box(means[skin])
        if not track.is_flat and observed.heights_m(means[skin]).min() < 1.5 * FLOOR_M:
            box = down_to_floor(box, float(observed.heights_m(box.center)) - box.size[2] / 2)
        # Its inside, and the sides that no view showed.
        rest = rows_around(box.corners(), FUR_M, tree)
        rest = rest[is_free[rest] & ~is_skin[rest] & (box.distance_to(means[rest]) <= FUR_M)]
        rows = np.union1d(skin, rest[verdicts(observed, track, means[rest])[0]])
        is_free[rows] = False
        views = len(track.detections)
        found.append(Found(track.label, track.confidence, views, box, rows, skin, means[skin]))
    return _one_box_each(found)


def _one_box_each(found: list[Found]) -> list[Found]:
    """Drop an object whose box is that of a surer one: a table that also passed for a desk."""
    kept: list[Found] = []
    for one in sorted(found, key=lambda one: -one.confidence):
        if not any(is_same_box(one.box, other.box) for other in kept):
            kept.append(one)
    return kept


def _skins(
    observed: ViewDetections, tracks: list[Track], means: Float32, tree: KDTree
) -> tuple[dict[Track, Int64], Bool]:
    """Return the Gaussians shown of each track that repeats no other, and those shown at all."""
    skins: dict[Track, Int64] = {}
    is_skin = np.zeros(len(means), bool)
    for track in tracks:
        reach_m = 0.01 + 0.04 * size_of(track.points)
        rows = rows_around(track.points, reach_m, tree)
        gaps_m = KDTree(track.points).query(means[rows], distance_upper_bound=reach_m)[0]
        rows = rows[gaps_m < reach_m]
        rows = rows[np.logical_and(*verdicts(observed, track, means[rows], _SKIN))]
        if len(rows) >= LEAST_GAUSSIANS and not _repeats(track, rows, skins):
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


def rows_around(points: Float32 | Float64, margin_m: float, tree: KDTree) -> Int64:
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
