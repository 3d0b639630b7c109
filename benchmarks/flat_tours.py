"""Tours of the real flat, as it is and turned, scaled and moved, measured from their cameras.

From the repository's root: python -m benchmarks.flat_tours [--samples ../shared/data]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from scenebench.core.geometry import Similarity
from scenebench.io.cameras import read_cameras
from scenebench.io.splats.ply import write_ply
from scenebench.io.splats.reading import read_splat
from tests.spatial import flat_rooms
from tests.spatial.simple_splats import moved

# Parts of other rooms, and the landing behind the shut front door.
NOT_ROOMS = ("dining end", "kitchen slice", "kitchen corner", "landing")
WALL_ALLOWANCE_M = 0.6  # the rooms' bounds take in their walls
TARGET_S = 5.0  # to load the flat and plan three tours, from start to exit, on two cores
COLUMNS = (
    "Scene | Load and plan, s | CPU s | Length, m | Nearest opaque centre, m | Fastest turn, °/s "
    "| Roll, ° | Rooms that mid enters | Closed"
)


def measure(title: str, scene: Path, flat_to_file: Similarity, opaque: KDTree, out: Path) -> float:
    """Print a row, and return its seconds."""
    start, before = time.perf_counter(), os.times()
    command = [Path(sys.executable).with_name("render-trajectories"), scene, "--plan-only"]
    subprocess.run([*command, "--out", out, "--overwrite"], check=True, capture_output=True)
    seconds, after = time.perf_counter() - start, os.times()
    cpu_s = after.children_user + after.children_system
    cpu_s -= before.children_user + before.children_system

    tours = [read_cameras(out / name / "cameras.json") for name in ("floor", "mid", "flying")]
    tours = [cameras.transformed(flat_to_file.inverse()) for cameras in tours]
    rotations = [Rotation.from_matrix(cameras.world_to_camera[:, :3, :3]) for cameras in tours]
    turn = max((rotation[1:] * rotation[:-1].inv()).magnitude().max() for rotation in rotations)
    roll = max(abs(cameras.world_to_camera[:, 0, :3] @ flat_rooms.UP).max() for cameras in tours)
    lengths = (np.linalg.norm(np.diff(cameras.eyes, axis=0), axis=1).sum() for cameras in tours)
    u, v = flat_rooms.PLAN_AXES @ tours[1].eyes.T
    inner = {
        name: np.add(bounds, WALL_ALLOWANCE_M * np.array([1, -1, 1, -1]))
        for name, bounds in flat_rooms.ROOMS.items()
        if name not in NOT_ROOMS
    }
    missed = [
        name
        for name, (u0, u1, v0, v1) in inner.items()
        if not ((u0 < u) & (u < u1) & (v0 < v) & (v < v1)).any()
    ]
    cells = [
        title,
        f"{seconds:.1f}",
        f"{cpu_s:.1f}",
        " / ".join(f"{length:.0f}" for length in lengths),
        " / ".join(f"{opaque.query(cameras.eyes)[0].min():.2f}" for cameras in tours),
        f"{np.degrees(turn) * tours[0].fps:.0f}",
        f"{np.degrees(roll):.2f}",
        " ".join([f"{len(inner) - len(missed)} of {len(inner)}", *missed]),
        "yes" if all(np.allclose(c.eyes[0], c.eyes[-1], atol=1e-4) for c in tours) else "no",
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return seconds


def main(samples: Path = Path("../shared/data"), turns: int = 6) -> None:
    flat = read_splat(samples / "splats/flat").gaussians
    opaque = KDTree(flat.means[flat.opacities > 0.5])
    random = np.random.default_rng(0)
    print("|", COLUMNS, "|")
    with tempfile.TemporaryDirectory() as name:
        ply, out = Path(name) / "flat.ply", Path(name) / "tour"
        write_ply(ply, flat)
        measure("PLY", ply, Similarity(), opaque, out)
        seconds = measure("SOG folder", samples / "splats/flat", Similarity(), opaque, out)
        measure("3 M SOG folder", samples / "splats/flat-3m", Similarity(), opaque, out)
        for index in range(turns):
            turn, scale = Rotation.random(random_state=random), (1.0, 0.1, 10.0)[index % 3]
            shift = random.uniform(-1e4, 1e4, 3) * scale
            write_ply(ply, moved(flat, turn, scale, shift))
            flat_to_file = Similarity(turn.as_matrix(), shift, scale)
            measure(f"Turned, moved, scaled by {scale:g}", ply, flat_to_file, opaque, out)
    verdict = "met" if seconds <= TARGET_S else "MISSED"
    print(f"The target for the SOG folder is {TARGET_S} s: {verdict}.")


if __name__ == "__main__":
    tyro.cli(main)
