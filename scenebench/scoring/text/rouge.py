"""ROUGE-L."""

from collections.abc import Sequence

from scenebench.scoring.text.ngrams import Tokens

_BETA = 1.2


def rouge_l(candidate: Tokens, references: Sequence[Tokens]) -> float:
    """As in the original, the best precision and the best recall may be of different references."""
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
