"""Placement on the real splats."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenebench.core.directions import AXES
from scenebench.io.splats.reading import read_splat
from scenebench.spatial.placement import place
from tests.spatial.flat_rooms import FLOOR, ROOMS, UP, cut_room, without_ceiling
from tests.spatial.simple_splats import degrees_between, moved

USUAL = AXES["-y"]


@pytest.fixture(scope="module")
def flat(samples):
    return read_splat(samples / "splats" / "flat").gaussians


def test_the_flat_is_z_up_and_in_metres_whatever_its_format_says(flat):
    found = place(flat, usual_up=USUAL)
    assert (found.has_floor, found.metres_per_unit, found.warnings) == (True, 1, ())
    assert degrees_between(found.up, AXES["+z"]) == pytest.approx(0.9, abs=0.25)
    assert found.ceiling_m == pytest.approx(2.73, abs=0.08)
    assert degrees_between(found.file_to_world.rotation[0], AXES["+x"]) == pytest.approx(13, abs=1)


def test_with_up_given_the_floor_slopes_from_the_living_room_to_the_west_bedroom(flat):
    found = place(flat, up=AXES["+z"], metres_per_unit=1.0)
    floor = found.file_to_world.apply([[2.0, -3.5, -0.68], [-11.0, -10.5, -0.48]])
    np.testing.assert_allclose(floor[:, 2], floor[:, :2] @ found.floor_slope, atol=0.04)


@pytest.mark.parametrize(("seed", "scale"), [(0, 0.1), (1, 1), (2, 2), (3, 10)])
def test_the_flat_turned_scaled_and_moved(flat, seed, scale):
    turn = Rotation.random(random_state=seed)
    expected, found = place(flat), place(moved(flat, turn, scale, 1e4), usual_up=USUAL)
    assert found.warnings == ()
    assert degrees_between(found.up, turn.apply(expected.up)) < 0.3
    assert found.metres_per_unit * scale == pytest.approx(1, rel=0.02)
    origin = scale * turn.apply(expected.file_to_world.inverse().translation) + 1e4
    np.testing.assert_allclose(found.file_to_world.apply(origin), 0, atol=0.05)


def test_the_flat_without_its_ceiling(flat):
    found = place(without_ceiling(flat), usual_up=USUAL)
    assert (found.has_floor, found.ceiling_m, found.metres_per_unit) == (True, None, 1)
    assert degrees_between(found.up, UP) < 0.3


@pytest.mark.parametrize("name", ROOMS)
def test_a_single_room(flat, name):
    found = place(cut_room(flat, name), usual_up=USUAL)
    assert (found.has_floor, found.metres_per_unit) == (True, 1)
    assert degrees_between(found.up, UP) < 1.5
    assert found.file_to_world.inverse().translation @ UP == pytest.approx(FLOOR, abs=0.06)


@pytest.mark.parametrize("name", ["corridor", "kitchen corner", "bathroom 3", "bedroom 3"])
def test_a_hard_room_turned_and_scaled_is_right_or_doubted(flat, name):
    turn = Rotation.random(random_state=7)
    found = place(moved(cut_room(flat, name), turn, 2), usual_up=USUAL)
    assert degrees_between(found.up, turn.apply(UP)) < 1.5 or "--up" in " ".join(found.warnings)


@pytest.mark.parametrize(
    "path",
    [
        "biker/biker.compressed.ply",
        "godot-demo/demo.sog",
        "playcanvas-logo",
        "train/train-1000.ply",
        "train/test-splat.3-points-from-train.ply",
    ],
)
def test_objects_are_not_interiors(samples, path):
    found = place(read_splat(samples / "splats" / path).gaussians, usual_up=USUAL)
    assert (found.has_floor, found.metres_per_unit) == (False, 1)
    np.testing.assert_allclose(found.up, USUAL, atol=1e-12)


@pytest.mark.parametrize("scale", [0.93, 1.0, 1.1])
def test_the_haze_over_the_flats_roof_makes_no_storey(flat, scale):
    assert place(flat, up=(0.0125, -0.0016, 1), metres_per_unit=scale).upstairs == ()
