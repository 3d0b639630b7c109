"""Runs of known skill, made up without any model."""

import os
import random

from scenebench.core.files import write_json
from scenebench.core.questions import Question, Reply, answer_text
from scenebench.io.questions import write_replies

DIRECTIONS = ("left", "right", "back")
REASON = "Someone reads here, since a lamp stands beside the armchair and the books."
TYPES = (
    ("existence", "attribute_existence", "yes_no"),
    ("existence", "attribute_existence", "yes_no"),
    ("spatial", "absolute_distance", "number"),
    ("spatial", "object_count", "number"),
    ("spatial", "relative_direction", "choice"),
    ("reasoning", "functional_inference", "text"),
    ("reasoning", "narrative_synthesis", "text"),
)


def questions(scenes, each, **fields):
    rng = random.Random(0)
    for scene in range(scenes):
        for number in range(each):
            family, type, kind = TYPES[number % len(TYPES)]
            is_length = type == "absolute_distance"
            keys = {
                "yes_no": rng.choice(["yes", "no"]),
                "number": round(rng.uniform(0.5, 6), 1) if is_length else float(rng.randint(2, 5)),
                "choice": rng.choice("ABC"),
                "text": REASON,
            }
            yield Question(
                f"flat-{scene}/{number:04}",
                kind,
                f"A made-up question about the red chair and the striped sofa, number {number}?",
                keys[kind],
                options=DIRECTIONS if kind == "choice" else (),
                unit="m" if is_length else None,
                scene=f"flat-{scene}",
                dataset=("InteriorGS", "ScanNet++")[scene % 2],
                family=family,
                type=type,
                evidence={"7": (number % 4,)},
                attribute_kind=rng.choice(["color", "material", "pattern", "text"]),
                depth=rng.randint(2, 6),
                source="google/gemini-3-flash" if kind == "text" else "rule",
                **fields,
            )


def replies(asked, skill, seed=0, **fields):
    rng = random.Random(seed)
    for question in asked:
        wrong = {"yes_no": rng.choice(["yes", "no"]), "choice": rng.choice("ABC"), "number": "3"}
        guess = wrong.get(question.kind, "The room is used for sleeping, as there is a lamp.")
        yield Reply(question.id, answer_text(question) if rng.random() < skill else guess, **fields)


def write_run(folder, questions_path, answers, agent="video", model="openai/test", **fields):
    write_replies(folder / "replies.jsonl", answers)
    record = {"format": "scenebench.run/1", "questions": os.path.relpath(questions_path, folder)}
    write_json(folder / "run.json", record | {"agent": agent, "model": model, **fields})
    return folder
