"""Cupboards, drawers and shelves."""

import numpy as np

from scenebench.synth.catalogue.parts import SIDES, fronts, legs
from scenebench.synth.modelling.model import Model, Point
from scenebench.synth.style import Style
from scenebench.synth.wording import several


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
