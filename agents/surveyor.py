"""The surveyor: an agent with a map, which marks points and measures between them."""

import itertools
import math
from collections.abc import Mapping

import cv2
import numpy as np

from scenebench.agents.actions import Actions, explore
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.drawing import BLUE, GREEN, ORANGE, RED, WHITE, Sketch
from scenebench.agents.episode import Episode, Part
from scenebench.agents.frames import VideoFrames
from scenebench.agents.single_turn import about_frames
from scenebench.agents.world import World, cut_height_m, from_above
from scenebench.core.cameras import Cameras, project
from scenebench.core.geometry import Float64, UInt8
from scenebench.models.interface import Picture, encode
from scenebench.spatial.grid import CELL_M

SURVEYING_TOOLS = ("view", "goto", "move", "turn", "zoom", "mark", "distance", "bearing")
"""Methods of the camera. The first needs a video."""

_HIDDEN_BEHIND_M = 0.15

_FOV_DEG = 2.0  # so narrow that height hardly shifts anything, and the grid holds for all of it
_AXIS = (70, 70, 80)
_MOST_GRID_LINES = 20
_OVER_THE_FLOOR = np.array([0, 0, 0.1])  # a mark on a floor belongs to that storey


def surveyor(episode: Episode, footage: VideoFrames, camera: VirtualCamera) -> str:
    display = SurveyDisplay(camera)
    opening = survey_opening(episode, footage, display)
    return explore(episode, opening, surveying_tools(camera), display.show, display.map)


def survey_opening(episode: Episode, footage: VideoFrames, display: "SurveyDisplay") -> list[Part]:
    opening: list[Part] = [*footage.frame_parts(), *about_frames(episode, footage)]
    opening += [episode.prompt("agent_surveyor", frames=len(footage.frames))]
    return [*opening, display.camera.start_at(1), *display.show()]


def surveying_tools(camera: VirtualCamera) -> Actions:
    names = SURVEYING_TOOLS[camera.frame_cameras is None :]
    return {name: getattr(camera, name) for name in names}


class SurveyDisplay:
    """What a surveyor is shown."""

    def __init__(self, camera: VirtualCamera) -> None:
        self.camera = camera
        self._shown = ""

    def show(self) -> list[Part]:
        """The view, with the marks that are in sight, unless the model has just been sent it."""
        camera = self.camera
        sketch = Sketch(camera.frame().rgb, camera.lens())
        draw_marks(sketch, {name: at for name, at in camera.marks.items() if self._in_sight(at)})
        view, (x, y, height) = camera.look(sketch.rgb), camera.spot
        where = (
            f"You are at x {x:.2f}, y {y:.2f}, {height:.2f} m up, with heading "
            f"{camera.heading_deg:.1f}, tilt {camera.pitch_deg:.1f} and zoom "
            f"{camera.magnification:g}. Your view:"
        )
        before, self._shown = self._shown, where + view.picture.digest
        return [] if before == self._shown else [where, view]

    def look(self) -> list[Part]:
        """See your view, and where you are."""
        self._shown = ""
        return self.show()

    def map(self) -> list[Part]:
        """See this storey from above, with a grid in metres, your place, trail and marks.

        x grows to the right and y upwards. A heading of 0 degrees faces along x, and 90 along y.
        """
        return ["The map, as it is now:", draw_map(self.camera, self.camera.marks)]

    def _in_sight(self, point: Float64) -> bool:
        lens = self.camera.lens()
        if not lens.sees([point]).all():
            return False
        [(x, y)], [z] = project(lens.projections[0], [point])
        depth = np.asarray(self.camera.frame().depth)
        row, column = int(y), int(x)
        around = depth[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3]
        return bool(z < around.max() + _HIDDEN_BEHIND_M)


def draw_map(camera: VirtualCamera, marks: Mapping[str, Float64]) -> Picture:
    """Draw the camera's storey, with its trail, the frames' places and the marks."""

    def is_here(point: Float64) -> bool:
        return bool(camera.world.space.storey_at(point + _OVER_THE_FLOOR) == camera.storey)

    sketch = Sketch(*camera.world.once(_backdrop, camera.width * 5 // 4, camera.storey))
    for here, stretch in itertools.groupby(camera.trail, is_here):
        if here:
            sketch.line(np.array(list(stretch)), ORANGE, 1.5)
    if camera.frame_cameras is not None:
        shown = [index for index, eye in enumerate(camera.frame_cameras.eyes) if is_here(eye)]
        eyes, forwards = camera.frame_cameras.eyes, camera.frame_cameras.forwards
        for index in shown:
            sketch.line(np.array([eyes[index], eyes[index] + 0.5 * forwards[index]]), BLUE)
        for index in shown:
            sketch.label(eyes[index], str(index + 1), BLUE)
    angles = np.radians(camera.heading_deg + camera.fov_deg * np.linspace(-0.5, 0.5, 9))
    rim = camera.spot + 1.2 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    sketch.area(np.vstack([camera.spot, rim]), (*RED, 90))
    sketch.dot(camera.spot, RED, 4)
    draw_marks(sketch, {name: point for name, point in marks.items() if is_here(point)})
    return encode(sketch.rgb)


def draw_marks(sketch: Sketch, marks: Mapping[str, Float64]) -> None:
    for name, point in marks.items():
        sketch.dot(point, GREEN)
        sketch.label(point, name, GREEN, beside=True)


def _backdrop(world: World, side: int, index: int) -> tuple[UInt8, Cameras]:
    rgb, camera = from_above(world, side, _FOV_DEG, index)
    storey = world.space.storeys[index]
    eye_level_m = storey.floor_m + world.eye_level_m
    *middle, height_m = camera.eyes[0]
    pixel_m = (height_m - eye_level_m) / camera.K[0, 0, 0]
    half = pixel_m * np.array([camera.width, camera.height]) / 2
    low, high = middle - half, middle + half

    # Walls are edge-on from here, so they are drawn from the free space.
    xs = low[0] + pixel_m * (np.arange(camera.width) + 0.5)
    ys = high[1] - pixel_m * (np.arange(camera.height) + 0.5)
    cells = (np.stack(np.meshgrid(xs, ys)) - world.space.grid.origin[:, None, None]) / CELL_M
    i, j = cells.astype(np.float32)
    walls = storey.solid_at(cut_height_m(world)) & storey.solid_at(world.eye_level_m)
    is_wall = cv2.remap(walls.astype(np.float32), j, i, cv2.INTER_LINEAR, borderValue=(1,)) > 0.5
    sketch = Sketch(rgb * ~is_wall[..., None], camera)

    step_m = math.ceil(2 * half.max() / _MOST_GRID_LINES)
    inset_m = 0.025 * side * pixel_m
    for axis, name in enumerate("xy"):
        first = math.ceil((low[axis] + 2 * inset_m) / step_m) * step_m
        for metres in range(first, math.ceil(high[axis] - inset_m), step_m):
            ends = np.column_stack([[low + inset_m, high], [eye_level_m] * 2])
            ends[:, axis] = metres
            sketch.line(ends, (*WHITE, 110), 0.6)
            sketch.label(ends[0], f"{name}={metres}", _AXIS)
    return sketch.rgb, camera
