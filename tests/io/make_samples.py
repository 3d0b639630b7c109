"""Have the tools that define the formats write `samples/`, from generated Gaussians and cameras.

    npm install --prefix TOOLS @playcanvas/splat-transform @mkkellogg/gaussian-splats-3d three
    pip install pycolmap
    python -m tests.io.make_samples TOOLS

The present files are from splat-transform 2.7.1, GaussianSplats3D 0.4.7 and pycolmap 4.2.1.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from scenebench.core.geometry import look_along
from tests.io.encoders import ply_bytes, ply_columns, random_cloud

SAMPLES = Path(__file__).with_name("samples")
CLOUD = random_cloud(24, degree=3)
POSES = look_along(*np.random.default_rng(0).normal(size=(2, 3, 3)))
PHOTOS = ("frame 2.jpg", "frame 10.jpg", "frame 11.jpg")
LENSES = (("PINHOLE", [50, 60, 31, 25]), ("SIMPLE_RADIAL", [70, 32, 24, 0.01]))

# Two sections, with both full and partly filled buckets of three rows.
KSPLAT = """
import fs from 'node:fs';
globalThis.window = globalThis;
const G = await import('@mkkellogg/gaussian-splats-3d/build/gaussian-splats-3d.module.js');
const [ply, level, out] = process.argv.slice(1);
const splats = G.PlyParser.parseToUncompressedSplatArray(
  new Uint8Array(fs.readFileSync(ply)).buffer, 2);
const generator = G.SplatBufferGenerator.getStandardGenerator(1, +level, 16, undefined, 1.5, 3);
fs.writeFileSync(out, Buffer.from(generator.generateFromUncompressedSplatArray(splats).bufferData));
"""


def write_splats(tools):
    with tempfile.TemporaryDirectory() as folder:
        (ply := Path(folder, "a.ply")).write_bytes(ply_bytes({"vertex": ply_columns(CLOUD)}))
        commands = [[tools / "node_modules/.bin/splat-transform", "-w", ply, SAMPLES / "a.glb"]]
        for level in "012":
            out = SAMPLES / f"level-{level}.ksplat"
            commands.append(["node", "--input-type=module", "-e", KSPLAT, ply, level, out])
        for command in commands:
            subprocess.run(command, cwd=tools, check=True)


def write_colmap():
    import pycolmap

    model = pycolmap.Reconstruction()
    for index, (name, params) in enumerate(LENSES):
        model.add_camera_with_trivial_rig(
            pycolmap.Camera(camera_id=5 + index, model=name, width=64, height=48, params=params)
        )
    for index, (name, pose) in enumerate(zip(PHOTOS, POSES, strict=True)):
        keypoints = np.full((2 * index, 2), 7.0)
        image = pycolmap.Image(name, keypoints, camera_id=5 + index % 2, image_id=9 - index)
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(pose[:3]))
    for index, point in enumerate(CLOUD.means[:2]):
        track = pycolmap.Track([pycolmap.TrackElement(image, index) for image in (7, 8)])
        model.add_point3D(point, track, np.uint8([255, 0, 51]))
    (SAMPLES / "colmap").mkdir(exist_ok=True)
    model.write_binary(SAMPLES / "colmap")
    model.write_text(SAMPLES / "colmap")
    for name in ("rigs", "frames"):
        for file in SAMPLES.glob(f"colmap/{name}.*"):
            file.unlink()


if __name__ == "__main__":
    write_splats(Path(sys.argv[1]).resolve())
    write_colmap()
