"""From a question file and its replies to metrics. No agent is run."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, get_args

from scenebench.core.digests import file_digest
from scenebench.core.errors import OutdatedError, SceneBenchError
from scenebench.core.questions import Question, Reply
from scenebench.core.results import Progress, Result, silent
from scenebench.io.documents import without_cycle_collection
from scenebench.io.questions import iter_replies
from scenebench.io.runs import Run, is_to_other_wording, open_run
from scenebench.io.verdicts import reasons_text, reviewed_questions
from scenebench.models.providers import ModelPool
from scenebench.models.settings import ModelLike, as_model_settings
from scenebench.scoring.judge import (
    AGREEMENT,
    REFERENCE_USE,
    Judgement,
    Rubric,
    judge_answers,
    kept_judgements,
    model_family,
    replies_to_judge,
    with_reference_use,
)
from scenebench.scoring.meteor import VARIANTS
from scenebench.scoring.metrics import ReplyStatus, ScoreTable
from scenebench.scoring.protocols import (
    PROTOCOLS,
    TextAnswer,
    has_cider,
    protocol_name,
    score_pairs,
    with_judge,
    with_text_metrics,
)
from scenebench.scoring.settings import ScoreSettings

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    """The metrics of a set of replies. `question_rows()` gives each one's answer and score."""

    metrics: Mapping[str, float]
    score_table: ScoreTable
    counts: Mapping[ReplyStatus, int]
    method: Mapping[str, Any]  # the settings, with the protocol, METEOR and judge that were used
    warnings: Sequence[str]
    unjudged: int = 0  # text answers to which the judge gave no mark

    @cached_property
    def n(self) -> dict[str, int]:
        """The number of questions behind each metric."""
        counted = self.score_table.subset(self.score_table.counted())
        return {name: counted.size_of(name) for name in self.metrics}

    @cached_property
    def left_out(self) -> dict[str, int]:
        """How many questions were asked but do not count towards the metrics, by reason."""
        return _left_out(self.score_table)

    def _shown(self) -> Mapping[str, object]:
        metrics = {name: f"{value:.4g} (n={self.n[name]})" for name, value in self.metrics.items()}
        return {**metrics, "replies": {status: n for status, n in self.counts.items() if n}}

    @property
    def complete(self) -> bool:
        return not self.counts["failed"] and not self.counts["missing"]

    def summary(self) -> dict[str, Any]:
        """Return what `scenebench score --json` prints, but for the questions."""
        names = ("metrics", "n", "left_out", "complete", "counts", "method", "warnings")
        return {name: getattr(self, name) for name in names}

    def question_rows(self) -> Iterator[dict[str, Any]]:
        for marked, earned in zip(
            self.score_table.questions, self.score_table.scores.tolist(), strict=True
        ):
            yield {
                "id": marked.id,
                "parsed": marked.parsed,
                "score": earned,
                "status": marked.status,
                **({"left_out": marked.left_out} if marked.left_out else {}),
            }


