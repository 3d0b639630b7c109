"""Work out which way is up in a splat, where its floor and ceiling are, and its scale."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.directions import AXES, Direction
from scenebench.core.gaussians import Gaussians
from scenebench.core.geometry import (
    Float64,
    Similarity,
    normalized,
    rotation_about_z,
    rotation_to_z,
)
from scenebench.core.scene import Placement, Provenance
from scenebench.spatial.interior import find_ground, is_interior
from scenebench.spatial.levels import Levels, find_levels, find_storeys, fit_floor, furniture_height
from scenebench.spatial.open_ground import (
    LEAST_WIDTH_M,
    Ground,
    estimate_outdoor_scale,
    find_open_ground,
    towers_over_capture,
)
from scenebench.spatial.scale import doubt_given_scale, estimate_scale
from scenebench.spatial.sightlines import look_around
from scenebench.spatial.surfaces import SurfacePoints, densest_part, dominant_axes, sample_surfaces
from scenebench.spatial.up import choose_up

_NEAR_MARGIN = 2.5
_FAR_MARGIN = 12.0
_POINTS = 150_000
_POINTS_FOR_LEVELS = 60_000  # with up and scale given, the furniture need not be made out
_FEWEST_IN_A_SPRAWL = 1_000_000
_MOST_LEAN_DEG = 3.0
_CAMERAS_AGREE = 0.6  # the length of the mean of their up vectors
_UP_REMEDY = "If the views come out sideways or upside down, give --up"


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
    up_source: Provenance = "user",
    metres_per_unit: float | None = None,
    scale_source: Provenance = "user",
    usual_up: Direction | None = None,
    cameras: Cameras | None = None,
) -> Placement:
    """Place a splat in the world. What is not given is estimated and marked as assumed.

    Args:
        gaussians: The splat, in its file's axes and units.
        up: Honoured exactly. If the floor leans from it, the placement says by how much.
        up_source: Who gave `up`.
        metres_per_unit: Honoured exactly.
        scale_source: Who gave `metres_per_unit`.
        usual_up: The habit of the file's format. It settles close calls and objects.
        cameras: Those that trained the splat. Most were held upright, at about eye level.
    """
    held_up = None if cameras is None else _held_up(cameras)
    likely_up = up or held_up or usual_up
    unplaced = Placement(
        Similarity(rotation_to_z(likely_up or AXES["+z"]), scale=metres_per_unit or 1.0),
        up_source="assumed" if up is None else up_source,
        scale_source="assumed" if metres_per_unit is None else scale_source,
        has_floor=False,
    )
    if not len(gaussians):
        return unplaced
    points = _POINTS_FOR_LEVELS if up and metres_per_unit else _POINTS
    near = sample_surfaces(gaussians, points, _NEAR_MARGIN)
    find_interior = partial(
        _find_interior, up=up, usual_up=usual_up, held_up=held_up, metres_per_unit=metres_per_unit
    )
    interior = find_interior(near)
    if interior is None or furniture_height(interior.levels) is None:
        # One detailed object, perhaps a hollow box, can hold nearly all of a room's Gaussians.
        far = sample_surfaces(gaussians, points, _FAR_MARGIN)
        around = find_interior(replace(far, detail=far.points))
        if around and (interior is None or around.levels.height > 2 * interior.levels.height):
            interior = around
    if interior is None and len(gaussians) >= _FEWEST_IN_A_SPRAWL:
        # Several buildings at once blur each other's rooms, so look at one alone.
        part = sample_surfaces(densest_part(gaussians), points, _NEAR_MARGIN)
        found = find_interior(part)
        interior = found if found and furniture_height(found.levels) is not None else None
    if ground := _find_open_ground(near, interior, up or held_up):
        eyes = None if cameras is None else cameras.eyes
        scale, warning = metres_per_unit, None
        if scale is None:
            scale, warning = estimate_outdoor_scale(ground, gaussians, eyes)
        if scale * ground.width >= LEAST_WIDTH_M:
            return _place_outdoors(unplaced, ground, up, held_up, scale, warning)
    if interior:
        return _place_interior(unplaced, interior, up, metres_per_unit)
    return _place_object(unplaced, near, up, held_up)


def _held_up(cameras: Cameras) -> Direction | None:
    """Return up from the cameras' level rows of pixels; None if they disagree."""
    rights, downs = cameras.world_to_camera[:, 0, :3], cameras.world_to_camera[:, 1, :3]
    if np.linalg.norm(mean_up := -downs.mean(axis=0)) < _CAMERAS_AGREE:
        return None
    spreads, axes = np.linalg.eigh(rights.T @ rights)
    has_panned = spreads[1] > 10 * spreads[0] + 0.01 * len(rights)
    x, y, z = normalized(axes[:, 0] * np.sign(axes[:, 0] @ mean_up) if has_panned else mean_up)
    return float(x), float(y), float(z)


def _find_open_ground(
    surfaces: SurfacePoints, interior: _Interior | None, up: Direction | None
) -> Ground | None:
    if interior:
        detail = (surfaces.detail + surfaces.centre - interior.centre) @ interior.axes[2]
        is_open = towers_over_capture(interior.levels, detail)
        return find_open_ground(surfaces, interior.axes[2:]) if is_open else None
    if surfaces.are_specks:
        return None
    if up is not None:
        return find_open_ground(surfaces, [normalized(up)])
    axes = dominant_axes(surfaces)
    return find_open_ground(surfaces, [*axes, *-axes])


