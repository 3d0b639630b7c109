"""Windows, curtains and the front door."""

from dataclasses import replace

import numpy as np

from scenebench.synth.art import artwork
from scenebench.synth.building.room import WALL_M, Opening
from scenebench.synth.catalogue.parts import frame, gathered
from scenebench.synth.modelling.model import Light, Model, pose
from scenebench.synth.modelling.paint import Paint
from scenebench.synth.style import TRIM, Style

_DAYLIGHT = (0.93, 0.97, 1.0)


def window(style: Style, opening: Opening) -> Model:
    """It fills the opening, whose lower edge has its middle at the origin. The view closes it."""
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
