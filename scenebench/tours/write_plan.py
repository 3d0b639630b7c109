"""The first half of a tour's folder: its cameras, its maps and what tour.json says of them."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path
from scenebench.core.limits import MAX_FRAMES
from scenebench.core.questions import TWIN_SUFFIX
from scenebench.core.scene import FloorMap, Scene
from scenebench.io.cameras import read_cameras, write_cameras
from scenebench.io.scenes import load_scene
from scenebench.tours.folder import NATIVE, Manifest, floor_plan_name
from scenebench.tours.maps import Backdrop, backdrop_of, draw_map
from scenebench.tours.plan import PlannedTour, TourPlan, plan_tours
from scenebench.tours.render_video import capture_cameras
from scenebench.tours.settings import TourSettings
from scenebench.trajectories.curve import Trajectory, upright_poses
from scenebench.trajectories.gaze import yaw_of
from scenebench.trajectories.settings import HeightName, PlanSettings

logger = logging.getLogger(__name__)


def write_plan(
    out: Path,
    record: Manifest,
    scene: Scene,
    settings: TourSettings,
    floor_map: FloorMap | None,
    start: Callable[[Manifest], None],
    planned: Manifest,
) -> Manifest:
    """Plan, write the cameras and maps, and return the manifest. `start` gets it first.

    `planned` holds the trajectories that the folder has already. They are never planned again,
    since videos and questions rest on their cameras.
    """
    kept = {
        name: _stored_tour(out / name / "cameras.json", planned[name], scene)
        for name in settings.heights
        if name in planned and (out / name / "cameras.json").exists()
    }
    missing = [name for name in settings.heights if name not in kept]
    plan, cameras = _plan(scene, settings, missing, floor_map)
    manifest = record | _plan_fields(scene, plan, cameras)
    manifest["trajectories"] = {name: planned[name] for name in kept} | manifest["trajectories"]
    plan = replace(plan, tours=kept | plan.tours)
    floor_plans = [backdrop_of(scene, plan, "mid", storey) for storey in range(plan.storeys)]
    manifest["floor_plan"] = _floor_plan_fields(scene, floor_plans[0])
    start(manifest)
    for storey, floor_plan in enumerate(floor_plans):
        with atomic_path(out / floor_plan_name(storey)) as partial:
            floor_plan.image.save(partial)
    for name, views in cameras.items():
        write_cameras(out / name / "cameras.json", views)
    draw_map(out / "map.png", scene, plan)
    _report_plan(manifest)
    return manifest


def _stored_tour(path: Path, fields: Manifest, scene: Scene) -> PlannedTour:
    """Read back enough of a planned tour to draw it on the map."""
    cameras = read_cameras(path).transformed(scene.file_to_world)
    yaw, pitch = np.unwrap(yaw_of(cameras.forwards)), np.arcsin(cameras.forwards[:, 2])
    cuts = tuple(fields.get("cuts", ()))
    trajectory = Trajectory(cameras.eyes, yaw, pitch, fields["walking_time_s"], cuts)
    return PlannedTour(trajectory, np.empty((0, 3)), fields["min_clearance_m"], fields["coverage"])


def _plan(
    scene: Scene,
    settings: TourSettings,
    heights: Sequence[HeightName],
    floor_map: FloorMap | None,
) -> tuple[TourPlan, dict[str, Cameras]]:
    """Return the plan, and each video's cameras in the splat file's coordinates."""
    assert settings.size and settings.fov and settings.fps
    width, height = settings.size
    limits = PlanSettings(settings.fov, width / height, settings.seed, settings.planning == "paper")
    plan = plan_tours(scene, heights, limits, floor_map, _other_twin(scene))

    cameras: dict[str, Cameras] = {}
    if scene.stored.capture is not None:
        cameras[NATIVE] = capture_cameras(scene.stored, settings.size, settings.frames)
    for name, tour in plan.tours.items():
        frames = settings.frames or math.ceil(tour.trajectory.duration_s * settings.fps) + 1
        if frames > MAX_FRAMES:
            raise SceneBenchError(
                f"{scene.stored.path}: the {name} tour would take {frames:,} frames, over the "
                f"limit of {MAX_FRAMES:,}. Give --frames, or check --scale."
            )
        poses = upright_poses(*tour.trajectory.sampled(frames))
        in_world = Cameras.from_fov(poses, width, height, settings.fov, settings.fps)
        cameras[name] = in_world.transformed(scene.file_to_world.inverse())
    return plan, cameras


def _other_twin(scene: Scene) -> Scene | None:
    """Return the scene whose twin this is, if it lies beside it."""
    stored = scene.stored
    folder = (stored.path if stored.path.is_dir() else stored.path.parent).resolve()
    beside = folder.with_name(folder.name.removesuffix(TWIN_SUFFIX)) if folder.name else folder
    if beside == folder or not (beside / "scene.json").exists():
        return None
    other = load_scene(beside)
    return other if other.stored.name + TWIN_SUFFIX == stored.name else None


def _plan_fields(scene: Scene, plan: TourPlan, cameras: dict[str, Cameras]) -> Manifest:
    placement, layout = scene.placement, plan.layout
    world_to_file = scene.file_to_world.inverse()
    trajectories: Manifest = {name: _video_fields(cameras[name], scene) for name in cameras}
    for name, tour in plan.tours.items():
        trajectories[name] |= _tour_fields(tour, len(cameras[name]))
    return {
        "up": (placement.up + 0.0).tolist(),
        "up_source": placement.up_source,
        "metres_per_unit": placement.metres_per_unit,
        "scale_source": placement.scale_source,
        "doubts": list(placement.warnings),
        "world": {
            "rotation": scene.file_to_world.rotation.tolist(),
            "translation": scene.file_to_world.translation.tolist(),
            "has_floor": placement.has_floor,
            "ceiling_m": placement.ceiling_m,
            "floor_slope": list(placement.floor_slope),
            "upstairs": [level._asdict() for level in placement.upstairs],
            "outdoors": placement.outdoors,
            "up_in_doubt": placement.is_up_in_doubt,
        },
        "kind": "orbit" if layout is None else "outdoors" if placement.outdoors else "interior",
        "storeys": [
            {
                "floor": placement.height_in_file(placement.storeys[storey]),
                "rooms": len(np.setdiff1d(rooms, 0)),
                "floor_plan": floor_plan_name(storey),
            }
            for storey, rooms in enumerate(layout.rooms if layout else ())
        ],
        "rooms": 0 if layout is None else int(np.count_nonzero(np.unique(layout.rooms))),
        "unreachable": [
            {
                "center": world_to_file.apply(pocket.centre).tolist(),
                "area_m2": round(pocket.area_m2, 1),
            }
            for pocket in (layout.unreachable if layout else ())
        ],
        "trajectories": trajectories,
    }


def _floor_plan_fields(scene: Scene, floor_plan: Backdrop) -> Manifest:
    origin, *axes = floor_plan.pixels(scene.file_to_world.apply(np.eye(4, 3, k=-1)))
    return {"file_to_pixel": np.column_stack([*(axes - origin), origin]).tolist()}


def _video_fields(cameras: Cameras, scene: Scene) -> Manifest:
    steps = np.linalg.norm(np.diff(cameras.eyes, axis=0), axis=1)
    return {
        "frames": len(cameras),
        "length_m": round(float(steps.sum()) * scene.placement.metres_per_unit, 3),
        "min_clearance_m": None,
        "coverage": None,
    }


def _tour_fields(tour: PlannedTour, frames: int) -> Manifest:
    """Return a tour's figures, measured on its curve however few frames sample it."""
    return {
        "length_m": round(tour.trajectory.length_m, 3),
        "min_clearance_m": round(tour.min_clearance_m, 3),
        "coverage": tour.coverage and round(tour.coverage, 3),
        "walking_time_s": round(tour.trajectory.duration_s, 1),
        "rooms_missed": tour.rooms_missed,
        "cuts": tour.trajectory.cut_frames(frames).tolist(),
    }


def _report_plan(manifest: Manifest) -> None:
    if pockets := manifest["unreachable"]:
        logger.info(
            "%.0f m² of free space cannot be reached from the rest; tour.json says where.",
            sum(pocket["area_m2"] for pocket in pockets),
        )
    if len(manifest["storeys"]) > 1:
        logger.info("Found %d storeys.", len(manifest["storeys"]))
    for name, tour in manifest["trajectories"].items():
        missed = tour.get("rooms_missed")
        logger.info(
            "Planned %s: %.0f m in %d frames%s.",
            name,
            tour["length_m"],
            tour["frames"],
            f"; {missed} of {manifest['rooms']} rooms are closed at this height" if missed else "",
        )
        if tour.get("cuts"):
            logger.info("The %s video cuts between storeys: no open stair joins them.", name)
