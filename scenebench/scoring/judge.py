"""A model's marks for answers, kept beside the replies. Texts are marked from 1 to 5."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record, check_version
from scenebench.formats.rows import read_rows, write_json_lines
from scenebench.models.interface import Message, Schema
from scenebench.models.prompts import load_prompt
from scenebench.models.providers import open_model
from scenebench.models.settings import ModelSettings
from scenebench.models.structured import object_schema, without_thinking
from scenebench.progress import Progress
from scenebench.scoring.marking import TextAnswer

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


def judge_answers(
    rubric: Rubric,
    texts: Sequence[TextAnswer],
    settings: ModelSettings,
    replies: Path,
    prompts: Path | None,
    progress: Progress,
) -> dict[str, Judgement]:
    """One call for each answer. Calls are cached, so repeating this pays for none twice."""
    prompt = load_prompt(rubric.name, prompts)
    model = open_model(settings, default_cache=replies.with_name("judge-cache"))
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

    judgements = {}
    pool = ThreadPoolExecutor(settings.concurrency)
    try:
        for judgement in pool.map(judge, answered):
            judgements[judgement.id] = judgement
            advance()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    how = {"settings": settings.record(), "prompt_digest": prompt.digest}
    rows = ({"format": FORMAT, **asdict(judgement), **how} for judgement in judgements.values())
    try:
        write_json_lines(_marks_path(rubric, replies), rows)
    except SceneBenchError as error:
        logging.getLogger(__name__).warning("The judge's marks are not kept. %s", error)
    return judgements


def kept_judgements(
    rubric: Rubric, texts: Sequence[TextAnswer], replies: Path
) -> dict[str, Judgement]:
    """The last judge's marks, for the answers that have not changed since."""
    path = _marks_path(rubric, replies)
    if not path.is_file():
        return {}
    digests, kept = {text.id: _digest(text) for text in texts}, {}
    for place, fields in read_rows(path, ("id", "mark")):
        row = Record(fields, path, place)
        check_version(row, FORMAT)
        id, digest = row.text("id"), row.text("digest")
        mark = int(row.choice("mark", tuple(rubric.marks))) if "mark" in row else None
        if digests.get(id) == digest:
            kept[id] = Judgement(id, digest, row.text("judge"), mark, str(row.get("reply") or ""))
    return kept


def read_mark(reply: str) -> int | None:
    text = without_thinking(reply)
    marks = _LABELLED.findall(text) or _OPENING.findall(text)
    return int(marks[-1]) if marks else None


AGREEMENT = Rubric("judge", _SCHEMA, read_mark, "12345")


def model_family(model: str) -> str:
    """Told from the model's own name, since `openai/` may stand for any compatible server."""
    name = model.rstrip("/").rpartition("/")[2].lower()
    known = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
    return next(known, re.split(r"(?<=[a-z])[^a-z]", name)[0])


def _digest(text: TextAnswer) -> str:
    judged = json.dumps([text.question, text.references, text.answer])
    return hashlib.sha256(judged.encode()).hexdigest()[:16]


def _marks_path(rubric: Rubric, replies: Path) -> Path:
    return replies.with_name(f"{replies.stem}.{rubric.name}.jsonl")
