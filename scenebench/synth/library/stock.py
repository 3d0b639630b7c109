"""One home's choices from a library."""

from collections import Counter
from collections.abc import Iterator
from random import Random

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.core.vocabulary import plain_label
from scenebench.io.vocabulary import read_vocabulary
from scenebench.synth.library.library import Library, LibraryThing, furniture_rules
from scenebench.synth.library.models import LibraryModel
from scenebench.synth.modelling.model import Model

_MOST_USES = 3  # after which things are drawn, or every mug would be the same
_SLACK_M = 0.12
_LIKE_SIZE = np.array([1.4, 1.4, 1.55])
_MOST_READ = 6


class Stock:
    def __init__(self, library: Library, rng: Random) -> None:
        self._library, self._rng = library, rng
        self._chosen: dict[Model, Model] = {}
        self._uses: Counter[LibraryThing] = Counter()
        self._taken: set[str] = set()

    @property
    def has_soft_furniture(self) -> bool:
        return not {"sofa", "armchair", "bed"}.isdisjoint(self._library.stand_ins)

    def in_place_of(self, drawn: Model) -> Model:
        """Return a model of the same kind and of a like size, or else the drawn one."""
        if drawn not in self._chosen:
            self._chosen[drawn] = chosen = self._choose(drawn) or drawn
            self._chosen[chosen] = chosen
        return self._chosen[drawn]

    def _choose(self, drawn: Model) -> Model | None:
        if (
            isinstance(drawn, LibraryModel)
            or plain_label(drawn.label) not in furniture_rules().replaced
        ):
            return None
        category = read_vocabulary().category
        things = self._library.stand_ins.get(category(drawn.label), [])
        size = drawn.bounds.size
        fit = [t for t in things if self._uses[t] < _MOST_USES and _is_like(t.item.size_m, size)]
        self._rng.shuffle(fit)
        for thing in sorted(fit, key=self._uses.__getitem__)[:_MOST_READ]:
            is_same = category(thing.label) == category(drawn.label)
            model = LibraryModel(thing, drawn.label if is_same else thing.label)
            if _is_like(model.bounds.size, size):
                self._uses[thing] += 1
                return model
        return None

    def extras(self, room: str) -> Iterator[LibraryThing]:
        """Yield what such a room may hold besides, in a random order, and each kind once a home."""
        for thing in self._rng.sample(self._library.extras, len(self._library.extras)):
            if thing.label not in self._taken and (
                not thing.habitat or room in thing.habitat.rooms
            ):
                yield thing

    def take(self, thing: LibraryThing) -> None:
        self._taken.add(thing.label)


def _is_like(size: Float64, wanted: Float64) -> bool:
    """A side that is not known, NaN, is like any."""
    ratio = (size + _SLACK_M) / (wanted + _SLACK_M)
    return not (np.maximum(ratio, 1 / ratio) > _LIKE_SIZE).any()
