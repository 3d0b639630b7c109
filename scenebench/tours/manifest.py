"""tour.json: what a tour was made from, and what it achieved."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.formats.scene_options import SceneOptions
from scenebench.scene.cameras import Cameras
from scenebench.scene.scene import Scene, StoredScene
from scenebench.storage import relative_path
from scenebench.tours.backdrop import Backdrop
from scenebench.tours.plan import Plan, PlannedTour
from scenebench.tours.settings import DEFAULT_SIZE, TourSettings
from scenebench.tours.survey import WELL_SEEN_PIXELS
from scenebench.tours.visibility import most_pixels

Manifest = dict[str, Any]


def job_settings(settings: TourSettings, options: SceneOptions, stored: StoredScene) -> Manifest:
    """The settings that decide a tour's files. Heights and back end can differ on a rerun."""
    fields = asdict(settings) | {"up": options.stated_up(), "scale": options.scale}
    fields |= {"scene_up": stored.up, "scene_scale": stored.metres_per_unit}
    return {name: value for name, value in fields.items() if name not in ("heights", "backend")}


def scene_fields(out: Path, stored: StoredScene, options: SceneOptions) -> Manifest:
    """Where the scene is, also from the tour's folder, so that the two can move together."""
    return {
        "name": stored.name,
        "scene": str(stored.path.resolve()),
        "scene_from_here": relative_path(stored.path, out),
        "splat": options.splat and str(options.splat.resolve()),
        "vocabulary": options.vocabulary and str(options.vocabulary.resolve()),
        "antialiased": stored.gaussians.antialiased,
    }


def plan_fields(scene: Scene, plan: Plan, cameras: dict[str, Cameras]) -> Manifest:
    placement, layout = scene.placement, plan.layout
    world_to_file = scene.file_to_world.inverse()
    trajectories: Manifest = {name: _video_fields(cameras[name], scene) for name in cameras}
    for name, tour in plan.tours.items():
        trajectories[name] |= _tour_fields(tour)
    return {
        "up": (placement.up + 0.0).tolist(),
        "up_source": placement.up_source,
        "metres_per_unit": placement.metres_per_unit,
        "scale_source": placement.scale_source,
        "doubts": list(placement.doubts),
        "world": {
            "rotation": scene.file_to_world.rotation.tolist(),
            "translation": scene.file_to_world.translation.tolist(),
            "has_floor": placement.has_floor,
            "ceiling_m": placement.ceiling_m,
            "floor_slope": list(placement.floor_slope),
        },
        "kind": "orbit" if layout is None else "interior",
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


def floor_plan_fields(scene: Scene, floor_plan: Backdrop) -> Manifest:
    origin, *axes = floor_plan.pixels(scene.file_to_world.apply(np.eye(4, 3, k=-1)))
    return {"file_to_pixel": np.column_stack([*(axes - origin), origin]).tolist()}


def with_objects_seen(manifest: Manifest, out: Path, stored: StoredScene) -> Manifest:
    """Add which objects the finished videos show well, for each and for all together."""
    labels = {node.id: node.label for node in stored.nodes if node.level == "object"}
    width, height = manifest["settings"]["size"]
    least_pixels = WELL_SEEN_PIXELS * width * height / (DEFAULT_SIZE[0] * DEFAULT_SIZE[1])
    trajectories, seen_by_any = dict(manifest["trajectories"]), set[str]()

    def report(seen: set[str]) -> Manifest:
        missed = [{"id": id, "label": label} for id, label in labels.items() if id not in seen]
        return {"objects_seen": 1 - len(missed) / len(labels), "objects_missed": missed}

    tables = {name: out / name / "visibility.parquet" for name in trajectories}
    tables = {name: table for name, table in tables.items() if table.exists()}
    if not (labels and tables):
        return manifest
    for name, table in tables.items():
        seen = {id for id, pixels in most_pixels(table).items() if pixels >= least_pixels}
        trajectories[name] = trajectories[name] | report(seen)
        seen_by_any |= seen
    return manifest | {"trajectories": trajectories} | report(seen_by_any)


def _video_fields(cameras: Cameras, scene: Scene) -> Manifest:
    steps = np.linalg.norm(np.diff(cameras.eyes, axis=0), axis=1)
    return {
        "frames": len(cameras),
        "length_m": round(float(steps.sum()) * scene.placement.metres_per_unit, 3),
        "min_clearance_m": None,
        "coverage": None,
    }


def _tour_fields(tour: PlannedTour) -> Manifest:
    """A planned tour is measured on its curve, however few frames sample it."""
    return {
        "length_m": round(tour.trajectory.length_m, 3),
        "min_clearance_m": round(tour.min_clearance_m, 3),
        "coverage": tour.coverage and round(tour.coverage, 3),
        "walking_time_s": round(tour.trajectory.duration_s, 1),
        "rooms_missed": tour.rooms_missed,
    }
