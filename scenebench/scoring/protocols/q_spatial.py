"""Q-Spatial: a length succeeds within a factor of two."""

from statistics import fmean

from scenebench.records.question import Question
from scenebench.scoring.marks import Marks, mark
from scenebench.scoring.protocol import Protocol
from scenebench.scoring.reading.answers import Parsed
from scenebench.scoring.settings import ScoreSettings
from scenebench.scoring.totals import Marking

_SPLITS = {"q-spatial-scannet": "q_spatial_scannet", "q-spatial-plus": "q_spatial_plus"}


def _mark(question: Question, answer: Parsed | None, settings: ScoreSettings) -> Marks:
    marks = mark(question, answer, settings)
    if "delta_2" not in marks:
        return marks
    split = _SPLITS.get(question.dataset or "")
    return {"delta_2": marks["delta_2"], **marks, **({split: marks["delta_2"]} if split else {})}


def _total(marking: Marking) -> dict[str, float]:
    """The paper's overall figure is the plain mean of its two splits."""
    metrics = marking.metrics()
    if all(split in metrics for split in _SPLITS.values()):
        metrics["q_spatial_overall"] = fmean(metrics[split] for split in _SPLITS.values())
    return metrics


Q_SPATIAL = Protocol(mark=_mark, total=_total, judges_reference_use=True)
