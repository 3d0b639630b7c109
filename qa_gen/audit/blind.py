"""Models that answer from the words alone.

Each learns what every possible answer would score, and gives the answer that it expects to score
most. So a number is guessed to suit its metric, as a mean or a median would not be.
"""

import re
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise, product
from string import ascii_uppercase
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

from scenebench.geometry.arrays import Float64
from scenebench.qa_gen.audit.forms import read_sentence, tidy
from scenebench.qa_gen.guesses import guess_scores
from scenebench.records.question import Question

FOLDS = 5
_MOST_GUESSES = 40
_MOST_WORDS = 12  # of a phrase, that are paired with those of another
_SKIPPED = frozenset({"the", "a", "an", "of", "that"})

MODELS: dict[str, Callable[[], Any]] = {
    "linear": lambda: Ridge(alpha=10.0),
    "forest": lambda: ExtraTreesRegressor(
        60, min_samples_leaf=2, max_features="sqrt", random_state=0
    ),
}


def number_guesses(questions: Sequence[Question]) -> Float64:
    """The score of each of some likely guesses on each question, [questions, guesses]."""
    truths = np.array([question.answer for question in questions], np.float64)
    guesses = np.unique(truths)
    if len(guesses) > _MOST_GUESSES:
        guesses = np.quantile(truths, np.linspace(0, 1, _MOST_GUESSES))
    return guess_scores(truths, guesses)


def blind_scores(questions: Sequence[Question], scenes: Sequence[str]) -> dict[str, Float64]:
    """Each model's score on each question, all of one kind, when trained on other scenes."""
    if questions[0].kind == "choice":
        rows = [
            (i, o) for i, question in enumerate(questions) for o in range(len(question.options))
        ]
        features = [_option_features(questions[i], option) for i, option in rows]
        gains = np.array([[questions[i].answer == ascii_uppercase[o]] for i, o in rows], float)
        owners = np.array([i for i, _ in rows])
    else:
        features, owners = list(map(_question_features, questions)), np.arange(len(questions))
        answers = np.array([[q.answer == "yes", q.answer == "no"] for q in questions], float)
        gains = number_guesses(questions) if questions[0].kind == "number" else answers
    table = CountVectorizer(analyzer=list, binary=True, min_df=2, dtype=np.float32).fit_transform(
        features
    )
    folds = list(GroupKFold(FOLDS).split(owners, groups=np.array(scenes)[owners]))
    starts = np.searchsorted(owners, np.arange(len(questions) + 1))
    scores = {}
    for name, make in MODELS.items():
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


def _question_features(question: Question) -> list[str]:
    """Words and word pairs; each phrase's words by its role; pairs within and between phrases."""
    words, phrases = _words(question.question), _phrases(question)
    features = ["", *words, *map(" ".join, pairwise(words))]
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
    ]
    parts = {part for word in own for part in (word, *word.split("-"))}
    for role, phrase in enumerate(phrases):
        features += [f"{part}|{role}:{word}" for part, word in product(parts, phrase)]
    for (role, one), (other_role, other) in combinations(enumerate(phrases), 2):
        shared = f"{role}{other_role} share {len(set(one) & set(other))}"
        pairs = [f"{role}{other_role}:{a}&{b}" for a, b in product(one[-1:], other[-1:])]
        features += map("|".join, product(parts, [shared, *pairs]))
    return features
