"""Tours of generated two-storey houses, read as bare splats with neither up nor scale given.

From the repository's root: python -m benchmarks.house_tours [--seeds 10] [--maps DIR]
"""

from pathlib import Path

import cv2
import numpy as np
import tyro
from scipy.spatial import KDTree

from scenebench.core.scene import StoredScene
from scenebench.io.scenes import placed
from scenebench.io.settings import SceneOptions
from scenebench.synth.apartment import generate_apartment
from scenebench.tours.maps import draw_map
from scenebench.tours.plan import plan_tours
from scenebench.trajectories.settings import PlanSettings

HEIGHTS = ("mid", "floor", "flying")
SETTINGS = PlanSettings(fov_deg=80, aspect=4 / 3, seed=0, as_in_paper=False)


def is_entered(outline: np.ndarray, eyes: np.ndarray) -> bool:
    over_floor_m = eyes[:, 2] - outline[0, 2]
    on_storey = eyes[(over_floor_m > 0) & (over_floor_m < 2.4)]
    corners = outline[:, :2].astype("f4")
    return any(cv2.pointPolygonTest(corners, eye[:2], False) > 0 for eye in on_storey[::4])


def measure(seed: int, rooms: int, maps: Path | None) -> dict[str, float]:
    house = generate_apartment(seed=seed, rooms=rooms, storeys=2)
    gaussians = house.scene.gaussians
    scene = placed(StoredScene("house", Path("house"), "", gaussians), SceneOptions())
    plan = plan_tours(scene, HEIGHTS, SETTINGS)
    if maps:
        draw_map(maps / f"{seed}.png", scene, plan)

    found_m = [scene.placement.height_in_file(floor_m) for floor_m in scene.placement.storeys]
    true_m = [level.floor_m for level in house.levels]
    outlines = [node.outline for node in house.scene.nodes if node.level == "room"]
    surfaces = KDTree(gaussians.means)
    paths = [scene.file_to_world.inverse().apply(t.trajectory.eyes) for t in plan.tours.values()]
    return {
        "floor error, m": np.abs(np.subtract(found_m, true_m)).max()
        if len(found_m) == 2
        else np.inf,
        "rooms not entered": sum(not is_entered(o, eyes) for o in outlines for eyes in paths),
        "cuts": sum(len(tour.trajectory.cuts) for tour in plan.tours.values()),
        "clearance, m": min(surfaces.query(eyes)[0].min() for eyes in paths),
        "mid coverage": plan.tours["mid"].coverage,
    }


def main(seeds: int = 10, first_seed: int = 0, rooms: int = 4, maps: Path | None = None) -> None:
    for seed in range(first_seed, first_seed + seeds):
        figures = {name: round(float(n), 3) for name, n in measure(seed, rooms, maps).items()}
        print(f"seed {seed}: {figures}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
