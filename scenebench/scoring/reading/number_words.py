"""English number words, rewritten as digits."""

import re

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
_TRIGGERS |= {"meter", "metre", "centimeter", "centimetre", "foot", "inch", "yard"}
_WORDS = re.compile(r"[a-z]+")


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
    total = part = 0
    for word in _WORDS.findall(found[1].lower()):
        part = max(part, 1) * _SCALES[word] if word in _SCALES else part + _VALUES.get(word, 0)
        if word == "thousand":
            total, part = part, 0
    decimals = "".join(str(_VALUES[word]) for word in (found[2] or "").lower().split())
    return f"{total + part}{'.' if decimals else ''}{decimals}{' ' * found[0].endswith(' ')}"
