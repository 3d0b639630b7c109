"""Homes furnished from a library: Sweet Home 3D's files, and meshes with a table."""

import json
import zipfile

import numpy as np
import pytest
import trimesh

import scenebench as sb
from scenebench.cli.main import scenebench
from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import look_along
from scenebench.core.questions import Question
from scenebench.io.furniture.items import LibraryItem
from scenebench.io.scenes import read_scene
from scenebench.jobs.stages import _synth
from scenebench.jobs.state import WorkUnit
from scenebench.renderers.backends import open_renderer
from scenebench.synth.hierarchy import build_nodes, design_apartment
from scenebench.synth.library.depth_maps import VIEWS, DepthMaps
from scenebench.synth.library.library import open_library
from scenebench.synth.library.models import LibraryModel
from tests.io.mesh_rooms import Z_TO_Y, block, chair, legged
from tests.synth import checks

BLUE, RED = (40, 80, 180), (190, 35, 35)
CATALOGUE = """\
name=Test catalogue
license=Creative Commons \\
    Attribution 3.0
name#1=Sofa
model#1=/models/sofa.obj
creator#1=Ren\\u00e9e <b>
width#1=190
depth#1=90
height#1=85
name#2=Tree
category#2=Exterior
model#2=/models/absent.obj
"""


def write_sh3f(path, material="Kd 0.75 0.14 0.14", catalogue=CATALOGUE):
    """A sofa with +Y up and in no unit, green inside its red cover."""
    lines = ["mtllib sofa.mtl"]
    pieces = [("cover", (0, 0, 0), (8, 2, 4)), ("cover", (0, 2, 0), (8, 4, 1))]
    pieces += [("filling", (0.5, y, 0.5), (7.5, y + 0.1, 3.5)) for y in (0.4, 0.8, 1.2)]
    for number, (name, *bounds) in enumerate(pieces):
        box = trimesh.creation.box(bounds=bounds)
        lines += [f"v {x} {y} {z}" for x, y, z in box.vertices] + [f"usemtl {name}"]
        lines += [f"f {a} {b} {c}" for a, b, c in box.faces + 1 + 8 * number]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("PluginFurnitureCatalog.properties", catalogue)
        archive.writestr("models/sofa.obj", "\n".join(lines))
        archive.writestr("models/sofa.mtl", f"newmtl filling\nKd 0 1 0\nnewmtl cover\n{material}\n")
    return path


def write_mesh(path, parts, to_file=Z_TO_Y):
    trimesh.Scene(list(parts)).apply_transform(to_file).export(path)


def only_model(folder):
    library = open_library(folder)
    [thing] = sum(library.stand_ins.values(), library.extras)
    return LibraryModel(thing, thing.label)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_sh3f(folder / "test.sh3f")
    write_mesh(folder / "low.glb", legged(0, 0, 1.0, 0.55, 0.42, BLUE).values())
    write_mesh(folder / "Harp.glb", [block((0, 0, 0), (5, 2, 12), BLUE)])
    (folder / "mine.csv").write_text(
        "Name;File;Height (cm);Creator;License\r\n"
        "Coffee table;low.glb;42;Ann;CC0\r\nHarp;;120,5;;\r\n",
        "utf-8-sig",
    )
    return folder


@pytest.fixture(scope="module")
def home(library, tmp_path_factory):
    out = tmp_path_factory.mktemp("furnished") / "home"
    assert (
        scenebench(["synth", "--out", str(out), "--rooms", "1", "--furniture", str(library)]) == 0
    )
    return read_scene(out)


