"""The vocabulary file: the one that ships, with a user's own laid over it."""

from functools import cache
from pathlib import Path

from pydantic import Field

from scenebench.configs import CONFIGS
from scenebench.core.errors import file_error, suggestion
from scenebench.core.vocabulary import Vocabulary, plain_label
from scenebench.io.documents import read_yaml
from scenebench.io.labels import check_ancestry
from scenebench.io.records import Labels, VersionedRecord, parse
from scenebench.io.spelling import shown

FORMAT = "scenebench.vocabulary/1"


class VocabularyRecord(VersionedRecord):
    FORMAT = FORMAT
    synonyms: dict[str, Labels] = Field(default_factory=dict)
    misnomers: dict[str, Labels] = Field(default_factory=dict)
    parents: dict[str, Labels] = Field(default_factory=dict)
    others: Labels = Field(default_factory=list)
    adjectives: Labels = Field(default_factory=list)
    ignore: Labels = Field(default_factory=list)
    keep: Labels = Field(default_factory=list)
    areas: dict[str, Labels] = Field(default_factory=dict)
    rooms: dict[str, Labels] = Field(default_factory=dict)


def read_vocabulary(path: Path | None = None) -> Vocabulary:
    """Return the default vocabulary, with the entries of the file at `path` added or changed."""
    return _default() if path is None else _extended(_default(), path)


@cache
def _default() -> Vocabulary:
    return _extended(Vocabulary(), CONFIGS / "vocabulary.yaml")


def _extended(base: Vocabulary, path: Path) -> Vocabulary:
    file = parse(VocabularyRecord, read_yaml(path), path)
    for unknown in file.extra:
        remedy = suggestion(unknown, VocabularyRecord.model_fields)
        raise file_error(path, f"unknown section {shown(unknown)}", remedy)
    misnomers = _inverted(path, "misnomers", file.misnomers)
    own = misnomers | _inverted(path, "synonyms", file.synonyms)
    if chained := [name for name in own.values() if own.get(name, name) != name]:
        raise file_error(
            path,
            f"{chained[0]!r} is both a category and a synonym of {own[chained[0]]!r}",
            "List all of its names under one category.",
        )
    synonyms = {label: own.get(name, name) for label, name in base.synonyms.items()}
    synonyms |= own | {name: name for name in own.values()}

    def category(label: str) -> str:
        return synonyms.get(label, label)

    def merged(new: dict[str, str], old: dict[str, str]) -> dict[str, str]:
        """By category, with the new entries first and winning."""
        table: dict[str, str] = {}
        for label, value in (*new.items(), *old.items()):
            table.setdefault(category(label), value)
        return table

    broader = merged(_parents(path, file.parents), dict(base.parents))
    parents = {
        name: category(parent) for name, parent in broader.items() if name != category(parent)
    }
    check_ancestry(path, parents)
    ignored = set(map(category, [*base.ignored, *file.ignore]))
    return Vocabulary(
        synonyms,
        parents,
        frozenset(ignored.difference(map(category, file.keep))),
        merged(_inverted(path, "areas", file.areas), dict(base.areas)),
        merged(_inverted(path, "rooms", file.rooms), dict(base.rooms)),
        base.misnomers.union(misnomers).difference(own.values()),
        frozenset(map(category, [*base.others, *file.others])),
        base.adjectives.union(file.adjectives),
    )


def _inverted(path: Path, section: str, entries: dict[str, list[str]]) -> dict[str, str]:
    """Turn `name: [label, ...]` into each label's name."""
    names: dict[str, str] = {}
    for written, labels in entries.items():
        for label in labels:
            if names.setdefault(label, name := plain_label(written)) != name:
                cause = f"{section} lists {label!r} under both {names[label]!r} and {name!r}"
                raise file_error(path, cause, "Keep one of them.")
    return names


def _parents(path: Path, entries: dict[str, list[str]]) -> dict[str, str]:
    for name, labels in entries.items():
        if len(labels) != 1:
            remedy = "Write one a line, as `armchair: chair`."
            raise file_error(path, f"{name!r} has {len(labels)} parents", remedy)
    return {plain_label(name): labels[0] for name, labels in entries.items()}
