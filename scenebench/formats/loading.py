"""A scene read from disk and placed in the world."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.formats.scene_options import SceneOptions
from scenebench.formats.scenes import read_with
from scenebench.geometry.arrays import Float64
from scenebench.geometry.directions import AXES
from scenebench.scene.placement import Placement
from scenebench.scene.scene import Scene, StoredScene

logger = logging.getLogger(__name__)


def load_scene(path: Path | str, options: SceneOptions | None = None) -> Scene:
    """Read a splat or a scene folder, and estimate whatever neither it nor `options` states."""
    options = options or SceneOptions()
    stored = read_with(path, options)
    return placed(stored, options)


def placed(stored: StoredScene, options: SceneOptions) -> Scene:
    from scenebench.space.placement import place  # a refused file need not wait for SciPy

    up = options.stated_up()
    placement = place(
        stored.gaussians,
        up=up or stored.up,
        up_source="user" if up else "dataset",
        metres_per_unit=options.scale or stored.metres_per_unit,
        scale_source="user" if options.scale else stored.scale_source,
        usual_up=stored.usual_up,
        cameras=stored.training_cameras,
    )
    _report_assumptions(stored.path, placement)
    return Scene(stored, placement)


def summary(scene: Scene) -> dict[str, Any]:
    """What `scenebench inspect` prints. Heights are along `up`, in file units."""
    placement = scene.placement
    floor = placement.height_in_file(0.0)
    ceiling_m = placement.ceiling_m
    return {
        "name": scene.stored.name,
        "file_format": scene.stored.format,
        "gaussians": len(scene.gaussians),
        "dropped": scene.stored.dropped,
        "sh_degree": scene.gaussians.sh_degree,
        "antialiased": scene.gaussians.antialiased,
        "up": (placement.up + 0.0).tolist(),
        "up_source": placement.up_source,
        "metres_per_unit": placement.metres_per_unit,
        "scale_source": placement.scale_source,
        "floor": floor if placement.has_floor else None,
        "ceiling": None if ceiling_m is None else floor + ceiling_m / placement.metres_per_unit,
        "storeys": [*map(placement.height_in_file, placement.storeys)] * placement.has_floor,
        "outdoors": placement.outdoors,
        "objects": len(scene.objects),
        "doubts": list(placement.doubts),
    }


def _report_assumptions(path: Path, placement: Placement) -> None:
    if placement.up_source == "assumed":
        logger.info("Assuming that up is %s (--up sets it).", _in_words(placement.up))
    if placement.scale_source == "assumed":
        height = placement.ceiling_m
        logger.info(
            "Assuming %.4g metres per unit%s (--scale sets it).",
            placement.metres_per_unit,
            f", which makes the ceiling {height:.2f} m high" if height else "",
        )
    for doubt in placement.doubts:
        logger.warning("%s: %s", path, doubt)


def _in_words(direction: Float64) -> str:
    name = max(AXES, key=lambda name: float(direction @ AXES[name]))
    lean_deg = math.degrees(math.acos(min(1.0, float(direction @ AXES[name]))))
    if lean_deg < 0.05:
        return name
    vector = ",".join(f"{part:.3f}" for part in np.round(direction, 3) + 0.0)
    return f"{vector}, {lean_deg:.1f}° from {name}"
