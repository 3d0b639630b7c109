"""What the frames of a tour show: the share that is dull, and a contact sheet to look at.

From the repository's root: python -m benchmarks.tour_views SCENE TOUR [--height mid] [--frames 96]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro
from PIL import Image, ImageDraw

from scenebench.core.files import read_json
from scenebench.io.cameras import read_cameras
from scenebench.io.scenes import read_scene
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Frame


def faults(frame: Frame, metres_per_unit: float) -> str:
    """Why a frame of 160 by 120 is dull, if it is."""
    grey = np.asarray(Image.fromarray(frame.rgb).convert("L"), float)
    is_close = np.median(frame.depth) * metres_per_unit < 1.2
    is_bare = np.mean(np.hypot(*np.gradient(grey)) > 6) < 0.15
    return "close " * int(is_close) + "bare" * int(is_bare)


def main(scene: Path, tour: Path, /, height: str = "mid", frames: int = 96) -> None:
    """Writes HEIGHT.sheet.png into the tour's folder."""
    cameras = read_cameras(tour / height / "cameras.json")
    cameras = cameras[np.linspace(0, len(cameras), frames, endpoint=False).astype(int)]
    scale = read_json(tour / "tour.json")["metres_per_unit"]
    renderer = open_renderer(read_scene(scene).gaussians, quality="fast", near=0.01 / scale)
    small, large = (
        replace(
            cameras,
            K=cameras.K * [[w / cameras.width], [h / cameras.height], [1]],
            width=w,
            height=h,
        )
        for w, h in ((160, 120), (320, 240))
    )
    found = [faults(frame, scale) for frame in renderer.render(small, depth=True)]
    columns = round(frames**0.5 * 0.85)
    sheet = Image.new("RGB", (320 * columns, 240 * -(-frames // columns)))
    for index, frame in enumerate(renderer.render(large)):
        corner = 320 * (index % columns), 240 * (index // columns)
        sheet.paste(Image.fromarray(frame.rgb), corner)
        ImageDraw.Draw(sheet).text(corner, f"{index} {found[index]}", "red", font_size=22)
    sheet.save(tour / f"{height}.sheet.png")
    counts = {fault: sum(fault in each for each in found) for fault in ("close", "bare")}
    print(f"{sum(map(bool, found))} of {frames} frames are dull: {counts}")


if __name__ == "__main__":
    tyro.cli(main)
