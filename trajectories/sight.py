"""What a camera can see, on the plan."""

from dataclasses import dataclass

import cv2
import numpy as np

from scenebench.geometry.arrays import Bool, Float64, UInt8
from scenebench.space.distances import grown
from scenebench.space.free_space import FreeSpace, Storey
from scenebench.space.grid import CELL_M
from scenebench.trajectories.heights import Height, height_under

RANGE_M = 8.0
_STEP_M = 2 * CELL_M
_STEPS_M = np.arange(_STEP_M, RANGE_M, _STEP_M, dtype=np.float32)
_AIR, _FURNITURE, _WALL, _VOID = range(4)
_RAYS_PER_BATCH = 2048


@dataclass(frozen=True, eq=False)
class Rays:
    depth_m: Float64  # [E, R]
    furniture_m: Float64  # [E, R], how much of it each passes at a good distance
    into_void: Bool  # [E, R], it leaves the scene without meeting a wall


@dataclass(frozen=True, eq=False)
class Sight:
    space: FreeSpace
    contents: UInt8  # [storey, X, Y]

    @property
    def opaque(self) -> Bool:
        return self.contents >= _WALL

    def cast(self, eyes: Float64, yaws: Float64) -> Rays:
        """Follow rays from eyes, [E, 3], in their directions, [E, R]."""
        # The storeys lie side by side in one picture. No ray gets past the rim of its own.
        plans = self.contents.reshape(-1, self.contents.shape[2])
        starts = (eyes[:, :2] - self.space.grid.origin) / CELL_M
        starts[:, 0] += self.space.storey_at(eyes) * self.contents.shape[1]
        starts = np.repeat(starts, yaws.shape[1], axis=0)
        directions = unit_vectors(yaws.ravel()) / CELL_M
        depths, furniture, last = np.empty((3, yaws.size))
        for first in range(0, yaws.size, _RAYS_PER_BATCH):
            rays = slice(first, first + _RAYS_PER_BATCH)
            start, direction = (
                part[rays].T[..., None].astype("f4") for part in (starts, directions)
            )
            i, j = start + direction * _STEPS_M
            met = cv2.remap(plans, j, i, cv2.INTER_NEAREST, borderValue=(_VOID,))
            met[:, -1] = _WALL
            ends = (met >= _WALL).argmax(axis=1)
            depths[rays], last[rays] = _STEPS_M[ends], met[np.arange(len(met)), ends]
            in_view = (_STEPS_M > 0.9) & (np.minimum(depths[rays, None], 5) > _STEPS_M)
            furniture[rays] = np.count_nonzero(in_view & (met == _FURNITURE), axis=1) * _STEP_M
        shape = yaws.shape
        return Rays(depths.reshape(shape), furniture.reshape(shape), last.reshape(shape) == _VOID)

    def seen(self, eyes: Float64, yaws: Float64, fov_deg: float) -> Bool:
        """The cells, [storey, X, Y], that come into any of these views."""
        fans = yaws[:, None] + np.radians(fov_deg) * np.linspace(-0.5, 0.5, 25)
        ends = eyes[:, None, :2] + unit_vectors(fans) * self.cast(eyes, fans).depth_m[..., None]
        outlines = np.concatenate([eyes[:, None, :2], ends], axis=1)
        seen = np.zeros(self.contents.shape, np.uint8)
        polygons = np.stack(self.space.grid.cells(outlines)[::-1], axis=-1).astype(np.int32)
        for storey, polygon in zip(self.space.storey_at(eyes), polygons, strict=True):
            cv2.fillPoly(seen[storey], [polygon], (1,))
        return seen.astype(bool)


def sight_at(space: FreeSpace, height: Height) -> Sight:
    eye_level_m = height_under("mid", space.ceiling_m).usual_m
    level_m = min(height.usual_m, eye_level_m)  # a flying camera looks down, under the lintels
    return Sight(space, np.array([_contents(each, level_m, eye_level_m) for each in space.storeys]))


def _contents(storey: Storey, level_m: float, eye_level_m: float) -> UInt8:
    # A cell's margin closes the gaps that a ray could slip through in a slanting wall.
    def blocked(height_m: float) -> Bool:
        return storey.clearance_m[storey.layer(height_m)] < CELL_M

    low = np.any([blocked(height_m) for height_m in np.arange(0.35, 1.1, 0.15)], axis=0)
    by_wall = storey.clearance_m[storey.layer(eye_level_m)] < 0.15
    void = grown(storey.open_edge_at(level_m), 2 * CELL_M)
    kinds = [blocked(level_m) & void, blocked(level_m), low & ~by_wall]
    return np.select(kinds, [_VOID, _WALL, _FURNITURE], _AIR).astype(np.uint8)


def unit_vectors(yaws: Float64) -> Float64:
    return np.stack([np.cos(yaws), np.sin(yaws)], axis=-1)


def yaw_of(vectors: Float64) -> Float64:
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def wrapped(angles: Float64) -> Float64:
    """The same angles, between -π and π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi
