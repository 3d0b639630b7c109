"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import io
import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from scenebench.errors import SceneBenchError
from scenebench.storage import atomic_path, read_bytes, read_text

CODE_FENCE = re.compile(r"```\w*")  # around rows that were copied from a chat or a README
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")
_DECIMAL = re.compile(r"[-+]?(?:\d*([.,])(?:\d{1,2}|\d{4,})|0([.,])\d{3})")


class Cell(str):
    """A table's text, which may stand for a number, a list or an object."""

    decimal_mark = ""  # where the rest of its table shows which one is in use


class _CommaCell(Cell):
    decimal_mark = ","


class _PointCell(Cell):
    decimal_mark = "."


@lru_cache(maxsize=4096)
def bare_name(name: str) -> str:
    """A name's letters and digits in lower case: "Yes/No" and "yes_no" are one name."""
    return "".join(filter(str.isalnum, name.lower()))


def read_table(path: Path, columns: Collection[str]) -> Iterator[tuple[str, dict[str, Cell]]]:
    """Each row's place and cells. The header is the first row that names all of `columns`."""
    text = _decoded(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, header_line, names = _find_header(path, text, columns)
    rows = [row for row in _rows(path, text, delimiter) if row[0] > header_line]
    marks = {m[1] or m[2] for _, row in rows for c in row if (m := _DECIMAL.fullmatch(c.strip()))}
    if delimiter == "," and not marks:
        marks = {"."}
    cell = {",": _CommaCell, ".": _PointCell}.get("".join(marks), Cell)
    for line, row in rows:
        if any(map(str.strip, row[len(names) :])):
            raise SceneBenchError(
                f"{path}: line {line}: {len(row)} cells under {len(names)} column names. "
                f"Put quotation marks around any text that holds {delimiter!r}."
            )
        if [c.strip() for c in row] != names:  # joined files repeat their header
            pairs = zip(names, row + [""] * len(names), strict=False)
            yield f"line {line}", {name: cell(_unguarded(c)) for name, c in pairs if name}


def _decoded(path: Path) -> str:
    try:
        return read_text(path)
    except SceneBenchError:
        # Western text has its accented letters among plain ones; other code pages do not.
        data = read_bytes(path)
        if re.search(rb"[\x80-\xff]{3}|[\x00\x81\x8d\x8f\x90\x9d]", data):
            raise
        logging.getLogger(__name__).warning("%s: not UTF-8, so read as Windows-1252.", path)
        return data.decode("cp1252")


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not blank, each with the line on which it starts."""
    end = "end of the table"  # an unclosed quotation mark would swallow it
    lines = io.StringIO(f"{text}\n{end}", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    for row in reader:
        if row == [end]:
            return
        if row and row[-1].endswith(f"\n{end}"):
            raise SceneBenchError(
                f"{path}: line {line}: a quotation mark is never closed. "
                "Close it, or save the file again if it was cut short."
            )
        if any(map(str.strip, row)) and not (len(row) == 1 and CODE_FENCE.fullmatch(row[0])):
            yield line, row
        line = reader.line_num + 1


def _find_header(path: Path, text: str, columns: Collection[str]) -> tuple[str, int, list[str]]:
    missing = list(columns)
    for number, line in enumerate(islice(io.StringIO(text, newline=""), _TITLE_ROWS), 1):
        for delimiter in _DELIMITERS:
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = [_unguarded(name).strip() for name in row]
            keys = [bare_name(name) for name in names if bare_name(name)]
            absent = [column for column in columns if bare_name(column) not in keys]
            if absent:
                missing = min(missing, absent, key=len)
                continue
            for twice in (key for index, key in enumerate(keys) if key in keys[:index]):
                raise SceneBenchError(
                    f'{path}: line {number}: two columns are named "{twice}". Rename one.'
                )
            return delimiter, number, names
    raise SceneBenchError(
        f"{path}: no header row has the column {', '.join(missing)}. Give JSON Lines, or CSV "
        f"with the columns {', '.join(columns)}."
    )


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(value: object) -> object:
    """A spreadsheet takes a cell that starts with an apostrophe as text."""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write CSV whose cells never run as formulas. Lists and objects are written as JSON."""
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        # Every text is quoted, so that no choice of delimiter on opening can start a new cell.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_guarded, columns))
        writer.writerows([_guarded(row.get(name)) for name in columns] for row in rows)


def written_number(text: str) -> float:
    """A number with either decimal mark and any grouping. Raises ValueError where in doubt."""
    mark = text.decimal_mark if isinstance(text, Cell) else "."
    digits = re.sub(r"[\s'\u2019]", "", text).replace("\u2212", "-")
    if grouped := re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}((?:\1\d{3})*(?:[.,]\d+)?)", digits):
        if not grouped[2] and (not mark or (grouped[1] == "," and not isinstance(text, Cell))):
            raise ValueError(f"could be {digits.replace(',', '.')} or a thousand times that")
        if grouped[2] or grouped[1] != mark:
            digits = digits.replace(grouped[1], "")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", digits):
        raise ValueError("is not a number")
    return float(digits.replace(",", "."))
