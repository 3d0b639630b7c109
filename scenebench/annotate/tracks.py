"""Multi-view association: which detections are of one object.

A detection proposes some surface. Seen from the other views, a real object's surface fills other
detections of its label. Those carve away whatever only happened to lie in the first box, and add
the sides that it could not see.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from scenebench.annotate.consensus import FLOOR_M
from scenebench.annotate.detectors import Detection, areas, overlaps
from scenebench.core.cameras import Cameras, project, unproject
from scenebench.core.geometry import Bool, Float32, Float64, Int64
from scenebench.core.results import Progress
from scenebench.core.scene import Placement
from scenebench.spatial.voxels import over_own_floor_m

_MASK_SIDE = 48
_SAMPLES_A_SIDE = 28
_SLACK_M, _SLACK_PER_M = 0.03, 0.01  # how far behind a depth map a point still counts as shown
_MARGIN, _MARGIN_PIXELS = 0.03, 0.5  # around a box, since its edges are only about right

_ROUNDS = 3
_PARTS_TRIED = 3
_LEAST_POINTS = 6
_PROBES, _MOST_POINTS = 300, 1200
_LEAST_FIT, _GOOD_FIT = 0.4, 0.6  # to join a track, and to need no track of its own
_PLAINLY_BETTER = 1.3
_AGREEMENT = 0.8
_LEAST_PIXELS = 16**2  # of a box that a detector could be expected to find


def parts_of(points: Float32, reach_m: float) -> Int64:
    """Return each point's connected part. The largest is 0, the next 1, and so on."""
    pairs = KDTree(points).query_pairs(reach_m, output_type="ndarray")
    graph = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (len(points),) * 2)
    parts = connected_components(graph, directed=False)[1]
    return np.argsort(np.argsort(-np.bincount(parts), kind="stable"))[parts]


def squashed(points: Float32) -> Float32:
    """Shrink heights, so that an object's parts are nearer each other than its neighbours."""
    return points * np.array([1, 1, 0.2], np.float32)


def size_of(points: Float32) -> float:
    """Return the diagonal of their bounds, less any strays."""
    return float(np.linalg.norm(np.ptp(np.quantile(points, [0.02, 0.98], axis=0), axis=0)))


def some_of(points: Float32, count: int) -> Float32:
    if len(points) <= count:
        return points
    return points[np.random.default_rng(0).choice(len(points), count, replace=False)]


class ViewDetections:
    """Every view's depth map and detections, which are numbered in the order of their views."""

    def __init__(
        self,
        cameras: Cameras,
        placement: Placement,
        seen: Iterable[tuple[Float32, Sequence[Detection]]],
    ) -> None:
        """`seen` has each camera's depth map and detections."""
        self.cameras, self._placement = cameras, placement
        self.every_view = np.arange(len(cameras))
        self._projections = cameras.projections.astype(np.float32)
        self._depths = np.empty((len(cameras), cameras.height, cameras.width), np.float16)
        rows = []
        for view, (depth_m, detections) in enumerate(seen):
            self._depths[view] = np.where((depth_m > 0) & (depth_m < 1e3), depth_m, np.inf)
            rows += [(view, one.label, one.score, one.box, _patch(one)) for one in detections]
        views, labels, scores, boxes, masks = zip(*rows, strict=True) if rows else [()] * 5
        self.views: Int64 = np.array(views, np.int64)
        self.labels = np.array(labels, str)
        self.scores: Float64 = np.array(scores)
        self.boxes: Float64 = np.reshape(boxes, (-1, 4))
        self._masks: Bool = np.array(masks, bool)
        self.lift = lru_cache(maxsize=4096)(self._lift)

    def __len__(self) -> int:
        return len(self.views)

    def heights_m(self, points: Float32 | Float64) -> Float64:
        """Return the points' heights over the floor of their storey, which may lean."""
        return over_own_floor_m(points.astype(np.float64), self._placement)

    def _lift(self, detection: int) -> tuple[Float32, float]:
        """Return points on the surfaces that a detection covers, and about their spacing."""
        view, (low, high) = self.views[detection], self.boxes[detection].reshape(2, 2)
        step = max(1.0, float(np.sqrt((high - low).prod())) / _SAMPLES_A_SIDE)
        counts = np.ceil((high - low) / step)
        shares = np.stack(np.meshgrid(*((np.arange(n) + 0.5) / n for n in counts)), axis=-1)
        shares = shares[self._masks[detection][*(_MASK_SIDE * shares.T[::-1]).astype(int)].T]
        pixels = (low + shares * (high - low)).astype(int)
        depth_m = self._depths[view, pixels[:, 1], pixels[:, 0]].astype(np.float64)
        pixels, depth_m = pixels[np.isfinite(depth_m)], depth_m[np.isfinite(depth_m)]
        camera = self.cameras[view : view + 1]
        points = unproject(camera.projections[0], pixels + 0.5, depth_m)
        spacing_m = step * np.median(depth_m) / camera.K[0, 0, 0] if len(points) else 0.0
        return points.astype(np.float32), float(spacing_m)

    def project(self, points: Float32, views: Int64, slack: float = 1) -> tuple[Float32, Bool]:
        """Return each point's pixel in each view, [2, V, P], and whether it shows there, [V, P].

        `slack` scales how far behind the depth map a point may be.
        """
        pixels, z = project(self._projections[views], points)
        pixels = np.moveaxis(pixels, -1, 0)
        width, height = self.cameras.width, self.cameras.height
        u, v = pixels
        shown = (z > 0.05) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
        rows = np.broadcast_to(views[:, None], shown.shape)[shown]
        depth_m = self._depths[rows, v[shown].astype(np.int32), u[shown].astype(np.int32)]
        shown[shown] = z[shown] * (1 - slack * _SLACK_PER_M) - slack * _SLACK_M < depth_m
        return pixels, shown

    def covers(self, detections: Int64, pixels: Float32) -> Bool:
        """Return whether each detection covers its own row of pixels, [2, D, P].

        Where the picture's edge cuts a detection off, it is taken to go on beyond it.
        """
        boxes = self.boxes[detections].astype(np.float32).T[..., None]
        lows, sizes = boxes[:2], boxes[2:] - boxes[:2]
        edges = np.array([self.cameras.width, self.cameras.height], np.float32)[:, None, None]
        shares = (pixels.clip(0, edges) - lows) / sizes
        inside = (abs(shares - 0.5) <= 0.5 + _MARGIN + _MARGIN_PIXELS / sizes).all(axis=0)
        columns, rows = (_MASK_SIDE * shares).clip(0, _MASK_SIDE - 1).astype(np.int32)
        return inside & self._masks[detections[:, None], rows, columns]


