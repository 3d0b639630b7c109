"""The word tables that the writers and the audit both read, each with its own code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import scenebench.configs
from scenebench.formats.fields import Record, check_version, shown
from scenebench.formats.vocabulary import read_vocabulary
from scenebench.formats.yaml_file import read_yaml
from scenebench.scene.vocabulary import Vocabulary, plain_label

FORMAT = "scenebench.question_words/1"
CONFIGS = Path(scenebench.configs.__file__).parent

ATTRIBUTE_KINDS = ("text", "depicts", "color", "pattern", "material", "lighting")
FREE_KINDS = ("text", "depicts")
"""Their values are any words. Those of the other kinds come from a table."""
NOTHING = frozenset({"none", "no", "nothing", "false"})
"""Values that say an attribute was looked for and is not there."""


@dataclass(frozen=True, eq=False)
class Words:
    """See configs/question_words.yaml."""

    vocabulary: Vocabulary
    values: Mapping[str, Mapping[str, str]]  # kind, any word for a value: the value
    shades: frozenset[str]
    alike: Mapping[str, tuple[frozenset[str], ...]]
    doubtful: Mapping[str, frozenset[str]]
    uncountable: frozenset[str]
    unmeasurable: frozenset[str]
    luminous: frozenset[str]
    plausible: Mapping[tuple[str, str], frozenset[str]]  # category and kind: values


def read_words(path: Path | None = None, vocabulary_path: Path | None = None) -> Words:
    path = path or CONFIGS / "question_words.yaml"
    file, vocabulary = Record(read_yaml(path), path), read_vocabulary(vocabulary_path)
    check_version(file, FORMAT)

    def categories(record: Record, key: str) -> frozenset[str]:
        return frozenset(map(vocabulary.category, listed(record, key)))

    values: dict[str, dict[str, str]] = {}
    for kind in (kind for kind in ATTRIBUTE_KINDS if kind not in FREE_KINDS):
        table = file.record("values").record(kind)
        values[kind] = {
            word: plain_label(value)
            for value in table.fields
            for word in (plain_label(value), *listed(table, value))
        }
    plausible: dict[tuple[str, str], frozenset[str]] = {}
    for entry in file.records("plausible"):
        for key in ((thing, kind) for thing in categories(entry, "things") for kind in values):
            known = (values[key[1]].get(word) for word in listed(entry, key[1]))
            plausible[key] = plausible.get(key, frozenset()).union(filter(None, known))
    alike, doubtful = file.record("alike"), file.record("doubtful")
    return Words(
        vocabulary,
        values,
        frozenset(listed(file, "shades")),
        {
            kind: tuple(frozenset(_words(alike, kind, group)) for group in alike.items(kind))
            for kind in alike.fields
        },
        {vocabulary.category(name): categories(doubtful, name) for name in doubtful.fields},
        categories(file, "uncountable"),
        categories(file, "unmeasurable"),
        categories(file, "luminous"),
        plausible,
    )


def listed(record: Record, key: str) -> list[str]:
    """A list of plain labels, which may be absent or written as one text with commas."""
    return _words(record, key, record.get(key) or [])


def _words(record: Record, key: str, written: object) -> list[str]:
    words = written.split(",") if isinstance(written, str) else written
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise record.error(f'"{key}" holds {shown(written)}, not a list of words')
    return [plain for word in words if (plain := plain_label(word))]
