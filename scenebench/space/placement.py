"""Work out which way is up in a splat, where its floor and ceiling are, and its scale."""

import numpy as np

from scenebench.geometry.directions import Direction
from scenebench.geometry.transforms import Similarity, normalized, rotation_about_z, rotation_to_z
from scenebench.scene.gaussians import Gaussians
from scenebench.scene.placement import Placement, Source
from scenebench.space.axes import dominant_axes
from scenebench.space.levels import find_levels
from scenebench.space.sightlines import look_around
from scenebench.space.surfaces import sample_surfaces
from scenebench.space.up import rank_ups


def place(
    gaussians: Gaussians,
    *,
    up: Direction | None = None,
    up_source: Source = "user",
    metres_per_unit: float | None = None,
    scale_source: Source = "user",
    usual_up: Direction | None = None,
) -> Placement:
    """Place a splat in the world. What is not given is estimated and marked as assumed."""
    up_source = "assumed" if up is None else up_source
    scale_source = "assumed" if metres_per_unit is None else scale_source
    surfaces = sample_surfaces(gaussians)
    levels = None
    if len(gaussians) >= 6 and surfaces.spacing > 0:
        axes = dominant_axes(surfaces, None if up is None else normalized(up))
        lines = look_around(surfaces.along(axes))
        usual = None if usual_up is None else axes @ usual_up
        if up is not None:
            axis, sign, levels = 2, 1, find_levels(lines)
        elif guesses := rank_ups(lines, usual, metres_per_unit):
            axis, sign = guesses[0].axis, guesses[0].sign
            levels = find_levels(lines.with_up(axis, sign))
    if levels is None or lines.enclosed_share < 0.2:
        rotation, scale = rotation_to_z(up or usual_up or (0, 0, 1)), metres_per_unit or 1.0
        underside = np.quantile(surfaces.points @ rotation[2], 0.005)
        origin = surfaces.centre + underside * rotation[2]
        file_to_world = Similarity(rotation, -scale * rotation @ origin, scale)
        return Placement(file_to_world, up_source, scale_source, has_floor=False)

    normal = sign * axes[axis]
    rotation = rotation_to_z(normal if up is None else up)
    x, y, _ = rotation @ axes[(axis + 1) % 3]
    rotation = rotation_about_z(-np.angle(complex(x, y) ** 4) / 4) @ rotation
    scale = metres_per_unit or (1.0 if 2.1 <= levels.height <= 4.5 else 2.7 / levels.height)
    origin = surfaces.centre + levels.floor * normal
    x, y, z = rotation @ normal
    return Placement(
        Similarity(rotation, -scale * rotation @ origin, scale),
        up_source,
        scale_source,
        ceiling_m=scale * levels.height if levels.has_ceiling else None,
        floor_slope=(0.0, 0.0) if up is None else (float(-x / z), float(-y / z)),
    )