def _patch(detection: Detection) -> Bool:
    """Return the part of its box that a detection's mask fills, generously."""
    if detection.mask is None:
        return np.ones((_MASK_SIDE, _MASK_SIDE), bool)
    left, top, right, bottom = map(round, detection.box)
    within = detection.mask[top:bottom, left:right].astype(np.float32)
    patch = cv2.resize(within, (_MASK_SIDE, _MASK_SIDE), interpolation=cv2.INTER_AREA)
    return cv2.dilate(patch, np.ones((3, 3))) > 0.3


@dataclass(frozen=True, eq=False)
class Track:
    label: str
    points: Float32  # [P, 3], on its surface
    is_flat: bool  # whether it lies on the floor as a rug does
    detections: Int64  # at most one from each view
    fits: Float64  # of each detection's box to the outline of the points, from 0 to 1
    chances: Int64  # the views in which it was detected or plainly shown

    @property
    def confidence(self) -> float:
        """The share of its chances that were taken. One more is counted, since two prove little."""
        return len(self.detections) / (len(self.chances) + 1)

    @property
    def support(self) -> float:
        """How well the detections fit. Loose fits, as of two chairs taken for one, count little."""
        return float((self.fits**3).sum())


def find_tracks(observed: ViewDetections, progress: Progress) -> list[Track]:
    """Return everything that two or more views agree on, the best supported first."""
    is_explained, tracks = np.zeros(len(observed), bool), []
    advance = progress("Merging detections", len(observed))
    for seed in _best_first(observed):
        if not is_explained[seed] and (track := _grow(observed, seed)):
            is_explained[track.detections[track.fits > _GOOD_FIT]] = True
            tracks.append(track)
        advance()
    is_taken, kept = np.zeros(len(observed), bool), []
    for track in sorted(tracks, key=lambda track: -track.support):
        is_own = ~is_taken[track.detections]
        if is_own.sum() >= 2 and is_own.mean() > 0.5:
            is_taken[track.detections] = True
            own = replace(track, detections=track.detections[is_own], fits=track.fits[is_own])
            kept.append(own)
    return kept


def verdicts(
    observed: ViewDetections, track: Track, points: Float32, slack: float = 1
) -> tuple[Bool, Bool]:
    """Return which points the track's detections cover wherever shown, and which are shown."""
    pixels, shown = observed.project(points, observed.views[track.detections], slack)
    covered = observed.covers(track.detections, pixels)
    is_held = (covered & shown).sum(axis=0) >= _AGREEMENT * shown.sum(axis=0)
    # A hidden point may be outside a box and still be the object's, but not outside most.
    is_held &= covered.mean(axis=0) > 0.5
    is_held &= (observed.heights_m(points) < FLOOR_M) == track.is_flat
    return is_held, np.asarray(shown.any(axis=0))


