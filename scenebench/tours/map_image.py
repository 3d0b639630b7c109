"""map.png: each tour from above, over what is in the way at its height."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scenebench.geometry.arrays import Float64, UInt8
from scenebench.scene.scene import Scene
from scenebench.space.distances import grown
from scenebench.space.grid import CELL_M
from scenebench.storage import atomic_path
from scenebench.tours.plan import Plan, PlannedTour, body_points
from scenebench.trajectories.heights import height_under
from scenebench.trajectories.layout import Layout
from scenebench.trajectories.settings import HeightName
from scenebench.trajectories.sight import unit_vectors

_PAPER, _INK, _FAINT_INK = (255, 255, 255), (40, 44, 52), (110, 116, 128)
_OUT_OF_REACH, _FURNITURE = (226, 228, 232), (186, 190, 199)
_ROOM_TINTS = np.array(
    [
        *([253, 243, 222], [226, 241, 252], [229, 246, 230], [251, 232, 234]),
        *([238, 233, 251], [223, 246, 243], [247, 247, 218]),
    ]
)
_PATH_COLOURS = {"floor": (0, 138, 100), "mid": (213, 80, 0), "flying": (0, 104, 190)}
_LEGEND = (
    "Large dot: start.  Rings: waypoints.  Ticks: where the camera looks, each second.  "
    "Tints: rooms.  Grey: out of reach."
)
_ZOOM = 2  # drawn larger and reduced, for smooth lines
_MARGIN, _HEADER = 16 * _ZOOM, 44 * _ZOOM


def draw_map(path: Path, scene: Scene, plan: Plan) -> None:
    names = [name for name in ("floor", "mid", "flying") if name in plan.tours]
    panels = []
    for name in names:
        tour = plan.tours[name]
        if plan.layout is None:
            backdrop, corner, cell_m = _scatter(body_points(scene), tour.trajectory.eyes)
        else:
            backdrop, corner, cell_m = _floor_plan(plan.layout, name)
        panels.append(_panel(backdrop, corner, cell_m, name, tour))

    width = max(sum(panel.width for panel in panels), 760 * _ZOOM)
    height = max((panel.height for panel in panels), default=0)
    sheet = Image.new("RGB", (width, height + 2 * _MARGIN), _PAPER)
    for index, panel in enumerate(panels):
        sheet.paste(panel, (index * panel.width, 0))
    if plan.layout is not None:
        ImageDraw.Draw(sheet).text((_MARGIN, height), _LEGEND, _FAINT_INK, _font(13))
    with atomic_path(path) as partial:
        sheet.reduce(_ZOOM).save(partial)


def _floor_plan(layout: Layout, name: HeightName) -> tuple[UInt8, Float64, float]:
    """A picture, [X, Y, 3], with the centre and the side of its first cell."""
    space = layout.space
    height_m = height_under(name, space.ceiling_m).usual_m
    picture = np.full((*space.grid.shape, 3), _PAPER, np.uint8)
    picture[space.known] = _OUT_OF_REACH
    toured = layout.rooms > 0
    picture[toured] = _ROOM_TINTS[layout.rooms[toured] % len(_ROOM_TINTS)]
    below = np.any([space.solid_at(low_m) for low_m in np.arange(0.3, height_m, CELL_M)], axis=0)
    picture[below & space.known] = _FURNITURE
    picture[space.solid_at(height_m) & space.known] = _INK
    # Clutter far outside the rooms is what was seen through their windows.
    picture[~grown(toured, 0.45) & space.known] = _OUT_OF_REACH
    grid, window = space.grid.cropped_to(toured, margin=12)
    return picture[window], grid.origin, CELL_M


def _scatter(points: Float64, eyes: Float64) -> tuple[UInt8, Float64, float]:
    centre, radius_m = eyes[:, :2].mean(axis=0), 0.55 * np.ptp(eyes[:, 0])
    edges = np.linspace(centre - radius_m, centre + radius_m, 241).T
    counts = np.histogram2d(*points[:, :2].T, bins=list(edges))[0]
    shade = (np.log1p(counts) / np.log1p(max(1, counts.max())))[..., None]
    picture = (1 - shade) * _PAPER + shade * _INK
    return picture.astype(np.uint8), centre - radius_m, radius_m / 120


def _panel(
    backdrop: UInt8, corner: Float64, cell_m: float, name: HeightName, tour: PlannedTour
) -> Image.Image:
    cells = np.array(backdrop.shape[:2])
    cell_px = _ZOOM * np.clip(2 * cells.max(), 560, 1400) / cells.max()
    width, height = np.ceil(cells * cell_px).astype(int).tolist()
    size = max(width, 330 * _ZOOM) + 2 * _MARGIN, height + _HEADER + 2 * _MARGIN
    panel = Image.new("RGB", size, _PAPER)
    from_above = Image.fromarray(backdrop.transpose(1, 0, 2)[::-1])
    panel.paste(from_above.resize((width, height), Image.Resampling.NEAREST), (_MARGIN, _HEADER))

    def to_pixels(points: Float64) -> Float64:
        x, y = (((points[:, :2] - corner) / cell_m + 0.5) * cell_px).T
        return np.column_stack([_MARGIN + x, _HEADER + height - y])

    draw, trajectory = ImageDraw.Draw(panel), tour.trajectory
    _draw_tour(draw, tour, to_pixels, _PATH_COLOURS[name])
    title = f"{name}: {trajectory.length_m:.0f} m in {trajectory.duration_s:.0f} s"
    draw.text((_MARGIN, _MARGIN), title, _PATH_COLOURS[name], _font(18))
    bar_m = 10 ** math.floor(math.log10(cells.max() * cell_m / 3))
    bar_end, bar_y = _MARGIN + bar_m / cell_m * cell_px, _HEADER + height + _MARGIN
    draw.line([_MARGIN, bar_y, bar_end, bar_y], _INK, 2 * _ZOOM)
    draw.text((bar_end + 6 * _ZOOM, bar_y), f"{bar_m:g} m", _INK, _font(13), anchor="lm")
    return panel


def _draw_tour(
    draw: ImageDraw.ImageDraw,
    tour: PlannedTour,
    to_pixels: Callable[[Float64], Float64],
    colour: tuple[int, int, int],
) -> None:
    def dot(centre: Float64, radius: float, fill: tuple[int, int, int]) -> None:
        box = [*(centre - radius * _ZOOM), *(centre + radius * _ZOOM)]
        draw.ellipse(box, fill, colour, round(1.5 * _ZOOM))

    eyes, yaws, _ = tour.trajectory.sampled(round(tour.trajectory.duration_s) + 1)
    for tail, direction in zip(to_pixels(eyes), unit_vectors(-yaws), strict=True):
        draw.line([*tail, *(tail + 11 * _ZOOM * direction)], _FAINT_INK, _ZOOM)
    line = to_pixels(tour.trajectory.eyes)
    draw.line(line[::4].ravel().tolist() + line[-1].tolist(), colour, 2 * _ZOOM, joint="curve")
    for waypoint in to_pixels(tour.waypoints):
        dot(waypoint, 3.5, _PAPER)
    dot(line[0], 6.5, colour)


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _ZOOM)
