import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from scenebench.core.geometry import Box, rotation_about_z
from scenebench.core.scene import Node
from scenebench.tours.overlays.styles import clip_segments, draw_overlay
from scenebench.tours.overlays.tags import node_colours, set_text
from scenebench.tours.render_video import render_views
from tests.tours.flat_scenes import GREY, Slides, blank, objects, panning, scene_of


def drawn(nodes, ids, overlay):
    height, width = ids.shape
    views = render_views(scene_of(nodes), Slides([ids]), panning([0], width, height))
    [image] = draw_overlay(views, nodes, overlay, width, height)
    return image


def changed(image):
    return (image != GREY).any(axis=2)


def boxed(name, center, size=(0.2, 0.2, 0.2), rotation=None):
    box = Box(np.array(center, float), np.array(size), rotation_about_z(rotation or 0))
    return Node(name, "object", "thing", box=box)


def test_centers_marks_hidden_objects_in_front_of_the_camera_and_ids_does_not():
    nodes = (boxed("hidden", (1, 0.5, 2)), boxed("behind", (0.5, 0.5, -2)), *objects("no box"))
    marks = changed(drawn(nodes, blank(), "centers"))
    assert ndimage.center_of_mass(marks) == pytest.approx((319.5, 479.5), abs=1)
    assert ndimage.label(marks)[1] == 1
    assert not changed(drawn(nodes, blank(), "ids")).any()


def test_masks_tint_objects_and_nothing_else():
    nodes = (*objects("a", "b"), Node("r", "room", "kitchen"))
    ids = blank()
    ids[100:300, 100:300], ids[100:300, 300:500], ids[350:] = 0, 1, 2
    image = drawn(nodes, ids, "masks")
    np.testing.assert_array_equal(changed(image), np.isin(ids, (0, 1)))
    assert np.abs(image[120, 120].astype(int) - image[120, 320]).max() > 40


def test_a_turned_box_that_reaches_behind_the_camera_is_drawn_along_its_edges():
    node = boxed("table", (0.1, 0.6, 1), (1.0, 0.4, 4.0), rotation=0.3)
    ids = blank()
    ids[340:440, 280:380] = 0
    lines = changed(drawn((node,), ids, "boxes"))
    tag = changed(drawn((node,), ids, "ids"))

    expected = np.zeros_like(lines)
    for (i, a), (j, b) in itertools.combinations(enumerate(node.box.corners()), 2):
        if (i ^ j).bit_count() == 1:
            points = np.linspace(a, b, 20_000)
            points = points[points[:, 2] > 1e-3]
            uv = points[:, :2] / points[:, 2:] * 320 + (320, 240)
            u, v = uv[((uv >= 0) & (uv < (640, 480))).all(axis=1)].astype(int).T
            expected[v, u] = True
    assert expected.sum() > 500
    assert ndimage.distance_transform_edt(~expected)[lines & ~tag].max() < 3
    assert ndimage.distance_transform_edt(~lines)[expected].max() < 2


@given(st.lists(st.integers(-3, 3), min_size=6, max_size=6))
def test_clipped_segments_stay_in_the_image(numbers):
    uv, is_seen = clip_segments(np.reshape(numbers, (1, 2, 3)).astype(float), 2, 2)
    assert (np.abs(uv[is_seen] - 1) <= 1 + 1e-9).all()


def test_colours_are_stable_and_neighbours_differ():
    colours = node_colours(500).astype(int)
    np.testing.assert_array_equal(colours[:20], node_colours(20))
    assert np.linalg.norm(np.diff(colours, axis=0), axis=1).min() > 80


@pytest.mark.parametrize(
    "letters", ["жщ", "λξ", "椅桌", "いす", "의자", "אש", "كب", "कस", "กอ", "🪑🛋", "\t\0", "𓀀𓀁"]
)
def test_letters_of_any_script_can_be_told_apart(letters):
    # A font that lacks them would draw the same placeholder for each.
    inks = [set_text(letter, 24, 400) for letter in (*letters, "?", "\N{WHITE SQUARE}")]
    assert all(ink.any() for ink in inks)
    assert not any(np.array_equal(a, b) for a, b in itertools.combinations(inks, 2))


def test_a_chinese_character_is_one_glyph_and_not_its_code():
    height, width = set_text("椅", 24, 400).shape
    assert height == pytest.approx(width, rel=0.2)


@pytest.mark.parametrize(
    "name", ["", " ", "123e4567-e89b-12d3-a456-426614174000", "x" * 100_000], ids=len
)
def test_odd_ids_get_a_tag_of_modest_size(name):
    ids = blank()
    ids[100:400, 100:500] = 0
    assert 100 < changed(drawn(objects(name), ids, "ids")).sum() < 0.06 * ids.size


@pytest.mark.parametrize("overlay", ["ids", "boxes", "masks", "centers"])
def test_the_smallest_image_can_be_drawn_on(overlay):
    assert drawn((boxed("7", (0, 0, 1)),), blank(2, 2) + 1, overlay).shape == (2, 2, 3)
