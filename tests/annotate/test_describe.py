import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from scenebench.annotate.portraits import marked
from scenebench.cli.main import scenebench
from scenebench.core.scene import scene_fingerprint
from scenebench.io.scenes import read_scene
from tests.io.dataset_folders import write_interiorgs, write_scannetpp
from tests.model_server import ModelServer, error


def looking(request):
    """A model that takes the colour from the middle of its first picture."""
    if not request.pictures:
        return {"description": f"Holds things, {len(request.text)} in all.", "name": "The Heap"}
    image = Image.open(io.BytesIO(request.pictures[0]))
    rgb = np.array(image.getpixel((image.width // 2, image.height // 2)))
    color = ("red", "green", "blue")[rgb.argmax()] if np.ptp(rgb) > 60 else "black"
    label = re.search(r"the same (.+?) in", request.text)[1]
    return {"description": f"A {color} {label}.", "color": color, "material": "wood", "text": ""}


def run(scene, out, *flags, script=looking):
    """The exit status, and the requests."""
    with ModelServer(script) as server:
        model = ["--model", "openai/test", "--base-url", server.url, "--size", "96"]
        status = scenebench(["describe", *map(str, [scene, "--out", out, *model, *flags])])
    return status, server.requests


def nodes_in(out):
    return {node["id"]: node for node in json.loads((out / "scene.json").read_text())["nodes"]}


@pytest.fixture(scope="module")
def first_run(cellar, tmp_path_factory):
    out = tmp_path_factory.mktemp("first") / "out"
    status, requests = run(cellar, out)
    assert status == 0
    return out, requests


@pytest.fixture
def done(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "out")


def test_objects_are_described_from_their_own_pixels(first_run):
    nodes = nodes_in(first_run[0])
    assert nodes["crate"]["attributes"] == {"color": "red", "material": "wood"}
    assert nodes["vase"]["description"] == "A blue vase."
    assert nodes["vase"]["described_by"] == "openai/test"


def test_what_is_never_seen_is_never_mentioned(first_run):
    out, requests = first_run
    assert not any("ball" in request.text for request in requests)
    assert not {"description", "described_by"} & {*nodes_in(out)["ball"], *nodes_in(out)["lost"]}


def test_views_are_from_inside_the_room_and_differ(first_run):
    record = json.loads(next(first_run[0].glob("views/*crate.json")).read_text())
    poses = np.array([view["world_to_camera"] for view in record["views"]])
    eyes_m = np.linalg.inv(poses)[:, [0, 2, 1], 3] * (0.5, 0.5, -0.5)
    assert len(poses) == 3 and ((eyes_m > 0.1) & (eyes_m < (3.9, 3.4, 2.5))).all()
    assert (poses[:, 2, :3] @ poses[:, 2, :3].T)[np.triu_indices(3, 1)].max() < 0.9


def test_parents_are_written_from_their_children(first_run):
    out, requests = first_run
    nodes = nodes_in(out)
    [outer] = [request.text for request in requests if '"vase group"' in request.text]
    assert f"- heap: {nodes['inner']['description']}" in outer and "A blue vase." in outer
    assert [nodes[id]["label"] for id in ("outer", "area", "room")] == ["heap", "heap", "cellar"]


def test_the_scenes_own_words_stay_unless_asked(cellar, done):
    safe = nodes_in(done)["safe"]
    assert safe["attributes"] == {"material": "metal", "color": "black"}
    assert (safe["description"], safe["described"]) == ("A steel safe.", ["color"])
    _, requests = run(cellar, done, "--replace", "--overwrite")
    assert nodes_in(done)["safe"]["attributes"]["material"] == "wood"
    assert not any(request.pictures for request in requests)


def test_the_splat_is_not_copied(cellar, first_run):
    out = first_run[0]
    assert not [*out.rglob("*.ply"), *out.rglob("*.npy")]
    assert scene_fingerprint(read_scene(out)) == scene_fingerprint(read_scene(cellar))


@pytest.mark.parametrize(("write", "copies"), [(write_interiorgs, 0), (write_scannetpp, 1)])
def test_a_datasets_scene_reads_back_the_same(write, copies, tmp_path):
    source, out = tmp_path / "source", tmp_path / "out"
    source.mkdir()
    write(source)
    assert run(source, out, "--stages", "scene")[0] == 0
    before, after = read_scene(source), read_scene(out)
    np.testing.assert_array_equal(before.instances, after.instances)
    np.testing.assert_array_equal(before.gaussians.means, after.gaussians.means)
    assert len(list(out.glob("*.ply"))) == copies


def test_failures_are_left_for_the_next_run(cellar, first_run, done):
    shutil.rmtree(done / "replies")

    def failing(request):
        return error(413) if "same vase" in request.text else looking(request)

    assert run(cellar, done, script=failing)[0] == 1
    assert "description" not in nodes_in(done)["vase"]
    status, requests = run(cellar, done, "--concurrency", "1")
    assert status == 0 and sum(bool(request.pictures) for request in requests) == 1
    assert nodes_in(done) == nodes_in(first_run[0])
    assert run(cellar, done) == (0, [])


def test_one_stage_is_rerun_after_its_prompt_is_edited(cellar, done, capsys):
    before = nodes_in(done)
    (done / "prompts/describe_areas.txt").write_text("Sum up:\n{contents}")
    flags = ("--prompts", done / "prompts", "--stages", "areas")
    assert run(cellar, done, *flags) == (2, [])
    assert "different areas prompt" in capsys.readouterr().err
    _, [request] = run(cellar, done, *flags, "--overwrite")
    assert request.text.startswith("Sum up")
    assert [id for id, node in nodes_in(done).items() if node != before[id]] == ["area"]


def test_nonsense_is_counted_and_not_written(cellar, done, capsys):
    shutil.rmtree(done / "replies")
    run(cellar, done, "--json", "--only", "Crate", "vase", script="crate crate crate")
    objects = json.loads(capsys.readouterr().out)["objects"]
    assert (objects["rejected"], objects["reasons"]) == (2, {"reply: not JSON": 2})
    assert nodes_in(done) == nodes_in(cellar)


def test_mistakes_change_nothing(cellar, done, capsys):
    with (done / "scene.json").open("a") as file:
        file.write("\n")
    for scene, out, flags, message in [
        (cellar, done, [], "has been edited"),
        (cellar, done, ["--seed", "1"], "seed unset, not 1"),
        (cellar, done, ["--only", "piano"], "no object has"),
        (cellar, cellar, ["--overwrite"], "own folder"),
        (cellar / "scene.ply", done, [], "no objects with boxes"),
    ]:
        assert run(scene, out, *flags) == (2, [])
        assert message in capsys.readouterr().err


def test_the_mark_surrounds_the_object_and_covers_none_of_it():
    mask = np.zeros((128, 128), bool)
    mask[40:80, 50:90] = True
    rows, columns = np.nonzero(marked(np.zeros((128, 128, 3), np.uint8), mask).any(axis=2))
    assert not mask[rows, columns].any()
    assert rows.min() < 40 < 80 < rows.max() and columns.min() < 50 < 90 < columns.max()
