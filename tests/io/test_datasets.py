import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.transform import Rotation

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import look_along
from scenebench.core.scene import Capture
from scenebench.io.scene_json import write_scene
from scenebench.io.scenes import read_scene
from scenebench.synth.apartment import generate_apartment
from tests.io import apartments
from tests.io.dataset_folders import (
    ROOMS,
    SHELL,
    THINGS,
    edit_json,
    surface_cloud,
    write_interiorgs,
    write_iphone,
    write_json,
    write_scannetpp,
)
from tests.io.encoders import ply_bytes, ply_columns

P = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
EYES = np.c_[np.linspace(1, 2, 25), np.full(25, 3), np.full(25, 1.5)]
WORLD_TO_CAMERA = look_along(EYES, np.tile([1, 0.2, -0.3], (25, 1)))
K = np.array([[50, 0, 33], [0, 51, 24], [0, 0, 1]])


@pytest.fixture(autouse=True)
def few_gaussians(monkeypatch):
    monkeypatch.setattr("scenebench.io.meshes._BUDGET", 50_000)


@pytest.fixture
def interiorgs(tmp_path):
    return write_interiorgs(tmp_path / "0001_839920")


@pytest.fixture
def scannetpp(tmp_path):
    return write_scannetpp(tmp_path / "0a5c013435")


@pytest.fixture
def filmed(scannetpp):
    write_iphone(scannetpp, np.linalg.inv(WORLD_TO_CAMERA), K, np.zeros((26, 48, 64, 3), "u1"))
    return scannetpp


def objects(scene):
    return {node.id: node for node in scene.nodes if node.level == "object"}


def assert_has_boxes(scene, things, tolerance=1e-4):
    found = objects(scene)
    assert [(n.id, n.label) for n in found.values()] == [(t.id, t.label) for t in things]
    for item in things:
        box = found[item.id].box
        expected = item.at(2 * np.argwhere(np.ones((2, 2, 2))) - 1)
        gaps = np.linalg.norm(box.corners()[:, None] - expected, axis=2)
        assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < tolerance
        assert np.linalg.det(box.rotation) == pytest.approx(1)


def cell_at(floor_map, x, y):
    return tuple(np.rint(floor_map.cell_to_map.inverse().apply([x, y, 0])[:2]).astype(int))


@pytest.mark.parametrize("dataset", ["interiorgs", "scannetpp"])
def test_a_dataset_loads_with_five_levels(dataset, request, tmp_path, caplog):
    scene = read_scene(request.getfixturevalue(dataset))
    assert not caplog.text
    assert (scene.format, scene.up, scene.metres_per_unit) == (dataset, (0, 0, 1), 1)
    assert_has_boxes(scene, THINGS)
    assert_allclose(objects(scene)["13"].box.size, [0.45, 0.5, 0.9], atol=1e-4)
    by_id, chain = {node.id: node for node in scene.nodes}, [objects(scene)["15"]]
    while chain[-1].parent:
        chain.append(by_id[chain[-1].parent])
    assert [node.label for node in chain[:5]] == [
        "cup",
        "tray",
        "dining_table",
        "dining table group",
        "dining area",
    ]
    assert [node.level for node in chain[2:]] == ["object", "group", "area", "room", "scene"]
    # Each Gaussian lies on its object, and the floor and wall belong to none.
    for index, item in enumerate(THINGS):
        own = scene.gaussians.means[scene.instances == index]
        assert len(own) > 10
        assert item.holds(own, 0.02).all()
    assert (scene.instances[scene.gaussians.means[:, 2] < -0.0005] == -1).all()
    write_scene(tmp_path / "copy", scene)
    assert_has_boxes(read_scene(tmp_path / "copy"), THINGS)


