"""Beds and soft things."""

from dataclasses import replace

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.synth.catalogue.parts import SIDES, legs, pillow
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.paint import Paint, mix, rgb
from scenebench.synth.modelling.primitives import sheet
from scenebench.synth.style import Style

_LINEN = Paint(rgb("f3f1eb"), "white", "fabric", speckle=0.015)


def _draped(
    width: float, length: float, top: float, stretch: tuple[float, float], lift: float, seed: float
) -> Float64:
    """A grid of rumpled cloth over a mattress. `stretch` is measured from its foot, and what lies
    beyond the foot or the sides hangs down."""
    rounding, hang = 0.09 + lift, 0.33
    across, along = np.meshgrid(
        np.linspace(
            -width / 2 - hang + 0.03, width / 2 + hang - 0.03, round((width + 2 * hang) / 0.04)
        ),
        np.linspace(*stretch, round((stretch[1] - stretch[0]) / 0.04)) - length / 2 + 0.03,
        indexing="ij",
    )
    x, y = np.clip(across, 0.03 - width / 2, width / 2 - 0.03), np.maximum(along, 0.03 - length / 2)
    beyond = np.maximum(np.hypot(across - x, along - y), 1e-9)
    bend = np.minimum(beyond / 0.09, np.pi / 2)
    drop = np.minimum(beyond - 0.09 * bend, 0.24)
    ripples = np.sin(9 * across + 5 * along + 2.2 * np.sin(4.3 * along + seed) + seed)
    ripples *= np.sin(3.1 * across - 6 * along + 1.5 * np.sin(5 * across) + 2 * seed)
    reach = rounding + 0.013 * ripples + 0.06 * drop * (1 + np.sin(21 * (across + along) + seed))
    out = reach * np.sin(bend) / beyond
    z = top - 0.05 + reach * np.cos(bend) - drop
    return np.stack([x + (across - x) * out, y + (along - y) * out, z], axis=-1)


def bed(style: Style, single: bool = False) -> Model:
    width = style.between(0.85, 1.15) if single else style.rng.choice([1.25, 1.4, 1.6, 1.8])
    length, top = style.between(1.75 if single else 1.95, 2.1), style.between(0.46, 0.6)
    cover, padded = style.fabric(0.5, 0.24, neutral=0.2), style.chance(0.45)
    frame, head = style.fabric(neutral=0.7) if padded else style.wood(), style.between(0.9, 1.25)
    detail = f"with {'a padded' if padded else 'a wooden'} headboard"
    model = Model("bed", replace(cover, material=None), detail)
    legs(model, style.wood(), (width - 0.14, length - 0.16), 0.13, 0.03)
    model.box(frame, (width - 0.02, length, top - 0.34), (0, 0.02, 0.12), 0.015)
    panels = round(width / 0.3) if padded else 1
    each = (width + 0.1) / panels
    for x in (np.arange(panels) - (panels - 1) / 2) * each:
        size = (each, 0.09 if padded else 0.05, head - 0.1)
        model.box(frame, size, (x, length / 2 + 0.04, 0.1), 0.028 if padded else 0.012)
    fold = length / 2 - style.between(0.62, 0.75)
    model.box(
        _LINEN,
        (width, length / 2 - fold + 0.1, 0.22),
        (0, (length / 2 + fold - 0.1) / 2, top - 0.22),
        0.05,
    )
    seed = style.between(0, 10)
    model.add(
        sheet(
            cover, _draped(width, length, top, (-0.33, fold + length / 2 - 0.2), 0.0, seed), False
        )
    )
    turned_down = (fold + length / 2 - 0.27, fold + length / 2)
    model.add(sheet(_LINEN, _draped(width, length, top, turned_down, 0.018, seed), False))
    for x in (0,) if single else (-width / 4, width / 4):
        lying = pose((x, length / 2 - 0.42, top + 0.05), turn=style.between(-4, 4), lean=58)
        pillow(model, _LINEN, (min(0.7, width if single else width / 2), 0.19, 0.46), lying)
    model.shelf((width - 0.2, 0.32), (0, length / 2 - 0.58, top + 0.045))
    return model


def cushion(style: Style) -> Model:
    cover, side = style.fabric(0.55, 0.1, neutral=0.25), style.between(0.32, 0.48)
    model = Model("cushion", cover)
    size = (side * style.rng.choice([1, 1, 1.25]), 0.15, side)
    pillow(model, cover, size, pose(lean=24, roll=style.between(-4, 4)))
    return model


def rug(style: Style, size: tuple[float, float]) -> Model:
    paint = style.fabric(0.6, round(min(size) / style.between(4, 6), 2), neutral=0.6)
    paint = replace(paint, second=mix(paint.base, paint.second, 0.5))
    model = Model("rug", paint)
    if paint.pattern == "plain" and size[0] < 1.4 * size[1] and style.chance(0.5):
        model.cylinder(paint, min(size) / 2, 0.012)
        return model
    width, depth = size
    model.box(paint, (width - 0.14, depth - 0.14, 0.012))
    hem = paint.plain().darker(0.18)
    for side in SIDES:
        model.box(hem, (width, 0.07, 0.012), (0, side * (depth / 2 - 0.035), 0))
        model.box(hem, (0.07, depth - 0.14, 0.012), (side * (width / 2 - 0.035), 0, 0))
    return model


def teddy_bear(style: Style) -> Model:
    fur = style.paint("fabric", style.rng.choice(["brown", "brown", "beige", "white", "pink"]))
    model, k = Model("teddy bear", fur), style.between(0.75, 1.35)
    eyes = Paint(rgb("1c1816"))
    model.ball(fur, 0.075 * k, (0, 0, 0.085 * k), tall=1.15)
    model.ball(fur, 0.062 * k, (0, 0, 0.215 * k))
    model.ball(Paint(rgb("ead9bb")), 0.027 * k, (0, -0.052 * k, 0.2 * k))
    model.ball(eyes, 0.009 * k, (0, -0.079 * k, 0.208 * k))
    for side in SIDES:
        x = side * k
        model.ball(fur, 0.024 * k, (0.048 * x, 0, 0.268 * k))
        model.ball(eyes, 0.007 * k, (0.024 * x, -0.056 * k, 0.234 * k))
        model.ball(fur, 0.025 * k, pose((0.08 * x, -0.025, 0.115 * k), roll=-side * 45), tall=2)
        model.ball(fur, 0.03 * k, pose((0.055 * x, -0.07 * k, 0.03 * k), side * 25, 90), tall=1.9)
    return model