def score(
    run: Path | str | Run,
    settings: ScoreSettings | None = None,
    *,
    judge: ModelLike | None = None,
    prompts: Path | str | None = None,
    progress: Progress = silent,
    _models: ModelPool | None = None,
) -> Scores:
    """Score a run's folder, or `Run(questions, replies)`. Without `judge`, kept marks are used."""
    run = run if isinstance(run, Run) else open_run(run)
    settings = settings or ScoreSettings()
    _check_media(run)
    unpaired, models, unjudged = _Unpaired(), _models or ModelPool(), 0
    with without_cycle_collection():
        pairs = _pairs(run, settings, unpaired)
        first = next(pairs, None)
        if first is None and unpaired.left_out:
            raise SceneBenchError(
                f"{run.questions}: no question is left to score: "
                f"{reasons_text(unpaired.left_out)}. Accept some in scenebench review."
            )
        if first is None:
            raise SceneBenchError(f"{run.questions}: holds no question to score. Check the path.")
        name = protocol_name(first[0], settings)
        score_table, texts = score_pairs(chain([first], pairs), PROTOCOLS[name], settings)
        if texts:
            score_table, variant = with_text_metrics(score_table, texts, settings.meteor)

    counts = _counts(score_table)
    warnings = _gaps(run, counts, unpaired, first[0].id)
    method: dict[str, Any] = asdict(settings) | {"protocol": name, "meteor": None, "judge": None}

    def judged(rubric: Rubric, answers: Sequence[TextAnswer]) -> dict[str, Judgement]:
        if judge:
            model, folder = as_model_settings(judge), Path(prompts) if prompts else None
            found = judge_answers(rubric, answers, model, run.replies, folder, progress, models)
        else:
            found = kept_judgements(rubric, answers, run.replies)
        if found:
            method["judge"] = next(iter(found.values())).judge
        return found

    if PROTOCOLS[name].judges_reference_use:
        lengths = list(replies_to_judge(_pairs(run, settings, _Unpaired())))
        uses = judged(REFERENCE_USE, lengths)
        score_table = with_reference_use(score_table, lengths, uses)
        if unread := sum(use.mark is None for use in uses.values()):
            warnings.append(
                f"The judge did not say whether {unread:,} of {len(lengths):,} replies use a "
                "reference object. They are left out of that analysis."
            )
    if texts:
        method["meteor"] = VARIANTS[variant]
        if judgements := judged(AGREEMENT, texts):
            score_table, unjudged = _judged(score_table, texts, judgements)
            if unjudged:
                warnings.append(
                    f"The judge has given no mark to {unjudged:,} of {len(texts):,} text answers, "
                    "which its mean leaves out. Score again with --judge, or with a stronger one."
                )
            warnings += _kinship(method["judge"], run, texts)
    elif judge and not method["judge"]:
        warnings.append(f"{run.questions}: has no text questions, so the judge was not called.")
    warnings += _uncounted(score_table, texts)
    for warning in warnings:
        _log.warning("%s", warning)
    return Scores(_total(name, score_table), score_table, counts, method, warnings, unjudged)


def score_replies(
    questions: Iterable[Question],
    replies: Iterable[Reply | str],
    settings: ScoreSettings | None = None,
) -> Scores:
    """Score replies in memory, one for each question in order. No file is read or written."""
    questions, replies, settings = list(questions), list(replies), settings or ScoreSettings()
    if not questions or len(questions) != len(replies):
        raise SceneBenchError(
            f"There are {len(questions)} questions and {len(replies)} replies. Give one for each."
        )
    name = protocol_name(questions[0], settings)
    pairs = (
        (question, reply if isinstance(reply, Reply) else Reply(question.id, str(reply)))
        for question, reply in zip(questions, replies, strict=True)
    )
    score_table, texts = score_pairs(pairs, PROTOCOLS[name], settings)
    method = asdict(settings) | {"protocol": name, "meteor": None, "judge": None}
    if texts:
        score_table, variant = with_text_metrics(score_table, texts, settings.meteor)
        method["meteor"] = VARIANTS[variant]
    metrics, warnings = _total(name, score_table), _uncounted(score_table, texts)
    return Scores(metrics, score_table, _counts(score_table), method, warnings)


def score_reply(
    question: Question, reply: Reply | str, settings: ScoreSettings | None = None
) -> float:
    """Return one reply's score, from 0 to 1: accuracy, MRA for a number, or ROUGE-L for a text."""
    settings = replace(settings or ScoreSettings(), meteor="stems")  # which needs no Java
    return float(score_replies([question], [reply], settings).score_table.scores[0])


def _total(protocol: str, score_table: ScoreTable) -> dict[str, float]:
    return PROTOCOLS[protocol].total(score_table.subset(score_table.counted()))


def _left_out(score_table: ScoreTable) -> dict[str, int]:
    return dict(Counter(filter(None, (question.left_out for question in score_table.questions))))


def _uncounted(score_table: ScoreTable, texts: Sequence[TextAnswer]) -> list[str]:
    """Say which questions and metrics the figures leave out."""
    notes = []
    if left_out := _left_out(score_table):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        notes.append(
            f"Of {len(score_table.questions):,} questions, the scores leave out {reasons}."
        )
    if texts and not has_cider(texts):
        notes.append("There is no CIDEr: it weighs words by their rarity among two or more keys.")
    return notes


