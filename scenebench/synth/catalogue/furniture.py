"""Seats, tables, cupboards, shelves and beds."""

import math
from dataclasses import replace

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.synth.catalogue.parts import SIDES, fronts, legs, pillow
from scenebench.synth.modelling.model import Model, Point, pose, several
from scenebench.synth.modelling.primitives import sheet
from scenebench.synth.modelling.surfaces import Paint, mix, rgb
from scenebench.synth.style import DARK, STEEL, Style

_LINEN = Paint(rgb("f3f1eb"), "white", "fabric", speckle=0.015)


def _upholstered(model: Model, style: Style, cover: Paint, width: float, seats: int) -> None:
    depth, lift = style.between(0.8, 1.0), style.rng.choice([0.06, 0.14, 0.17])
    arm, arm_top = style.between(0.1, 0.2), style.between(0.54, 0.66)
    back_top, soft = style.between(0.74, 0.95), style.between(0.03, 0.07)
    inner = width - 2 * arm
    legs(model, style.wood(), (width - 0.16, depth - 0.16), lift + 0.01, 0.028, 0.015)
    model.box(cover, (inner + 0.04, depth - 0.06, 0.31 - lift), (0, 0, lift), 0.02)
    model.box(
        cover, (inner + 0.1, 0.15, back_top - 0.08 - lift), (0, depth / 2 - 0.075, lift), soft
    )
    for side in SIDES:
        model.box(cover, (arm, depth, arm_top - lift), (side * (width - arm) / 2, 0, lift), soft)
    each = inner / seats
    for x in (np.arange(seats) + 0.5) * each - inner / 2:
        model.box(cover, (each, depth - 0.16, 0.15), (x, -0.09, 0.305), 0.05)
        behind = pose((x, depth / 2 - 0.25, 0.44), lean=12)
        model.box(cover, (each - 0.005, 0.17, back_top - 0.42), behind, 0.07)
    model.shelf((inner, 0.34), (0, depth / 2 - 0.44, 0.45))


def sofa(style: Style) -> Model:
    cover, width = style.upholstery(), style.between(1.45, 2.7)
    seats = 2 if width < 2.0 else 3
    model = Model("sofa", cover, f"with {several(seats, 'seat')}")
    _upholstered(model, style, cover, width, seats)
    return model


def armchair(style: Style) -> Model:
    cover, width = style.upholstery(), style.between(0.68, 0.98)
    if style.chance(0.55):
        model = Model("armchair", cover, "with padded arms")
        _upholstered(model, style, cover, width, 1)
        return model
    model, wood = Model("armchair", cover, "on an open frame"), style.wood()
    width -= 0.08
    for x in (-width / 2, width / 2):
        model.rod(wood, [(x, -0.34, 0), (x, -0.28, 0.55)], 0.015, 1.5)
        model.rod(wood, [(x, 0.38, 0), (x, 0.24, 0.53)], 0.015, 1.5)
        model.box(wood, (0.06, 0.66, 0.026), pose((x, -0.02, 0.535), lean=2), 0.01)
    model.box(wood, (width, 0.6, 0.04), pose((0, -0.01, 0.26), lean=5))
    model.box(cover, (width - 0.07, 0.62, 0.14), pose((0, -0.05, 0.3), lean=5), 0.055)
    back = (width - 0.07, 0.13, style.between(0.45, 0.68))
    model.box(cover, back, pose((0, 0.23, 0.37), lean=16), 0.055)
    model.shelf((width - 0.08, 0.34), (0, 0.02, 0.435))
    return model


def chair(style: Style) -> Model:
    kind = style.rng.choice(["spindle", "ladder", "padded", "moulded"])
    width, top, wood = style.between(0.4, 0.48), style.between(0.78, 1.0), style.wood()
    if kind in ("padded", "moulded"):
        padded = kind == "padded"
        cover = style.fabric(0.15, 0.1) if padded else style.paint("plastic")
        model, thick = Model("chair", cover, f"with a {kind} seat"), 0.075 if padded else 0.03
        legs(model, wood, (width - 0.12, 0.31), 0.47 - thick, 0.019, 0.04)
        model.box(cover, (width, 0.44, thick), (0, 0, 0.47 - thick), 0.028)
        back = pose((0, 0.2, 0.44), lean=9)
        model.box(cover, (width - 0.02, 0.8 * thick, top - 0.46), back, 0.028)
        return model
    paint = wood if style.chance(0.65) else style.paint(None)
    model = Model("chair", paint, f"with a {kind} back")
    legs(model, paint, (width - 0.08, 0.33), 0.43, 0.02, 0.025)
    model.box(paint, (width, 0.42, 0.034), (0, 0, 0.425), 0.012)
    uprights = np.linspace(-1, 1, 5 if kind == "spindle" else 2) * (width / 2 - 0.035)
    for x in uprights:
        model.rod(paint, [(x, 0.18, 0.45), (x, 0.24, top - 0.02)], 0.017 - 0.0015 * len(uprights))
    for drop in (0.07,) if kind == "spindle" else (0.06, 0.17, 0.28):
        y = 0.24 - 0.06 * (drop - 0.02) / (top - 0.45)
        model.box(paint, (width - 0.02, 0.026, 0.065), pose((0, y, top - drop), lean=7))
    return model


