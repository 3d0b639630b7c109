"""What people put down and forget."""

import itertools

from scenebench.synth.catalogue.parts import arc
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.surfaces import Paint, rgb
from scenebench.synth.style import DARK, STEEL, TRIM, Style


def remote_control(style: Style) -> Model:
    model, length = Model("remote control", DARK), style.between(0.16, 0.22)
    model.box(DARK, (0.052, length, 0.02))
    for x, row in itertools.product((-0.012, 0.012), range(4)):
        button = Paint(rgb("c2352c")) if (x, row) == (0.012, 3) else STEEL
        model.box(button, (0.013, 0.013, 0.004), (x, length * (0.2 * row - 0.22), 0.02))
    return model


def mobile_phone(style: Style) -> Model:
    model, length = Model("mobile phone"), style.between(0.14, 0.17)
    model.box(style.paint("plastic"), (0.5 * length, length, 0.012))
    model.box(DARK, (0.5 * length - 0.01, length - 0.014, 0.004), (0, 0, 0.012))
    return model


def notebook(style: Style) -> Model:
    cover, width = style.paint(None, style.color(0.2)), style.between(0.13, 0.2)
    model = Model("notebook", cover, "with a spiral binding")
    model.box(TRIM, (width - 0.004, 1.4 * width - 0.004, 0.012))
    model.box(cover, (width, 1.4 * width, 0.005), (0, 0, 0.012))
    for ring in range(7):
        model.box(STEEL, (0.018, 0.006, 0.021), (0.004 - width / 2, width * (ring - 3) / 5.2, 0))
    return model


def tissue_box(style: Style) -> Model:
    card = style.paint("cardboard", style.color(0.2))
    model, width = Model("tissue box", card), style.between(0.12, 0.24)
    height = 0.19 - width / 2
    model.box(card, (width, 0.12, height))
    model.lathe(TRIM, [(0.01, 0), (0.018, 0.03), (0, 0.06)], pose((0, 0, height), 90), oval=2.2)
    return model


def drink_can(style: Style) -> Model:
    paint, height = style.paint("metal", style.color(0)), style.rng.choice([0.115, 0.15, 0.168])
    model = Model("drink can", paint)
    model.lathe(paint, [(0.027, 0), (0.033, 0.01), (0.033, height - 0.012)])
    model.lathe(STEEL, [(0.033, height - 0.012), (0.027, height), (0, height - 0.003)])
    return model


def handbag(style: Style) -> Model:
    leather, width = style.paint("leather"), style.between(0.24, 0.36)
    model, height = Model("handbag", leather), 0.62 * width
    model.box(leather, (width, 0.11, height), rounding=0.025)
    model.box(style.fittings, (0.035, 0.008, 0.025), (0, -0.057, 0.62 * height))
    model.rod(leather.darker(0.25), arc((0, 0, height - 0.01), 0.28 * width, 0, 180), 0.008)
    return model


def watering_can(style: Style) -> Model:
    paint, r = style.paint("metal", style.color(0.15)), style.between(0.075, 0.11)
    model = Model("watering can", paint)
    model.cylinder(paint, r, 2.3 * r)
    model.rod(paint, [(0.8 * r, 0, 0.5 * r), (2.8 * r, 0, 2.3 * r)], 0.018, 0.6)
    model.lathe(paint, [(0.01, 0), (0.032, 0.03), (0, 0.035)], pose((2.8 * r, 0, 2.3 * r), roll=48))
    model.rod(paint, arc((-r, 0, 1.3 * r), 0.8 * r, 90, 270), 0.009)
    return model
