"""Sheets of every object in a labelled scene, outlined in its best view, to count mistakes on.

From the repository's root: python -m benchmarks.labelling.sheets SCENE OUT
"""

from itertools import islice
from pathlib import Path

import numpy as np
import tyro
from PIL import Image

from scenebench.annotate.aiming import ViewFinder
from scenebench.annotate.portraits import marked
from scenebench.io.scenes import load_scene
from scenebench.renderers.backends import open_renderer
from scenebench.tours.overlays.tags import set_text

SIDE, COLUMNS = 280, 4


def main(scene: Path, out: Path, /) -> None:
    loaded = load_scene(scene)
    finder = ViewFinder(loaded, open_renderer(loaded.gaussians, instances=loaded.stored.instances))

    def tile(index: int) -> Image.Image:
        node, views = loaded.nodes[index], finder.best_views(index, 1, SIDE)
        pixels = marked(views[0].rgb, views[0].mask) if views else np.zeros((SIDE, SIDE, 3), "u1")
        picture = Image.fromarray(pixels)
        caption = f"{node.id} {node.attributes.get('color', '')} {node.label}"
        picture.paste(Image.fromarray(set_text(caption, 18, SIDE)))
        return picture

    out.mkdir(parents=True, exist_ok=True)
    tiles = (tile(i) for i, node in enumerate(loaded.nodes) if node.level == "object")
    for number, page in enumerate(iter(lambda: list(islice(tiles, COLUMNS**2)), [])):
        sheet = Image.new("RGB", (COLUMNS * SIDE,) * 2)
        for place, picture in enumerate(page):
            sheet.paste(picture, (place % COLUMNS * SIDE, place // COLUMNS * SIDE))
        sheet.save(out / f"{number}.png")


if __name__ == "__main__":
    tyro.cli(main)