def test_one_apartment_loads_to_the_same_boxes_from_both(tmp_path):
    apartment = generate_apartment(seed=3, rooms=2)
    first = read_scene(apartments.as_interiorgs(tmp_path / "a", apartment))
    second = read_scene(apartments.as_scannetpp(tmp_path / "b", apartment))
    things = list(apartments.objects_of(apartment).values())
    assert_has_boxes(first, things, 0.0005)
    assert_has_boxes(second, things, 0.0005)


@pytest.mark.parametrize("y_sign", [1, -1])
def test_interiorgs_rooms(interiorgs, y_sign):
    rooms = [{"profile": (np.array(room) * [1, y_sign]).tolist()} for room in ROOMS]
    rooms[0]["room_type"] = "Living and Dining Room"
    edit_json(interiorgs / "structure.json", lambda structure: structure.update(rooms=rooms))
    scene = read_scene(interiorgs)
    living, bedroom = (node for node in scene.nodes if node.level == "room")
    assert (scene.name, living.label, bedroom.label) == (
        "0001_839920",
        "Living and Dining Room",
        "bedroom",
    )
    assert_allclose(living.outline, np.pad(ROOMS[0], ((0, 0), (0, 1))))
    assert_allclose(bedroom.box.size, [3.8, 4, 2.8])


@pytest.mark.parametrize("absent", [(), ("upper", "lower")])
def test_interiorgs_floor_map(interiorgs, absent):
    edit_json(interiorgs / "occupancy.json", lambda meta: [meta.pop(key) for key in absent])
    floor_map = read_scene(interiorgs).floor_map
    # The bed's corner is at (7, 2.8).
    assert floor_map.occupied[cell_at(floor_map, 7.01, 2.81)]
    for x, y in [(6.99, 2.81), (7.01, 2.79), (5.1, 2.5), (4.8, 6.8)]:
        assert floor_map.free[cell_at(floor_map, x, y)]
    for outdoors in [(1, 6.5), (7, 6), (-0.7, 3)]:
        assert not (floor_map.free | floor_map.occupied)[cell_at(floor_map, *outdoors)]
    assert ndimage.label(floor_map.free)[1] == 1


def test_interiorgs_with_only_labels_and_a_splat(interiorgs):
    for name in ("structure.json", "occupancy.png"):
        (interiorgs / name).unlink()
    (interiorgs / "3dgs_compressed.ply").rename(interiorgs / "unpacked.ply")
    scene = read_scene(interiorgs)
    (room,) = (node for node in scene.nodes if node.level == "room")
    assert (room.label, room.outline, scene.floor_map) == ("room", None, None)


def test_flat_and_tilted_interiorgs_boxes(tmp_path):
    tilt = Rotation.from_euler("xyz", [10, 20, 30], degrees=True).as_matrix()
    things = [
        *THINGS[3:],
        replace(THINGS[0], axes=tilt),
        replace(THINGS[1], size=np.array([1, 0.5, 0])),
        replace(THINGS[2], size=np.array([1, 0, 0.5]), axes=THINGS[1].axes),
    ]
    assert_has_boxes(read_scene(write_interiorgs(tmp_path, things)), things)


def test_a_vocabulary_of_ones_own(scannetpp, tmp_path):
    (tmp_path / "mine.yaml").write_text("ignore: [window, couch]\nkeep: [wall]")
    labels = {
        n.label for n in objects(read_scene(scannetpp, vocabulary=tmp_path / "mine.yaml")).values()
    }
    assert {t.label for t in THINGS} ^ labels == {"window", "Multi person sofa", "wall"}


