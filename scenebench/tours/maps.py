"""The floor plans, and map.png: each tour from above, a storey to a row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from scenebench.core.files import atomic_path
from scenebench.core.geometry import Bool, Float64, UInt8
from scenebench.core.scene import Scene
from scenebench.spatial.grid import CELL_M, closed, grown
from scenebench.spatial.mirrors import glass_columns
from scenebench.tours.plan import PlannedTour, TourPlan, body_points
from scenebench.trajectories.gaze import unit_vectors
from scenebench.trajectories.layout import SceneLayout
from scenebench.trajectories.settings import HeightName, height_under

PAPER, INK = (255, 255, 255), (40, 44, 52)
_OUT_OF_REACH, _FURNITURE = (226, 228, 232), (186, 190, 199)
_ROOM_TINTS = np.array(
    [
        *([253, 243, 222], [226, 241, 252], [229, 246, 230], [251, 232, 234]),
        *([238, 233, 251], [223, 246, 243], [247, 247, 218]),
    ]
)

_FAINT_INK = (110, 116, 128)
_PATH_COLOURS = {"floor": (0, 138, 100), "mid": (213, 80, 0), "flying": (0, 104, 190)}
_LEGEND = (
    "Large dot: start.  Rings: waypoints.  Ticks: where the camera looks, each second.  "
    "Tints: rooms.  Grey: out of reach."
)
_ZOOM = 2  # drawn larger and reduced, for smooth lines
_MARGIN, _HEADER = 16 * _ZOOM, 44 * _ZOOM


@dataclass(frozen=True, eq=False)
class Backdrop:
    """An image of the scene from above, with the world's +X to the right and its +Y up."""

    image: Image.Image
    top_left: Float64  # [2], in the world
    pixel_m: float

    def pixels(self, points: Float64) -> Float64:
        """Return where world points, [..., 2 or 3], lie in the image, as x, y."""
        return (points[..., :2] - self.top_left) * (1, -1) / self.pixel_m


def backdrop_of(scene: Scene, plan: TourPlan, name: HeightName, storey: int = 0) -> Backdrop:
    """What is in the way at one height, over the rooms and their furniture. Storeys line up."""
    if plan.layout is not None:
        return _floor_plan(plan.layout, name, storey)
    eyes = np.concatenate([tour.trajectory.eyes for tour in plan.tours.values()])
    return _scatter(body_points(scene), eyes)


def _floor_plan(layout: SceneLayout, name: HeightName, index: int) -> Backdrop:
    space, storey, rooms = layout.space, layout.space.storeys[index], layout.rooms[index]
    height_m = height_under(name, space.ceiling_m).usual_m
    picture = np.full((*space.grid.shape, 3), PAPER, np.uint8)
    toured = rooms > 0
    known = storey.known & ~_slivers_of_reflections(layout, index)
    picture[known] = _OUT_OF_REACH
    picture[toured] = _ROOM_TINTS[rooms[toured] % len(_ROOM_TINTS)]
    below = np.any([storey.solid_at(low_m) for low_m in np.arange(0.3, height_m, CELL_M)], axis=0)
    picture[below & known] = _FURNITURE
    picture[storey.solid_at(height_m) & known] = INK
    for mirror in storey.mirrors:
        picture[glass_columns(mirror, space.grid)] = INK
    # Clutter far outside the rooms is what was seen through their windows.
    picture[~grown(toured, 0.9) & known] = _OUT_OF_REACH
    grid, window = space.grid.cropped_to(np.asarray(layout.rooms.any(axis=0)), margin=18)
    return _from_above(picture[window], grid.origin - CELL_M / 2, CELL_M)


def _slivers_of_reflections(layout: SceneLayout, index: int) -> Bool:
    """Return what is left, [X, Y], of reflections that lie too far aside to be taken for such."""
    storey, slivers = layout.space.storeys[index], np.zeros(layout.space.grid.shape, bool)
    for mirror in storey.mirrors:
        plane = mirror.plane
        behind = layout.space.grid.every_centre() @ plane.normal[:2] - plane.offset_m > 2 * CELL_M
        real = grown((layout.rooms[index] > 0) & behind, 0.9)
        slivers |= behind & ~real & closed(~(storey.known & behind), 0.7)
    return slivers


def _scatter(points: Float64, eyes: Float64) -> Backdrop:
    centre, radius_m = eyes[:, :2].mean(axis=0), 0.55 * np.ptp(eyes[:, 0])
    x, y = (points[:, :2] - centre).T
    counts = np.histogram2d(x, y, 240, [(-radius_m, radius_m)] * 2)[0]
    shade = (np.log1p(counts) / np.log1p(max(1, counts.max())))[..., None]
    picture = (1 - shade) * PAPER + shade * INK
    return _from_above(picture.astype(np.uint8), centre - radius_m, radius_m / 120)


