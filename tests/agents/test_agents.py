import gc
import io
import json
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scenebench.agents import think3d
from scenebench.agents.inputs import load_samples, samples_for
from scenebench.agents.registry import AGENTS, open_agent
from scenebench.agents.settings import AgentSettings
from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import write_json
from scenebench.core.geometry import Box
from scenebench.core.questions import Question
from scenebench.core.scene import Node, StoredScene
from scenebench.io.runs import open_run
from scenebench.renderers.cpu import CpuRenderer
from scenebench.scoring.score import score
from scenebench.tours.folder import open_tour
from scenebench.tours.video import read_frames
from tests.agents.flats import CRATES, HOME_TO_FILE, SECRET, question, run
from tests.agents.pointer import Pointer

SCRIPTS = {
    "cov": ["2, 4", "Action: turn left 90", "Action: overview", "Action: answer", "yes"],
    "think3d": ["Action: global 1 30 60", "Action: ego 2 45 0", "Action: answer", "yes"],
    "surveyor": ["Action: mark a 500 500", "Action: zoom 2", "Action: answer", "yes"],
}
WITH_MODEL = [name for name, entry in AGENTS.items() if not entry.is_baseline]
NO_MODEL = {"model": ""}


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), np.int16)


@pytest.mark.parametrize("agent", WITH_MODEL)
def test_every_agent_answers_without_being_told_and_records_what_it_sent(
    agent, tour, tmp_path, without_open3d
):
    secrets = {"answer": SECRET, "objects": tuple(CRATES), "extra": {"hint": SECRET}}
    asked = [question(tour, kind="text", **secrets)]
    script = SCRIPTS.get(agent, ["yes"])
    summary, [row], requests = run(tmp_path, asked, script, agent=agent, model={"image_side": 96})
    assert summary.is_complete and row["reply"] == "yes"
    assert [step["reply"] for step in row["steps"]] == script
    assert row["input_tokens"] == 10 * len(script)
    assert row.get("frames", []) == ([] if agent in ("blind", "panorama") else [3, 9, 15, 21])
    for step, request in zip(row["steps"], requests, strict=True):
        assert SECRET not in request.text
        assert request.text.endswith(step["prompt"])
        kept = [(tmp_path / "run" / name).read_bytes() for name in step["pictures"]]
        assert request.pictures[len(request.pictures) - len(kept) :] == kept
    assert bool(requests[-1].pictures) == (agent != "blind")
    assert ("Final answer:" in requests[-1].text) == (agent == "video-cot")
    notes = " ".join(open_run(tmp_path / "run").notes)
    assert ("rendered" in notes) == (agent in ("think3d", "surveyor"))


@pytest.mark.real_model
@pytest.mark.parametrize("agent", WITH_MODEL)
def test_every_agent_finishes_with_a_real_model(agent, tour, tmp_path, without_open3d):
    model = {"model": "hf/HuggingFaceTB/SmolVLM-256M-Instruct", "image_side": 128, "max_tokens": 16}
    summary, [row], _ = run(tmp_path, [question(tour)], agent=agent, model=model, frames=2, steps=2)
    assert summary.is_complete and row["reply"]


def reachable(*roots):
    """Every value that attributes, containers and closures lead to."""
    found, left = {}, list(roots)
    while left:
        value = left.pop()
        if id(value) in found or isinstance(value, type | types.ModuleType):
            continue
        found[id(value)] = value
        if isinstance(value, types.FunctionType):
            left += value.__closure__ or ()
        elif isinstance(value, np.ndarray):
            left.append(value.base)
        elif type(value).__name__ != "ManagedModel":  # its HTTP client leads to all of Python
            left += gc.get_referents(value)
    return list(found.values())


def snoop(episode, footage, camera):
    found = reachable(episode, footage, camera)
    leaks = [v for v in found if isinstance(v, Question | Node | Box | StoredScene)]
    leaks += [v for v in found if isinstance(v, str) and SECRET in v]
    leaks += [v for v in found if isinstance(v, Path) and v.suffix != ".txt"]
    count = len(camera.world.gaussians)
    arrays = [v for v in found if isinstance(v, np.ndarray) and v.shape == (count,)]
    assert arrays, "the walk must get as far as the Gaussians"
    leaks += [array for array in arrays if array.dtype.kind == "i"]
    [frame] = camera.world._renderer.render(camera.world.in_file(camera.lens()), ids=True)
    return repr(leaks + frame.ids[frame.ids >= 0].tolist())


