"""How much of generated apartments their tours show, at 300 frames of 640x480 each.

From the repository's root: python -m benchmarks.apartment_tours [--seeds 20] [--preset paper]
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import tyro

from scenebench.core.scene import StoredScene
from scenebench.io.cameras import read_cameras
from scenebench.renderers.backends import open_renderer
from scenebench.synth.apartment import synth
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings, read_preset

HEIGHTS = ("mid", "floor", "flying")
FRAMES = 300
WELL_SEEN_PIXELS = 200


def measure(scene: StoredScene, tour: Path) -> dict[str, int]:
    """Counts from the tour's cameras and full-size id images, without encoding any video."""
    renderer = open_renderer(scene.gaussians, quality="fast", instances=scene.instances)
    objects = np.array([node.level == "object" for node in scene.nodes])
    outlines = [node.outline[:, :2].astype("f4") for node in scene.nodes if node.level == "room"]
    counts = {"objects": int(objects.sum()), "rooms not entered": 0, "cameras in a box": 0}
    seen = np.zeros(len(objects), bool)
    for name in HEIGHTS:
        cameras = read_cameras(tour / name / "cameras.json")
        for outline in outlines:
            inside = (cv2.pointPolygonTest(outline, eye[:2], False) > 0 for eye in cameras.eyes)
            counts["rooms not entered"] += not any(inside)
        for index in np.flatnonzero(objects):
            inside = scene.nodes[index].box.distance_to(cameras.eyes) == 0
            counts["cameras in a box"] += int(inside.sum())
        # The count can only rise, so there is no need to go on once everything is seen.
        for frame in renderer.render(cameras, ids=True) if not seen[objects].all() else ():
            seen |= (
                np.bincount(frame.ids.ravel() + 1, minlength=len(seen) + 1)[1:] >= WELL_SEEN_PIXELS
            )
            if seen[objects].all():
                break
        if name == "mid":
            counts["seen by mid"] = int(seen[objects].sum())
    return counts | {"seen by all three": int(seen[objects].sum())}


def main(seeds: int = 20, first_seed: int = 0, rooms: int = 4, preset: str | None = None) -> None:
    settings = replace(read_preset(preset) if preset else TourSettings(), frames=FRAMES)
    rows = []
    for seed in range(first_seed, first_seed + seeds):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            scene = synth(folder / "scene", seed=seed, rooms=rooms)
            tour = render_trajectories(folder / "scene", folder / "tour", settings, plan_only=True)
            rows.append(measure(scene, folder / "tour"))
        walks = [entry["walking_time_s"] for entry in tour["trajectories"].values()]
        print(f"seed {seed}: {rows[-1]}, walking {walks} s", flush=True)
    totals = {name: sum(row[name] for row in rows) for name in rows[0]}
    print(totals)
    for name in ("seen by mid", "seen by all three"):
        worst = min(row[name] / row["objects"] for row in rows)
        print(f"{name}: {totals[name] / totals['objects']:.1%}, and {worst:.1%} at worst")


if __name__ == "__main__":
    tyro.cli(main)
