"""An LLM judge: marks from 1 to 5 for texts, and whether a reply used a reference object."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.core.digests import bytes_digest
from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.questions import Question, Reply
from scenebench.core.replies import boxed, visible
from scenebench.core.results import Progress
from scenebench.core.threads import map_in_threads
from scenebench.io.documents import read_rows, write_json_lines
from scenebench.io.records import Count, Text, VersionedRecord, parse
from scenebench.models.interface import Message, Schema, object_schema, read_object
from scenebench.models.prompts import load_prompt
from scenebench.models.providers import ModelPool
from scenebench.models.settings import ModelSettings
from scenebench.scoring.metrics import ScoreTable, Statistic
from scenebench.scoring.parsing.answers import read_yes_no
from scenebench.scoring.parsing.statements import stated_answers
from scenebench.scoring.protocols import TextAnswer

FORMAT = "scenebench.judgement/1"
_SCHEMA = object_schema(mark={"type": "integer", "enum": [1, 2, 3, 4, 5]})
_MARK = r"([1-5])(?:\.0)?(?![.,]?\d| ?(?:-|to|or) ?\d| ?(?:/|out of) ?(?!5\b)\d)"
_LABELLED = re.compile(rf"\b(?:mark|score|rating|grade)\b(?: is| of)?[\W_]{{0,8}}{_MARK}", re.I)
_OPENING = re.compile(rf"^\W*{_MARK}(?! ?[a-np-z])")
_FAMILIES = {
    "OpenAI": r"gpt|^o\d",
    "Gemini": r"gemini|gemma",
    "Claude": r"claude",
    "Qwen": r"qwen|qwq|qvq",
    "Llama": r"llama",
    "Mistral": r"[mp]i[sx]tral|ministral|magistral",
    "Smol": r"smol",
}

STATISTIC = "reference_use"


@dataclass(frozen=True)
class Rubric:
    """What a judge is asked."""

    name: str  # of its prompt, and of the file that keeps its marks
    schema: Schema
    read: Callable[[str], int | None]
    marks: str  # those that it can give, a digit each


@dataclass(frozen=True)
class Judgement:
    id: str
    digest: str  # of the question, its key and the answer, so that a stale mark is not used
    judge: str
    mark: int | None  # None where the judge's request failed or its reply gave no mark
    reply: str


class _JudgementRow(VersionedRecord):
    FORMAT = FORMAT
    id: Text
    digest: Text
    judge: Text
    mark: Count | None = None
    reply: Any = None


def judge_answers(
    rubric: Rubric,
    texts: Sequence[TextAnswer],
    settings: ModelSettings,
    replies: Path,
    prompts: Path | None,
    progress: Progress,
    models: ModelPool,
) -> dict[str, Judgement]:
    """Have the judge mark each answer, and keep the marks. Its calls are cached."""
    prompt = load_prompt(rubric.name, prompts)
    model = models.open(settings, replies.with_name("judge-cache"))
    answered = [text for text in texts if text.answer]
    advance = progress("Judging", len(answered))

    def judge(text: TextAnswer) -> Judgement:
        references = "\n".join(f"- {reference}" for reference in text.references)
        # As a JSON string, an answer cannot pass for a part of the prompt.
        answer = json.dumps(text.answer, ensure_ascii=False)
        asked = prompt.fill(question=text.question, references=references, answer=answer)
        done = model.ask([Message("user", (asked,))], schema=rubric.schema)
        mark = rubric.read(done.text) if done.outcome == "ok" else None
        return Judgement(text.id, _digest(text), settings.model, mark, done.error or done.text)

    by_row = {}
    for text, judgement in map_in_threads(judge, [answered], settings.concurrency):
        by_row[text.row] = judgement
        advance()
    judgements = {text.id: by_row[text.row] for text in answered}
    how = {
        "settings": settings.record() | {"temperature": settings.sent_temperature},
        "prompt_digest": prompt.digest,
    }
    rows = ({"format": FORMAT, **asdict(judgement), **how} for judgement in judgements.values())
    try:
        write_json_lines(_marks_path(rubric, replies), rows)
    except SceneBenchError as error:
        logging.getLogger(__name__).warning("The judge's marks are not kept. %s", error)
    return judgements


def kept_judgements(
    rubric: Rubric, texts: Sequence[TextAnswer], replies: Path
) -> dict[str, Judgement]:
    """Return the last judge's marks, for the answers that have not changed since."""
    path = _marks_path(rubric, replies)
    if not path.is_file():
        return {}
    digests, kept = {text.id: _digest(text) for text in texts}, {}
    for place, fields in read_rows(path, ("id", "mark")):
        row = parse(_JudgementRow, fields, f"{path}: {place}")
        if row.mark is not None and str(row.mark) not in tuple(rubric.marks):
            remedy = f"Use one of {', '.join(rubric.marks)}."
            raise file_error(f"{path}: {place}", f'"mark" is {row.mark}', remedy)
        if digests.get(row.id) == row.digest:
            kept[row.id] = Judgement(row.id, row.digest, row.judge, row.mark, str(row.reply or ""))
    return kept


def read_mark(reply: str) -> int | None:
    text = "\n".join(boxed(whole := visible(reply))[-1:]) or whole
    marks = _LABELLED.findall(text) or _OPENING.findall(text) or _LABELLED.findall(whole)
    return int(marks[-1]) if marks else None


AGREEMENT = Rubric("judge", _SCHEMA, read_mark, "12345")


def model_family(model: str) -> str:
    """Return a model's family from its own name, as `openai/` may be any compatible server."""
    name = model.rstrip("/").rpartition("/")[2].lower()
    known = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
    return next(known, re.split(r"(?<=[a-z])[^a-z]", name)[0])


def _digest(text: TextAnswer) -> str:
    judged = json.dumps([text.question, text.references, text.answer])
    return bytes_digest(judged.encode())


def _marks_path(rubric: Rubric, replies: Path) -> Path:
    return replies.with_name(f"{replies.stem}.{rubric.name}.jsonl")


def _read_reference_use(reply: str) -> int | None:
    said = (read_object(reply) or {}).get("uses_reference", stated_answers(visible(reply))[0])
    text = str(said).strip(" .").lower()
    answer = {"true": "yes", "false": "no"}.get(text) or read_yes_no(text)
    return None if answer is None else int(answer == "yes")


REFERENCE_USE = Rubric(
    "judge_reference", object_schema(uses_reference={"type": "boolean"}), _read_reference_use, "01"
)


def replies_to_judge(pairs: Iterable[tuple[Question, Reply | None]]) -> Iterator[TextAnswer]:
    """Yield the whole replies to questions about a length, without their keys."""
    for row, (question, reply) in enumerate(pairs):
        if question.kind == "number" and question.unit and reply and reply.reply.strip():
            yield TextAnswer(row, question.id, question.question, (), reply.reply, question.source)


def with_reference_use(
    score_table: ScoreTable, replies: Iterable[TextAnswer], judgements: Mapping[str, Judgement]
) -> ScoreTable:
    marks = {r.row: j.mark for r in replies if (j := judgements.get(r.id)) and j.mark is not None}
    if not marks:
        return score_table
    statistic = Statistic(np.array(list(marks)), np.array(list(marks.values()), float)[:, None])
    return replace(score_table, statistics={**score_table.statistics, STATISTIC: statistic})