def shift_corners(labels):
    for entry in labels:
        for corner in entry.get("bounding_box", []):
            corner["x"] += 500


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("duplicate id '7'", lambda labels: labels[3].update(ins_id=7)),
        (r'entry\[3\]: "ins_id" is missing', lambda labels: labels[3].pop("ins_id")),
        ("ins_id '8'.*8x3", lambda labels: labels[3]["bounding_box"].pop()),
        ("ins_id '8'.*\"z\" is missing", lambda labels: labels[3]["bounding_box"][0].pop("z")),
        ("ins_id '8'.*do not form a box", lambda labels: labels[3]["bounding_box"][0].update(x=9)),
        ("expected an object", lambda labels: labels.append("chair")),
        ("nowhere near", shift_corners),
    ],
)
def test_broken_interiorgs_labels(interiorgs, cause, change):
    edit_json(interiorgs / "labels.json", change)
    with pytest.raises(SceneBenchError, match=f"labels.json.*{cause}"):
        read_scene(interiorgs)


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("duplicate id '7'", lambda groups: groups[1].update(objectId=7)),
        ("objectId '8'.*centroid", lambda groups: groups[1]["obb"].pop("centroid")),
        (
            "objectId '8'.*perpendicular",
            lambda groups: groups[1]["obb"].update(normalizedAxes=[0] * 9),
        ),
        ("nowhere near", lambda groups: [g["obb"].update(centroid=[99, 0, 0]) for g in groups]),
    ],
)
def test_broken_scannetpp_labels(scannetpp, cause, change):
    edit_json(scannetpp / "scans/segments_anno.json", lambda anno: change(anno["segGroups"]))
    with pytest.raises(SceneBenchError, match=f"segments_anno.json.*{cause}"):
        read_scene(scannetpp)


def test_a_cut_off_label_file(interiorgs):
    path = interiorgs / "labels.json"
    path.write_text(path.read_text()[:300])
    with pytest.raises(SceneBenchError, match=r"labels\.json: not valid JSON at line 1"):
        read_scene(interiorgs)


def test_segments_label_the_mesh_and_boxes_stand_in_for_them(scannetpp, caplog):
    def sofa_underside(scene):
        return ((scene.instances == 0) & (scene.gaussians.means[:, 2] < 1e-4)).sum()

    assert sofa_underside(read_scene(scannetpp)) > 100  # boxes would take it for the floor
    edit_json(scannetpp / "scans/segments.json", lambda file: file["segIndices"].reverse())
    scene = read_scene(scannetpp)
    assert "only the boxes are used" in caplog.text
    assert sofa_underside(scene) == 0
    assert THINGS[0].holds(scene.gaussians.means[scene.instances == 0], 0.02).all()


def test_a_scannetpp_scene_without_annotations_or_mesh(scannetpp):
    (scannetpp / "scans/segments_anno.json").rename(scannetpp / "aside")
    scene = read_scene(scannetpp)
    assert (scene.nodes, scene.instances, scene.capture) == ((), None, None)
    (scannetpp / "aside").rename(scannetpp / "scans/segments_anno.json")
    (scannetpp / "scans/mesh_aligned_0.05.ply").unlink()
    with pytest.raises(SceneBenchError, match="--splat"):
        read_scene(scannetpp)


def test_the_capture_is_in_order_from_either_source(filmed):
    capture = read_scene(filmed).capture
    assert (capture.video.name, capture.frames, capture.cameras.fps) == ("rgb.mkv", (0, 10, 20), 6)
    assert_allclose(capture.cameras.world_to_camera, WORLD_TO_CAMERA[::10], atol=1e-9)
    assert_allclose(capture.cameras.K[0], K)
    shutil.rmtree(filmed / "iphone/colmap")
    capture = read_scene(filmed).capture
    assert (capture.frames, capture.cameras.fps) == (tuple(range(25)), 60)
    assert_allclose(capture.cameras.world_to_camera, WORLD_TO_CAMERA, atol=1e-9)
    assert (capture.cameras.width, capture.cameras.height) == (64, 48)


def test_intrinsics_follow_a_shrunken_video(filmed):
    shutil.rmtree(filmed / "iphone/colmap")
    recorded = (np.diag([30, 30, 1]) @ K).tolist()
    edit_json(
        filmed / "iphone/pose_intrinsic_imu.json",
        lambda frames: [frame.update(intrinsic=recorded) for frame in frames.values()],
    )
    assert_allclose(read_scene(filmed).capture.cameras.K[0], K)


