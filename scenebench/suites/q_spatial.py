"""The published Q-Spatial Bench. Its ScanNet pictures come from the user's own download."""

import logging
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from scenebench.core.digests import bytes_digest
from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.questions import Question
from scenebench.io.records import Positive, Record, Text, parse
from scenebench.scoring.parsing.quantities import unit_named
from scenebench.suites.files import find_tables, read_table, suite_folder

HUB_ID = "andrewliao11/Q-Spatial-Bench"
_TABLES = ("data/QSpatial_*.parquet", "QSpatial_*.parquet")
_log = logging.getLogger(__name__)


class _Row(Record):
    question: Text
    question_type: Text
    answer_value: Positive
    answer_unit: Text
    image_path: Text
    image: Any = None  # in Parquet, a dict that holds the file's "bytes"


def published_q_spatial(
    out: Path | str,
    source: Path | str | None = None,
    scannet: Path | str | None = None,
    *,
    overwrite: bool = False,
) -> list[Question]:
    """Write `out/questions.jsonl`. `scannet` holds `SCENE/color/FRAME.jpg`."""
    out, tables = Path(out), find_tables(source, HUB_ID, _TABLES)
    questions: list[Question] = []
    rows_read = Counter[str]()
    with suite_folder(out, questions, overwrite) as folder:
        for place, written in (row for table in tables for row in read_table(table)):
            row = parse(_Row, written, place)
            name = PurePosixPath(row.image_path)
            split = "scannet" if "scannet" in name.parts[0].lower() else "plus"
            rows_read[split] += 1
            if isinstance(row.image, dict) and (data := row.image.get("bytes")):
                digest = bytes_digest(data)
                image = out / "images" / f"{digest}.{'png' if data[1:4] == b'PNG' else 'jpg'}"
                (folder / "images").mkdir(exist_ok=True)
                (folder / image.relative_to(out)).write_bytes(data)
            elif split == "plus":
                raise file_error(place, 'it has no "image"', f"Download {HUB_ID} again.")
            elif scannet:
                image = _scannet_frame(Path(scannet), name)
            else:
                continue
            questions.append(_question(place, row, split, rows_read[split] - 1, name, image))
        if not questions:
            raise SceneBenchError(f"{tables[0]}: no question has its picture. Add --scannet DIR.")
    if missing := rows_read.total() - len(questions):
        _log.warning("%d ScanNet questions are left out. Add --scannet DIR for them.", missing)
    return questions


def _scannet_frame(scannet: Path, name: PurePosixPath) -> Path:
    tail = Path(*name.parts[-3:])
    places = [scannet / below / tail for below in ("", "images", "scans", name.parents[2])]
    for place in filter(Path.is_file, places):
        return place.absolute()
    raise SceneBenchError(
        f"{places[0]}: is not there. Give --scannet the folder into which the scenes' colour "
        "frames were extracted."
    )


def _question(
    place: str, row: _Row, split: str, number: int, name: PurePosixPath, image: Path
) -> Question:
    unit = unit_named(row.answer_unit)
    if unit is None or unit.dimension != "length":
        raise file_error(place, f"{row.answer_unit!r} is not a unit of length", "Correct it.")
    return Question(
        id=f"{split}/{number}",
        kind="number",
        question=row.question,
        answer=round(row.answer_value * unit.size * 100, 4),
        unit="cm",
        scene=name.parent.parent.name if split == "scannet" else name.name,
        dataset=f"q-spatial-{split}",
        image=image,
        family="q_spatial",
        type=row.question_type,
        extra={"protocol": "q-spatial"},
    )
