"""Which option a reply picks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from string import ascii_uppercase
from typing import NamedTuple

from scenebench.scoring.parsing.quantities import in_digits
from scenebench.scoring.parsing.statements import CONCLUSION, REFUSAL, sentences

_MOST_MENTIONS = 100  # in a sentence; a model that loops writes thousands
_MARKUP = re.compile(r"[*`]|__")
_ALONE = re.compile(r"\W*(?:option |choice )?([a-z])\W*", re.I)
_LEADING = re.compile(
    r"\W*?(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])(?:[.:,]\s|\s[-\u2013\u2014(]| *\n))"
)
_LISTED = re.compile(r"^[^\w\n]{0,12}([A-Z])[.):]", re.M)
_LETTER = re.compile(
    r"\(([A-Za-z])\)|(?<![A-Za-z\d_'\u2019/-])([A-Z])(?![A-Za-z\d_\u2019-]|'[a-z]|\.[A-Za-z])"
    r"|(?:option|choice|answer is) ([a-z])(?=[.,)]|$)"
)
_NOUN_NEXT = re.compile(
    r" (?!(?:is|was|and|or|has|would|appears|seems|looks|because|since|as|fits|matches)\b)[a-z\d]"
)
_PICKS = re.compile(
    r"(?<!each )\b(?:answer|choice|option|selection)\b[^.:]{0,60}?(?:\bis\b|\bbe\b|:)"
    r"|\b(?:I|we)(?:\W\w+){0,2} (?:choose|select|pick|go with|think it.{1,2}s)\b",
    re.I,
)
_CALLED_RIGHT = re.compile(r"[^.,]{0,30}?\bis (?:the )?(?:correct|best|right answer|answer)", re.I)
_JUDGES = re.compile(
    r"\b(?:most|best|more|closest|nearest|closer|nearer|f[au]rthe(?:r|st)|likely|correct|"
    r"correspond\w*|match\w*|believe|would be|based on)\b",
    re.I,
)
_ASKS = re.compile(
    r"^\W*(?:to \w+|let.s|let me|if(?! (?:I|you|we) ))\b"
    r"|\b(?:need to|we (?:can|should|must) (?:look|compare|use))",
    re.I,
)
_DISMISSED_BEFORE = re.compile(
    r"(?:\bnot|n.t|\bthan|\bunlike|\binstead of|\bcompared (?:to|with)|\brule out|\bnor)"
    r"(?: (?:be|on|to|at|in|the|your|my|option|point))* *$",
    re.I,
)
_DISMISSED_AFTER = re.compile(
    r" *(?:(?:is|does|would|can) ?(?:not|n.t)\b|is (?:wrong|incorrect|unlikely))", re.I
)
_LIST_JOINT = re.compile(r"[\s,\"'/]*(?:(?:and|or)\b)?[\s\"']*(?:the |an? )?", re.I)
_LABELLED_END = re.compile(r": \([A-Z]\)[^.]{0,60}\.?$")
_NEGATION = re.compile(r"\bnot\b|n.t\b")
_COPULA = re.compile(r"(?:\b(?:is|be)|:)(?: \w+){0,4}\W*$")


class _Mention(NamedTuple):
    start: int
    end: int
    letter: str


def read_choice(text: str, options: tuple[str, ...]) -> str | None:
    """Return the letter that a reply picks. Without `options`, only letters are recognised."""
    letters = ascii_uppercase[: len(options) or 8]
    if len(text) == 1 and text in letters:
        return text
    text = _MARKUP.sub("", text)
    if (alone := _ALONE.fullmatch(text)) and alone[1].upper() in letters:
        return alone[1].upper()
    names = [_name(option) for option in options]
    if len(text) < 500 and names.count(whole := _name(text)) == 1:
        return letters[names.index(whole)]
    if any(name.isdigit() for name in names):
        text = in_digits(text)
    lists_options = "\n" in text and len(set(_LISTED.findall(text))) > 1
    if lists_options:
        text = _without_echo(text, names)
    claims = [
        (sentence, found)
        for sentence in sentences(text)
        if (found := _claims(sentence, names, letters)) is not None
    ]
    for sentence, mentions in reversed(claims):
        if not sentence.startswith("If ") and (picked := _picked(sentence, mentions)):
            return picked
    if _LEADING.match(text) and not lists_options and claims and claims[0][1]:
        return claims[0][1][0].letter
    return _argued(text, [c for c in claims if not (_ASKS.search(c[0]) or REFUSAL.search(c[0]))])


def _argued(text: str, claims: list[tuple[str, list[_Mention]]]) -> str | None:
    """Return the option that prose comes down on, where none is called the answer."""
    if len(claims) == 1 and claims[0][0] == text and len(claims[0][1]) == 1:
        return claims[0][1][0].letter
    for place, (sentence, mentions) in reversed(list(enumerate(claims))):
        if CONCLUSION.search(sentence):
            # After "so it is A or C", only what follows can settle it.
            return _asserted(sentence, mentions) if mentions else _argued(text, claims[place + 1 :])
    claims = [claim for claim in claims if claim[1]]
    if judged := [claim for claim in claims if _JUDGES.search(claim[0])]:
        # An answer either opens the reply or closes its reasoning.
        is_restated = _LABELLED_END.search(judged[-1][0])
        opens = text.find(judged[0][0][:20]) < 80 and not is_restated
        return _asserted(*judged[0 if opens else -1])
    affirmed = [claim for claim in claims if not _NEGATION.search(claim[0])] or claims
    if REFUSAL.search(text) or not affirmed:
        return None
    (opening, mentions), named = affirmed[0], {m.letter for _, found in affirmed for m in found}
    is_brief = len(opening.split()) <= 6 and len(mentions) == 1 and text.startswith(opening)
    return mentions[0].letter if len(named) == 1 or (is_brief and not _LISTED.match(text)) else None


def _without_echo(text: str, names: list[str]) -> str:
    """Drop the lines that only repeat the list of options."""
    lines = text.split("\n")
    echoes: dict[str, int] = {}
    for number, line in enumerate(lines):
        found = _LISTED.match(line)
        if found and (len(line) < 16 or _name(line[found.end() :]) in names):
            echoes.setdefault(found[1], number)  # a letter's second line is the reply's pick
    dropped = echoes.values() if len(echoes) > 1 else ()
    return "\n".join(line for number, line in enumerate(lines) if number not in dropped)


@lru_cache(maxsize=4096)
def _name(option: str) -> str:
    words = re.findall(r"(?:(?<!\w)-)?\d+(?:\.\d+)?|\w+", option.lower())
    return " ".join(words[1:] if words[1:] and words[0] in ("the", "an") else words)


@lru_cache(maxsize=4096)
def _searched_words(names: tuple[str, ...]) -> list[tuple[tuple[str, ...], str]]:
    lettered = sorted(zip(names, ascii_uppercase, strict=False), key=lambda pair: -len(pair[0]))
    return [
        (tuple(name.split()), letter) for name, letter in lettered if name[1:] or name.isdigit()
    ]


@lru_cache(maxsize=4096)
def _phrase(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(
        r"(?<![\w.])" + r"\W{1,3}".join(map(re.escape, words)) + r"(?!\w|\.\d| answer)"
    )


def _mentions(sentence: str, names: list[str], letters: str) -> Iterator[_Mention]:
    """Yield options' texts, longest first so that "front left" hides "left"; then letters."""
    lower = sentence.lower()
    for words, letter in _searched_words(tuple(names)):
        if all(map(lower.__contains__, words)):
            yield from (_Mention(*found.span(), letter) for found in _phrase(words).finditer(lower))
    for found in _LETTER.finditer(sentence):
        letter = (found[1] or found[2] or found[3]).upper()
        opens = not sentence[: found.start()].rpartition(":")[2].strip(" \"'-")
        is_word = found[2] == "I" or (found[2] == "A" and opens)
        if letter in letters and not (is_word and _NOUN_NEXT.match(sentence, found.end())):
            yield _Mention(*found.span(3 if found[3] else 0), letter)


