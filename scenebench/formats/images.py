"""Map images."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from scenebench.errors import SceneBenchError
from scenebench.formats.files import read_head
from scenebench.formats.limits import MAX_MAP_CELLS
from scenebench.geometry.arrays import Bool, Float32


def read_map_image(path: Path) -> tuple[Float32, Bool]:
    """Each pixel's grey level from 0 to 255, [H, W], and whether it is opaque."""
    read_head(path)
    too_large = SceneBenchError(
        f"{path}: the map is over the limit of {MAX_MAP_CELLS:,} cells. Crop it or save it coarser."
    )
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_MAP_CELLS:
                raise too_large
            if image.mode.startswith("I"):  # 16 bits
                grey = np.asarray(image) / np.float32(257)
                return grey.astype(np.float32), np.ones(grey.shape, bool)
            rgba = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:
        raise SceneBenchError(
            f"{path}: truncated, damaged or not an image. Save the map again as PGM or PNG."
        ) from error
    return rgba[..., :3].mean(axis=2, dtype=np.float32), rgba[..., 3] == 255
