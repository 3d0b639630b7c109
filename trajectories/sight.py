"""What a camera can see, on the plan."""

from dataclasses import dataclass

import cv2
import numpy as np

from scenebench.geometry.arrays import Bool, Float64
from scenebench.space.free_space import FreeSpace
from scenebench.space.grid import CELL_M
from scenebench.trajectories.heights import Height, height_under

RANGE_M = 8.0
_STEP_M = 2 * CELL_M
_STEPS_M = np.arange(_STEP_M, RANGE_M, _STEP_M, dtype=np.float32)
_RAYS_PER_BATCH = 2048


@dataclass(frozen=True, eq=False)
class Sight:
    space: FreeSpace
    opaque: Bool  # [storey, X, Y]

    def depth_m(self, eyes: Float64, yaws: Float64) -> Float64:
        """How far eyes, [E, 3], see in their directions, [E, R]."""
        # The storeys lie side by side in one picture. No ray gets past the rim of its own.
        plans = self.opaque.view(np.uint8).reshape(-1, self.opaque.shape[2])
        starts = (eyes[:, :2] - self.space.grid.origin) / CELL_M
        starts[:, 0] += self.space.storey_at(eyes) * self.opaque.shape[1]
        starts = np.repeat(starts, yaws.shape[1], axis=0)
        directions = unit_vectors(yaws.ravel()) / CELL_M
        depths = np.empty(yaws.size)
        for first in range(0, yaws.size, _RAYS_PER_BATCH):
            rays = slice(first, first + _RAYS_PER_BATCH)
            start, direction = (
                part[rays].T[..., None].astype("f4") for part in (starts, directions)
            )
            i, j = start + direction * _STEPS_M
            met = cv2.remap(plans, j, i, cv2.INTER_NEAREST, borderValue=(1,))
            met[:, -1] = 1
            depths[rays] = _STEPS_M[met.argmax(axis=1)]
        return depths.reshape(yaws.shape)

    def seen(self, eyes: Float64, yaws: Float64, fov_deg: float) -> Bool:
        """The cells, [storey, X, Y], that come into any of these views."""
        fans = yaws[:, None] + np.radians(fov_deg) * np.linspace(-0.5, 0.5, 25)
        ends = eyes[:, None, :2] + unit_vectors(fans) * self.depth_m(eyes, fans)[..., None]
        outlines = np.concatenate([eyes[:, None, :2], ends], axis=1)
        seen = np.zeros(self.opaque.shape, np.uint8)
        polygons = np.stack(self.space.grid.cells(outlines)[::-1], axis=-1).astype(np.int32)
        for storey, polygon in zip(self.space.storey_at(eyes), polygons, strict=True):
            cv2.fillPoly(seen[storey], [polygon], (1,))
        return seen.astype(bool)


def sight_at(space: FreeSpace, height: Height) -> Sight:
    eye_level_m = height_under("mid", space.ceiling_m).usual_m
    level_m = min(height.usual_m, eye_level_m)  # a flying camera looks down, under the lintels
    # A cell's margin closes the gaps that a ray could slip through in a slanting wall.
    clearance_m = np.array([each.clearance_m[each.layer(level_m)] for each in space.storeys])
    return Sight(space, clearance_m < CELL_M)


def unit_vectors(yaws: Float64) -> Float64:
    return np.stack([np.cos(yaws), np.sin(yaws)], axis=-1)


def yaw_of(vectors: Float64) -> Float64:
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def wrapped(angles: Float64) -> Float64:
    """The same angles, between -π and π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi
