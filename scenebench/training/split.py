"""Which questions are trained on, and which are held out. Torch is not imported."""

import hashlib
import logging
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import NEEDS_REVIEW, Question, home_key, scene_of
from scenebench.io.verdicts import reasons_text, reviewed_questions
from scenebench.training.settings import TuningSettings

logger = logging.getLogger(__name__)

_NO_CAMERA = "with pictures that no one camera took, for which depth cannot be rendered"


def split_questions(
    path: Path, settings: TuningSettings, *, needs_cameras: bool
) -> tuple[list[Question], list[Question]]:
    """Return the questions to train on, and those of the held-out scenes, whatever the seed."""
    left_out: dict[str, str] = {}
    questions = list(
        reviewed_questions(path, verified_only=settings.verified_only, left_out=left_out)
    )
    if not settings.include_unreviewed:
        left_out |= {q.id: NEEDS_REVIEW for q in questions if q.needs_review}
        questions = [question for question in questions if not question.needs_review]
    if needs_cameras:
        left_out |= {q.id: _NO_CAMERA for q in questions if q.video and not q.shown_video}
        questions = [question for question in questions if question.id not in left_out]
    if left_out:
        logger.info("Left out: %s.", reasons_text(left_out))
    if not questions:
        raise SceneBenchError(f"{path}: has no questions to train on. Write or accept some.")
    keys = [home_key(scene_of(question)) for question in questions]
    scenes = sorted(set(keys), key=lambda key: hashlib.sha256(key.encode()).digest())
    count = max(1, round(settings.holdout * len(scenes))) if settings.holdout else 0
    if count >= len(scenes):
        raise SceneBenchError(
            f"{path}: --holdout {settings.holdout} would keep back all {len(scenes)} of its "
            "scenes. Add questions about more scenes, or leave it out."
        )
    kept_back = set(scenes[:count])
    parts: tuple[list[Question], list[Question]] = [], []
    for question, key in zip(questions, keys, strict=True):
        parts[key in kept_back].append(question)
    return parts
