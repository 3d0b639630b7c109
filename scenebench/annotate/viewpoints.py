"""Where a camera can stand, and views from there that cover a scene's objects."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from scenebench.annotate.lifting import cell_keys, merged
from scenebench.annotate.settings import MAX_VIEWS, LabelSettings
from scenebench.core.cameras import Cameras, unproject
from scenebench.core.geometry import Bool, Float32, Float64, look_along
from scenebench.core.results import Progress
from scenebench.core.scene import Scene
from scenebench.renderers.interface import Renderer
from scenebench.spatial.grid import CELL_M
from scenebench.spatial.occupancy import free_space_of
from scenebench.trajectories.layout import SceneLayout, lay_out

_EYE_HEIGHTS_M = (0.5, 1.0, 1.5, 2.0)
_EYE_SPACING_CELLS = 4
_EYE_CLEARANCE_M = 0.2

NEAR_M = 0.2  # what is nearer a camera than this is a floater, since cameras keep clear
_LEAST_VIEWS, _VIEWS_PER_M2 = 70, 1
_SIZE, _THUMBNAIL, _FOV_DEG = (640, 480), (48, 36), 75.0
_TRIES_PER_VIEW = 8
_LOWEST_EYE_M = 0.9  # detectors learnt from photographs, and splats from a walk round
_PITCHES_DEG = (-42.0, 12.0)
_AIMED_SHARE, _RANGE_M = 0.75, (0.8, 3.2)
_PATCH_M = 0.3
_CROWDED = 40  # Gaussians in a patch. More are texture, and a smooth toilet matters as much
_NEAREST_SURFACE_M, _FAR_M = 0.7, 3.0
_WORTH_OF_NEXT_LOOK = 0.75
_WORTH_OF_STRUCTURE = 0.02  # pictures and doors are in the walls, but most of a wall is bare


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


def choose_views(
    scene: Scene,
    layout: SceneLayout,
    renderer: Renderer,
    is_structure: Bool,
    settings: LabelSettings,
    progress: Progress,
) -> Cameras:
    """Return cameras in the world that between them see each object's surface many times."""
    floor_m2 = np.count_nonzero(layout.rooms) * CELL_M**2
    count = settings.views or min(round(_LEAST_VIEWS + _VIEWS_PER_M2 * floor_m2), MAX_VIEWS)
    random, tries = np.random.default_rng(settings.seed), _TRIES_PER_VIEW * count
    eyes = places_to_stand(layout)
    heights_m = layout.space.height_at(eyes)
    eyes = eyes[heights_m >= min(_LOWEST_EYE_M, heights_m.max())]
    things = merged(scene.file_to_world.apply(scene.gaussians.means[~is_structure]), _PATCH_M)
    poses = _tries(eyes, things, layout, tries, random)
    cameras = Cameras.from_fov(poses, *_SIZE, _FOV_DEG)
    weights = np.where(is_structure, _WORTH_OF_STRUCTURE, 1.0)
    shown, worth = _patches_shown(scene, renderer, cameras.resized(*_THUMBNAIL), weights, progress)
    is_open, chosen = np.ones(tries, bool), list[int]()
    for _ in range(count):
        chosen.append(best := int(np.where(is_open, shown @ worth, -1).argmax()))
        is_open[best] = False
        row = slice(*shown.indptr[best : best + 2])
        worth[shown.indices[row]] *= _WORTH_OF_NEXT_LOOK ** shown.data[row]
    return cameras[np.array(chosen)]


def _tries(
    eyes: Float64, things: Float32, layout: SceneLayout, count: int, random: np.random.Generator
) -> Float64:
    """Return poses, [count, 4, 4]: most look at one of the things from its room, the rest anywhere.

    Poses at random would seldom find the few places from which a small bathroom can be seen.
    """
    chosen = random.choice(eyes, count)
    yaw, pitch = np.radians([random.uniform(0, 360, count), random.uniform(*_PITCHES_DEG, count)])
    gaps_m, nearest = KDTree(eyes).query(things)
    rooms, within_reach = layout.room_at(eyes), np.flatnonzero(gaps_m < _RANGE_M[1])
    aimed = round(_AIMED_SHARE * count) if len(within_reach) else 0
    for index, thing in enumerate(random.choice(within_reach, aimed)):
        sights = things[thing] - eyes
        ranges_m = np.hypot(sights[:, 0], sights[:, 1])
        suits = (_RANGE_M[0] < ranges_m) & (ranges_m < _RANGE_M[1])
        if len(places := np.flatnonzero(suits & (rooms == rooms[nearest[thing]]))):
            place = random.choice(places)
            chosen[index], (x, y, z) = eyes[place], sights[place]
            yaw[index] = np.arctan2(y, x)
            pitch[index] = np.clip(np.arctan2(z, ranges_m[place]), *np.radians(_PITCHES_DEG))
    return look_along(chosen, np.stack([np.cos(yaw), np.sin(yaw), np.tan(pitch)], axis=1))


def _patches_shown(
    scene: Scene, renderer: Renderer, cameras: Cameras, weights: Float64, progress: Progress
) -> tuple[sparse.csr_array, Float64]:
    """Return how well each camera shows each patch of surface, 0 to 1, and each patch's worth.

    Gaussians crowd where there is something to see, so a patch is worth the root of the sum of its
    Gaussians' `weights`.
    """
    patches, owners = np.unique(
        cell_keys(scene.file_to_world.apply(scene.gaussians.means), _PATCH_M), return_inverse=True
    )
    gaussians = np.bincount(owners, weights)
    pixels = np.mgrid[: cameras.height, : cameras.width].reshape(2, -1)[::-1].T + 0.5
    frames = renderer.render(cameras.transformed(scene.file_to_world.inverse()), depth=True)
    advance, seen, clarity = progress("Trying views", len(cameras)), [], []
    for projection, frame in zip(cameras.projections, frames, strict=True):
        depth_m = np.asarray(frame.depth).ravel() * scene.placement.metres_per_unit
        keys = cell_keys(unproject(projection, pixels, depth_m), _PATCH_M)
        places = np.searchsorted(patches[:-1], keys)
        is_clear = (patches[places] == keys) & (depth_m > _NEAREST_SURFACE_M)
        places, first = np.unique(places[is_clear], return_index=True)
        seen.append(places)
        clarity.append(np.minimum(1, (_FAR_M / depth_m[is_clear][first]) ** 3))
        advance()
    starts = np.cumsum([0, *map(len, seen)])
    table = np.concatenate(clarity), np.concatenate(seen), starts
    return sparse.csr_array(table, (len(cameras), len(patches))), np.sqrt(
        gaussians.clip(max=_CROWDED)
    )
