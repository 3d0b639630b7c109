"""How well each type of question can be answered without the video."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from string import ascii_uppercase

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.qa_gen.audit.blind import FOLDS, blind_scores
from scenebench.qa_gen.guesses import guess_scores
from scenebench.records.question import Question

_MOST_TO_LEARN = 4000  # questions of a type
_RESAMPLES = 2000


@dataclass(frozen=True)
class Shortcuts:
    """Scores are accuracy, or mean relative accuracy for numbers."""

    questions: int
    best_constant: float
    constant: str
    chance: float | None = None
    best_position: float | None = None
    text_only: float | None = None  # of the better model; None with fewer than five scenes
    text_only_interval: tuple[float, float] | None = None  # 95%, resampling scenes
    text_only_model: str | None = None


def measure_shortcuts(questions: Sequence[Question]) -> dict[str, Shortcuts]:
    """By type. Free-text answers, and numbers that are not above zero, are left out."""
    groups: dict[tuple[str, str], list[Question]] = defaultdict(list)
    for question in questions:
        is_number = isinstance(question.answer, int | float) and question.answer > 0
        if (
            is_number
            or question.kind == "yes_no"
            or (question.kind == "choice" and question.options)
        ):
            groups[question.type or question.kind, question.kind].append(question)
    kinds = Counter(name for name, _ in groups)
    return {
        name if kinds[name] == 1 else f"{name} ({kind})": _with_text_only(_simple(group), group)
        for (name, kind), group in groups.items()
    }


def _simple(questions: Sequence[Question]) -> Shortcuts:
    count, answers = len(questions), [question.answer for question in questions]
    if questions[0].kind == "number":
        truths, weights = np.unique(np.array(answers, np.float64), return_counts=True)
        guesses = np.geomspace(truths[0] / 2, truths[-1], 600)
        guesses = np.concatenate([truths[:: 1 + len(truths) // 600], guesses])
        scores = weights @ guess_scores(truths, guesses) / count
        return Shortcuts(count, float(scores.max()), f"{guesses[scores.argmax()]:.3g}")
    [(commonest, most)] = Counter(answers).most_common(1)
    if questions[0].kind == "yes_no":
        return Shortcuts(count, most / count, str(commonest), chance=0.5)
    # One constant for each set of options, or where options vary, one for each number of them.
    texts: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    letters: dict[int, Counter[str]] = defaultdict(Counter)
    for question in questions:
        letter = str(question.answer)
        texts[frozenset(question.options)][question.options[ascii_uppercase.index(letter)]] += 1
        letters[len(question.options)][letter] += 1
    recurring = 10 * len(texts) <= count or len(texts) <= len(letters)
    by_position, by_text = (
        [tally.most_common(1)[0] for tally in t.values()] for t in (letters, texts)
    )
    best = by_text if recurring else by_position
    return Shortcuts(
        count,
        sum(wins for _, wins in best) / count,
        " / ".join(answer for answer, _ in best[:3]),
        chance=float(np.mean([1 / len(question.options) for question in questions])),
        best_position=sum(wins for _, wins in by_position) / count,
    )


def _with_text_only(simple: Shortcuts, questions: Sequence[Question]) -> Shortcuts:
    if len(questions) > _MOST_TO_LEARN:
        questions = Random(0).sample(questions, _MOST_TO_LEARN)
    scenes = [str(question.scene or question.tour or question.video) for question in questions]
    if len(set(scenes)) < FOLDS:
        return simple
    model, scores = max(blind_scores(questions, scenes).items(), key=lambda item: item[1].mean())
    return replace(
        simple,
        text_only=float(scores.mean()),
        text_only_interval=_interval(scores, scenes),
        text_only_model=model,
    )


def _interval(scores: Float64, scenes: Sequence[str]) -> tuple[float, float]:
    _, owners = np.unique(scenes, return_inverse=True)
    sums, counts = np.bincount(owners, scores), np.bincount(owners)
    draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    low, high = np.quantile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), (0.025, 0.975))
    return float(low), float(high)
