"""Every number in a text with its unit: number words, fractions, ranges, and feet with inches."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import dropwhile, takewhile
from typing import Literal, NamedTuple

_METRES = {
    r"millimet(?:er|re)s?|mm|毫米": 0.001,
    r"centimet(?:er|re)s?|cms?|厘米": 0.01,
    r"decimet(?:er|re)s?|dm": 0.1,
    r"kilomet(?:er|re)s?|km": 1000.0,
    r"miles?": 1609.344,
    r"met(?:er|re)s?|m|米": 1.0,
    r"inch(?:es)?|in|''|[\"\u2033\u201d]": 0.0254,
    r"f(?:ee|oo)t|ft|['\u2032\u2019]": 0.3048,
    r"yards?|yds?": 0.9144,
}
_LENGTH = "|".join(_METRES)
UNIT = rf"(?:(?:square|sq\.?)[ _-]?)?(?:{_LENGTH})(?:²|\^2|(?<=m)2(?!\d)|(?<=ft)2(?!\d))?(?![a-z])"
"""A pattern without groups, to be matched in any letter case."""

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000}

_DIGIT = "|".join(_SMALL.split()[:10])
_BELOW_100 = (
    rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{_DIGIT})\b)?|{_SMALL.replace(' ', '|')})\b"
)
_SCALED = rf"(?:(?:{_BELOW_100}|a)[ -](?:{'|'.join(_SCALES)})\b(?: and(?= {_BELOW_100}))? ?)"
_SPELLED = re.compile(
    rf"\b({_SCALED}{{1,2}}(?:{_BELOW_100})?|{_BELOW_100})(?: point((?: (?:{_DIGIT})\b)+))?", re.I
)
_PRONOUN = re.compile(r"(?:\b(?:the|this|that|each|which|no|another|other|any) )$", re.I)
_UNIT = r"(?:centi|milli|kilo)?met(?:er|re)s?|foot|feet|inch(?:es)?|yards?"
_PHRASES = (
    (re.compile(r"\b(?:a )?half(?: of)?(?: an?)?[ -](?=" + _UNIT + ")", re.I), "0.5 "),
    (re.compile(r"\b(?:a )?quarter(?: of)?(?: an?)?[ -](?=" + _UNIT + ")", re.I), "0.25 "),
    (re.compile(r"\ban? (?=(?:" + _UNIT + r")\b)|\b(?:a |1 )single ", re.I), "1 "),
    (re.compile(r"\ba (?:couple|pair) of ", re.I), "2 "),
    (re.compile(r"(\d)( (?:" + _UNIT + r"))?[ -]and[ -](?:a[ -]half|0\.5)", re.I), r"\1.5\2"),
    (re.compile(r"\b(?:minus|negative) (?=\d)", re.I), "-"),
)
_TRIGGERS = {*_VALUES, *_SCALES, "half", "quarter", "single", "couple", "pair", "minus", "negative"}

_WORDS = re.compile(r"[a-z]+")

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


class Unit(NamedTuple):
    dimension: Literal["length", "area"]
    size: float  # in metres or square metres


@lru_cache(maxsize=256)
def unit_named(name: str | None) -> Unit | None:
    name = (name or "").strip(" .").lower()
    side = re.sub(r"^(?:square|sq\.?)[ _-]?|(?:²|\^?2)$", "", name)
    for pattern, metres in _METRES.items():
        if re.fullmatch(pattern, side):
            return Unit("length", metres) if side == name else Unit("area", metres**2)
    return None


_TRIGGERS |= {"meter", "metre", "centimeter", "centimetre", "foot", "inch", "yard"}


def in_digits(text: str) -> str:
    if _TRIGGERS.isdisjoint(_WORDS.findall(text.lower())):
        return text
    text = _SPELLED.sub(_digits, text)
    for pattern, replacement in _PHRASES:
        text = pattern.sub(replacement, text)
    return text


def _digits(found: re.Match[str]) -> str:
    before = found.string[max(found.start() - 10, 0) : found.start()]
    is_pronoun = _PRONOUN.search(before) or found.string.startswith(" of ", found.end())
    if found[0].lower() == "one" and is_pronoun:
        return found[0]
    whole = _spelled_value(_WORDS.findall(found[1].lower()))
    decimals = "".join(str(_VALUES[word]) for word in (found[2] or "").lower().split())
    return f"{whole}{'.' if decimals else ''}{decimals}{' ' * found[0].endswith(' ')}"


def first_number(text: str) -> float | None:
    """Return the first number in digits or in words, with no regard to units or to its sentence."""
    tokens = re.findall(r"-?\d+(?:\.\d+)?|[a-z]+", text.lower())
    words = _VALUES.keys() | {"hundred", "thousand"}
    tokens = list(dropwhile(lambda token: token.isalpha() and token not in words, tokens))
    if not tokens or not tokens[0].isalpha():
        return float(tokens[0]) if tokens else None
    run = takewhile({*words, "and"}.__contains__, filter(str.isalpha, tokens))
    return float(_spelled_value(run))


def _spelled_value(words: Iterable[str]) -> int:
    total = part = 0
    for word in words:
        part = max(part, 1) * _SCALES[word] if word in _SCALES else part + _VALUES.get(word, 0)
        if word == "thousand":
            total, part = total + part, 0
    return total + part


class Quantity(NamedTuple):
    value: float  # the middle of a range
    unit: Unit | None
    start: int
    end: int
    is_range: bool = False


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
    """Return a written number's value, or NaN if it has none, as 1/0."""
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
    """Join two quantities such as 5 ft 6 in, 5'6 or 1 m 20 cm into one."""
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
    if start > high.value and "or" not in joint:
        return None
    return Quantity((start + high.value) / 2, unit, low.start, high.end, start != high.value)
