"""What people leave on shelves, tables and floors."""

import math
from dataclasses import replace

from scenebench.synth.catalogue.parts import SIDES, arc, clock_face, frame
from scenebench.synth.modelling import artwork, textures
from scenebench.synth.modelling.drawings import SUBJECTS
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.primitives import box
from scenebench.synth.modelling.surfaces import Paint, rgb
from scenebench.synth.style import BRASS, DARK, STEEL, TRIM, Style

_PAGES = Paint(rgb("efe8d6"))
_TITLES = ("ART", "JAZZ", "FOOD", "TRAVEL", "STYLE", "SPACE", "GOLF", "FILM")
_CONTENTS = ("TOYS", "WINTER", "PHOTOS", "TOOLS", "GAMES", "CABLES", "FRAGILE", "CRAFTS")


def _cover(style: Style) -> Paint:
    return style.paint(None, style.color(0.4)).darker(style.between(0, 0.25))


def row_of_books(style: Style) -> Model:
    model, x = Model("row of books"), 0.0
    width, tallest = style.between(0.18, 0.52), style.between(0.21, 0.29)
    while x < width:
        thick, height = style.between(0.025, 0.05), tallest * style.between(0.76, 1)
        cover, depth = _cover(style), style.between(0.15, 0.18)
        spine = replace(cover, texture=textures.spine_bands(), second=rgb("e6d5a5"))
        front = spine if style.chance(0.6) else None
        model.add(box(cover, (thick, depth, height), front=front), (x + thick / 2, -depth / 2, 0))
        x += thick
    return model


def stack_of_books(style: Style) -> Model:
    model, z, width = Model("stack of books"), 0.0, style.between(0.2, 0.27)
    for _ in range(style.rng.randint(2, 4)):
        thick, cover = style.between(0.028, 0.045), _cover(style)
        at = pose((0, 0, z), turn=style.between(-8, 8))
        model.add(box(cover, (width, 0.7 * width, thick)), at)
        model.box(
            _PAGES,
            (width + 0.004, 0.7 * width - 0.012, thick - 0.012),
            at @ pose((0, 0.008, 0.006)),
        )
        z, width = z + thick, width * style.between(0.88, 0.98)
    return model


def magazine(style: Style) -> Model:
    model, width = Model("magazine"), style.between(0.19, 0.24)
    art = artwork.captioned_picture(style.deal(SUBJECTS), (width, 1.3 * width), style.deal(_TITLES))
    model.show(art, _PAGES, (width, 0.016, 1.3 * width), pose(lean=90))
    return model


def photo_frame(style: Style) -> Model:
    paint, width = style.rng.choice([style.wood(), DARK, TRIM, BRASS]), style.between(0.13, 0.21)
    model, height = Model("photo frame"), width * style.rng.choice([0.8, 1.2])
    at = pose((0, 0, 0.018), lean=10)
    model.show(
        artwork.picture(style.deal(SUBJECTS), (width, height)), paint, (width, 0.018, height), at
    )
    frame(model, paint, (width, 0.024, height), 0.016, at)
    model.rod(DARK, [(0, 0.035, 0.7 * height), (0, 0.09, 0.002)], 0.006)
    return model


def candle(style: Style) -> Model:
    wax, r, height = style.paint(None), style.between(0.035, 0.05), style.between(0.09, 0.18)
    model, lit = Model("candle", wax, "on a dish"), style.chance(0.5)
    model.attributes["lighting"] = "on" if lit else "off"
    model.cylinder(style.fittings, r + 0.018, 0.012)
    model.cylinder(wax, r, height, (0, 0, 0.012))
    model.rod(DARK, [(0, 0, height), (0, 0, height + 0.026)], 0.002)
    if lit:
        model.ball(Paint(rgb("ffc94d"), glow=1), 0.012, (0, 0, height + 0.046), 2.2)
    return model


def alarm_clock(style: Style) -> Model:
    paint, r = style.paint(None, style.color(0.2)), style.between(0.052, 0.07)
    model, z = Model("alarm clock", paint, "with two bells"), r + 0.015
    clock_face(model, style, paint, r, pose((0, 0.025, z), lean=-90))
    model.lathe(paint, [(0, -0.02), (0.7 * r, -0.015), (r, 0)], pose((0, 0.025, z), lean=-90))
    for side in SIDES:
        model.ball(STEEL, 0.4 * r, pose((side * 0.62 * r, 0, z + r), roll=side * 32), 0.6)
        model.rod(STEEL, [(side * 0.7 * r, 0, 0), (side * 0.4 * r, 0, 0.4 * r)], 0.006)
    return model


def storage_box(style: Style, width: float | None = None) -> Model:
    color = "brown" if width else style.color()
    card = Paint(rgb("ac8254"), color, "cardboard") if width else style.paint(None, color)
    width = width or style.between(0.22, 0.34)
    depth, height = 0.72 * width, width * style.between(0.5, 0.75)
    model = Model("storage box", card, "with a lid")
    art = artwork.lettering((width, height - 0.035), style.deal(_CONTENTS), card.base)
    model.show(art, card, (width, depth, height - 0.035))
    model.box(card.darker(0.08), (width + 0.012, depth + 0.012, 0.035), (0, 0, height - 0.035))
    return model


def cardboard_box(style: Style) -> Model:
    return storage_box(style, style.between(0.38, 0.6))


