"""Time and memory of the whole of render-trajectories as the scene grows.

From the repository's root: python -m benchmarks.large_scenes [--samples ../shared/data]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import tyro

from benchmarks.rendering.resources import laid_out_four_times
from scenebench.io.splats.ply import write_ply
from scenebench.io.splats.reading import read_splat

TARGET_AT_12_M = 2.0  # peak memory, over the scene's arrays

# Measured in a process of its own, so that this one's arrays are not counted.
JOB = """
import sys, time
from benchmarks.rendering.resources import peak_mb
from scenebench.cli.main import render_trajectories
assert render_trajectories(sys.argv[1:]) == 0
print(time.process_time(), peak_mb())
"""


def seconds_and_peak_mb(*arguments: str | Path) -> list[float]:
    command = [sys.executable, "-c", JOB, *arguments, "--frames", "24", "--overwrite"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [float(word) for word in printed.split()]


def main(samples: Path = Path("../shared/data"), smallest: int = 0) -> None:
    """`smallest` skips that many of the three sizes."""
    small, large = (read_splat(samples / "splats" / name).gaussians for name in ("flat", "flat-3m"))
    print("| Gaussians | Load and plan, CPU s | Peak MB | With videos | Over the scene's arrays |")
    with tempfile.TemporaryDirectory() as name:
        for gaussians in (small, large, laid_out_four_times(large))[smallest:]:
            write_ply(ply := Path(name) / "scene.ply", gaussians)
            seconds, planning_mb = seconds_and_peak_mb(ply, "--out", f"{name}/plan", "--plan-only")
            _, peak_mb = seconds_and_peak_mb(ply, "--out", f"{name}/tour")
            ratio = max(planning_mb, peak_mb) * 1e6 / gaussians.nbytes
            print(
                f"| {len(gaussians) / 1e6:.2f} M | {seconds:.1f} | {planning_mb:.0f} | "
                f"{peak_mb:.0f} | {ratio:.2f} |",
                flush=True,
            )
    is_met = ratio <= TARGET_AT_12_M
    print(f"The target at 12 M is {TARGET_AT_12_M} times: {'met' if is_met else 'MISSED'}.")


if __name__ == "__main__":
    tyro.cli(main)
