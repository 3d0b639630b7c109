"""The order in which --limit takes questions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from scenebench.core.digests import fingerprint
from scenebench.core.questions import Question, scene_of


def even_order(questions: Sequence[Question]) -> Iterator[Question]:
    """Yield the questions so that any first few are spread over scenes, types and formats.

    Each scene, type, family and kind of answer gets one question as early as it can, and from then
    on its share of the set. The order depends on the questions, and not on their places in a file.
    """
    cells: defaultdict[tuple[str, ...], list[Question]] = defaultdict(list)
    for question in sorted(questions, key=lambda question: fingerprint(question.id)):
        groups = (scene_of(question), question.type, question.family, question.kind)
        cells[tuple(f"{axis} {name}" for axis, name in enumerate(groups))].append(question)
    waiting = list(cells.values())
    left = np.array(list(map(len, waiting)))
    groups_of = np.unique(list(cells), return_inverse=True)[1].reshape(len(cells), -1)
    sizes = np.bincount(groups_of.ravel(), left.repeat(groups_of.shape[1]))
    taken = np.zeros(len(sizes))
    for _ in questions:
        # A group that has none yet outweighs any difference in shares.
        behind = (taken / sizes - (taken == 0) * groups_of.shape[1])[groups_of].sum(axis=1)
        cell = np.where(left > 0, behind, np.inf).argmin()
        left[cell] -= 1
        taken[groups_of[cell]] += 1
        yield waiting[cell].pop()
