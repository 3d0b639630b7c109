"""Plans a scene's tours: through its rooms, or around it if it has none."""

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float64, Int64
from scenebench.core.memory import release_freed_memory
from scenebench.core.scene import FloorMap, Scene
from scenebench.core.threads import map_in_threads
from scenebench.renderers.cpu import CpuRenderer, usable_cores
from scenebench.renderers.interface import Frame, Renderer
from scenebench.renderers.options import NEAR
from scenebench.spatial.free_space import FreeSpace, free_space_on
from scenebench.spatial.occupancy import free_space_of
from scenebench.tours.panoramas import Panoramas
from scenebench.tours.seeking import VisibilityProbe, tour_showing_objects
from scenebench.trajectories.curve import Trajectory, cut_together
from scenebench.trajectories.layout import SceneLayout, lay_out
from scenebench.trajectories.planner import Planner, orbit
from scenebench.trajectories.settings import CLEARANCE_M, HeightName, PlanSettings, height_under

logger = logging.getLogger(__name__)

# One height's views are rendered while another's route is found. With more Gaussians than this,
# rendering fills the cores anyway, and memory is better spent on one step at a time.
_MOST_FOR_ALL_AT_ONCE = 3_000_000
_PACKED_BYTES_IF_LARGE = 60_000_000  # of the renderer's copy, which lies beside the free space


@dataclass(frozen=True, eq=False)
class PlannedTour:
    trajectory: Trajectory
    waypoints: Float64  # [W, 3]
    min_clearance_m: float
    coverage: float | None  # the share of the open floor that comes into view
    rooms_missed: int = 0


@dataclass(frozen=True, eq=False)
class TourPlan:
    tours: dict[HeightName, PlannedTour]
    layout: SceneLayout | None  # None for orbits

    @property
    def storeys(self) -> int:
        return len(self.layout.rooms) if self.layout else 1

    def storey_at(self, points: Float64) -> Int64:
        return self.layout.space.storey_at(points) if self.layout else np.zeros(len(points), int)


def plan_tours(
    scene: Scene,
    heights: Sequence[HeightName],
    settings: PlanSettings,
    floor_map: FloorMap | None = None,
    twin: Scene | None = None,
) -> TourPlan:
    """Plan a tour at each height, independently of the others.

    With a `twin`, each of its tours that is clear in this scene too is taken as it is.
    """
    space, is_large = _free_space(scene, floor_map), len(scene.gaussians) > _MOST_FOR_ALL_AT_ONCE
    release_freed_memory()
    with ThreadPoolExecutor(1) as beside:
        opening = beside.submit(_PlanningRenderer, scene, is_large) if space else None
        if opening and is_large:
            wait([opening])
        layout = _layout_of(scene, space, is_from_map=floor_map is not None)
    if layout is None or opening is None:
        logger.warning(
            "%s: found no interior to walk through, so the cameras orbit it. "
            "If it has rooms, check --up and --scale, or give --occupancy.",
            scene.stored.path,
        )
        return TourPlan({name: _orbit(scene, name, settings) for name in heights}, None)

    tours = _tours_of_twin(twin, scene, layout, heights, settings) if twin else {}
    missing, renderer = [name for name in heights if name not in tours], opening.result()
    tour_at = partial(_tour_at, scene=scene, layout=layout, renderer=renderer, settings=settings)
    if len(missing) > 1 and usable_cores() > 1 and not is_large:
        planned = dict(map_in_threads(tour_at, [missing], len(missing), stop=renderer.stop))
    else:
        planned = {name: tour_at(name) for name in missing}
    for name in missing:
        if tour := planned[name]:
            tours[name] = tour
        else:
            height_m = height_under(name, layout.space.ceiling_m).usual_m
            logger.warning("There is no room for a camera %.1f m up: no %s tour.", height_m, name)
    return TourPlan(tours, layout)