def test_no_key_label_box_or_id_can_be_reached_from_what_an_agent_is_handed(tour, tmp_path):
    asked = [question(tour, kind="text", answer=SECRET, video=tour / "mid" / "video.mp4")]
    _, [row], _ = run(tmp_path, asked, agent=f"{__name__}:snoop")
    assert (row["reply"], row.get("error")) == ("[]", None)


def test_the_newest_picture_is_from_the_recorded_pose(tour, tmp_path):
    script = ["1", "Action: turn left 70", "Action: move backward 50", "Action: fly", "yes"]
    _, [row], requests = run(tmp_path, [question(tour)], script, agent="cov", steps=3)
    renderer = CpuRenderer(open_tour(tour).scene().gaussians)
    poses = np.array([step["world_to_camera"] for step in row["steps"][1:]])
    views = [frame.rgb for frame in renderer.render(Cameras.from_fov(poses, 128, 96, 80))]
    for view, request in zip(views, requests[1:], strict=True):
        assert np.abs(pixels(request.pictures[-1]) - view).mean() < 3
    assert np.abs(np.int16(views[0]) - views[1]).mean() > 10
    assert "Blocked" in row["steps"][2]["feedback"] and "Blocked" in requests[3].text
    # The malformed action was corrected and spent the last step, so the answer was demanded.
    assert "Nothing was done" in requests[4].text and requests[4].text.endswith("yes or no.")


def test_pointing_at_the_right_pixels_measures_distances_and_directions(tour, tmp_path):
    low, high = (np.array(corners) for corners in zip(*CRATES.values(), strict=True))
    asked, quarters = [], ("front-left", "front-right", "back-left", "back-right")

    def ask(objects, **fields):
        objects = tuple(f"{SECRET}-{n}" for n in objects)
        asked.append(question(tour, len(asked), objects=objects, **fields))

    for a, b in [(0, 1), (1, 2), (2, 0), (0, 3)]:
        gap = np.linalg.norm(np.maximum(0, np.maximum(low[a] - high[b], low[b] - high[a])))
        ask((a, b), type="absolute_distance", kind="number", unit="m", answer=float(gap))
    for trio, key in [((0, 2, 1), "A"), ((0, 1, 2), "B"), ((1, 0, 3), "C"), ((2, 0, 3), "D")]:
        ask(trio, type="relative_direction", kind="choice", options=quarters, answer=key)
    _, _, requests = run(tmp_path, asked, Pointer(tour, asked), agent="surveyor", view_width=200)
    metrics = score(tmp_path / "run").metrics
    assert metrics["mra"] >= 0.9 and metrics["accuracy"] == 1
    assert max(request.text.count("The map, as it is now") for request in requests) == 1


def test_the_surveyor_is_told_what_is_wrong_with_a_measurement(tour, tmp_path):
    script = ["distance a b", "mark a 0.5 0.5", "mark a 500 1200", "mark a 1000 1000"]
    script += ["bearing a a a", "view 9", "yes"]
    _, [row], _ = run(tmp_path, [question(tour)], script, agent="surveyor", steps=6)
    expected = ["not a mark", "not from 0 to 1", "DOWN must", "Marked a", "same spot", "1 to 4"]
    for step, words in zip(row["steps"][:-1], expected, strict=True):
        assert words in step["feedback"]


@pytest.mark.parametrize("ids", [False, True])
def test_the_video_is_clean_unless_the_run_is_labelled_as_assisted(ids, tour, tmp_path):
    videos = [tour / "mid" / name for name in ("video.mp4", "video_ids.mp4")]
    asked = [question(tour, video=videos[not ids])]
    _, [row], [request] = run(tmp_path, asked, ids=ids, frames="all")
    sent = np.array([pixels(picture) for picture in request.pictures])
    errors = [np.abs(sent - list(read_frames(video, range(24)))).mean() for video in videos]
    assert np.argmin(errors) == ids and row["frames"] == list(range(24))
    assert any("assisted" in note for note in open_run(tmp_path / "run").notes) == ids


