"""Inputs are edited, replaced and renamed between stages. No wrong key may get through."""

import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

import scenebench as sb
from scenebench.cli.main import scenebench
from scenebench.core.errors import OutdatedError, SceneBenchError
from scenebench.io.provenance import edited_scale
from scenebench.io.questions import read_questions, write_questions
from scenebench.io.scenes import read_scene
from scenebench.io.splats.ply import write_ply
from scenebench.io.verdicts import Verdicts, content_digest, reviewed_questions
from scenebench.qa_gen.audit.report import check_questions
from scenebench.tours.folder import open_tour
from tests.io.dataset_folders import edit_json

SETTINGS = sb.TourSettings(heights=("mid",), size=(320, 240), frames=40, overlay="none")
FEW = sb.QuestionSettings(amount=0.2)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two flats of one name, each with its tour, and questions on the first."""
    folder = tmp_path_factory.mktemp("chain")
    for name, seed in (("work", 3), ("other", 4)):
        scene = sb.synth(folder / name / "scene", seed=seed, rooms=1)
        edit_json(scene.path / "scene.json", lambda scene: scene.update(name="flat"))
        sb.render_trajectories(scene, folder / name / "tours/flat", SETTINGS)
    sb.generate_questions(folder / "work/tours/flat", folder / "work/q.jsonl", FEW)
    return folder


@pytest.fixture
def work(made, tmp_path):
    return shutil.copytree(made / "work", tmp_path / "work")


def edit_scene(work, change):
    edit_json(work / "scene/scene.json", change)


def objects(scene):
    return [node for node in scene["nodes"] if node["level"] == "object"]


def rescale(work, other, rng):
    edit_scene(work, lambda scene: scene.update(metres_per_unit=rng.choice([0.7, 1.4])))


def turn_over(work, other, rng):
    edit_scene(work, lambda scene: scene.update(up="-z"))


def relabel(work, other, rng):
    def swap(scene):
        labels = [node["label"] for node in objects(scene)]
        for node in rng.sample(objects(scene), 10):
            node["label"] = rng.choice(labels)

    edit_scene(work, swap)


def repaint(work, other, rng):
    edit_scene(work, lambda s: [n.update(attributes={"color": "pink"}) for n in objects(s)[::2]])


def regenerate_scene(work, other, rng):
    shutil.copytree(other / "scene", work / "scene", dirs_exist_ok=True)


def replace_video(work, other, rng):
    shutil.copy(other / "tours/flat/mid/video.mp4", work / "tours/flat/mid/video.mp4")


def replace_scene_and_tour(work, other, rng):
    shutil.copytree(other, work, dirs_exist_ok=True)


def reword_description(work, other, rng):
    edit_scene(work, lambda scene: objects(scene)[0].update(description="Rather nice."))


def resave(work, other, rng):
    path = work / "scene/scene.json"
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_text(text, "utf-8-sig", newline="\r\n")


HARMFUL = [rescale, turn_over, relabel, repaint, regenerate_scene, replace_video]
HARMFUL += [replace_scene_and_tour]
HARMLESS = [reword_description, resave]


def export(questions, out):
    sb.export(questions, "csv", out, sb.ExportSettings(test_share=1), overwrite=True)
    return read_questions(out / "questions.csv")


@pytest.mark.parametrize("change", HARMFUL)
def test_every_stage_refuses_a_set_whose_inputs_have_changed(change, made, work):
    sb.evaluate(work / "q.jsonl", work / "before", "prior")
    change(work, made / "other", random.Random(0))
    audit = sb.audit(work / "q.jsonl")
    assert not audit.passed and audit["right"] == 0
    for stage in (
        lambda: export(work / "q.jsonl", work / "export"),
        lambda: sb.evaluate(work / "q.jsonl", work / "after", "prior"),
        lambda: sb.score(work / "before"),
    ):
        with pytest.raises(OutdatedError, match=r"scenebench questions TOURS --out .* --overwrite"):
            stage()
    assert not (work / "export").exists()


@pytest.mark.parametrize("change", [turn_over, regenerate_scene, replace_video])
def test_no_questions_are_written_on_a_tour_of_something_else(change, made, work):
    change(work, made / "other", random.Random(0))
    with pytest.raises(OutdatedError, match=r"render-trajectories .* --overwrite"):
        sb.generate_questions(work / "tours/flat", work / "new.jsonl")


@pytest.mark.parametrize("change", HARMLESS)
def test_what_no_key_rests_on_may_change(change, work):
    change(work, None, None)
    assert len(export(work / "q.jsonl", work / "export")) == len(read_questions(work / "q.jsonl"))


def test_a_set_is_used_where_its_scene_is_absent(made, work):
    shutil.rmtree(work / "scene")
    edit_json(work / "tours/flat/tour.json", lambda tour: tour.update(scene="gone"))
    assert sb.evaluate(work / "q.jsonl", work / "run", "prior").is_complete


@pytest.mark.usefixtures("in_this_process")
def test_a_batch_follows_the_scene_and_its_newest_scale_wins(work):
    edit_json(work / "tours/flat/tour.json", lambda tour: tour["settings"].update(scale=1.0))
    words = ["questions", str(work / "tours"), "--out", str(work / "b.jsonl"), "--overwrite"]
    words += ["--types", "object_size", "--preset", "training"]
    assert scenebench([*words, "--workers", "1"]) == 0
    edit_scene(work, lambda scene: scene.update(metres_per_unit=2))
    assert scenebench([*words, "--workers", "1"]) == 0
    sides = {node.id: node.box.size.max() for node in read_scene(work / "scene").nodes if node.box}
    sizes = [q for q in read_questions(work / "b.jsonl") if q.type == "object_size"]
    assert sizes and all(q.answer == round(200 * sides[q.objects[0]]) for q in sizes)


def test_an_estimated_scale_gives_way_to_the_users(work):
    edit_scene(work, lambda scene: scene.update(metres_per_unit=2, scale_source="estimated"))
    placement = open_tour(work / "tours/flat").scene().placement
    assert (placement.metres_per_unit, placement.scale_source) == (2, "estimated")
    assert edited_scale(work / "tours/flat") == 2
    edit_json(work / "tours/flat/tour.json", lambda tour: tour["settings"].update(scale=1.0))
    assert open_tour(work / "tours/flat").scene().placement.metres_per_unit == 1
    assert edited_scale(work / "tours/flat") is None


@pytest.mark.parametrize("seed", range(4))
def test_no_wrong_key_gets_past_the_audit_or_into_an_export(seed, made, work):
    """The truth is the audit's own geometry on the files as they are, without fingerprints."""
    rng, path, exported = random.Random(seed), work / "q.jsonl", 0
    for step in range(4):
        for change in rng.sample(HARMFUL + HARMLESS * 3, rng.randint(0, 2)) if step else ():
            if change is not resave or not step % 2:
                change(work, made / "other", rng)
        if rng.random() < 0.3:
            path = path.rename(work / f"renamed-{step}.jsonl")
        try:
            if rng.random() < 0.5:
                sb.generate_questions(work / "tours/flat", path, FEW, overwrite=True)
            shipped = export(path, work / "export")
        except OutdatedError:
            assert step
            shutil.copytree(made / "work/scene", work / "scene", dirs_exist_ok=True)
            shutil.copytree(made / "work/tours", work / "tours", dirs_exist_ok=True)
            continue
        exported += 1
        bare = [replace(q, extra={"frames": q.extra.get("frames")}) for q in read_questions(path)]
        assert all(finding.is_right for finding in check_questions(bare).values())
        assert [q.answer for q in shipped] == [q.answer for q in bare]
        source = made / ("work", "other")[is_other(work, made)] / "tours/flat/mid/video.mp4"
        assert shipped[0].video.read_bytes() == source.read_bytes()
        assert np.allclose(read_scene(work / "scene").up, (0, 0, 1))
    assert exported


