"""Work out which way is up in a splat, where its floor and ceiling are, and its scale."""

from dataclasses import dataclass, replace

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.geometry.directions import AXES, Direction
from scenebench.geometry.transforms import Similarity, normalized, rotation_about_z, rotation_to_z
from scenebench.scene.gaussians import Gaussians
from scenebench.scene.placement import Placement, Source
from scenebench.space.axes import dominant_axes
from scenebench.space.interior import find_ground, is_built, is_mostly_indoors
from scenebench.space.levels import Levels, find_levels, fit_floor
from scenebench.space.scale import estimate_scale
from scenebench.space.sightlines import Sightlines, look_around
from scenebench.space.surfaces import Surfaces, sample_surfaces
from scenebench.space.up import choose_up

# How far past the crowd of Gaussians to look for walls. The second try is for a room in which one
# detailed object holds nearly all of them.
_MARGINS = (2.5, 12.0)
_MOST_LEAN_DEG = 3.0


@dataclass(frozen=True, eq=False)
class _Survey:
    surfaces: Surfaces
    axes: Float64  # [3, 3], as rows
    lines: Sightlines  # along those axes


@dataclass(frozen=True, eq=False)
class _Interior:
    centre: Float64  # [3], in the file's coordinates
    axes: Float64  # [3, 3], as rows; the last is up
    levels: Levels  # along those axes, from the centre
    rival_up: Float64 | None = None  # a direction that is nearly as likely


def place(
    gaussians: Gaussians,
    *,
    up: Direction | None = None,
    up_source: Source = "user",
    metres_per_unit: float | None = None,
    scale_source: Source = "user",
    usual_up: Direction | None = None,
) -> Placement:
    """Place a splat in the world. What is not given is estimated and marked as assumed.

    Args:
        gaussians: The splat, in its file's axes and units.
        up: Honoured exactly. If the floor leans from it, the placement says by how much.
        up_source: Who gave `up`.
        metres_per_unit: Honoured exactly.
        scale_source: Who gave `metres_per_unit`.
        usual_up: The habit of the file's format. It settles close calls and objects.
    """
    unplaced = Placement(
        Similarity(rotation_to_z(up or usual_up or AXES["+z"]), scale=metres_per_unit or 1.0),
        up_source="assumed" if up is None else up_source,
        scale_source="assumed" if metres_per_unit is None else scale_source,
        has_floor=False,
    )
    if not len(gaussians):
        return unplaced
    nearest = sample_surfaces(gaussians, _MARGINS[0])
    survey = _survey(nearest, up)
    interior = _find_interior(survey, up, usual_up, metres_per_unit)
    if interior is None:
        wider = _survey(sample_surfaces(gaussians, _MARGINS[1]), up)
        interior = _find_interior(wider, up, usual_up, metres_per_unit)
    if interior is None:
        return _place_object(unplaced, nearest, survey, up)
    return _place_interior(unplaced, interior, up, metres_per_unit)


def _survey(surfaces: Surfaces, up: Direction | None) -> _Survey | None:
    """None for a handful of specks, which have no surfaces to speak of."""
    if surfaces.spacing <= 1e-5 * surfaces.radius:
        return None
    axes = dominant_axes(surfaces, None if up is None else normalized(up))
    return _Survey(surfaces, axes, look_around(surfaces.along(axes)))


def _find_interior(
    survey: _Survey | None,
    up: Direction | None,
    usual_up: Direction | None,
    metres_per_unit: float | None,
) -> _Interior | None:
    if survey is None or not is_mostly_indoors(survey.lines, enclosed := survey.lines.enclosed()):
        return None
    lines, centre = survey.lines[enclosed].clear_of_surfaces(), survey.surfaces.centre
    if up is not None:
        levels = find_levels(lines)
        return _Interior(centre, survey.axes, levels) if levels and is_built(levels) else None
    choice = choose_up(lines, survey.axes, usual_up, metres_per_unit)
    if choice is None or not is_built(choice[0].levels):
        return None
    best, rival = choice
    return _Interior(centre, best.axes, best.levels, rival.axes[2] if rival else None)


def _place_interior(
    unplaced: Placement, interior: _Interior, up: Direction | None, metres_per_unit: float | None
) -> Placement:
    levels, doubts = interior.levels, []
    slope_x, slope_y, floor = fit_floor(levels)
    floor_normal = normalized(np.array([-slope_x, -slope_y, 1.0]) @ interior.axes)
    origin = interior.centre + floor * interior.axes[2]

    rotation = rotation_to_z(floor_normal if up is None else up)
    x, y, _ = rotation @ interior.axes[0]
    rotation = rotation_about_z(-float(np.angle(complex(x, y) ** 4)) / 4) @ rotation
    x, y, z = rotation @ floor_normal
    if (lean_deg := np.degrees(np.arctan2(np.hypot(x, y), z))) > _MOST_LEAN_DEG:
        doubts.append(
            f"The floor leans {lean_deg:.0f} degrees from the up that was given. "
            f"To level it, give --up {_written(floor_normal)}."
        )
    if interior.rival_up is not None:
        doubts.append(
            f"Which way is up is unclear: {_written(floor_normal)} is taken. If the views come "
            f"out sideways or upside down, give --up, such as --up {_written(interior.rival_up)}."
        )

    scale, scale_doubt = (metres_per_unit, None) if metres_per_unit else estimate_scale(levels)
    return replace(
        unplaced,
        file_to_world=Similarity(rotation, -scale * rotation @ origin, scale),
        has_floor=True,
        ceiling_m=scale * levels.height if levels.has_ceiling else None,
        floor_slope=(0.0, 0.0) if up is None else (float(-x / z), float(-y / z)),
        doubts=(*doubts, scale_doubt) if scale_doubt else tuple(doubts),
    )


def _place_object(
    unplaced: Placement, surfaces: Surfaces, survey: _Survey | None, up: Direction | None
) -> Placement:
    rotation, scale, doubts = unplaced.file_to_world.rotation, unplaced.metres_per_unit, []
    if up is None and survey and (ground := find_ground(survey.lines)):
        axis, sign = ground
        rotation = rotation_to_z(sign * survey.axes[axis])
    elif up is None:
        doubts.append(
            f"Nothing in the scene shows which way is up, so the usual {_written(rotation[2])} is "
            "taken. If the views come out sideways or upside down, give --up."
        )
    underside = np.quantile(surfaces.points @ rotation[2], 0.002)
    origin = surfaces.centre + underside * rotation[2]
    file_to_world = Similarity(rotation, -scale * rotation @ origin, scale)
    return replace(unplaced, file_to_world=file_to_world, doubts=tuple(doubts))


def _written(direction: Float64) -> str:
    """As `--up` takes it."""
    for name, axis in AXES.items():
        if direction @ axis > np.cos(np.radians(1.5)):
            return name
    return ",".join(f"{part + 0:g}" for part in direction.round(3))
