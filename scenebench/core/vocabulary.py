"""What free-text labels mean: synonyms, parents and labels to ignore."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property


def plain_label(label: str) -> str:
    """Return a label in lower case, with single spaces between its words."""
    return " ".join(re.findall(r"[^\s_.\-]+", unicodedata.normalize("NFKC", label).casefold()))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """What labels mean. All are plain labels, and all but the keys of `synonyms` categories."""

    synonyms: Mapping[str, str] = field(default_factory=dict)  # label to category
    parents: Mapping[str, str] = field(default_factory=dict)  # category to a broader one
    ignored: frozenset[str] = frozenset()
    areas: Mapping[str, str] = field(default_factory=dict)  # category to the area it makes
    rooms: Mapping[str, str] = field(default_factory=dict)  # likewise; the most telling first

    @cached_property
    def _known(self) -> frozenset[str]:
        tables = (self.synonyms, self.synonyms.values(), self.parents, self.parents.values())
        return self.ignored.union(*tables, self.areas, self.rooms)

    def category(self, label: str) -> str:
        """The preferred name: `Couches` gives `sofa`. An unknown label is its own category."""
        plain = plain_label(label)
        spellings = (plain, plain.removesuffix("s"), plain.removesuffix("es"))
        known = next((name for name in spellings if name in self._known), plain)
        return self.synonyms.get(known, known)

    def lineage(self, label: str) -> tuple[str, ...]:
        """Return the label's category, then ever broader ones.

        An unknown label is a kind of the known category that it ends in: a `rattan armchair` is
        an `armchair`, and so a `chair`.
        """
        names = [self.category(label)]
        if names[0] not in self._known:
            words = names[0].split()[-4:]
            endings = (self.category(" ".join(words[start:])) for start in range(len(words)))
            names += [name for name in endings if name in self._known][:1]
        while names[-1] in self.parents:
            names.append(self.parents[names[-1]])
        return tuple(names)

    def is_a(self, label: str, category: str) -> bool:
        return self.category(category) in self.lineage(label)

    def ignores(self, label: str) -> bool:
        return self.category(label) in self.ignored

    def area_of(self, label: str) -> str | None:
        """Return the functional area that such an object makes, if any."""
        return next((self.areas[name] for name in self.lineage(label) if name in self.areas), None)

    def rooms_for(self, labels: Iterable[str]) -> list[str]:
        """Return the kinds of room that these contents point to, the likeliest first."""
        present = {name for label in set(labels) for name in self.lineage(label)}
        return list(dict.fromkeys(room for name, room in self.rooms.items() if name in present))
