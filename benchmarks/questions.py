"""The figures of docs/figures.md.

From the repository's root: python -m benchmarks.questions FOLDER [--samples ../shared/data]
FOLDER holds scenes/ and tours/ of generated apartments, which are made if they are not there.
"""

import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import tyro

from scenebench.io.questions import read_questions
from scenebench.qa_gen.audit.report import audit, check_questions
from scenebench.qa_gen.generate import generate_questions
from scenebench.synth.apartment import synth
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings
from tests.qa_gen import vsi_bench
from tests.qa_gen.spoiling import edited_tour, forgetting, moved_to, twinning, with_wrong_key

FIRST_SEED = 1000  # lower ones were looked at during design
NAMING_TYPES = ("object_size", "absolute_distance", "relative_distance", "relative_direction")


def make_tours(folder, count):
    settings = TourSettings(heights=("mid",), frames=300, overlay="none")
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        scene, tour = (folder / part / f"apartment-{seed}" for part in ("scenes", "tours"))
        if not (tour / "mid" / "video.mp4").exists():
            synth(scene, seed=seed, rooms=4)
            render_trajectories(scene, tour, settings)
        yield tour


def generate(tours, out):
    wall, cpu = time.perf_counter(), time.process_time()
    yields = generate_questions(tours, out, overwrite=True).types
    wall, cpu = (time.perf_counter() - wall) / len(tours), (time.process_time() - cpu) / len(tours)
    questions = read_questions(out)
    print(f"{len(questions)} questions; {cpu:.2f} s of CPU and {wall:.2f} s in all a scene")
    print({name: tally.asked for name, tally in yields.items()})
    return questions


def print_shortcuts(shortcuts):
    for name, figures in shortcuts.items():
        print(
            name, {k: round(v, 3) if isinstance(v, float) else v for k, v in vars(figures).items()}
        )


def flag_counts(questions):
    return Counter(
        flag for finding in check_questions(questions).values() for flag in finding.flags
    )


def plant_faults(questions, tours, scratch):
    planted = {"wrong_key": [], "ambiguous_reference": [], "unseen_evidence": []}
    for tour in tours:
        own = [q for q in questions if q.tour.resolve() == tour.resolve()]
        named = [question for question in own if question.type in NAMING_TYPES]
        twins = edited_tour(
            tour, scratch / f"twins{tour.name}", twinning({q.objects[0] for q in named})
        )
        shown = [question for question in own if question.type != "room_size"]
        hidden = {question.objects[0] for question in shown}
        blind = edited_tour(tour, scratch / f"blind{tour.name}", hidden=hidden)
        planted["wrong_key"] += map(with_wrong_key, own)
        planted["ambiguous_reference"] += [moved_to(question, twins) for question in named]
        planted["unseen_evidence"] += [replace(moved_to(q, blind), evidence={}) for q in shown]
    for flag, spoiled in planted.items():
        print(f"planted {flag}: {flag_counts(spoiled)[flag]} of {len(spoiled)} found")


def forget_attributes(tours, scratch):
    copies = {
        edited_tour(t, scratch / t.name, forgetting(0.15, seed)): t for seed, t in enumerate(tours)
    }
    questions = generate(list(copies), scratch / "forgotten.jsonl")
    judged = [moved_to(q, copies[scratch / q.tour.name]) for q in questions]
    print(
        "with 15% of attributes deleted, flags (all are stale by design):",
        dict(flag_counts(judged)),
    )


def main(folder: Path, /, count: int = 50, samples: Path | None = None) -> None:
    tours = list(make_tours(folder, count))
    questions = generate(tours, folder / "questions.jsonl")
    print(dict(Counter(question.type for question in questions)))
    print(dict(Counter(question.difficulty for question in questions)))
    print(
        "answerable at", dict(Counter(b for question in questions for b in question.frame_budgets))
    )
    cpu = time.process_time()
    result = audit(folder / "questions.jsonl")
    print(f"audit, {time.process_time() - cpu:.0f} s of CPU:", result.summary()["counts"])
    print_shortcuts(result.shortcuts)
    with tempfile.TemporaryDirectory() as scratch:
        plant_faults(questions, tours[:6], Path(scratch))
        forget_attributes(tours[:6], Path(scratch))
    for route in vsi_bench.ROUTES if samples else ():
        print(route, vsi_bench.agreement(samples / "scoring" / "vsibench_scannetpp", route))


if __name__ == "__main__":
    tyro.cli(main)
