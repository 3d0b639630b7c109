from dataclasses import replace

import numpy as np
import pytest

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import look_along
from scenebench.renderers.backends import open_renderer
from scenebench.synth.apartment import generate_apartment
from scenebench.tours.overlays.labels import MAX_LABELS
from tests.tours.flat_scenes import Slides, blank, objects, panning, scene_of
from tests.tours.label_judge import (
    RayCaster,
    count_blinks,
    count_overlaps,
    judge_labels,
    labelled_views,
    piled,
    rect_of,
)


def labels_of(id_images, shifts_px=None, text=None):
    """`text` is that of node 0."""
    height, width = id_images[0].shape
    cameras = panning(np.zeros(len(id_images)) if shifts_px is None else shifts_px, width, height)
    first, *others = objects(*range(max(image.max() for image in id_images) + 1))
    scene = scene_of((replace(first, attributes={"text": text}), *others))
    return [labels for _, labels in labelled_views(scene, Slides(id_images), cameras)]


def with_square(left, top, side, node=0):
    ids = blank()
    ids[top : top + side, left : left + side] = node
    return ids


def pixel_at(ids, label):
    return ids[int(label.tip[1]), int(label.tip[0])]


def test_ids_in_an_apartment_agree_with_a_ray_cast_of_its_mesh():
    apartment = generate_apartment(seed=0, rooms=2)
    scene = apartment.scene
    middle = next(node for node in scene.nodes if node.level == "room").outline.mean(axis=0)
    yaw = np.radians(2.0) * np.arange(90)
    forwards = np.c_[np.cos(yaw), np.sin(yaw), np.full(len(yaw), -0.25)]
    eyes = [*middle[:2], 1.5] + 0.3 * forwards[:, [1, 0, 2]]
    cameras = Cameras.from_fov(look_along(eyes, forwards), 640, 480, 80)
    renderer = open_renderer(scene.gaussians, backend="cpu", instances=scene.instances)

    counts, shakes = judge_labels(
        labelled_views(scene, renderer, cameras), RayCaster(apartment.mesh(), cameras)
    )
    assert counts["drawn"] > 300
    assert counts["on own object"] >= 0.99 * counts["drawn"]
    assert counts["well seen and labelled"] >= 0.9 * counts["well seen"]
    assert counts["hidden"] == counts["overlaps"] == counts["blinks"] == 0
    assert np.median(shakes) < 2


def test_a_label_rides_on_its_object_though_the_outline_shivers():
    rng = np.random.default_rng(0)
    shifts = 7 * np.arange(30)
    images = [with_square(100 + shift, 200, 120 + rng.integers(2)) for shift in shifts]
    corners = np.array([(label.left, label.top) for [label] in labels_of(images, shifts)])
    assert np.ptp(corners - np.c_[shifts, np.zeros(30)], axis=0).max() <= 1


def test_an_object_that_flickers_does_not_blink():
    is_there = [1, 0, 1, 1, 0, *[1] * 12, 0, *[1] * 20, 0, 1, 0]
    labels = labels_of([with_square(100, 100, 80 * there) for there in is_there])
    shown = np.flatnonzero([len(frame) for frame in labels])
    assert len(shown) > 20
    assert all(is_there[frame] for frame in shown)
    assert count_blinks(shown, len(is_there) - 1) == 0


def test_frames_far_apart_are_each_labelled_in_full():
    images = [with_square(100, 100, 80, node) for node in (0, 1, 0, 2, 1)]
    labels = labels_of(images, 900 * np.arange(5))
    assert [[label.node for label in frame] for frame in labels] == [[0], [1], [0], [2], [1]]


def test_a_label_stays_on_a_thin_ring_while_it_is_half_covered():
    rows, columns = np.indices((480, 640))
    ring = np.abs(np.hypot(columns - 300, rows - 200) - 90) < 2.5
    images = [np.where(ring & (columns > 200 + 4 * i), 0, blank()) for i in range(30)]
    labels = labels_of(images)
    for ids, frame in zip(images, labels, strict=True):
        assert all(pixel_at(ids, label) == 0 for label in frame)
    assert sum(map(len, labels)) >= 22


