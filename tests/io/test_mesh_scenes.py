"""A mesh with named nodes as a labelled scene, against ray casting and the room as it was built."""

import json
import re
import shutil

import numpy as np
import pytest
import trimesh
from trimesh.exchange import gltf

import scenebench as sb
from scenebench.core.errors import SceneBenchError
from scenebench.io.mesh_scenes.names import Meaning, NameReader
from scenebench.io.mesh_scenes.parts import MeshFile
from scenebench.io.mesh_scenes.rooms import Floor, find_rooms
from scenebench.io.mesh_scenes.scene import read_mesh_scene
from scenebench.io.scenes import read_scene
from scenebench.io.vocabulary import read_vocabulary
from scenebench.renderers.backends import open_renderer
from tests.io.mesh_rooms import Z_TO_Y, agreement, block, views, write_room

NAMES = NameReader(read_vocabulary(), {})
LABELS = ["chair", "chair", "dining table", "poster", "thing", "vase", "wardrobe", "window"]


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    return write_room(tmp_path_factory.mktemp("mesh") / "room.glb")


@pytest.fixture
def few_cells(monkeypatch):
    monkeypatch.setattr("scenebench.io.mesh_scenes.cells.BUDGET", 30_000)


def objects(scene):
    return {node.extra["mesh_node"]: node for node in scene.nodes if node.level == "object"}


def labels(scene):
    return sorted(node.label.rstrip(" 0123456789") for node in objects(scene).values())


def test_colours_and_ids_agree_with_ray_casting(tmp_path):
    scene = read_mesh_scene(write_room(tmp_path / "room.glb", np.eye(4)), is_lit=False)
    renderer = open_renderer(scene.gaussians, backend="cpu", instances=scene.instances)
    cameras = views(640, 480)
    psnr, ids = agreement(scene, renderer.render(cameras, ids=True), cameras)
    assert psnr > 25 and ids > 0.98


@pytest.mark.parametrize(
    ("to_file", "up", "metres"),
    [
        (Z_TO_Y, (0, 1, 0), 1),
        (np.diag([100, 100, 100, 1]), (0, 0, 1), 0.01),
        (Z_TO_Y @ np.diag([*[1 / 0.0254] * 3, 1]), (0, 1, 0), 0.0254),
    ],
    ids=["metres", "centimetres with z up", "inches"],
)
def test_objects_boxes_and_the_room(tmp_path, few_cells, to_file, up, metres):
    scene = read_scene(write_room(tmp_path / "room.glb", to_file))
    assert (scene.up, scene.metres_per_unit, labels(scene)) == (up, metres, LABELS)
    found, [kitchen] = objects(scene), [node for node in scene.nodes if node.level == "room"]
    assert found["SM_DiningTable_01"].box.size * metres == pytest.approx((1.4, 0.8, 0.75), 1e-3)
    assert found["Vase"].parent == found["SM_DiningTable_01"].id
    assert [found[f"Chair.00{n}"].attributes["color"] for n in (3, 4)] == ["red", "blue"]
    assert kitchen.label == "kitchen"
    assert sorted(np.ptp(kitchen.outline, axis=0) * metres) == pytest.approx([0, 4, 5], abs=0.02)


@pytest.mark.parametrize(
    ("name", "role", "label"),
    [
        ("SM_DiningChair_01", "object", "dining chair"),
        ("TVStand_LOD0", "object", "tv stand"),
        ("Bed 90x190", "object", "bed"),
        ("Washbasin with cabinet", "object", "washbasin"),
        ("Small round table.002", "object", "table"),
        ("floor_lamp", "object", "floor lamp"),
        ("WallShelf", "object", "wall shelf"),
        ("Floor_Kitchen", "floor", "kitchen"),
        ("wall_north_2", "structure", ""),
        ("Bedroom #2", "room", "bedroom"),
        ("Cube.012", "nameless", ""),
        ("Gramophone", "unknown", "gramophone"),
    ],
)
def test_what_a_name_means(name, role, label):
    assert NAMES.meaning(name) == Meaning(role, label)


@pytest.mark.parametrize(
    ("lineage", "owner"),
    [
        ("Sofa/Cushion", "Sofa"),
        ("Plant/Trunk", "Plant"),
        ("Chair/Cube", "Chair"),
        ("Desk/Laptop", "Laptop"),
        ("Walls/Cube", "Walls"),
        ("Root/Bedroom/Bed", "Bed"),
        ("Gramophone/Cube", "Gramophone"),
    ],
)
def test_parts_stay_with_their_object(lineage, owner):
    [found] = NAMES.owners([tuple((name, name) for name in lineage.split("/"))]).values()
    assert found.name == owner


def test_one_floor_is_cut_into_rooms_at_its_walls():
    corners = np.array([(0, 0, 0), (8, 0, 0), (8, 4, 0), (0, 4, 0)], float)
    wall = np.linspace((3, 0, 2.2), (3, 4, 2.2), 200)
    rooms = find_rooms([Floor(corners[[(0, 1, 2), (0, 2, 3)], :], "")], wall)
    assert sorted(np.ptp(room.outline[:, 0]) for room in rooms) == pytest.approx([3, 5], abs=0.1)


