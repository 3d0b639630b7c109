"""VSI-Bench: a reply is its first word, and every type of question weighs the same."""

import math
from statistics import fmean
from string import ascii_uppercase

from scenebench.records.question import Question
from scenebench.records.reply import Reply
from scenebench.scoring.protocol import Protocol
from scenebench.scoring.reading.answers import Parsed
from scenebench.scoring.settings import ScoreSettings
from scenebench.scoring.totals import Marking

_DIRECTION = "object_rel_direction"


def _read(question: Question, reply: Reply, settings: ScoreSettings) -> Parsed | None:
    """The benchmark stops every reply at 16 tokens, so one that is cut short still counts."""
    if reply.outcome not in ("ok", "truncated"):
        return None
    word = reply.reply.split(" ")[0].rstrip(".").strip()
    if question.kind == "choice":
        return word.upper() if word.upper() in tuple(ascii_uppercase) else None
    if question.kind != "number":  # which VSI-Bench has none of
        return Protocol().read(question, reply, settings)
    try:
        return number if math.isfinite(number := float(word)) else None
    except ValueError:
        return None


def _total(marking: Marking) -> dict[str, float]:
    means = marking.type_means()
    if levels := [means.pop(name) for name in list(means) if name.startswith(_DIRECTION)]:
        means[_DIRECTION] = fmean(levels)
    overall = {"vsi_bench": fmean(means.values())} if means else {}
    return marking.metrics() | overall | means


VSI_BENCH = Protocol(read=_read, total=_total)
