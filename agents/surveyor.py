"""An agent that need not remember where things are: it has a map, and it marks and measures."""

import math

import numpy as np

from scenebench.agents.actions import ActionError, Actions, explore, within
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.drawing import Sketch
from scenebench.agents.episode import Episode, Part
from scenebench.agents.footage import Footage
from scenebench.agents.survey_map import draw_map, draw_marks
from scenebench.agents.video import about_frames
from scenebench.geometry.arrays import Float64
from scenebench.space.voxels import over_own_floor_m

_EDGE = 1000  # points are given in thousandths of the view, since services resize pictures
_SAME_SPOT_M = 0.05
_HIDDEN_BEHIND_M = 0.15


def surveyor(episode: Episode, footage: Footage, camera: VirtualCamera) -> str:
    survey = Survey(camera)
    opening: list[Part] = [*footage.frame_parts(), *about_frames(episode, footage)]
    opening += [episode.prompt("agent_surveyor", frames=len(footage.frames))]
    opening += [camera.start_at(1), *survey.show()]
    actions: Actions = {
        "view": camera.view,
        "goto": camera.goto,
        "move": camera.move,
        "turn": camera.turn,
        "zoom": camera.zoom,
        "mark": survey.mark,
        "distance": survey.distance,
        "bearing": survey.bearing,
    }
    return explore(episode, opening, actions, survey.show, survey.map)


class Survey:
    def __init__(self, camera: VirtualCamera) -> None:
        self._camera = camera
        self._marks: dict[str, Float64] = {}
        self._shown = ""

    def show(self) -> list[Part]:
        """The view, with the marks that are in sight, unless the model has just been sent it."""
        camera = self._camera
        sketch = Sketch(camera.frame().rgb, camera.lens())
        draw_marks(sketch, {name: at for name, at in self._marks.items() if self._in_sight(at)})
        view, (x, y, height) = camera.look(sketch.rgb), camera.spot
        where = (
            f"You are at x {x:.2f}, y {y:.2f}, {height:.2f} m up, with heading "
            f"{camera.heading_deg:.1f}, tilt {camera.pitch_deg:.1f} and zoom "
            f"{camera.magnification:g}. Your view:"
        )
        before, self._shown = self._shown, where + view.picture.digest
        return [] if before == self._shown else [where, view]

    def map(self) -> list[Part]:
        return ["The map, as it is now:", draw_map(self._camera, self._marks)]

    def mark(self, name: str, across: float, down: float) -> str:
        across, down = within("ACROSS", across, 0, _EDGE), within("DOWN", down, 0, _EDGE)
        if 0 < across < 1 and 0 < down < 1:
            raise ActionError(f"ACROSS and DOWN run from 0 to {_EDGE}, not from 0 to 1.")
        point = self._camera.surface_at(across / _EDGE, down / _EDGE)
        if point is None:
            raise ActionError("There is no surface at that point of the view.")
        self._marks[name] = point
        x, y, z = *point[:2], over_own_floor_m(point, self._camera.world.placement)
        return (
            f"Marked {name} at x {x:.2f}, y {y:.2f}, {z:.2f} m up, "
            f"{math.dist(point, self._camera.spot):.2f} m from you."
        )

    def distance(self, first: str, second: str) -> str:
        gap = self._point(second) - self._point(first)
        return (
            f"From {first} to {second} is {np.linalg.norm(gap):.2f} m: "
            f"{math.hypot(*gap[:2]):.2f} m along the floor and {abs(gap[2]):.2f} m in height."
        )

    def bearing(self, standing: str, facing: str, other: str) -> str:
        ahead, towards = (
            complex(*(self._point(name) - self._point(standing))[:2]) for name in (facing, other)
        )
        if min(abs(ahead), abs(towards)) < _SAME_SPOT_M:
            raise ActionError(f"The other two marks must not be at the same spot as {standing}.")
        left_deg = float(np.angle(towards / ahead, deg=True))
        side = "left" if left_deg > 0 else "right"
        return (
            f"Standing at {standing} and facing {facing}, {other} is {abs(left_deg):.0f} degrees "
            f"to your {side} ({'front' if abs(left_deg) < 90 else 'back'}-{side})."
        )

    def _point(self, name: str) -> Float64:
        if name not in self._marks:
            raise ActionError(
                f"{name} is not a mark. You have: {', '.join(self._marks) or 'none'}."
            )
        return self._marks[name]

    def _in_sight(self, point: Float64) -> bool:
        lens = self._camera.lens()
        x, y, z = lens.K[0] @ lens.world_to_camera[0, :3] @ [*point, 1]
        if not (0 <= x < z * lens.width and 0 <= y < z * lens.height):
            return False
        depth = np.asarray(self._camera.frame().depth)
        row, column = int(y / z), int(x / z)
        around = depth[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3]
        return bool(z < around.max() + _HIDDEN_BEHIND_M)
