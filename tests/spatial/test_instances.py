import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scenebench.core.geometry import Box
from scenebench.core.scene import Node
from scenebench.spatial import instances
from scenebench.spatial.instances import instances_from_boxes


def nodes_for(boxes):
    return [Node(str(index), "object", "thing", box=box) for index, box in enumerate(boxes)]


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([0.001, 1, 1000]))
def test_agrees_with_trying_every_box(seed, count, unit):
    rng = np.random.default_rng(seed)
    centers, sizes = rng.uniform(-2, 2, (count, 3)), np.exp(rng.uniform(-4, 1.5, (count, 3)))
    centers[0] *= 1000 if seed % 2 else 1
    points = np.r_[rng.uniform(-3, 3, (3000, 3)), centers].astype("f4") * np.float32(unit)
    rotations = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
    boxes = list(map(Box, centers * unit, sizes * unit, rotations))
    expected = np.full(len(points), -1)
    for index in np.argsort(-(sizes + 0.01).prod(axis=1)):
        local = (points - boxes[index].center) @ rotations[index]
        expected[(abs(local) <= (sizes[index] / 2 + 0.01) * unit).all(axis=1)] = index
    assert (instances_from_boxes(points, nodes_for(boxes), None, 1 / unit) == expected).all()


def test_only_objects_claim_and_the_floor_goes_only_to_flat_ones():
    room = Node("r", "room", "room", box=Box(np.array([0, 0, 1]), np.full(3, 9.0)))
    table = Box(np.array([0, 0, 0.4]), np.array([2, 1, 0.8]))
    rug = Box(np.array([3, 0, 0.005]), np.array([5, 5, 0.01]))
    points = np.array([[0, 0, 0.805], [0, 0, 0], [0.8, 0, 0.005], [0, 3, 1]], "f4")
    found = instances_from_boxes(points, [room, *nodes_for([table, rug])], (0, 0, 1), 1.0)
    assert found.tolist() == [1, -1, 2, -1]
    assert instances_from_boxes(points, [room], None, None) is None


def test_work_does_not_grow_with_the_number_of_boxes(monkeypatch):
    rng = np.random.default_rng(0)
    shelves = np.array([20, 20, 2])
    points = (rng.random((200_000, 3)) * shelves).astype("f4")
    boxes = [Box(center, np.full(3, 0.15)) for center in rng.random((20_000, 3)) * shelves]
    candidates, pairs = instances._candidates, []

    def counted(*arguments):
        for batch in candidates(*arguments):
            pairs.append(len(batch[0]))
            yield batch

    monkeypatch.setattr(instances, "_candidates", counted)
    found = instances_from_boxes(points, nodes_for(boxes), None, 1.0)
    assert len(np.unique(found)) > 10_000
    assert sum(pairs) < len(points)


def test_an_upper_floor_is_a_floor_too():
    table = Box(np.array([0, 0, 40]), np.array([200, 100, 80]))
    upper_table = Box(np.array([0, 0, 340]), table.size)
    rug = Box(np.array([300, 0, 300.5]), np.array([500, 500, 1]))
    nodes = nodes_for([table, upper_table, rug])
    points = np.array([[0, 0, 0], [0, 0, 300], [80, 0, 300.5], [0, 0, 380]], "f4")
    rooms = [Node(f"r{z}", "room", "room", outline=np.full((3, 3), z)) for z in (0, 303)]
    by_outlines = instances_from_boxes(points, [*nodes, *rooms], (0, 0, 1), 0.01)
    by_floors = instances_from_boxes(points, nodes, (0, 0, 1), 0.01, floors=(0, 303))
    assert by_outlines.tolist() == by_floors.tolist() == [-1, -1, 2, 1]
