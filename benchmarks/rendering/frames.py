"""Time a frame: the peers, each quality and instruction set, and larger scenes and images."""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.rendering.measuring import Time, drain, least_psnr, print_table, race, turn
from scenebench.io.splats.ply import write_ply
from scenebench.renderers.cpu import INSTRUCTION_SETS, CpuRenderer
from scenebench.renderers.reference import ReferenceRenderer

VIEWS = 8
LAPS = 4  # of the views in one call, so that the last frame's idle core counts for little
QUALITIES = ("exact", "fast")


def images(renderer, cameras):
    return [frame.rgb for frame in renderer.render(cameras)]


def run_peer(name, environment, gaussians, cameras):
    """Its label, Time and images."""
    (driver,) = environment.glob("mesa/conda-meta/mesa-lavapipe-*.json")
    (icd,) = environment.resolve().glob("mesa/share/vulkan/icd.d/lvp_icd.*.json")
    with tempfile.TemporaryDirectory() as folder:
        write_ply(Path(folder, "scene.ply"), gaussians)
        np.savez(
            Path(folder, "job"),
            size=[cameras.width, cameras.height],
            K=cameras.K,
            world_to_camera=cameras.world_to_camera,
            xyz=gaussians.means,
            rot=gaussians.quats,
            scale=gaussians.scales,
            opacity=gaussians.opacities,
            sh=gaussians.sh[:, 0],
        )
        command = [
            environment / "venv/bin/python",
            Path(__file__).with_name("peer.py"),
            name,
            folder,
        ]
        variables = os.environ | {"VK_ICD_FILENAMES": str(icd)}
        subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)
        result = dict(np.load(Path(folder, f"{name}.npz")))
    label = f"{name} {result['version']}, lavapipe {driver.stem.split('-')[2]}"
    return (
        label,
        Time(*(1000 * result[key].mean() for key in ("wall_s", "cpu_s"))),
        result["images"],
    )


def in_laps(renderer, cameras):
    laps = cameras[np.tile(np.arange(len(cameras)), LAPS)]
    return lambda: drain(renderer.render(laps))


def one_by_one(renderer, cameras):
    return lambda: [drain(renderer.render(cameras[i : i + 1])) for i in [*range(VIEWS)] * LAPS]


def against_peers(flat, environment, rounds):
    """Returns Open3D's Time."""
    cameras = turn(VIEWS)
    expected = images(ReferenceRenderer(flat), cameras)
    results = [run_peer(name, environment, flat, cameras) for name in ("gausscam", "open3d")]
    open3d = results[-1][1]

    jobs, pictures = {}, {}
    for instruction_set in INSTRUCTION_SETS:
        for quality in QUALITIES:
            renderer = CpuRenderer(flat, quality=quality, instruction_set=instruction_set)
            ways = {f"`{quality}`, {instruction_set}": in_laps}
            if instruction_set == INSTRUCTION_SETS[0]:
                ways[f"`{quality}`, {instruction_set}, one camera a call"] = one_by_one
            for label, way in ways.items():
                jobs[label], pictures[label] = way(renderer, cameras), images(renderer, cameras)
    times = race(jobs, VIEWS * LAPS, rounds)
    results += [(label, times[label], pictures[label]) for label in jobs]
    print_table(
        "Frames",
        ["Renderer", "Wall ms", "CPU ms", "Against Open3D", "Least PSNR, dB"],
        [
            [
                label,
                *(f"{taken.wall:.1f}", f"{taken.cpu:.1f}", f"{open3d.wall / taken.wall:.1f}x"),
                f"{least_psnr(drawn, expected):.1f}",
            ]
            for label, taken, drawn in results
        ],
    )
    return open3d


def with_harmonics(gaussians):
    """The flat has no higher harmonics, so give it random ones of a usual strength."""
    higher = np.random.default_rng(0).standard_normal((len(gaussians), 15, 3), np.float32) * 0.05
    return replace(gaussians, sh=np.concatenate([gaussians.sh, higher], axis=1))


def larger_inputs(flat, flat_3m, rounds):
    cases = {
        "0.75 M Gaussians, 640x480": (flat, turn(VIEWS)),
        "3 M Gaussians": (flat_3m, turn(VIEWS)),
        "SH degree 3": (with_harmonics(flat), turn(VIEWS)),
        "1280x720": (flat, turn(VIEWS, 1280, 720)),
        "1920x1080": (flat, turn(VIEWS, 1920, 1080)),
    }
    jobs, errors = {}, {}
    for name, (gaussians, cameras) in cases.items():
        expected = images(ReferenceRenderer(gaussians), cameras[:1])
        for quality in QUALITIES:
            renderer = CpuRenderer(gaussians, quality=quality)
            jobs[name, quality] = in_laps(renderer, cameras)
            errors[name, quality] = least_psnr(images(renderer, cameras[:1]), expected)
    times = race(jobs, VIEWS * LAPS, rounds)

    def row(name, quality):
        taken, usual = times[name, quality], times[next(iter(cases)), quality]
        return [
            *(name, f"`{quality}`", f"{taken.wall:.1f} ({taken.wall / usual.wall:.2f}x)"),
            *(f"{taken.cpu:.1f} ({taken.cpu / usual.cpu:.2f}x)", f"{errors[name, quality]:.1f}"),
        ]

    heading = ["Input", "Quality", "Wall ms", "CPU ms", "PSNR of the first view, dB"]
    print_table("Larger inputs", heading, [row(*job) for job in jobs])
