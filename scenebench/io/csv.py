"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import atomic_path, read_bytes
from scenebench.io.spelling import bare_name, written_number

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")
_DECIMAL = re.compile(r"[-+]?(?:\d*([.,])(?:\d{1,2}|\d{4,})|0([.,])\d{3})")


class CsvCell(str):
    """A table's text, which may stand for a number, a list or an object."""

    decimal_mark = ""  # where the rest of its column shows which one is in use


class _CommaCell(CsvCell):
    decimal_mark = ","


class _PointCell(CsvCell):
    decimal_mark = "."


def read_csv(path: Path, columns: Collection[str]) -> Iterator[tuple[str, dict[str, CsvCell]]]:
    """Yield each row's place and cells. The header is the first row that names all of `columns`."""
    text = _decoded(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, header_line, names = _find_header(path, text, columns)
    rows = [row for row in _rows(path, text, delimiter) if row[0] > header_line]
    kinds = [
        _kind_of_column(rows, i, delimiter) if name else CsvCell for i, name in enumerate(names)
    ]
    for line, row in rows:
        if any(map(str.strip, row[len(names) :])):
            raise SceneBenchError(
                f"{path}: line {line}: {len(row)} cells under {len(names)} column names. "
                f"Put quotation marks around any text that holds {delimiter!r}."
            )
        if [c.strip() for c in row] != names:  # joined files repeat their header
            cells = zip(names, kinds, row + [""] * len(names), strict=False)
            yield f"line {line}", {name: kind(_unguarded(c)) for name, kind, c in cells if name}


def _kind_of_column(rows: list[tuple[int, list[str]]], index: int, delimiter: str) -> type[CsvCell]:
    """Return the cell type for a column's decimal mark, judged by its own numbers alone."""
    found = (_DECIMAL.fullmatch(row[index].strip()) for _, row in rows if index < len(row))
    marks = "".join({number[1] or number[2] for number in found if number})
    kinds: dict[str, type[CsvCell]] = {",": _CommaCell, ".": _PointCell}
    return kinds.get(marks or "." * (delimiter == ","), CsvCell)


def needs_quoting(text: str) -> bool:
    """Return whether a text would pass for a number with a decimal comma, in its column's eyes."""
    return "," in text and bool(_DECIMAL.fullmatch(text.strip()))


def _decoded(path: Path) -> str:
    """Decode a CSV file. On a Western Windows, Excel saves plain "CSV" in Windows-1252."""
    found = from_bytes(read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if found is None:
        raise file_error(path, "not UTF-8, UTF-16 or Windows-1252", "Save it as CSV (UTF-8).")
    if found.encoding == "cp1252":
        logging.getLogger(__name__).warning("%s: not UTF-8, so read as Windows-1252.", path)
    return str(found)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not blank, each with the line on which it starts."""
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
        if any(map(str.strip, row)):
            yield line, row
        line = reader.line_num + 1


def _find_header(path: Path, text: str, columns: Collection[str]) -> tuple[str, int, list[str]]:
    missing = list(columns)
    for number, line in enumerate(islice(io.StringIO(text, newline=""), _TITLE_ROWS), 1):
        for delimiter in _DELIMITERS:
            row = next(csv.reader([line.lstrip("#")], delimiter=delimiter, skipinitialspace=True))
            names = [_unguarded(name).strip() for name in row]
            keys = Counter(map(bare_name, names))
            absent = [column for column in columns if bare_name(column) not in keys]
            if absent:
                missing = min(missing, absent, key=len)
                continue
            repeated = [name for name, count in Counter(names).items() if name and count > 1]
            for twice in (*repeated, *(name for name in columns if keys[bare_name(name)] > 1)):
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
    """Return a cell's value, with an apostrophe before a text that would run as a formula."""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv_file(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write CSV whose cells never run as formulas. Lists and objects are written as JSON."""
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        # Every text is quoted, so that no choice of delimiter on opening can start a new cell.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_guarded, columns))
        writer.writerows([_guarded(row.get(name)) for name in columns] for row in rows)


def number_in(text: str) -> float:
    """A cell's number, or that of a text from JSON, where a point is always a decimal mark."""
    if isinstance(text, CsvCell):
        return written_number(text, text.decimal_mark)
    return written_number(text, "." if "." in text else "")