def office_chair(style: Style) -> Model:
    cover, seat = style.upholstery().plain(), style.between(0.42, 0.5)
    model = Model("office chair", cover, "on castors")
    for angle in np.linspace(0, 2 * math.pi, 5, endpoint=False) + style.between(0, 1):
        x, y = 0.28 * math.cos(angle), 0.28 * math.sin(angle)
        model.rod(STEEL, [(0, 0, 0.12), (x, y, 0.065)], 0.02, 0.7)
        model.ball(DARK, 0.028, (x, y, 0.028))
    model.rod(DARK, [(0, 0, 0.09), (0, 0, seat)], 0.027)
    model.box(cover, (0.48, 0.46, 0.08), (0, 0, seat - 0.02), 0.035)
    model.rod(DARK, [(0, 0.1, seat - 0.03), (0, 0.26, seat - 0.02), (0, 0.3, seat + 0.3)], 0.018)
    back = (0.44, 0.07, style.between(0.36, 0.65))
    model.box(cover, back, pose((0, 0.23, seat + 0.12), lean=8), 0.034)
    for side in SIDES:
        model.rod(DARK, [(side * 0.22, 0.04, seat), (side * 0.27, 0.04, seat + 0.22)], 0.013)
        model.box(DARK, (0.055, 0.26, 0.028), (side * 0.27, 0, seat + 0.22), 0.012)
    return model


