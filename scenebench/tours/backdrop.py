"""A scene from above, with nothing drawn on it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from scenebench.geometry.arrays import Float64, UInt8
from scenebench.scene.scene import Scene
from scenebench.space.distances import grown
from scenebench.space.grid import CELL_M
from scenebench.tours.plan import Plan, body_points
from scenebench.trajectories.heights import height_under
from scenebench.trajectories.layout import Layout
from scenebench.trajectories.settings import HeightName

PAPER, INK = (255, 255, 255), (40, 44, 52)
_OUT_OF_REACH, _FURNITURE = (226, 228, 232), (186, 190, 199)
_ROOM_TINTS = np.array(
    [
        *([253, 243, 222], [226, 241, 252], [229, 246, 230], [251, 232, 234]),
        *([238, 233, 251], [223, 246, 243], [247, 247, 218]),
    ]
)


@dataclass(frozen=True, eq=False)
class Backdrop:
    """The world's +X is to the right and its +Y is up."""

    image: Image.Image
    top_left: Float64  # [2], in the world
    pixel_m: float

    def pixels(self, points: Float64) -> Float64:
        """Where world points, [..., 2 or 3], lie in the image, as x, y."""
        return (points[..., :2] - self.top_left) * (1, -1) / self.pixel_m


def backdrop_of(scene: Scene, plan: Plan, name: HeightName, storey: int = 0) -> Backdrop:
    """What is in the way at one height, over the rooms and their furniture. Storeys line up."""
    if plan.layout is not None:
        return _floor_plan(plan.layout, name, storey)
    eyes = np.concatenate([tour.trajectory.eyes for tour in plan.tours.values()])
    return _scatter(body_points(scene), eyes)


def _floor_plan(layout: Layout, name: HeightName, index: int) -> Backdrop:
    space, storey, rooms = layout.space, layout.space.storeys[index], layout.rooms[index]
    height_m = height_under(name, space.ceiling_m).usual_m
    picture = np.full((*space.grid.shape, 3), PAPER, np.uint8)
    picture[storey.known] = _OUT_OF_REACH
    toured = rooms > 0
    picture[toured] = _ROOM_TINTS[rooms[toured] % len(_ROOM_TINTS)]
    below = np.any([storey.solid_at(low_m) for low_m in np.arange(0.3, height_m, CELL_M)], axis=0)
    picture[below & storey.known] = _FURNITURE
    picture[storey.solid_at(height_m) & storey.known] = INK
    # Clutter far outside the rooms is what was seen through their windows.
    picture[~grown(toured, 0.9) & storey.known] = _OUT_OF_REACH
    grid, window = space.grid.cropped_to(np.asarray(layout.rooms.any(axis=0)), margin=18)
    return _from_above(picture[window], grid.origin - CELL_M / 2, CELL_M)


def _scatter(points: Float64, eyes: Float64) -> Backdrop:
    centre, radius_m = eyes[:, :2].mean(axis=0), 0.55 * np.ptp(eyes[:, 0])
    x, y = (points[:, :2] - centre).T
    counts = np.histogram2d(x, y, 240, [(-radius_m, radius_m)] * 2)[0]
    shade = (np.log1p(counts) / np.log1p(max(1, counts.max())))[..., None]
    picture = (1 - shade) * PAPER + shade * INK
    return _from_above(picture.astype(np.uint8), centre - radius_m, radius_m / 120)


def _from_above(cells: UInt8, corner: Float64, cell_m: float) -> Backdrop:
    """From colours, [X, Y, 3], and the world position of their lowest corner."""
    image = Image.fromarray(cells.transpose(1, 0, 2)[::-1])
    return Backdrop(image, corner + np.array([0, image.height * cell_m]), cell_m)
