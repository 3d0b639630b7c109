"""A mesh room as Gaussians, against ray casting: python -m benchmarks.mesh_scenes"""

import tempfile
import time
from pathlib import Path

import numpy as np

from scenebench.io.mesh_scenes.scene import read_mesh_scene
from scenebench.renderers.backends import open_renderer
from tests.io.mesh_rooms import agreement, views, write_room


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, start = write_room(Path(folder, "room.glb"), np.eye(4)), time.process_time()
        scene = read_mesh_scene(path, is_lit=False)
    print(f"{len(scene.gaussians):,} Gaussians in {time.process_time() - start:.1f} s of CPU")
    cameras = views(640, 480)
    renderer = open_renderer(scene.gaussians, backend="cpu", instances=scene.instances)
    psnr, ids = agreement(scene, renderer.render(cameras, ids=True), cameras)
    print(f"PSNR {psnr:.1f} dB; {ids:.1%} of objects' pixels have the right id")


if __name__ == "__main__":
    main()
