"""BLEU, CIDEr-D and ROUGE-L, with a stand-in for pycocoevalcap's Penn Treebank tokeniser."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any

import numpy as np
from scipy import sparse

from scenebench.core.geometry import Float64

_BRACKETS = dict(zip("()[]{}", ("-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"), strict=True))
_PLAIN_FORMS = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "--", "\u2014": "--"}
    | {"…": "...", "½": " 1/2 ", "¼": " 1/4 ", "¾": " 3/4 ", "€": "$", "£": "#"}
)
_RUN_TOGETHER = {"cannot", "gonna", "wanna", "gotta", "lemme", "gimme"}
_DROPPED = re.compile(r"""[.?!,:;'"`]|\.{2,}|-{1,4}""")
_TOKEN = re.compile(
    r"""
      </?[a-z][\w:.-]*/?>                                         # a tag
    | https?://[^\s<>"()]*[^\s<>"().,!?]
    | (?:[a-z](?:\.[a-z])+|[a-z]|etc|vs|mrs?|ms|dr|st|ft|sq|inc|jr)\.(?![a-z\d])
    | [a-z]+?(?=n't\b) | n't\b | '(?:s|re|ve|ll|d|m)\b
    | \d[\d.,]*(?:-[^\W_]+)+                                      # 2.5-metre
    | [-+]?\d*(?:[.,:]\d+)+ | [-+]\d+
    | [a-z][a-z\d]*(?:[.!?][a-z][a-z\d]*)+                        # a missing space
    | (?:[dlo]'(?=[a-z]{2}))?[^\W_]+(?:[-_/][^\W_]+)*
    | [?!]+ | \*+ | \#+ | _+ | -+ | \.+ | [^\s\U00010000-\U0010ffff]
    """,
    re.X,
)

Tokens = Sequence[str]
ORDERS = 4
_LENGTH_SIGMA = 6.0

_BETA = 1.2


def tokenise(text: str) -> tuple[str, ...]:
    """Return lower-case words, with clitics split off and punctuation dropped."""
    return tuple(chain.from_iterable(map(_word_tokens, text.split())))


@lru_cache(maxsize=1 << 17)
def _word_tokens(word: str) -> tuple[str, ...]:
    tokens: list[str] = []
    for token in _TOKEN.findall(word.lower().translate(_PLAIN_FORMS)):
        if token in _RUN_TOGETHER:
            tokens += token[:3], token[3:]
        elif not _DROPPED.fullmatch(token):
            tokens.append(_BRACKETS.get(token, token))
    return tuple(tokens)


def ngram_statistics(
    candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]
) -> tuple[Float64, Float64]:
    """Return each item's BLEU statistics, [N, 10], and its CIDEr-D within the set, [N].

    The statistics are the candidate's length, the closest reference's, and for each order the
    n-grams that it has and then those that are right.
    """
    items = len(candidates)
    sentences = [*candidates, *chain.from_iterable(references)]
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    per_item = np.fromiter(map(len, references), np.int64, items)
    owner = np.repeat(np.arange(items), per_item)  # of each reference
    first = np.cumsum(per_item) - per_item

    excess = lengths[items:] - lengths[owner]
    closest = np.lexsort((excess, abs(excess), owner))[first]
    guessed = np.maximum(lengths[:items, None] - np.arange(ORDERS), 0)
    bigrams = np.maximum(lengths - 1, 0)
    penalty = np.exp(-((bigrams[items:] - bigrams[owner]) ** 2) / (2 * _LENGTH_SIGMA**2))

    right, similarity = [], np.zeros(len(owner))
    for counts in _counts(sentences, lengths):
        said, wanted = counts[:items], counts[items:]
        most = _most_in_any_reference(wanted, first, per_item)
        right.append(said.minimum(most).sum(axis=1))
        holders = np.bincount(most.indices, minlength=counts.shape[1])
        rarity = np.log(items) - np.log(np.maximum(holders, 1))
        similarity += _clipped_cosine(_weighted(said, rarity)[owner], _weighted(wanted, rarity))
    cider = 10 * np.bincount(owner, similarity * penalty, items) / (ORDERS * per_item)
    bleu = np.column_stack([lengths[:items], lengths[items:][closest], guessed, *right])
    return bleu.astype(np.float64), cider


def bleu(sums: Float64, order: int) -> Float64:
    """Return BLEU from statistics summed over a set, [..., 10], with the original's epsilons."""
    guessed, right = sums[..., 2 : 2 + order], sums[..., 2 + ORDERS : 2 + ORDERS + order]
    precision = np.prod((right + 1e-15) / (guessed + 1e-9), axis=-1) ** (1 / order)
    ratio = (sums[..., 0] + 1e-15) / (sums[..., 1] + 1e-9)
    return precision * np.exp(np.minimum(1 - 1 / ratio, 0))


def _counts(sentences: Sequence[Tokens], lengths: Any) -> Iterator[Any]:
    """Yield for each order how often each n-gram is in each sentence."""
    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    words = np.fromiter(map(vocabulary.__getitem__, chain.from_iterable(sentences)), np.int32)
    rows = np.repeat(np.arange(len(sentences), dtype=np.int32), lengths)
    grams, kinds = words, len(vocabulary)
    for later in range(ORDERS):
        starts = max(len(words) - later, 0)
        if later:
            pairs = grams[:starts].astype(np.int64) * len(vocabulary) + words[later:]
            distinct, inverse = np.unique(pairs, return_inverse=True)
            grams, kinds = inverse.astype(np.int32), len(distinct)
        inside = rows[:starts] == rows[later:]
        cells = (rows[:starts][inside], grams[inside])
        shape = (len(sentences), max(kinds, 1))
        yield sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), shape=shape)


def _most_in_any_reference(counts: Any, first: Any, per_item: Any) -> Any:
    most = counts[first]
    for nth in range(1, per_item.max()):
        most = most.maximum(counts[first + np.minimum(nth, per_item - 1)])
    return most


def _weighted(counts: Any, weights: Float64) -> Any:
    data = counts.data * weights[counts.indices]
    return sparse.csr_array((data, counts.indices, counts.indptr), shape=counts.shape)


def _clipped_cosine(said: Any, wanted: Any) -> Float64:
    overlap = (said.minimum(wanted) * wanted).sum(axis=1)
    norms = np.sqrt(said.power(2).sum(axis=1) * wanted.power(2).sum(axis=1))
    return overlap / np.where(norms > 0, norms, 1)


def rouge_l(candidate: Tokens, references: Sequence[Tokens]) -> float:
    """Return ROUGE-L. As in the original, precision and recall each take their best reference."""
    shared = [(_longest_common(candidate, reference), len(reference)) for reference in references]
    if not any(common for common, _ in shared):
        return 0.0
    precision = max(shared)[0] / len(candidate)
    recall = max(common / length for common, length in shared if length)
    return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)


def _longest_common(first: Tokens, second: Tokens) -> int:
    """The length of a subsequence, with each row of the usual table held as one integer's bits."""
    places: dict[str, int] = {}
    for place, token in enumerate(second):
        places[token] = places.get(token, 0) | 1 << place
    row = ones = (1 << len(second)) - 1
    for token in first:
        if token in places:
            matches = row & places[token]
            row = (row + matches) | (row - matches)
    return len(second) - (row & ones).bit_count()
