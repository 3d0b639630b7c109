"""Time and memory of the whole of render-trajectories as the scene grows.

From the repository's root: python -m benchmarks.large_scenes [--samples ../shared/data]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import tyro

from benchmarks.rendering.resources import ARRAYS, laid_out_four_times
from scenebench.io.splats.ply import write_ply
from scenebench.io.splats.reading import read_splat

# Measured in a process of its own, so that this one's arrays are not counted.
JOB = """
import sys, time
from benchmarks.rendering.resources import peak_mb
from scenebench.cli.main import render_trajectories
start, flags = time.process_time(), [sys.argv[1], "--out", sys.argv[2], "--frames", "24"]
assert render_trajectories([*flags, "--plan-only", "--overwrite"]) == 0
seconds, planning_mb = time.process_time() - start, peak_mb()
assert render_trajectories([*flags, "--overwrite"]) == 0
print(seconds, planning_mb, peak_mb())
"""


def main(samples: Path = Path("../shared/data"), smallest: int = 0) -> None:
    """`smallest` skips that many of the three sizes."""
    small, large = (read_splat(samples / "splats" / name).gaussians for name in ("flat", "flat-3m"))
    print("| Gaussians | Load and plan, CPU s | Peak MB | With videos | Over the scene's arrays |")
    with tempfile.TemporaryDirectory() as name:
        for gaussians in (small, large, laid_out_four_times(large))[smallest:]:
            write_ply(ply := Path(name) / "scene.ply", gaussians)
            command = [sys.executable, "-c", JOB, ply, Path(name) / "tour"]
            printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            seconds, planning_mb, peak_mb = map(float, printed.split())
            arrays_mb = sum(getattr(gaussians, array).nbytes for array in ARRAYS) / 1e6
            print(
                f"| {len(gaussians) / 1e6:.2f} M | {seconds:.1f} | {planning_mb:.0f} | "
                f"{peak_mb:.0f} | {peak_mb / arrays_mb:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    tyro.cli(main)
