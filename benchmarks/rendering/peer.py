"""Time another renderer. This runs in the peers' own environment, which has no SceneBench.

Usage: peer.py open3d|gausscam FOLDER
FOLDER holds scene.ply and job.npz, and receives PEER.npz with the images and the times.
"""

import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np


def open3d_views(folder, job):
    """Yield, for each view, a function that draws it."""
    import open3d
    from open3d.visualization import rendering

    width, height = map(int, job["size"])
    renderer = rendering.OffscreenRenderer(width, height)
    material = rendering.MaterialRecord()
    material.shader = "gaussianSplat"
    material.gaussian_splat_max_tiles_per_splat = 1200  # the default drops large splats
    renderer.scene.set_background([0, 0, 0, 1])
    renderer.scene.view.set_post_processing(False)
    cloud = open3d.t.io.read_point_cloud(str(folder / "scene.ply"))
    renderer.scene.add_geometry("splat", cloud, material)
    for index, (K, pose) in enumerate(zip(job["K"], job["world_to_camera"], strict=True)):
        renderer.setup_camera(K, pose, width, height)
        if index == 0:
            renderer.render_to_image()
        yield lambda: np.array(renderer.render_to_image())[..., :3]


def gausscam_views(folder, job):
    from gausscam.backends.webgpu import Pipeline, pick_variant

    width, height = map(int, job["size"])
    scene = {name: job[name] for name in ("xyz", "rot", "scale", "opacity", "sh")}
    scene |= {"slots": np.zeros(0, np.int32), "W": width, "H": height}
    for K, pose in zip(job["K"], job["world_to_camera"], strict=True):
        camera_to_world = np.linalg.inv(pose).astype(np.float32)
        view = {
            "fovy": np.degrees(2 * np.arctan(height / 2 / K[1, 1])),
            "cam_pos": camera_to_world[None, :3, 3],
            "cam_xmat": camera_to_world[None, :3, :3] * np.float32([1, -1, -1]),
        }
        pipeline = Pipeline(scene | view, "llvmpipe", variant=pick_variant("llvmpipe"))
        pipeline.render_frame()
        yield lambda p=pipeline: p.unpack(*p.render_frame())[0].reshape(height, width, 3)


PEERS = {"open3d": ("open3d-cpu", open3d_views), "gausscam": ("gausscam", gausscam_views)}


def main(peer, folder):
    package, views = PEERS[peer]
    images, wall_s, cpu_s = [], [], []
    for draw in views(folder, np.load(folder / "job.npz")):
        rounds = []
        for _ in range(2):
            wall, cpu = time.perf_counter(), time.process_time()
            image = draw()
            rounds.append((time.perf_counter() - wall, time.process_time() - cpu))
        images.append(image)
        wall_s.append(min(rounds)[0])
        cpu_s.append(min(rounds)[1])
    np.savez(folder / peer, images=images, wall_s=wall_s, cpu_s=cpu_s, version=version(package))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