class _PlanningRenderer:
    """Always the CPU's, so that a plan is the same whichever back end renders its videos."""

    name = "cpu"

    def __init__(self, scene: Scene, is_large: bool) -> None:
        near = NEAR / scene.placement.metres_per_unit
        self._renderer = CpuRenderer(
            scene.gaussians,
            quality="fast",
            instances=scene.stored.instances,
            near=near,
            packed_bytes=_PACKED_BYTES_IF_LARGE if is_large else None,
        )
        self.stop = threading.Event()  # so that Ctrl-C need not wait for whole tours

    def render(
        self, cameras: Cameras, *, depth: bool = False, ids: bool = False
    ) -> Iterator[Frame]:
        for frame in self._renderer.render(cameras, depth=depth, ids=ids):
            if self.stop.is_set():
                raise CancelledError
            yield frame


def _tour_at(
    name: HeightName, scene: Scene, layout: SceneLayout, renderer: Renderer, settings: PlanSettings
) -> PlannedTour | None:
    height = height_under(name, layout.space.ceiling_m)
    release_freed_memory()  # building a graph is the peak of a large scene's memory
    graph = layout.graph_at(height)
    release_freed_memory()
    if graph is None:
        return None
    # There is one part, unless no stair leads from a storey to the next.
    parts = [graph[nodes] for nodes in graph.parts()] if len(layout.rooms) > 1 else [graph]
    parts.sort(key=lambda part: part.points[:, 2].min())
    dullness = Panoramas(scene, layout.space, renderer, height, settings).dullness
    planners = [Planner(layout, part, height, settings, dullness) for part in parts]
    if scene.stored.instances is None or not scene.objects or settings.as_in_paper:
        shots = [planner.plan() for planner in planners]
    else:
        probe = VisibilityProbe(scene, renderer, settings)
        shots = [tour_showing_objects(planner, probe) for planner in planners]
    trajectory = cut_together(shots)
    return PlannedTour(
        trajectory,
        np.concatenate([planner.waypoints for planner in planners]),
        float(layout.space.clearance_at(trajectory.eyes).min()),
        planners[0].coverage(trajectory),
        len(planners[0].rooms_missed(trajectory)),
    )


def _tours_of_twin(
    twin: Scene,
    scene: Scene,
    layout: SceneLayout,
    heights: Sequence[HeightName],
    settings: PlanSettings,
) -> dict[HeightName, PlannedTour]:
    # The two worlds' origins may differ a little, since each lies amid its own Gaussians.
    shift = scene.file_to_world.translation - twin.file_to_world.translation
    tours = {}
    for name, tour in plan_tours(twin, heights, settings).tours.items():
        trajectory = replace(tour.trajectory, eyes=tour.trajectory.eyes + shift)
        clearance_m = float(layout.space.clearance_at(trajectory.eyes).min())
        if clearance_m >= CLEARANCE_M:
            moved = replace(tour, trajectory=trajectory, waypoints=tour.waypoints + shift)
            tours[name] = replace(moved, min_clearance_m=clearance_m)
    return tours


def body_points(scene: Scene, most: int = 200_000) -> Float64:
    """Return the world positions of a sample of the Gaussians that can be seen."""
    sample = scene.gaussians[:: len(scene.gaussians) // most + 1]
    seen = sample.opacities >= 0.2 * sample.opacities.max()
    return scene.file_to_world.apply(sample.means[seen])


def _free_space(scene: Scene, floor_map: FloorMap | None) -> FreeSpace | None:
    if floor_map is not None:
        return free_space_on(floor_map, scene.placement)
    has_inside = scene.placement.has_floor or scene.stored.floor_map is not None
    return free_space_of(scene) if has_inside else None


def _layout_of(scene: Scene, space: FreeSpace | None, *, is_from_map: bool) -> SceneLayout | None:
    outlines = [node.outline for node in scene.nodes if node.outline is not None]
    layout = lay_out(space, outlines) if space else None
    if not is_from_map:
        return layout
    if layout is None:
        raise SceneBenchError(
            f"--occupancy: the map has no free space {2 * CLEARANCE_M} m wide. "
            "Check its resolution, negate and thresholds."
        )
    if not layout.room_at(body_points(scene)).any():
        logger.warning(
            "--occupancy: the map's free space and the splat do not overlap. Check its origin."
        )
    return layout


def _orbit(scene: Scene, name: HeightName, settings: PlanSettings) -> PlannedTour:
    points = body_points(scene)
    trajectory = orbit(points, name, settings)
    clearance_m = KDTree(points).query(trajectory.eyes[::8])[0].min()
    return PlannedTour(trajectory, np.empty((0, 3)), float(clearance_m), None)
