"""Tours of generated apartments with a mirror, read as bare splats.

From the repository's root: python -m benchmarks.mirror_tours [--seeds 10] [--whole-room]
"""

import numpy as np
import tyro

from benchmarks.house_tours import HEIGHTS, SETTINGS, is_entered
from scenebench.io.scenes import placed
from scenebench.io.settings import SceneOptions
from scenebench.tours.plan import plan_tours
from tests.mirrors import KINDS, mirror_case


def measure(seed: int, kind: str, whole_room: bool) -> dict[str, int]:
    case = mirror_case(seed, kind, rooms=3, seen_only=not whole_room)
    scene = placed(case.scene, SceneOptions())
    plan = plan_tours(scene, HEIGHTS, SETTINGS)
    paths = [scene.file_to_world.inverse().apply(t.trajectory.eyes) for t in plan.tours.values()]
    dropped = plan.layout.is_reflection(scene.file_to_world.apply(scene.gaussians.means))
    space, doors = plan.layout.space, scene.file_to_world.apply(case.doorways)
    return {
        "mirrors found": len(space.storeys[0].mirrors),
        "poses behind the glass": sum(int(case.behind_glass(eyes).sum()) for eyes in paths),
        "rooms not entered": sum(not is_entered(o, e) for o in case.outlines for e in paths),
        "doorways closed": int(
            np.sum(~(space.height_at(doors) < 2) | (space.clearance_at(doors) < 0.2))
        ),
        "unreachable": len(plan.layout.unreachable),
        "% of the reflection told": round(100 * np.mean(dropped[case.reflected])),
        "% of the rest mistaken": round(100 * np.mean(dropped[~case.reflected])),
    }


def main(seeds: int = 10, first_seed: int = 0, whole_room: bool = False) -> None:
    """With `whole_room`, the reflection holds the whole room, not only what the glass shows."""
    for seed in range(first_seed, first_seed + seeds):
        for kind in KINDS:
            print(f"seed {seed}, {kind}: {measure(seed, kind, whole_room)}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
