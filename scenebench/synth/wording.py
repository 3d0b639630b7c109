"""English for descriptions."""

from collections import Counter
from collections.abc import Iterable

from scenebench.synth.modelling.model import Model

_FLAME = {"on": "burning", "off": "not burning"}
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def with_article(words: str) -> str:
    return f"{'an' if words[0] in 'aeio' else 'a'} {words}"


def several(count: int, label: str) -> str:
    """Such as "a shelf", "two shelves" or "three rows of books"."""
    if count == 1:
        return with_article(label)
    head, of, tail = label.partition(" of ")
    if head.endswith("f"):
        head = head[:-1] + "ve"
    elif head.endswith(("s", "x", "ch", "sh")):
        head += "e"
    elif head.endswith("y") and head[-2] not in "aeo":
        head = head[:-1] + "ie"
    return f"{_NUMBERS[count] if count < len(_NUMBERS) else count} {head}s{of}{tail}"


def counted(labels: Iterable[str]) -> str:
    *first, last = (several(count, label) for label, count in Counter(labels).items())
    return f"{', '.join(first)} and {last}" if first else last


def describe_object(model: Model, place: str) -> str:
    stated = model.attributes
    words = [stated.get("pattern"), stated.get("color"), stated.get("material"), model.label]
    name = " ".join("wooden" if w == "wood" else w for w in words if w and w != "plain")
    text = " ".join(filter(None, ["A" + with_article(name)[1:], model.detail])) + f", {place}."
    if "depicts" in stated:
        text += f" It shows {with_article(stated['depicts'])}."
    if "text" in stated:
        text += f' It reads "{stated["text"]}".'
    if "lighting" in stated:
        state = stated["lighting"]
        text += f" It is {_FLAME[state] if model.label == 'candle' else f'switched {state}'}."
    return text
