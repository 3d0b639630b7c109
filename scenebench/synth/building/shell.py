"""Floor, ceiling and walls, with their skirting boards and door frames."""

import itertools
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from scenebench.synth.building.room import WALL_M, Opening, Room, Wall
from scenebench.synth.building.stairs import Staircase
from scenebench.synth.modelling import textures
from scenebench.synth.modelling.model import Model
from scenebench.synth.modelling.primitives import rectangle
from scenebench.synth.modelling.surfaces import Paint, Surfaces, joined, mix, rgb
from scenebench.synth.style import TRIM, Style

SKIRTING_M = 0.016
FRAME_M = 0.075

_WOODWORK = replace(TRIM, glow=0.15)
_X, _Y, _Z = np.eye(3)

Bands = list[tuple[float, Paint]]  # from the floor up: where each paint ends
_Rectangle = tuple[tuple[float, float], tuple[float, float]]  # its low and its high corner


def build_shell(room: Room, style: Style, splashed: Collection[Wall]) -> Surfaces:
    """Return the `splashed` walls, behind a sink or a stove, are tiled."""
    ceiling = Paint(rgb("f6f4ef"))
    floor = _floor_paint(room, style)
    parts = []
    for strip in _strips(room):
        for piece in _around_well(strip, room.stairs_down):
            parts.append(rectangle(floor, (0, 0, 0), (_X, _Y), piece))
        for (x0, y0), (x1, y1) in _around_well(strip, room.stairs_up):
            parts.append(rectangle(ceiling, (0, 0, room.height), (_Y, _X), [(y0, x0), (y1, x1)]))
    for wall, bands in zip(room.walls, _wall_bands(room, style, splashed), strict=True):
        parts.append(_wall(wall, bands, style).transformed(wall.wall_to_world))
    return joined(parts)


def _strips(room: Room) -> list[_Rectangle]:
    """Rectangles that together cover the outline."""
    starts, ends = room.corners, np.roll(room.corners, -1, axis=0)
    strips = []
    for x0, x1 in itertools.pairwise(np.unique(starts[:, 0].round(6))):
        middle = (x0 + x1) / 2
        crossing = (starts[:, 0] < middle) != (ends[:, 0] < middle)
        ys = np.r_[starts[crossing, 1], ends[crossing, 1]]
        strips.append(((x0, ys.min()), (x1, ys.max())))
    return strips


def _around_well(strip: _Rectangle, stairs: Staircase | None) -> list[_Rectangle]:
    """Rectangles that cover the strip, but for the stairwell."""
    if stairs is None:
        return [strip]
    holes = np.array(stairs.footprint)
    xs, ys = (np.unique(lines.round(6)) for lines in np.concatenate([strip, *holes]).T)
    pieces = []
    for (x0, x1), (y0, y1) in itertools.product(itertools.pairwise(xs), itertools.pairwise(ys)):
        middle = ((x0 + x1) / 2, (y0 + y1) / 2)
        if not ((holes[:, 0] < middle) & (middle < holes[:, 1])).all(axis=1).any():
            pieces.append(((x0, y0), (x1, y1)))
    return pieces


def _floor_paint(room: Room, style: Style) -> Paint:
    rng = style.rng
    if not room.is_wet and (room.kind != "kitchen" or rng.random() < 0.35):
        return style.floorboards
    if rng.random() < 0.35:
        dark = rgb(rng.choice(["4b5054", "7d8f8a", "a9765c", "66788c"]))
        return Paint(rgb("e9e5dc"), texture=textures.chequerboard(0.35), second=dark)
    tile = rgb(rng.choice(["cfc9bf", "a8a9a6", "b08468", "ddd6c8", "74797c"]))
    side = rng.choice([0.35, 0.45, 0.6])
    return Paint(tile, texture=textures.tiles(side, side), second=mix(tile, rgb("4a4540"), 0.55))


