"""The virtual camera. Each action returns what to tell the model."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from scenebench.agents.episode import PosedImage
from scenebench.agents.tools import ActionError, within
from scenebench.agents.world import World, birds_eye, scene_and_world
from scenebench.core.cameras import Cameras
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import Bool, Float64, UInt8, normalized, rotations_from_quats
from scenebench.core.scene import Scene
from scenebench.io.settings import SceneOptions
from scenebench.models.interface import Picture, encode
from scenebench.renderers.interface import Frame
from scenebench.renderers.options import Backend
from scenebench.spatial.grid import CELL_M
from scenebench.spatial.voxels import over_own_floor_m
from scenebench.tours.folder import Tour
from scenebench.trajectories.curve import upright_poses

MoveDirection = Literal["forward", "backward", "left", "right", "up", "down"]
TurnDirection = Literal["left", "right", "up", "down"]

FOV_DEG = 80.0
CLEARANCE_M = 0.15
_STEEPEST_DEG = 85.0
_BEARINGS_DEG = {"forward": 0, "left": 90, "backward": 180, "right": -90}

_DILATION_PX = 0.3**0.5  # the renderers widen every Gaussian by this much
_REACH_SIGMAS = 3.0


_EDGE = 1000  # points are given in thousandths of the view, since services resize pictures
_SAME_SPOT_M = 0.05


class VirtualCamera:
    """An upright camera that never enters anything solid. It starts in the most open spot."""

    def __init__(
        self, world: World, width: int, frame_cameras: Cameras | None = None, *, height: int = 0
    ) -> None:
        """`frame_cameras` are those of the sampled frames, in the splat file's coordinates."""
        self.world, self.width, self.height = world, width, height or width * 3 // 4
        self.frame_cameras = None if frame_cameras is None else world.in_world(frame_cameras)
        self.trail = [world.graph.points[np.argmax(world.graph.side_clearance_m)]]
        self.heading_deg, self.pitch_deg = 0.0, -10.0  # from +X towards +Y; upwards
        self.magnification = 1.0
        self.marks: dict[str, Float64] = {}  # points in the world, by name
        self._newest: tuple[Hashable, Frame] = None, Frame(np.empty((0, 0, 3), np.uint8))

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
        """Return the one current camera, in the world."""
        yaw, pitch = np.radians([[self.heading_deg], [self.pitch_deg]])
        pose = upright_poses(self.spot[None], yaw, pitch)
        return Cameras.from_fov(pose, self.width, self.height, self.fov_deg)

    def frame(self) -> Frame:
        """Return what the camera sees now, with depth in metres."""
        render_together([self])
        return self._newest[1]

    @property
    def _state(self) -> Hashable:
        return (*self.spot, self.heading_deg, self.pitch_deg, self.magnification)

    def look(self, rgb: UInt8 | None = None) -> PosedImage:
        """Return the current view to send to a model, or `rgb` if that has been drawn on."""
        picture = encode(self.frame().rgb if rgb is None else rgb)
        return PosedImage(picture, self.world.in_file(self.lens()).world_to_camera[0])

    def surface_at(self, across: float, down: float) -> Float64 | None:
        """Return the world point at these shares of the view's width and height, if any."""
        lens = self.world.in_file(self.lens())
        local = np.linalg.solve(lens.K[0], [across * lens.width, down * lens.height, 1])
        eye, ray = lens.eyes[0], normalized(local @ lens.world_to_camera[0, :3, :3])
        reach = median_range(self.world.gaussians, eye, ray, lens.K[0, 0, 0])
        return (
            None if reach is None else self.world.placement.file_to_world.apply(eye + reach * ray)
        )

    def move(self, direction: MoveDirection, metres: float) -> str:
        """Move along the ground, or straight up or down. Walls and furniture stop you."""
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

    def turn(self, direction: TurnDirection, degrees: float) -> str:
        """Turn on the spot, or tilt the camera up or down."""
        within("DEGREES", degrees, 0, 360)
        signed = {"left": 1, "up": 1, "right": -1, "down": -1}[direction] * degrees
        if direction in ("left", "right"):
            self.heading_deg = (self.heading_deg + signed) % 360
        else:
            before, self.pitch_deg = self.pitch_deg, _not_too_steep(self.pitch_deg + signed)
            degrees = round(abs(self.pitch_deg - before), 1)
        return f"You turned {direction} {degrees:g} degrees."

    def zoom(self, factor: float) -> str:
        """Set the zoom, from 1, the widest, to 8."""
        self.magnification = within("FACTOR", factor, 1, 8)
        return f"The zoom is {factor:g}."

    def goto(self, x: float, y: float) -> str:
        """Walk to a spot on the map, round whatever is in the way."""
        goal = np.array([within("X", x, -1e4, 1e4), within("Y", y, -1e4, 1e4), 0])
        space = self.world.space
        goal[2] = space.datum_m[space.grid.cells(goal)] + space.storeys[self.storey].floor_m
        goal[2] += self.world.eye_level_m
        self.trail.extend(self.world.route(self.spot, goal))
        if (short_m := math.dist(self.spot[:2], (x, y))) > 2 * CELL_M:
            return f"Blocked: you cannot stand there. The nearest spot was {short_m:.2f} m from it."
        return "You walked there."

    def view(self, frame: int) -> str:
        """Go to where a frame of the video was taken, counting from 1."""
        if self.frame_cameras is None:
            raise ActionError("There is no video.")
        frame_cameras = self.frame_cameras[
            np.array([within("FRAME", frame, 1, len(self.frame_cameras)) - 1])
        ]
        spot = frame_cameras.eyes[0]
        self.trail.extend(self.world.route(self.spot, spot))
        if self._fits(spot[None])[0]:  # a hand-held camera gets closer to things than this one
            self.trail.append(spot)
        x, y, z = frame_cameras.forwards[0]
        self.heading_deg = math.degrees(math.atan2(y, x)) % 360
        self.pitch_deg = _not_too_steep(math.degrees(math.atan2(z, math.hypot(x, y))))
        self.magnification = 1.0
        return f"You are where frame {frame} was taken."

    def start_at(self, frame: int) -> str:
        """Jump to where a frame was taken, leaving no trail."""
        if self.frame_cameras is not None and 1 <= frame <= len(self.frame_cameras):
            self.trail = [self.frame_cameras.eyes[frame - 1]]  # so that no route is sought
        said = self.view(frame)
        self.trail = [self.spot]
        return said

    def _fits(self, spots: Float64) -> Bool:
        is_clear = self.world.space.clearance_at(spots) >= CLEARANCE_M
        return is_clear & np.isfinite(self.world.space.height_at(spots))

    def mark(self, name: str, across: float, down: float) -> str:
        """Give a one-word name to the surface at a point of your view.

        across runs from 0 at the left edge to 1000 at the right, and down from 0 at the top to
        1000 at the bottom. Using a name again moves its mark.
        """
        across, down = within("ACROSS", across, 0, _EDGE), within("DOWN", down, 0, _EDGE)
        if 0 < across < 1 and 0 < down < 1:
            raise ActionError(f"ACROSS and DOWN run from 0 to {_EDGE}, not from 0 to 1.")
        point = self.surface_at(across / _EDGE, down / _EDGE)
        if point is None:
            raise ActionError("There is no surface at that point of the view.")
        self.marks[name] = point
        x, y, z = *point[:2], over_own_floor_m(point, self.world.placement)
        return (
            f"Marked {name} at x {x:.2f}, y {y:.2f}, {z:.2f} m up, "
            f"{math.dist(point, self.spot):.2f} m from you."
        )

    def distance(self, first: str, second: str) -> str:
        """Measure how far apart two marks are."""
        gap = self._point(second) - self._point(first)
        return (
            f"From {first} to {second} is {np.linalg.norm(gap):.2f} m: "
            f"{math.hypot(*gap[:2]):.2f} m along the floor and {abs(gap[2]):.2f} m in height."
        )

    def bearing(self, standing: str, facing: str, other: str) -> str:
        """Standing at one mark and facing a second, find where a third is."""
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
        if name not in self.marks:
            raise ActionError(f"{name} is not a mark. You have: {', '.join(self.marks) or 'none'}.")
        return self.marks[name]

    def overview(self) -> Picture:
        """Return a bird's-eye view of the storey that the camera is on. The camera stays."""
        return self.world.once(birds_eye, self.width, self.storey)

    def __repr__(self) -> str:
        x, y, z = self.spot
        return f"VirtualCamera at ({x:.2f}, {y:.2f}, {z:.2f}) m, heading {self.heading_deg:.0f}°"


