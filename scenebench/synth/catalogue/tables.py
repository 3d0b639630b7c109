"""Tables and desks."""

from scenebench.synth.catalogue.parts import SIDES, fronts, legs
from scenebench.synth.modelling.model import Model, Point
from scenebench.synth.modelling.paint import Paint
from scenebench.synth.style import Style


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