def _check_media(run: Run) -> None:
    """Raise if the model was shown another video or picture than the questions now refer to."""
    for name, digest in dict(run.extra.get("inputs") or {}).items():
        if digest and file_digest(path := run.folder / name) not in (None, digest):
            raise OutdatedError(
                f"{run.folder}: was answered before {os.path.normpath(path)} changed. Put that "
                "back, or run scenebench eval again with --overwrite."
            )


@dataclass
class _Unpaired:
    left_out: dict[str, str] = field(default_factory=dict)  # by review; each id with its reason
    strays: list[str] = field(default_factory=list)  # replies to no question
    reworded: list[str] = field(default_factory=list)  # replies to a wording that no longer stands


def _pairs(
    run: Run, settings: ScoreSettings, unpaired: _Unpaired
) -> Iterator[tuple[Question, Reply | None]]:
    """Yield each question of the reviewed set that was asked, with its reply.

    Both files are streams: only the replies that come before their turn are held.
    """
    replies = iter_replies(run.replies)
    early: dict[str, Reply] = {}
    for question in reviewed_questions(
        run.questions, verified_only=settings.verified_only, left_out=unpaired.left_out
    ):
        if run.question_ids_asked is None or question.id in run.question_ids_asked:
            while question.id not in early and (reply := next(replies, None)):
                early[reply.id] = replace(reply, steps=()) if reply.steps else reply
            reply = early.pop(question.id, None)
            if reply and is_to_other_wording(reply, question):
                unpaired.reworded.append(reply.id)
                reply = None
            yield question, reply
    rest = chain(early, (reply.id for reply in replies))
    unpaired.strays += [id for id in rest if id not in unpaired.left_out]


def _gaps(
    run: Run, counts: Mapping[ReplyStatus, int], unpaired: _Unpaired, first_id: str
) -> list[str]:
    total, strays, warnings = sum(counts.values()), unpaired.strays, []
    if unpaired.left_out:
        warnings.append(
            f"Review leaves questions out of the set: {reasons_text(unpaired.left_out)}."
        )
    if unpaired.reworded:
        warnings.append(
            f"{run.replies}: {len(unpaired.reworded):,} replies are to questions that have since "
            "been reworded, and count as missing. Run scenebench eval again to ask them."
        )
    if strays and counts["missing"] == total:
        raise SceneBenchError(
            f"{run.replies}: none of its ids, such as {strays[0]!r}, is in {run.questions}, whose "
            f"first is {first_id!r}. Give the questions that these replies answer."
        )
    if strays:
        warnings.append(
            f"{run.replies}: replies to no question asked are left out: {len(strays):,}, "
            f"such as {strays[0]!r}."
        )
    if counts["failed"] or counts["missing"]:
        warnings.append(
            f"{run.replies}: incomplete. Of {total:,} questions, {counts['failed']:,} failed and "
            f"{counts['missing']:,} have no reply. They score zero until they are asked again."
        )
    return warnings


def _judged(
    score_table: ScoreTable, texts: Sequence[TextAnswer], judgements: Mapping[str, Judgement]
) -> tuple[ScoreTable, int]:
    """Add the judge's marks, and count the texts left without one. A blank gets the lowest."""
    marks = {t.row: j.mark for t in texts if (j := judgements.get(t.id)) and j.mark is not None}
    blanks = {text.row: 1 for text in texts if not text.answer}
    judged = with_judge(score_table, marks | blanks) if marks else score_table
    return judged, len(texts) - len(marks) - len(blanks)


def _counts(score_table: ScoreTable) -> dict[ReplyStatus, int]:
    found = Counter(question.status for question in score_table.questions)
    return {status: found[status] for status in get_args(ReplyStatus)}


def _kinship(judge: str, run: Run, texts: Sequence[TextAnswer]) -> list[str]:
    roles = {(text.source, "wrote") for text in texts} | {(run.model, "answered")}
    return sorted(
        f"The judge, {judge}, is of the same family as {model}, which {role} the questions. "
        "Models favour their own family's wording: use a judge from another."
        for model, role in roles
        if model and model_family(model) == model_family(judge)
    )
