import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scenebench.core.errors import SceneBenchError
from scenebench.io.scene_json import write_scene
from scenebench.io.scenes import read_scene
from tests.io.dataset_folders import edit_json, surface_cloud, thing, write_json
from tests.io.encoders import ply_bytes, ply_columns

TURN = [[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
DOCUMENT = {
    "format": "scenebench.scene/1",
    "name": "квартира 7",
    "splat": "scene.ply",
    "instances": "instances.npy",
    "up": "+z",
    "metres_per_unit": 1.0,
    "scale_source": "dataset",
    "surveyor": {"tool": "tape"},
    "nodes": [
        {
            "id": "017",
            "level": "object",
            "parent": "r",
            "label": "chair",
            "description": "A red chair.",
            "attributes": {"color": "red", "lit": False},
            "box": {"center": [1, 2, 1.45], "size": [0.4, 0.8, 0.9], "rotation": TURN, "fit": 0.9},
            "price": 40,
        },
        {
            "id": "r",
            "level": "room",
            "parent": None,
            "label": "hall",
            "outline": [[0, 0, 0], [3, 0, 0], [3, 3, 0]],
        },
        {"id": "4", "level": "object", "parent": "r", "label": "ghost"},
    ],
}


@pytest.fixture
def folder(tmp_path):
    """100 Gaussians on the chair, the first of them unusable, then 100 elsewhere."""
    things = [thing("", "", (1, 2, 1.45), (0.8, 0.4, 0.9)), thing("", "", (3, 3, 1), (1, 1, 1))]
    columns = ply_columns(surface_cloud(things, each=100))
    columns["x"][0] = np.nan
    (tmp_path / "scene.ply").write_bytes(ply_bytes({"vertex": columns}))
    np.save(tmp_path / "instances.npy", np.repeat([0, 2], 100))
    write_json(tmp_path / "scene.json", DOCUMENT)
    return tmp_path


def test_a_scene_is_read_as_written(folder):
    scene = read_scene(folder)
    assert (scene.name, scene.up, scene.scale_source) == ("квартира 7", (0, 0, 1), "dataset")
    assert [(n.id, n.parent) for n in scene.nodes] == [("017", "r"), ("r", None), ("4", "r")]
    assert_allclose(np.ptp(scene.nodes[0].box.corners(), axis=0), [0.8, 0.4, 0.9])
    assert scene.dropped == 1
    assert scene.instances.tolist() == [0] * 99 + [2] * 100
    assert scene.instances.dtype == np.int32


def test_writing_keeps_every_field_and_is_repeatable(folder):
    for name in "ab":
        write_scene(folder / name, read_scene(folder / "scene.json"))
    assert json.loads((folder / "a/scene.json").read_text(encoding="utf-8")) == DOCUMENT
    assert read_scene(folder / "a").instances.tolist() == [0] * 99 + [2] * 100
    for path in (folder / "a").iterdir():
        assert path.read_bytes() == (folder / "b" / path.name).read_bytes()


def test_without_an_array_instances_come_from_the_boxes(folder):
    edit_json(folder / "scene.json", lambda scene: scene.pop("up") and scene.pop("instances"))
    assert read_scene(folder).instances.tolist() == [0] * 99 + [-1] * 100


def test_a_file_as_people_type_it(folder):
    box = {
        "center": ["1", 2, 1.45],
        "size": [1, 1, 1],
        "rotation": [[0.71, 0.71, 0], [0.71, -0.71, 0], [0, 0, 1]],
    }
    nodes = [
        {"ID": 17, "Level": "Object ", "label": "chair", "Parent": 2.0, "box": box},
        {"id": "2", "level": "room", "parent": ""},
    ]
    document = {"splat": ".\\scene.ply", "Up": "Z", "metresPerUnit": "1", "nodes": nodes}
    (folder / "mine.json").write_text(json.dumps(document), encoding="utf-16")
    scene = read_scene(folder / "mine.json", antialiased=True)
    chair = scene.nodes[0]
    assert (chair.id, chair.level, chair.parent, chair.extra) == ("17", "object", "2", {})
    assert np.linalg.det(chair.box.rotation) == pytest.approx(1)
    assert (scene.up, scene.metres_per_unit, scene.scale_source) == ((0, 0, 1), 1, "user")
    assert scene.gaussians.antialiased


def test_comments_trailing_commas_and_stray_characters(folder):
    text = r"""
    // typed by hand
    {"splat": "scene.ply", "name": "a // b, ] \"#", /* two
     lines */ "nodes": [{"id": "1", "level": "object.", "label": "red\u00a0\tchair\u0000",}, // last
    ]}"""
    (folder / "scene.json").write_text(text)
    scene = read_scene(folder)
    assert (scene.name, scene.nodes[0].label) == ('a // b, ] "#', "red chair")


def node(index, **changes):
    return lambda scene: scene["nodes"][index].update(changes)


def box(**changes):
    return lambda scene: scene["nodes"][0]["box"].update(changes)


CHAIN = [
    {"id": str(i), "level": "group", "parent": str(i + 1) if i < 99 else None} for i in range(100)
]


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("duplicate id '017'", node(2, id="017")),
        ("parent 'g3' of node '4' does not exist", node(2, parent="g3")),
        ("cycle, '017' -> 'r' -> '017'", node(1, parent="017")),
        ("cycle, '4' -> '4'", node(2, parent="4")),
        ("limit of 64", lambda scene: scene.update(nodes=CHAIN)),
        ("nowhere near the splat.*x 1000 to", box(center=[1000.4, 2000, 450])),
        ("node '4'.*scene, room, area, group, object", node(2, level="thing")),
        ("node '4'.*\"label\" is missing", node(2, label=None)),
        (r'nodes\[2\]: "id" is missing', node(2, id=None)),
        ("node '017'.*negative size", box(size=[1, -1, 1])),
        ("node '017'.*not perpendicular", box(rotation=np.ones((3, 3)).tolist())),
        ("node '017'.*list of 3 numbers", box(center=[1, 2])),
        ("scenebench.scene/2", lambda scene: scene.update(format="scenebench.scene/2")),
        ("not a direction", lambda scene: scene.update(up="north")),
        ("above zero", lambda scene: scene.update(metres_per_unit=0)),
        ("absent.ply", lambda scene: scene.update(splat="absent.ply")),
    ],
)
def test_the_message_names_the_cause(folder, cause, change):
    edit_json(folder / "scene.json", change)
    with pytest.raises(SceneBenchError, match=f"scene.json.*{cause}"):
        read_scene(folder)


@pytest.mark.parametrize(
    ("cause", "array"),
    [
        ("has 200 rows", np.zeros(199, "i4")),
        ("float64", np.zeros(200)),
        ("there are 3 nodes", np.full(200, 17)),
        ("not a .npy", np.array([{}] * 200)),
    ],
)
def test_a_faulty_instance_array(folder, cause, array):
    np.save(folder / "instances.npy", array)
    with pytest.raises(SceneBenchError, match=f"instances.npy.*{cause}"):
        read_scene(folder)


def test_empty_boxes_among_the_gaussians_are_only_doubted(folder, caplog):
    edit_json(folder / "scene.json", box(center=[2, 2.5, 1], size=[0.1, 0.1, 0.1]))
    read_scene(folder)
    assert "hold no Gaussians" in caplog.text


def test_a_bare_splat_states_nothing(folder):
    scene = read_scene(folder / "scene.ply")
    assert (scene.format, scene.up, scene.metres_per_unit, scene.nodes) == ("ply", None, None, ())
    with pytest.raises(SceneBenchError, match="no labels to attach"):
        read_scene(folder / "scene.ply", splat=folder / "scene.ply")
