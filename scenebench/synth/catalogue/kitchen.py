"""Kitchen units, appliances and tableware."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Self

from scenebench.synth.catalogue.parts import SIDES, arc, basin, fronts, tap
from scenebench.synth.modelling import artwork
from scenebench.synth.modelling.model import Model, pose, several
from scenebench.synth.modelling.surfaces import Paint, rgb
from scenebench.synth.style import DARK, STEEL, Style

_DEPTH_M, _WORKTOP_M = 0.6, 0.9
_GLASS = Paint(rgb("20262c"), gloss=0.7)

_FRUIT = {"red apples": "c2352c", "green apples": "8db63c", "oranges": "ee8a22", "plums": "5c2d62"}
_GROCERIES = ("OATS", "RICE", "TEA", "PASTA", "FLOUR", "COCOA", "SUGAR", "CORN")


@dataclass(frozen=True)
class Units:
    """The finishes that all units of one kitchen share."""

    doors: Paint
    worktop: Paint

    @classmethod
    def choose(cls, style: Style) -> Self:
        color = style.rng.choice(["white", "white", "grey", "green", "blue", "beige", "black"])
        doors = style.wood() if style.chance(0.15) else style.paint(None, color)
        marble = doors.material == "wood" or (color != "white" and style.chance(0.5))
        return cls(doors, style.marble() if marble else style.wood())


def _appliance_paint(style: Style) -> Paint:
    return STEEL if style.chance(0.4) else replace(style.paint(None, style.color(0.7)), gloss=0.5)


def _base_unit(
    model: Model, style: Style, units: Units, width: float, rows: int, top: float
) -> None:
    model.box(units.doors.darker(0.5), (width, _DEPTH_M - 0.12, 0.1), (0, 0.06, 0))
    model.box(units.doors, (width, _DEPTH_M - 0.06, top - 0.1), (0, 0.03, 0.1))
    grid, at = (max(round(width / 0.5), 1), rows), (0, 0.06 - _DEPTH_M / 2, 0.1)
    fronts(model, units.doors, style.fittings, (width, _WORKTOP_M - 0.14), at, grid, 0.8)


def counter(style: Style, units: Units, width: float) -> Model:
    rows = style.rng.choice([1, 3])
    model = Model("kitchen counter", units.doors, f"with {'drawers' if rows > 1 else 'doors'}")
    _base_unit(model, style, units, width, rows, _WORKTOP_M - 0.04)
    model.box(units.worktop, (width, _DEPTH_M, 0.04), (0, 0, _WORKTOP_M - 0.04))
    model.shelf((width - 0.04, 0.48), (0, -0.03, _WORKTOP_M))
    return model


def sink(style: Style, units: Units) -> Model:
    model, width = Model("sink", None, "with a steel basin"), style.between(0.7, 0.95)
    _base_unit(model, style, units, width, 1, _WORKTOP_M - 0.2)
    hollow = (width - 0.24, 0.36)
    basin(
        model, units.worktop, STEEL.darker(0.15), (width, _DEPTH_M, 0.04), hollow, _WORKTOP_M, 0.16
    )
    for side in SIDES:
        model.box(
            units.doors, (0.02, _DEPTH_M - 0.06, 0.16), (side * (width / 2 - 0.01), 0.03, 0.7)
        )
    tap(model, style.fittings, (0, 0.235, _WORKTOP_M), 0.3)
    return model


def stove(style: Style) -> Model:
    paint, width = _appliance_paint(style), style.rng.choice([0.5, 0.6, 0.6, 0.75, 0.9])
    model, front = Model("stove", paint, "with four rings and an oven"), 0.04 - _DEPTH_M / 2
    model.box(paint, (width, _DEPTH_M - 0.04, 0.88), (0, 0.02, 0))
    model.box(_GLASS, (width, _DEPTH_M - 0.04, 0.016), (0, 0.02, 0.88))
    model.box(_GLASS, (width - 0.12, 0.014, 0.4), (0, front - 0.007, 0.22))
    model.box(STEEL, (width - 0.1, 0.036, 0.022), (0, front - 0.018, 0.67))
    for knob in range(4):
        at = pose(((knob - 1.5) * width / 5, front, 0.8), lean=-90)
        model.cylinder(STEEL if paint.color == "black" else DARK, 0.02, 0.025, at)
    for x, y in itertools.product((-width / 4, width / 4), (-0.11, 0.15)):
        model.cylinder(Paint(rgb("6a6d72")), 0.085, 0.01, (x, y, 0.896))
    model.shelf((width - 0.1, 0.3), (0, -0.1, 0.906))
    return model


def range_hood(style: Style, width: float) -> Model:
    model = Model("range hood", STEEL)
    model.box(STEEL, (width, 0.46, 0.07))
    model.box(STEEL, (0.26, 0.24, style.between(0.5, 0.7)), (0, 0.11, 0.07))
    return model


def wall_cabinet(style: Style, units: Units, width: float) -> Model:
    doors = max(round(width / 0.45), 1)
    model = Model("wall cabinet", units.doors, f"with {several(doors, 'door')}")
    model.box(units.doors, (width, 0.3, 0.7))
    fronts(model, units.doors, style.fittings, (width, 0.7), (0, -0.15, 0), (doors, 1), 0.2)
    return model


def refrigerator(style: Style) -> Model:
    paint, width, height = (
        _appliance_paint(style),
        style.between(0.55, 0.85),
        style.between(1.4, 2.0),
    )
    model, split = (
        Model("refrigerator", paint, "with two doors"),
        height * style.rng.choice([0.36, 0.68]),
    )
    model.box(paint.darker(0.12), (width - 0.01, 0.56, height - 0.005), (0, 0.03, 0), 0.012)
    handle = DARK if paint is STEEL else STEEL
    for bottom, top, grip in (
        (0.05, split - 0.008, split - 0.33),
        (split + 0.008, height, split + 0.06),
    ):
        model.box(paint, (width, 0.07, top - bottom), (0, -0.285, bottom), 0.022)
        model.box(handle, (0.022, 0.035, 0.27), (0.07 - width / 2, -0.337, grip))
    return model


def microwave(style: Style) -> Model:
    paint, width, height = (
        _appliance_paint(style),
        style.between(0.42, 0.54),
        style.between(0.25, 0.31),
    )
    model = Model("microwave", paint)
    model.box(paint, (width, 0.33, height), rounding=0.012)
    model.box(_GLASS, (0.66 * width, 0.01, height - 0.07), (-0.11 * width, -0.168, 0.035))
    for share in (0.3, 0.68):
        knob = pose((0.36 * width, -0.165, share * height), lean=-90)
        model.cylinder(STEEL if paint.color == "black" else DARK, 0.022, 0.018, knob)
    return model


def kettle(style: Style) -> Model:
    paint, r = _appliance_paint(style), style.between(0.075, 0.1)
    model = Model("kettle", paint)
    model.lathe(paint, [(r, 0), (r, 0.05), (0.88 * r, 0.11), (0.55 * r, 0.15), (0, 0.162)])
    model.ball(DARK, 0.014, (0, 0, 0.17))
    model.rod(DARK, arc((0, 0, 0.15), 0.75 * r, -10, 190), 0.009)
    model.rod(paint, [(0.8 * r, 0, 0.06), (r + 0.055, 0, 0.14)], 0.022, 0.5)
    return model


def toaster(style: Style) -> Model:
    paint, width = _appliance_paint(style), style.between(0.24, 0.36)
    model = Model("toaster", paint)
    model.box(DARK, (width - 0.02, 0.14, 0.015))
    model.box(paint, (width, 0.16, 0.17), (0, 0, 0.012), 0.028)
    for y in (-0.03, 0.03):
        model.box(DARK, (width - 0.08, 0.026, 0.008), (0, y, 0.18))
    model.box(DARK, (0.03, 0.04, 0.015), (width / 2 + 0.012, 0, 0.12))
    model.cylinder(DARK, 0.016, 0.012, pose((0, -0.08, 0.06), lean=-90))
    return model


def cooking_pot(style: Style) -> Model:
    paint, r, height = _appliance_paint(style), style.between(0.08, 0.12), style.between(0.09, 0.18)
    model = Model("cooking pot", paint, "with a lid")
    lid = [
        (r + 0.006, height),
        (r + 0.006, height + 0.008),
        (0.6 * r, height + 0.025),
        (0, height + 0.03),
    ]
    model.lathe(paint, [(r - 0.01, 0), (r, 0.015), (r, height), *lid])
    model.ball(DARK, 0.017, (0, 0, height + 0.04))
    for side in SIDES:
        model.box(DARK, (0.035, 0.07, 0.014), (side * (r + 0.015), 0, height - 0.035))
    return model


def trash_can(style: Style) -> Model:
    paint, r, height = _appliance_paint(style), style.between(0.11, 0.17), style.between(0.28, 0.65)
    model = Model("trash can", paint, "with a pedal")
    model.cylinder(DARK, r + 0.004, 0.03)
    model.cylinder(paint, r, height - 0.03, (0, 0, 0.03))
    model.cylinder(DARK, r + 0.004, 0.014, (0, 0, height))
    model.lathe(paint, [(r, 0), (0.7 * r, 0.025), (0, 0.036)], (0, 0, height + 0.014))
    model.box(DARK, (0.08, 0.05, 0.015), (0, -r - 0.02, 0.015))
    return model


def washing_machine(style: Style) -> Model:
    paint = style.paint(None, style.rng.choice(["white", "white", "white", "grey"]))
    model, depth = Model("washing machine", paint), style.between(0.48, 0.62)
    model.box(paint, (0.6, depth, 0.85), rounding=0.018)
    door = pose((0, -depth / 2, 0.4), lean=-90)
    model.lathe(STEEL, [(0.215, 0), (0.2, 0.035), (0.16, 0.035), (0.15, 0.02)], door)
    model.lathe(
        replace(_GLASS, base=rgb("2c3a48")), [(0.155, 0.02), (0.09, 0.04), (0, 0.045)], door
    )
    model.cylinder(STEEL, 0.034, 0.022, pose((0, -depth / 2, 0.76), lean=-90))
    model.box(_GLASS, (0.15, 0.008, 0.05), (0.16, -depth / 2 - 0.003, 0.735))
    model.box(paint.darker(0.12), (0.17, 0.008, 0.08), (-0.17, -depth / 2 - 0.003, 0.72))
    model.shelf((0.54, depth - 0.06), (0, 0, 0.85))
    return model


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
