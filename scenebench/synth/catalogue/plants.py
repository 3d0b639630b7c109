"""Pot plants and flowers."""

import math

import numpy as np

from scenebench.synth.modelling.model import Model, Point, pose
from scenebench.synth.modelling.paint import Paint, mix, rgb
from scenebench.synth.style import Style

_SOIL = Paint(rgb("3a2a20"))
_STEM = Paint(rgb("4c6b35"))
_GOLDEN_ANGLE = 137.5


def _green(style: Style) -> Paint:
    return Paint(mix(rgb("255a30"), rgb("6ba447"), style.rng.random()), gloss=0.2)


def _leaf(
    model: Model,
    paint: Paint,
    at: Point,
    size: tuple[float, float],
    turn: float,
    rise: float,
    droop: float,
) -> None:
    """A pointed blade of this width and length that starts `rise` degrees up and bends down."""
    along = np.linspace(0, 1, 7)
    slope = np.radians(rise - droop * along)
    forward, up = (np.cumsum(f(slope)) * size[1] / 7 for f in (np.cos, np.sin))
    half_width = size[0] / 2 * np.maximum(np.sin(np.pi * along**0.8), 0.003) ** 0.7
    across = np.array([-1.0, 0, 1])[:, None]
    fold = 0.35 * np.abs(across) * half_width
    y, z = forward - forward[0] - fold * np.sin(slope), up - up[0] + fold * np.cos(slope)
    model.sheet(paint, np.stack([across * half_width, y, z], axis=-1), pose(at, turn=turn))


def _potted(label: str, style: Style, radius: float, height: float) -> Model:
    pot = style.paint(
        "ceramic", style.rng.choice(["white", "orange", style.color(), style.color()])
    )
    model = Model(label, None, f"in a pot that is {pot.color}")
    foot = radius * style.between(0.68, 0.92)
    model.lathe(
        pot, [(foot, 0), (radius, height), (0.88 * radius, height), (0.86 * radius, 0.9 * height)]
    )
    model.lathe(_SOIL, [(0.87 * radius, 0.9 * height), (0, 0.92 * height)])
    return model


def _rosette(model: Model, style: Style, z: float, length: float, upright: bool) -> None:
    count = style.rng.randint(9, 15)
    for index in range(count):
        age = index / count
        size = (length * (0.13 if upright else 0.24), length * style.between(0.7, 1.1))
        rise, droop = (88 - 14 * age, 14 * age) if upright else (88 - 26 * age, 40 + 65 * age)
        _leaf(model, _green(style), (0, 0, z), size, index * _GOLDEN_ANGLE, rise, droop)


def _long_stalks(model: Model, style: Style, z: float, height: float) -> None:
    count = style.rng.randint(11, 16)
    for index in range(count):
        age, turn = index / count, index * _GOLDEN_ANGLE
        x, y, top = pose(turn=turn).apply((0, 0.03 + 0.1 * age, z + height * (1 - 0.7 * age)))
        model.rod(_STEM, [(0.2 * x, 0.2 * y, z), (x, y, top)], 0.005)
        length = style.between(0.26, 0.34)
        _leaf(model, _green(style), (x, y, top), (0.62 * length, length), turn, 75 - 30 * age, 85)


def floor_plant(style: Style) -> Model:
    radius = style.between(0.12, 0.19)
    pot_top = radius * style.between(1.7, 2.3)
    model = _potted("potted plant", style, radius, pot_top)
    if style.chance(0.3):
        _rosette(model, style, 0.9 * pot_top, style.between(0.55, 0.9), upright=True)
        return model
    if style.chance(0.5):
        _long_stalks(model, style, 0.9 * pot_top, style.between(0.5, 1.0))
        return model
    height, count = style.between(0.55, 1.3), style.rng.randint(18, 28)
    model.rod(Paint(rgb("5d4630")), [(0, 0, 0.9 * pot_top), (0, 0, pot_top + height)], 0.013, 0.5)
    for index in range(count):
        share, length = (index + 1) / count, style.between(0.28, 0.38)
        at, size = (0, 0, pot_top + height * (0.25 + 0.75 * share)), (0.5 * length, length)
        rise = 25 + 50 * share + style.between(-10, 10)
        _leaf(model, _green(style), at, size, index * _GOLDEN_ANGLE, rise, style.between(40, 80))
    return model


def small_plant(style: Style) -> Model:
    radius = style.between(0.05, 0.075)
    model = _potted("potted plant", style, radius, 1.7 * radius)
    _rosette(model, style, 1.5 * radius, style.between(0.16, 0.26), style.chance(0.3))
    return model


def cactus(style: Style) -> Model:
    radius, tall, skin = style.between(0.05, 0.07), style.between(0.07, 0.12), _green(style)
    model, z = _potted("cactus", style, radius, 1.5 * radius), 1.3 * radius + 0.8 * tall
    model.ball(skin, 0.03, (0, 0, z), tall / 0.03)
    for side, lift in ((-1, 0.0), (1, 0.025)):
        model.rod(skin, [(0, 0, z + lift - 0.02), (side * 0.055, 0, z + lift - 0.01)], 0.014)
        model.ball(skin, 0.017, (side * 0.055, 0, z + lift + 0.015), 2.4)
    return model


def vase(style: Style) -> Model:
    glaze = style.patterned(style.paint("ceramic", style.color(0.25)), 0.3, 0.06)
    height, belly = style.between(0.15, 0.34), style.between(0.05, 0.085)
    neck, waist = belly * style.between(0.3, 0.6), style.between(0.25, 0.5)
    flowers = style.chance(0.5)
    model = Model("vase", glaze, "with flowers" if flowers else "")
    radii = (0.55 * belly, 0.9 * belly, belly, 0.85 * belly, 1.15 * neck, neck, 1.2 * neck)
    heights = (0, waist / 2, waist, waist + 0.17, 0.8, 0.9, 1)
    model.lathe(glaze, [(r, z * height) for r, z in zip(radii, heights, strict=True)])
    model.lathe(glaze.plain().darker(0.6), [(1.15 * neck, 0.99 * height), (0, 0.95 * height)])
    petals = Paint(rgb(style.rng.choice(["e8556d", "f5c63c", "f6f0ea", "ee8a3c", "b57ad0"])))
    for index in range(style.rng.randint(5, 8) if flowers else 0):
        angle, reach = math.radians(index * _GOLDEN_ANGLE), 0.036 * math.sqrt(index)
        head = (reach * math.cos(angle), reach * math.sin(angle), height + style.between(0.11, 0.2))
        model.rod(_STEM, [(0, 0, 0.9 * height), head], 0.003)
        model.ball(petals.darker(style.between(0, 0.12)), 0.023, head, 1.2)
        if index % 2:
            _leaf(model, _green(style), (0, 0, height), (0.035, 0.15), index * 100, 70, 50)
    return model