def test_models_stand_at_their_stated_size_and_own_their_gaussians(home):
    found = {node.label: node for node in home.nodes}
    assert home.gaussians.antialiased
    assert found["sofa"].box.size == pytest.approx((1.9, 0.9, 0.85), abs=1e-3)
    assert found["coffee table"].box.size == pytest.approx((1.0, 0.55, 0.42), abs=1e-3)
    assert found["harp"].box.size == pytest.approx(np.multiply((5, 2, 12), 1.205 / 12), abs=1e-3)
    for node in (found[label] for label in ("sofa", "coffee table", "harp")):
        points = home.gaussians.means[home.instances == home.nodes.index(node)]
        local = (points - node.box.center) @ node.box.rotation
        assert np.ptp(local, axis=0) == pytest.approx(node.box.size, abs=0.02)
        assert node.box.distance_to(points).max() < 0.005
    held = [node for node in home.nodes if node.parent == found["coffee table"].id]
    assert held and [node.box.bottom for node in held] == pytest.approx(
        [found["coffee table"].box.top] * len(held), abs=0.003
    )


def test_a_models_colour_is_what_a_picture_of_it_shows(home):
    index, sofa = next((i, node) for i, node in enumerate(home.nodes) if node.label == "sofa")
    towards = sofa.box.rotation @ (0, 1.5, -1)
    cameras = Cameras.from_fov(look_along([sofa.box.center - towards], [towards]), 96, 72, 80)
    [frame] = open_renderer(home.gaussians, instances=home.instances).render(cameras, ids=True)
    red, green, _ = frame.rgb[frame.ids == index].T.astype(int)
    assert sofa.attributes == {"color": "red"}
    assert len(red) > 1000 and np.mean(red > 2 * green) > 0.9


def test_a_model_darkens_the_floor_at_its_foot(home):
    harp = next(node.box for node in home.nodes if node.label == "harp")
    floor = home.gaussians[(home.instances < 0) & (abs(home.gaussians.means[:, 2]) < 1e-3)]
    gaps, colors = harp.distance_to(floor.means), 0.5 + SH_C0 * floor.sh[:, 0]
    at_foot, beyond = (colors[(gaps > low) & (gaps < low + 0.015)].mean() for low in (0, 0.05))
    assert at_foot < 0.9 * beyond


def test_credits_reach_scene_json_and_the_dataset_card(home, tmp_path):
    credits = {c["model"]: c for c in json.loads((home.path / "scene.json").read_text())["credits"]}
    labels = {node.id: node.label for node in home.nodes}
    assert [labels[id] for id in credits["Sofa"]["objects"]] == ["sofa"]
    settings = sb.TourSettings(heights="mid", frames=2, planning="paper")
    sb.render_trajectories(home.path, tmp_path / "tour", settings, plan_only=True)
    fields = {"tour": tmp_path / "tour", "dataset": home.extra["dataset"]}
    sb.write_questions(tmp_path / "q.jsonl", [Question("1", "yes_no", "Is it?", "yes", **fields)])
    card = (
        sb.export(tmp_path / "q.jsonl", "csv", tmp_path / "out").folder / "README.md"
    ).read_text()
    assert r"| Sofa | Renée \<b\> | Creative Commons Attribution 3.0 | Test catalogue |" in card
    assert "| Coffee table | Ann | CC0 | not stated |" in card
    assert "| Harp | not stated | not stated |" in card
    assert "no third-party assets" not in card


@pytest.mark.parametrize("twin", [False, True])
def test_a_furnished_layout_is_sound(library, twin):
    design = design_apartment(1, 3, twin=twin, library=open_library(library))
    nodes, doors = build_nodes(design)[0], design.doors
    assert not checks.overlapping_objects(nodes) + checks.objects_in_doorways(nodes, doors)
    assert all(checks.walkable_areas(nodes, doors, width_m=0.7))


@pytest.mark.parametrize(
    ("to_file", "table"),
    [
        (Z_TO_Y @ np.diag([100, 100, 100, 1]), "name,height\nchair,0.9"),
        (np.eye(4), "name,width_cm,depth_cm,height_cm\nchair,45,45,90"),
        (np.eye(4), "name,size,up\nchair,900 mm,Z"),
    ],
    ids=["centimetres with y up", "z up, told by its sides", "z up, as stated"],
)
def test_a_mesh_stands_upright_in_any_unit(tmp_path, to_file, table):
    write_mesh(tmp_path / "chair.glb", chair(0, 0, RED).values(), to_file)
    (tmp_path / "list.csv").write_text(table)
    points = only_model(tmp_path).covering.surfels.points
    assert np.ptp(points, axis=0) == pytest.approx((0.45, 0.45, 0.9), abs=0.01)
    assert np.ptp(points[points[:, 2] > 0.5, 1]) < 0.04  # only its back is so high


