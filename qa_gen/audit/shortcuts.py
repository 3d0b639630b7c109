"""How well each type of question can be answered from its words alone.

Each text-only model learns what every possible answer would score, and gives the one that it
expects to score most. So a number is guessed to suit its metric, as a mean or a median would not
be.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, product
from random import Random
from string import ascii_uppercase
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

from scenebench.core.geometry import Float64
from scenebench.core.questions import Question, answer_text, home_key
from scenebench.qa_gen.audit.parsing import read_sentence, tidy
from scenebench.scoring.intervals import estimate
from scenebench.scoring.metrics import Metric, guess_scores, region_of

FOLDS = 5
_MOST_GUESSES = 40
_FOREST_FEATURES = 1000
_GRID = np.array(list(product(range(100, 1000, 100), repeat=2)))
_MOST_WORDS = 12  # of a phrase, that are paired with those of another
_SKIPPED = frozenset({"the", "a", "an", "of", "that"})

MODELS: dict[str, Callable[[], Any]] = {
    "linear": lambda: Ridge(alpha=10.0),
    "forest": lambda: ExtraTreesRegressor(
        60, min_samples_leaf=2, max_features="sqrt", random_state=0
    ),
}

_MOST_TO_LEARN = 4000  # questions of a type


def number_guesses(questions: Sequence[Question]) -> Float64:
    """Return the score of each of some likely guesses on each question, [questions, guesses]."""
    truths = np.array([question.answer for question in questions], np.float64)
    guesses = np.unique(truths)
    if len(guesses) > _MOST_GUESSES:
        guesses = np.quantile(truths, np.linspace(0, 1, _MOST_GUESSES))
    return guess_scores(truths, guesses)


def _word_guesses(questions: Sequence[Question]) -> Float64:
    """Return whether each of the commonest keys is right on each question, [questions, guesses]."""
    keys = list(map(answer_text, questions))
    guesses = [key for key, _ in Counter(keys).most_common(_MOST_GUESSES)]
    return np.array([[key == guess for guess in guesses] for key in keys], float)


def _point_guesses(questions: Sequence[Question]) -> Float64:
    """Return whether each point of a grid is in each question's region, [questions, points]."""
    regions = np.array([region_of(question) for question in questions])[:, None]
    return np.asarray(
        ((regions[..., :2] <= _GRID) & (regions[..., 2:] >= _GRID)).all(axis=2), float
    )


_GUESSERS = {"number": number_guesses, "point": _point_guesses}


