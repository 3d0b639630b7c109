"""What a camera can see, on the plan."""

from dataclasses import dataclass

import cv2
import numpy as np

from scenebench.geometry.arrays import Bool, Float64
from scenebench.space.free_space import FreeSpace
from scenebench.space.grid import CELL_M, Grid
from scenebench.trajectories.heights import Height, height_under

RANGE_M = 8.0
_STEPS_M = np.arange(1, round(RANGE_M / CELL_M) + 1) * CELL_M
_EYES_PER_BATCH = 128


@dataclass(frozen=True, eq=False)
class Sight:
    grid: Grid
    opaque: Bool  # [X, Y]
    furnished: Bool  # [X, Y], something stands here that is lower than a wall

    def cast(self, eyes: Float64, yaws: Float64) -> tuple[Float64, Float64]:
        """How far each ray gets, and how many metres of furniture it passes, both [E, R].

        Eyes are [E, 2 or 3] and their rays' directions [E, R].
        """
        depths, furniture = np.empty((2, *yaws.shape))
        for start in range(0, len(eyes), _EYES_PER_BATCH):
            batch = slice(start, start + _EYES_PER_BATCH)
            offsets = unit_vectors(yaws[batch])[:, :, None] * _STEPS_M[:, None]
            cells = self.grid.cells(eyes[batch, None, None, :2] + offsets)
            reached = ~np.logical_or.accumulate(self.opaque[cells], axis=-1)
            depths[batch] = (reached.sum(axis=-1) + 1) * CELL_M
            in_view = reached & (_STEPS_M > 0.9) & (_STEPS_M < 5)
            furniture[batch] = (in_view & self.furnished[cells]).sum(axis=-1) * CELL_M
        return depths, furniture

    def seen(self, eyes: Float64, yaws: Float64, fov_deg: float) -> Bool:
        """The cells, [X, Y], that come into any of these views."""
        fans = yaws[:, None] + np.radians(fov_deg) * np.linspace(-0.5, 0.5, 25)
        depths, _ = self.cast(eyes, fans)
        ends = eyes[:, None, :2] + unit_vectors(fans) * depths[..., None]
        outlines = np.concatenate([eyes[:, None, :2], ends], axis=1)
        seen = np.zeros(self.grid.shape, np.uint8)
        for outline in np.stack(self.grid.cells(outlines)[::-1], axis=-1).astype(np.int32):
            cv2.fillPoly(seen, [outline], (1,))
        return seen.astype(bool)


def sight_at(space: FreeSpace, height: Height) -> Sight:
    eye_level_m = height_under("mid", space.ceiling_m).usual_m

    # A cell's margin closes the gaps that a ray could slip through in a slanting wall.
    def blocked(height_m: float) -> Bool:
        return space.clearance_m[space.layer(height_m)] < CELL_M

    low = np.any([blocked(height_m) for height_m in np.arange(0.35, 1.1, 0.15)], axis=0)
    by_wall = space.clearance_m[space.layer(eye_level_m)] < 0.15
    # A flying camera looks down, under the lintels.
    return Sight(space.grid, blocked(min(height.usual_m, eye_level_m)), low & ~by_wall)


def unit_vectors(yaws: Float64) -> Float64:
    return np.stack([np.cos(yaws), np.sin(yaws)], axis=-1)


def yaw_of(vectors: Float64) -> Float64:
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def wrapped(angles: Float64) -> Float64:
    """The same angles, between -π and π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi
