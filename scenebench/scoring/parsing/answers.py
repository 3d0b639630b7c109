"""From a raw reply to an answer of the question's kind."""

import math
import re

from scenebench.core.questions import Question, Task
from scenebench.core.replies import visible
from scenebench.scoring.parsing.choices import read_choice
from scenebench.scoring.parsing.numbers import read_number, with_plain_tags
from scenebench.scoring.parsing.quantities import number_value
from scenebench.scoring.parsing.statements import (
    CONCLUSION,
    REFUSAL,
    sentences,
    stated_answers,
    without_latex,
)

Parsed = str | float | tuple[float, ...]
"""By kind: "yes" or "no"; a letter; a number in the question's unit; coordinates; a text."""

_NOISE = re.compile(r"[*`\"]|\b(?:yes|no)\W{0,2}(?:or|and|/)\W{0,2}(?:yes|no)\b|\bno doubt\b")
_WORD = r"(yes|yeah|yep|true|nope|false|no(?= *(?:[^\w\s]|\n|$|because|since|there|it\b|i\b)))\b"
_DECLARED = re.compile(
    r"\b(?:answer\b[^.:]{0,60}?(?:is|be|:)|say|so|therefore|thus|hence|actually|wait)\W{1,4}"
    + _WORD
)
_OPENING = re.compile(r"^\W*" + _WORD)
_ANYWHERE = re.compile(r"(?<!not )\b" + _WORD)
_DENIAL = re.compile(r"\b(?:no|not|none|never|cannot|absent)\b|n['\u2019]t\b")
_AFFIRMATION = re.compile(
    r"\bthere(?: (?:is|are|appears|seems)|.s)\b|\bi (?:can |do )?see\b|\b(?:indeed|contains)\b"
    r"|\b(?:is|are) (?:\w+ )?(?:present|visible)\b|^it (?:is|does)\b"
)

_NUMBER = r"[-+]? ?(?:\d+/\d+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_LISTED = rf"({_NUMBER})\s*[,; ]\s*({_NUMBER})(?:\s*[,;]\s*({_NUMBER}))?"
_NAMED = [rf"""\b{axis}["']?\s*(?:[:=≈]|is)\s*["']?({_NUMBER})""" for axis in "xyz"]
_JOINT = r"""["']?[\s,;]*(?:and\s+)?["']?"""
_POINT = re.compile(
    rf"[(\[]\s*{_LISTED}\s*[)\]]|^{_LISTED}\.?$"
    rf"|{_NAMED[0]}{_JOINT}{_NAMED[1]}(?:{_JOINT}{_NAMED[2]})?",
    re.I,
)
_Y_FIRST = re.compile(rf"{_NAMED[1]}{_JOINT}{_NAMED[0]}", re.I)


def read_answer(task: Task | Question, reply: str) -> Parsed | None:
    """Return the answer in a reply, or None if it gives none or does not settle on one."""
    text = visible(reply)
    if task.kind == "number" and (tagged := with_plain_tags(text)):
        text = tagged
    for statement in stated_answers(text):
        if (answer := _read(task, without_latex(statement).strip())) is not None:
            return answer
    return None


def _read(task: Task | Question, text: str) -> Parsed | None:
    match task.kind:
        case "yes_no":
            return read_yes_no(text)
        case "choice":
            return read_choice(text, task.options)
        case "number":
            return read_number(text, task.unit, task.question)
        case "point":
            return read_point(text)
        case "text":
            return text or None


def read_yes_no(text: str) -> str | None:
    if (word := text.lower().rstrip(".")) in ("yes", "no"):
        return word
    text = _NOISE.sub("", text.lower())
    words = _DECLARED.findall(text) or _OPENING.findall(text)
    if not words and REFUSAL.search(text):
        return None
    if words := words or _ANYWHERE.findall(text):
        return "no" if words[-1] in ("no", "nope", "false") else "yes"
    # With neither word, a plain statement will do: "There is no red chair."
    parts = [part for line in sentences(text) for part in line.split(". ") if "?" not in part]
    for part in [part for part in reversed(parts) if CONCLUSION.search(part)] + parts[:1]:
        if _DENIAL.search(part):
            return "no"
        if _AFFIRMATION.search(part):
            return "yes"
    return None


def read_point(text: str) -> tuple[float, ...] | None:
    """Return the last (x, y), [x, y], "x = 1, y = 2" or JSON object with x and y."""
    text = text.replace("\u2212", "-").replace("*", "")
    points = _POINT.findall(text) or [pair[::-1] for pair in _Y_FIRST.findall(text)]
    if not points:
        return None
    point = tuple(number_value(part.replace(" ", "")) for part in points[-1] if part)
    return point if all(map(math.isfinite, point)) else None