def test_a_table_beside_the_file_names_its_nodes(room, tmp_path, few_cells):
    copy = shutil.copy(room, tmp_path / "room.glb")
    table = tmp_path / "room.csv"
    table.write_text("Name;Label\r\ncube.012;Washing machine\r\nVase;wall\r\n", "utf-8-sig")
    found = labels(read_scene(copy))
    assert "washing machine" in found and not {"thing", "vase"} & set(found)
    table.write_text("name,label\nCube.021,sofa\n")
    with pytest.raises(SceneBenchError, match=r"room\.csv: .*no node named 'Cube\.021'"):
        read_scene(copy)


@pytest.mark.parametrize("mark", ["o", "g"])
def test_an_obj_and_its_missing_texture(tmp_path, few_cells, caplog, mark):
    lines = ["mtllib room.mtl"]
    for number, name in enumerate(["Chair.001", "Chair.002", "Table"]):
        lines.append(f"{mark} {name}")
        for half, material in enumerate(["red", "wood"]):
            low = np.array([number, 0.4 * half, 0])
            box = trimesh.creation.box(bounds=[low, np.add(low, (0.5, 0.4, 0.5))])
            lines += [f"v {x} {y} {z}" for x, y, z in box.vertices] + [f"usemtl {material}"]
            lines += [f"f {a} {b} {c}" for a, b, c in box.faces + 1 + 8 * (2 * number + half)]
    (tmp_path / "room.obj").write_text("\n".join(lines))
    (tmp_path / "room.mtl").write_text("newmtl red\nKd 1 0 0\nnewmtl wood\nmap_Kd oak.png\n")
    scene = read_scene(tmp_path / "room.obj")
    assert labels(scene) == ["chair", "chair", "table"] and scene.up == (0, 1, 0)
    assert objects(scene)["Table"].box.size == pytest.approx((0.5, 0.5, 0.8))
    assert "missing or damaged" in caplog.text and "oak.png" in caplog.text


def test_a_damaged_texture_is_named_as_the_cause(room, tmp_path, few_cells, caplog):
    (tmp_path / "room.glb").write_bytes(room.read_bytes().replace(b"\x89PNG", b"junk"))
    assert labels(read_scene(tmp_path / "room.glb")) == LABELS
    assert "2 of its textures or materials are missing or damaged" in caplog.text


def test_a_mesh_goes_through_tour_questions_and_audit(room, tmp_path, few_cells):
    settings = sb.TourSettings(heights="mid", frames=40, size=(320, 240), overlay="none")
    tour = sb.render_trajectories(room, tmp_path / "tour", settings)
    written = sb.generate_questions(tour, tmp_path / "q.jsonl", sb.QuestionSettings(amount=0.2))
    assert sb.audit(written)["right"] == len(written.questions) > 10
    assert not any(re.search(r"thing \d", question.question) for question in written.questions)


def test_a_tour_of_a_mesh_that_was_read_without_its_names_still_opens(room, tmp_path, monkeypatch):
    monkeypatch.setattr("scenebench.io.meshes._BUDGET", 30_000)
    with monkeypatch.context() as patch:
        patch.setattr("scenebench.io.mesh_scenes.scene._LEAST_NAMED", 99)
        settings = sb.TourSettings(heights="mid", frames=4, planning="paper")
        sb.render_trajectories(room, tmp_path / "tour", settings, plan_only=True)
    assert "mesh_names" not in json.loads((tmp_path / "tour/tour.json").read_text())
    assert not sb.open_tour(tmp_path / "tour").scene().objects


@pytest.mark.parametrize("first", range(8))
@pytest.mark.parametrize("corner", ["{0}", "{1}/1", "{0}/1/1"])
def test_a_concave_face_is_not_filled_in(tmp_path, first, corner):
    """A U of 7 square metres and a dart of 1, from any corner and wound either way."""
    u = np.array([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)])
    lines, count = ["vt 0 0", "vn 0 1 0"], 0
    for shape in (u, u[::-1], np.array([(0, 0), (1, 1), (2, 0), (1, 2)])):
        lines += [f"v {x} 0 {z}" for x, z in np.roll(shape, first, axis=0)]
        count += len(shape)
        lines.append(
            "f " + " ".join(corner.format(count + 1 + n, n) for n in range(-len(shape), 0))
        )
    (tmp_path / "u.obj").write_text("\r\n".join(lines))
    [part] = MeshFile(tmp_path / "u.obj").parts()
    assert trimesh.triangles.area(part.triangles).sum() == pytest.approx(15)


@pytest.mark.parametrize("name", ["panes.glb", "panes.gltf"])
def test_a_material_that_lets_light_through_is_glass(tmp_path, name):
    def transmitting(tree):
        for material, share in zip(tree["materials"], (0.95, 0.1), strict=True):
            material["extensions"] = {"KHR_materials_transmission": {"transmissionFactor": share}}

    scene = trimesh.Scene([block((0, 0, n), (1, 1, n + 1), (99, 99 * n, 0)) for n in range(2)])
    if name.endswith("glb"):
        files = {name: gltf.export_glb(scene, tree_postprocessor=transmitting)}
    else:
        files = gltf.export_gltf(scene, tree_postprocessor=transmitting)
        files[name] = files.pop("model.gltf")
    for file, data in files.items():
        (tmp_path / file).write_bytes(data)
    parts = sorted(MeshFile(tmp_path / name).parts(), key=lambda part: part.triangles.max())
    assert [part.paint.is_glass for part in parts] == [True, False]
