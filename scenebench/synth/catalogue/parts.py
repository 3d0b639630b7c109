"""Pieces that several categories share."""

import itertools
import math

import numpy as np

from scenebench.core.geometry import Float64, Similarity
from scenebench.synth.modelling import artwork
from scenebench.synth.modelling.model import ORIGIN, Model, Point, as_pose, pose
from scenebench.synth.modelling.primitives import disc, sheet
from scenebench.synth.modelling.surfaces import Paint, printed
from scenebench.synth.style import STEEL, Style

SIDES = (-1, 1)


def legs(
    model: Model,
    paint: Paint,
    spread: tuple[float, float],
    height: float,
    radius: float,
    splay: float | None = 0.0,
) -> None:
    """Add four legs this far apart at the top: round and splayed, or square with no `splay`."""
    for side_x, side_y in itertools.product(SIDES, SIDES):
        x, y = side_x * spread[0] / 2, side_y * spread[1] / 2
        if splay is None:
            model.box(paint, (2 * radius, 2 * radius, height), (x, y, 0))
        else:
            foot = (x + side_x * splay, y + side_y * splay, 0)
            model.rod(paint, [foot, (x, y, height)], 0.62 * radius, taper=1 / 0.62)


def fronts(
    model: Model,
    paint: Paint,
    handles: Paint,
    size: tuple[float, float],
    at: Point,
    grid: tuple[int, int],
    handle_share: float = 0.5,
) -> None:
    """Add columns by rows of doors or drawers before the plane through `at`.

    Those wider than tall are drawers. Doors have their handle `handle_share` of the way up.
    """
    width, height = size[0] / grid[0], size[1] / grid[1]
    model.box(paint.plain().darker(0.7), (size[0] - 0.01, 0.004, size[1] - 0.01), _up(at, 0.005))
    for column, row in itertools.product(range(grid[0]), range(grid[1])):
        x, y, z = at[0] - size[0] / 2 + (column + 0.5) * width, at[1], at[2] + row * height
        model.box(paint, (width - 0.012, 0.02, height - 0.012), (x, y - 0.01, z + 0.006))
        if width > 1.25 * height:
            length = min(0.16, 0.4 * width)
            model.box(handles, (length, 0.022, 0.014), (x, y - 0.031, z + 0.6 * height))
        else:
            x += (width / 2 - 0.05) * (-1 if column % 2 else 1)
            length = min(0.26, 0.22 * height)
            spot = (x, y - 0.031, z + handle_share * height - length / 2)
            model.box(handles, (0.014, 0.022, length), spot)


def _up(point: Point, height: float) -> Point:
    return (point[0], point[1], point[2] + height)


def pillow(model: Model, paint: Paint, size: Point, at: Similarity) -> None:
    """A stuffed square with pointed corners, standing on its edge."""
    width, depth, height = size
    steps = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 11))
    u, v = np.meshgrid(steps, steps, indexing="ij")
    bulge = (np.maximum(1 - u**2, 0) * np.maximum(1 - v**2, 0)) ** 0.42
    x, z = u * (0.92 + 0.08 * v**2) * width / 2, (1 + v * (0.92 + 0.08 * u**2)) * height / 2
    half = sheet(paint, np.stack([x, -bulge * depth / 2, z], axis=-1), two_sided=False)
    model.add(half, at)
    model.add(half, at @ pose(turn=180))


def arc(center: Point, radius: float, start: float, end: float, axis: str = "x") -> list[Point]:
    """Return points on an upright circle along this axis. 0 degrees is level, 90 the top."""
    x, y, z = center
    angles = np.radians(np.linspace(start, end, 2 + int(abs(end - start) / 36)))
    steps = [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]
    return [(x + s, y, z + up) if axis == "x" else (x, y + s, z + up) for s, up in steps]


def tap(model: Model, paint: Paint, at: Point, height: float) -> None:
    """A swan neck that pours towards the front."""
    x, y, z = at
    radius = 0.28 * height
    model.cylinder(paint, 0.024, 0.05, at)
    model.rod(paint, [at, *arc((x, y - radius, z + height - radius), radius, 0, 190, "y")], 0.012)
    model.rod(paint, [(x, y, z + 0.035), (x + 0.07, y, z + 0.06)], 0.007)


def frame(
    model: Model, paint: Paint, size: Point, bar: float, at: Point | Similarity = ORIGIN
) -> None:
    """Add four bars round an upright opening of this width and height."""
    width, depth, height = size
    for side in SIDES:
        model.box(paint, (bar, depth, height), as_pose(at) @ pose((side * (width + bar) / 2, 0, 0)))
    for z in (-bar, height):
        model.box(paint, (width + 2 * bar, depth, bar), as_pose(at) @ pose((0, 0, z)))


def basin(
    model: Model,
    rim: Paint,
    bowl: Paint,
    size: Point,
    hollow: tuple[float, float],
    top: float,
    depth: float,
) -> None:
    """A slab of this size whose upper face is at `top`, with a rectangular bowl sunk into it."""
    (width, length, thick), (across, along) = size, hollow
    for side in SIDES:
        x, y = side * (width + across) / 4, side * (length + along) / 4
        model.box(rim, (width, (length - along) / 2, thick), (0, y, top - thick))
        model.box(rim, ((width - across) / 2, along, thick), (x, 0, top - thick))
    steps = np.array([-1, -0.93, -0.82, -0.6, 0, 0.6, 0.82, 0.93, 1])
    u, v = np.meshgrid(steps, steps, indexing="ij")
    z = top - 0.004 - depth * ((1 - u**8) * (1 - v**8)) ** 0.6
    model.sheet(bowl, np.stack([u * (across / 2 - 0.004), v * (along / 2 - 0.004), z], axis=-1))
    model.cylinder(STEEL.darker(0.4), 0.022, 0.006, (0, 0, top - depth - 0.004))


def gathered(style: Style, width: float, length: float) -> Float64:
    """Return a grid of cloth that hangs in folds."""
    folds = round(width / 0.11)
    u, v = np.meshgrid(np.linspace(0, 1, 8 * folds + 1), np.linspace(0, 1, 5), indexing="ij")
    phase = 2 * np.pi * folds * u + 0.7 * np.sin(7 * u + style.between(0, 6)) * (1 - v)
    x, y = (u - 0.5) * width * (1 - 0.08 * v), (0.03 - 0.008 * v) * np.sin(phase)
    return np.stack([x, y, length * v], axis=-1)


def clock_face(model: Model, style: Style, rim: Paint, radius: float, at: Similarity) -> None:
    """A dial in an open drum that stands on the origin of `at`."""
    inner = 0.88 * radius
    model.lathe(rim, [(radius, 0), (radius, 0.022)], at)
    model.lathe(rim, [(radius, 0.022), (radius, 0.04), (inner, 0.04), (inner, 0.024)], at)
    dial = disc(printed(artwork.dial(style.rng)), inner)
    model.add(dial, at @ pose((0, 0, 0.026)))
