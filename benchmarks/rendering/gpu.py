"""Check the CUDA back end against the reference, and race it against a plain gsplat loop.

From the repository's root: python -m benchmarks.rendering.gpu [--samples ../shared/data]
On a machine with no network, see pack_for_gpu.sh.
"""

import tempfile
from pathlib import Path

import gsplat
import imageio.v2 as imageio
import numpy as np
import torch
import tyro

from benchmarks.rendering.frames import with_harmonics
from benchmarks.rendering.measuring import drain, print_table, race, turn
from benchmarks.rendering.videos import apartment_tour, boxed
from scenebench.core.errors import BackendError
from scenebench.io.scenes import read_scene
from scenebench.renderers import cuda
from scenebench.renderers.backends import check_cuda, open_renderer
from scenebench.renderers.reference import ReferenceRenderer
from scenebench.tours.video import video_writer
from tests.renderers.scenes import assert_alike, draw, psnr

WARM_UP_FRAMES = 16


def check(gaussians, instances, cameras):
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
    assert_alike(frames, expected)


def compare(gaussians, instances, cameras, video, rounds):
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
    times = race(jobs, len(cameras), rounds)
    plain = times["Plain loop into imageio"].wall
    rows = [[name, f"{time.wall:.2f}", f"{plain / time.wall:.2f}x"] for name, time in times.items()]
    print_table("Speed", ["", "Wall ms a frame", "Against the plain loop"], rows)


def main(samples: Path = Path("../shared/data"), frames: int = 960, rounds: int = 3) -> None:
    """Measure the CUDA back end at 640x480. It fails if an image differs from the reference.

    Args:
        samples: The folder with splats/flat. Without it, a generated apartment is used.
        frames: The length of the timed videos.
        rounds: How many times each job runs; the best counts.
    """
    try:
        check_cuda()
    except BackendError as error:
        raise SystemExit(str(error)) from error
    if (flat := samples / "splats" / "flat").is_dir():
        scene, cameras = boxed(read_scene(flat)), turn(frames)
    else:
        scene, cameras = apartment_tour(frames)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, gsplat {gsplat.__version__}")
    print(f"{scene.name}: {len(scene.gaussians):,} Gaussians")
    for gaussians in (scene.gaussians, with_harmonics(scene.gaussians)):
        check(gaussians, scene.instances, cameras[:: -(-frames // 2)])
    with tempfile.TemporaryDirectory() as folder:
        compare(scene.gaussians, scene.instances, cameras, Path(folder, "video.mp4"), rounds)


if __name__ == "__main__":
    tyro.cli(main)
