"""Which of a reply's numbers is its answer, in the question's unit."""

import re

from scenebench.scoring.parsing.quantities import Quantity, Unit, in_digits, quantities, unit_named
from scenebench.scoring.parsing.statements import CONCLUSION, REFUSAL, before_afterword, sentences

_PLAIN = re.compile(r"-?\d{1,15}(?:\.\d+)?")
_BRACED = r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}"
_SCALAR = re.compile(rf"scalar{_BRACED}(?:[^\w{{}}]{{0,12}}distance\\?_unit{_BRACED})?")
_LIST_NUMBER = re.compile(r"^[ \t*#]*\d{1,2}[.)](?=[ *]+[^\W\d])(?=.*\n|.*:)", re.M)
_NAMES_A_THING = re.compile(
    r"(?:\b(?:region|frame|image|picture|step|id|object|view|option|figure)s? ?[\[(:]?|#)$", re.I
)
_OTHER_MEASURE = re.compile(
    r"[ *-]{0,3}(?:%|(?:pixel|px|percent|time|frame|second|image|picture)s?\b)|(?:d|st|nd|rd|th)\b",
    re.I,
)
_IN_PIXELS = re.compile(r"pixel|\dpx|\bpx\b|%")
_NOUN_NEXT = re.compile(r"[ *-]{0,3}(?:°|(?!(?:apart|away|or|because|since|based)\b)[a-z])", re.I)
_REFERENCE = re.compile(
    r"\b(?:assum\w+|typical\w*|standard|average|usually|generally|commonly|normally|"
    r"for (?:example|instance|scale|reference)|e\.g|if)\b",
    re.I,
)
_RESULT_NEXT = re.compile(
    r"[=≈]|\b(?:so|therefore|thus|hence|giv(?:es|ing)|mak(?:es|ing)|total(?:l?ing)?|"
    r"estimate|answer|say|actually|would be)\b",
    re.I,
)
_TOTAL = re.compile(r"\b(?:total|altogether|in all)\b", re.I)
_TOTAL_AFTER = re.compile(r"[a-z* ]{0,30}\b(?:in total|altogether|in all)\b|[a-z* ]{0,30}total\W*$")
_ASIDE = re.compile(r",? (?:based on|assuming|given|because|since|as the|using|which|compared)\b")
_NOTHING = re.compile(r"^\W*none\b|\b(?:are|is|see) (?:no|none)\b|(?:not|n.t)(?: see)? any\b", re.I)
_DIMENSIONS = (
    {"far", "distance", "apart", "away", "gap", "between", "separated"},
    {"wide", "width", "across", "horizontal"},
    {"tall", "high", "height", "vertical"},
    {"long", "length", "longest", "size"},
)
_WORDS = re.compile(r"[a-z]{3,}")
_EMPTY_WORDS = {"the", "and", "are", "how", "what", "from", "this", "that", "with", "for"}


def with_plain_tags(text: str) -> str | None:
    r"""Return the last \scalar{} that holds a number, with its \distance_unit{}, as plain words."""
    for number, unit in reversed(_SCALAR.findall(text) if "scalar" in text else []):
        if re.search(r"\d", in_digits(number)):
            return f"{number} {unit}"
    return None


def read_number(text: str, unit_name: str | None, question: str) -> float | None:
    """Return a reply's number in the asked unit. One without a unit is taken to be in it."""
    if _PLAIN.fullmatch(text):
        return float(text)
    wanted = unit_named(unit_name)
    text = in_digits(_LIST_NUMBER.sub("", text))
    text = re.sub(r"  +", " ", text.replace("{,}", ","))
    found = _answer(before_afterword(text), wanted, question) or _answer(text, wanted, question)
    if found is None:
        is_none = unit_name is None and _NOTHING.search(text) and not REFUSAL.search(text)
        return 0.0 if is_none else None
    if found.is_range and unit_name is None:
        return None  # "3 or 4" chairs is no count, though "3 to 4 m" is a fair estimate
    factor = found.unit.size / wanted.size if found.unit and wanted else 1
    return float(f"{found.value * factor:.12g}")  # so that 180 cm is 1.8 m to the last bit


def _answer(text: str, wanted: Unit | None, question: str) -> Quantity | None:
    claims = [(s, found) for s in sentences(text) if (found := _candidates(s, wanted))]
    # Numbers with the wanted kind of unit, or for a count with none, come before the rest.
    fitting = [
        (sentence, fits)
        for sentence, found in claims
        if (fits := [q for q in found if bool(q.unit) == bool(wanted)])
    ]
    if not (claims := fitting or claims) or (wanted and not fitting and _IN_PIXELS.search(text)):
        return None
    if len(claims) > 1:
        ranks = [_rank(sentence, found, question) for sentence, found in claims]
        best = [claim for claim, rank in zip(claims, ranks, strict=True) if rank == max(ranks)]
        # An answer either opens the reply or closes its reasoning.
        opens = best[0] is claims[0] and not max(ranks)[0] and (not wanted or max(ranks)[1])
        claims = [best[0] if opens else best[-1]]
    sentence, found = claims[0]
    if REFUSAL.search(text) and _REFERENCE.search(sentence) and not _RESULT_NEXT.search(sentence):
        return None
    return _in_sentence(sentence, found)


def _candidates(sentence: str, wanted: Unit | None) -> list[Quantity]:
    return [
        q
        for q in quantities(sentence)
        if (
            not wanted or q.unit.dimension == wanted.dimension
            if q.unit
            else not _NAMES_A_THING.search(sentence[max(q.start - 10, 0) : q.start])
            and not _OTHER_MEASURE.match(sentence, q.end)
            and not (wanted and _NOUN_NEXT.match(sentence, q.end))
            and not (wanted and sentence[: q.start].endswith(("(", "[")) and len(sentence) > 12)
        )
    ]


def _rank(sentence: str, found: list[Quantity], question: str) -> tuple[bool, bool, bool, int]:
    """Return whether the sentence concludes, stresses its number, and is about what was asked."""
    concludes = bool(CONCLUSION.search(sentence) or _TOTAL.search(sentence))
    is_stressed = any(_is_bold(sentence, q) for q in found) or _stands_alone(sentence, found[0])
    asked = set(_WORDS.findall(question.lower())) - _EMPTY_WORDS
    said = set(_WORDS.findall(sentence.lower()))
    shared = len(asked & said) + 3 * any(asked & words and said & words for words in _DIMENSIONS)
    return concludes, is_stressed, not _REFERENCE.search(sentence), shared


def _stands_alone(sentence: str, quantity: Quantity) -> bool:
    return ":" not in sentence and len(sentence) - (quantity.end - quantity.start) <= 8


def _is_bold(sentence: str, quantity: Quantity) -> bool:
    return sentence.count("**", 0, quantity.start) % 2 == 1


def _in_sentence(sentence: str, found: list[Quantity]) -> Quantity:
    """Return the first number after the last "so" or "=", leaving aside brackets and reasons."""
    if len(found) == 1:
        return found[0]
    outside = [
        q for q in found if sentence.count("(", 0, q.start) <= sentence.count(")", 0, q.start)
    ]
    found = [q for q in found if _is_bold(sentence, q)] or outside or found
    for quantity in found:
        if _TOTAL_AFTER.match(sentence, quantity.end):
            return quantity
    for cue in reversed(list(_RESULT_NEXT.finditer(sentence, 0, found[-1].start))):
        return next(q for q in found if q.start >= cue.end())
    if _REFERENCE.search(sentence, 0, found[0].start) or _ASIDE.match(f" {sentence.lower()}"):
        return found[-1]
    return found[0]