@pytest.mark.parametrize(("left", "top"), [(300, 200), (300, 6), (622, 460)])
def test_a_tag_stands_beside_a_small_object(left, top):
    ids = with_square(left, top, 14)
    for [label] in labels_of([ids] * 12):
        x0, y0, x1, y1 = rect_of(label)
        assert pixel_at(ids, label) == 0
        assert 0 <= x0 < x1 <= 640 and 0 <= y0 < y1 <= 480
        assert (ids[y0:y1, x0:x1] == -1).all()
        assert (ids[max(y0 - 5, 0) : y1 + 5, max(x0 - 5, 0) : x1 + 5] == 0).any()


@pytest.mark.parametrize(("left", "top"), [(300, 200), (300, 0), (520, 0)])
def test_no_tag_or_tail_covers_lettering(left, top):
    ids = with_square(left, top, 120)
    ids[top + 122 : top + 150, left + 40 : left + 68] = 1  # its tag would stand above it
    labels = labels_of([ids] * 9, text="EXIT")[-1]
    assert [pixel_at(ids, label) for label in labels] == [0, 1]
    drawn = np.zeros((*ids.shape, 3), np.uint8)
    for label in labels:
        label.tag.point_at(drawn, label.left, label.top, label.tip)
        label.tag.stamp(drawn, label.left, label.top)
    assert not drawn[top + 6 : top + 114, left + 6 : left + 114].any()


def test_lettering_that_fills_the_picture_has_its_tag_at_the_edge():
    [[label]] = labels_of([with_square(0, 0, 640)], text="EXIT")
    assert label.top < 10


def test_a_text_of_none_is_no_lettering():
    [[label]] = labels_of([with_square(100, 100, 120)], text="none")
    assert 140 < label.top < 160


def test_a_cluster_of_specks_is_thinned_and_its_largest_object_is_named():
    ids = with_square(300, 200, 30)
    for node in range(1, 16):
        left, top = 275 + 16 * (node % 5), 235 + 16 * (node // 5)
        ids[top : top + 12, left : left + 12] = node
    labels = labels_of([ids] * 9)[-1]
    assert labels[0].node == 0 and len(labels) > 2
    assert not piled(labels)


def test_the_tags_of_a_crowd_stand_outwards():
    ids = blank()
    for node in range(6):
        left, top = 280 + 36 * (node % 3), 200 + 36 * (node // 3)
        ids[top : top + 34, left : left + 34] = node
    labels = labels_of([ids] * 9)[-1]
    assert len(labels) == 6 and not piled(labels)
    centres = np.reshape([rect_of(label) for label in labels], (-1, 2, 2)).mean(axis=1)
    tags, tips = centres - (333, 235), np.subtract([label.tip for label in labels], (333, 235))
    assert (np.hypot(*tags.T) > np.hypot(*tips.T) + 5).all()


def test_a_strip_along_the_border_gets_no_label():
    ids = blank()
    ids[100:400, :6] = 0
    assert labels_of([ids] * 10) == [[]] * 10


@pytest.mark.parametrize(("width", "height"), [(160, 120), (640, 480), (1920, 1080)])
def test_a_crowd_gets_legible_tags_that_never_overlap(width, height):
    rng = np.random.default_rng(0)
    wall = blank(width + 60, height)
    for node in range(400):
        side = int(rng.uniform(0.03, 0.12) * height)
        left, top = rng.integers((width + 60, height))
        wall[top : top + side, left : left + side] = node
    shifts = -3 * np.arange(12)
    images = [np.ascontiguousarray(wall[:, -shift:][:, :width]) for shift in shifts]
    for ids, labels in zip(images, labels_of(images, shifts), strict=True):
        assert 5 <= len(labels) <= MAX_LABELS
        assert count_overlaps(labels) == 0
        assert all(pixel_at(ids, label) == label.node for label in labels)
        assert all(label.tag.height >= max(14, height / 40) for label in labels)
