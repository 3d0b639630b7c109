"""Print the tables of docs/figures.md. It needs Linux, and takes about ten minutes.

From the repository's root: python -m benchmarks.rendering --peers FOLDER
"""

from pathlib import Path
from typing import Literal, get_args

import tyro

from benchmarks.rendering import frames, resources, videos
from benchmarks.rendering.measuring import use_cores
from scenebench.io.splats.reading import read_splat

Part = Literal["frames", "videos", "larger", "memory", "start"]


def main(
    peers: Path = Path("build/peers"),
    samples: Path = Path("../shared/data"),
    parts: tuple[Part, ...] = get_args(Part),
    rounds: int = 5,
) -> None:
    """Measure the CPU renderer on two cores.

    Args:
        peers: The folder that install_peers.sh filled. Only the frames part needs it.
        samples: The folder with splats/flat and splats/flat-3m.
        parts: The tables to print.
        rounds: How many times each job runs; the best counts.
    """
    if "frames" in parts and not (peers / "venv").is_dir():
        raise SystemExit(
            f"{peers}: no peers here. Run benchmarks/rendering/install_peers.sh {peers}"
        )
    use_cores(2)
    flat, flat_3m = (
        read_splat(samples / "splats" / name).gaussians for name in ("flat", "flat-3m")
    )
    open3d = frames.against_peers(flat, peers, rounds) if "frames" in parts else None
    if "videos" in parts:
        videos.videos(flat, open3d, rounds)
    if "larger" in parts:
        frames.larger_inputs(flat, flat_3m, rounds)
    if "memory" in parts:
        resources.memory(flat, flat_3m)
    if "start" in parts:
        resources.first_image(flat, samples / "splats" / "flat", rounds)


if __name__ == "__main__":
    tyro.cli(main)
