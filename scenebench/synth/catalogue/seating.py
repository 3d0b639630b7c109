"""Things to sit on."""

import math

import numpy as np

from scenebench.synth.catalogue.parts import SIDES, legs
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.paint import Paint
from scenebench.synth.style import DARK, STEEL, Style
from scenebench.synth.wording import several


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
