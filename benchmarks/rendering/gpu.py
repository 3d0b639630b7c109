"""Check the CUDA back end against the reference, and race it against a plain gsplat loop.

From the repository's root: python -m benchmarks.rendering.gpu [--samples ../shared/data]
On a machine with no network, see gpu_pack.py.
"""

import sys
import tempfile
from pathlib import Path

import gsplat
import imageio.v2 as imageio
import numpy as np
import torch
import tyro

from benchmarks.rendering.frames import with_harmonics
from benchmarks.rendering.gpu_rehearsal import rehearse as start_rehearsal
from benchmarks.rendering.measuring import drain, print_table, race, turn
from benchmarks.rendering.videos import apartment_tour, boxed
from scenebench.cli.console import show_messages
from scenebench.core.errors import BackendError
from scenebench.io.scenes import read_scene
from scenebench.renderers import cuda
from scenebench.renderers.backends import check_cuda, open_renderer
from scenebench.renderers.reference import ReferenceRenderer
from scenebench.tours.video import video_writer
from tests.renderers.scenes import assert_alike, draw, psnr

WARM_UP_FRAMES = 16
TARGET = 3  # times the plain loop's speed
REHEARSAL_SIZE, REHEARSAL_STRIDE = (64, 48), 100


def check(gaussians, instances, cameras):
    """Return whether colour, depth and ids are within the tests' tolerances."""
    frames = draw(open_renderer(gaussians, backend="cuda", instances=instances), cameras)
    expected = draw(ReferenceRenderer(gaussians, instances), cameras)
    rows = [
        [
            f"{psnr(frame.rgb, wanted.rgb):.1f}",
            f"{np.isclose(frame.depth, wanted.depth, rtol=1e-3, atol=0).mean():.3%}",
            f"{(frame.ids == wanted.ids).mean():.3%}",
        ]
        for frame, wanted in zip(frames, expected, strict=True)
    ]
    title = f"Against the reference, SH degree {gaussians.sh_degree}"
    print_table(title, ["PSNR, dB", "Depth within 0.1%", "Same id"], rows)
    try:
        assert_alike(frames, expected)
    except AssertionError:
        return False
    return True


def compare(gaussians, instances, cameras, video, rounds):
    """Return the Time of each way to make a video or its frames."""

    def upload(array):
        return torch.tensor(array, dtype=torch.float32, device=cuda.DEVICE)

    arrays = (gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities, gaussians.sh)
    tensors = [upload(array) for array in arrays]
    renderer = open_renderer(gaussians, backend="cuda", instances=instances)

    def plain_loop(views):
        """What one would write first: the scene on the device, and every default."""
        with imageio.get_writer(video, fps=views.fps) as writer:
            for pose, K in zip(upload(views.world_to_camera), upload(views.K), strict=True):
                colours, _, _ = gsplat.rasterization(
                    *(*tensors, pose[None], K[None], views.width, views.height),
                    sh_degree=gaussians.sh_degree,
                )
                writer.append_data((colours[0].clamp(0, 1).cpu().numpy() * 255).astype(np.uint8))

    def ours(views):
        with video_writer(video, views.width, views.height, views.fps) as writer:
            for frame in renderer.render(views):
                writer.write(frame.rgb)

    ways = {
        "Plain loop into imageio": plain_loop,
        "SceneBench video": ours,
        "Frames alone": lambda views: drain(renderer.render(views)),
        "with depth and ids": lambda views: drain(renderer.render(views, depth=True, ids=True)),
    }
    for way in ways.values():
        way(cameras[:WARM_UP_FRAMES])
    jobs = {name: lambda way=way: way(cameras) for name, way in ways.items()}
    return race(jobs, len(cameras), rounds)


def print_speed(times):
    plain = times["Plain loop into imageio"].wall
    rows = [[name, f"{time.wall:.2f}", f"{plain / time.wall:.2f}x"] for name, time in times.items()]
    print_table("Speed", ["", "Wall ms a frame", "Against the plain loop"], rows)
    verdict = "met" if plain / times["SceneBench video"].wall >= TARGET else "MISSED"
    print(f"\nThe video's target of {TARGET}x is {verdict}.")


def main(
    samples: Path = Path("../shared/data"),
    frames: int = 960,
    rounds: int = 3,
    rehearse: bool = False,
) -> int:
    """Measure the CUDA back end at 640x480. Status 1 is a wrong image, and 2 no working GPU.

    Args:
        samples: The folder with splats/flat. Without it, a generated apartment is used.
        frames: The length of the timed videos.
        rounds: How many times each job runs; the best counts.
        rehearse: With no GPU, build gsplat and go through every step in small. It measures nothing.
    """
    show_messages()
    try:
        kernels = start_rehearsal() if rehearse else None
        check_cuda()
    except BackendError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if (flat := samples / "splats" / "flat").is_dir():
        scene, cameras = boxed(read_scene(flat)), turn(frames)
    else:
        scene, cameras = apartment_tour(frames)
    gaussians, instances = scene.gaussians, scene.instances
    if rehearse:
        gaussians, instances = gaussians[::REHEARSAL_STRIDE], instances[::REHEARSAL_STRIDE]
        cameras, rounds = cameras[:: -(-frames // 4)].resized(*REHEARSAL_SIZE), 1
    device = "REHEARSAL with stand-in kernels" if rehearse else torch.cuda.get_device_name()
    print(f"{device}, torch {torch.__version__}, gsplat {gsplat.__version__}")
    print(f"{scene.name}: {len(gaussians):,} Gaussians")
    two_views = cameras[:: -(-len(cameras) // 2)]
    alike = [check(splat, instances, two_views) for splat in (gaussians, with_harmonics(gaussians))]
    print("\nThe images agree." if all(alike) else "\nThe images DIFFER from the reference.")
    with tempfile.TemporaryDirectory() as folder:
        times = compare(gaussians, instances, cameras, Path(folder, "video.mp4"), rounds)
    if rehearse:
        print_table("Calls that the compiled gsplat took", ["Kernel", ""], kernels.calls.items())
    else:
        print_speed(times)
    return int(not all(alike))


if __name__ == "__main__":
    sys.exit(tyro.cli(main))
