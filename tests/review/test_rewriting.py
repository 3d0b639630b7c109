"""Generated sets through corrections and rewrites. The audit is the judge of what is sound."""

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from random import Random

import pytest

from scenebench.core.errors import OutputExistsError
from scenebench.io.corrections import Corrections
from scenebench.io.questions import read_questions
from scenebench.io.verdicts import Verdicts, content_digest
from scenebench.qa_gen.audit.report import audit, check_questions
from scenebench.qa_gen.generate import generate_questions
from scenebench.review import auditing
from scenebench.tours.folder import open_tour
from tests.io.dataset_folders import edit_json
from tests.review.conftest import START_AUDIT, tours_of
from tests.review.furnished import SETTINGS, THINGS
from tests.review.serving import Client, Refused
from tests.review.test_verdicts import SAMPLES


def standings(path):
    verdicts = Verdicts(path)
    return {question.id: verdicts.standing(question) for question in read_questions(path)}


def rewrite(path, settings=SETTINGS, tours=None):
    return generate_questions(tours or tours_of(path), path, settings, overwrite=True)


def flagged(questions):
    return {id for id, finding in check_questions(list(questions)).items() if finding.flags}


def most_named(questions):
    return Counter(id for q in questions if q.unit for id in q.objects).most_common(1)[0][0]


def assert_no_repeats_or_leaks(path):
    for tour in tours_of(path):
        labels = {node.id: node.label for node in open_tour(tour).scene().objects}
        own = [question for question in read_questions(path) if question.tour == tour]
        own = [q for q in own if labels.keys() >= set(q.objects)]  # the rejected may be outdated
        topics = Counter((q.type, frozenset(q.objects), q.attribute_kind) for q in own)
        assert max(topics.values()) == 1
        live = [q for q in own if q.type and not Verdicts(path).history(q)]
        kinds = [
            {labels[id] for q in live if q.type in types for id in q.objects}
            for types in (["existence"], ["object_count"], SETTINGS.types[2:])
        ]
        assert sum(map(len, kinds)) == len(set.union(*kinds))


def test_a_rewrite_replaces_only_the_stale_and_keeps_the_keys_even(serve, two_scenes):
    client, before = serve(two_scenes), read_questions(two_scenes)
    thing = most_named(q for q in before if q.scene == "first")
    lengths = [q for q in before if q.unit and thing not in q.evidence]
    for question in before[::2]:
        client.decide(question.id, "accept")
    for question in lengths[::3]:
        client.decide(question.id, "reject")
    client.decide(lengths[1].id, "edit", answer=lengths[1].answer + 1)
    written = two_scenes.read_bytes()
    generate_questions(tours_of(two_scenes), two_scenes, SETTINGS)
    assert two_scenes.read_bytes() == written

    client.post("scene/correct", question=before[0].id, action="change", id=thing, label="drum")
    judged, broken = standings(two_scenes), flagged(before)
    rejected = {question.id for question in lengths[::3]}
    with pytest.raises(OutputExistsError):
        generate_questions(tours_of(two_scenes), two_scenes, SETTINGS)
    counts, after = rewrite(two_scenes).types, standings(two_scenes)
    assert broken and judged.keys() - after.keys() == broken - rejected
    assert all(after[id].verdict == judged[id].verdict for id in after.keys() & judged.keys())
    assert after[lengths[1].id].question.answer == lengths[1].answer + 1
    assert {id for id in after if after[id].status in ("rejected", "stale")} == rejected
    assert sum(tally.asked for tally in counts.values()) == len(after)

    new = [after[id].question for id in after.keys() - judged.keys()]
    assert 2 * len(new) > len(broken) and {question.scene for question in new} == {"first"}
    keys = [
        Counter((q.answer, len(q.options)) for q in questions if q.type == "relative_direction")
        for questions in (new, [q for q in before if q.id in broken])
    ]
    assert keys[0] <= keys[1]
    assert [id for id, one in audit(two_scenes).findings.items() if one.flags] == [lengths[1].id]
    assert_no_repeats_or_leaks(two_scenes)
    written = two_scenes.read_bytes()
    assert rewrite(two_scenes).path.read_bytes() == written


def test_verdicts_outlast_other_settings_other_tours_and_edits_of_the_scenes_file(
    serve, two_scenes
):
    client, before = serve(two_scenes), read_questions(two_scenes)
    thing = most_named(q for q in before if q.scene == "first")
    for question in before[::3]:
        client.decide(question.id, "accept" if question.unit else "reject")
    edit_json(
        two_scenes.parent / "first/scene/scene.json",
        lambda scene: [n.update(label="drum") for n in scene["nodes"] if n["id"] == thing],
    )
    rewrite(two_scenes, replace(SETTINGS, seed=1), tours_of(two_scenes)[:1])
    after = standings(two_scenes)
    gone = {q.id for q in before[::3] if q.unit and q.scene == "first" and thing in q.evidence}
    assert {id for id in after if after[id].verdict} == {q.id for q in before[::3]} - gone
    assert len(after.keys() - {q.id for q in before}) > 10 and audit(two_scenes).passed
    assert_no_repeats_or_leaks(two_scenes)