@pytest.mark.parametrize("name", ["rgb.mkv", "colmap/images.txt", "colmap/cameras.txt"])
def test_a_faulty_capture_is_left_out(filmed, name, caplog):
    (filmed / "iphone" / name).write_text("1 2 3")
    assert read_scene(filmed).capture is None
    assert name in caplog.text


def save_splat(path, rotation, translation=(0, 0, 0), scale=1.0):
    cloud = surface_cloud([*THINGS, *SHELL])
    cloud.means = scale * (cloud.means @ rotation.T + translation)
    path.write_bytes(ply_bytes({"vertex": ply_columns(cloud)}))
    return path


@pytest.mark.parametrize("frame", ["mesh", "transforms", "nerfstudio"])
def test_an_attached_splat_brings_everything_into_its_frame(filmed, tmp_path, frame):
    rotation, translation, scale = np.eye(3) if frame == "mesh" else P, np.zeros(3), 1.0
    if frame == "nerfstudio":
        turn, translation, scale = (
            Rotation.from_rotvec([3, 0.2, 0]).as_matrix(),
            np.array([1, 2, -3]),
            0.25,
        )
        normalise = {"transform": np.c_[turn, translation].tolist(), "scale": scale}
        write_json(tmp_path / "dataparser_transforms.json", normalise)
        rotation = turn @ P
    scene = read_scene(filmed, splat=save_splat(tmp_path / "a.ply", rotation, translation, scale))
    moved = [
        replace(
            t,
            center=scale * (rotation @ t.center + translation),
            size=scale * t.size,
            axes=rotation @ t.axes,
        )
        for t in THINGS
    ]
    assert_has_boxes(scene, moved)
    assert_allclose(scene.up, rotation[:, 2], atol=1e-9)
    assert scene.metres_per_unit == 1 / scale
    assert_allclose(scene.capture.cameras.eyes, scale * (EYES[::10] @ rotation.T + translation))
    assert_array_equal(scene.instances[5 * 1500 : 6 * 1500], 5)  # the cup, not the tray


@pytest.mark.parametrize("shift", [(0.6, 0.6, 0), (0, 0, 0.4), (50, 0, 0)])
def test_a_splat_that_is_out_of_place_is_refused(scannetpp, tmp_path, shift):
    with pytest.raises(SceneBenchError, match=r"a\.ply: not aligned with the boxes"):
        read_scene(scannetpp, splat=save_splat(tmp_path / "a.ply", np.eye(3), shift))


def test_a_dataset_saved_as_scene_json_keeps_its_map(interiorgs, tmp_path):
    scene = read_scene(interiorgs)
    write_scene(tmp_path / "saved", scene)
    before, after = scene.floor_map, read_scene(tmp_path / "saved").floor_map
    assert_array_equal(after.free, before.free)
    assert_array_equal(after.occupied, before.occupied & ~before.free)
    cells = [(0, 0, 0), (7, 3, 0)]
    assert_allclose(after.cell_to_map.apply(cells), before.cell_to_map.apply(cells), atol=1e-9)


def test_a_dataset_saved_as_scene_json_keeps_its_posed_video(scannetpp, tmp_path):
    (tmp_path / "rgb.mkv").write_bytes(b"not decoded here")
    capture = Capture(
        tmp_path / "rgb.mkv", (0, 10), Cameras.from_fov(WORLD_TO_CAMERA[:2], 64, 48, 70)
    )
    write_scene(tmp_path / "saved", replace(read_scene(scannetpp), capture=capture))
    again = read_scene(tmp_path / "saved").capture
    assert (again.video.resolve(), again.frames) == (capture.video, (0, 10))
    assert_allclose(again.cameras.world_to_camera, WORLD_TO_CAMERA[:2], atol=1e-9)
