"""A tour's views that have content, the points in them whose depth can be trusted, and overlaps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from scenebench.annotate.viewpoints import layout_of
from scenebench.core.cameras import Cameras, project, unproject
from scenebench.core.geometry import Bool, Float32, Float64, Int64, UInt8
from scenebench.core.questions import sample_frames
from scenebench.core.scene import Scene
from scenebench.renderers.interface import Renderer
from scenebench.spatial.grid import grown

_MOST_VIEWS = 300
_WIDTH = 640  # views are studied and shown at this width, whatever the video's
_STRIDE = 2  # of the depth images that are kept

# A view has content if it is not a close-up, and has corners in most of its parts.
_LEAST_MEDIAN_DEPTH_M = 1.2
_LEAST_CORNERS, _LEAST_TILES = 40, 7  # of 4 x 3 tiles
_CORNER_STRENGTH = 2e-4  # the smaller eigenvalue of the gradients, for greys from 0 to 1

_PATCH = 9  # pixels a side, over which a point's depth must be opaque and smooth
_SMOOTH = 0.05  # of the depth
_BORDER = 28  # pixels, which leave room for a mark
_NEAREST_M, _FARTHEST_M = 0.6, 8.0
_AGREES, _SEES_PAST = 0.025, 0.1  # of the depth
_OTHER_ANGLE_COSINE = np.cos(np.radians(10))
_UNDER_FLOOR_M = 0.12  # a polished floor's reflections lie under it
_BEYOND_ROOMS_M = 0.8  # takes in the cupboards and walls around the floor that can be reached


@dataclass(frozen=True, eq=False)
class Corners:
    """The corners that one view shows."""

    pixels: Float64  # [N, 2]
    points: Float64  # [N, 3], in the world
    is_smooth: Bool  # [N], not on an outline, and clear of the picture's edge
    colors: Float32  # [N, 3], of the patch around each


class Views:
    """Evenly sampled frames of a video, without the dull ones. Cameras are in the world."""

    def __init__(self, scene: Scene, cameras: Cameras, renderer: Renderer) -> None:
        """`cameras` are the video's, in the splat file's coordinates."""
        self.scene, self._renderer = scene, renderer
        self.video_pixels_each = cameras.width / _WIDTH
        self._in_file = cameras.resized(_WIDTH, round(cameras.height / self.video_pixels_each))
        in_world = self._in_file.transformed(scene.file_to_world)
        sampled = np.array(sample_frames(len(cameras), _MOST_VIEWS))
        frames, self.corners, self._depths = [], list[Corners](), list[Float32]()
        rendered = renderer.render(self._in_file[sampled], depth=True)
        for number, frame in zip(sampled, rendered, strict=True):
            assert frame.depth is not None and frame.alpha is not None
            depth = np.where(frame.alpha > 0.95, frame.depth * scene.file_to_world.scale, 0)
            depth = depth.astype(np.float32)
            corners = _corners(frame.rgb, depth, in_world.projections[number])
            if _has_content(corners, depth):
                frames.append(number)
                self.corners.append(corners)
                self._depths.append(depth[::_STRIDE, ::_STRIDE].copy())
        self.frames: Int64 = np.array(frames, np.int64)
        self.cameras = in_world[self.frames]
        self.eyes, self._projections = self.cameras.eyes, self.cameras.projections
        steps_m = np.linalg.norm(np.diff(in_world.eyes, axis=0), axis=1)
        self.walked_m: Float64 = np.cumsum([0, *steps_m])[self.frames]  # since the video began
        self.yaws = np.arctan2(self.cameras.forwards[:, 1], self.cameras.forwards[:, 0])

    def __len__(self) -> int:
        return len(self.frames)

    def pictures(self, views: Sequence[int]) -> list[UInt8]:
        cameras = self._in_file[self.frames[list(views)]]
        return [frame.rgb for frame in self._renderer.render(cameras)]

    def compare(self, view: int, points: Float64) -> tuple[Float64, Float64]:
        """Return the points' pixels in a view, [N, 2], and how far past each it sees, [N].

        That is a share of the point's depth: about 0 if the view shows it, negative if it is
        hidden, and NaN if it is out of the picture or nothing opaque is there.
        """
        pixels, z = project(self._projections[view], points)
        depth, cells = self._depths[view], np.rint((pixels - 0.5) / _STRIDE).astype(np.int64)
        is_inside = (z > 0) & ((cells >= 0) & (cells < depth.shape[::-1])).all(axis=1)
        seen = np.where(is_inside, depth[tuple((cells * is_inside[:, None]).T[::-1])], 0)
        return pixels, np.where(seen > 0, seen / np.where(is_inside, z, 1) - 1, np.nan)

    def shows(self, view: int, points: Float64) -> Bool:
        return abs(self.compare(view, points)[1]) < _AGREES

    @cached_property
    def overlap(self) -> Float64:
        """The share of corners that two views have in common, [V, V]: the lesser of both ways."""
        shown = np.array([np.add.reduceat(self.shows(v, self._all), self._starts) for v in self])
        share = shown / [len(corners.points) for corners in self.corners]
        return np.minimum(share, share.T) * (1 - np.eye(len(self)))

    @cached_property
    def trusted(self) -> list[Int64]:
        """For each view, the corners that are on one solid surface and may be marked.

        A view from another angle must find a surface there too, and hardly any may see past
        it, as they would past a floater. What lies behind a mirror or a window is left out.
        """
        points, counts = self._all, [len(corners.points) for corners in self.corners]
        rays = points - self.eyes.repeat(counts, axis=0)
        distances = np.linalg.norm(rays, axis=1)
        agreeing, past = np.zeros((2, len(points)))
        for view in self:
            beyond, other = self.compare(view, points)[1], points - self.eyes[view]
            cosine = (rays * other).sum(axis=1) / distances / np.linalg.norm(other, axis=1)
            agreeing += (abs(beyond) < _AGREES) & (cosine < _OTHER_ANGLE_COSINE)
            past += beyond > _SEES_PAST
        is_trusted = (agreeing > 0) & (past <= agreeing / 4) & self._is_in_the_place(points)
        is_trusted &= (distances > _NEAREST_M) & (distances < _FARTHEST_M)
        is_trusted &= np.concatenate([corners.is_smooth for corners in self.corners])
        return list(map(np.flatnonzero, np.split(is_trusted, self._starts[1:])))

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    @cached_property
    def _all(self) -> Float64:
        return np.concatenate([corners.points for corners in self.corners])

    @cached_property
    def _starts(self) -> Int64:
        return np.cumsum([0, *(len(corners.points) for corners in self.corners[:-1])])

    def _is_in_the_place(self, points: Float64) -> Bool:
        if self.scene.placement.outdoors or (layout := layout_of(self.scene)) is None:
            return np.ones(len(points), bool)
        near_rooms = np.array([grown(rooms > 0, _BEYOND_ROOMS_M) for rooms in layout.rooms])
        space = layout.space
        is_indoors = near_rooms[space.storey_at(points), *space.grid.cells(points)]
        is_indoors &= space.over_datum_m(points) > -_UNDER_FLOOR_M
        return np.asarray(is_indoors & ~layout.is_reflection(points))


def _corners(rgb: UInt8, depth: Float32, projection: Float64) -> Corners:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
    strength = cv2.cornerMinEigenVal(grey, blockSize=7) * (depth > 0)
    is_peak = strength == cv2.dilate(strength, np.ones((17, 17), np.uint8))
    rows, columns = np.nonzero(is_peak & (strength > _CORNER_STRENGTH))
    pixels, z = np.column_stack([columns, rows]).astype(np.float64) + 0.5, depth[rows, columns]
    spread = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((_PATCH, _PATCH), np.uint8))
    to_edge = np.minimum(pixels, depth.shape[::-1] - pixels).min(axis=1, initial=np.inf)
    is_smooth = (spread[rows, columns] < _SMOOTH * z) & (to_edge >= _BORDER)
    colors = cv2.blur(rgb, (_PATCH, _PATCH))[rows, columns].astype(np.float32)
    return Corners(pixels, unproject(projection, pixels, z), is_smooth, colors)


def _has_content(corners: Corners, depth: Float32) -> bool:
    if len(corners.pixels) < _LEAST_CORNERS:
        return False
    tiles = np.unique((corners.pixels / depth.shape[::-1] * (4, 3)).astype(int), axis=0)
    is_deep = float(np.median(depth[depth > 0])) >= _LEAST_MEDIAN_DEPTH_M
    return is_deep and len(tiles) >= _LEAST_TILES
