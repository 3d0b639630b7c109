"""Remakes the README's animation: python docs/images/make_tour.py, after `scenebench demo`."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from scenebench.tours.folder import open_tour
from scenebench.tours.video import read_frames

FRAMES, SIZE, ORANGE = range(0, 330, 2), (512, 384), (213, 80, 0)

tour = open_tour(Path(sys.argv[1] if len(sys.argv) > 1 else "demo/tour"))
cameras, plan = tour.cameras("mid"), tour.floor_plan()
backdrop = Image.open(plan.image)
zoom = 2 * SIZE[1] / backdrop.height
backdrop = backdrop.resize((round(backdrop.width * zoom), 2 * SIZE[1]), Image.Resampling.NEAREST)
ImageDraw.Draw(backdrop).line((plan.pixels(cameras.eyes) * zoom).ravel().tolist(), ORANGE, 3)

pictures = []
videos = read_frames(tour.folder / "mid/video_ids.mp4", FRAMES, SIZE)
for index, rgb in zip(FRAMES, videos, strict=True):
    pose, eye = cameras.world_to_camera[index], cameras.eyes[index]
    edges = eye + 1.2 * np.array([pose[2, :3] + side * 0.84 * pose[0, :3] for side in (-1, 1)])
    here, *ends = plan.pixels(np.vstack([eye, edges])) * zoom
    above = backdrop.copy()
    draw = ImageDraw.Draw(above, "RGBA")
    draw.polygon(np.ravel([here, *ends]).tolist(), (*ORANGE, 80))
    draw.ellipse([*(here - 10), *(here + 10)], ORANGE)
    picture = Image.new("RGB", (SIZE[0] + above.width // 2, SIZE[1]), "white")
    picture.paste(Image.fromarray(rgb))
    picture.paste(above.reduce(2), (SIZE[0], 0))
    pictures.append(picture)
out = Path(__file__).with_name("tour.webp")
pictures[0].save(out, save_all=True, append_images=pictures[1:], duration=100, quality=60, method=3)