def _wall_bands(room: Room, style: Style, splashed: Collection[Wall]) -> list[Bands]:
    rng, top = style.rng, room.height
    pale, deep = Paint(style.pale_wall()), Paint(style.deep_wall())
    if room.is_wet or splashed:
        tile = mix(deep.base, rgb("ffffff"), rng.choice([0.1, 0.4, 0.9]))
        grout = rgb("f4f2ec" if sum(tile) < 2.1 else "999996")
        texture = textures.tiles(*rng.choice([(0.4, 0.2), (0.24, 0.24), (0.6, 0.3)]))
        tiled = Paint(tile, texture=texture, second=grout, gloss=0.15)
        if room.is_wet:
            return [[(1.2, tiled), (top, pale)] for _ in room.walls]
        tiled = replace(tiled, texture=textures.tiles(0.3, 0.15, staggered=True))
        splashback = [(0.9, pale), (1.5, tiled), (top, pale)]
        return [splashback if wall in splashed else [(top, pale)] for wall in room.walls]
    scheme = rng.choice(["feature", "feature", "feature", "striped", "dado", "tinted"])
    if scheme == "dado":
        return [[(1.0, deep), (top, pale)] for _ in room.walls]
    if scheme == "tinted":
        return [[(top, Paint(mix(deep.base, pale.base, 0.55)))] for _ in room.walls]
    if scheme == "striped":
        stripes = textures.pattern("striped", 0.24)
        deep = Paint(mix(deep.base, pale.base, 0.45), texture=stripes, second=pale.base)
    feature = max(room.walls, key=lambda wall: wall.length - 2 * len(wall.openings))
    return [[(top, deep if wall is feature else pale)] for wall in room.walls]


def _wall(wall: Wall, bands: Bands, style: Style) -> Surfaces:
    model = Model("wall")
    height = bands[-1][0]
    openings = sorted(wall.openings, key=lambda opening: opening.middle)

    def plaster(x0: float, x1: float, z0: float, z1: float) -> None:
        for top, paint in bands:
            if min(top, z1) > z0:
                model.add(rectangle(paint, (0, 0, 0), (_X, _Z), [(x0, z0), (x1, min(top, z1))]))
                z0 = top

    def moulding(x0: float, x1: float, z: float, depth: float, tall: float) -> None:
        model.box(_WOODWORK, (x1 - x0, depth, tall), ((x0 + x1) / 2, -depth / 2, z))

    for x0, x1 in _between(openings, wall.length, 0):
        plaster(x0, x1, 0, height)
        if len(bands) == 2 and bands[0][1].texture is None:
            moulding(x0, x1, bands[0][0] - 0.015, 0.012, 0.03)
    for x0, x1 in _between([o for o in openings if o.kind == "doorway"], wall.length, FRAME_M):
        moulding(x0, x1, 0, SKIRTING_M, 0.11)
    for opening in openings:
        x0, x1 = opening.middle - opening.width / 2, opening.middle + opening.width / 2
        plaster(x0, x1, 0, opening.bottom)
        plaster(x0, x1, opening.top, height)
        if opening.kind == "doorway":
            _door_frame(model, x0, x1, opening.top, style.floorboards.plain().darker(0.2))
    return model.surfaces


def _between(openings: list[Opening], length: float, margin: float) -> list[tuple[float, float]]:
    ends = [o.middle + side * (o.width / 2 + margin) for o in openings for side in (-1, 1)]
    return list(zip([0, *ends[1::2]], [*ends[::2], length], strict=True))


def _door_frame(model: Model, x0: float, x1: float, top: float, threshold: Paint) -> None:
    """The half of it that is on this room's side of the wall."""
    depth = WALL_M / 2
    for x in (x0 - FRAME_M / 2, x1 + FRAME_M / 2):
        model.box(_WOODWORK, (FRAME_M, depth + 0.022, top), (x, (depth - 0.022) / 2, 0))
    size = (x1 - x0 + 2 * FRAME_M, depth + 0.022, FRAME_M)
    model.box(_WOODWORK, size, ((x0 + x1) / 2, (depth - 0.022) / 2, top))
    model.add(rectangle(threshold, (0, 0, 0), (_X, _Y), [(x0, 0), (x1, depth)]))
