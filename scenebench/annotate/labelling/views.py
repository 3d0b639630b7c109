"""Which pictures to detect in. A detector is slow and a thumbnail is not, so many are tried."""

import numpy as np
from scipy import sparse

from scenebench.annotate.labelling.settings import MAX_VIEWS, LabelSettings
from scenebench.annotate.viewpoints import places_to_stand
from scenebench.geometry.arrays import Float64, Int64
from scenebench.geometry.transforms import look_along
from scenebench.progress import Progress
from scenebench.renderers.interface import Renderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.scene import Scene
from scenebench.space.grid import CELL_M
from scenebench.trajectories.layout import Layout

NEAR_M = 0.2  # what is nearer a camera than this is a floater, since cameras keep clear
_LEAST_VIEWS, _VIEWS_PER_M2 = 70, 1
_SIZE, _THUMBNAIL, _FOV_DEG = (640, 480), (48, 36), 75.0
_TRIES_PER_VIEW = 4
_LOWEST_EYE_M = 0.9  # detectors learnt from photographs, and splats from a walk round
_PITCHES_DEG = (-38.0, 12.0)
_PATCH_M = 0.3
_NEAREST_M, _FAR_M = 0.7, 3.5
_WORTH_OF_NEXT_LOOK = 0.7


def choose_views(
    scene: Scene, layout: Layout, renderer: Renderer, settings: LabelSettings, progress: Progress
) -> Cameras:
    """Cameras in the world, which between them see each surface many times."""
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
    """How well each camera shows each patch of surface, from 0 to 1, and what each is worth.

    Gaussians crowd where there is something to see, so a bare wall is worth little.
    """
    patches, gaussians = np.unique(
        _patch_of(scene.file_to_world.apply(scene.gaussians.means)), return_counts=True
    )
    rows, columns = np.mgrid[: cameras.height, : cameras.width].reshape(2, -1) + 0.5
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=1) @ np.linalg.inv(cameras.K[0]).T
    frames = renderer.render(cameras.transformed(scene.file_to_world.inverse()), depth=True)
    advance, seen, clarity = progress("Trying views", len(cameras)), [], []
    for pose, eye, frame in zip(cameras.world_to_camera, cameras.eyes, frames, strict=True):
        depth_m = np.asarray(frame.depth).ravel() * scene.placement.metres_per_unit
        keys = _patch_of(eye + (rays * depth_m[:, None]) @ pose[:3, :3])
        places = np.searchsorted(patches[:-1], keys)
        is_clear = (patches[places] == keys) & (depth_m > _NEAREST_M)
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
