"""Whether a reply says yes or no."""

import re

from scenebench.scoring.reading.statements import CONCLUSION, REFUSAL, sentences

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
