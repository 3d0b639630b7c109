"""JSON, JSON Lines and YAML files that people edit, parsed within the stated limits."""

import gc
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jsonc
import yaml
from pydantic_core import from_json

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.files import atomic_path, read_text
from scenebench.core.limits import (
    MAX_DOCUMENT_BYTES,
    MAX_LINE_BYTES,
    MAX_NESTING,
    MAX_YAML_BYTES,
    MAX_YAML_VALUES,
    LengthLimit,
    too_deep,
)
from scenebench.io.csv import read_csv
from scenebench.io.files import check_size, open_binary, refuse_placeholder
from scenebench.io.spelling import shown


def read_document(path: Path, limit: LengthLimit | None = None) -> Any:
    """Return the JSON value in a file. `limit` bounds the length of its main list."""
    check_size(path, MAX_DOCUMENT_BYTES)
    text = read_text(path)
    if limit:
        limit.check_text(path, text)
    document = parse_json(text, path)
    for value in document.values() if isinstance(document, dict) else [document]:
        if limit and isinstance(value, list):
            limit.check(path, len(value))
    return document


def parse_json(text: str, place: Path | str) -> Any:
    """Parse JSON that may have comments and trailing commas. `place` is named in errors."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        for key, value in pairs if len(fields) < len(pairs) else ():
            if value != fields[key]:
                given = f"{shown(key)} twice, as {shown(value)} and as {shown(fields[key])}"
                raise file_error(place, f"one object gives {given}", "Keep one.")
        return fields

    try:
        document = jsonc.loads(text, object_pairs_hook=distinct)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos :].partition("\n")[0]
        cause = (
            f"{error.msg}: {shown(rest)}" if rest.strip() else f"{error.msg}; it may be cut short"
        )
        # The parser counts without the comments, so the fault is found again in the text.
        at = max(error.pos, text.find(rest[:8], error.pos))
        line = f" at line {text.count(chr(10), 0, at) + 1}" * isinstance(place, Path)
        raise file_error(place, f"not valid JSON{line} ({cause})") from error
    except RecursionError as error:
        raise too_deep(place) from error
    except ValueError as error:
        raise file_error(place, "a number has too many digits") from error
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        inner = (v.values() if isinstance(v, dict) else v for v in level)
        if not (level := [v for values in inner for v in values if type(v) in (dict, list)]):
            return document
    raise too_deep(place)


def read_rows(path: Path, columns: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row's place and fields, from JSON Lines, a JSON array or CSV.

    The form is told by the content, and JSON Lines is streamed. `columns` are the names that tell
    a table's header from a title above it.
    """
    with open_binary(path) as file:
        head = file.read(4096)
    encoding = json.detect_encoding(head)
    start = head.decode(encoding, "ignore").lstrip()
    if not start and len(head) < 4096:
        return
    refuse_placeholder(path, head)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise file_error(path, "this is a workbook or an archive", "Save it as CSV (UTF-8).")
    values: Iterable[tuple[str, Any]]
    if re.search(r"^\s*\[\s*([{\]/]|$)", start.partition("{")[0] + "{", re.MULTILINE):
        values = ((f"entry {n}", value) for n, value in enumerate(read_document(path), 1))
    elif (
        re.search(r"^\{", start, re.MULTILINE) and not start[0].isalnum()
    ) or "json" in path.suffix:
        values = _json_lines(path, encoding)
    else:
        check_size(path, MAX_DOCUMENT_BYTES)
        values = read_csv(path, columns)
    for place, value in values:
        if not isinstance(value, dict):
            cause = f"expected an object with named fields, not {shown(value)}"
            raise file_error(f"{path}: {place}", cause)
        yield place, value


def _json_lines(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    with open_binary(path) as file, io.TextIOWrapper(file, encoding) as text:
        try:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES), ""), 1):
                if line.strip() and not line.lstrip().startswith(("#", "//")):
                    yield f"line {number}", _json_line(line, path, number)
        except UnicodeDecodeError as error:
            raise file_error(path, "not UTF-8 text, or cut short", "Save it as UTF-8.") from error


def _json_line(line: str, path: Path, number: int) -> Any:
    try:
        return from_json(line)  # ten times as fast, for the million lines that programs write
    except ValueError:
        place = f"{path}: line {number}"
    if len(line) == MAX_LINE_BYTES:
        cause = f"over the limit of {MAX_LINE_BYTES >> 20} MiB"
        raise file_error(place, cause, "Write one object a line.")
    if line.strip() == "{":
        remedy = "Write one a line, or put them all in [ ]."
        raise file_error(place, "an object spans several lines", remedy)
    try:
        value = parse_json(line.rstrip().removesuffix(","), place)
    except SceneBenchError as error:
        if line.endswith("\n"):
            raise
        remedy = "If its writer was interrupted, run that again; otherwise correct or delete it."
        raise file_error(place, "the last line is cut short or is not JSON", remedy) from error
    # Half of a surrogate pair, left by cutting a text short, could not be written again.
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def read_yaml(path: Path) -> Any:
    """Return the value in a YAML file, with every scalar a string or None."""
    check_size(path, MAX_YAML_BYTES)
    text = read_text(path)
    try:
        _check_shape(path, text)
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        cause, remedy = getattr(error, "problem", None) or "it is not text", "Correct it."
        if not (mark := getattr(error, "problem_mark", None)):
            raise file_error(path, f"not valid YAML ({cause})", remedy) from error
        line = "".join(text.splitlines()[mark.line : mark.line + 1])
        if "\t" in line:
            remedy = "Indent with spaces, not tabs."
        at = f"line {mark.line + 1}, column {mark.column + 1}"
        cause = f"not valid YAML at {at} ({cause}: {shown(line)})"
        raise file_error(path, cause, remedy) from error


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Pause the garbage collector, which takes a third of the time to read many records."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def json_line(row: Mapping[str, Any]) -> str:
    """Return one line, even for readers that also split at Unicode's line separators."""
    line = json.dumps(row, ensure_ascii=False)
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line + "\n"


def write_json_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        file.writelines(map(json_line, rows))


class _Loader(yaml.CBaseLoader):
    """Leaves every value a text, so that `no` stays a word, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep=True), set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        merged = mapping.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                problem = "<< takes the alias of a section"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
            mapping |= {key: value for key, value in other.items() if key not in mapping}
        return mapping

    def construct_scalar(self, node: Any) -> Any:
        is_null = not node.style and node.value in ("~", "null", "Null", "NULL")
        return None if is_null else node.value


def _check_shape(path: Path, text: str) -> None:
    """Measure the file with its aliases written out, since each can double it."""
    values = deepest = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # values and levels under each anchor
    opened: list[tuple[str | None, int, int]] = []  # anchor, then `values` and `deepest` outside
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, deepest))
            values, deepest = values + 1, len(opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, outside = opened.pop()
            anchored[anchor] = values - before, deepest - len(opened)
            deepest = max(deepest, outside)
        elif isinstance(event, yaml.AliasEvent):
            count, levels = anchored.get(event.anchor, (1, 0))
            values, deepest = values + count, max(deepest, len(opened) + levels)
        elif isinstance(event, yaml.ScalarEvent):
            count = 1 + len(event.value) // 100  # a long text costs as much as many short ones
            anchored[event.anchor], values = (count, 0), values + count
        if deepest > MAX_NESTING:
            raise too_deep(path)
        if values > MAX_YAML_VALUES:
            raise SceneBenchError(
                f"{path}: with its aliases written out, it holds more than the limit of "
                f"{MAX_YAML_VALUES:,} values. Put a long list of scenes in a .txt file."
            )
