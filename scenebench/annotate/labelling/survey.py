"""Every view's depth and detections, arranged to ask what they say about points in the world."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np

from scenebench.geometry.arrays import Bool, Float32, Float64, Int64
from scenebench.models.detectors.interface import Detection
from scenebench.scene.cameras import Cameras
from scenebench.scene.placement import Placement
from scenebench.space.voxels import over_own_floor_m

_MASK_SIDE = 48
_SAMPLES_A_SIDE = 28
_SLACK_M, _SLACK_PER_M = 0.03, 0.01  # how far behind a depth map a point still counts as shown
_MARGIN, _MARGIN_PIXELS = 0.03, 0.5  # around a box, since its edges are only about right


class Survey:
    """Detections are numbered in the order of their views. Lengths are metres."""

    def __init__(
        self,
        cameras: Cameras,
        placement: Placement,
        seen: Iterable[tuple[Float32, Sequence[Detection]]],
    ) -> None:
        """`seen` has each camera's depth map and detections."""
        self.cameras, self._placement = cameras, placement
        self.every_view = np.arange(len(cameras))
        self._projections = (cameras.K @ cameras.world_to_camera[:, :3]).astype(np.float32)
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
        """Above the floor of their storey, which may lean."""
        return over_own_floor_m(points.astype(np.float64), self._placement)

    def _lift(self, detection: int) -> tuple[Float32, float]:
        """Points on the surfaces that a detection covers, and about how far apart they are."""
        view, (low, high) = self.views[detection], self.boxes[detection].reshape(2, 2)
        step = max(1.0, float(np.sqrt((high - low).prod())) / _SAMPLES_A_SIDE)
        counts = np.ceil((high - low) / step)
        shares = np.stack(np.meshgrid(*((np.arange(n) + 0.5) / n for n in counts)), axis=-1)
        shares = shares[self._masks[detection][*(_MASK_SIDE * shares.T[::-1]).astype(int)].T]
        pixels = (low + shares * (high - low)).astype(int)
        depth_m = self._depths[view, pixels[:, 1], pixels[:, 0]].astype(np.float64)
        pixels, depth_m = pixels[np.isfinite(depth_m)], depth_m[np.isfinite(depth_m)]
        K, rotation = self.cameras.K[view], self.cameras.world_to_camera[view, :3, :3]
        rays = np.insert(pixels + 0.5, 2, 1, axis=1) @ np.linalg.inv(K).T @ rotation
        points = self.cameras[view : view + 1].eyes + rays * depth_m[:, None]
        spacing_m = step * np.median(depth_m) / K[0, 0] if len(points) else 0.0
        return points.astype(np.float32), float(spacing_m)

    def project(self, points: Float32, views: Int64, slack: float = 1) -> tuple[Float32, Bool]:
        """Where each view has each point, [2, V, P], and whether it shows it there, [V, P].

        `slack` scales how far behind the depth map a point may be.
        """
        matrices = self._projections[views]
        x, y, z = (matrices[:, :, :3] @ points.T + matrices[:, :, 3:]).transpose(1, 0, 2)
        pixels = np.stack([x, y]) / np.maximum(z, 1e-4)
        width, height = self.cameras.width, self.cameras.height
        u, v = pixels
        shown = (z > 0.05) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
        rows = np.broadcast_to(views[:, None], shown.shape)[shown]
        depth_m = self._depths[rows, v[shown].astype(np.int32), u[shown].astype(np.int32)]
        shown[shown] = z[shown] * (1 - slack * _SLACK_PER_M) - slack * _SLACK_M < depth_m
        return pixels, shown

    def covers(self, detections: Int64, pixels: Float32) -> Bool:
        """Whether each detection covers its own row of pixels, [2, D, P].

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
    """The part of its box that a detection's mask fills, generously."""
    if detection.mask is None:
        return np.ones((_MASK_SIDE, _MASK_SIDE), bool)
    left, top, right, bottom = map(round, detection.box)
    within = detection.mask[top:bottom, left:right].astype(np.float32)
    patch = cv2.resize(within, (_MASK_SIDE, _MASK_SIDE), interpolation=cv2.INTER_AREA)
    return cv2.dilate(patch, np.ones((3, 3))) > 0.3
