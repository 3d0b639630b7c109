"""The audit's own view of a video: where its camera is, and which frames show what."""

import math
from collections import defaultdict
from functools import cached_property, lru_cache

import numpy as np

from scenebench.core.geometry import Float64, Int32, Int64
from scenebench.core.scene import Node
from scenebench.qa_gen import evidence
from scenebench.qa_gen.audit.scene import AuditScene
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR
from scenebench.tours.folder import Tour

# Sizes here are estimated at the middle of a face, so they differ a little from the writers'.
_ALLOWANCE = 0.75


class AuditVideo:
    def __init__(self, tour: Tour, video: str, world: AuditScene) -> None:
        self.tour, self.name, self.world = tour, video, world
        self._cameras = tour.cameras(video)
        poses, to_world = np.linalg.inv(self._cameras.world_to_camera), world.scene.file_to_world
        self.eyes: Float64 = to_world.apply(poses[:, :3, 3])  # in the world, as are the next
        self.forwards: Float64 = poses[:, :3, 2] @ to_world.rotation.T
        self._eyes = self._cameras.eyes
        self.frame_count = len(self._cameras)
        self.size = self._cameras.width, self._cameras.height
        self._shrink = evidence.shrinkage(self._cameras.width, self._cameras.height)
        self._nodes = {node.id: node for node in world.scene.stored.nodes}
        self._pixels: dict[str, dict[int, int]] = defaultdict(dict)
        table = tour.visibility(video, world.scene)
        for id, frame, pixels in zip(
            *(table[name].to_pylist() for name in ("id", "frame", "pixels")), strict=True
        ):
            if frame < self.frame_count:
                self._pixels[id][frame] = pixels
        self._ids = lru_cache(maxsize=64)(self._render_ids)
        self._known: dict[tuple[str, str | None], set[int]] = {}

    def frames(self, id: str, attribute: str | None = None) -> set[int]:
        """Return the frames that show the object well enough to judge this kind of attribute."""
        if (id, attribute) not in self._known:
            needs_detail = attribute in ("pattern", "material")
            least = evidence.CLOSE_PIXELS if needs_detail else evidence.SEEN_PIXELS
            found = {
                f for f, pixels in self._pixels[id].items() if pixels >= least / self._shrink**2
            }
            if attribute in ("text", "depicts"):
                face = evidence.face_of(self._nodes[id])
                found = {f for f in found if face and self._is_legible(id, face, f, attribute)}
            self._known[id, attribute] = found
        return self._known[id, attribute]

    def first_frame(self, id: str, least_pixels: float) -> float:
        """Return the first frame with that many of an object's pixels, at 640x480."""
        least = least_pixels / self._shrink**2
        return min((f for f, n in self._pixels[id].items() if n >= least), default=math.inf)

    def object_at(self, frame: int, x: float, y: float) -> Node | None:
        """Return what a frame shows at a point, from 0 to 1000 each way."""
        ids = self._ids(frame)
        row, column = np.clip(np.multiply((y, x), ids.shape) / 1000, 0, np.subtract(ids.shape, 1))
        index = int(ids[int(row), int(column)])
        return self.world.scene.nodes[index] if index >= 0 else None

    def bounds_in(self, frame: int, node: Node) -> Float64:
        """Return the left, top, right and bottom of an object's pixels, from 0 to 1000."""
        pixels = self.pixels_of(frame, node)
        corners = np.array([pixels.min(axis=0), pixels.max(axis=0) + 1]) / self.size
        return np.asarray(1000 * corners.ravel())

    def pixels_of(self, frame: int, node: Node) -> Int64:
        """Return the column and row of each of an object's pixels, [N, 2]."""
        return np.argwhere(self._ids(frame) == self.world.scene.nodes.index(node))[:, ::-1]

    def _render_ids(self, frame: int) -> Int32:
        [seen] = self._renderer.render(self._cameras[frame : frame + 1], ids=True)
        return np.asarray(seen.ids)

    @cached_property
    def _renderer(self) -> Renderer:
        scene = self.world.scene
        near, instances = NEAR / scene.placement.metres_per_unit, scene.stored.instances
        return open_renderer(scene.gaussians, backend="cpu", instances=instances, near=near)

    @cached_property
    def rooms(self) -> list[Node | None]:
        """The room that the camera is in at each frame."""
        return list(map(self.world.room_around, self.eyes))

    def room_frames(self, room: Node) -> set[int]:
        """Return the frames that are taken in a room, or show something that it holds."""
        if (room.id, None) not in self._known:
            held = (node for node in self.world.scene.objects if self.world.room_of(node) is room)
            inside = {frame for frame, around in enumerate(self.rooms) if around is room}
            self._known[room.id, None] = inside.union(*(self.frames(node.id) for node in held))
        return self._known[room.id, None]

    def _is_legible(self, id: str, face: evidence.PrintedFace, frame: int, attribute: str) -> bool:
        cameras, sight = self._cameras, self._eyes[frame] - face.center
        facing = float(sight @ face.normal) / math.hypot(*sight)
        x, y, depth = cameras.K[frame] @ (cameras.world_to_camera[frame, :3, :3] @ -sight)
        in_view = 0 < x < cameras.width * depth and 0 < y < cameras.height * depth
        facing = abs(facing) if face.two_sided else facing
        if not in_view or facing < evidence.FACING_COSINE - 1e-6:
            return False
        pixels_per_unit = cameras.K[frame, 1, 1] / depth
        expected = np.prod(face.size) * pixels_per_unit**2 * facing
        size, least = (
            (face.letter_height, evidence.LETTER_PIXELS)
            if attribute == "text"
            else (face.size.min(), evidence.PICTURE_PIXELS)
        )
        uncovered = self._pixels[id][frame] >= _ALLOWANCE * evidence.UNCOVERED_SHARE * expected
        return bool(uncovered and size * pixels_per_unit * self._shrink >= _ALLOWANCE * least)
