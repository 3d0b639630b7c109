"""Floor plans, furniture and the hierarchy, over many seeds."""

import itertools
from collections import Counter, defaultdict
from random import Random

import cv2
import numpy as np
import pytest

from scenebench.core.geometry import Box
from scenebench.core.scene import Node
from scenebench.synth.catalogue import furniture
from scenebench.synth.hierarchy import build_nodes, design_apartment
from scenebench.synth.layout.furnisher import Furnisher
from scenebench.synth.modelling.model import pose
from scenebench.synth.style import Style
from tests.synth import checks

SIZES = [1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 5, 6, 12]
USUAL_ROOMS = {
    **dict.fromkeys(("kettle", "toaster", "refrigerator", "microwave"), ("kitchen",)),
    "nightstand": ("bedroom", "children's room"),
    "soap dispenser": ("kitchen", "bathroom", "laundry room"),
}


@pytest.fixture(scope="module")
def homes():
    designs = itertools.starmap(design_apartment, enumerate(SIZES))
    return [(build_nodes(design)[0], design.doors) for design in designs]


@pytest.fixture(scope="module")
def objects(homes):
    return [node for nodes, _ in homes for node in nodes if node.level == "object"]


def test_no_objects_overlap(homes):
    assert [pair for nodes, _ in homes for pair in checks.overlapping_objects(nodes)] == []


def test_doorways_are_wide_high_and_clear(homes):
    for (nodes, doors), rooms in zip(homes, SIZES, strict=True):
        assert len(doors) == rooms - 1
        assert all(door.size[0] >= 0.85 and door.size[2] >= 2.05 for door in doors)
        assert checks.objects_in_doorways(nodes, doors) == []


def test_one_walkway_runs_through_every_room(homes):
    for (nodes, doors), rooms in zip(homes, SIZES, strict=True):
        areas = checks.walkable_areas(nodes, doors, width_m=0.7)
        assert len(areas) == rooms
        assert min(areas) > 0.5


def test_the_checks_notice_a_wardrobe_in_a_doorway(homes):
    nodes, doors = homes[1]
    box = Box(doors[0].center, np.array([1.0, 0.6, 2.0]), doors[0].rotation)
    spoiled = [*nodes, *(Node(name, "object", "wardrobe", "r1", box=box) for name in "xy")]
    assert ("wardrobe", "wardrobe") in checks.overlapping_objects(spoiled)
    assert "wardrobe" in checks.objects_in_doorways(spoiled, doors)
    assert min(checks.walkable_areas(spoiled, doors, width_m=0.7)) == 0


def test_objects_lie_in_their_room_and_on_their_holder(homes):
    for nodes, _ in homes:
        by_id = {node.id: node for node in nodes}
        for node in nodes:
            if node.level != "object" or node.label == "window":
                continue
            parent, *_, room, _ = checks.ancestors(node, by_id)
            outline, corners = room.outline[:, :2].astype(np.float32), node.box.corners()
            assert min(cv2.pointPolygonTest(outline, xy, True) for xy in corners[:, :2]) > -0.002
            assert corners[:, 2].min() > -1e-6
            assert corners[:, 2].max() < room.box.size[2] + 1e-6
            underside = node.box.center - (0, 0, node.box.size[2] / 2)
            assert parent.box.distance_to(underside) < 0.002


def test_the_hierarchy_is_whole_and_three_to_seven_deep(homes):
    rank = ["scene", "room", "area", "group", "object"].index
    depths = set()
    for nodes, _ in homes:
        by_id = {node.id: node for node in nodes}
        assert len(by_id) == len(nodes)
        assert all(node.description and node.box.volume > 0 for node in nodes)
        children = Counter(node.parent for node in nodes)
        for node in nodes[1:]:
            assert rank(by_id[node.parent].level) <= rank(node.level)
            if node.level == "object":
                assert node.id.isdigit()
                depths.add(len(list(checks.ancestors(node, by_id))))
            else:
                assert children[node.id] >= (2 if node.level == "group" else 1)
    assert depths == {3, 4, 5, 6, 7}


def test_every_home_has_one_front_door(homes):
    closed = [
        [n.label for n in nodes if n.attributes.get("state") == "closed"] for nodes, _ in homes
    ]
    assert closed == [["door"]] * len(homes)


