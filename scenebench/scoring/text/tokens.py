"""A stand-in for the Penn Treebank tokeniser that pycocoevalcap runs under Java."""

import re
from functools import lru_cache
from itertools import chain

_BRACKETS = dict(zip("()[]{}", ("-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"), strict=True))
_PLAIN_FORMS = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "--", "\u2014": "--"}
    | {"…": "...", "½": " 1/2 ", "¼": " 1/4 ", "¾": " 3/4 ", "€": "$", "£": "#"}
)
_RUN_TOGETHER = {"cannot", "gonna", "wanna", "gotta", "lemme", "gimme"}
_DROPPED = re.compile(r"""[.?!,:;'"`]|\.{2,}|-{1,4}""")
_TOKEN = re.compile(
    r"""
      </?[a-z][\w:.-]*/?>                                         # a tag
    | https?://[^\s<>"()]*[^\s<>"().,!?]
    | (?:[a-z](?:\.[a-z])+|[a-z]|etc|vs|mrs?|ms|dr|st|ft|sq|inc|jr)\.(?![a-z\d])
    | [a-z]+?(?=n't\b) | n't\b | '(?:s|re|ve|ll|d|m)\b
    | \d[\d.,]*(?:-[^\W_]+)+                                      # 2.5-metre
    | [-+]?\d*(?:[.,:]\d+)+ | [-+]\d+
    | [a-z][a-z\d]*(?:[.!?][a-z][a-z\d]*)+                        # a missing space
    | (?:[dlo]'(?=[a-z]{2}))?[^\W_]+(?:[-_/][^\W_]+)*
    | [?!]+ | \*+ | \#+ | _+ | -+ | \.+ | [^\s\U00010000-\U0010ffff]
    """,
    re.X,
)


def tokenise(text: str) -> tuple[str, ...]:
    """Lower-case words, with clitics split off and punctuation dropped."""
    return tuple(chain.from_iterable(map(_word_tokens, text.split())))


@lru_cache(maxsize=1 << 17)
def _word_tokens(word: str) -> tuple[str, ...]:
    tokens: list[str] = []
    for token in _TOKEN.findall(word.lower().translate(_PLAIN_FORMS)):
        if token in _RUN_TOGETHER:
            tokens += token[:3], token[3:]
        elif not _DROPPED.fullmatch(token):
            tokens.append(_BRACKETS.get(token, token))
    return tuple(tokens)
