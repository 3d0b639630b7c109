"""The base class and the field types of the pydantic models that declare each file's fields."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from scenebench.core.errors import SceneBenchError, file_error, suggestion
from scenebench.core.geometry import Float64
from scenebench.core.limits import LengthLimit
from scenebench.core.vocabulary import plain_label
from scenebench.io.documents import read_document
from scenebench.io.spelling import as_keyword, is_blank, match_keys, shown, tidy, written_number

T = TypeVar("T")
_LARGEST = 1e30  # so that sums and products of what we read stay finite


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # an id, as a spreadsheet saves it
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("It should be a text")
    return str(value).strip()


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("It should be a number")
    return written_number(value) if isinstance(value, str) and "," in value else value


def _above_zero(number: float) -> float:
    if number < 1 / _LARGEST:
        raise ValueError("It should be a number above zero")
    return number


def _labels(value: object) -> list[str]:
    labels = value.split(",") if isinstance(value, str) else value or []
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise ValueError("That is not a list of labels")
    return [plain for label in labels if (plain := plain_label(label))]


def shaped(*shapes: tuple[int, ...]) -> PlainValidator:
    """Validate an array of finite numbers in one of these shapes, where -1 is any length."""

    def validate(value: object) -> Float64:
        with suppress(TypeError, ValueError, OverflowError):
            value = np.array(value, np.float64)
        found = getattr(value, "shape", None)
        if found is None or not (found in shapes or (-1, *found[1:]) in shapes * bool(found)):
            wanted = " or ".join("x".join(map(str, shape)).replace("-1", "N") for shape in shapes)
            raise ValueError(f"It should be a list of {wanted} numbers")
        if not (is_finite := abs(array := np.asarray(value)) < _LARGEST).all():
            place = "".join(f"[{index}]" for index in np.argwhere(~is_finite)[0])
            raise ValueError(f"Its entry {place} is not a finite number")
        return array

    return PlainValidator(validate)


Text = Annotated[str, PlainValidator(_text)]
TidyText = Annotated[Text, AfterValidator(tidy)]
Line = Annotated[TidyText, AfterValidator(lambda text: " ".join(text.split()))]
Labels = Annotated[list[str], PlainValidator(_labels)]
"""Plain labels, written as a list or as one text with commas."""
Real = Annotated[float, Field(gt=-_LARGEST, lt=_LARGEST), BeforeValidator(_number)]
Positive = Annotated[Real, AfterValidator(_above_zero)]
Count = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_number)]
Reals = Annotated[Float64, shaped((-1,))]
Vector2 = Annotated[Float64, shaped((2,))]
Vector3 = Annotated[Float64, shaped((3,))]
Matrix3 = Annotated[Float64, shaped((3, 3))]


class Record(BaseModel):
    """An object in a file. Unknown fields are kept in `extra`.

    Keys and keywords match in any letter case, with or without separators. A field that is null or
    an empty text counts as absent.
    """

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_people_write(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        known, fields = _fields_of(cls), {}
        for key, value in match_keys(written, known).items():
            if (field := known.get(key)) is None:
                fields[key] = value
            elif not is_blank(value):
                fields[key] = as_keyword(value, field.annotation) if type(value) is str else value
            elif field.default is None:
                fields[key] = None
        return fields

    @property
    def extra(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class VersionedRecord(Record):
    """A record of ours. Its `format` must be the class's FORMAT, or be left out."""

    FORMAT: ClassVar[str]
    format: Text | None = None

    @field_validator("format")
    @classmethod
    def _is_supported(cls, found: str | None) -> str | None:
        if found is not None and found.lower() != cls.FORMAT:
            raise ValueError(f"Give a file of the kind {cls.FORMAT!r}, or upgrade SceneBench")
        return found


@cache
def _fields_of(kind: type[Record]) -> dict[str, Any]:
    return {field.alias or name: field for name, field in kind.model_fields.items()}


_adapter = cache(TypeAdapter[Any])


def parse(kind: type[T], value: object, place: Path | str, *inside: str | int) -> T:
    """Validate a value as a `kind`. An error names `place`, and the keys `inside` it."""
    try:
        return _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    except ValidationError as error:
        raise SceneBenchError(f"{place}: {explain_invalid(error, value, *inside)}") from None
    except UnicodeEncodeError:  # from a validator's message that quotes half a surrogate pair
        raise file_error(place, "holds a text that is not valid Unicode") from None


