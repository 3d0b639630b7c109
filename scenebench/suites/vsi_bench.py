"""VSI-Bench's questions, with the user's own copy of its videos."""

import logging
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.io.questions import RowError, as_list, question_from_row
from scenebench.io.records import Record, Text, parse
from scenebench.suites.files import find_tables, read_table, suite_folder

HUB_ID = "nyu-visionx/VSI-Bench"
_TABLES = ("test.jsonl", "test-*.parquet", "data/test-*.parquet")
_UNITS = {"object_size_estimation": "cm", "object_abs_distance": "m"}
_log = logging.getLogger(__name__)


class _Row(Record):
    id: Text
    dataset: Text
    scene_name: Text
    question_type: Text
    question: Text
    options: Any = None
    ground_truth: Text


class _SpatialMllmRow(Record):
    """Spatial-MLLM's copy has the same questions under other names."""

    problem_id: Text
    path: Text
    original_question_type: Text
    problem: Text
    options: Any = None
    solution: Text

    def renamed(self) -> _Row:
        video = PurePosixPath(self.path)
        return _Row(
            id=self.problem_id,
            dataset=video.parent.name or ".",
            scene_name=video.stem,
            question_type=self.original_question_type,
            question=self.problem,
            options=self.options,
            ground_truth=re.sub(r"</?answer>", "", self.solution),
        )


def vsi_bench(
    out: Path | str,
    source: Path | str | None = None,
    videos: Path | str | None = None,
    *,
    overwrite: bool = False,
) -> list[Question]:
    """Write `out/questions.jsonl`. `videos` holds `scannet/`, `scannetpp/` and `arkitscenes/`."""
    tables = find_tables(source, HUB_ID, _TABLES)
    root = Path(videos or tables[0].parent).absolute()
    questions = [_question(*row, root) for table in tables for row in read_table(table)]
    if not questions:
        raise SceneBenchError(f"{tables[0]}: holds no question. Download it again.")
    with_video = [question for question in questions if question.video and question.video.is_file()]
    if not with_video and videos:
        raise SceneBenchError(
            f"{questions[0].video}: is not there, nor is any other video. Give --videos the "
            "folder into which VSI-Bench's archives were unpacked."
        )
    if not with_video:
        _log.warning("Without --videos, these questions can only be scored or answered blind.")
    elif len(with_video) < len(questions):
        _log.warning(
            "%s: lacks the videos of %d questions, which are left out. Scores on the rest cannot "
            "be compared with published ones.",
            *(root, len(questions) - len(with_video)),
        )
    questions = with_video or [replace(question, video=None) for question in questions]
    with suite_folder(Path(out), questions, overwrite):
        return questions


def _question(place: str, written: dict[str, Any], videos: Path) -> Question:
    if "problem" in written:
        row = parse(_SpatialMllmRow, written, place).renamed()
    else:
        row = parse(_Row, written, place)
    collection, scene, name = row.dataset, row.scene_name, row.question_type
    options = as_list(row.options or [])
    places = (videos / collection / f"{scene}.mp4", videos / f"{scene}.mp4")
    fields = {
        "id": row.id,
        "kind": "choice" if options else "number",
        "question": row.question,
        "options": [re.sub(r"^[A-Z]\. ", "", str(option)) for option in options],
        "answer": row.ground_truth,
        "unit": _UNITS.get(name),
        "scene": scene,
        "dataset": "vsi-bench",
        "family": "vsi_bench",
        "type": name,
        "protocol": "vsi-bench",
    }
    try:
        question = question_from_row(fields, videos)
    except RowError as error:
        raise SceneBenchError(f"{place}: question {row.id}: {error}") from None
    return replace(question, video=next(filter(Path.is_file, places), places[0]))
