"""A run's good episodes, as conversations to train on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question, Reply
from scenebench.export.bundle import ExportItem, Turn, split_of
from scenebench.export.media import Medium
from scenebench.export.settings import ExportSettings
from scenebench.io.questions import iter_replies
from scenebench.io.runs import is_to_other_wording, open_run
from scenebench.scoring.score import score_reply

LEAST_SCORE = 0.8
NO_EPISODE = f"with no episode that scores {LEAST_SCORE} or more"


def episode_items(
    questions: Sequence[Question], settings: ExportSettings
) -> tuple[list[ExportItem], dict[Path, Medium]]:
    """Return an item for each question that the run answered well, and the pictures to ship."""
    assert settings.episodes
    run, by_id = open_run(settings.episodes), {question.id: question for question in questions}
    items, media = [], {}
    for reply in iter_replies(run.replies):
        if not ((question := by_id.get(reply.id)) and _is_good(question, reply)):
            continue
        start = max(
            index for index, step in enumerate(reply.steps) if step.get("first") or not index
        )
        steps, images = reply.steps[start:], []
        for name in (name for step in steps for name in step.get("pictures", ())):
            if not (source := run.folder / name).resolve().is_relative_to(run.folder.resolve()):
                raise SceneBenchError(f"{run.replies}: {name} is outside the run. Run it again.")
            images.append(f"images/{source.name}")
            media[source] = Medium(source, None, source.stem, (images[-1],))
        item = ExportItem(question, split_of(question, settings), None, tuple(images))
        turns = tuple(turn for step in steps for turn in _turns(step))
        items.append(replace(item, turns=turns, tools=tuple(reply.extra.get("tools", ()))))
    return items, media


def _is_good(question: Question, reply: Reply) -> bool:
    is_plain = all(len(step.get("calls", ())) <= 1 for step in reply.steps)  # the rest were ignored
    is_current = bool(reply.steps) and not is_to_other_wording(reply, question)
    return is_plain and is_current and score_reply(question, reply) >= LEAST_SCORE


def _turns(step: Mapping[str, Any]) -> Iterator[Turn]:
    lines, count = str(step["prompt"]).split("\n"), len(step.get("pictures", ()))
    parts: list[str | None] = []
    for start, end in pairwise([0, *step.get("picture_lines", [0] * count), None]):
        parts += ["\n".join(lines[start:end])] * bool(any(lines[start:end])) + [None]
    yield Turn("user", tuple(parts[:-1]), result=next(iter(step.get("results", ())), None))
    yield Turn("assistant", (step["reply"],), call=next(iter(step.get("calls", ())), None))
