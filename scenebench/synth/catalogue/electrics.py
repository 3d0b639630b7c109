"""Lamps, screens and speakers. A lamp that is on lights the room, and a screen shows a picture."""

import math
from dataclasses import replace

import numpy as np

from scenebench.core.geometry import Similarity
from scenebench.spatial.lighting import Light
from scenebench.synth.catalogue.parts import SIDES, frame
from scenebench.synth.modelling import artwork, textures
from scenebench.synth.modelling.drawings import SUBJECTS
from scenebench.synth.modelling.model import Model, Point, pose, with_article
from scenebench.synth.modelling.primitives import box
from scenebench.synth.modelling.surfaces import Paint, mix, rgb
from scenebench.synth.style import DARK, STEEL, Style

_WARM = (1.0, 0.7, 0.38)
_SOFT_WHITE = (1.0, 0.88, 0.72)
_BULB = Paint(rgb("fff8e0"), glow=1.0)
_DOWN = np.array([0.0, 0.0, -1.0])

_BLANK = Paint(rgb("14171c"), gloss=0.5)


def _switch(model: Model, on: bool, at: Point, power: float, all_round: float) -> None:
    model.attributes["lighting"] = "on" if on else "off"
    if on:
        color = _SOFT_WHITE if power > 0.8 else _WARM
        model.lights.append(Light(np.array(at), _DOWN, color, power, 0.12, all_round))


def _shade(
    model: Model, style: Style, radius: float, height: float, z: float, power: float
) -> None:
    """A cloth shade whose lower rim is at `z`. When lit, it is brightest round the bulb."""
    on, top = style.chance(0.62), radius * style.between(0.6, 1.0)
    _switch(model, on, (0, 0, z + height / 2), power, 0.8)
    bands = 9 if on else 1
    for band in range(bands):
        heat = math.sin(math.pi * (band + 0.7) / (bands + 0.8))
        lit = Paint(mix(rgb("f7c983"), rgb("fff6d6"), heat), glow=1.0)
        shares = (band / bands, (band + 1) / bands)
        profile = [(radius + (top - radius) * share, z + height * share) for share in shares]
        model.lathe(lit if on else Paint(rgb("d3cdc0")), profile, shell=True)


def table_lamp(style: Style) -> Model:
    base, size = style.paint("ceramic", style.color(0.2)), style.between(0.75, 1.3)
    model = Model(
        "table lamp", None, f"with {with_article(f'{base.color} base')} and a cloth shade"
    )
    belly = style.between(0.05, 0.085)
    profile = [
        (0.045, 0),
        (belly, 0.05),
        (belly, 0.11),
        (0.6 * belly, 0.17),
        (0.018, 0.21),
        (0.012, 0.28),
    ]
    model.lathe(base, [(r * size, z * size) for r, z in profile])
    _shade(model, style, 0.12 * size, 0.17 * size, 0.25 * size, 0.25)
    return model


def floor_lamp(style: Style) -> Model:
    height, tripod = style.between(1.1, 1.55), style.chance(0.45)
    model = Model("floor lamp", None, "on a tripod" if tripod else "on a slim stem")
    if tripod:
        wood = style.wood()
        for angle in np.radians([30, 150, 270]):
            foot = (0.22 * math.cos(angle), 0.22 * math.sin(angle), 0)
            model.rod(wood, [foot, (0, 0, height + 0.03)], 0.013)
    else:
        model.cylinder(style.fittings, 0.14, 0.025)
        model.rod(style.fittings, [(0, 0, 0.02), (0, 0, height + 0.05)], 0.012)
    _shade(model, style, style.between(0.16, 0.23), style.between(0.22, 0.32), height, 0.5)
    return model


def desk_lamp(style: Style) -> Model:
    paint, size, on = style.paint("metal"), style.between(0.85, 1.25), style.chance(0.55)
    model, head = Model("desk lamp", paint, "with a jointed arm"), (0, -0.1 * size, 0.36 * size)
    model.cylinder(paint, 0.07, 0.02)
    model.rod(paint, [(0, 0.02, 0.02), (0, 0.08 * size, 0.22 * size), head], 0.008)
    tilt = pose(head, lean=25)
    model.lathe(
        paint,
        [(0.07, -0.09), (0.055, -0.04), (0.025, -0.01), (0.02, 0.03), (0, 0.035)],
        tilt,
        shell=True,
    )
    model.ball(_BULB if on else Paint(rgb("b5b5b0")), 0.038, tilt @ pose((0, 0, -0.09)))
    _switch(model, on, (0, head[1] - 0.06, head[2] - 0.14), 0.12, 0.15)
    return model


def ceiling_light(style: Style) -> Model:
    radius, on = style.between(0.16, 0.3), style.chance(0.85)
    model = Model("ceiling light", None, "with a round shade")
    dome = [
        (radius * math.sin(a), 0.11 * (1 - math.cos(a))) for a in np.linspace(0, math.pi / 2, 6)
    ]
    model.lathe(_BULB if on else Paint(rgb("cfcfca"), gloss=0.3), dome)
    model.cylinder(style.fittings, radius + 0.012, 0.035, (0, 0, 0.11))
    _switch(model, on, (0, 0, -0.3), 0.85, 0.3)
    return model


def pendant_lamp(style: Style, drop: float = 0.38) -> Model:
    paint = style.fittings if style.chance(0.35) else style.paint("metal")
    model, on = Model("pendant lamp", paint, "on a cord"), style.chance(0.85)
    radius, tall = style.between(0.13, 0.26), style.between(0.13, 0.2)
    angles = np.linspace(0, 1.42, 6 if style.chance(0.6) else 2)
    profile = [(radius * math.cos(a), 0.05 + tall * math.sin(a)) for a in angles]
    model.lathe(paint, [*profile, (0.02, tall + 0.09), (0, tall + 0.09)])
    inside = replace(_BULB, base=rgb("ffe7b3")) if on else Paint(rgb("c4c2bc"))
    model.lathe(inside, [(0, 0.056), (0.93 * radius, 0.05)])
    model.ball(_BULB if on else inside, 0.045, (0, 0, 0.045))
    model.rod(DARK, [(0, 0, tall + 0.09), (0, 0, drop - 0.02)], 0.005)
    model.cylinder(paint, 0.05, 0.025, (0, 0, drop - 0.025))
    _switch(model, on, (0, 0, -0.08), 0.85 if drop < 0.5 else 0.5, 0.25)
    return model


def wall_lamp(style: Style) -> Model:
    model = Model("wall lamp", None, "with a cloth shade")
    model.cylinder(style.fittings, 0.045, 0.018, pose((0, 0.15, 0.045), lean=-90))
    model.rod(style.fittings, [(0, 0.14, 0.045), (0, 0, 0.045), (0, 0, 0.14)], 0.008)
    _shade(model, style, style.between(0.075, 0.11), style.between(0.12, 0.17), 0.11, 0.12)
    return model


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
    keys = Paint(rgb("303136"), texture=textures.tiles(0.03, 0.03), second=body.base)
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