def test_what_is_hidden_has_no_gaussians_and_the_rest_face_outwards(tmp_path):
    surfels = only_model(write_sh3f(tmp_path / "a.sh3f")).covering.surfels
    red, green = surfels.colors[:, :2].T
    assert (red > green).all()
    # The seat is 0.425 m high, and the back's front is at y = 0.225.
    x, y, z = surfels.points.T
    on_seat = (abs(z - 0.425) < 1e-3) & (y < 0.225)
    assert surfels.areas()[on_seat, 2].sum() == pytest.approx(1.9 * 0.675 * 1.15, rel=0.1)
    assert not ((abs(z - 0.425) < 1e-3) & (abs(y - 0.3375) < 0.06) & (abs(x) < 0.85)).any()


def test_depth_maps_see_what_rays_see():
    mesh = trimesh.util.concatenate(list(chair(0, 0, RED).values()))
    mesh.apply_translation(-mesh.bounds.mean(axis=0) * (1, 1, 0))
    points, faces = trimesh.sample.sample_surface(mesh, 500, seed=0)
    normals = mesh.face_normals[faces]
    seen = DepthMaps(mesh.triangles, mesh.extents).seen(np.float32(points), np.float32(normals))
    view, point = np.nonzero(VIEWS @ normals.T > 0.25)
    is_free = ~mesh.ray.intersects_any((points + 1e-4 * normals)[point], VIEWS[view])
    assert 0.6 < is_free.mean() < 0.9
    assert np.mean((seen[view, point] > 0) == is_free) > 0.95


def test_a_top_of_two_boards_is_one_shelf(tmp_path):
    boards = [
        block((x, 0, 0), (x + 0.6, 0.4, 0.526 + dz), RED) for x, dz in ((0, -1e-5), (0.6, 1e-5))
    ]
    write_mesh(tmp_path / "stand.glb", boards)
    (tmp_path / "list.csv").write_text("name,file,width\ntv stand,stand.glb,1.2")
    [shelf] = only_model(tmp_path).shelves
    assert shelf.size == pytest.approx((1.2, 0.4), abs=0.05)


def test_a_thin_rod_ends_where_its_mesh_does(tmp_path):
    write_mesh(tmp_path / "pole.glb", [block((0, 0, 0), (0.02, 0.02, 1.2), BLUE)])
    (tmp_path / "list.csv").write_text("name,height\npole,1.2")
    surfels = only_model(tmp_path).covering.surfels
    spreads = np.hypot(surfels.along_u[:, 2], surfels.along_v[:, 2])
    assert (surfels.points[:, 2] + 1.2 * spreads).max() < 1.22


@pytest.mark.parametrize(("width", "depth"), [(0.35, 0.003), (0.9, 0.02)])
def test_a_white_case_does_not_show_through_its_black_screen(tmp_path, width, depth):
    half, height = depth / 2, 0.6 * width
    screen = block((0, 0, 0), (width, half, height), (0, 0, 0))
    case = block((0, half, 0), (width, depth, height), (255, 255, 255))
    write_mesh(tmp_path / "tv.glb", [screen, case])
    (tmp_path / "list.csv").write_text(f"name,width,up\ntv,{width},Y")
    ahead = np.array([0.6, 0.8, 0])
    pose = look_along([(0, 0, height / 2) - 3 * width * ahead], [ahead])
    renderer = open_renderer(only_model(tmp_path).covering.surfels.gaussians())
    [frame] = renderer.render(Cameras.from_fov(pose, 64, 64, 8), depth=True)
    assert frame.alpha.mean() > 0.99
    assert frame.rgb.mean() == pytest.approx(34, abs=3)  # the blackest paint reflects 1.2%


