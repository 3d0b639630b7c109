"""Names, keywords, numbers and text, in the many ways in which people write them."""

import re
import reprlib
import string
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, Literal, get_args, get_origin

_PUNCTUATION = re.compile(rf"[\s\u200b\ufeff{re.escape(string.punctuation)}]")
_SPELLINGS = {"met(er|re)s?": "metres", "centre": "center", "colour": "color", "license": "licence"}

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
_BRIEF = reprlib.Repr()  # spells out only the start of a vast value
_BRIEF.maxlist = _BRIEF.maxtuple = _BRIEF.maxdict = 20
_BRIEF.maxstring, _BRIEF.maxlevel = 200, 3


@lru_cache(maxsize=4096)
def bare_name(name: object) -> str:
    """Return a name without its letter case, spaces and punctuation: "Yes/No" and "yes_no" are one.

    British and American spellings are one too. A key that starts with # or / has been commented
    out, so it stays another name.
    """
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    if folded.startswith(("#", "/")):
        return folded
    for pattern, ours in _SPELLINGS.items():
        folded = re.sub(pattern, ours, folded)
    return _PUNCTUATION.sub("", folded)


def as_keyword(value: Any, hint: Any) -> Any:
    """Respell a value, or each of its items, as a Literal in `hint` does. Others are unchanged."""
    if isinstance(value, list):
        return [as_keyword(item, hint) for item in value]
    for member in get_args(hint) if isinstance(value, str) else ():
        if get_origin(hint) is not Literal:
            value = as_keyword(value, member)
        elif bare_name(member) == bare_name(value):
            return member
    return value


def tidy(text: str) -> str:
    """Remove the invisible characters that web pages, terminals and exports leave in text."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
    return text.strip()


def written_number(text: str, decimal_mark: str = "") -> float:
    """Return a number with either decimal mark and any grouping. Raises ValueError where in doubt.

    `decimal_mark` settles 1.234 and 1,234, where it is known.
    """
    digits = re.sub(r"[\s'\u2019]", "", text).replace("\u2212", "-").replace("\uff0e", ".")
    if grouped := re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}((?:\1\d{3})*(?:[.,]\d+)?)", digits):
        if not (grouped[2] or decimal_mark):
            raise ValueError(f"could be {digits.replace(',', '.')} or a thousand times that")
        if grouped[2] or grouped[1] != decimal_mark:
            digits = digits.replace(grouped[1], "")
    if not re.fullmatch(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", digits):
        raise ValueError("is not a number")
    return float(digits.replace(",", "."))


def shown(value: object) -> str:
    """Return a value as it appears in a message: on one line and short."""
    text = _BRIEF.repr(str(value) if isinstance(value, str) else value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def match_keys(fields: Mapping[Any, Any], names: Collection[str]) -> dict[Any, Any]:
    """Return the fields, with each key that is a spelling of one of `names` replaced by it."""
    if all(key in names for key in fields):
        return dict(fields)
    spelled = {bare_name(name): name for name in names if name not in fields}
    return {spelled.pop(bare_name(key), key): value for key, value in fields.items()}


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
