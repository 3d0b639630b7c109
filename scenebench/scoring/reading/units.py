"""Units of length and area."""

import re
from functools import lru_cache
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
