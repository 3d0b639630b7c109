"""Screens and speakers. A screen that is on shows a picture."""

from scenebench.geometry.transforms import Similarity
from scenebench.synth.art import artwork, patterns
from scenebench.synth.art.subjects import SUBJECTS
from scenebench.synth.catalogue.parts import SIDES, frame
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.paint import Paint, rgb
from scenebench.synth.modelling.primitives import box
from scenebench.synth.style import DARK, STEEL, Style

_BLANK = Paint(rgb("14171c"), gloss=0.5)


def _screen(model: Model, style: Style, case: Paint, width: float, at: Similarity) -> None:
    height, on = 0.58 * width, style.chance(0.65)
    model.attributes["lighting"] = "on" if on else "off"
    size = (width, 0.024, height)
    if on:
        model.show(artwork.picture(style.deal(SUBJECTS), (width, height)), case, size, at, glow=1)
    else:
        model.add(box(case, size, front=_BLANK), at)
    frame(model, case, (width, 0.028, height), 0.012, at)


def television(style: Style, widest: float) -> Model:
    model, width = Model("television", None, "on two feet"), style.between(0.6, 1.0) * widest
    _screen(model, style, DARK, width, pose((0, 0, 0.08)))
    for side in SIDES:
        x = 0.36 * side * width
        model.rod(DARK, [(x, -0.1, 0.008), (x, 0, 0.075), (x, 0.1, 0.008)], 0.009)
    return model


def monitor(style: Style) -> Model:
    case = style.rng.choice([DARK, STEEL])
    model = Model("monitor", None, f"on a {case.color} stand")
    model.box(case, (0.22, 0.16, 0.012), (0, 0.02, 0))
    model.box(case, (0.05, 0.02, 0.25), (0, 0.03, 0.012))
    _screen(model, style, case, style.between(0.44, 0.68), pose((0, 0, 0.13)))
    return model


def _keys(model: Model, width: float, at: tuple[float, float, float], body: Paint) -> None:
    keys = Paint(rgb("303136"), texture=patterns.tiles(0.03, 0.03), second=body.base)
    model.box(keys, (width, 0.09, 0.004), at)


def laptop(style: Style) -> Model:
    case, width = style.rng.choice([STEEL, STEEL, DARK]), style.between(0.28, 0.38)
    model, depth = Model("laptop", case, "that is open"), 0.66 * width
    model.box(case, (width + 0.024, depth, 0.016))
    _keys(model, width - 0.02, (0, 0.03, 0.016), STEEL)
    _screen(model, style, case, width, pose((0, depth / 2, 0.026), lean=15))
    return model


def keyboard(style: Style) -> Model:
    model, width = Model("keyboard"), style.between(0.3, 0.44)
    model.box(STEEL, (width, 0.12, 0.018))
    _keys(model, width - 0.024, (0, 0, 0.018), STEEL)
    return model


def speaker(style: Style, height: float | None = None) -> Model:
    case, height = style.casework(), height or style.between(0.2, 0.3)
    model, width = Model("speaker", case), 0.11 + 0.12 * height
    model.box(case, (width, width + 0.02, height), rounding=0.006)
    for radius, z in ((0.2 * width, height - 0.32 * width), (0.37 * width, height - 1.0 * width)):
        cone = [(radius, 0), (0.9 * radius, 0.012), (0.35 * radius, 0.005), (0, 0.014)]
        model.lathe(DARK, cone, pose((0, -width / 2 - 0.01, z), lean=-90))
    return model
