"""Time a frame of a finished video, through the function that the commands use."""

import tempfile
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from benchmarks.rendering.measuring import print_table, race, turn, use_cores
from benchmarks.tour_cameras import planned
from scenebench.core.geometry import Box
from scenebench.core.scene import Node, StoredScene
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.sky import SkyRenderer
from scenebench.spatial.instances import instances_from_boxes
from scenebench.synth.apartment import generate_apartment
from scenebench.tours.render_video import VIDEO, render_video
from scenebench.tours.settings import TourSettings
from tests.renderers.scenes import psnr

FRAMES = 360
UP = np.array([0.0, 0.0, 1.0])


def boxed(scene, count=150):
    """The flat has no labels, so put furniture-sized boxes round some of its Gaussians."""
    rng, means = np.random.default_rng(0), scene.gaussians.means
    boxes = (
        Box(center.astype(float), rng.uniform(0.3, 1.5, 3)) for center in rng.choice(means, count)
    )
    nodes = tuple(Node(str(i), "object", "thing", box=box) for i, box in enumerate(boxes))
    return replace(scene, nodes=nodes, instances=instances_from_boxes(means, nodes, None, 1.0))


def apartment_tour(frames):
    """A generated apartment, and so many frames of its mid tour at a walking pace."""
    scene = generate_apartment().scene
    (tour,) = planned(scene, TourSettings(heights=("mid",)))
    return scene, tour[np.arange(frames) % len(tour)]


def filming(folder, scene, cameras, cores=2):
    kernel = CpuRenderer(scene.gaussians, quality="fast", instances=scene.instances, threads=cores)
    renderer = SkyRenderer(kernel, UP)

    def job():
        use_cores(cores)
        render_video(folder, scene, renderer, cameras, "ids", lambda: None)
        use_cores(2)

    return job


def describe(video, gaussians, cameras):
    """Its mean PSNR against the exact frames, and its size."""
    exact = SkyRenderer(CpuRenderer(gaussians), UP).render(cameras)
    pairs = zip(iio.imiter(video), exact, strict=True)
    quality = np.mean([psnr(decoded, frame.rgb) for decoded, frame in pairs])
    return f"{quality:.1f} dB, {video.stat().st_size / len(cameras) / 1000:.1f} kB a frame"


def videos(flat, open3d, rounds):
    bare, cameras = StoredScene("flat", Path(), "ply", flat), turn(FRAMES)
    apartment, tour = apartment_tour(FRAMES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jobs = {
            "two cores": filming(folder / "flat", bare, cameras),
            "one core": filming(folder, bare, cameras, cores=1),
            "ids": filming(folder, boxed(bare), cameras),
            "apartment": filming(folder, replace(apartment, nodes=(), instances=None), tour),
            "apartment ids": filming(folder, apartment, tour),
        }
        times = race(jobs, FRAMES, rounds)
        quality = describe(folder / "flat" / VIDEO, flat, cameras)

    def row(label, name, comparison):
        return [label, f"{times[name].wall:.1f}", f"{times[name].cpu:.1f}", comparison]

    def ratio(name, other):
        return times[name].wall / times[other].wall

    speed = f"{open3d.wall / times['two cores'].wall:.1f}x Open3D; " if open3d else ""
    overlay = "with ids, depth, overlay video and visibility"
    print_table(
        "Videos",
        ["Video", "Wall ms", "CPU ms", "Comparison"],
        [
            row("The flat", "two cores", f"{speed}{quality}"),
            row(
                "on one core", "one core", f"two are {ratio('one core', 'two cores'):.2f}x as fast"
            ),
            row(overlay, "ids", f"{ratio('ids', 'two cores') - 1:+.0%}"),
            row("A generated apartment", "apartment", ""),
            row(overlay, "apartment ids", f"{ratio('apartment ids', 'apartment') - 1:+.0%}"),
        ],
    )
