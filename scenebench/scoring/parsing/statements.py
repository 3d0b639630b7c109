"""The parts of a reply: where it sets its answer apart, and its sentences."""

import json
import re

from scenebench.core.replies import boxed
from scenebench.models.interface import read_object

_ANSWER_KEY = re.compile(r"(?:final[_ ]?)?answer|choice|option|result", re.I)
_LOOSE_FIELD = re.compile(
    r"""[{,]\s*["']?(?:final_)?answer["']?\s*:\s*("[^"]*"|'[^']*'|[\[({].*?[\])}]|[^,}\n]+)""", re.I
)
_LABEL = re.compile(
    r"(?:^|(?<=[.!?] )|final |correct |my )[#*_ \t>-]{0,8}answer[*_ ]{0,4}(?:[:\uff1a=]|$)[*_\s]*",
    re.I | re.M,
)
_AFTERWORD = re.compile(
    r"(?:^|(?<=[.!?] ))[#*_ \t]{0,8}(?:(?:explanation|reasoning|rationale|justification|notes?)"
    r"[*_ ]{0,4}:|here.s (?:how|why))",
    re.I | re.M,
)
_LATEX = (
    (re.compile(r"\\(?:text\w*|math\w+|mbox|operatorname)\s*\{([^{}]*)\}"), r" \1"),
    (re.compile(r"(\d)\s*(?=\\[dt]?frac)"), r"\1 "),
    (re.compile(r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}"), r"\1/\2"),
    (re.compile(r"\\sqrt\s*\{([^{}]*)\}"), r"√\1"),
    (re.compile(r"\\approx"), "≈"),
    (re.compile(r"\\(?:times|cdot)"), "\u00d7"),
    (re.compile(r"\\(?:left|right|quad|[,;:! ()\[\]])|\$"), " "),
)
_INNER_STOP = re.compile(r"[.!?]\s")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!approx\.)(?<!e\.g\.)\s+(?=[^a-z\d])|\n+")

REFUSAL = re.compile(
    r"(?:can ?not|can.t|unable to|not able to|not possible to|impossible to|difficult to|hard to)"
    r"(?: \w+){0,2} (?:determin|tell|say|answer|know|identif|provid|assist|help|choos|select|"
    r"measur|estimat|confirm|sure|count|compar|judg|decid)"
    r"|(?:not|n.t)(?: \w+)? (?:enough|sufficient) (?:info|detail|context)|insufficient"
    r"|(?:not|n.t) (?:know|sure|certain)\b|no (?:idea|way to)|\bunclear\b"
    r"|none of the (?:\w+ )?(?:above|options|choices)|please provide",
    re.I,
)
CONCLUSION = re.compile(
    r"\b(?:therefore|thus|hence|consequently|overall|in (?:conclusion|summary)|conclude|"
    r"actually|final|answer)\b|(?:^|[,;] )\W*so\b",
    re.I,
)


def stated_answers(text: str) -> list[str]:
    """Return what is set apart as the answer, the last first; or else the whole text.

    Reasoning is never searched for an answer when the reply has stated one.
    """
    found = boxed(text)
    if not found and "{" in text:
        found = _json_answers(text)
    if not found and (word := text.lower().find("answer")) >= 0:
        labels = list(_LABEL.finditer(text, max(word - 20, 0)))
        ends = [label.start() for label in labels[1:]] + [len(text)]
        found = [before_afterword(text[a.end() : b]) for a, b in zip(labels, ends, strict=False)]
    if not found:
        return [text]
    return [part.strip() for part in reversed(found) if part.strip()] or [text]


def _json_answers(text: str) -> list[str]:
    fields = read_object(text) or {}
    values = [value for key, value in fields.items() if _ANSWER_KEY.fullmatch(key)]
    if not values:
        return [value.strip("\"'") for value in _LOOSE_FIELD.findall(text)]
    value = fields.get("answer", values[-1])
    if isinstance(value, str | int | float):
        return [f"{value} {fields.get('unit') or fields.get('units') or ''}"]
    return [json.dumps(value)]


def before_afterword(text: str) -> str:
    """Return the text up to a heading such as "Explanation:", unless it opens with one."""
    heading = _AFTERWORD.search(text, 1) if ":" in text else None
    return text[: heading.start()] if heading else text


def without_latex(text: str) -> str:
    if "\\" in text or "$" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    return text


def sentences(text: str) -> list[str]:
    """Split a text. A line that ends in a colon is joined to the line that it introduces."""
    if "\n" not in text and not _INNER_STOP.search(text):
        return [text]
    joined = re.sub(r":[* ]*\n\s*", ": ", text)
    return [part.strip() for part in _SENTENCE_END.split(joined) if part.strip()]
