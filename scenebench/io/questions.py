"""Question and reply files: JSON Lines, a JSON array, or CSV."""

import ast
import dataclasses
import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from string import ascii_uppercase
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import relative_path
from scenebench.core.questions import Answer, Kind, Outcome, Question, Reply
from scenebench.io.csv import CsvCell, needs_quoting, number_in, write_csv_file
from scenebench.io.documents import read_rows, without_cycle_collection, write_json_lines
from scenebench.io.records import explain_invalid
from scenebench.io.spelling import as_keyword, bare_name, is_blank, match_keys, shown, tidy

_relative = lru_cache(maxsize=8192)(relative_path)  # of absolute paths; rows share a few

QUESTION_FORMAT = "scenebench.question/1"
_REQUIRED = ("id", "kind", "question", "answer")

_YES_NO = dict.fromkeys(("yes", "y", "true", "1"), "yes") | dict.fromkeys(
    ("no", "n", "false", "0"), "no"
)

REPLY_FORMAT = "scenebench.reply/1"


T = TypeVar("T", Question, Reply)
_PATHS = ("tour", "video", "image")
_LISTS = ("objects", "evidence", "frame_budgets", "reasoning", "frames", "steps")
_COUNTS = ("depth", "pictures", "input_tokens", "output_tokens", "cached_tokens")
_KEYWORDS: dict[str, Any] = {"kind": Kind, "outcome": Outcome}
_CONVERTED = frozenset({*_LISTS, *_COUNTS, *_KEYWORDS})
_VERBATIM = ("answer", "options", "reply", "images")
_FORMATS: dict[type, str] = {Question: QUESTION_FORMAT, Reply: REPLY_FORMAT}


class RowError(SceneBenchError):
    """A fault in one row. Whoever reads the file adds its name and the row's place."""


def read_records(
    path: Path, columns: Collection[str], from_row: Callable[[Mapping[str, Any], Path], T]
) -> Iterator[T]:
    """Yield each row of a file as a record with an id of its own."""
    seen: set[str] = set()
    folder = path.parent.absolute()
    for place, row in read_rows(path, columns):
        try:
            record: Any = from_row(row, folder)
            if record.id in seen:
                rows = read_rows(path, columns)
                earlier: Iterator[tuple[str, Any]] = ((at, from_row(r, folder)) for at, r in rows)
                first = next(at for at, other in earlier if other.id == record.id)
                raise RowError(
                    f"the id {shown(record.id)} is also on {first}. Keep one, or change its id."
                )
        except RowError as error:
            raise SceneBenchError(f"{path}: {place}: {error}") from None
        seen.add(record.id)
        yield record


def cell_value(value: Any) -> Any:
    """Return what a table's cell stands for. Values from JSON already have their type."""
    if not isinstance(value, CsvCell):
        return value
    text = value.strip()
    if text in ("TRUE", "FALSE"):
        return text == "TRUE"
    try:
        if value.decimal_mark == "," and "," in text and text[0] not in '[{"':
            return number_in(value)
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def _is_mistakable(text: str) -> bool:
    return cell_value(CsvCell(text)) != text or needs_quoting(text)


