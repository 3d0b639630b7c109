"""The word tables that the writers and the audit both read, each with its own code."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from scenebench.configs import CONFIGS
from scenebench.core.errors import file_error
from scenebench.core.vocabulary import Vocabulary, plain_label
from scenebench.io.documents import read_yaml
from scenebench.io.records import Labels, VersionedRecord, parse
from scenebench.io.vocabulary import read_vocabulary

FORMAT = "scenebench.question_words/1"
_SHIPPED = CONFIGS / "question_words.yaml"

ATTRIBUTE_KINDS = ("text", "depicts", "color", "pattern", "material", "lighting")
FREE_KINDS = ("text", "depicts")
"""Their values are any words. Those of the other kinds come from a table."""
NOTHING = frozenset({"none", "no", "nothing", "false"})
"""Values that say an attribute was looked for and is not there."""


@dataclass(frozen=True, eq=False)
class Words:
    """The word tables of configs/question_words.yaml."""

    vocabulary: Vocabulary
    values: Mapping[str, Mapping[str, str]]  # kind, any word for a value: the value
    shades: frozenset[str]
    alike: Mapping[str, tuple[frozenset[str], ...]]
    doubtful: Mapping[str, frozenset[str]]
    uncountable: frozenset[str]
    unmeasurable: frozenset[str]
    luminous: frozenset[str]
    plausible: Mapping[tuple[str, str], frozenset[str]]  # category and kind: values
    unsaid: frozenset[tuple[str, str]]  # kind and value
    many_coloured: frozenset[str]
    natural: frozenset[str]
    anywhere: frozenset[str]


class _WordsRecord(VersionedRecord):
    FORMAT = FORMAT
    values: dict[str, dict[str, Labels]]
    alike: dict[str, list[Labels]]
    doubtful: dict[str, Labels]
    plausible: list[dict[str, Labels]]
    shades: Labels = Field(default_factory=list)
    uncountable: Labels = Field(default_factory=list)
    unmeasurable: Labels = Field(default_factory=list)
    luminous: Labels = Field(default_factory=list)
    unsaid: dict[str, Labels] | None = None
    many_coloured: Labels | None = None
    natural: Labels | None = None
    anywhere: Labels | None = None


def read_words(path: Path | None = None, vocabulary_path: Path | None = None) -> Words:
    """Read question_words.yaml, or the user's copy of it at `path`.

    A copy that lacks `unsaid`, `many_coloured`, `natural` or `anywhere` gets the shipped ones.
    """
    path = path or _SHIPPED
    file, vocabulary = parse(_WordsRecord, read_yaml(path), path), read_vocabulary(vocabulary_path)
    if None in (file.unsaid, file.many_coloured, file.natural, file.anywhere):
        shipped = parse(_WordsRecord, read_yaml(_SHIPPED), _SHIPPED)
        file = shipped.model_copy(update=file.model_dump(exclude_none=True))

    def categories(labels: Iterable[str]) -> frozenset[str]:
        return frozenset(map(vocabulary.category, labels))

    values: dict[str, dict[str, str]] = {}
    for kind in (kind for kind in ATTRIBUTE_KINDS if kind not in FREE_KINDS):
        if kind not in file.values:
            raise file_error(f"{path}: values", f'"{kind}" is missing', "Add it.")
        values[kind] = {
            word: plain_label(value)
            for value, synonyms in file.values[kind].items()
            for word in (plain_label(value), *synonyms)
        }
    plausible: dict[tuple[str, str], frozenset[str]] = {}
    for entry in file.plausible:
        for key in itertools.product(categories(entry.get("things", ())), values):
            known = map(values[key[1]].get, entry.get(key[1], ()))
            plausible[key] = plausible.get(key, frozenset()).union(filter(None, known))
    return Words(
        vocabulary,
        values,
        frozenset(file.shades),
        {kind: tuple(map(frozenset, groups)) for kind, groups in file.alike.items()},
        {vocabulary.category(name): categories(others) for name, others in file.doubtful.items()},
        categories(file.uncountable),
        categories(file.unmeasurable),
        categories(file.luminous),
        plausible,
        frozenset((kind, value) for kind, own in (file.unsaid or {}).items() for value in own),
        categories(file.many_coloured or ()),
        frozenset(file.natural or ()),
        categories(file.anywhere or ()),
    )
