"""The dataset card: what an export holds, where it is from, and how to use it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import yaml

from scenebench.core.questions import Question, scene_of
from scenebench.core.scene import CREDITS, LABELLED_WITH, SCALE_ESTIMATE
from scenebench.export.bundle import Bundle, CardNotes, source_of
from scenebench.export.rerender import SCRIPT
from scenebench.export.settings import ExportSettings
from scenebench.io.provenance import tour_manifest
from scenebench.io.verdicts import is_verified

_CREDIT = ("model", "creator", "licence", "source")


def card(bundle: Bundle, notes: CardNotes, settings: ExportSettings) -> str:
    questions, splits = [item.question for item in bundle.items], bundle.splits()
    front = {
        "pretty_name": "SceneBench questions",
        "task_categories": ["visual-question-answering"],
    }
    unknown = settings.licence or "Not stated. Ask whoever made the scenes before passing this on."
    kinds = Counter((q.family or "", q.type or "", q.kind) for q in questions)
    writers = Counter(q.source or "not stated" for q in questions)
    unreviewed = sum(q.needs_review for q in questions)
    verified = sum(map(is_verified, questions))
    parts = [
        f"---\n{yaml.safe_dump(front | dict(notes.front_matter), sort_keys=False)}---",
        "# SceneBench questions",
        f"{len(questions):,} questions, exported by SceneBench {version('scenebench')}. "
        "Media paths are relative to this folder, which can be moved.",
        settings.frames
        and f"Each video is given as {settings.frames} frames, from the middle of equal parts.",
        "## Use",
        (bundle.folder / SCRIPT).exists()
        and "Videos and pictures are not included. Get the scenes from their source, install "
        f"SceneBench and run `sh {SCRIPT} SOURCES`, where SOURCES is the folder that holds them.",
        notes.usage,
        "## Sources and licences",
        _table(
            ("Source", "Questions", "Terms"),
            [
                (source.name, count, source.terms or unknown)
                for source, count in Counter(map(source_of, questions)).items()
            ],
        ),
        *_credits(questions),
        "## Splits",
        "Splits are by scene. A scene's split follows from a hash of its name, so it stays the "
        "same when scenes are added.",
        _table(
            ("Split", "Scenes", "Questions"),
            [
                (split, len({scene_of(item.question) for item in items}), len(items))
                for split, items in splits.items()
            ],
        ),
        "## Questions",
        _table(
            ("Family", "Type", "Answer", "Questions"),
            [(*names, count) for names, count in sorted(kinds.items())],
        ),
        _table(("Written by", "Questions"), sorted(writers.items())),
        "Text that a model wrote may also come under that model's terms.",
        verified and f"{verified:,} questions were accepted or edited in review.",
        unreviewed
        and f"{unreviewed:,} questions rest on model-labelled objects and have not been reviewed.",
        *_labels_and_scale(questions),
    ]
    return "\n\n".join(str(part) for part in parts if part) + "\n"


def _labels_and_scale(questions: Sequence[Question]) -> Iterator[str]:
    """Yield a section on the scenes whose objects or scale came from models, if there are any."""
    models = {scene_of(q): q.extra[LABELLED_WITH] for q in questions if q.extra.get(LABELLED_WITH)}
    scales = {scene_of(q): q.extra[SCALE_ESTIMATE] for q in questions if SCALE_ESTIMATE in q.extra}
    if not (models or scales):
        return
    yield "## Labels and scale"
    if models:
        yield (
            "These scenes are model-labelled: models found, boxed and named their objects, and may "
            "have missed some. A question that needs no review rests only on objects that were "
            "reviewed, or to which the labelling gave a confidence of 0.95 or more. So some keys "
            "will be wrong. Its lengths are good to about a tenth."
        )
    if any(
        question.images and question.objects and "marks" in question.extra for question in questions
    ):
        yield 'Show a question\'s pictures after its video: they say which is "the chair marked P".'
    if scales:
        yield (
            "An estimated scale comes from the usual sizes of things such as doors. It was not "
            "measured, and its error is in every length."
        )
    rows = (
        (scene, ", ".join(map(_model_name, models.get(scene, ()))), _scale(scales.get(scene)))
        for scene in sorted(models | scales)
    )
    yield _table(("Scene", "Labelled with", "Scale"), rows)


def _model_name(model: str) -> str:
    """Leave out the folders of a model or a plug-in that lay on the maker's machine."""
    is_local = re.search(r"^(hf/)?([/.~]|[A-Za-z]:[\\/])|\.py:", model)
    return re.split(r"[\\/]", model.rstrip("/"))[-1] if is_local else model


def _scale(estimate: Mapping[str, Any] | None) -> str:
    if not estimate:
        return "not estimated"
    text = f"estimated at {estimate['metres_per_unit']:.4g} metres per unit"
    if interval := estimate.get("interval"):
        return f"{text}, in an interval from {interval[0]:.4g} to {interval[1]:.4g}"
    return text


def _credits(questions: Sequence[Question]) -> Iterator[str]:
    """Yield a section on whose models the scenes hold, if their tours say."""
    rows = set()
    for tour in {question.tour for question in questions if question.tour}:
        stated = tour_manifest(tour).get(CREDITS) or []
        for credit in stated if isinstance(stated, list) else [stated]:
            fields = credit if isinstance(credit, dict) else {"creator": credit}
            rows.add(tuple(str(fields.get(name) or "not stated") for name in _CREDIT))
    if rows:
        yield "## Credits"
        yield "The pictures show these models, resized, lit and turned into Gaussians."
        yield _table([name.capitalize() for name in _CREDIT], sorted(rows))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(value: object) -> str:
    """Format a table's cell, with any markup in a user's name escaped."""
    text = f"{value:,}" if isinstance(value, int) else " ".join(str(value).split())
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", text)