def as_list(value: Any) -> Any:
    """A list that was typed into one cell: as JSON or Python, one a line, or with | between."""
    if not isinstance(value, str):
        return value if isinstance(value, list | tuple | dict) else [value]
    if value.lstrip()[:1] in ("[", "{"):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(value.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        return value
    separator = next((mark for mark in "\n|;" if mark in value.strip()), ",")
    return [part.strip() for part in value.split(separator) if part.strip()]


@lru_cache(maxsize=8192)
def _joined(folder: str, name: str) -> Path:
    return Path(os.path.normpath(Path(folder).resolve() / name.strip().replace("\\", "/")))


def read_questions(path: Path | str) -> list[Question]:
    """Read a question file: JSON Lines, a JSON array or CSV."""
    with without_cycle_collection():
        return list(iter_questions(path))


def iter_questions(path: Path | str) -> Iterator[Question]:
    """Yield one at a time, for files that are too large to hold."""
    return read_records(Path(path), _REQUIRED, question_from_row)


def write_questions(path: Path | str, questions: Iterable[Question]) -> None:
    """Write questions as JSON Lines."""
    write_json_lines(
        Path(path), (question_row(question, Path(path).parent) for question in questions)
    )


def write_questions_csv(path: Path, questions: Iterable[Question]) -> None:
    """Write a table for spreadsheets, which `read_questions` reads back to the same questions."""
    rows = [_cells(question_row(question, path.parent)) for question in questions]
    columns = dict.fromkeys([*_REQUIRED, *(name for row in rows for name in row)])
    write_csv_file(path, list(columns), rows)


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    """Quote as JSON each untyped text that would be read back as a number, a list or null."""
    for name, value in row.items():
        is_untyped = name == "answer" or name not in _DEFAULTS[Question]
        if value is None or (is_untyped and isinstance(value, str) and _is_mistakable(value)):
            row[name] = json.dumps(value, ensure_ascii=False)
    return row


def question_row(question: Question, folder: Path) -> dict[str, Any]:
    """Return the question as JSON values, with paths relative to `folder`."""
    row = _row(question)
    for name in row.keys() & _PATHS:
        row[name] = _relative(Path(row[name]).absolute(), folder.absolute())
    if question.images:
        row["images"] = [_relative(path.absolute(), folder.absolute()) for path in question.images]
    return row


def question_from_row(row: Mapping[str, Any], folder: Path) -> Question:
    """Return the inverse of `question_row`."""
    fields = _fields(Question, row)
    for name in _REQUIRED:
        if name not in fields:
            raise RowError(f'"{name}" is missing. Add it.')
    if "options" in fields:
        fields["options"] = _options(fields["options"])
    kind = bare_name(str(fields["kind"]))
    fields["answer"] = _key(kind, fields["answer"], fields.get("options", ()))
    # Paths are set afterwards, since validating one costs as much as all the other fields.
    paths = [(name, fields.pop(name)) for name in _PATHS if isinstance(fields.get(name), str)]
    if "images" in fields:
        names = as_list(fields["images"])
        if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
            fields["images"] = [_joined(str(folder.absolute()), name) for name in names]
        else:  # a field of the user's own, such as a count
            fields["extra"]["images"] = cell_value(fields.pop("images"))
    question = _validated(Question, fields)
    for name, written in paths:
        object.__setattr__(question, name, _joined(str(folder.absolute()), written))
    return question


def _options(value: Any) -> list[str]:
    options = as_list(value)
    if isinstance(options, dict) and ascii_uppercase.startswith("".join(map(str, options)).upper()):
        options = list(options.values())
    if not isinstance(options, list | tuple) or len(options) > len(ascii_uppercase):
        raise RowError(f'"options" is {shown(value)}. Give a list of up to 26 texts.')
    return [tidy(str(option)) for option in options]


def _key(kind: str, value: Any, options: list[str]) -> Answer:
    if kind == "yesno":
        if word := _YES_NO.get(tidy(str(value)).strip(" .").lower()):
            return word
        raise RowError(
            f'the "answer" {shown(value)} does not fit a yes_no question. Use yes or no.'
        )
    if kind == "choice":
        return _letter(tidy(str(cell_value(value))), options)
    if kind == "number":
        return _number(value)
    if kind == "point":
        return _point(value)
    return _references(value)


def _letter(key: str, options: list[str]) -> str:
    letters = ascii_uppercase[: len(options) or None]
    if len(letter := key.strip("().").upper()) == 1 and letter in letters:
        return letter
    spelled = [option.casefold() for option in options]
    # A number might be an option's text, or its position counted from 0 or from 1.
    if spelled.count(key.casefold()) == 1 and not (key.isdecimal() and float(key) <= len(options)):
        return letters[spelled.index(key.casefold())]
    raise RowError(
        f'the "answer" {shown(key)} is not the letter of an option. '
        f"Use a letter from A to {letters[-1]}."
    )


def _number(value: Any) -> float:
    try:
        number = number_in(value) if isinstance(value, str) else value
        if type(number) not in (int, float) or not math.isfinite(number):
            raise ValueError("is not a finite number")
    except (ValueError, OverflowError) as error:
        raise RowError(
            f'the "answer" {shown(value)} {error}. Write a plain number such as 1.8, '
            'and put any unit in "unit".'
        ) from None
    return float(number)


def _point(value: Any) -> tuple[float, ...]:
    parts = as_list(re.sub(r"^\s*\((.*)\)\s*$", r"\1", value) if isinstance(value, str) else value)
    if isinstance(parts, dict):
        named = {str(axis).lower(): part for axis, part in parts.items()}
        parts = [named[axis] for axis in "xyz" if axis in named]
    if not isinstance(parts, list | tuple) or len(parts) not in (2, 3):
        raise RowError(f'the "answer" {shown(value)} is not a point. Write it as [x, y].')
    return tuple(map(_number, parts))


def _references(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, CsvCell) and isinstance(decoded := cell_value(value), str | list):
        value = decoded
    if not isinstance(value, list | tuple | dict):
        return tidy(str(value))
    if not value or isinstance(value, dict) or any(isinstance(v, list | dict) for v in value):
        raise RowError(f'the "answer" is {shown(value)}. Give a text, or a list of texts.')
    return tuple(tidy(str(text)) for text in value)


def read_replies(path: Path | str) -> list[Reply]:
    """Read a reply file: JSON Lines, a JSON array or CSV."""
    with without_cycle_collection():
        return list(iter_replies(path))


def iter_replies(path: Path | str) -> Iterator[Reply]:
    """Yield one at a time, for files that are too large to hold."""
    return read_records(Path(path), ("id", "reply"), reply_from_row)


def write_replies(path: Path, replies: Iterable[Reply]) -> None:
    write_json_lines(path, map(reply_row, replies))


def reply_row(reply: Reply) -> dict[str, Any]:
    """Return the reply as JSON values."""
    return _row(reply)


def reply_from_row(row: Mapping[str, Any], folder: Path = Path()) -> Reply:
    """Return the inverse of `reply_row`. A row with an error and no reply is a failed request."""
    fields = _fields(Reply, row)
    if not fields.get("error"):
        fields.pop("error", None)
    if "reply" not in fields:
        if "error" in fields:
            fields.setdefault("outcome", "failed")
        elif "outcome" not in fields and "reply" not in map(bare_name, row):
            raise RowError('"reply" is missing. Add the text that the model wrote.')
        fields["reply"] = row.get("reply") or ""
    for name in ("reply", "error"):
        if not isinstance(fields.get(name, ""), str):
            fields[name] = json.dumps(fields[name], ensure_ascii=False)
    return _validated(Reply, fields)


def _defaults(kind: Any) -> dict[str, Any]:
    """Return the record's fields in order, but for `extra`."""
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(kind)
        if field.name != "extra"
    }


