"""What free-text labels mean: synonyms, parents and labels to ignore."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, dropwhile


def plain_label(label: str) -> str:
    """Return a label in lower case, with single spaces between its words."""
    return " ".join(re.findall(r"[^\s_.\-]+", unicodedata.normalize("NFKC", label).casefold()))


def _bare(label: str) -> str:
    """Return a plain label without an article, or the "combination" that InteriorGS adds."""
    return re.sub(r"^the (?=.)|(?<=.) combinations?$", "", plain_label(label))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """What labels mean. All are plain labels, and all but the keys of `synonyms` categories."""

    synonyms: Mapping[str, str] = field(default_factory=dict)  # label to category
    parents: Mapping[str, str] = field(default_factory=dict)  # category to a broader one
    ignored: frozenset[str] = frozenset()
    areas: Mapping[str, str] = field(default_factory=dict)  # category to the area it makes
    rooms: Mapping[str, str] = field(default_factory=dict)  # likewise; the most telling first
    misnomers: frozenset[str] = frozenset()  # synonyms that no question should repeat
    others: frozenset[str] = frozenset()  # categories that no other table names
    adjectives: frozenset[str] = frozenset()  # words that leave a thing's kind as it is

    @cached_property
    def _known(self) -> frozenset[str]:
        tables = (self.synonyms, self.synonyms.values(), self.parents, self.parents.values())
        return self.ignored.union(*tables, self.areas, self.rooms, self.others)

    def category(self, label: str) -> str:
        """The preferred name: `Couches` gives `sofa`. An unknown label is its own category."""
        plain = _bare(label)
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

    def spoken(self, label: str) -> str:
        """Return what a question calls a thing with this label: as a rule, the label itself."""
        bare = _bare(label)
        if not self.misnomers.isdisjoint((bare, bare.removesuffix("s"))):
            return self.category(label)
        return label if bare == plain_label(label) else bare

    def is_several(self, label: str) -> bool:
        """Return whether a label is the plural of a category, and so may be of one box on many."""
        bare = _bare(label)
        return bare not in self._known and self.category(label) in self._known

    def is_category(self, label: str) -> bool:
        """Return whether a label is a known category or a synonym of one, as it stands."""
        return self.category(label) in self._known

    def knows(self, label: str) -> bool:
        """Return whether a label is a known category, after any adjectives such as "wooden"."""
        words = _bare(label).split()
        rest = " ".join(dropwhile(self.adjectives.__contains__, words))
        return self.category(label) in self._known or self.category(rest) in self._known

    def may_be(self, label: str, other: str) -> bool:
        """Return whether either label is unknown, and names or nearly spells the other.

        A `sofa chair` may be a sofa, a `pet bed` a bed, and a `vaccum cleaner` a vacuum cleaner.
        """
        for unknown, known in ((label, other), (other, label)):
            if self.knows(unknown):
                continue
            words, kinds = _bare(unknown).split()[:8], self.lineage(known)
            runs = {" ".join(words[a:b]) for a, b in combinations(range(len(words) + 1), 2)}
            runs.update(difflib.get_close_matches(_bare(unknown), [*self._known, kinds[0]], 2, 0.8))
            if any(kinds[0] in self.lineage(run) or self.category(run) in kinds for run in runs):
                return True
        return False

    def ignores(self, label: str) -> bool:
        return self.category(label) in self.ignored

    def area_of(self, label: str) -> str | None:
        """Return the functional area that such an object makes, if any."""
        return next((self.areas[name] for name in self.lineage(label) if name in self.areas), None)

    def rooms_for(self, labels: Iterable[str]) -> list[str]:
        """Return the kinds of room that these contents point to, the likeliest first."""
        present = {name for label in set(labels) for name in self.lineage(label)}
        return list(dict.fromkeys(room for name, room in self.rooms.items() if name in present))
