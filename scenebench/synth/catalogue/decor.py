"""What hangs on walls, windows and doors, and plants."""

import math
from dataclasses import replace

import numpy as np

from scenebench.core.geometry import Box
from scenebench.spatial.lighting import Light
from scenebench.synth.building.room import WALL_M, Opening
from scenebench.synth.catalogue.parts import SIDES, clock_face, frame, gathered
from scenebench.synth.modelling import artwork
from scenebench.synth.modelling.drawings import SUBJECTS
from scenebench.synth.modelling.model import Model, Point, pose
from scenebench.synth.modelling.surfaces import MIRROR_GLASS, Paint, mix, rgb
from scenebench.synth.style import BRASS, DARK, TRIM, Style

_AT_THE_BACK = (0, 0.006, 0)  # of its frame, so that it hides the wall behind it
_PLACES = ("PARIS", "TOKYO", "OSLO", "LIMA", "CAIRO", "ROME", "SEOUL", "LISBON", "DELHI", "SYDNEY")
_MOTTOES = ("HOME", "HELLO", "RELAX", "DREAM BIG", "BE KIND", "SMILE", "GOOD DAY", "ENJOY", "LOVE")
_NOTES = ("BUY MILK", "CALL ANNA", "GYM MONDAY", "PAY RENT", "PIZZA NIGHT", "BACK SOON")

_DAYLIGHT = (0.93, 0.97, 1.0)

_SOIL = Paint(rgb("3a2a20"))
_STEM = Paint(rgb("4c6b35"))
_GOLDEN_ANGLE = 137.5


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
    model.box(MIRROR_GLASS, (width, 0.022, height), _AT_THE_BACK)
    model.glass = Box(np.array([0, 0.019, height / 2]), np.array([width, 0, height]))
    frame(model, paint, (width, 0.034, height), 0.04)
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


def window(style: Style, opening: Opening) -> Model:
    """Build a window, closed by a painted view, with the middle of its sill at the origin."""
    width, height = opening.width, opening.top - opening.bottom
    panes, transom = opening.panes, style.chance(0.5)
    model, bright = Model("window", None, "with a white frame"), replace(TRIM, glow=0.45)
    size = (width + 0.04, 0.05, height + 0.04)
    view = artwork.view(style.rng, (size[0], size[2]))
    model.show(view, TRIM, size, (0, WALL_M + 0.005, -0.02), glow=1)
    reveal = (width - 0.08, WALL_M, height - 0.08)
    frame(model, bright, reveal, 0.06, (0, WALL_M / 2 - 0.02, 0.04))
    for x in np.linspace(-width / 2, width / 2, panes + 1)[1:-1]:
        model.box(bright, (0.045, 0.05, height - 0.08), (x, WALL_M - 0.045, 0.04))
    if transom:
        model.box(bright, (width - 0.08, 0.04, 0.035), (0, WALL_M - 0.04, 0.7 * height))
    model.box(bright, (width + 0.06, 0.03, 0.035), (0, -0.02, -0.02))
    middle, inwards = np.array([0, -0.15, 0.6 * height]), np.array([0, -0.96, -0.28])
    model.lights.append(Light(middle, inwards, _DAYLIGHT, 1.1 * width * height, 0.55, 0.04))
    return model


def curtain(style: Style, cloth: Paint, width: float, length: float) -> Model:
    model = Model("curtain", cloth, "drawn open")
    model.sheet(cloth, gathered(style, width, length))
    left, right = 0.012 - width / 2, width / 2 - 0.012
    bar = [(left, 0.09, length), (left, 0, length), (right, 0, length), (right, 0.09, length)]
    model.rod(style.fittings, bar, 0.012)
    return model


def front_door(style: Style) -> Model:
    paint, width = style.casework(), style.between(0.85, 0.98)
    model = Model("door", paint, "that is closed")
    model.attributes["state"] = "closed"
    model.box(paint, (width, 0.03, 2.05))
    for x in (-width / 2 - 0.035, width / 2 + 0.035):
        model.box(TRIM, (0.07, 0.046, 2.05), (x, -0.008, 0))
    model.box(TRIM, (width + 0.14, 0.046, 0.07), (0, -0.008, 2.05))
    for z, tall in ((0.2, 0.6), (1.05, 0.8)):
        frame(model, paint.darker(0.15), (width - 0.34, 0.012, tall), 0.025, (0, -0.021, z))
    x = width / 2 - 0.07
    model.cylinder(style.fittings, 0.028, 0.01, pose((x, -0.015, 1.0), lean=-90))
    model.rod(style.fittings, [(x, -0.02, 1.0), (x, -0.06, 1.0), (x - 0.12, -0.06, 1.0)], 0.01)
    return model


def door_leaf(style: Style, paint: Paint, width: float, is_ajar: bool) -> Model:
    """Build the leaf of an inner door, with its hinge at the origin."""
    state = "ajar" if is_ajar else "open"
    model = Model("door", paint, f"that is {state}")
    model.attributes["state"] = state
    model.box(paint, (width, 0.04, 2.05), (width / 2, 0, 0))
    for side in SIDES:
        for z, tall in ((0.2, 0.6), (1.05, 0.8)):
            panel = (width - 0.26, 0.005, tall)
            model.box(paint.darker(0.1), panel, (width / 2, side * 0.0225, z))
        model.ball(style.fittings, 0.024, (width - 0.06, side * 0.036, 0.95))
    return model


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
