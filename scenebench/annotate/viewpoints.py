"""Choosing views: of one object to describe it, and of a whole scene to detect in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scenebench.annotate.settings import MAX_VIEWS, LabelSettings
from scenebench.core.cameras import Cameras, unproject
from scenebench.core.geometry import Bool, Box, Float64, Int64, UInt8, look_along, normalized
from scenebench.core.results import Progress
from scenebench.core.scene import Scene
from scenebench.renderers.interface import Renderer
from scenebench.spatial.grid import CELL_M
from scenebench.spatial.occupancy import free_space_of
from scenebench.trajectories.layout import SceneLayout, lay_out

_EYE_HEIGHTS_M = (0.5, 1.0, 1.5, 2.0)
_EYE_SPACING_CELLS = 4
_EYE_CLEARANCE_M = 0.2
_NEAREST_M = 0.35
_STEEPEST = math.sin(math.radians(70))
_TRIES, _ROUNDS, _TRY_SIDE = 10, 3, 96
_MOST_SIGHTLINES = 1500
_TRIES_APART, _VIEWS_APART = math.cos(math.radians(22)), math.cos(math.radians(35))
_LEAST_SOLID_ANGLE = 1e-3  # about 150 pixels of a default tour frame
_LEAST_SHARE_OF_BEST = 0.3
_MARGIN = 1.25
_NARROWEST_FIELD_M = 0.25  # any closer, a splat shows only blur
_WIDEST_FOV_DEG = 100.0

NEAR_M = 0.2  # what is nearer a camera than this is a floater, since cameras keep clear
_LEAST_VIEWS, _VIEWS_PER_M2 = 70, 1
_SIZE, _THUMBNAIL, _FOV_DEG = (640, 480), (48, 36), 75.0
_TRIES_PER_VIEW = 4
_LOWEST_EYE_M = 0.9  # detectors learnt from photographs, and splats from a walk round
_PITCHES_DEG = (-38.0, 12.0)
_PATCH_M = 0.3
_NEAREST_SURFACE_M, _FAR_M = 0.7, 3.5
_WORTH_OF_NEXT_LOOK = 0.7


@dataclass(frozen=True, eq=False)
class ObjectView:
    camera: Cameras  # one, in the splat file's coordinates
    rgb: UInt8  # [H, W, 3]
    mask: Bool  # [H, W], where the object is seen


class ViewFinder:
    def __init__(self, scene: Scene, renderer: Renderer) -> None:
        self._scene, self._renderer = scene, renderer
        layout = layout_of(scene)
        self._space = layout.space if layout else None
        self._eyes = places_to_stand(layout) if layout else np.empty((0, 3))

    def best_views(self, index: int, count: int, side: int) -> list[ObjectView]:
        """Return square views of a node from different directions, best first; none if hidden."""
        box = self._scene.nodes[index].box or self._box_of_gaussians(index)
        if box is None:
            return []
        tried: list[tuple[float, Float64]] = []
        for eyes in self._proposals(box):
            tried += zip(self._worth(index, box, eyes), eyes, strict=True)
            if sum(worth > 0 for worth, _ in tried) >= count:
                break
        tried.sort(key=lambda one: -one[0])
        good = [eye for worth, eye in tried if worth > _LEAST_SHARE_OF_BEST * tried[0][0]]
        if not good:
            return []
        eyes = _spread(np.array(good), box.center, _VIEWS_APART, count)
        cameras = self._in_file(_framing(box, eyes, side))
        frames = enumerate(self._renderer.render(cameras, ids=True))
        views = [
            ObjectView(cameras[i : i + 1], f.rgb, np.asarray(f.ids) == index) for i, f in frames
        ]
        return [view for view in views if view.mask.any()]

    def _proposals(self, box: Box) -> Iterator[Float64]:
        """A few eyes at a time, from which much of the box would be seen with no wall between."""
        eyes = _around(box) if self._space is None else self._eyes
        eyes = eyes[box.distance_to(eyes) > _NEAREST_M]
        directions = normalized(eyes - box.center)
        face_areas = np.roll(box.size, 1) * np.roll(box.size, 2)
        promise = (np.abs(directions @ box.rotation) @ face_areas) * _comfort(box, eyes)
        order = np.argsort(-promise, kind="stable")
        eyes = eyes[order[np.abs(directions[order, 2]) < _STEEPEST]][:_MOST_SIGHTLINES]
        # What seems blocked comes last, for glass and open shelves are solid in the volume.
        eyes = eyes[np.argsort(self._is_blocked(box, eyes), kind="stable")]
        chosen = _spread(eyes, box.center, _TRIES_APART, _TRIES * _ROUNDS)
        for start in range(0, len(chosen), _TRIES):
            yield chosen[start : start + _TRIES]

    def _is_blocked(self, box: Box, eyes: Float64) -> Bool:
        if self._space is None:
            return np.zeros(len(eyes), bool)
        lines = np.linspace(eyes, box.center, 48)
        is_solid = self._space.clearance_at(lines) < 0.01
        return np.asarray((is_solid & (box.distance_to(lines) > 0.15)).any(axis=0))

    def _worth(self, index: int, box: Box, eyes: Float64) -> list[float]:
        """The area of the object that each eye sees, less for an awkward view; 0 for too little."""
        cameras = _framing(box, eyes, _TRY_SIDE)
        frames = self._renderer.render(self._in_file(cameras), ids=True)
        pixels = np.array([np.count_nonzero(frame.ids == index) for frame in frames])
        solid_angles = pixels / cameras.K[:, 0, 0] ** 2
        areas_m2 = solid_angles * ((eyes - box.center) ** 2).sum(axis=1)
        return (areas_m2 * _comfort(box, eyes) * (solid_angles >= _LEAST_SOLID_ANGLE)).tolist()

    def _in_file(self, cameras: Cameras) -> Cameras:
        return cameras.transformed(self._scene.file_to_world.inverse())

    def _box_of_gaussians(self, index: int) -> Box | None:
        means = self._scene.gaussians.means[self._scene.stored.instances == index]
        if not len(means):
            return None
        low, high = np.quantile(self._scene.file_to_world.apply(means), [0.01, 0.99], axis=0)
        return Box((low + high) / 2, high - low)


def layout_of(scene: Scene) -> SceneLayout | None:
    """Return the rooms that a tour reaches, or None for a scene with no inside."""
    space = free_space_of(scene) if scene.placement.has_floor else None
    outlines = [node.outline for node in scene.nodes if node.outline is not None]
    return lay_out(space, outlines) if space else None


def places_to_stand(layout: SceneLayout) -> Float64:
    """Return a lattice over the rooms, within reach of someone on foot."""
    space, cells = layout.space, np.argwhere(layout.rooms > 0)
    cells = cells[(cells[:, 1:] % _EYE_SPACING_CELLS == 0).all(axis=1)]
    floors_m = np.array([storey.floor_m for storey in space.storeys])[cells[:, 0]]
    eyes = np.concatenate([space.points_over(cells[:, 1:], floors_m + m) for m in _EYE_HEIGHTS_M])
    is_clear = (space.clearance_at(eyes) >= _EYE_CLEARANCE_M) & np.isfinite(space.height_at(eyes))
    return eyes[is_clear & (space.interpolate(space.side_clearance_m, eyes) > CELL_M)]


def _around(box: Box) -> Float64:
    """Return camera centres around a box, for a scene with no inside."""
    yaw, pitch = np.radians(np.mgrid[0:360:15, 0:61:20].reshape(2, -1))
    directions = np.stack([np.cos(yaw), np.sin(yaw), np.tan(pitch)], axis=1)
    return box.center + normalized(directions) * _best_distance_m(box)


def _best_distance_m(box: Box) -> float:
    return 0.5 + float(np.linalg.norm(box.size))


def _comfort(box: Box, eyes: Float64) -> Float64:
    """Rate camera centres: 1 for a good distance and a little above, and less for any other."""
    offsets = eyes - box.center
    distance_m = np.linalg.norm(offsets, axis=1)
    off_distance = np.log(distance_m / _best_distance_m(box))
    return np.exp(-(off_distance**2) - (offsets[:, 2] / distance_m - 0.3) ** 2)


def _spread(eyes: Float64, target: Float64, greatest_cosine: float, count: int) -> Float64:
    """Return the first eyes whose directions to the target all differ."""
    directions = normalized(eyes - target)
    is_open, chosen = np.ones(len(eyes), bool), list[int]()
    while is_open.any() and len(chosen) < count:
        chosen.append(int(is_open.argmax()))
        is_open &= directions @ directions[chosen[-1]] < greatest_cosine
    return eyes[chosen]


def _framing(box: Box, eyes: Float64, side: int) -> Cameras:
    """Return upright cameras, each zoomed to hold the box and some of its surroundings."""
    # Towards the middle of the box's outline, which from close by is not its centre.
    poses = look_along(eyes, normalized(box.corners() - eyes[:, None]).mean(axis=1))
    corners = box.corners() @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    reach = (np.abs(corners[..., :2]) / np.maximum(corners[..., 2:], 1e-3)).max(axis=(1, 2))
    least = _NARROWEST_FIELD_M / 2 / np.linalg.norm(eyes - box.center, axis=1)
    half_fields = np.clip(_MARGIN * reach, least, math.tan(math.radians(_WIDEST_FOV_DEG / 2)))
    half = side / 2
    K = np.array([[[f, 0, half], [0, f, half], [0, 0, 1]] for f in half / half_fields])
    return Cameras(poses, K, side, side)


def choose_views(
    scene: Scene,
    layout: SceneLayout,
    renderer: Renderer,
    settings: LabelSettings,
    progress: Progress,
) -> Cameras:
    """Return cameras in the world that between them see each surface many times."""
    floor_m2 = np.count_nonzero(layout.rooms) * CELL_M**2
    count = settings.views or min(round(_LEAST_VIEWS + _VIEWS_PER_M2 * floor_m2), MAX_VIEWS)
    random, tries = np.random.default_rng(settings.seed), _TRIES_PER_VIEW * count
    eyes = places_to_stand(layout)
    heights_m = layout.space.height_at(eyes)
    eyes = random.choice(eyes[heights_m >= min(_LOWEST_EYE_M, heights_m.max())], tries)
    yaw, pitch = np.radians([random.uniform(0, 360, tries), random.uniform(*_PITCHES_DEG, tries)])
    poses = look_along(eyes, np.stack([np.cos(yaw), np.sin(yaw), np.tan(pitch)], axis=1))
    cameras = Cameras.from_fov(poses, *_SIZE, _FOV_DEG)
    shown, worth = _patches_shown(scene, renderer, cameras.resized(*_THUMBNAIL), progress)
    is_open, chosen = np.ones(tries, bool), list[int]()
    for _ in range(count):
        chosen.append(best := int(np.where(is_open, shown @ worth, -1).argmax()))
        is_open[best] = False
        row = slice(*shown.indptr[best : best + 2])
        worth[shown.indices[row]] *= _WORTH_OF_NEXT_LOOK ** shown.data[row]
    return cameras[np.array(chosen)]


def _patches_shown(
    scene: Scene, renderer: Renderer, cameras: Cameras, progress: Progress
) -> tuple[sparse.csr_array, Float64]:
    """Return how well each camera shows each patch of surface, 0 to 1, and each patch's worth.

    Gaussians crowd where there is something to see, so a bare wall is worth little.
    """
    patches, gaussians = np.unique(
        _patch_of(scene.file_to_world.apply(scene.gaussians.means)), return_counts=True
    )
    pixels = np.mgrid[: cameras.height, : cameras.width].reshape(2, -1)[::-1].T + 0.5
    frames = renderer.render(cameras.transformed(scene.file_to_world.inverse()), depth=True)
    advance, seen, clarity = progress("Trying views", len(cameras)), [], []
    for projection, frame in zip(cameras.projections, frames, strict=True):
        depth_m = np.asarray(frame.depth).ravel() * scene.placement.metres_per_unit
        keys = _patch_of(unproject(projection, pixels, depth_m))
        places = np.searchsorted(patches[:-1], keys)
        is_clear = (patches[places] == keys) & (depth_m > _NEAREST_SURFACE_M)
        places, first = np.unique(places[is_clear], return_index=True)
        seen.append(places)
        clarity.append(np.minimum(1, (_FAR_M / depth_m[is_clear][first]) ** 3))
        advance()
    starts = np.cumsum([0, *map(len, seen)])
    table = np.concatenate(clarity), np.concatenate(seen), starts
    return sparse.csr_array(table, (len(cameras), len(patches))), np.sqrt(gaussians)


def _patch_of(points: Float64) -> Int64:
    cells = np.floor(points / _PATCH_M + 0.5).clip(-(2**19), 2**19 - 1).astype(np.int64)
    return cells @ np.array([2**40, 2**20, 1])
