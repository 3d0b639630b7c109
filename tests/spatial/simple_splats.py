"""Rooms and objects made of rectangles, in metres with +Z up and the floor at 0."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from scenebench.core.gaussians import SH_C0, Gaussians

# The quaternion that turns a Gaussian's thin third axis to x, y or z, and where its others go.
_FACING = {0: ([0.5, 0.5, 0.5, 0.5], [1, 2]), 1: ([0.5, -0.5, -0.5, -0.5], [2, 0])}
_FACING[2] = ([1.0, 0.0, 0.0, 0.0], [0, 1])


def splat(means, scales, quats=(1, 0, 0, 0), opacity=0.95, grey=0.6):
    count = len(means)
    return Gaussians(
        np.asarray(means, np.float32).reshape(count, 3),
        np.broadcast_to(quats, (count, 4)).astype(np.float32),
        np.broadcast_to(scales, (count, 3)).astype(np.float32),
        np.full(count, opacity, np.float32),
        np.full((count, 1, 3), (grey - 0.5) / SH_C0, np.float32),
    )


def joined(*parts):
    fields = ("means", "quats", "scales", "opacities", "sh")
    return Gaussians(*(np.concatenate([getattr(part, name) for part in parts]) for name in fields))


def moved(gaussians, turn, scale=1.0, shift=0.0):
    quats = (turn * Rotation.from_quat(gaussians.quats[:, [1, 2, 3, 0]])).as_quat()
    return replace(
        gaussians,
        means=(scale * turn.apply(gaussians.means.astype(float)) + shift).astype(np.float32),
        quats=quats[:, [3, 0, 1, 2]].astype(np.float32),
        scales=gaussians.scales * np.float32(scale),
    )


def as_points(gaussians):
    """Round Gaussians, whose axes say nothing about the surface."""
    return replace(
        gaussians,
        quats=np.tile(np.float32([1, 0, 0, 0]), (len(gaussians), 1)),
        scales=np.repeat(gaussians.scales.max(axis=1, keepdims=True), 3, axis=1),
    )


def sheet(low, high, step, grey=0.6):
    """A rectangle whose corners agree along one axis."""
    low, size = np.asarray(low, float), np.subtract(high, low)
    quat, (u, v) = _FACING[int(np.argmin(size))]
    counts = np.maximum(np.ceil(size / step), 1).astype(int)
    cells = np.indices(counts).reshape(3, -1).T + 0.5
    pitch = size / counts
    return splat(low + cells * pitch, (0.6 * pitch[u], 0.6 * pitch[v], 0.002), quat, grey=grey)


def block(low, high, step, grey=0.6):
    """The top and the four sides of a box."""
    (x0, y0, z0), (x1, y1, z1) = low, high
    corners = [((x, y0, z0), (x, y1, z1)) for x in (x0, x1)]
    corners += [((x0, y, z0), (x1, y, z1)) for y in (y0, y1)]
    return joined(*(sheet(*pair, step, grey) for pair in [*corners, ((x0, y0, z1), high)]))


def table(x, y, step, size=(1.4, 0.8), height=0.75):
    legs = [
        block((x + dx, y + dy, 0), (x + dx + 0.05, y + dy + 0.05, height), step)
        for dx in (0, size[0] - 0.05)
        for dy in (0, size[1] - 0.05)
    ]
    return joined(sheet((x, y, height), (x + size[0], y + size[1], height), step), *legs)


def bare_room(size=(5.0, 4.0, 2.6), step=0.15, ceiling=True):
    """All of one grey, so that colour says nothing."""
    room = joined(block((0, 0, 0), size, step), sheet((0, 0, 0), (*size[:2], 0), step))
    return room if ceiling else room[room.means[:, 2] < size[2] - 1e-3]


def furnished_room(size=(5.0, 4.0, 2.6), step=0.15, furniture_step=0.06, ceiling=True):
    """With a bed, a table and a wardrobe."""
    x, y, _ = size
    return joined(
        bare_room(size, step, ceiling),
        block((0.05, 0.8, 0), (2.05, 2.4, 0.5), furniture_step),
        table(x - 2, y - 1.4, furniture_step),
        block((x - 1.3, 0.02, 0), (x - 0.1, 0.6, 2.0), furniture_step),
    )


def galley_kitchen(step=0.08):
    """The worktops cover more than the floor that is left, and none is seen under them."""
    room = bare_room((3.0, 2.1, 2.5), step)
    _, y, z = room.means.T
    hidden = (z < 0.9) & ((y < 0.65) | (y > 1.45))
    sides = [(0, 0.65, 0.65), (1.45, 2.1, 1.45)]
    return joined(
        room[~hidden],
        *(sheet((0, near, 0.9), (3, far, 0.9), step) for near, far, _ in sides),
        *(sheet((0, front, 0), (3, front, 0.9), step) for _, _, front in sides),
    )


def hall(size=(18.0, 12.0, 7.0)):
    tables = [table(x, y, 0.1) for x in range(2, 16, 3) for y in range(2, 11, 3)]
    return joined(bare_room(size, 0.3), *tables)


def ball(centre, radius, count=4000):
    directions = np.random.default_rng(1).normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return splat(centre + radius * directions, 2 * radius / np.sqrt(count))


def on_ground(thing, half_width=1.5):
    return joined(thing, sheet((-half_width, -half_width, 0), (half_width, half_width, 0), 0.05))


def degrees_between(first, second):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second)), np.dot(first, second)))