def test_video_takes_an_image_a_bare_video_or_neither_but_an_explorer_says_so(tour, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side, as phones do
    Image.new("RGB", (40, 20)).save(tmp_path / "phone.jpg", exif=exif)
    Image.new("RGBA", (20, 20)).save(tmp_path / "clear.png")
    (tmp_path / "walk.mp4").write_bytes((tour / "mid" / "video.mp4").read_bytes())
    asked = [
        question(None, 0, image=tmp_path / "phone.jpg"),
        question(tour, 1, image=tmp_path / "clear.png"),
        question(None, 2, video=tmp_path / "walk.mp4"),
        question(None, 3),
    ]
    _, rows, _ = run(tmp_path, asked)
    assert [row.get("pictures", 0) for row in rows] == [1, 1, 4, 0]
    phone, clear = (
        pixels((tmp_path / "run" / row["steps"][0]["pictures"][0]).read_bytes()) for row in rows[:2]
    )
    assert phone.shape == (40, 20, 3) and clear.min() == 255
    with pytest.raises(SceneBenchError, match='q/0 has no "tour"'):
        run(tmp_path, asked, pytest.fail, agent="cov", overwrite=True)


@pytest.mark.parametrize("agent", ["random", "prior"])
def test_a_baseline_is_named_as_one_and_gives_readable_answers(agent, tmp_path):
    kinds = [
        {"kind": "choice", "options": ("p", "q", "r"), "answer": "C"},
        {"kind": "number", "unit": "cm", "answer": 30.0},
        {"kind": "number", "answer": 3.0},
        {"kind": "point", "answer": (1.0, 2.0)},
        {},
    ]
    asked = [question(None, n, **kinds[n % 5]) for n in range(50)]
    _, rows, requests = run(tmp_path, asked, agent=agent, model=NO_MODEL)
    assert not requests and "baseline" in open_run(tmp_path / "run").notes[0]
    assert all(row["parsed"] is not None for row in score(tmp_path / "run").question_rows())
    assert len({row["reply"] for row in rows[::5]}) == {"random": 3, "prior": 1}[agent]
    assert run(tmp_path, asked, agent=agent, model=NO_MODEL, overwrite=True)[1] == rows
    reseeded = run(tmp_path, asked, agent=agent, model=NO_MODEL | {"seed": 1}, overwrite=True)[1]
    assert (reseeded == rows) == (agent == "prior")


def test_the_agent_and_the_model_in_the_manual_run(tour, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()
    [code] = re.findall(r"```python\n(# mine\.py.*?)```", manual, re.S)
    (mine := tmp_path / "mine.py").write_text(code)
    model = {"model": f"{mine}:Counter"}
    _, [row], _ = run(tmp_path, [question(tour)], agent=f"{mine}:look_around", model=model)
    assert "4 PIL images" in row["reply"] and "world_to_camera" in row["steps"][0]


def test_think3d_without_open3d_names_the_extra(tour, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(SceneBenchError, match=r"scenebench\[think3d\]"):
        run(tmp_path, [question(tour)], pytest.fail, agent="think3d")


def test_a_camera_keeps_to_the_map_that_its_tour_was_planned_on(tour, tmp_path):
    image = np.zeros((60, 130), np.uint8)
    image[4:36, 4:76] = 254  # the upper left of the first room
    Image.fromarray(image).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.05\norigin: [1.5, -1, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    manifest = json.loads((tour / "tour.json").read_text())
    write_json(tmp_path / "tour.json", manifest | {"occupancy": "map.yaml"})
    agent = open_agent(AgentSettings("panorama", backend="cpu"))
    (loaded,) = load_samples(samples_for([question(tmp_path).task()], agent, tmp_path), agent)
    world_to_home = (loaded.world.placement.file_to_world @ HOME_TO_FILE).inverse()
    spots = world_to_home.apply(loaded.world.graph.points)[:, :2]
    assert ((spots >= (0.2, 1.2)) & (spots <= (3.8, 2.8))).all()


def test_a_run_resumes_after_a_prompt_is_added_but_not_after_one_changes(tmp_path):
    run(tmp_path, [question()], agent="blind")
    record = json.loads((path := tmp_path / "run/run.json").read_text())
    del record["prompts"]["prompt_agent_call_digest"]
    write_json(path, record)
    _, rows, requests = run(tmp_path, [question(), question(number=1)], agent="blind")
    assert (len(rows), len(requests)) == (2, 1)
    record["prompts"]["prompt_answer_standard_digest"] = "another"
    write_json(path, record)
    with pytest.raises(SceneBenchError, match="a different prompt answer standard"):
        run(tmp_path, [question()], agent="blind")


def test_a_missing_system_library_is_not_blamed_on_the_extra(monkeypatch):
    def fail(name):
        raise ImportError("libusb-1.0.so.0: cannot open shared object file: No such file")

    monkeypatch.setattr(think3d.importlib, "import_module", fail)
    with pytest.raises(SceneBenchError, match=r"apt-get install libusb-1\.0-0"):
        think3d._open3d()
