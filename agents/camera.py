"""The virtual camera. Each way of moving it returns what to tell the model."""

import math
from collections.abc import Hashable
from typing import Literal

import numpy as np

from scenebench.agents.actions import ActionError, within
from scenebench.agents.episode import View
from scenebench.agents.range_finder import median_range
from scenebench.agents.world import World
from scenebench.geometry.arrays import Bool, Float64, UInt8
from scenebench.geometry.transforms import normalized
from scenebench.models.pictures import encode
from scenebench.renderers.interface import Frame
from scenebench.scene.cameras import Cameras
from scenebench.space.grid import CELL_M
from scenebench.trajectories.trajectory import upright_poses

Move = Literal["forward", "backward", "left", "right", "up", "down"]
Turn = Literal["left", "right", "up", "down"]

FOV_DEG = 80.0
CLEARANCE_M = 0.15
_STEEPEST_DEG = 85.0
_BEARINGS_DEG = {"forward": 0, "left": 90, "backward": 180, "right": -90}


class VirtualCamera:
    """Always upright, and never in or through anything solid. It starts in the most open spot."""

    def __init__(self, world: World, width: int, filmed: Cameras | None = None) -> None:
        """`filmed` are the cameras of the footage's frames, in the splat file's coordinates."""
        self.world, self.width = world, width
        self.filmed = None if filmed is None else world.in_world(filmed)
        self.trail = [world.graph.points[np.argmax(world.graph.elbow_room_m)]]
        self.heading_deg, self.pitch_deg = 0.0, -10.0  # from +X towards +Y; upwards
        self.magnification = 1.0
        self._newest: tuple[Hashable, Frame] | None = None

    @property
    def spot(self) -> Float64:
        return self.trail[-1]

    @property
    def storey(self) -> int:
        return int(self.world.space.storey_at(self.spot[None])[0])

    @property
    def fov_deg(self) -> float:
        return 2 * math.degrees(math.atan(math.tan(math.radians(FOV_DEG) / 2) / self.magnification))

    def lens(self) -> Cameras:
        """The one current camera, in the world."""
        yaw, pitch = np.radians([[self.heading_deg], [self.pitch_deg]])
        pose = upright_poses(self.spot[None], yaw, pitch)
        return Cameras.from_fov(pose, self.width, self.width * 3 // 4, self.fov_deg)

    def frame(self) -> Frame:
        """What the camera sees now, with depth in metres."""
        state = (*self.spot, self.heading_deg, self.pitch_deg, self.magnification)
        if self._newest is None or self._newest[0] != state:
            self._newest = state, self.world.render(self.lens())[0]
        return self._newest[1]

    def look(self, rgb: UInt8 | None = None) -> View:
        """The current view to send to a model, or `rgb` if that has been drawn on."""
        picture = encode(self.frame().rgb if rgb is None else rgb)
        return View(picture, self.world.in_file(self.lens()).world_to_camera[0])

    def surface_at(self, across: float, down: float) -> Float64 | None:
        """The world point seen at these shares of the view's width and height, if any."""
        lens = self.world.in_file(self.lens())
        local = np.linalg.solve(lens.K[0], [across * lens.width, down * lens.height, 1])
        eye, ray = lens.eyes[0], normalized(local @ lens.world_to_camera[0, :3, :3])
        reach = median_range(self.world.gaussians, eye, ray, lens.K[0, 0, 0])
        return (
            None if reach is None else self.world.placement.file_to_world.apply(eye + reach * ray)
        )

    def move(self, direction: Move, metres: float) -> str:
        """Along the ground or straight up and down, whatever the tilt, while the way is clear."""
        within("METRES", metres, 0, 100)
        if direction in _BEARINGS_DEG:
            angle = math.radians(self.heading_deg + _BEARINGS_DEG[direction])
            along = np.array([math.cos(angle), math.sin(angle), 0])
        else:
            along = np.array([0, 0, {"up": 1, "down": -1}[direction]])
        distances = np.linspace(0, metres, math.ceil(2 * metres / CELL_M) + 1)
        spots = self.spot + distances[:, None] * along
        if direction in _BEARINGS_DEG:
            spots = self.world.space.along_the_ground(spots)
        blocked = np.flatnonzero(~self._fits(spots[1:]))
        reached = blocked[0] if len(blocked) else -1
        self.trail.append(spots[reached])
        if len(blocked):
            return f"Blocked: you moved {direction} only {distances[reached]:.2f} m of {metres:g}."
        return f"You moved {direction} {metres:g} m."

    def turn(self, direction: Turn, degrees: float) -> str:
        within("DEGREES", degrees, 0, 360)
        signed = {"left": 1, "up": 1, "right": -1, "down": -1}[direction] * degrees
        if direction in ("left", "right"):
            self.heading_deg = (self.heading_deg + signed) % 360
        else:
            before, self.pitch_deg = self.pitch_deg, _not_too_steep(self.pitch_deg + signed)
            degrees = round(abs(self.pitch_deg - before), 1)
        return f"You turned {direction} {degrees:g} degrees."

    def zoom(self, factor: float) -> str:
        self.magnification = within("FACTOR", factor, 1, 8)
        return f"The zoom is {factor:g}."

    def goto(self, x: float, y: float) -> str:
        """Walk round whatever is in the way, to a spot at eye level on this storey."""
        goal = np.array([within("X", x, -1e4, 1e4), within("Y", y, -1e4, 1e4), 0])
        space = self.world.space
        goal[2] = space.datum_m[space.grid.cells(goal)] + space.storeys[self.storey].floor_m
        goal[2] += self.world.eye_level_m
        self.trail.extend(self.world.route(self.spot, goal))
        if (short_m := math.dist(self.spot[:2], (x, y))) > 2 * CELL_M:
            return f"Blocked: you cannot stand there. The nearest spot was {short_m:.2f} m from it."
        return "You walked there."

    def view(self, frame: int) -> str:
        """Go to where a frame of the footage was taken, counting from 1."""
        if self.filmed is None:
            raise ActionError("There is no video.")
        filmed = self.filmed[np.array([within("FRAME", frame, 1, len(self.filmed)) - 1])]
        spot = filmed.eyes[0]
        self.trail.extend(self.world.route(self.spot, spot))
        if self._fits(spot[None])[0]:  # a hand-held camera gets closer to things than this one
            self.trail.append(spot)
        x, y, z = filmed.forwards[0]
        self.heading_deg = math.degrees(math.atan2(y, x)) % 360
        self.pitch_deg = _not_too_steep(math.degrees(math.atan2(z, math.hypot(x, y))))
        self.magnification = 1.0
        return f"You are where frame {frame} was taken."

    def start_at(self, frame: int) -> str:
        """As `view`, with no trail leading there."""
        said = self.view(frame)
        self.trail = [self.spot]
        return said

    def _fits(self, spots: Float64) -> Bool:
        is_clear = self.world.space.clearance_at(spots) >= CLEARANCE_M
        return is_clear & np.isfinite(self.world.space.height_at(spots))


def _not_too_steep(pitch_deg: float) -> float:
    return min(max(pitch_deg, -_STEEPEST_DEG), _STEEPEST_DEG)