@pytest.mark.parametrize(("finish", "gloss"), [("Ks 0 0 0", 0.2), ("Ks .8 .8 .8\nNs 400", 0.8)])
def test_a_black_model_reflects_as_its_material_says(tmp_path, finish, gloss):
    model = only_model(write_sh3f(tmp_path / "a.sh3f", f"Kd 0 0 0\n{finish}"))
    assert np.median(model.covering.gloss) == pytest.approx(gloss, abs=0.01)
    assert model.covering.surfels.colors.min() > 0.1 and model.attributes == {"color": "black"}


def test_a_worker_reads_each_mesh_once_a_run(tmp_path, monkeypatch):
    read, reads, designs = LibraryItem.read_parts, [], []
    monkeypatch.setattr(LibraryItem, "read_parts", lambda item: reads.append(item) or read(item))

    def laid_out(out, *, seed, rooms, furniture, **_):
        designs.append(build_nodes(design_apartment(seed, rooms, library=furniture))[0])

    monkeypatch.setattr("scenebench.synth.apartment.synth", laid_out)
    path = write_sh3f(tmp_path / "a.sh3f")
    for run in ("first", "first", "second"):
        _synth(1, path, run, False, WorkUnit("home", None, tmp_path / "out", 0), None)
    assert all("sofa" in {node.label for node in nodes} for nodes in designs)
    assert len(reads) == 2


def test_a_missing_texture_is_named_and_the_model_is_plain(tmp_path, caplog):
    model = only_model(write_sh3f(tmp_path / "a.sh3f", "Kd 0.15 0.3 0.7\nmap_Kd velvet.jpg"))
    assert model.attributes == {"color": "blue"}
    assert "sofa.obj" in caplog.text and "velvet.jpg" in caplog.text


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name,height\nchair,90", "line 2: its height would be 90 m"),
        ("name,height\nchair,tall", "not a clear length"),
        ("name,colour\nchair,red", "it has no size"),
        ("name,height\nstool,0.5", "no mesh .stool"),
        ("name,height,up\nchair,0.9,x", "up is"),
        ("name,width,depth,height\nchair,2,0.4,0.9", "chair.glb is shaped as"),
        ("name,height\nempty,0.9", "empty.obj: holds no"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(tmp_path, table, cause):
    write_mesh(tmp_path / "chair.glb", chair(0, 0, RED).values())
    (tmp_path / "empty.obj").write_text("v 0 0 0\nv 1 0 0\n")
    (tmp_path / "list.csv").write_text(table)
    with pytest.raises(SceneBenchError, match=cause):
        assert only_model(tmp_path).covering.surfels


def test_a_faulty_library_is_refused_with_the_cause(tmp_path):
    def refused(cause):
        with pytest.raises(SceneBenchError, match=cause):
            sb.synth(tmp_path / "out", furniture=tmp_path)

    refused(r"no \.sh3f file and no CSV")
    path = write_sh3f(tmp_path / "a.sh3f", catalogue=CATALOGUE.replace("width#1=190", ""))
    refused("model 1: its name, size or rotation cannot be read")
    write_sh3f(path, catalogue=CATALOGUE.replace("=Sofa", "=Zeppelin"))
    refused("none of its 1 models is a known thing")
    path.write_bytes(path.read_bytes()[:200])
    refused(r"a\.sh3f")
    assert not (tmp_path / "out").exists()


def test_a_furnished_home_has_more_furniture_and_fuller_tables_than_a_drawn_one(library):
    def counts(library):
        designs = (design_apartment(seed, 3, library=library) for seed in range(3))
        pieces = [piece for design in designs for room in design.rooms for piece in room.pieces]
        tables = [piece for piece in pieces if piece.model.label == "dining table"]
        seats = [piece for piece in pieces if piece.model.label.endswith("chair")]
        return len(seats), sum(piece.holder in tables for piece in pieces) / len(tables)

    (seats, on_a_table), (drawn_seats, on_a_drawn_one) = counts(open_library(library)), counts(None)
    assert seats > 1.3 * drawn_seats and on_a_table > on_a_drawn_one
