"""Oriented boxes."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import Similarity

_UNIT_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True, eq=False)
class Box:
    center: Float64  # [3]
    size: Float64  # [3], full lengths along the box's axes
    rotation: Float64 = field(default_factory=lambda: np.eye(3))  # [3, 3], axes as columns

    @property
    def volume(self) -> float:
        return float(np.prod(self.size))

    def corners(self) -> Float64:
        """[8, 3]. Bits 2, 1 and 0 of a corner's index pick its side along axes 0, 1 and 2."""
        return np.asarray((_UNIT_CORNERS * self.size) @ self.rotation.T + self.center)

    def distance_to(self, points: ArrayLike) -> Float64:
        """Distance from each point, [..., 3], to the box: 0 inside it."""
        local = (np.asarray(points, np.float64) - self.center) @ self.rotation
        outside = np.maximum(np.abs(local) - self.size / 2, 0)
        return np.asarray(np.linalg.norm(outside, axis=-1))

    def transformed(self, old_to_new: Similarity) -> Box:
        return Box(
            old_to_new.apply(self.center),
            self.size * old_to_new.scale,
            old_to_new.rotation @ self.rotation,
        )
