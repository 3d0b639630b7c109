"""Memory and start-up time, each measured in a fresh process."""

import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.rendering.measuring import print_table, turn
from scenebench.io.cameras import write_cameras
from scenebench.io.splats.ply import write_ply
from scenebench.io.splats.reading import read_splat
from scenebench.renderers.cpu import CpuRenderer
from scenebench.tours.video import video_writer

ARRAYS = ("means", "quats", "scales", "opacities", "sh")


def laid_out_four_times(gaussians):
    tiled = gaussians[np.tile(np.arange(len(gaussians)), 4)]
    offsets = np.float32([[0, 0, 0], [25, 0, 0], [0, 30, 0], [25, 30, 0]])
    return replace(tiled, means=tiled.means + offsets.repeat(len(gaussians), axis=0))


def peak_mb():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def read_and_film(path, frames):
    """A row of the table."""
    start = time.perf_counter()
    gaussians = read_splat(path).gaussians
    read = time.perf_counter()
    renderer = CpuRenderer(gaussians, quality="fast")
    ready = time.perf_counter()
    with video_writer(path.with_suffix(".mp4"), 640, 480, 24) as video:
        for frame in renderer.render(turn(frames)):
            video.write(frame.rgb)
    arrays_mb = sum(getattr(gaussians, name).nbytes for name in ARRAYS) / 1e6
    return [
        *(f"{len(gaussians) / 1e6:.2f} M", frames, f"{read - start:.2f}", f"{ready - read:.2f}"),
        f"{1000 * (time.perf_counter() - ready) / frames:.1f}",
        *(f"{arrays_mb:.0f}", f"{peak_mb():.0f} ({peak_mb() / arrays_mb:.2f}x)"),
    ]


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def memory(flat, flat_3m):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.ply")
        for gaussians, lengths in (
            (flat, (240, 2400)),
            (flat_3m, (240,)),
            (laid_out_four_times(flat_3m), (240,)),
        ):
            write_ply(path, gaussians)
            rows += [in_fresh_process(read_and_film, path, frames) for frames in lengths]
    heading = ["Gaussians", "Frames", "Reading, s", "Packing, s", "ms a frame", "Arrays, MB"]
    print_table("Loading and memory", [*heading, "Peak memory, MB"], rows)


def first_image(flat, sog_folder, rounds):
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_ply(folder / "flat.ply", flat)
        write_cameras(folder / "cameras.json", turn(1))
        for label, scene in (("PLY", folder / "flat.ply"), ("SOG folder", sog_folder)):
            command = [Path(sys.executable).with_name("scenebench"), "render", scene]
            seconds = []
            for index in range(rounds):
                options = [
                    "--cameras",
                    folder / "cameras.json",
                    "--out",
                    folder / f"{label}{index}",
                ]
                start = time.perf_counter()
                subprocess.run([*command, *options], check=True, capture_output=True)
                seconds.append(time.perf_counter() - start)
            rows.append([label, f"{min(seconds):.2f}"])
    print_table("First image", ["The flat as", "`scenebench render`, start to exit, s"], rows)
