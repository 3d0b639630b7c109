"""How often `place` finds up and the scale, and what it costs.

From the repository's root: python -m benchmarks.placement [--samples ../shared/data]
"""

import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import tyro
from scipy.spatial.transform import Rotation

from scenebench.core.directions import AXES
from scenebench.io.splats.reading import read_splat
from scenebench.spatial.placement import place
from scenebench.synth.apartment import generate_apartment
from tests.spatial import flat_rooms
from tests.spatial.simple_splats import degrees_between, joined, moved

OUTCOMES = ("right", "right, warned", "wrong, warned", "wrong, silent")
MOST_UP_ERROR_DEG = 2.0
MOST_FLOOR_ERROR_M = 0.1
MOST_SCALE_ERROR = 1.3  # as a ratio; a scene in metres must stay at exactly 1


def score(title, scenes, up, floor, scales, turns):
    """Print a table row. `scenes` are named, in metres; no `turns` leaves each as it is."""
    ups, sizes, errors_deg, wrong = Counter(), Counter(), [], set()
    rng = np.random.default_rng(0)
    for name, gaussians in scenes.items():
        for scale in scales * max(turns, 1):
            turn = Rotation.random(random_state=rng) if turns else Rotation.identity()
            shift = rng.uniform(-1e4, 1e4, 3) * bool(turns)
            found = place(moved(gaussians, turn, scale, shift), usual_up=AXES["-y"])
            error_deg = degrees_between(found.up, turn.apply(up))
            origin = turn.inv().apply(found.file_to_world.inverse().translation - shift) / scale
            floor_error = abs(origin @ up - floor)
            right = found.has_floor and error_deg < MOST_UP_ERROR_DEG
            right = right and floor_error < MOST_FLOOR_ERROR_M
            ups[_outcome(right, any("--up" in warning for warning in found.warnings))] += 1
            if not right:
                wrong.add(name)
                continue
            errors_deg.append(error_deg)
            ratio = np.exp(abs(np.log(found.metres_per_unit * scale)))
            right = ratio == 1 if scale == 1 else ratio < MOST_SCALE_ERROR
            sizes[_outcome(right, any("--scale" in warning for warning in found.warnings))] += 1
    cells = [" / ".join(str(counts[outcome]) for outcome in OUTCOMES) for counts in (ups, sizes)]
    errors = f"{np.median(errors_deg):.2f}, {max(errors_deg):.2f}"
    print(
        "|",
        " | ".join([title, cells[0], errors, cells[1], ", ".join(sorted(wrong))]),
        "|",
        flush=True,
    )


def _outcome(right, warned):
    return OUTCOMES[int(warned) if right else 3 - int(warned)]


def cost(title, gaussians, **given):
    start = time.process_time()
    place(gaussians, **given)
    seconds = time.process_time() - start
    tracemalloc.start()
    place(gaussians, **given)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"{title}: {len(gaussians):,} Gaussians, {seconds:.2f} s of CPU, {peak_mb:.0f} MB extra")


def main(samples: Path | None = None, seeds: int = 12) -> None:
    """Measure placement.

    Args:
        samples: The folder of real sample data; without it, only generated homes are measured.
        seeds: How many apartments of each kind to generate.
    """
    print(f"Counts are {' / '.join(OUTCOMES)}.")
    print("| Scenes | Up and floor | Up error: median, most (°) | Scale | Up or floor wrong in |")
    print("|---|---|---|---|---|")
    for title, rooms in (("single rooms", 1), ("apartments", 4)):
        homes = {
            f"seed {seed}": generate_apartment(seed, rooms).scene.gaussians for seed in range(seeds)
        }
        dollhouses = {name: home[home.means[:, 2] < 2.2] for name, home in homes.items()}
        for kind, scenes in ((title, homes), (f"{title}, no ceiling", dollhouses)):
            score(f"Generated {kind}", scenes, AXES["+z"], 0.0, [0.1, 1, 2, 10], turns=1)
    if samples is None:
        return

    flat, large = (read_splat(samples / "splats" / name).gaussians for name in ("flat", "flat-3m"))
    truth = (flat_rooms.UP, flat_rooms.FLOOR)
    for suffix, cut in (("", lambda whole: whole), (", no ceiling", flat_rooms.without_ceiling)):
        flats = {"flat": cut(flat), "flat-3m": cut(large)}
        score(f"Whole flat{suffix}", flats, *truth, [0.1, 0.5, 1, 2, 3, 10], turns=1)
        rooms = {
            f"{room} of {name}": flat_rooms.cut_room(whole, room)
            for name, whole in flats.items()
            for room in flat_rooms.ROOMS
        }
        score(f"Its rooms as saved{suffix}", rooms, *truth, [1], turns=0)
        score(f"Its rooms turned{suffix}", rooms, *truth, [1], turns=1)
        score(f"Its rooms turned and scaled{suffix}", rooms, *truth, [0.1, 2], turns=1)

    cost("Flat", flat)
    cost("Flat, up and scale given", flat, up=AXES["+z"], metres_per_unit=1.0)
    cost("Four copies of the large flat", joined(*[large] * 4))


if __name__ == "__main__":
    tyro.cli(main)
