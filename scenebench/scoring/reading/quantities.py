"""Every number in a text, with its unit: fractions, ranges, and feet with inches."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from scenebench.scoring.reading.units import UNIT, Unit, unit_named

_DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+|,\d+(?!\d|,\d))?|\.\d+)"
_NUMBER = (
    rf"(?:(?:\d+ )?\d+/\d+(?!\.?\d)|\d* ?[¼½¾⅓⅔]|(?:\d+ ?)?√\d+(?:\.\d+)?|{_DECIMAL}(?:e[-+]?\d+)?)"
)
_MEASURE = re.compile(
    rf"(?=[-\u2212\d.¼½¾⅓⅔√])(?:(?<![a-z\d.])|(?<=\dx)|(?<=\dm)|(?<=\dft))"
    rf"(?P<sign>(?<![\w)'\"])[-\u2212])?(?P<number>{_NUMBER})(?:[ -]?(?P<unit>{UNIT}))?",
    re.I,
)
_RANGE_JOINT = re.compile(r" ?(?:[-~\u2013\u2014]|to|or) ?", re.I)
_PART_JOINT = re.compile(r"[.,-]? ?(?:and )?")
_PREPOSITION = re.compile(
    r" (?!(?:tall|high|wide|long|deep|apart|away|from|or|to|and|in|by|above|below)\b)[a-z]", re.I
)
_LARGER_AND_SMALLER = {(0.3048, 0.0254), (1.0, 0.01)}


class Quantity(NamedTuple):
    value: float  # the middle of a range
    unit: Unit | None
    start: int
    end: int


def quantities(text: str) -> list[Quantity]:
    whole: list[Quantity] = []
    for new in _measures(text):
        if whole and (joined := _compound(whole[-1], new, text)):
            whole[-1] = joined
        else:
            whole.append(new)
    found: list[Quantity] = []
    for new in whole:
        if found and (middle := _range(found[-1], new, text)):
            found[-1] = middle
        else:
            found.append(new)
    return found


def number_value(written: str) -> float:
    """NaN where the text has no value, as for 1/0."""
    if "/" in written:
        *whole, above, below = map(float, re.split(r"[ /]+", written))
        return sum(whole) + above / below if below else math.nan
    if "√" in written:
        factor, _, square = written.partition("√")
        return float(factor or 1) * math.sqrt(float(square))
    if written[-1] in "¼½¾⅓⅔":
        return float(written[:-1].strip() or 0) + unicodedata.numeric(written[-1])
    is_grouped = "," in written and re.match(r"[1-9]\d{0,2},\d{3}(?!\d)", written)
    return float(written.replace(",", "" if is_grouped else "."))


def _measures(text: str) -> Iterator[Quantity]:
    for found in _MEASURE.finditer(text):
        value = number_value(found["number"]) * (-1 if found["sign"] else 1)
        name, (start, end) = found["unit"], found.span()
        is_quotation = name in ("'", '"') and text[start - 1 : start] == name
        if is_quotation or (name == "in" and _PREPOSITION.match(text, end)):
            name, end = None, found.end("number")
        if math.isfinite(value):
            yield Quantity(value, unit_named(name), start, end)


def _compound(first: Quantity, second: Quantity, text: str) -> Quantity | None:
    """5 ft 6 in, 5'6 and 1 m 20 cm."""
    if not first.unit or not _PART_JOINT.fullmatch(text, first.end, second.start):
        return None
    smaller = second.unit.size if second.unit else 0.0254
    part = abs(second.value) * smaller / first.unit.size
    if (first.unit.size, smaller) in _LARGER_AND_SMALLER and first.value.is_integer() and part < 1:
        return Quantity(first.value + part, first.unit, first.start, second.end)
    return None


def _range(low: Quantity, high: Quantity, text: str) -> Quantity | None:
    joint = text[low.end : high.start]
    before = text[max(low.start - 24, 0) : low.start].lower()
    is_between = joint == " and " and re.search(r"between(?: [a-z]+)? \W*$", before)
    if joint.strip() in ("±", "+/-"):
        return Quantity(low.value, low.unit or high.unit, low.start, high.end)
    if not (is_between or _RANGE_JOINT.fullmatch(joint)):
        return None
    unit = high.unit or low.unit
    start = low.value * (low.unit.size / unit.size if low.unit and unit else 1)
    if "or" in joint and low.unit and low.unit != high.unit:
        return low._replace(end=high.end)  # one length, said twice
    if start > high.value:
        return None
    return Quantity((start + high.value) / 2, unit, low.start, high.end)
