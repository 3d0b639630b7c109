"""Ways in which people could lose or misplace work, in real Chromium. Every rating is simulated."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import pytest

from scenebench.core.questions import Question, Reply
from scenebench.io.questions import read_questions, read_replies, write_questions, write_replies
from scenebench.io.verdicts import reviewed_questions, verdicts_path
from scenebench.qa_gen.facts import is_unchecked
from scenebench.review.study_sample import StudyLog
from scenebench.scoring.score import score
from scenebench.tours.folder import open_tour
from scenebench.tours.visibility import read_visibility
from tests.io.dataset_folders import edit_json
from tests.review.conftest import BOX, CHAIR, rows_of, tours_of
from tests.review.furnished import SETTINGS
from tests.review.serving import Client
from tests.review.test_browser import QUICK, enter, expect_question, press
from tests.review.test_rewriting import flagged, rewrite, standings
from tests.review.test_study import many_questions, rate_all

with suppress(ImportError):
    from playwright.sync_api import expect


def told(page):
    return expect(page.get_by_role("status"))


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def nodes_of(tour):
    return {node.id: node for node in open_tour(tour).scene().nodes}


def go_to(page, id):
    page.evaluate("id => location.hash = `#verify?${new URLSearchParams({ id })}`", id)
    expect(page.locator(".about code")).to_have_text(id)


def choose_object(page, id):
    page.locator(f".ground [data-id={id}]").click(force=True)


def sign_in(page, address, name):
    page.goto(address)
    expect(page.get_by_label("Name", exact=True)).to_be_empty()
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    enter(page, name)


def test_the_audit_says_what_is_stale_and_a_rewrite_keeps_the_rest(page, audited, two_scenes):
    settings = replace(SETTINGS, types=("absolute_distance", "which_room"), preset="training")
    before = rewrite(two_scenes, settings).questions
    rooms, lengths = ([q for q in before if bool(q.unit) == has] for has in (False, True))
    doomed = next(q for q in rooms if "kitchen" in str(q.options) and q.scene == "first")
    spared = [q for q in lengths if "kitchen" not in q.question]
    page.goto(audited(two_scenes).address)
    for question, key in ((spared[0], "a"), (spared[1], "r"), (spared[-1], "a"), (doomed, "a")):
        go_to(page, question.id)
        press(page, key)
    go_to(page, doomed.id)
    press(page, "o")
    page.locator(".tree .name.room", has_text="kitchen").click()
    page.get_by_label("Label").fill("library")
    press(page, "Enter")
    wrong = flagged(before)
    told(page).to_contain_text(f"{len(wrong)} questions are stale")
    assert {id for id, one in standings(two_scenes).items() if one.status == "stale"} == wrong
    assert doomed.id in wrong and not flagged(reviewed_questions(two_scenes))
    press(page, "o")
    expect(page.locator(".notices")).to_contain_text("0 rooms could be 'the kitchen'")

    rewrite(two_scenes, settings)
    page.reload()
    expect(page.locator(".legend")).to_have_text("2 accepted1 rejected")
    press(page, "u")  # the last verdict went with its question, so this is the one before
    expect(page.locator(".about code")).to_have_text(spared[-1].id)
    expect(page.locator(".legend")).to_have_text("1 accepted1 rejected")


def test_merged_and_added_objects(page, serve, two_scenes):
    tour = tours_of(two_scenes)[0]
    page.goto(serve(two_scenes).address)
    expect(page.locator(".ground .object")).to_have_count(17)
    choose_object(page, "n16")
    expect(page.get_by_label("Merge into").locator("option").first).to_have_text(
        "black piano, kitchen, 0.4 m away"
    )
    press(page, "m", "Enter")
    expect(page.locator(".log")).to_contain_text("merged the piano into the black piano")

    press(page, "n")
    page.keyboard.type("drum")
    for x, room in ((7, "bedroom"), (2, "kitchen")):
        page.get_by_label("x (m)").fill(str(open_tour(tour).file_to_world.apply([x, 2, 0])[0]))
        press(page, "Enter")
        assert nodes_of(tour)["1"].parent == room
    page.get_by_label("In or on").select_option("bedroom")
    click(page, "Save")
    expect(page.locator(".log li").first).to_contain_text("changed the place of the drum")
    assert nodes_of(tour)["1"].parent == "bedroom"

    lengths = replace(SETTINGS, types=("absolute_distance",), amount=3, preset="training")
    after = rewrite(two_scenes, lengths, [tour]).questions
    assert any("n15" in question.objects for question in after) and not flagged(after)
    assert {question.type for question in after} == {"absolute_distance"}
    seen = [
        open_tour(tour).visibility("mid", scene).to_pylist()
        for scene in (open_tour(tour).original_scene(), open_tour(tour).scene())
    ]
    pixels = [
        sum(row["pixels"] for row in rows if row["id"] in ids)
        for rows, ids in zip(seen, (["n15", "n16"], ["n15"]), strict=True)
    ]
    assert pixels[0] == pixels[1]


def test_no_edit_is_overwritten_or_dropped(page, client, questions):
    tour, other = questions.parent / "tour", Client(client.address, "second")
    page.goto(client.address)
    expect_question(page, "Is there a red chair?")
    press(page, "o")
    page.get_by_label("Label").fill("bench")
    page.get_by_label("Attributes").fill("color: red\npattern: striped")
    theirs = {"label": "throne", "attributes": {"color": "gold"}}
    other.post("scene/correct", question="is", action="change", id=CHAIR, **theirs)
    click(page, "Save")
    told(page).to_contain_text("second changed the label and attributes of the gold throne")
    assert nodes_of(tour)[CHAIR].label == "throne"
    press(page, "Enter")
    chair = nodes_of(tour)[CHAIR]
    assert (chair.label, chair.attributes) == ("bench", {"color": "gold", "pattern": "striped"})
    assert other.post("scene/undo", question="is")["stands"]

    page.get_by_label("Description").fill("Wobbly.")
    for leave in (lambda: press(page, "Escape", "j"), page.get_by_role("link", name="Study").click):
        leave()
        click(page, "Keep editing")
        expect(page.get_by_label("Description")).to_have_value("Wobbly.")
    click(page, "Category complete")
    expect(page.get_by_role("dialog")).to_be_visible()
    press(page, "Enter")
    expect(page.get_by_role("button", name="Category is complete")).to_be_visible()
    assert nodes_of(tour)[CHAIR].description == "Wobbly."
    page.get_by_label("Label").fill("never mind")
    click(page, "Back")
    click(page, "Discard")
    expect(page.get_by_label("Label")).to_be_hidden()

    go_to(page, "far")
    press(page, "e")
    page.get_by_label("Note").fill("Hard to see.")
    press(page, "Escape")
    click(page, "Keep editing")
    other.decide("far", "edit", answer=3.5)
    click(page, "Save and accept")
    expect(page.get_by_role("alert")).to_contain_text("second has just changed this question")
    expect(page.get_by_label("Answer")).to_have_value("3.5")
    press(page, "Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    far = standings(questions)["far"]
    assert (far.question.answer, far.verdict.note) == (3.5, "Hard to see.")
    assert nodes_of(tour)[CHAIR].label == "bench"


def test_a_models_objects_and_rooms_can_be_confirmed(page, client, questions):
    edit_json(
        questions.parent / "scene/scene.json",
        lambda scene: [node.update(labelled_by="a model") for node in scene["nodes"]],
    )
    page.goto(client.address)
    expect_question(page, "Is there a red chair?")
    press(page, "o", "Enter")
    told(page).to_contain_text("Nothing has been changed")
    press(page, "a")
    expect(page.locator(".log")).to_contain_text("confirmed the red chair")
    page.locator(".tree .name.room").click()
    press(page, "c")
    expect(page.get_by_role("button", name="Rooms are complete")).to_be_disabled()
    scene = open_tour(questions.parent / "tour").scene()
    assert [node.id for node in scene.objects if not is_unchecked(node)] == [CHAIR]
    assert scene.stored.extra["complete_categories"] == ["room"]


def test_impossible_input_is_refused_in_plain_words(page, client, questions):
    page.goto(client.address)
    for id, field, typed, refusal in (
        ("many", "Answer", ["-2.5", "2.5", "-2"], "A count is a whole number"),
        ("far", "Answer", ["271"], "That is 271 m, where the key was 2.71 m"),
        ("blind", "Option A", [" Never"], "Two options are the same"),
    ):
        go_to(page, id)
        press(page, "e")
        for text in typed:
            page.get_by_role("alert", include_hidden=True).evaluate("p => p.replaceChildren()")
            page.get_by_label(field).fill(text)
            press(page, "Enter")
            expect(page.get_by_role("alert")).to_contain_text(refusal)
        click(page, "Cancel")
    go_to(page, "is")
    press(page, "o")
    for field, text, refusal in (
        ("True size (m)", "212", "An object of 212 m is too large"),
        ("True size (m)", "21", "That would put the ceiling at"),
        ("Height (m)", "212", "longer than the whole scene"),
        ("Label", "??", "The label needs a letter or a digit."),
    ):
        page.get_by_label(field).fill(text)
        press(page, "Enter")
        told(page).to_contain_text(refusal)
    assert CHAIR not in page.locator("main").inner_text()
    click(page, "Back")
    click(page, "Discard")
    assert not (
        verdicts_path(questions).exists() or (questions.parent / "tour/corrections.jsonl").exists()
    )


def test_a_study_keeps_corrected_ratings_and_earlier_samples(page, client, questions):
    sign_in(page, address := client.guest("study", "").address + "#study", "simulated-1")
    expect(page.locator("main")).to_contain_text("Nothing to rate yet")
    assert questions.parent.name not in page.locator("body").inner_text()
    client.post("study/start", clean=7, controls=0, scenes=1)

    def saved():
        return [
            tuple(own.values())
            for own in StudyLog(questions).latest().ratings["simulated-1"].values()
        ]

    page.get_by_label("Accuracy 2").click()
    page.get_by_label("Relevance 4").dblclick(delay=150)
    expect(page.locator(".tally")).to_contain_text("1 of 7 done")
    expect(page.locator(".scale [aria-pressed=true]")).to_have_count(0)
    press(page, "k")
    page.get_by_label("Relevance 5").click()
    press(page, "j")
    assert saved() == [(2, 5)]
    press(page, "k", "3")
    assert saved() == [(3, 5)]
    press(page, "1")
    assert saved() == [(3, 1)]
    expect(page.locator(".tally")).to_contain_text("No. 2")

    page.reload()
    expect(page.get_by_label("Your name")).to_have_value("simulated-1")
    sign_in(page, address, "SIMULATED-1")  # the next person, as far as the page knows
    expect(page.locator(".tally")).to_contain_text("1 of 7 done")
    rate_all(
        client.guest("study", "simulated-2"), StudyLog(questions).latest().items, lambda _: (1, 1)
    )

    page.goto(f"{client.address}#study?tab=sample")
    expect(page.get_by_label("Clean items")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("already has ratings")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert saved() == [(3, 1)]
    click(page, "Draw a new sample")
    click(page, "Draw a new one")
    expect(page.locator(".tally")).to_contain_text("0 of 7 done")
    click(page, "Sample")
    click(page, "Return to it")
    expect(page.locator(".samples li").last).to_contain_text("8 ratedBeing rated")
    click(page, "Results")
    expect(page.locator("table").last.locator("tbody th")).to_have_text(
        ["simulated-1", "simulated-2Same rating throughout"]
    )


def test_the_guests_of_a_runs_study_stay_in_it(page, serve, tmp_path):
    questions = [Question(f"q{n}", "text", f"Question {n}?", "The key.") for n in range(3)]
    write_questions(path := tmp_path / "questions.jsonl", questions)
    write_replies(tmp_path / "run/replies.jsonl", [Reply(q.id, "A guess.") for q in questions])
    (tmp_path / "run/run.json").write_text('{"questions": "../questions.jsonl"}')
    client = serve(tmp_path / "run")
    for subject in client.get("study/subjects"):
        client.post("study/start", run=subject["run"], clean=3, controls=0, scenes=1)
    address = client.guest("study", "").address  # which is what --only study prints
    for name, place, answer in (
        ("simulated-1", "", "A guess."),
        ("simulated-2", "#study?run=keys", "The key."),
    ):
        sign_in(page, address + place, name)
        page.get_by_role("link", name="Study").click()
        expect(page.locator(".proposed")).to_contain_text(answer)
        press(page, "4", "4")
    logs = (StudyLog(tmp_path / "run/replies.jsonl"), StudyLog(path))
    assert [list(log.latest().ratings) for log in logs] == [["simulated-1"], ["simulated-2"]]


def test_a_double_click_is_one_verdict_or_answer_and_a_short_sitting_is_fair(page, serve, tmp_path):
    asked = [
        replace(q, kind="yes_no", answer="yes", options=(), unit=None, video=None)
        for q in many_questions(3, 20)
    ]
    write_questions(path := tmp_path / "questions.jsonl", asked)
    client = serve(path)
    page.goto(client.address)
    page.get_by_role("button", name="Accept").dblclick(delay=150)
    expect_question(page, "Question 1?")
    assert len(rows_of(verdicts_path(path))) == 1

    sign_in(page, address := client.guest("answer", "").address, "Simulated")
    page.get_by_role("button", name="Yes").dblclick(delay=150)
    expect(page.locator(".tally")).to_contain_text("1 of 60 done")
    sign_in(page, address, "simulated")
    expect(page.locator(".tally")).to_contain_text("1 of 60 done")
    press(page, *"yyyy0")
    (run,) = (tmp_path / "runs").iterdir()
    scenes = {question.id: question.scene for question in asked}
    sitting = Counter(scenes[reply.id] for reply in read_replies(run / "replies.jsonl"))
    assert list(sitting.values()) == [2, 2, 2]
    statuses = Counter(row["status"] for row in score(run, QUICK).question_rows())
    assert statuses == {"read": 5, "refused": 1}


def test_points_marks_twins_storeys_and_distances_are_drawn(page, serve, questions):
    old = {question.id: question for question in read_questions(questions)}
    shot, tour, far = old["../up"].image, old["far"].tour, old["far"]
    edit_json(
        tour / "tour.json", lambda t: t["storeys"].append({"floor": t["storeys"][0]["floor"] + 6})
    )
    (tour / "floor_plan_2.png").write_bytes((tour / "floor_plan.png").read_bytes())
    marks = [{"label": label, "frame": 5, "u": u, "v": 60} for label, u in (("A", 40), ("B", 42))]
    rows = read_visibility(tour / "mid/visibility.parquet").to_pylist()
    seen = [next(row for row in rows if row["id"] == id) for id in (CHAIR, BOX)]
    boxed = [
        {"label": label, "bounds": [row[side] for side in ("left", "top", "right", "bottom")]}
        | {name: row[name] for name in ("frame", "u", "v")}
        for label, row in zip("PQ", seen, strict=True)
    ]
    asked = [
        replace(
            far,
            id="point",
            kind="point",
            answer=(250.0, 500.0),
            unit=None,
            image=shot,
            extra={"region": [200, 400, 300, 600]},
        ),
        replace(far, id="marked", images=(shot, shot), extra={"marks": boxed}),
        replace(
            far,
            id="camera",
            family="camera",
            objects=(),
            evidence={},
            image=shot,
            extra={"frames": [5, 5, 5], "marks": marks},
        ),
        replace(far, id="change", family="change", images=(shot,) * 4),
        replace(far, extra={"pair": "p"}),
        replace(far, id="twin", scene="home-twin", answer=5.0, extra={"pair": "p"}),
    ]
    write_questions(questions, asked)
    client = serve(questions)

    def expect_apart(labels, number):
        expect(labels).to_have_count(number)
        boxes = labels.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
        for a, b in combinations(boxes, 2):
            assert any(
                abs(a[at] - b[at]) >= a[side] - 3 for at, side in (("x", "width"), ("y", "height"))
            )

    page.goto(client.address)
    ring = page.locator(".own circle.point")
    expect(ring).to_have_attribute("cx", "8")  # of 32 pixels
    expect(page.locator(".own .target rect")).to_have_attribute("width", re.compile(r"3\.(2|19)"))
    press(page, "j")
    page.locator("figure", has_text="P").click()
    press(page, "ArrowRight")
    expect(page.locator("dialog figcaption")).to_have_text("Q")
    press(page, "Escape")
    expect(page.locator(".chips button")).to_have_text(["1box (Q)", "2chair (P)"])
    press(page, "2")
    outline = page.locator(".screen g", has_text="chair (P)").locator("rect")
    expect(outline).to_have_attribute("x", str(seen[0]["left"]))
    press(page, "j")
    expect(page.locator("video")).to_be_hidden()
    expect_apart(page.locator(".map .number circle"), 3)
    click(page, "Mark B")
    expect(page.locator(".screen g:has(text:text-is('B')) .spot")).to_have_attribute("cx", "42")
    expect_apart(page.locator(".screen text"), 2)
    press(page, "j")
    expect(page.locator("figcaption")).to_have_text(["First video"] * 2 + ["Second video"] * 2)
    press(page, "j")
    ends = [
        complex(*map(float, end.split(",")))
        for end in page.locator(".map .gap").get_attribute("points").split()
    ]
    assert abs(ends[0] - ends[1]) == pytest.approx(abs(complex(2.6 - 0.7, 2.4 - 0.6)), abs=1e-3)
    expect(page.locator(".ground .object")).to_have_count(4)
    page.get_by_label("Storey 2").click()
    expect(page.locator(".ground .object")).to_have_count(0)
    expect(page.locator(".notices")).to_contain_text("In home-twin the key is 5 m")
    press(page, "t")
    expect(page.locator(".about code")).to_have_text("twin")

    write_questions(questions, asked[:1])
    client.post("study/start", clean=1, controls=0, scenes=1)
    page.get_by_role("link", name="Study").click()
    expect(ring).to_have_attribute("cy", "16")
    page.get_by_role("link", name="Answer").click()
    expect(page.get_by_text("Or click on the picture.")).to_be_visible()
    expect(ring).to_have_count(0)
    page.locator(".own figure").click()
    expect(page.locator(".turn input")).to_have_value(re.compile(r"\((49\d|50\d), (49\d|50\d)\)"))
    press(page, "Enter")
    expect(page.locator(".finished")).to_be_visible()