def stool(style: Style) -> Model:
    paint = style.wood() if style.chance(0.55) else style.paint(None)
    model, height = Model("stool", paint, "with a round seat"), style.between(0.36, 0.76)
    radius = style.between(0.15, 0.19)
    legs(model, paint, (radius, radius), height - 0.03, 0.018, 0.1 * height)
    reach = radius / 2 + 0.065 * height
    ring = [(x * reach, y * reach, 0.35 * height) for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
    model.rod(paint, [*ring, ring[0]], 0.009)
    model.cylinder(paint, radius, 0.035, (0, 0, height - 0.035))
    return model


def ottoman(style: Style) -> Model:
    cover = style.fabric(0.45, 0.13) if style.chance(0.8) else style.upholstery()
    model, height = Model("ottoman", cover), style.between(0.3, 0.46)
    if style.chance(0.5):
        r = style.between(0.2, 0.33)
        foot = [(r - 0.04, 0), (r - 0.01, 0.025), (r, 0.07)]
        top = [(r, height - 0.07), (r - 0.015, height - 0.03), (r - 0.06, height - 0.005)]
        model.lathe(cover, [*foot, *top, (0, height)])
    else:
        width, depth = style.between(0.42, 0.85), style.between(0.4, 0.55)
        legs(model, style.wood(), (width - 0.14, depth - 0.14), 0.14, 0.022, 0.02)
        model.box(cover, (width, depth, height - 0.13), (0, 0, 0.13), 0.06)
    return model


def bench(style: Style) -> Model:
    padded, wood = style.chance(0.5), style.wood()
    seat, width = style.fabric(0.35, 0.12) if padded else wood, style.between(0.8, 1.5)
    model = Model("bench", seat)
    legs(model, wood, (width - 0.16, 0.24), 0.4, 0.024, 0.03)
    model.box(seat, (width, 0.38, 0.1 if padded else 0.045), (0, 0, 0.39), 0.04 if padded else 0.01)
    model.shelf((width - 0.1, 0.34), (0, 0, 0.49 if padded else 0.435))
    return model


def _top_paint(style: Style) -> Paint:
    return style.marble() if style.chance(0.18) else style.casework()


def _oblong(label: str, style: Style, size: Point) -> Model:
    width, depth, height = size
    top, thick = _top_paint(style), style.between(0.03, 0.05)
    frame = style.wood() if top.material == "marble" else top
    model = Model(label, top, "with a rectangular top")
    model.box(top, (width, depth, thick), (0, 0, height - thick), 0.008)
    if style.chance(0.5):
        legs(model, frame, (width - 0.22, depth - 0.18), height - thick, 0.028, 0.06 * height)
    else:
        legs(model, frame, (width - 0.1, depth - 0.1), height - thick, 0.026, None)
        model.box(frame, (width - 0.11, depth - 0.11, 0.06), (0, 0, height - thick - 0.06))
    model.shelf((width - 0.06, depth - 0.06), (0, 0, height))
    return model


def _round(label: str, style: Style, radius: float, height: float) -> Model:
    top = _top_paint(style)
    model = Model(label, top, "with a round top")
    model.cylinder(top, radius, 0.035, (0, 0, height - 0.035))
    if style.chance(0.5):
        legs(model, style.wood(), (radius, radius), height - 0.035, 0.022, 0.16 * radius)
    else:
        foot, stem = 0.6 * radius, 0.015 + 0.06 * radius
        profile = [(foot, 0), (foot, 0.012), (2 * stem, 0.04), (stem, 0.12), (stem, height - 0.035)]
        model.lathe(style.fittings, profile)
    model.shelf((1.45 * radius, 1.45 * radius), (0, 0, height))
    return model


def coffee_table(style: Style) -> Model:
    height = style.between(0.32, 0.48)
    if style.chance(0.35):
        return _round("coffee table", style, style.between(0.32, 0.46), height)
    return _oblong(
        "coffee table", style, (style.between(0.75, 1.35), style.between(0.48, 0.7), height)
    )


def side_table(style: Style) -> Model:
    width, height = style.between(0.38, 0.56), style.between(0.42, 0.66)
    if style.chance(0.6):
        return _round("side table", style, width / 2 + 0.02, height)
    return _oblong("side table", style, (width, width, height))


def dining_table(style: Style, longest: float = 2.2) -> Model:
    height = style.between(0.73, 0.77)
    if style.chance(0.25):
        return _round("dining table", style, style.between(0.42, min(0.62, longest / 2.4)), height)
    size = (
        style.between(0.55 * longest, longest),
        style.between(0.72, 0.6 + 0.18 * longest),
        height,
    )
    return _oblong("dining table", style, size)


def console_table(style: Style) -> Model:
    size = (style.between(0.8, 1.5), style.between(0.32, 0.4), style.between(0.74, 0.88))
    return _oblong("console table", style, size)


def desk(style: Style) -> Model:
    paint, width, depth = style.casework(), style.between(1.0, 1.8), style.between(0.58, 0.76)
    drawers = style.chance(0.6)
    model = Model("desk", paint, "with drawers" if drawers else "on slim legs")
    model.box(paint, (width, depth, 0.035), (0, 0, 0.715), 0.006)
    if drawers:
        side = style.rng.choice(SIDES)
        x = side * (width / 2 - 0.22)
        model.box(paint, (0.4, depth - 0.08, 0.715), (x, 0.02, 0))
        fronts(model, paint, style.fittings, (0.4, 0.66), (x, 0.06 - depth / 2, 0.05), (1, 3))
        model.box(paint, (0.035, depth - 0.06, 0.715), (-side * (width / 2 - 0.04), 0, 0))
    else:
        legs(model, style.fittings, (width - 0.14, depth - 0.14), 0.715, 0.02, 0.03)
    model.shelf((width - 0.05, depth - 0.05), (0, 0, 0.75))
    return model


def _cupboard(label: str, style: Style, size: Point, grid: tuple[int, int], lift: float) -> Model:
    width, depth, height = size
    paint, inner = style.casework(), (width - 0.04, height - lift - 0.045)
    kind = "drawer" if inner[0] / grid[0] > 1.25 * inner[1] / grid[1] else "door"
    model = Model(label, paint, f"with {several(grid[0] * grid[1], kind)}")
    if lift > 0.08:
        legs(model, style.wood(), (width - 0.14, depth - 0.12), lift, 0.022, 0.02)
    else:
        model.box(paint.darker(0.3), (width - 0.06, depth - 0.06, lift))
    model.box(paint, (width - 0.02, depth - 0.02, height - lift - 0.028), (0, 0.01, lift))
    model.box(paint, (width, depth + 0.02, 0.028), (0, -0.01, height - 0.028))
    fronts(model, paint, style.fittings, inner, (0, 0.02 - depth / 2, lift + 0.01), grid)
    if height < 1.4:
        model.shelf((width - 0.04, depth - 0.03), (0, 0, height))
    return model


def wardrobe(style: Style, most_doors: int = 4) -> Model:
    doors = style.rng.randint(2, most_doors)
    size = (doors * style.between(0.4, 0.52), style.between(0.52, 0.62), style.between(1.8, 2.3))
    return _cupboard("wardrobe", style, size, (doors, 1), 0.06)


def chest_of_drawers(style: Style) -> Model:
    width, rows = style.between(0.6, 1.5), style.rng.randint(3, 5)
    size = (width, style.between(0.4, 0.5), 0.17 + rows * style.between(0.18, 0.22))
    return _cupboard("chest of drawers", style, size, (1 + (width > 1.05), rows), 0.12)


def nightstand(style: Style) -> Model:
    size = (style.between(0.38, 0.55), style.between(0.34, 0.42), style.between(0.45, 0.62))
    return _cupboard("nightstand", style, size, (1, 2), style.rng.choice([0.04, 0.16]))


def sideboard(style: Style) -> Model:
    doors = style.rng.randint(2, 4)
    size = (doors * style.between(0.38, 0.5), style.between(0.38, 0.46), style.between(0.7, 0.95))
    return _cupboard("sideboard", style, size, (doors, 1), 0.16)


def tv_stand(style: Style, widest: float = 2.1) -> Model:
    width = style.between(1.0, widest)
    size = (width, style.between(0.36, 0.44), style.between(0.4, 0.56))
    return _cupboard("TV stand", style, size, (round(width / 0.6), 1), 0.14)


def bookshelf(style: Style) -> Model:
    paint, levels = style.casework(), style.rng.randint(2, 5)
    width, depth, pitch = (
        style.between(0.6, 1.3),
        style.between(0.28, 0.33),
        style.between(0.34, 0.4),
    )
    model, height = Model("bookshelf", paint, f"with {levels} levels"), levels * pitch + 0.09
    for side in SIDES:
        model.box(paint, (0.028, depth, height), (side * (width / 2 - 0.014), 0, 0))
    model.box(paint, (width - 0.056, 0.02, height), (0, depth / 2 - 0.01, 0))
    model.box(paint, (width - 0.056, 0.02, 0.062), (0, 0.03 - depth / 2, 0))
    for level, z in enumerate(0.09 + pitch * np.arange(levels + 1)):
        model.box(paint, (width - 0.056, depth - 0.02, 0.028), (0, -0.01, z - 0.028))
        if level < levels:
            model.shelf((width - 0.07, depth - 0.04), (0, -0.01, z), pitch - 0.04)
        elif height < 1.4:
            model.shelf((width - 0.04, depth - 0.02), (0, 0, z))
    return model


def wall_shelf(style: Style, width: float | None = None) -> Model:
    paint, width = style.casework(), width or style.between(0.55, 1.2)
    model = Model("wall shelf", paint, "on brackets")
    model.box(paint, (width, 0.22, 0.032), (0, 0, 0.12))
    for x in (0.1 - width / 2, width / 2 - 0.1):
        model.rod(style.fittings, [(x, 0.1, 0.12), (x, 0.1, 0), (x, -0.06, 0.12)], 0.007)
    model.shelf((width - 0.03, 0.2), (0, -0.01, 0.152), 0.4)
    return model


def _draped(
    width: float, length: float, top: float, stretch: tuple[float, float], lift: float, seed: float
) -> Float64:
    """A grid of rumpled cloth over a mattress. `stretch` is measured from its foot, and what lies
    beyond the foot or the sides hangs down."""
    rounding, hang = 0.09 + lift, 0.33
    across, along = np.meshgrid(
        np.linspace(
            -width / 2 - hang + 0.03, width / 2 + hang - 0.03, round((width + 2 * hang) / 0.04)
        ),
        np.linspace(*stretch, round((stretch[1] - stretch[0]) / 0.04)) - length / 2 + 0.03,
        indexing="ij",
    )
    x, y = np.clip(across, 0.03 - width / 2, width / 2 - 0.03), np.maximum(along, 0.03 - length / 2)
    beyond = np.maximum(np.hypot(across - x, along - y), 1e-9)
    bend = np.minimum(beyond / 0.09, np.pi / 2)
    drop = np.minimum(beyond - 0.09 * bend, 0.24)
    ripples = np.sin(9 * across + 5 * along + 2.2 * np.sin(4.3 * along + seed) + seed)
    ripples *= np.sin(3.1 * across - 6 * along + 1.5 * np.sin(5 * across) + 2 * seed)
    reach = rounding + 0.013 * ripples + 0.06 * drop * (1 + np.sin(21 * (across + along) + seed))
    out = reach * np.sin(bend) / beyond
    z = top - 0.05 + reach * np.cos(bend) - drop
    return np.stack([x + (across - x) * out, y + (along - y) * out, z], axis=-1)


def bed(style: Style, single: bool = False) -> Model:
    width = style.between(0.85, 1.15) if single else style.rng.choice([1.25, 1.4, 1.6, 1.8])
    length, top = style.between(1.75 if single else 1.95, 2.1), style.between(0.46, 0.6)
    cover, padded = style.fabric(0.5, 0.24, neutral=0.2), style.chance(0.45)
    frame, head = style.fabric(neutral=0.7) if padded else style.wood(), style.between(0.9, 1.25)
    detail = f"with {'a padded' if padded else 'a wooden'} headboard"
    model = Model("bed", replace(cover, material=None), detail)
    legs(model, style.wood(), (width - 0.14, length - 0.16), 0.13, 0.03)
    model.box(frame, (width - 0.02, length, top - 0.34), (0, 0.02, 0.12), 0.015)
    panels = round(width / 0.3) if padded else 1
    each = (width + 0.1) / panels
    for x in (np.arange(panels) - (panels - 1) / 2) * each:
        size = (each, 0.09 if padded else 0.05, head - 0.1)
        model.box(frame, size, (x, length / 2 + 0.04, 0.1), 0.028 if padded else 0.012)
    fold = length / 2 - style.between(0.62, 0.75)
    model.box(
        _LINEN,
        (width, length / 2 - fold + 0.1, 0.22),
        (0, (length / 2 + fold - 0.1) / 2, top - 0.22),
        0.05,
    )
    seed = style.between(0, 10)
    model.add(
        sheet(
            cover, _draped(width, length, top, (-0.33, fold + length / 2 - 0.2), 0.0, seed), False
        )
    )
    turned_down = (fold + length / 2 - 0.27, fold + length / 2)
    model.add(sheet(_LINEN, _draped(width, length, top, turned_down, 0.018, seed), False))
    for x in (0,) if single else (-width / 4, width / 4):
        lying = pose((x, length / 2 - 0.42, top + 0.05), turn=style.between(-4, 4), lean=58)
        pillow(model, _LINEN, (min(0.7, width if single else width / 2), 0.19, 0.46), lying)
    model.shelf((width - 0.2, 0.32), (0, length / 2 - 0.58, top + 0.045))
    return model


def cushion(style: Style) -> Model:
    cover, side = style.fabric(0.55, 0.1, neutral=0.25), style.between(0.32, 0.48)
    model = Model("cushion", cover)
    size = (side * style.rng.choice([1, 1, 1.25]), 0.15, side)
    pillow(model, cover, size, pose(lean=24, roll=style.between(-4, 4)))
    return model


def rug(style: Style, size: tuple[float, float], label: str = "rug") -> Model:
    paint = style.fabric(0.6, round(min(size) / style.between(4, 6), 2), neutral=0.6)
    paint = replace(paint, second=mix(paint.base, paint.second, 0.5))
    model = Model(label, paint)
    if paint.pattern == "plain" and size[0] < 1.4 * size[1] and style.chance(0.5):
        model.cylinder(paint, min(size) / 2, 0.012)
        return model
    width, depth = size
    model.box(paint, (width - 0.14, depth - 0.14, 0.012))
    hem = paint.plain().darker(0.18)
    for side in SIDES:
        model.box(hem, (width, 0.07, 0.012), (0, side * (depth / 2 - 0.035), 0))
        model.box(hem, (0.07, depth - 0.14, 0.012), (side * (width / 2 - 0.035), 0, 0))
    return model


def teddy_bear(style: Style) -> Model:
    fur = style.paint("fabric", style.rng.choice(["brown", "brown", "beige", "white", "pink"]))
    model, k = Model("teddy bear", fur), style.between(0.75, 1.35)
    eyes = Paint(rgb("1c1816"))
    model.ball(fur, 0.075 * k, (0, 0, 0.085 * k), tall=1.15)
    model.ball(fur, 0.062 * k, (0, 0, 0.215 * k))
    model.ball(Paint(rgb("ead9bb")), 0.027 * k, (0, -0.052 * k, 0.2 * k))
    model.ball(eyes, 0.009 * k, (0, -0.079 * k, 0.208 * k))
    for side in SIDES:
        x = side * k
        model.ball(fur, 0.024 * k, (0.048 * x, 0, 0.268 * k))
        model.ball(eyes, 0.007 * k, (0.024 * x, -0.056 * k, 0.234 * k))
        model.ball(fur, 0.025 * k, pose((0.08 * x, -0.025, 0.115 * k), roll=-side * 45), tall=2)
        model.ball(fur, 0.03 * k, pose((0.055 * x, -0.07 * k, 0.03 * k), side * 25, 90), tall=1.9)
    return model