def _best_first(observed: ViewDetections) -> Int64:
    """Order the detections, with large, confident and uncut ones first."""
    edges = 0.98 * np.array([observed.cameras.width, observed.cameras.height])
    is_cut = ((observed.boxes[:, :2] < 0.02 * edges) | (observed.boxes[:, 2:] > edges)).any(axis=1)
    return np.lexsort((-observed.scores * areas(observed.boxes) ** 0.25, is_cut))


def _grow(observed: ViewDetections, seed: int) -> Track | None:
    track = max(_proposals(observed, seed), key=lambda track: track.support, default=None)
    for _ in range(_ROUNDS):
        if track is None or len(track.detections) < 2:
            return None
        before = track.detections
        points = np.concatenate([observed.lift(detection)[0] for detection in before])
        points = some_of(points, 3 * _MOST_POINTS)
        is_held, is_shown = verdicts(observed, track, points)
        track = _body(observed, track, some_of(points[is_held & is_shown], _MOST_POINTS))
        if track is not None and np.array_equal(before, track.detections):
            break
    return track if track is not None and len(track.detections) >= 2 else None


def _proposals(observed: ViewDetections, seed: int) -> list[Track]:
    """Return the seed's largest connected surfaces that other views give the same label."""
    label, (points, spacing_m) = str(observed.labels[seed]), observed.lift(seed)
    if len(points) < _LEAST_POINTS:
        return []
    views = _views_of(observed, points)
    pixels, shown = observed.project(points, views)
    alike = np.flatnonzero((observed.labels == label) & np.isin(observed.views, views))
    rows = np.searchsorted(views, observed.views[alike])
    covered = np.zeros_like(shown)
    np.logical_or.at(covered, rows, observed.covers(alike, pixels[:, rows]))
    share = (covered & shown).sum(axis=0) / (shown.sum(axis=0) + 2)
    points = points[share >= 0.6 * np.quantile(share, 0.95)]
    found = []
    for is_flat in (False, True):
        level = points[(observed.heights_m(points) < FLOOR_M) == is_flat]
        parts = parts_of(level, 3 * spacing_m)
        for part in range(1 if is_flat else _PARTS_TRIED):
            track = _matched(observed, label, level[parts == part], is_flat)
            if track is not None and seed in track.detections:
                found.append(track)
    return found


def _matched(observed: ViewDetections, label: str, points: Float32, is_flat: bool) -> Track | None:
    """Return a track of these points, with the best-fitting detection from each view."""
    if len(points) < _LEAST_POINTS:
        return None
    views = _views_of(observed, points)
    pixels, shown = observed.project(some_of(points, _PROBES), views)
    lows = np.where(shown, pixels, np.inf).min(axis=2) - 0.5
    highs = np.where(shown, pixels, -np.inf).max(axis=2) + 0.5
    outlines = np.concatenate([lows, highs]).T.astype(np.float64)
    alike = np.flatnonzero((observed.labels == label) & np.isin(observed.views, views))
    fits = overlaps(observed.boxes[alike], outlines[np.searchsorted(views, observed.views[alike])])
    order = np.argsort(-fits, kind="stable")[: np.count_nonzero(fits >= _LEAST_FIT)]
    best = order[np.unique(observed.views[alike[order]], return_index=True)[1]]
    is_plain = (shown.mean(axis=1) > 0.5) & (areas(outlines) >= _LEAST_PIXELS)
    chances = np.union1d(views[is_plain], observed.views[alike[best]])
    return Track(label, points, is_flat, alike[best], fits[best], chances)


def _views_of(observed: ViewDetections, points: Float32) -> Int64:
    _, shown = observed.project(some_of(points, 40), observed.every_view)
    return np.flatnonzero(shown.any(axis=1))


def _body(observed: ViewDetections, track: Track, points: Float32) -> Track | None:
    """Keep the track's largest cluster, and others only if its detections plainly hold them."""
    if len(points) < _LEAST_POINTS:
        return None
    parts = parts_of(squashed(points), 0.06 * size_of(points))
    is_large = np.bincount(parts)[parts] >= 0.05 * np.count_nonzero(parts == 0)
    main = _matched(observed, track.label, points[parts == 0], track.is_flat)
    if main is None or not parts[is_large].any():
        return main
    whole = _matched(observed, track.label, points[is_large], track.is_flat)
    return whole if whole and whole.support > _PLAINLY_BETTER * main.support else main