def render_together(cameras: Sequence[VirtualCamera]) -> None:
    """Render the views that have changed, in one batch for each world. All have one size."""
    moved = [camera for camera in cameras if camera._newest[0] != camera._state]
    for world in dict.fromkeys(camera.world for camera in moved):
        batch = [camera for camera in moved if camera.world is world]
        lenses = [camera.lens() for camera in batch]
        poses = np.concatenate([lens.world_to_camera for lens in lenses])
        joined = replace(lenses[0], world_to_camera=poses, K=np.concatenate([c.K for c in lenses]))
        for camera, frame in zip(batch, world.render(joined), strict=True):
            camera._newest = camera._state, frame


def _not_too_steep(pitch_deg: float) -> float:
    return min(max(pitch_deg, -_STEEPEST_DEG), _STEEPEST_DEG)


def median_range(gaussians: Gaussians, eye: Float64, ray: Float64, focal_px: float) -> float | None:
    """Return how far a unit ray goes until half its light is stopped, in file units, or None.

    A depth map holds the mean depth of all that a pixel blends, which on an outline is a point in
    the air. The median is always on a surface.
    """
    offsets = gaussians.means - eye.astype(np.float32)
    along = offsets @ ray.astype(np.float32)
    blur = along * np.float32(_DILATION_PX / focal_px)
    off_ray_squared = np.einsum("ni,ni->n", offsets, offsets) - along**2
    reach = _REACH_SIGMAS * (np.maximum.reduce(list(gaussians.scales.T)) + blur)
    rows = np.flatnonzero((along > 0) & (off_ray_squared < reach**2))

    # In its own axes and widths each Gaussian is a unit ball, densest where the ray is nearest.
    near = gaussians[rows]
    widths = np.hypot(near.scales, blur[rows, None])
    to_ball = rotations_from_quats(near.quats) / widths[:, None]
    centres, steps = np.einsum("nij,ni->nj", to_ball, near.means - eye), ray @ to_ball
    ranges = (centres * steps).sum(axis=1) / (steps**2).sum(axis=1)
    alphas = near.opacities * np.exp(-((centres - ranges[:, None] * steps) ** 2).sum(axis=1) / 2)

    order = np.argsort(ranges)
    order = order[ranges[order] > 0]
    stopped = np.flatnonzero(np.cumprod(1 - alphas[order]) <= 0.5)
    return float(ranges[order[stopped[0]]]) if len(stopped) else None


def open_camera(
    scene: Scene | Tour | Path | str,
    width: int = 640,
    *,
    options: SceneOptions | None = None,
    backend: Backend = "auto",
) -> VirtualCamera:
    """Open the camera that agents move, in a scene or in a tour's scene. No file is written."""
    if isinstance(scene, Scene):
        return VirtualCamera(World(scene, backend), width)
    return VirtualCamera(scene_and_world(Path(scene), options, backend)[1](), width)