def basket(style: Style) -> Model:
    wicker, r, height = style.wicker(), style.between(0.15, 0.23), style.between(0.24, 0.58)
    model = Model("basket", wicker)
    model.lathe(wicker, [(0.8 * r, 0), (0.96 * r, height / 2), (r, height)])
    rim = [(r, height), (r - 0.01, height + 0.012), (r - 0.025, height), (r - 0.03, height - 0.06)]
    model.lathe(wicker.plain().darker(0.15), rim)
    model.lathe(
        style.fabric(), [(r - 0.03, height - 0.06), (r / 2, height - 0.02), (0, height - 0.015)]
    )
    return model


def suitcase(style: Style) -> Model:
    shell, height = style.paint("plastic"), style.between(0.48, 0.75)
    model, width, depth = Model("suitcase", shell, "on wheels"), 0.68 * height, 0.36 * height
    model.box(shell, (width, depth, height), (0, 0, 0.05), 0.045)
    for side in SIDES:
        model.box(
            shell.darker(0.2),
            (0.02, depth + 0.012, 0.75 * height),
            (side * width / 6, 0, 0.05 + height / 8),
        )
        for y in (0.045 - depth / 2, depth / 2 - 0.045):
            model.ball(DARK, 0.028, (side * (width / 2 - 0.05), y, 0.028))
    grip = [
        (x, depth / 4, height + z)
        for x, z in ((-0.08, 0.04), (-0.08, 0.2), (0.08, 0.2), (0.08, 0.04))
    ]
    model.rod(DARK, grip, 0.01)
    return model


def backpack(style: Style) -> Model:
    cloth, height = style.fabric(0.2, 0.08, neutral=0.25), style.between(0.36, 0.5)
    model, width = Model("backpack", cloth), 0.72 * height
    model.box(cloth, (width, 0.18, height), rounding=0.08)
    model.box(cloth.darker(0.15), (0.72 * width, 0.08, 0.42 * height), (0, -0.09, 0.04), 0.028)
    model.box(DARK, (0.55 * width, 0.008, 0.01), (0, -0.132, 0.36 * height))
    model.rod(DARK, arc((0, 0.02, height - 0.01), 0.045, 0, 180), 0.007)
    return model


def pair_of_shoes(style: Style) -> Model:
    upper, length = style.paint(None, style.color(0.4)), style.between(0.23, 0.31)
    model, ankle = Model("pair of shoes", upper), style.rng.choice([0.075, 0.075, 0.13, 0.24])
    for side in SIDES:
        at = pose((side * 0.062, 0, 0), turn=side * style.between(0, 7))
        model.lathe(TRIM, [(0.048, 0), (0.048, 0.02), (0, 0.02)], at, oval=length / 0.096)
        dome = [(0.046 * math.cos(a), 0.02 + 0.055 * math.sin(a)) for a in (0, 0.5, 1, math.pi / 2)]
        model.lathe(upper, dome, at, oval=length / 0.096)
        heel = at @ pose((0, 0.22 * length, 0.02))
        model.lathe(upper, [(0.04, 0), (0.036, ankle), (0.03, ankle)], heel, oval=1.5)
        model.lathe(DARK, [(0.03, ankle), (0, ankle - 0.01)], heel, oval=1.5)
    return model


def guitar(style: Style) -> Model:
    top = style.wood() if style.chance(0.65) else style.paint(None, style.color(0.1))
    model, neck = Model("guitar", top, "on a stand"), Paint(rgb("3a2618"))
    at = pose((0, 0, 0.08), lean=12)
    for radius, z in ((0.19, 0.19), (0.145, 0.39)):
        model.cylinder(top, radius, 0.09, at @ pose((0, 0.045, z), lean=-90))
    model.cylinder(DARK, 0.045, 0.006, at @ pose((0, -0.045, 0.35), lean=-90))
    model.box(neck, (0.14, 0.012, 0.026), at @ pose((0, -0.051, 0.16)))
    model.box(neck, (0.052, 0.03, 0.48), at @ pose((0, -0.042, 0.41)))
    model.box(top, (0.075, 0.024, 0.15), at @ pose((0, -0.035, 0.89)))
    for x, y in ((-0.14, -0.08), (0.14, -0.08), (0, 0.26)):
        model.rod(DARK, [(x, y, 0.005), (0, 0.13, 0.3)], 0.009)
    return model


def ball(style: Style) -> Model:
    skin, r = (
        style.patterned(style.paint("plastic", style.color(0)), 0.6, 0.12),
        style.between(0.09, 0.2),
    )
    model = Model("ball", skin)
    model.ball(skin, r, (0, 0, r))
    return model


def toy_block(style: Style) -> Model:
    paint, side = style.paint(None, style.color(0)), style.between(0.11, 0.18)
    model = Model("toy block", paint)
    art = artwork.lettering((side, side), style.rng.choice("ABCDEFGHKMRS"), paint.base)
    model.show(art, paint, (side, side, side))
    return model


def toy_car(style: Style) -> Model:
    paint, k = style.paint("plastic", style.color(0)), style.between(0.2, 0.34)
    model = Model("toy car", paint)
    model.box(paint, (k, 0.44 * k, 0.22 * k), (0, 0, 0.08 * k), 0.06 * k)
    model.box(Paint(rgb("bfdbe8")), (0.46 * k, 0.38 * k, 0.14 * k), (0.06 * k, 0, 0.3 * k))
    model.box(paint, (0.5 * k, 0.42 * k, 0.04 * k), (0.06 * k, 0, 0.44 * k))
    for x in (-0.3 * k, 0.3 * k):
        model.cylinder(DARK, 0.11 * k, 0.52 * k, pose((x, 0.26 * k, 0.11 * k), lean=-90))
    return model