def read_record(kind: type[T], path: Path, limit: LengthLimit | None = None) -> T:
    """Read a JSON file as a `kind`."""
    return parse(kind, read_document(path, limit), path)


def explain_invalid(error: ValidationError, value: Any, *inside: str | int) -> str:
    """Return where in `value` the first fault is, what it is and the remedy, on one line."""
    fault = error.errors(include_url=False)[0]
    keys, id = list(inside), None
    for key in fault["loc"]:
        if isinstance(value, list | tuple | dict):  # past that, pydantic names a union's members
            keys.append(key)
            with suppress(LookupError, TypeError):
                value = cast(Any, value)[key]
                id = value.get("id", id) if isinstance(value, dict) else id
    name = keys.pop() if keys and isinstance(keys[-1], str) else None
    where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
    where = re.sub(r"^\[", "entry[", where)
    if id is not None and name != "id":
        where = re.sub(r"^nodes\[\d+\]", lambda _: f"node {shown(str(id))}", where)
    advice = re.sub(r"^Value error, ", "", fault["msg"]).replace("Input", "It")
    advice = advice.replace("valid tuple", "list").rstrip(".")
    if fault["type"] in ("dict_type", "model_type"):
        advice = "We expected an object with named fields"
    elif fault["type"] == "literal_error":
        advice = "Use one of " + fault["ctx"]["expected"].replace("'", "").replace(" or", ",")
    if fault["type"] == "missing":
        cause = f'"{name}" is missing. Add it.'
    elif name is None and fault["type"] == "value_error":
        cause = f"{advice}."
    else:
        subject = f'"{name}" is' if name else "found"
        cause = f"{subject} {shown(fault['input'])}. {advice[:1].upper()}{advice[1:]}."
    return f"{where}: {cause}" if where else cause


def parse_settings(
    kind: type[T],
    written: object,
    path: Path,
    *inside: str,
    others: Collection[str] = (),
    base: T | None = None,
) -> T:
    """Read a section of a YAML file as a settings dataclass. Paths are relative to the file.

    Args:
        inside: The keys that lead to the section.
        others: Keys that the caller reads. Any other unknown key is an error.
        base: Gives the values that the section leaves out.
    """
    hints, values = get_type_hints(kind), dict(vars(base)) if base else {}
    for name, value in known_fields(written, [*hints, *others], path, *inside).items():
        if name in others or is_blank(value):
            continue
        hint: Any = hints[name]
        if is_dataclass(hint):
            values[name] = parse_settings(cast(Any, hint), value, path, *inside, name)
            continue
        if isinstance(value, str) and get_origin(hint) is tuple:
            is_one_item = name in ("setup", "only", "classes")  # which may hold spaces
            value = [value] if is_one_item else value.replace(",", " ").split()
        elif isinstance(value, str) and tuple[int, int] in get_args(hint):
            hint = str  # the settings read a size such as 640x480 themselves
        value = parse(hint, as_keyword(value, hint), path, *inside, name)
        values[name] = path_from(path, value) if isinstance(value, Path) else value
    try:
        return kind(**values)
    except SceneBenchError as error:
        cause = str(error).removeprefix("--")
        raise SceneBenchError(f"{place_in(path, *inside)}: {cause}") from None


def known_fields(
    written: object, names: Collection[str], path: Path, *inside: str
) -> dict[str, Any]:
    """Return a section's fields under `names`. A misspelt key is an error that suggests one."""
    fields = match_keys(parse(dict[str, Any], written or {}, path, *inside), names)
    for unknown in (key for key in fields if key not in names):
        place = place_in(path, *inside)
        raise file_error(place, f'"{unknown}" is not a setting', suggestion(unknown, names))
    return fields


def place_in(path: Path, *inside: str) -> str:
    return f"{path}: {'.'.join(inside)}" if inside else str(path)


def path_from(file: Path, name: Path | str) -> Path:
    """Resolve a path that was typed in `file`, with ~ and environment variables."""
    typed = os.path.expandvars(name).replace("\\", "/")
    return file.parent / os.path.expanduser(typed)  # noqa: PTH111
