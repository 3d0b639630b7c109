"""Print the renderer's speed targets, beside Open3D. It needs Linux, and takes about two minutes.

From the repository's root: python -m benchmarks.rendering.targets --peers FOLDER
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import tyro

from benchmarks.rendering.frames import LAPS, QUALITIES, VIEWS, images, in_laps, run_peer
from benchmarks.rendering.measuring import least_psnr, print_table, race, turn, use_cores
from benchmarks.rendering.videos import FRAMES, apartment_tour, boxed, describe, filming
from scenebench.core.scene import StoredScene
from scenebench.io.splats.reading import read_splat
from scenebench.renderers.cpu import INSTRUCTION_SETS, CpuRenderer
from scenebench.tours.render_video import VIDEO

LEAST_AGAINST_OPEN3D = 75
MOST_FOR_3M = 1.6
MOST_WITH_OVERLAY = 1.4
MOST_FOR_PORTABLE = 2


def time_frames(flat, flat_3m, rounds):
    jobs = {}
    for quality in QUALITIES:
        for name, gaussians, instruction_set in (
            ("0.75 M", flat, INSTRUCTION_SETS[0]),
            ("3 M", flat_3m, INSTRUCTION_SETS[0]),
            ("AVX2", flat, "avx2"),
            ("portable", flat, "portable"),
        ):
            renderer = CpuRenderer(gaussians, quality=quality, instruction_set=instruction_set)
            jobs[f"{name}, `{quality}`"] = in_laps(renderer, turn(VIEWS))
    return race(jobs, VIEWS * LAPS, rounds)


def time_videos(flat, flat_3m, frames, rounds):
    """Each video's Time, and the quality of the flat's."""
    bare, cameras = StoredScene("flat", Path(), "ply", flat), turn(FRAMES)[:frames]
    apartment, tour = apartment_tour(frames)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jobs = {
            "video": filming(folder / "flat", bare, cameras),
            "video of 3 M": filming(folder, replace(bare, gaussians=flat_3m), cameras),
            "video with ids": filming(folder, boxed(bare), cameras),
            "apartment": filming(folder, replace(apartment, nodes=(), instances=None), tour),
            "apartment with ids": filming(folder, apartment, tour),
        }
        return race(jobs, frames, rounds), describe(folder / "flat" / VIDEO, flat, cameras)


def main(
    peers: Path = Path("build/peers"),
    samples: Path = Path("../shared/data"),
    rounds: int = 5,
    frames: int = FRAMES,
) -> None:
    """Measure the CPU renderer against its targets, on two cores.

    Args:
        peers: The folder that install_peers.sh filled.
        samples: The folder with splats/flat and splats/flat-3m.
        rounds: How many times each job runs; the best counts.
        frames: In each video. The targets are for the default, a whole turn.
    """
    if not (peers / "venv").is_dir():
        raise SystemExit(
            f"{peers}: no peers here. Run benchmarks/rendering/install_peers.sh {peers}"
        )
    if "avx2" not in INSTRUCTION_SETS:
        raise SystemExit("The targets need a processor with AVX2.")
    use_cores(2)
    flat, flat_3m = (
        read_splat(samples / "splats" / name).gaussians for name in ("flat", "flat-3m")
    )
    peer, peer_time, peer_images = run_peer("open3d", peers, flat, turn(VIEWS))
    video_times, video_quality = time_videos(flat, flat_3m, frames, rounds)
    times = {peer: peer_time} | video_times | time_frames(flat, flat_3m, rounds)

    exact = images(CpuRenderer(flat), turn(VIEWS))
    fast = images(CpuRenderer(flat, quality="fast"), turn(VIEWS))
    qualities = {
        peer: f"{least_psnr(peer_images, exact):.1f} dB",
        "video": video_quality,
        "0.75 M, `fast`": f"{least_psnr(fast, exact):.1f} dB",
    }
    print_table(
        f"A frame, with {INSTRUCTION_SETS[0]} unless it says otherwise",
        ["Job", "Wall ms", "CPU ms", "Against `exact`"],
        [
            [name, f"{taken.wall:.2f}", f"{taken.cpu:.2f}", qualities.get(name, "")]
            for name, taken in times.items()
        ],
    )

    def row(label, slower, faster, least=None, most=None):
        wall, cpu = times[slower].wall / times[faster].wall, times[slower].cpu / times[faster].cpu
        if least:
            target = [f"at least {least}x", "met" if wall >= least else "MISSED"]
        else:
            target = [f"at most {most}x", "met" if wall <= most else "MISSED"] if most else ["", ""]
        return [label, f"{wall:.2f}x", f"{cpu:.2f}x", *target]

    overlay = "Ids, depth and overlay video"
    print_table(
        "Targets",
        ["Measure", "By wall time", "By CPU time", "Target", ""],
        [
            row("A finished video against Open3D", peer, "video", least=LEAST_AGAINST_OPEN3D),
            *(
                row(f"3 M against 0.75 M, {q}", f"3 M, {q}", f"0.75 M, {q}", most=MOST_FOR_3M)
                for q in ("`exact`", "`fast`")
            ),
            row("3 M against 0.75 M, as a finished video", "video of 3 M", "video"),
            row(overlay, "video with ids", "video", most=MOST_WITH_OVERLAY),
            row(f"{overlay}, apartment", "apartment with ids", "apartment", most=MOST_WITH_OVERLAY),
            *(
                row(
                    f"Portable against AVX2, {q}",
                    f"portable, {q}",
                    f"AVX2, {q}",
                    most=MOST_FOR_PORTABLE,
                )
                for q in ("`exact`", "`fast`")
            ),
        ],
    )


if __name__ == "__main__":
    tyro.cli(main)