def test_a_scale_from_review_gives_lengths_and_the_pages_audit_follows(
    serve, two_scenes, monkeypatch
):
    edit_json(
        two_scenes.parent / "first/scene/scene.json", lambda s: s.update(scale_source="assumed")
    )
    tour = tours_of(two_scenes)[0]
    edit_json(tour / "tour.json", lambda fields: fields.update(scale_source="assumed"))
    before = rewrite(two_scenes, tours=[tour]).questions
    assert not any(question.unit for question in before)
    client = serve(two_scenes)
    client.decide(before[0].id, "accept")
    client.post("scene/correct", question=before[0].id, action="scale", id="n0", metres=1.6)
    after = rewrite(two_scenes, tours=[tour]).questions
    assert {q.id for q in after} > {q.id for q in before}
    length = next(question for question in after if question.unit)
    (x0, y0), (x1, y1) = (THINGS[int(id[1:])][2:] for id in length.objects)
    gap = complex(max(abs(x0 - x1) - 0.4, 0), max(abs(y0 - y1) - 0.4, 0))
    assert length.answer == pytest.approx(2 * abs(gap), abs=0.051)

    # The page follows the new file, and the audit's own process finds a key that is then spoiled.
    client.decide(length.id, "edit", answer=length.answer + 1)
    monkeypatch.setattr(auditing.Auditor, "start", START_AUDIT)
    monkeypatch.setattr(auditing, "_IDLE_S", 0)
    assert client.post("scene/check", question=length.id) == {"stale": 0}
    assert [row["id"] for row in client.get("verify/view", flag="wrong_key")["rows"]] == [length.id]


def test_counts_that_wait_for_review_give_way_once_categories_are_complete(serve, two_scenes):
    edit_json(
        two_scenes.parent / "first/scene/scene.json",
        lambda scene: [node.update(labelled_by="a model") for node in scene["nodes"]],
    )
    counts = replace(SETTINGS, types=("object_count",), amount=0.2, preset="training")
    tours, client = tours_of(two_scenes)[:1], serve(two_scenes)
    before = rewrite(two_scenes, counts, tours).questions
    assert all(question.needs_review for question in before)
    client.decide(before[0].id, "accept")
    unasked = {"n0", "n3", "n6", "n9"} - {id for question in before for id in question.objects}
    for id in unasked:
        client.post("scene/correct", question=before[0].id, action="complete", id=id)
    after = rewrite(two_scenes, counts, tours).questions
    assert standings(two_scenes)[before[0].id].status == "accepted"
    assert any(unasked & set(q.objects) and not q.needs_review for q in after)


def test_a_question_that_only_a_verdict_has_saved_is_stale_again_without_it(serve, two_scenes):
    client, before = serve(two_scenes), read_questions(two_scenes)
    length = next(question for question in before if question.unit)
    client.post("scene/correct", question=length.id, action="delete", id=length.objects[0])
    client.decide(length.id, "accept")
    rewrite(two_scenes)
    assert standings(two_scenes)[length.id].status == "accepted"
    client.post("verify/undo")
    assert standings(two_scenes)[length.id].status == "stale"


def test_the_audit_settles_a_set_that_was_not_open(two_scenes):
    questions = read_questions(two_scenes)
    entry = {"action": "change", "id": most_named(questions[:30]), "description": "Dusty."}
    Corrections(tours_of(two_scenes)[0]).append("tester", entry)
    assert "stale" in {standing.status for standing in standings(two_scenes).values()}
    assert len(audit(two_scenes).findings) == len(questions)
    shutil.rmtree(two_scenes.parent / "first/scene")
    assert "stale" not in {standing.status for standing in standings(two_scenes).values()}


def test_the_first_version_of_the_rechecks_still_opens(tmp_path):
    """The name is of a question's content and its corrections, and must never change."""
    folder = shutil.copytree(SAMPLES, tmp_path / "review")
    found = {"sound": ["7b279afe46b71e34"], "stale": {"fb00441b6f34da2f": "it is blue"}}
    line = {"format": "scenebench.recheck/1", "entry": "x1", "by": "audit", **found}
    (folder / "tour/rechecks.jsonl").write_text(json.dumps(line))
    now = standings(folder / "questions.jsonl")
    assert (now["lamp"].status, now["rug"].stale_because) == ("accepted", "it is blue")


@dataclass
class Act:
    """Something that the server has said is saved."""

    by: str
    about: tuple  # a question's id and digest, or a scene and an object
    value: object  # a verdict with the key that it leaves, or a label
    is_undone: bool = False