def test_inner_doors_hang_at_a_jamb_at_the_angle_that_they_state(homes):
    states = Counter()
    for nodes, doors in homes:
        for leaf in (n for n in nodes if n.attributes.get("state") in ("open", "ajar")):
            hinge, along = (
                leaf.box.center - leaf.box.rotation[:, 0] * leaf.box.size[0] / 2,
                leaf.box.rotation[:, 0],
            )
            door = min(doors, key=lambda door: door.distance_to(hinge))
            aside = (hinge - door.center) @ door.rotation[:, 0]
            assert door.distance_to(hinge) < 0.12 and abs(aside) > door.size[0] / 2
            degrees = np.degrees(np.arccos(-np.sign(aside) * along @ door.rotation[:, 0]))
            assert (leaf.attributes["state"] == "ajar") == (degrees < 80) and degrees > 5
            states[leaf.attributes["state"]] += 1
    assert min(states["open"], states["ajar"]) >= 5


def test_a_television_faces_a_sofa(homes):
    rooms = [nodes for nodes, _ in homes if any(node.label == "television" for node in nodes)]
    for nodes in rooms:
        screen, sofa = (next(n.box for n in nodes if n.label == k) for k in ("television", "sofa"))
        aside, behind, _ = (screen.center - sofa.center) @ sofa.rotation
        assert screen.rotation[:, 1] @ sofa.rotation[:, 1] < -0.5 and abs(aside) < -behind
    assert len(rooms) > len(homes) / 2


def test_look_alikes_come_in_all_numbers_and_things_stray_from_their_rooms(homes):
    alike, strays = set(), 0
    for nodes, _ in homes:
        by_id = {node.id: node for node in nodes}
        things = [node for node in nodes if node.level == "object"]
        alike |= {*Counter((n.label, *n.box.size.round(4)) for n in things).values()}
        for node in (n for n in things if n.label in USUAL_ROOMS):
            strays += [*checks.ancestors(node, by_id)][-2].label not in USUAL_ROOMS[node.label]
    assert alike >= set(range(1, 11))
    assert strays >= 3


def test_categories_attributes_sizes_and_angles_vary(objects):
    values, lengths = defaultdict(set), defaultdict(list)
    for node in objects:
        lengths[node.label].append(node.box.size.max())
        for key, value in node.attributes.items():
            values[key].add(value)
    assert len(lengths) >= 80
    assert set(values) == {"color", "material", "pattern", "text", "depicts", "lighting", "state"}
    assert values.pop("state") == {"open", "ajar", "closed"}
    assert values.pop("lighting") == {"on", "off"}
    assert min(map(len, values.values())) >= 6
    common = [sizes for sizes in lengths.values() if len(sizes) >= 10]
    assert np.median([max(sizes) / min(sizes) for sizes in common]) > 1.4
    assert min(map(min, lengths.values())) > 0.09
    turned = [np.abs(node.box.rotation[:2, 0]).max() < 0.99 for node in objects]
    assert 0.1 < np.mean(turned) < 0.6


def test_texts_and_pictures_have_a_face_and_are_described(objects):
    for node in objects:
        shown = [node.attributes[key] for key in ("text", "depicts") if key in node.attributes]
        face = node.extra.get("face", {})
        assert bool(face) == bool(shown)
        assert ("letter_height" in face) == ("text" in node.attributes)
        assert all(words in node.description for words in shown)
        if face:
            assert node.box.distance_to(face["center"]) < 0.001
            assert face.get("letter_height", 1) > 0.02


@pytest.mark.parametrize(("gap_m", "labels"), [(0.005, []), (0.05, ["rug"])])
def test_a_rug_lifts_nothing_into_what_is_over_it(gap_m, labels):
    room, style = design_apartment(0, 1).rooms[0].room, Style.choose(Random(0))
    f, stool = Furnisher(room, style), furniture.stool(style)
    below = f.fix(stool, pose((*room.middle, 0)))
    above = f.fix(stool, pose((*room.middle, below.box.top + gap_m)))
    f.lay_rug(furniture.rug(style, (1, 1)), below)
    assert [piece.model.label for piece in f.finish()[2:]] == labels
    assert below.box.top < above.box.bottom and (below.box.bottom > 0.005) == bool(labels)