def _claims(sentence: str, names: list[str], letters: str) -> list[_Mention] | None:
    """Return the options that a sentence puts forward.

    Empty where it only lists several together, and None where it names none or denies them.
    """
    apart: list[_Mention] = []
    for new in islice(_mentions(sentence, names, letters), _MOST_MENTIONS):
        if all(new.end <= old.start or old.end <= new.start for old in apart):
            apart.append(new)
    runs: list[list[_Mention]] = []
    for new in sorted(apart):
        gap = sentence[runs[-1][-1].end : new.start] if runs else "."
        if runs and gap.strip(".:) ").lower() in ("", "the") and new.end - new.start > 3:
            runs[-1][-1] = runs[-1][-1]._replace(end=new.end)  # a letter, then an option's text
        elif _LIST_JOINT.fullmatch(gap):
            runs[-1].append(new)
        else:
            runs.append([new])
    runs = [
        run
        for run in runs
        if not _DISMISSED_BEFORE.search(sentence[max(run[0].start - 40, 0) : run[0].start])
        and not _DISMISSED_AFTER.match(sentence, run[-1].end)
    ]
    return [run[0] for run in runs if len({m.letter for m in run}) == 1] if runs else None


def _picked(sentence: str, mentions: list[_Mention]) -> str | None:
    """Return the option that a sentence calls the answer."""
    for cue in reversed(list(_PICKS.finditer(sentence))):
        if not any(cue.start() < m.start < cue.end() for m in mentions):
            for mention in mentions:
                if 0 <= mention.start - cue.end() <= 30:
                    return mention.letter
    return next((m.letter for m in mentions if _CALLED_RIGHT.match(sentence, m.end)), None)


def _asserted(sentence: str, mentions: list[_Mention]) -> str:
    """Pick among a sentence's options: the one after "is", or else its subject."""
    for mention in mentions:
        if _COPULA.search(sentence[max(mention.start - 40, 0) : mention.start]):
            return mention.letter
    verdict = _JUDGES.search(sentence, mentions[0].end)
    subjects = [m for m in mentions if verdict and m.start < verdict.start()]
    return (subjects or mentions[:1])[-1].letter