class Sitting:
    """Two reviewers, whose pages may be out of date, and a ledger of what each was told."""

    def __init__(self, path, serve, rng):
        self.path, self.serve, self.rng = path, serve, rng
        self.verdicts, self.labels, self.pages, self.scenes = [], [], {}, {}
        self.tally = Counter()
        self.restart()
        self.watched = rng.sample([q.id for q in read_questions(path) if q.unit], 6)

    def restart(self, person=None):
        self.addresses = {name: self.serve(self.path).address for name in ("ann", "bob")}

    def client(self, person):
        return Client(self.addresses[person], self.rng.choice([person, person.title()]))

    def standing_acts(self, acts, about):
        return [act for act in acts if act.about == about and not act.is_undone]

    def judge(self, person):
        present = {question.id for question in read_questions(self.path)}
        id = self.rng.choice([id for id in self.watched if id in present] or sorted(present))
        if (person, id) not in self.pages or self.rng.random() < 0.5:
            self.pages[person, id] = self.client(person).question(id)
        shown, verdict = self.pages[person, id], self.rng.choice(["accept", "edit", "reject"])
        changes = (
            {"answer": round(shown["answer"] + 0.5, 1)}
            if verdict == "edit" and shown["unit"]
            else {}
        )
        earlier = self.standing_acts(self.verdicts, about := (id, shown["digest"]))
        self.client(person).decide(id, verdict, shown, **changes)
        if earlier:  # so it must have been made in sight of the last key, and of any rejection
            was_rejected, key = earlier[-1].value
            assert key == shown["answer"]
            assert not was_rejected or verdict == "reject" or shown["status"] == "rejected"
        key = changes.get("answer", shown["answer"])
        self.verdicts.append(Act(person, about, (verdict == "reject", key)))

    def undo_verdict(self, person):
        undone = self.client(person).post("verify/undo")
        present = {(q.id, content_digest(q)) for q in read_questions(self.path)}
        own = [
            a for a in self.verdicts if a.by == person and a.about in present and not a.is_undone
        ]
        assert undone["id"] == own[-1].about[0]
        is_last = self.standing_acts(self.verdicts, own[-1].about)[-1] is own[-1]
        assert is_last == (undone["stands"] is None)
        own[-1].is_undone = True

    def _scene(self):
        scene = self.rng.choice(["first", "first", "second"])
        return scene, next(q.id for q in read_questions(self.path) if q.scene == scene)

    def relabel(self, person):
        (scene, question), client = self._scene(), self.client(person)
        if (person, scene) not in self.scenes or self.rng.random() < 0.4:
            seen = [act for act in self.labels if not act.is_undone]
            self.scenes[person, scene] = client.get("scene/view", question=question)["stamp"], seen
        (stamp, seen), id = self.scenes[person, scene], self.rng.choice(["n3", "n8", "n12"])
        label = self.rng.choice(["drum", "chair", "ladder", "box"])
        client.post(
            "scene/correct", question=question, after=stamp, action="change", id=id, label=label
        )
        theirs = [act for act in self.standing_acts(self.labels, (scene, id)) if act.by != person]
        assert all(any(act is one for one in seen) for act in theirs)
        self.labels.append(Act(person, (scene, id), label))

    def undo_label(self, person):
        scene, question = self._scene()
        self.client(person).post("scene/undo", question=question)
        own = [a for a in self.labels if a.by == person and a.about[0] == scene and not a.is_undone]
        own[-1].is_undone = True

    def rewrite(self, person):
        before = standings(self.path)
        unsound = flagged(one.question for one in before.values() if one.status != "rejected")
        rewrite(self.path)
        after = standings(self.path)
        assert before.keys() - after.keys() <= unsound
        assert not flagged(one.question for one in after.values() if one.status == "unreviewed")
        assert "stale" not in {one.status for one in after.values()}
        assert_no_repeats_or_leaks(self.path)

    def check(self, with_labels):
        """Compare the ledger with the files, as a fresh reader finds them."""
        verdicts = Verdicts(self.path)
        for original in read_questions(self.path):
            question, status, verdict, _ = verdicts.standing(original)
            acts = self.standing_acts(self.verdicts, (original.id, content_digest(original)))
            assert bool(verdict) == bool(acts)
            assert not acts or acts[-1].value == (status == "rejected", question.answer)
        for tour in tours_of(self.path) * with_labels:
            labels = {f"n{number}": thing[0] for number, thing in enumerate(THINGS)}
            acts = (a for a in self.labels if a.about[0] == tour.parent.name and not a.is_undone)
            labels |= {act.about[1]: act.value for act in acts}
            assert {node.id: node.label for node in open_tour(tour).scene().objects} == labels

    def run(self, steps):
        acts = [self.judge] * 9 + [self.undo_verdict, self.relabel] * 3 + [self.undo_label] * 2
        acts = [*self.rng.choices(acts, k=steps), *[self.rewrite, self.restart] * (steps // 25)]
        for act in [*self.rng.sample(acts, len(acts)), self.rewrite]:
            try:
                act(self.rng.choice(["ann", "bob"]))
                self.tally[act.__name__] += 1
            except Refused as refusal:
                assert str(refusal).startswith("409") or "to undo" in str(refusal)
                self.tally["refused"] += 1
            self.check(act not in (self.judge, self.undo_verdict))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCENEBENCH_REVIEW_SEEDS", "1"))))
def test_two_reviewers_lose_no_acknowledged_action(serve, two_scenes, seed):
    sitting = Sitting(two_scenes, serve, Random(seed))
    sitting.run(100 if seed else 45)
    print(sitting.tally)
    assert len(sitting.tally) == 7
