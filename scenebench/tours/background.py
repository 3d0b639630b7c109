"""What is behind the splat in a folder's pictures. tour.json records it, so later ones match."""

from typing import Any

import numpy as np

from scenebench.formats.fields import Record
from scenebench.formats.loading import placed
from scenebench.formats.scene_options import SceneOptions
from scenebench.geometry.directions import Direction
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import Background
from scenebench.renderers.sky import SkyRenderer
from scenebench.scene.placement import Placement
from scenebench.scene.scene import StoredScene

_FIELD = "sky_up"


def sky_up(background: Background | None, placement: Placement) -> Direction | None:
    """The zenith in the splat file's axes, or None for black, as a lone object has by default."""
    if background == "black" or not (background or placement.has_floor):
        return None
    x, y, z = (placement.up + 0.0).tolist()
    return x, y, z


def find_sky_up(
    background: Background | None, stored: StoredScene, options: SceneOptions
) -> Direction | None:
    """`sky_up`, which places the scene only if the answer depends on that."""
    if background == "black":
        return None
    if background and (stated := options.stated_up() or stored.up):
        return stated
    return sky_up(background, placed(stored, options).placement)


def sky_field(up: Direction | None) -> dict[str, Any]:
    return {_FIELD: up and list(up)}


def recorded_sky_up(manifest: Record) -> Direction | None:
    """A tour that records no sky was filmed on black."""
    if _FIELD not in manifest:
        return None
    x, y, z = manifest.array(_FIELD, (3,)).tolist()
    return x, y, z


def under_sky(renderer: Renderer, up: Direction | None) -> Renderer:
    return renderer if up is None else SkyRenderer(renderer, np.array(up))
