"""VSI-Bench's questions, with the user's own copy of its videos."""

import logging
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record
from scenebench.formats.questions import question_from_row
from scenebench.formats.row_codec import RowError, as_list
from scenebench.records.question import Question
from scenebench.suites.published import find_tables, read_table
from scenebench.suites.saving import suite_folder

HUB_ID = "nyu-visionx/VSI-Bench"
_TABLES = ("test.jsonl", "test-*.parquet", "data/test-*.parquet")
_UNITS = {"object_size_estimation": "cm", "object_abs_distance": "m"}
_log = logging.getLogger(__name__)


def vsi_bench(
    out: Path | str,
    source: Path | None = None,
    videos: Path | None = None,
    *,
    overwrite: bool = False,
) -> list[Question]:
    """Write `out/questions.jsonl`. `videos` holds `scannet/`, `scannetpp/` and `arkitscenes/`."""
    tables = find_tables(source, HUB_ID, _TABLES)
    root = (videos or tables[0].parent).absolute()
    questions = [_question(row, root) for table in tables for row in read_table(table)]
    if not questions:
        raise SceneBenchError(f"{tables[0]}: holds no question. Download it again.")
    filmed = [question for question in questions if question.video and question.video.is_file()]
    if not filmed and videos:
        raise SceneBenchError(
            f"{questions[0].video}: is not there, nor is any other video. Give --videos the "
            "folder into which VSI-Bench's archives were unpacked."
        )
    if not filmed:
        _log.warning("Without --videos, these questions can only be scored or answered blind.")
    elif len(filmed) < len(questions):
        _log.warning(
            "%s: lacks the videos of %d questions, which are left out. Scores on the rest cannot "
            "be compared with published ones.",
            *(root, len(questions) - len(filmed)),
        )
    questions = filmed or [replace(question, video=None) for question in questions]
    with suite_folder(Path(out), questions, overwrite):
        return questions


def _question(row: Record, videos: Path) -> Question:
    if "problem" in row:
        row = _from_spatial_mllm(row)
    collection, scene, name = map(row.text, ("dataset", "scene_name", "question_type"))
    options = as_list(row.get("options") or [])
    places = (videos / collection / f"{scene}.mp4", videos / f"{scene}.mp4")
    fields = {
        "id": row.text("id"),
        "kind": "choice" if options else "number",
        "question": row.text("question"),
        "options": [re.sub(r"^[A-Z]\. ", "", str(option)) for option in options],
        "answer": row.text("ground_truth"),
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
        raise SceneBenchError(f"{row.path}: question {fields['id']}: {error}") from None
    return replace(question, video=next(filter(Path.is_file, places), places[0]))


def _from_spatial_mllm(row: Record) -> Record:
    """Spatial-MLLM's copy has the same questions under other names."""
    video = PurePosixPath(row.text("path"))
    fields = {
        "id": row.text("problem_id"),
        "dataset": video.parent.name or ".",
        "scene_name": video.stem,
        "question_type": row.text("original_question_type"),
        "question": row.text("problem"),
        "options": row.get("options"),
        "ground_truth": re.sub(r"</?answer>", "", row.text("solution")),
    }
    return Record(fields, row.path, row.where)
