import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from scenebench.core.geometry import Box
from scenebench.core.scene import Node
from scenebench.core.vocabulary import Vocabulary
from scenebench.spatial.hierarchy import RoomOutline, derive_hierarchy, distance_to_outline

VOCABULARY = Vocabulary(
    areas={"bed": "sleeping area", "desk": "work area"}, rooms={"bed": "bedroom"}
)


def standing(name, x, y, z, size):
    """An object whose underside is at z, labelled by the first word of its id."""
    return Node(
        name, "object", name.split()[0], box=Box(np.array([x, y, z + size[2] / 2]), np.array(size))
    )


def rectangle(left, right):
    return RoomOutline(np.array([[left, 0, 0], [right, 0, 0], [right, 5, 0], [left, 5, 0]], float))


def lineages(objects, rooms=(), floors_m=()):
    """For each object, its ancestors from the nearest."""
    nodes = {n.id: n for n in derive_hierarchy("flat", objects, rooms, VOCABULARY, floors_m)}

    def above(node):
        return [nodes[node.parent], *above(nodes[node.parent])] if node.parent else []

    return {node.id: above(nodes[node.id]) for node in objects}


def test_support():
    above = lineages(
        [
            standing("pen", 1, 1, 0.79, (0.01, 0.01, 0.15)),
            standing("cup", 1, 1, 0.77, (0.08, 0.08, 0.1)),
            standing("tray", 1, 1, 0.75, (0.4, 0.3, 0.02)),
            standing("desk", 1, 1, 0.02, (1.6, 0.8, 0.73)),
            standing("rug", 1, 1, 0, (3, 3, 0.02)),
            standing("bin", 0.5, 1, 0, (0.2, 0.2, 0.3)),
            standing("picture", 1, 1.42, 0.76, (0.5, 0.02, 0.5)),
            *(standing(f"book {n}", 1.5, 1, 0.75 + 0.03 * n, (0.2, 0.3, 0.03)) for n in range(9)),
        ]
    )
    assert [node.label for node in above["pen"]] == [
        "cup",
        "tray",
        "desk",
        "desk group",
        "work area",
        "room",
        "flat",
    ]
    assert {above[f"book {n}"][0].id for n in range(9)} == {"desk"}
    assert {above[name][0].level for name in ("desk", "bin", "picture")} == {"group"}


def test_proximity_use_and_rooms():
    above = lineages(
        [
            standing("bed", 1, 1, 0, (2, 2, 0.5)),
            standing("desk", 2.4, 1, 0, (0.6, 1.2, 0.75)),
            standing("chair", 2.5, 1.9, 0, (0.4, 0.4, 0.9)),
            standing("nightstand", 0.3, 2.3, 0, (0.4, 0.4, 0.5)),
            standing("plant", 0.3, 3.3, 0, (0.3, 0.3, 1)),
            standing("piano", 2.5, 4.6, 0, (1, 0.5, 1.2)),
            standing("stool", 3.25, 1, 0, (0.2, 0.2, 0.4)),
            standing("window", 6.1, 2, 1, (0.1, 1, 1)),
        ],
        [rectangle(0, 3), rectangle(3.1, 6), rectangle(7, 9)],
    )
    assert {name: [node.label for node in nodes[:3]] for name, nodes in above.items()} == {
        "bed": ["bed group", "sleeping area", "bedroom"],
        "nightstand": ["bed group", "sleeping area", "bedroom"],
        "plant": ["plant group", "sleeping area", "bedroom"],
        "desk": ["desk group", "work area", "bedroom"],
        "chair": ["desk group", "work area", "bedroom"],
        "piano": ["piano group", "piano area", "bedroom"],
        "stool": ["stool group", "stool area", "room"],
        "window": ["window group", "window area", "room"],
    }
    assert above["window"][2] is above["stool"][2]


def test_distance_to_a_concave_outline():
    outline = np.array(
        [[0, 0, 0], [4, 0, 0], [4, 1, 0], [1, 1, 0], [1, 4, 0], [0, 4, 0], [0, 0, 0]]
    )
    points = np.array([[0.5, 3, 9], [3, 3, 0], [7, 5, 0], [0.5, 1, 0]])
    assert_allclose(distance_to_outline(points, outline), [0, 2, 5, 0])


@given(st.integers(0, 1000), st.integers(1, 80))
def test_any_boxes_give_one_tree_of_five_levels(seed, count):
    rng = np.random.default_rng(seed)
    # The source's ids are the very ones that derived nodes would like to have.
    names = [f"{level}-{n}" for n in range(1, 21) for level in ("scene", "room", "area", "group")]
    objects = [
        standing(name, *rng.random(3) * [3, 3, 1], rng.random(3) ** 2 * 2) for name in names[:count]
    ]
    nodes = derive_hierarchy(
        "flat", objects, [rectangle(0, 1), rectangle(1, 2)][: seed % 3], VOCABULARY
    )
    assert [node.id for node in nodes[:count]] == names[:count]
    by_id = {node.id: node for node in nodes}
    tree = nx.DiGraph((node.parent, node.id) for node in nodes if node.parent)
    assert len(by_id) == len(tree) == len(nodes)
    assert nx.is_arborescence(tree)
    for node in objects:
        path = [by_id[id] for id in nx.shortest_path(tree, nodes[count].id, node.id)]
        assert [n.level for n in path[:5]] == ["scene", "room", "area", "group", "object"]
        assert len(path) <= 8
        assert path[3].box.distance_to(node.box.corners()).max() < 1e-9


UPSTAIRS_AND_DOWN = [
    standing("desk", 1, 1, 0, (1.6, 0.8, 0.75)),
    standing("lamp", 1, 1, 2.5, (0.3, 0.3, 0.1)),
    standing("staircase", 3, 3, 0, (1, 3.5, 3.8)),
    standing("rug", 1, 1, 2.83, (3, 3, 0.02)),
    standing("bed", 1, 1, 2.85, (2, 1.6, 0.5)),
    standing("pillow", 1, 1, 3.35, (0.5, 0.3, 0.1)),
    standing("picture", 3, 3, 3.6, (0.4, 0.03, 0.4)),
]


@pytest.mark.parametrize(
    ("rooms", "floors_m"),
    [
        ([rectangle(0, 4), RoomOutline(rectangle(2, 4).outline + np.array([0, 0, 2.85]))], ()),
        ([rectangle(0, 4)], (0, 2.85)),
        ([], (0, 2.85)),
    ],
)
def test_nothing_joins_another_storey(rooms, floors_m):
    above = lineages(UPSTAIRS_AND_DOWN, rooms, floors_m)
    assert [nodes[-2].id for nodes in above.values()] == ["room-1"] * 3 + ["room-2"] * 4
    holders = {name: nodes[0].id for name, nodes in above.items() if nodes[0].level == "object"}
    assert holders == {"pillow": "bed"}
    assert above["desk"][-2].box.size[2] < 3.9