_DEFAULTS: dict[type, dict[str, Any]] = {kind: _defaults(kind) for kind in _FORMATS}
_NAMES = {kind: frozenset({"format", *names}) for kind, names in _DEFAULTS.items()}


def _row(record: T) -> dict[str, Any]:
    row: dict[str, Any] = {"format": _FORMATS[type(record)]}
    for name, default in _DEFAULTS[type(record)].items():
        if (value := getattr(record, name)) != default:
            row[name] = value
    row |= {name: value for name, value in record.extra.items() if name not in row}
    return to_jsonable_python(row, fallback=lambda array: array.tolist())


def _fields(kind: type[T], row: Mapping[str, Any]) -> dict[str, Any]:
    """Return the row's values under the record's field names, with unknown ones in `extra`."""
    names: dict[str, Any] = _DEFAULTS[kind]
    fields, extra = dict[str, Any](), {}
    is_spelt_so = row.keys() <= _NAMES[kind]
    for name, value in (row if is_spelt_so else match_keys(row, _NAMES[kind])).items():
        if name not in names:
            if not (isinstance(value, CsvCell) and is_blank(value)):
                extra[name] = cell_value(value)
        elif type(value) is str and name not in _CONVERTED and value.isprintable():
            # What programs write, which takes a third of the time.
            if text := value.strip():
                fields[name] = value if name in _VERBATIM or name in _PATHS else text
        elif not is_blank(value):
            fields[name] = value if name in _VERBATIM else _as_typed(name, value)
    for name in extra.keys() - {"format"}:
        if bare_name(name) in map(bare_name, names):
            raise RowError(f'"{name}" is given twice. Keep one.')
    # Another tool's "format" is kept like any unknown field.
    found = str(extra.get("format") or _FORMATS[kind]).strip().lower()
    if found == _FORMATS[kind]:
        extra.pop("format", None)
    elif found.startswith("scenebench."):
        raise RowError(
            f'the "format" {shown(found)} is not {_FORMATS[kind]!r}. '
            "Give a file of that kind and version, or upgrade SceneBench."
        )
    return fields | {"extra": extra}


def _as_typed(name: str, value: Any) -> Any:
    """Return what a person meant by a value of this field, as in a spreadsheet's cell."""
    if name in _LISTS:
        return value if type(value) in (list, dict) else as_list(value)
    if not isinstance(value, str):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if name in _COUNTS:
        try:
            return number_in(value)
        except ValueError as error:
            raise RowError(f'"{name}" {shown(value)} {error}. Write a plain number.') from None
    if name in _KEYWORDS and value not in _KEYWORDS[name].__args__:
        return as_keyword(value, _KEYWORDS[name])
    return str(value) if name in _PATHS else tidy(value) or None


def _validated(kind: type[T], fields: dict[str, Any]) -> T:
    try:
        return _validator(cast(Any, kind))(fields)
    except ValidationError as error:
        raise RowError(explain_invalid(error, fields)) from None


@cache
def _validator(kind: Any) -> Callable[[Any], Any]:
    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    # A dataclass takes settings only from a type that holds it.
    return TypeAdapter(kind | None, config=config).validator.validate_python