def _from_above(cells: UInt8, corner: Float64, cell_m: float) -> Backdrop:
    """Make a backdrop from colours, [X, Y, 3], and the world position of their lowest corner."""
    image = Image.fromarray(cells.transpose(1, 0, 2)[::-1])
    return Backdrop(image, corner + np.array([0, image.height * cell_m]), cell_m)


def draw_map(path: Path, scene: Scene, plan: TourPlan) -> None:
    names = [name for name in get_args(HeightName) if name in plan.tours]
    panels = {
        (column, row): _panel(scene, plan, name, storey=plan.storeys - 1 - row)
        for column, name in enumerate(names)
        for row in range(plan.storeys)
    }
    panel_width, panel_height = np.max([(0, 0), *(p.size for p in panels.values())], 0).tolist()
    width, height = max(len(names) * panel_width, 760 * _ZOOM), plan.storeys * panel_height
    sheet = Image.new("RGB", (width, height + 2 * _MARGIN), PAPER)
    for (column, row), panel in panels.items():
        sheet.paste(panel, (column * panel_width, row * panel_height))
    if plan.layout is not None:
        ImageDraw.Draw(sheet).text((_MARGIN, height), _LEGEND, _FAINT_INK, _font(13))
    with atomic_path(path) as partial:
        sheet.reduce(_ZOOM).save(partial)


def _panel(scene: Scene, plan: TourPlan, name: HeightName, storey: int) -> Image.Image:
    backdrop, tour = backdrop_of(scene, plan, name, storey), plan.tours[name]
    cells, cell_m = np.array(backdrop.image.size), backdrop.pixel_m
    cell_px = _ZOOM * np.clip(2 * cells.max(), 560, 1400) / cells.max()
    width, height = np.ceil(cells * cell_px).astype(int).tolist()
    size = max(width, 330 * _ZOOM) + 2 * _MARGIN, height + _HEADER + 2 * _MARGIN
    panel = Image.new("RGB", size, PAPER)
    enlarged = backdrop.image.resize((width, height), Image.Resampling.NEAREST)
    panel.paste(enlarged, (_MARGIN, _HEADER))

    def to_pixels(points: Float64) -> Float64:
        return backdrop.pixels(points) * cell_px + (_MARGIN, _HEADER)

    def is_here(points: Float64) -> Bool:
        return plan.storey_at(points) == storey

    draw, trajectory = ImageDraw.Draw(panel), tour.trajectory
    _draw_tour(draw, tour, to_pixels, is_here, _PATH_COLOURS[name])
    title = f"{name}: {trajectory.length_m:.0f} m in {trajectory.duration_s:.0f} s"
    title += f", storey {storey + 1}" if plan.storeys > 1 else ""
    draw.text((_MARGIN, _MARGIN), title, _PATH_COLOURS[name], _font(18))
    bar_m = 10 ** math.floor(math.log10(cells.max() * cell_m / 3))
    bar_end, bar_y = _MARGIN + bar_m / cell_m * cell_px, _HEADER + height + _MARGIN
    draw.line([_MARGIN, bar_y, bar_end, bar_y], INK, 2 * _ZOOM)
    draw.text((bar_end + 6 * _ZOOM, bar_y), f"{bar_m:g} m", INK, _font(13), anchor="lm")
    return panel


def _draw_tour(
    draw: ImageDraw.ImageDraw,
    tour: PlannedTour,
    to_pixels: Callable[[Float64], Float64],
    is_here: Callable[[Float64], Bool],
    colour: tuple[int, int, int],
) -> None:
    def dot(centre: Float64, radius: float, fill: tuple[int, int, int]) -> None:
        box = [*(centre - radius * _ZOOM), *(centre + radius * _ZOOM)]
        draw.ellipse(box, fill, colour, round(1.5 * _ZOOM))

    eyes, yaws, _ = tour.trajectory.sampled(round(tour.trajectory.duration_s) + 1)
    here = is_here(eyes)
    for tail, direction in zip(to_pixels(eyes[here]), unit_vectors(-yaws[here]), strict=True):
        draw.line([*tail, *(tail + 11 * _ZOOM * direction)], _FAINT_INK, _ZOOM)
    shots = np.split(tour.trajectory.eyes, tour.trajectory.cuts)
    for shot in shots:
        for stretch in ndimage.find_objects(ndimage.label(is_here(shot))[0]):
            line = to_pixels(shot[stretch])
            points = line[::4].ravel().tolist() + line[-1].tolist()
            draw.line(points, colour, 2 * _ZOOM, joint="curve")
    for waypoint in to_pixels(tour.waypoints[is_here(tour.waypoints)]):
        dot(waypoint, 3.5, PAPER)
    starts = np.array([shot[0] for shot in shots])
    for start in to_pixels(starts[is_here(starts)]):
        dot(start, 6.5, colour)


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _ZOOM)
