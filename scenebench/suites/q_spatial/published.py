"""The published Q-Spatial Bench. Its ScanNet pictures come from the user's own download."""

import hashlib
import logging
from collections import Counter
from pathlib import Path, PurePosixPath

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record
from scenebench.records.question import Question
from scenebench.scoring.reading.units import unit_named
from scenebench.suites.published import find_tables, read_table
from scenebench.suites.saving import suite_folder

HUB_ID = "andrewliao11/Q-Spatial-Bench"
_TABLES = ("data/QSpatial_*.parquet", "QSpatial_*.parquet")
_log = logging.getLogger(__name__)


def published_q_spatial(
    out: Path | str,
    source: Path | None = None,
    scannet: Path | None = None,
    *,
    overwrite: bool = False,
) -> list[Question]:
    """Write `out/questions.jsonl`. `scannet` holds `SCENE/color/FRAME.jpg`."""
    out, tables = Path(out), find_tables(source, HUB_ID, _TABLES)
    questions: list[Question] = []
    rows_read = Counter[str]()
    with suite_folder(out, questions, overwrite) as folder:
        for row in (row for table in tables for row in read_table(table)):
            name = PurePosixPath(row.text("image_path"))
            split = "scannet" if "scannet" in name.parts[0].lower() else "plus"
            rows_read[split] += 1
            if data := _embedded(row):
                digest = hashlib.sha256(data).hexdigest()[:16]
                image = out / "images" / f"{digest}.{'png' if data[1:4] == b'PNG' else 'jpg'}"
                (folder / "images").mkdir(exist_ok=True)
                (folder / image.relative_to(out)).write_bytes(data)
            elif split == "plus":
                raise row.error('it has no "image"', f"Download {HUB_ID} again.")
            elif scannet:
                image = _scannet_frame(scannet, name)
            else:
                continue
            questions.append(_question(row, split, rows_read[split] - 1, name, image))
        if not questions:
            raise SceneBenchError(f"{tables[0]}: no question has its picture. Add --scannet DIR.")
    if missing := rows_read.total() - len(questions):
        _log.warning("%d ScanNet questions are left out. Add --scannet DIR for them.", missing)
    return questions


def _embedded(row: Record) -> bytes | None:
    image = row.get("image")
    return image.get("bytes") if isinstance(image, dict) else None


def _scannet_frame(scannet: Path, name: PurePosixPath) -> Path:
    tail = Path(*name.parts[-3:])
    places = [scannet / below / tail for below in ("", "images", "scans", name.parents[2])]
    for place in filter(Path.is_file, places):
        return place.absolute()
    raise SceneBenchError(
        f"{places[0]}: is not there. Give --scannet the folder into which the scenes' colour "
        "frames were extracted."
    )


def _question(row: Record, split: str, number: int, name: PurePosixPath, image: Path) -> Question:
    unit = unit_named(row.text("answer_unit"))
    if unit is None or unit.dimension != "length":
        raise row.error(f"{row.text('answer_unit')!r} is not a unit of length", "Correct it.")
    return Question(
        id=f"{split}/{number}",
        kind="number",
        question=row.text("question"),
        answer=round(row.positive("answer_value") * unit.size * 100, 4),
        unit="cm",
        scene=name.parent.parent.name if split == "scannet" else name.name,
        dataset=f"q-spatial-{split}",
        image=image,
        family="q_spatial",
        type=row.text("question_type"),
        extra={"protocol": "q-spatial"},
    )
