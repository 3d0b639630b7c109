"""Bathroom fittings and what stands about in a bathroom."""

from dataclasses import replace

from scenebench.synth.catalogue.parts import arc, basin, fronts, gathered, tap
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.surfaces import Paint, rgb
from scenebench.synth.style import DARK, PORCELAIN, STEEL, Style


def toilet(style: Style) -> Model:
    model, height = Model("toilet", PORCELAIN), style.between(0.38, 0.44)
    bowl = [(0.125, 0), (0.115, 0.12), (0.14, 0.24), (0.175, height - 0.07), (0.18, height)]
    model.lathe(PORCELAIN, bowl, (0, -0.1, 0), oval=1.3)
    lid = PORCELAIN if style.chance(0.7) else style.wood()
    profile = [(0.17, 0), (0.188, 0.008), (0.188, 0.028), (0.165, 0.042), (0, 0.048)]
    model.lathe(lid, profile, (0, -0.1, height + 0.004), oval=1.3)
    model.box(PORCELAIN, (0.24, 0.28, height), (0, 0.16, 0), 0.04)
    tank = style.between(0.32, 0.42)
    model.box(PORCELAIN, (0.38, 0.17, tank), (0, 0.225, height), 0.028)
    model.box(PORCELAIN, (0.4, 0.19, 0.035), (0, 0.22, height + tank - 0.01), 0.014)
    model.cylinder(STEEL, 0.024, 0.008, (0, 0.22, height + tank + 0.025))
    return model


def bathtub(style: Style) -> Model:
    length, width, height = (
        style.between(1.4, 1.8),
        style.between(0.68, 0.8),
        style.between(0.52, 0.6),
    )
    outside = PORCELAIN if style.chance(0.6) else style.paint("ceramic", style.color(0.2))
    model, r = Model("bathtub", outside, "that stands free"), width / 2
    turned = pose(turn=90)
    model.lathe(
        outside,
        [(0.74 * r, 0), (0.87 * r, 0.14), (0.95 * r, 0.34), (r, height - 0.025)],
        turned,
        length / width,
        True,
    )
    inside = [
        (0.99 * r, height),
        (0.9 * r, height),
        (0.82 * r, 0.3),
        (0.68 * r, 0.15),
        (0.5 * r, 0.11),
        (0, 0.1),
    ]
    model.lathe(PORCELAIN, [(r, height - 0.025), *inside], turned, length / width)
    tap(model, style.fittings, (0, 0.94 * r, height), 0.2)
    return model


def shower(style: Style) -> Model:
    side, metal = style.between(0.8, 1.0), style.fittings
    model, back = Model("shower", None, "with its curtain drawn back"), side / 2 - 0.03
    basin(
        model,
        PORCELAIN,
        PORCELAIN.darker(0.06),
        (side, side, 0.09),
        (side - 0.12, side - 0.12),
        0.09,
        0.04,
    )
    rail = [(x * back, y * back, 2.0) for x, y in ((-1, 1), (-1, -1), (1, -1), (1, 1))]
    model.rod(metal, rail, 0.011)
    drawn_back = pose((style.rng.choice([-1, 1]) * back, back - 0.2, 0.15), turn=90)
    model.sheet(style.fabric(neutral=0.5), gathered(style, 0.38, 1.84), drawn_back)
    riser = [(0, back, 1.0), *arc((0, back - 0.1, 2.0), 0.1, 0, 90, "y"), (0, back - 0.36, 2.1)]
    model.rod(metal, riser, 0.012)
    model.lathe(
        metal,
        [(0, 0), (0.12, 0), (0.12, 0.012), (0.015, 0.035), (0.012, 0.07)],
        (0, back - 0.36, 2.04),
    )
    model.rod(metal, [(-0.13, back, 1.0), (0.13, back, 1.0)], 0.025)
    model.rod(
        metal,
        [(0.04, back, 1.0), *arc((0.12, back, 0.72), 0.08, 180, 360), (0.2, back, 1.5)],
        0.007,
    )
    model.cylinder(metal, 0.045, 0.02, pose((0.2, back, 1.53), lean=-110))
    return model


def washbasin(style: Style) -> Model:
    paint, width = style.casework(), style.between(0.7, 1.2)
    model = Model("washbasin", None, "on a cabinet")
    model.box(paint.darker(0.5), (width - 0.08, 0.38, 0.1), (0, 0.04, 0))
    model.box(paint, (width - 0.02, 0.44, 0.64), (0, 0.02, 0.1))
    grid = style.rng.choice([(2, 1), (1, 2)])
    fronts(model, paint, style.fittings, (width - 0.02, 0.64), (0, -0.2, 0.1), grid, 0.75)
    model.box(style.marble(), (width, 0.48, 0.035), (0, 0, 0.74))
    x = 0.26 - width / 2
    bowl = [
        (0.1, 0),
        (0.155, 0.05),
        (0.175, 0.12),
        (0.163, 0.12),
        (0.135, 0.06),
        (0.08, 0.03),
        (0, 0.025),
    ]
    model.lathe(PORCELAIN, bowl, (x, -0.04, 0.775))
    tap(model, style.fittings, (x, 0.18, 0.775), 0.28)
    model.shelf((width - 0.48, 0.4), (0.22, 0, 0.775))
    return model


def soap_dispenser(style: Style) -> Model:
    paint, r, height = (
        style.paint("ceramic"),
        style.between(0.035, 0.045),
        style.between(0.11, 0.16),
    )
    model = Model("soap dispenser", paint)
    model.lathe(paint, [(r, 0), (r, height - 0.025), (0.7 * r, height - 0.007), (0.012, height)])
    model.rod(
        style.fittings, [(0, 0, height), (0, 0, height + 0.04), (0, -0.045, height + 0.036)], 0.007
    )
    return model


def stack_of_towels(style: Style) -> Model:
    cloth, count = style.fabric(0.25, 0.06), style.rng.randint(2, 4)
    model, width = Model("stack of towels", cloth), style.between(0.22, 0.32)
    for level in range(count):
        model.box(
            cloth, (width, 0.2, 0.052), pose((0, 0, 0.05 * level), style.between(-4, 4)), 0.024
        )
    return model


def toilet_roll(style: Style) -> Model:
    paper = Paint(rgb("f7f6f2"), "white", "paper")
    model = Model("toilet roll", paper, "on a holder")
    roll = [(0.02, 0), (0.06, 0), (0.06, 0.11), (0.02, 0.11)]
    model.lathe(paper, roll, pose((-0.055, -0.075, 0.12), roll=90))
    model.box(paper, (0.11, 0.004, 0.12), (0, -0.135, 0))
    model.rod(
        style.fittings, [(0.075, 0, 0.12), (0.075, -0.075, 0.12), (-0.07, -0.075, 0.12)], 0.009
    )
    return model


def rubber_duck(style: Style) -> Model:
    rubber, k = replace(style.paint(None, "yellow"), gloss=0.4), style.between(1.0, 1.4)
    model = Model("rubber duck", rubber)
    model.ball(rubber, 0.036 * k, pose((0, 0, 0.036 * k), roll=80), 1.45)
    model.ball(rubber, 0.026 * k, (-0.028 * k, 0, 0.083 * k))
    model.ball(Paint(rgb("e8702a")), 0.01 * k, pose((-0.056 * k, 0, 0.079 * k), roll=90), 1.7)
    for y in (-0.021 * k, 0.021 * k):
        model.ball(DARK, 0.005 * k, (-0.038 * k, y, 0.092 * k))
    return model
