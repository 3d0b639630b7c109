"""The time that generated apartments take, what they hold, and whether their layouts are sound.

From the repository's root: python -m benchmarks.synth [--seeds 20] [--rooms 4] [--furniture FOLDER]
"""

import time
from pathlib import Path

import numpy as np
import tyro

from scenebench.io.scene_json import write_scene
from scenebench.synth.apartment import generate_apartment
from scenebench.synth.library.library import open_library
from tests.synth import checks

TARGET_S = 15.0  # for four rooms
MOST_TRIES = 3  # of a home that is over it, since a shared host can add 40% to one run
MOST_GAUSSIANS, LEAST_CATEGORIES = 2e6, 200  # with a library, and in twenty homes


def main(
    seeds: int = 20,
    first_seed: int = 0,
    rooms: int = 4,
    furniture: Path | None = None,
    out: Path | None = None,
) -> None:
    """Each home reads its library afresh. With `out`, they are kept for benchmarks.detection."""
    rows, categories, faults = [], set(), 0
    for seed in range(first_seed, first_seed + seeds):
        tries: list[float] = []
        while len(tries) < MOST_TRIES and all(each > TARGET_S * rooms / 4 for each in tries):
            start = time.process_time()
            library = furniture and open_library(furniture)
            apartment = generate_apartment(seed, rooms, library=library)
            tries.append(time.process_time() - start)
        seconds = min(tries)
        if out:
            write_scene(out / apartment.scene.name, apartment.scene)
        nodes, doors = apartment.scene.nodes, apartment.doors
        labels = [node.label for node in nodes if node.level == "object"]
        categories.update(labels)
        faults += len(checks.overlapping_objects(nodes) + checks.objects_in_doorways(nodes, doors))
        faults += checks.walkable_areas(nodes, doors, width_m=0.7).count(0)
        rows.append((seconds, len(apartment.scene.gaussians), len(labels), len(set(labels))))
        print(f"Seed {seed}: {', '.join(f'{each:.1f} s' for each in tries)}", flush=True)
    names = ("CPU seconds", "Gaussians", "objects", "categories")
    for name, values in zip(names, np.transpose(rows), strict=True):
        print(f"{name}: median {np.median(values):,.1f}, {min(values):,.1f} to {max(values):,.1f}")
    print(f"{len(categories)} categories in all")
    print(f"{faults} overlaps, blocked doorways or rooms cut off")
    seconds, gaussians = np.max(rows, axis=0)[:2] * 4 / rooms
    is_poor = furniture and seeds >= 20 and len(categories) < LEAST_CATEGORIES
    if faults or is_poor or seconds > TARGET_S or gaussians > MOST_GAUSSIANS:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    tyro.cli(main)