def blind_scores(questions: Sequence[Question], scenes: Sequence[str]) -> dict[str, Float64]:
    """Return each text-only model's score on each question, when trained on other scenes."""
    if questions[0].kind == "choice":
        rows = [
            (i, o) for i, question in enumerate(questions) for o in range(len(question.options))
        ]
        features = [_option_features(questions[i], option) for i, option in rows]
        gains = np.array([[questions[i].answer == ascii_uppercase[o]] for i, o in rows], float)
        owners = np.array([i for i, _ in rows])
    else:
        features, owners = list(map(_question_features, questions)), np.arange(len(questions))
        gains = _GUESSERS.get(questions[0].kind, _word_guesses)(questions)
    every = CountVectorizer(analyzer=list, binary=True, min_df=2, dtype=np.float32).fit_transform(
        features
    )
    folds = list(GroupKFold(FOLDS).split(owners, groups=np.array(scenes)[owners]))
    starts = np.searchsorted(owners, np.arange(len(questions) + 1))
    # A forest is slow on a wide sparse table, and has little use for rare words.
    commonest = np.argsort(-np.asarray(every.sum(axis=0)).ravel(), kind="stable")[:_FOREST_FEATURES]
    tables, scores = {"linear": every, "forest": every[:, commonest].toarray()}, {}
    for name, make in MODELS.items():
        table = tables[name]
        expected = np.empty_like(gains)
        for train, test in folds:
            model = make().fit(table[train], gains[train].squeeze())
            expected[test] = model.predict(table[test]).reshape(len(test), -1)
        scores[name] = np.array(
            [gains[a:b].flat[expected[a:b].argmax()] for a, b in pairwise(starts)]
        )
    return scores


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[\w'-]+", tidy(text)) if word not in _SKIPPED]


def _phrases(question: Question) -> list[list[str]]:
    sentence = read_sentence(question.question)
    texts = sentence.phrases if sentence else re.split(r"\b(?:the|an?)\b", question.question)[-4:]
    return [_words(text)[:_MOST_WORDS] for text in texts]


def _layout(question: Question, option: str = "") -> list[str]:
    """Return what a camera question's marks and frames tell without what the picture shows."""
    if question.family != "camera":
        return []
    if option and (maps := question.extra.get("maps")):
        legs = np.diff(np.array(maps[ascii_uppercase.index(option[-1])]) @ (1, 1j))
        return [f"bends {np.angle(legs[1:] / legs[:-1]) > 0}"]
    frames, marks = question.extra.get("frames", ()), question.extra.get("marks", ())
    pixels = {mark["label"]: np.array([mark["u"], mark["v"]]) for mark in marks}
    given = pixels.pop("X", None)
    # The order of four frames is the key itself, and no picture shows their numbers.
    facts = [f"later {frames[0] < frames[1]}"] if len(frames) == 2 else []
    facts += [f"from {given // 160}"] if given is not None else []
    if len(pixels) == 2 and not option:
        facts.append(f"apart {np.linalg.norm(np.subtract(*pixels.values())) // 80}")
    features = [f"{fact}|{option}" for fact in facts]
    if (own := pixels.get(option.removeprefix("point "))) is not None:
        every = np.array(list(pixels.values()))
        features += [f"rank {(every < own).sum(axis=0)}", f"at {own // 160}"]
        features += [f"rank {axis} {rank}" for axis, rank in enumerate((every < own).sum(axis=0))]
        if given is not None:
            gaps = np.linalg.norm(every - given, axis=1)
            features.append(f"nearer than {(gaps > np.linalg.norm(own - given)).sum()}")
    return features


def _question_features(question: Question) -> list[str]:
    """Return the words and word pairs, each phrase's words by role, and pairs of those."""
    words, phrases = _words(question.question), _phrases(question)
    features = ["", *_layout(question), *words, *map(" ".join, pairwise(words))]
    for role, phrase in enumerate(phrases):
        features += [f"{role}:{word}" for word in (*phrase, len(phrase))]
        features += map("+".join, combinations(phrase, 2))
    for (role, one), (other_role, other) in combinations(enumerate(phrases), 2):
        features += ["&".join(sorted(pair)) for pair in product(one, other)]
        features.append(f"{role}{other_role} share {len(set(one) & set(other))}")
    return features


def _option_features(question: Question, index: int) -> list[str]:
    option, options = question.options[index], question.options
    own, phrases = _words(option)[:_MOST_WORDS], _phrases(question)
    others = {word for other in options if other != option for word in _words(other)}
    features = [
        f"place {index} of {len(options)}",
        f"{option} of {len(options)}",
        f"longer than {sum(len(option) > len(other) for other in options)}",
        f"shares {len(set(own) & set(_words(question.question)))} with the question",
        f"shares {len(set(own) & others)} with the options",
        *own,
        *_layout(question, option),
    ]
    parts = {part for word in own for part in (word, *word.split("-"))}
    for role, phrase in enumerate(phrases):
        features += [f"{part}|{role}:{word}" for part, word in product(parts, phrase)]
    for (role, one), (other_role, other) in combinations(enumerate(phrases), 2):
        shared = f"{role}{other_role} share {len(set(one) & set(other))}"
        pairs = [f"{role}{other_role}:{a}&{b}" for a, b in product(one[-1:], other[-1:])]
        features += map("|".join, product(parts, [shared, *pairs]))
    return features


@dataclass(frozen=True)
class Shortcuts:
    """What blind strategies score on one type: accuracy, or MRA for numbers."""

    questions: int
    best_constant: float
    constant: str
    chance: float | None = None
    best_position: float | None = None
    text_only: float | None = None  # of the better model; None with fewer than five scenes
    text_only_interval: tuple[float, float] | None = None  # 95%, over scenes
    text_only_model: str | None = None


def measure_shortcuts(questions: Sequence[Question]) -> dict[str, Shortcuts]:
    """Measure each type's shortcuts. A model's texts, and numbers not above zero, are left out."""
    groups: dict[tuple[str, str], list[Question]] = defaultdict(list)
    for question in questions:
        is_number = isinstance(question.answer, int | float) and question.answer > 0
        if (
            is_number
            or question.kind == "yes_no"
            or (question.kind == "text" and question.source == "rule")
            or (question.kind == "point" and region_of(question))
            or (question.kind == "choice" and question.options)
        ):
            # Open answers are few for each type of reasoning, and so are taken together.
            name = f"{question.family} (open)" if question.kind == "text" else question.type
            groups[name or question.kind, question.kind].append(question)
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
    if questions[0].kind == "point":
        hits = _point_guesses(questions).mean(axis=0)
        return Shortcuts(count, float(hits.max()), str(tuple(_GRID[hits.argmax()].tolist())))
    if questions[0].kind == "text":
        # One constant for each thing that is asked, such as a colour.
        asked: dict[object, Counter[str]] = defaultdict(Counter)
        for question in questions:
            asked[question.attribute_kind or question.type][answer_text(question)] += 1
        usual = [tally.most_common(1)[0] for tally in asked.values()]
        return Shortcuts(
            count, sum(n for _, n in usual) / count, " / ".join(k for k, _ in usual[:3])
        )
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
    scenes = [home_key(str(q.scene or q.tour or q.video)) for q in questions]
    if len(set(scenes)) < FOLDS:
        return simple
    model, scores = max(blind_scores(questions, scenes).items(), key=lambda item: item[1].mean())
    return replace(
        simple,
        text_only=float(scores.mean()),
        text_only_interval=_interval(scores, scenes),
        text_only_model=model,
    )


def _interval(scores: Float64, scenes: Sequence[str]) -> tuple[float, float] | None:
    mean = estimate(Metric("score"), scores[:, None], np.arange(len(scores)))
    return mean.interval(np.unique(scenes, return_inverse=True)[1])
