"""What a describing model is asked for, and how much of its reply is believed."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from scenebench.models.interface import Completion, object_schema, read_object
from scenebench.spatial.colors import COLORS

CHOICES = {
    "color": COLORS,
    "material": (
        *("wood", "metal", "fabric", "leather", "plastic", "glass", "ceramic"),
        *("marble", "stone", "paper", "cardboard", "wicker", "rubber"),
    ),
    "pattern": ("plain", "striped", "checked", "dotted", "zigzag", "floral", "geometric"),
    "lighting": ("on", "off"),
}
_LONGEST = {"description": 400, "name": 40, "text": 80, "depicts": 60}
_TEXTS = {key: {"type": "string", "maxLength": length} for key, length in _LONGEST.items()}

OBJECT_SCHEMA = object_schema(
    description=_TEXTS["description"],
    **{key: {"type": "string", "enum": [*values, "unknown"]} for key, values in CHOICES.items()},
    text=_TEXTS["text"],
    depicts=_TEXTS["depicts"],
)
PARENT_SCHEMA = object_schema(description=_TEXTS["description"], name=_TEXTS["name"])

# For servers that ignore the schema.
_SPELLINGS = {
    "gray": "grey",
    "golden": "gold",
    "wooden": "wood",
    "steel": "metal",
    "cloth": "fabric",
    "solid": "plain",
    "stripes": "striped",
    "checkered": "checked",
    "plaid": "checked",
}
_NOTHING = re.compile(
    r"\W*|unknown|unclear|none|null|nothing|n/?a|no|false|illegible|no (visible )?(text|picture)"
    r"|not (visible|applicable|legible)"
)
_GIVES_LIGHT = re.compile(
    r"lamp|light|lantern|chandelier|sconce|candle|bulb|fireplace"
    r"|\btv\b|television|monitor|screen|display|laptop|computer|tablet|phone|projector|^object"
)
_DECLINES = re.compile(
    r"\b(sorry|as an ai|i (can ?not|can't|am unable|am not able|don't|do not)|i'm (unable|not))\b"
)
_ABOUT_THE_MARK = re.compile(r"\b(magenta|pink|purple) (outline|line)\b|\boutlined (in|object)\b")
_ECHO_WORDS = 6
_FILLER = {"a", "an", "the", "this", "it", "is", "of", "in", "object", "group", "area", "room"}


@dataclass(frozen=True)
class Annotation:
    """What was kept of a model's reply. It has no description if all was rejected."""

    description: str | None = None
    name: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    rejected: tuple[str, ...] = ()  # the reasons


def read_object_reply(
    completion: Completion, instructions: str, label: str, colors: Collection[str]
) -> Annotation:
    """Check a reply. `instructions` is the unfilled prompt, and `colors` those the pixels allow."""
    reply, finding = _described(completion, instructions, label)
    if finding.description is None:
        return finding
    if isinstance(reply.get("attributes"), dict):
        reply = reply | reply["attributes"]
    attributes, rejected = {}, []
    for key in (*CHOICES, "text", "depicts"):
        value = _tidy(reply.get(key))
        if _NOTHING.fullmatch(value.casefold().rstrip(".")):
            continue
        if key != "text":
            value = re.sub(r"^(an?|the) ", "", value.casefold().rstrip("."))
        if key in CHOICES:
            value = _SPELLINGS.get(value, value)
        if fault := _attribute_fault(key, value, label, finding.description, colors):
            rejected.append(f"{key}: {fault}")
        else:
            attributes[key] = value
    return Annotation(finding.description, attributes=attributes, rejected=tuple(rejected))


def read_parent_reply(completion: Completion, instructions: str, label: str) -> Annotation:
    reply, finding = _described(completion, instructions, label)
    if finding.description is None:
        return finding
    name = re.sub(r"^(an?|the) ", "", _tidy(reply.get("name")).casefold().rstrip("."))
    words = _words(name)
    is_name = re.fullmatch(r"[^\W\d_]+(['\- ]+[^\W\d_]+){0,4}", name) and name != "name"
    is_whole = len(name) < _LONGEST["name"] and len(set(words)) == len(words)
    if is_name and is_whole and not _NOTHING.fullmatch(name):
        return Annotation(finding.description, name)
    return Annotation(finding.description, rejected=("name: not a short phrase",))


def _described(
    completion: Completion, instructions: str, label: str
) -> tuple[dict[str, Any], Annotation]:
    if completion.outcome != "ok":
        return {}, Annotation(rejected=(f"reply: {completion.outcome}",))
    reply = read_object(completion.text)
    if reply is None:
        return {}, Annotation(rejected=("reply: not JSON",))
    description = _tidy(reply.get("description"))
    if fault := _description_fault(description, instructions, label):
        return {}, Annotation(rejected=(f"description: {fault}",))
    # A schema's length limit cuts a text wherever it has got to.
    if len(description) >= _LONGEST["description"] - 1:
        description = description[: description.rfind(".", 0, _LONGEST["description"]) + 1]
    if not description:
        return {}, Annotation(rejected=("description: runs on",))
    return reply, Annotation(description)


def _description_fault(description: str, instructions: str, label: str) -> str | None:
    words, lowered = _words(description), description.casefold()
    if sum(map(str.isalpha, words)) < 3 or set(words) <= _FILLER.union(_words(label)):
        return "says nothing"
    if len(words) >= 8 and len(_runs(words, 3)) < 0.7 * (len(words) - 2):
        return "repeats itself"
    length = min(len(words), _ECHO_WORDS)
    if _runs(words, length) & _runs(_words(instructions), length):
        return "repeats the prompt"
    if _DECLINES.search(re.sub(r'".*?"', "", lowered)):
        return "declines"
    return "is about the outline" if _ABOUT_THE_MARK.search(lowered) else None


def _attribute_fault(
    key: str, value: str, label: str, description: str, colors: Collection[str]
) -> str | None:
    if key in CHOICES and value not in CHOICES[key]:
        return "not one of the choices"
    if key == "color" and value not in colors:
        return "not in the object's pixels"
    if key == "lighting" and not _GIVES_LIGHT.search(label.casefold().replace("_", " ")):
        return "the object gives no light"
    if key in CHOICES:
        return None
    # A model that must fill every field invents these two, so it has to have said them twice.
    words, said, named = set(_words(value)), set(_words(description)), set(_words(label))
    if len(value) >= _LONGEST[key] - 1 or said <= words:
        return "runs on"
    if key == "text":
        quoted = re.findall(r"[\"'\u201c\u2018](.+?)[\"'\u201d\u2019](?!\w)", description)
        return None if words <= set(_words(" ".join(quoted))) else "not quoted in the description"
    if words & named:
        return "is the object itself"
    return None if 2 * len(words & said) >= len(words) else "not in the description"


def _tidy(value: object) -> str:
    """Return the value as printable text on one line."""
    text = str(value) if isinstance(value, str | int | float) else ""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _words(text: str) -> list[str]:
    """Split a text into words. In Chinese and Japanese, each character counts as one."""
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())


def _runs(words: list[str], length: int) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + length]) for start in range(len(words) - length + 1)}