def is_other(work, made):
    return (work / "scene/scene.ply").read_bytes() == (made / "other/scene/scene.ply").read_bytes()


def test_a_doubtful_up_holds_back_what_depends_on_it(work):
    def types():
        written = sb.generate_questions(work / "tours/flat", work / "q.jsonl", overwrite=True)
        return {question.type for question in written.questions}, written.questions

    edit_scene(work, lambda scene: scene.update(doubted_up=[0, 0, 1]))
    asked, questions = types()
    assert "relative_direction" not in asked and "absolute_distance" in asked
    assert not any(" on the " in q.question for q in questions if q.kind != "point")
    edit_scene(work, lambda scene: scene.pop("doubted_up"))
    assert "relative_direction" in types()[0]


def test_verdicts_follow_a_renamed_set(work):
    first, second, *_ = questions = read_questions(work / "q.jsonl")
    journal = Verdicts(work / "q.jsonl").journal
    journal.append("me", {"id": first.id, "digest": content_digest(first), "verdict": "reject"})
    journal.append("me", {"id": second.id, "verdict": "reject"})  # as if by hand
    (work / "q.jsonl").rename(work / "final.jsonl")
    assert list(reviewed_questions(work / "final.jsonl")) == questions[2:]
    write_questions(work / "q.jsonl", [replace(second, question="Another set's?")])
    assert second in reviewed_questions(work / "final.jsonl")


def test_scenes_with_a_trainers_file_name_are_told_apart(made, tmp_path):
    gaussians = read_scene(made / "work/scene").gaussians[:50]
    names = {
        "home/scene.ply": "home",
        "office/scene.ply": "office",
        "attic/point_cloud/iteration_30000/point_cloud.ply": "attic",
        "home/kitchen.ply": "kitchen",
    }
    for file, name in names.items():
        write_ply(tmp_path / file, gaussians)
        assert read_scene(tmp_path / file).name == name
    tours = [made / name / "tours/flat" for name in ("work", "other")]
    with pytest.raises(SceneBenchError, match="is named 'flat', as is another scene"):
        sb.generate_questions(tours, tmp_path / "q.jsonl", sb.QuestionSettings(types="existence"))


@pytest.mark.parametrize("entry", ["scene", "scene/scene.json", "scene/scene.ply", "tours", "."])
def test_a_scene_is_excluded_by_any_path_to_it(entry, work):
    settings = sb.ExportSettings(exclude_scenes=[work / entry])
    with pytest.raises(SceneBenchError, match="in an excluded scene"):
        sb.export(work / "q.jsonl", "llava", work / "export", settings)


def test_overwriting_one_height_keeps_the_others(made, work):
    tour, small = work / "tours/flat", replace(SETTINGS, heights=("floor",), frames=2)
    video = (tour / "mid/video.mp4").read_bytes()
    sb.render_trajectories(work / "scene", tour, small, overwrite=True)
    assert (tour / "mid/video.mp4").read_bytes() == video
    assert sb.audit(work / "q.jsonl").passed
    with pytest.raises(SceneBenchError, match="holds a video with frames 40, not 2"):
        sb.render_trajectories(work / "scene", tour, replace(small, heights=("mid",)))
    sb.render_trajectories(made / "other/scene", tour, small, overwrite=True)
    assert (tour / "mid.earlier-1/video.mp4").read_bytes() == video
    assert sb.open_tour(tour).videos() == ["floor"]
