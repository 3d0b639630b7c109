"""Homes made of axis-aligned slabs, whose true distances have a closed form."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Similarity
from scenebench.core.scene import Placement, Scene, StoredScene


@dataclass
class Home:
    ceiling: float = 2.6
    slabs: list = field(default_factory=list)  # (low corner, high corner)
    rooms: list = field(default_factory=list)  # (x0, y0, x1, y1)

    def add(self, low, high):
        self.slabs.append((np.array(low, float), np.array(high, float)))

    def cover(self, x0, y0, x1, y1, *, roof=True):
        for z in (0, self.ceiling) if roof else (0,):
            self.add((x0, y0, z), (x1, y1, z))

    def wall(self, start, end, opening=None, sill=0.0, lintel=2.05):
        """A wall along x or y. `opening` is a span along it."""
        axis = int(start[0] == end[0])

        def piece(a, b, bottom, top):
            low, high = [*start, bottom], [*end, top]
            low[axis], high[axis] = a, b
            if b > a and top > bottom:
                self.add(low, high)

        a, b = opening or (end[axis], end[axis])
        piece(start[axis], a, 0, self.ceiling)
        piece(b, end[axis], 0, self.ceiling)
        piece(a, b, 0, sill)
        piece(a, b, lintel, self.ceiling)

    def shell(self, width, depth, *, roof=True, **east_opening):
        self.cover(0, 0, width, depth, roof=roof)
        self.wall((0, 0), (width, 0))
        self.wall((0, depth), (width, depth))
        self.wall((0, 0), (0, depth))
        self.wall((width, 0), (width, depth), **east_opening)
        return self

    def distance(self, points):
        lows, highs = (np.array(side)[:, None] for side in zip(*self.slabs, strict=True))
        outside = np.maximum(np.maximum(lows - points, points - highs), 0)
        return np.linalg.norm(outside, axis=-1).min(axis=0)

    def rooms_entered(self, points):
        return [
            bool(((points[:, :2] > (x0, y0)) & (points[:, :2] < (x1, y1))).all(axis=1).any())
            for x0, y0, x1, y1 in self.rooms
        ]

    def gaussians(self, spacing=0.08):
        means, scales = [], []
        for low, high in self.slabs:
            counts = np.maximum(1, np.ceil((high - low) / spacing)).astype(int)
            steps = (high - low) / counts
            for axis in np.flatnonzero([np.delete(steps, axis).all() for axis in range(3)]):
                lines = [low[a] + (np.arange(counts[a]) + 0.5) * steps[a] for a in range(3)]
                lines[axis] = np.unique([low[axis], high[axis]])
                means.append(np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 3))
                scale = np.where(np.arange(3) == axis, 0.002, 0.6 * steps)
                scales.append(np.tile(scale, (len(means[-1]), 1)))
        return blobs(np.concatenate(means), np.concatenate(scales))

    def scene(self, gaussians=None, *, roofed=True, **stored):
        gaussians = self.gaussians() if gaussians is None else gaussians
        ceiling = self.ceiling if roofed else None
        return Scene(
            StoredScene("home", Path("home.ply"), "ply", gaussians, **stored),
            Placement(Similarity(), "user", "user", ceiling_m=ceiling),
        )


def blobs(means, scales, opacity=0.95):
    means = np.asarray(means, np.float32)
    return Gaussians(
        means,
        np.tile(np.float32([1, 0, 0, 0]), (len(means), 1)),
        np.broadcast_to(scales, means.shape).astype(np.float32),
        np.full(len(means), opacity, np.float32),
        np.sin(3 * means)[:, None],
    )


def joined(*parts):
    names = ("means", "quats", "scales", "opacities", "sh")
    return Gaussians(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def two_rooms(door=(1.0, 1.9), lintel=2.05):
    home = Home(rooms=[(0, 0, 4, 3), (4, 0, 6.5, 3)]).shell(6.5, 3)
    home.wall((4, 0), (4, 3), door, lintel=lintel)
    home.add((0.3, 2.2, 0), (1.8, 3, 0.8))
    return home


def random_home(seed):
    """Up to six rooms in two rows, all joined by doors, with a table or a pillar in the large."""
    random = np.random.default_rng(seed)
    xs = np.cumsum([0, *random.uniform(1.5, 4.5, random.integers(1, 4))])
    ys = np.cumsum([0, *random.uniform(1.5, 4.0, random.integers(1, 3))])
    home = Home(ceiling=random.uniform(2.3, 3.1)).shell(xs[-1], ys[-1])

    def door(start, end):
        width = random.uniform(0.7, 1.1)
        left = random.uniform(start + 0.1, end - 0.1 - width)
        return left, left + width

    for i, (x0, x1) in enumerate(pairwise(xs)):
        for j, (y0, y1) in enumerate(pairwise(ys)):
            home.rooms.append((x0, y0, x1, y1))
            if i:
                is_open = j == 0 or random.random() < 0.4
                home.wall((x0, y0), (x0, y1), door(y0, y1) if is_open else None)
            if j:
                home.wall((x0, y0), (x1, y0), door(x0, x1))
            if min(x1 - x0, y1 - y0) > 2.4:
                low = random.uniform((x0 + 0.8, y0 + 0.8), (x1 - 1.4, y1 - 1.4))
                home.add((*low, 0), (*(low + 0.6), random.choice([0.75, home.ceiling])))
    return home
