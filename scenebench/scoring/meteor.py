"""METEOR 1.5: the original under Java, or its formula over exact and stem matches alone."""

import importlib.util
import logging
import shutil
import subprocess
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import snowballstemmer

from scenebench.core.errors import SceneBenchError, install_command
from scenebench.core.geometry import Float64
from scenebench.scoring.settings import Meteor
from scenebench.scoring.text_metrics import Tokens

VARIANTS = {
    "original": "METEOR 1.5 (the original, from pycocoevalcap)",
    "stems": "METEOR without synonyms or paraphrases (exact and stem matches only)",
}
_ALPHA, _BETA, _GAMMA, _CONTENT_WEIGHT = 0.85, 0.2, 0.6, 0.75
_MATCH_WEIGHTS = (1.0, 0.6, 0.8, 0.6)  # exact, stem, synonym, paraphrase
_SMALL_WORDS = (
    "a an the this that these those some all no not other more one i we you he she it they his her "
    "its their our them who which what when there is are was were be been has have had do will "
    "would can could and or but if so as than also of in on at to for from by with into about "
    "over after up out 's -lrb- -rrb-"
)
_FUNCTION_WORDS = frozenset(_SMALL_WORDS.split())
_stem = lru_cache(maxsize=1 << 17)(snowballstemmer.stemmer("english").stemWord)


def meteor_statistics(
    candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]], variant: Meteor
) -> tuple[Float64, str]:
    """Each item's statistics against its best reference, [N, 6], and the variant that gave them.

    They are the weights matched in the candidate and in the reference, their whole weights,
    the chunks, and the words matched.
    """
    command = None if variant == "stems" else _java_command()
    if command is None and variant == "original":
        raise SceneBenchError(
            "The original METEOR needs Java and pycocoevalcap. "
            f"Install Java and run: {install_command('meteor')}"
        )
    if command is not None:
        try:
            return _original(command, candidates, references), "original"
        except SceneBenchError as error:
            if variant == "original":
                raise
            logging.getLogger(__name__).warning("%s Using %s.", error, VARIANTS["stems"])
    pairs = [_align(c, r) for c, some in zip(candidates, references, strict=True) for r in some]
    owner = np.repeat(np.arange(len(references)), [len(some) for some in references])
    statistics = np.array(pairs)
    best_first = np.lexsort((-meteor(statistics), owner))
    return statistics[best_first[np.searchsorted(owner, np.arange(len(references)))]], "stems"


def meteor(sums: Float64) -> Float64:
    """Return METEOR from one item's statistics, or from their sum over a set, [..., 6]."""
    with np.errstate(all="ignore"):
        precision, recall = sums[..., 0] / sums[..., 2], sums[..., 1] / sums[..., 3]
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        return np.nan_to_num(mean * (1 - _GAMMA * (sums[..., 4] / sums[..., 5]) ** _BETA))


def _align(candidate: Tokens, reference: Tokens) -> tuple[float, ...]:
    """Match words one to one, exact ones first, and lengthen a chunk where there is a choice."""
    partner: dict[int, int] = {}
    weights = [
        [1 - _CONTENT_WEIGHT if word in _FUNCTION_WORDS else _CONTENT_WEIGHT for word in words]
        for words in (candidate, reference)
    ]
    said = wanted = 0.0
    stems = list(map(_stem, candidate)), list(map(_stem, reference))
    for weight, (ours, theirs) in zip(
        _MATCH_WEIGHTS, ((candidate, reference), stems), strict=False
    ):
        taken = set(partner.values())
        free: dict[str, list[int]] = {}
        for j, word in enumerate(theirs):
            if j not in taken:
                free.setdefault(word, []).append(j)
        for i, word in enumerate(ours):
            if (places := free.get(word)) and i not in partner:
                j = partner.get(i - 1, -2) + 1
                if j not in places:
                    onward = (k for k in places if theirs[k + 1 : k + 2] == ours[i + 1 : i + 2])
                    j = next(onward, places[0])
                places.remove(j)
                partner[i] = j
                said, wanted = said + weight * weights[0][i], wanted + weight * weights[1][j]
    chunks = sum(partner.get(i - 1) != j - 1 for i, j in partner.items())
    is_whole = chunks == 1 and len(partner) == len(candidate) == len(reference)
    return said, wanted, sum(weights[0]), sum(weights[1]), 0 if is_whole else chunks, len(partner)


def _java_command() -> list[str] | None:
    package, java = importlib.util.find_spec("pycocoevalcap"), shutil.which("java")
    if package is None or java is None or not package.submodule_search_locations:
        return None
    jar = Path(next(iter(package.submodule_search_locations)), "meteor", "meteor-1.5.jar")
    options = ("-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en")
    return [java, *options, "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]


def _original(
    command: list[str], candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]
) -> Float64:
    lines = "".join(
        " ||| ".join(" ".join(words).replace("|", "") for words in (["SCORE"], *some, said)) + " \n"
        for said, some in zip(candidates, references, strict=True)
    )
    try:
        done = subprocess.run(command, input=lines.encode(errors="replace"), capture_output=True)
    except OSError as error:
        raise SceneBenchError(f"Java cannot be started for METEOR ({error}).") from error
    rows = done.stdout.decode(errors="replace").splitlines()
    if done.returncode or len(rows) != len(candidates):
        cause = done.stderr.decode(errors="replace").strip() or "".join(rows[-1:]) or "no output"
        raise SceneBenchError(f"The original METEOR failed under Java ({cause.splitlines()[0]}).")
    return _weighted(np.array([row.split() for row in rows], np.float64))


def _weighted(counts: Float64) -> Float64:
    """Return our six statistics from the original's 23 counts of (candidate, reference) pairs.

    Those are words; function words; for each matcher, content and function words matched;
    then chunks alone; and words matched.
    """
    words, function_words, matched = counts[:, :2], counts[:, 2:4], counts[:, 21:]
    by_class = np.array([_CONTENT_WEIGHT, 1 - _CONTENT_WEIGHT])
    matches = np.einsum(
        "nmcs,m,c->ns", counts[:, 4:20].reshape(-1, 4, 2, 2), _MATCH_WEIGHTS, by_class
    )
    whole = by_class[0] * (words - function_words) + by_class[1] * function_words
    is_whole = (matched == words).all(axis=1) & (counts[:, 20] == 1)
    return np.column_stack([matches, whole, counts[:, 20] * ~is_whole, matched.mean(axis=1)])
