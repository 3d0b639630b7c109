"""Houses of several storeys. The stairs are measured on the surfaces that were built."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Box
from scenebench.synth.apartment import build_apartment
from scenebench.synth.hierarchy import build_nodes, design_apartment
from tests.synth import checks


@pytest.fixture(scope="module", params=[(0, 2, 2), (1, 2, 2), (2, 1, 3)], ids=str)
def design(request):
    return design_apartment(*request.param)


def quad_bounds(design):
    """The low and the high corner, [Q, 3] each, of every quad in the stair halls."""
    quads = np.concatenate(
        [
            part.corners.reshape(-1, 4, 3) + np.array([0, 0, hall.room.floor_z])
            for hall in design.rooms
            if hall.joinery
            for part in (
                hall.shell,
                hall.joinery,
                *(piece.model.surfaces.transformed(piece.model_to_world) for piece in hall.pieces),
            )
        ]
    )
    return quads.min(axis=1), quads.max(axis=1)


def test_the_seed_picks_the_kind_of_staircase(design, request):
    seed, _, storeys = request.node.callspec.params["design"]
    kind = ("straight", "quarter-turn", "half-turn")[seed % 3]
    assert [stairs.kind for stairs in design.stairs] == [kind] * (storeys - 1)


def test_a_person_can_walk_up(design):
    low, high = quad_bounds(design)
    for stairs in design.stairs:
        path = stairs.path
        rises = np.diff(path[:, 2])
        assert np.all((rises == 0) | (abs(rises - 0.18) < 0.01))
        assert path[[0, -1], 2] == pytest.approx([stairs.floor_z, stairs.floor_z + stairs.rise])
        for (x, y, z), step in zip(path[1:], np.diff(path, axis=0), strict=True):
            reach = np.where(abs(step[:2]) > 1e-6, 0.05, 0.45)  # 0.9 m across the way
            over = np.all((low[:, :2] - reach < (x, y)) & (high[:, :2] + reach > (x, y)), axis=1)
            assert np.any(over & (abs(low[:, 2] - z) < 1e-6) & (abs(high[:, 2] - z) < 1e-6))
            assert not np.any(over & (high[:, 2] > z + 0.03) & (low[:, 2] < z + 2))


def test_the_well_is_railed_but_for_the_ways_on_and_off(design):
    low, high = quad_bounds(design)
    for stairs in design.stairs:
        waist = stairs.floor_z + stairs.rise + 0.5
        stands = (low[:, 2] < waist) & (high[:, 2] > waist)
        rim = np.linspace(stairs.well, np.roll(stairs.well, -1, axis=0), 30).reshape(-1, 1, 2)
        gaps = np.maximum(low[stands, :2] - rim, rim - high[stands, :2]).max(axis=2).min(axis=1)
        ways = [stairs.landings[1], *(s.landings[0] for s in design.stairs if s is not stairs)]
        unguarded = np.c_[rim[gaps > 0.1, 0], np.full(np.sum(gaps > 0.1), waist)]
        assert np.min([way.distance_to(unguarded) for way in ways], axis=0).max() < 1e-6


def test_each_storey_is_furnished_and_joined_to_clear_landings(design):
    nodes, _ = build_nodes(design)
    by_id = {node.id: node for node in nodes}
    objects = [node for node in nodes if node.level == "object"]
    assert checks.overlapping_objects(nodes) == []
    assert [n.box.center[2] < 2 for n in objects if n.attributes.get("state") == "closed"] == [True]
    for node in objects:
        *_, room, _ = checks.ancestors(node, by_id)
        assert 0 < node.box.center[2] - room.outline[0, 2] < room.box.size[2]
        assert (
            node.box.distance_to(node.extra.get("face", {}).get("center", node.box.center)) < 0.01
        )
    landings = [landing for stairs in design.stairs for landing in stairs.landings]
    for floor_z in {each.room.floor_z for each in design.rooms}:

        def lowered(boxes, z=floor_z):
            moved = [replace(box, center=box.center - (0, 0, z)) for box in boxes]
            return [box for box in moved if 0 < box.center[2] < 2.85]

        here = [replace(n, box=box) for n in nodes[1:] for box in lowered([n.box])]
        doors = lowered(design.doors)
        assert checks.objects_in_doorways(here, doors) == []
        for node in checks.obstacles(here):
            assert all(checks.shared_depth(node.box, box) < 0.002 for box in lowered(landings))
        well = [
            replace(
                objects[0],
                label="well",
                box=Box(np.append(r.mean(0), 1), np.append(r[1] - r[0], 2)),
            )
            for r in design.stairs[0].footprint
        ]
        assert min(checks.walkable_areas([nodes[0], *here, *well], doors, width_m=0.7)) > 0.5


def test_the_splat_has_a_floor_upstairs_with_a_hole_in_it():
    design = design_apartment(2, 1, 2)
    halls = tuple(each for each in design.rooms if each.joinery)
    house = build_apartment(replace(design, rooms=halls), "halls")
    (_, ceiling_m), (floor_m, _) = house.levels
    assert house.scene.extra["storeys"] == [{"floor": 0}, {"floor": floor_m}]
    assert [n.outline[0, 2] for n in house.scene.nodes if n.level == "room"] == [0, floor_m]
    means, well = house.scene.gaussians.means, house.stairs[0].well.astype(np.float32)
    for z in (ceiling_m, floor_m):
        points = means[abs(means[:, 2] - z) < 1e-5, :2][::5].tolist()
        depths = np.array([cv2.pointPolygonTest(well, xy, True) for xy in points])
        assert np.sum(depths < 0) > 500
        assert np.mean(depths > 0.1) < 0.01  # a baluster may be cut at that height


@pytest.mark.parametrize("storeys", [0, 5])
def test_an_impossible_number_of_storeys_is_refused(storeys):
    with pytest.raises(SceneBenchError, match="1 to 4 with --storeys"):
        design_apartment(0, 4, storeys)