def _place_outdoors(
    unplaced: Placement,
    ground: Ground,
    up: Direction | None,
    held_up: Direction | None,
    scale: float,
    warning: str | None,
) -> Placement:
    # Ground slopes, so a file that is nearly level by it has been levelled by something better.
    levelled = (a for a in AXES.values() if ground.normal @ a > np.cos(np.radians(_MOST_LEAN_DEG)))
    rotation = rotation_to_z(up or next(levelled, held_up) or ground.normal)
    x, y, z = rotation @ ground.normal
    return replace(
        unplaced,
        file_to_world=Similarity(rotation, -scale * rotation @ ground.origin, scale),
        has_floor=True,
        outdoors=True,
        floor_slope=(float(-x / z), float(-y / z)),
        warnings=(warning,) if warning else (),
    )


def _find_interior(
    surfaces: SurfacePoints,
    up: Direction | None,
    usual_up: Direction | None = None,
    held_up: Direction | None = None,
    metres_per_unit: float | None = None,
) -> _Interior | None:
    if surfaces.are_specks:
        return None
    axes = dominant_axes(surfaces, None if up is None else normalized(up))
    everywhere = look_around(surfaces.along(axes))
    if up is not None:
        levels, rival_up = find_levels(everywhere.indoors()), None
    elif choice := choose_up(everywhere.indoors(), axes, usual_up, held_up, metres_per_unit):
        best, rival = choice
        axes, levels, rival_up = best.axes, best.levels, rival.axes[2] if rival else None
    else:
        return None
    if levels and is_interior(levels, everywhere, metres_per_unit):
        return _Interior(surfaces.centre, axes, levels, rival_up)
    return None


def _place_interior(
    unplaced: Placement, interior: _Interior, up: Direction | None, metres_per_unit: float | None
) -> Placement:
    levels, warnings = interior.levels, []
    slope_x, slope_y, floor = plane = fit_floor(levels)
    floor_normal = normalized(np.array([-slope_x, -slope_y, 1.0]) @ interior.axes)
    origin = interior.centre + floor * interior.axes[2]

    rotation = rotation_to_z(floor_normal if up is None else up)
    x, y, _ = rotation @ interior.axes[0]
    rotation = rotation_about_z(-float(np.angle(complex(x, y) ** 4)) / 4) @ rotation
    x, y, z = rotation @ floor_normal
    if (lean_deg := np.degrees(np.arctan2(np.hypot(x, y), z))) > _MOST_LEAN_DEG:
        warnings.append(
            f"The floor leans {lean_deg:.0f} degrees from the up that was given. "
            f"To level it, give --up {_written(floor_normal)}."
        )
    if interior.rival_up is not None:
        warnings.append(
            f"Which way is up is unclear: {_written(floor_normal)} is taken. "
            f"{_UP_REMEDY}, such as --up {_written(interior.rival_up)}."
        )

    if metres_per_unit is None:
        scale, scale_warning = estimate_scale(levels)
    else:
        scale, scale_warning = metres_per_unit, doubt_given_scale(levels, metres_per_unit)
    ceiling_m = scale * levels.height if levels.has_ceiling else None
    lowest, *upstairs = find_storeys(levels.lines, plane, scale, ceiling_m)
    return replace(
        unplaced,
        file_to_world=Similarity(rotation, -scale * rotation @ origin, scale),
        has_floor=True,
        ceiling_m=lowest.ceiling_m,
        upstairs=tuple(upstairs),
        floor_slope=(0.0, 0.0) if up is None else (float(-x / z), float(-y / z)),
        is_up_in_doubt=bool(warnings),
        warnings=(*warnings, scale_warning) if scale_warning else tuple(warnings),
    )


def _place_object(
    unplaced: Placement, surfaces: SurfacePoints, up: Direction | None, held_up: Direction | None
) -> Placement:
    rotation, scale, warnings = unplaced.file_to_world.rotation, unplaced.metres_per_unit, []
    if up is None and held_up is None:
        ground = None if surfaces.are_specks else find_ground(surfaces, dominant_axes(surfaces))
        if ground is not None:
            rotation = rotation_to_z(ground)
        if ground is None or ground @ unplaced.up < 0.7:
            basis = "is only the format's habit" if ground is None else "goes by the ground alone"
            warnings.append(f"Taking up as {_written(rotation[2])} {basis}. {_UP_REMEDY}.")
    elif up and (interior := _find_interior(surfaces, up=None)):
        warnings.append(
            "There is no floor under the up that was given. The scene looks like an interior "
            f"with --up {_written(interior.axes[2])}."
        )
    underside = np.quantile(surfaces.points @ rotation[2], 0.002)
    origin = surfaces.centre + underside * rotation[2]
    file_to_world = Similarity(rotation, -scale * rotation @ origin, scale)
    return replace(
        unplaced,
        file_to_world=file_to_world,
        warnings=tuple(warnings),
        is_up_in_doubt=bool(warnings),
    )


def _written(direction: Float64) -> str:
    """Format a direction as `--up` takes it."""
    for name, axis in AXES.items():
        if direction @ axis > np.cos(np.radians(1.5)):
            return name
    return ",".join(f"{part + 0:g}" for part in direction.round(3))
