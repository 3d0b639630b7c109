"""Things to eat and drink from."""

import math

from scenebench.synth.art import artwork
from scenebench.synth.catalogue.parts import SIDES, arc
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.paint import Paint, rgb
from scenebench.synth.style import Style

_FRUIT = {"red apples": "c2352c", "green apples": "8db63c", "oranges": "ee8a22", "plums": "5c2d62"}
_GROCERIES = ("OATS", "RICE", "TEA", "PASTA", "FLOUR", "COCOA", "SUGAR", "CORN")


def _glaze(style: Style, patterned: float) -> Paint:
    return style.patterned(style.paint("ceramic", style.color(0.25)), patterned, 0.055)


def mug(style: Style) -> Model:
    glaze, r, height = _glaze(style, 0.25), style.between(0.042, 0.054), style.between(0.09, 0.125)
    model = Model("mug", glaze)
    model.lathe(glaze, [(0.88 * r, 0), (r, 0.02), (r, height)])
    model.lathe(glaze.plain(), [(r, height), (r - 0.006, height), (r - 0.006, height - 0.02)])
    model.lathe(Paint(rgb("3d2415")), [(r - 0.006, height - 0.02), (0, height - 0.02)])
    model.rod(glaze.plain(), arc((r, 0, height / 2), 0.3 * height, -90, 90), 0.007)
    return model


def teapot(style: Style) -> Model:
    glaze, r = _glaze(style, 0.35), style.between(0.065, 0.09)
    model, plain = Model("teapot", glaze), glaze.plain()
    model.ball(glaze, r, (0, 0, 0.85 * r), 0.85)
    model.ball(plain, 0.014, (0, 0, 1.7 * r + 0.01))
    model.rod(plain, [(0.8 * r, 0, 0.6 * r), (1.65 * r, 0, 1.5 * r)], 0.02, 0.45)
    model.rod(plain, arc((-0.95 * r, 0, 0.9 * r), 0.5 * r, 70, 290), 0.008)
    return model


def plate(style: Style) -> Model:
    glaze, r = style.paint("ceramic", style.color(0.5)), style.between(0.1, 0.14)
    model = Model("plate", glaze)
    model.lathe(glaze, [(0.6 * r, 0), (r, 0.022), (0.95 * r, 0.026), (0.65 * r, 0.013), (0, 0.012)])
    return model


def _bowl(label: str, style: Style, r: float, detail: str = "") -> Model:
    paint = style.wood() if style.chance(0.3) else _glaze(style, 0.0)
    model = Model(label, paint, detail)
    outside = [(0.45, 0), (0.78, 0.22), (1, 0.6), (0.94, 0.6), (0.7, 0.28), (0.35, 0.14), (0, 0.12)]
    model.lathe(paint, [(r * x, r * z) for x, z in outside])
    return model


def bowl(style: Style) -> Model:
    return _bowl("bowl", style, style.between(0.08, 0.125), "that is empty")


def fruit_bowl(style: Style) -> Model:
    fruit, r = style.rng.choice(list(_FRUIT)), style.between(0.115, 0.16)
    model, skin = _bowl("bowl", style, r, f"of {fruit}"), Paint(rgb(_FRUIT[fruit]), gloss=0.4)
    for index in range(5):
        x, y = (0.48 * r * f(index * math.tau / 5) for f in (math.cos, math.sin))
        model.ball(skin.darker(style.between(0, 0.15)), 0.29 * r, (x, y, 0.56 * r))
    model.ball(skin, 0.29 * r, (0, 0, 0.88 * r))
    return model


def bottle(style: Style) -> Model:
    color = style.rng.choice(["green", "green", "brown", "blue"])
    glass = Paint(style.paint(None, color).darker(0.2).base, color, "glass", gloss=1.0)
    model, r, height = (
        Model("bottle", glass),
        style.between(0.035, 0.046),
        style.between(0.22, 0.34),
    )
    paper = Paint(rgb("efe7d2"))
    model.lathe(glass, [(r, 0), (r, 0.2 * height)])
    model.lathe(paper, [(r, 0.2 * height), (r, 0.42 * height)])
    shoulder = [(r, 0.42), (r, 0.58), (0.8 * r, 0.66), (0.015, 0.75), (0.014, 1), (0, 1)]
    model.lathe(glass, [(x, z * height) for x, z in shoulder])
    return model


def jar(style: Style) -> Model:
    glaze, r, height = _glaze(style, 0.3), style.between(0.05, 0.07), style.between(0.11, 0.21)
    model, wood = Model("jar", glaze, "with a wooden lid"), style.wood()
    model.cylinder(glaze, r, height)
    model.cylinder(wood, r + 0.003, 0.018, (0, 0, height))
    model.ball(wood, 0.014, (0, 0, height + 0.028))
    return model


def food_box(style: Style) -> Model:
    card = style.paint("cardboard", style.color(0.1))
    width, height = style.between(0.16, 0.22), style.between(0.2, 0.3)
    model = Model("food box", card)
    art = artwork.lettering((width, height), style.deal(_GROCERIES), card.base)
    model.show(art, card, (width, 0.07, height))
    return model


def tray(style: Style) -> Model:
    paint = style.wood() if style.chance(0.6) else style.paint(None)
    width, depth = style.between(0.32, 0.48), style.between(0.24, 0.3)
    model = Model("tray", paint)
    model.box(paint, (width - 0.024, depth - 0.024, 0.016))
    for side in SIDES:
        model.box(paint, (width, 0.012, 0.035), (0, side * (depth / 2 - 0.006), 0))
        model.box(paint, (0.012, depth - 0.024, 0.035), pose((side * (width / 2 - 0.006), 0, 0)))
    model.shelf((width - 0.04, depth - 0.04), (0, 0, 0.016))
    return model
