"""Pictures, signs, clocks and other things that hang on a wall."""

import numpy as np

from scenebench.synth.art import artwork
from scenebench.synth.art.subjects import SUBJECTS
from scenebench.synth.catalogue.parts import SIDES, clock_face, frame
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.paint import Paint, rgb
from scenebench.synth.style import BRASS, DARK, TRIM, Style

_AT_THE_BACK = (0, 0.006, 0)  # of its frame, so that it hides the wall behind it
_PLACES = ("PARIS", "TOKYO", "OSLO", "LIMA", "CAIRO", "ROME", "SEOUL", "LISBON", "DELHI", "SYDNEY")
_MOTTOES = ("HOME", "HELLO", "RELAX", "DREAM BIG", "BE KIND", "SMILE", "GOOD DAY", "ENJOY", "LOVE")
_NOTES = ("BUY MILK", "CALL ANNA", "GYM MONDAY", "PAY RENT", "PIZZA NIGHT", "BACK SOON")


def _frame_paint(style: Style) -> Paint:
    return style.rng.choice([style.wood(), style.wood(), DARK, DARK, TRIM, BRASS])


def _hung(label: str, paint: Paint) -> Model:
    finish = "wooden" if paint.material == "wood" else paint.color
    return Model(label, None, f"in a {finish} frame")


def picture(style: Style, widest: float = 1.0) -> Model:
    width = style.between(max(0.3, 0.5 * widest), widest)
    height = min(width * style.rng.choice([0.7, 0.75, 1.0, 1.3]), 0.9)
    paint = _frame_paint(style)
    model = _hung("picture", paint)
    art = artwork.picture(
        style.deal(SUBJECTS), (width, height), style.rng.choice([0, 0.09 * min(width, height)])
    )
    model.show(art, paint, (width, 0.022, height), _AT_THE_BACK)
    frame(model, paint, (width, 0.034, height), style.between(0.018, 0.035))
    return model


def poster(style: Style) -> Model:
    width = style.between(0.4, 0.68)
    model, size = Model("poster"), (width, 1.4 * width)
    art = artwork.captioned_picture(style.deal(SUBJECTS), size, style.deal(_PLACES))
    model.show(art, TRIM, (width, 0.02, size[1]))
    return model


def sign(style: Style) -> Model:
    paint, text = style.paint(None), style.deal(_MOTTOES)
    width = style.between(0.4, 0.8)
    height = width * (0.62 if " " in text else 0.36)
    model = Model("sign", paint)
    model.show(artwork.lettering((width, height), text, paint.base), paint, (width, 0.025, height))
    return model


def chalkboard(style: Style) -> Model:
    slate = Paint(rgb("2b2d2e"), "black")
    width, height = style.between(0.45, 0.85), style.between(0.4, 0.6)
    model = Model("chalkboard", slate, "in a wooden frame")
    art = artwork.lettering((width, height), style.deal(_NOTES), slate.base)
    model.show(art, slate, (width, 0.022, height), _AT_THE_BACK)
    frame(model, style.wood(), (width, 0.034, height), 0.03)
    return model


def mirror(style: Style, height: float | None = None) -> Model:
    width, height = style.between(0.42, 0.75), height or style.between(0.6, 0.9)
    paint = _frame_paint(style)
    model = _hung("mirror", paint)
    model.show(
        artwork.reflection((width, height)), paint, (width, 0.022, height), _AT_THE_BACK, glow=0.5
    )
    frame(model, paint, (width, 0.034, height), 0.025)
    return model


def clock(style: Style) -> Model:
    rim, r = style.paint(None, style.color(0.4)), style.between(0.13, 0.24)
    model = Model("clock", None, f"with a rim that is {rim.color}")
    clock_face(model, style, rim, r, pose(lean=-90))
    return model


def radiator(style: Style, width: float) -> Model:
    paint, height = TRIM, style.between(0.4, 0.48)
    model = Model("radiator", paint)
    model.box(paint.darker(0.1), (width - 0.04, 0.03, height - 0.06), (0, 0.015, 0.03))
    for x in np.arange(-width / 2, width / 2, 0.075):
        model.box(paint, (0.052, 0.07, height), (x + 0.026, 0, 0))
    return model


def coat_rack(style: Style) -> Model:
    wood, hooks = style.wood(), style.rng.randint(3, 6)
    model = Model("coat rack", wood, f"with {hooks} pegs")
    model.box(wood, (0.17 * hooks, 0.024, 0.12))
    for x in 0.17 * (np.arange(hooks) - (hooks - 1) / 2):
        model.rod(style.fittings, [(x, -0.01, 0.04), (x, -0.07, 0.07)], 0.008)
        model.ball(style.fittings, 0.017, (x, -0.07, 0.07))
    return model


def towel(style: Style) -> Model:
    cloth = style.fabric(0.45, 0.09, neutral=0.25)
    width, length = style.between(0.3, 0.55), style.between(0.4, 0.75)
    model = Model("towel", cloth, "over a rail")
    model.box(cloth, (width, 0.045, length), (0, -0.06, 0), 0.02)
    for side in SIDES:
        x, z = side * (width / 2 + 0.05), length - 0.025
        model.rod(style.fittings, [(x, 0, z), (x, -0.06, z), (side * width / 2, -0.06, z)], 0.009)
    return model
