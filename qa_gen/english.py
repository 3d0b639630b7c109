"""Articles, plurals and lists."""

import re
from collections.abc import Sequence

NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_IRREGULAR = {"mouse": "mice", "knife": "knives", "cactus": "cacti", "person": "people"}


def with_article(words: str) -> str:
    return f"{'an' if re.match(r'[aeio]|u(?!ni|te|ti|s[abe]|k)', words, re.I) else 'a'} {words}"


def is_plural(noun: str) -> bool:
    return bool(re.search(r"(?<![suia])s$", noun.partition(" of ")[0]))


def plural(noun: str) -> str:
    """Return a noun's plural: "shelves" for "shelf", and "rows of books" for "row of books"."""
    head, of, tail = noun.partition(" of ")
    start, space, last = head.rpartition(" ")
    if last in _IRREGULAR:
        last = _IRREGULAR[last]
    elif last.endswith(("lf", "af", "rf")):
        last = last[:-1] + "ves"
    elif re.search(r"[^aeiou]y$", last):
        last = last[:-1] + "ies"
    else:
        last += "es" if last.endswith(("s", "x", "ch", "sh")) else "s"
    return start + space + last + of + tail


def spelled(number: int) -> str:
    return NUMBERS[number] if number < len(NUMBERS) else str(number)


def several(count: int, noun: str) -> str:
    return with_article(noun) if count == 1 else f"{spelled(count)} {plural(noun)}"


def joined(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
