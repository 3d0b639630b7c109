"""The audit's own view of a scene: word meanings and geometry, worked out independently."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial import KDTree

from scenebench.core.geometry import Box, Float64
from scenebench.core.scene import Node, Scene
from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.parsing import Phrase, read_phrase
from scenebench.qa_gen.english import plural
from scenebench.qa_gen.words import NOTHING, Words

_SMALL_WORDS = {"a", "an", "the", "of", "and", "with", "in", "on"}

_AGAINST_M = 0.1  # something this near a table might be said to be on it
_STOREY_M = 1.8
_UNDER_FLOOR_M = 0.1


def all_of(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return False if False in found else None if None in found else True


def any_of(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return True if True in found else None if None in found else False


def is_called(label: str, noun: str, words: Words) -> bool | None:
    vocabulary = words.vocabulary
    if vocabulary.category(label) == vocabulary.category(noun):
        return True
    if vocabulary.may_be(label, noun) or any(
        vocabulary.is_a(label, other) for other in words.doubtful.get(vocabulary.category(noun), ())
    ):
        return None
    if vocabulary.is_a(label, noun):
        return True
    shorter, longer = sorted((_terms(label), _terms(noun)), key=len)
    ending = " ".join(longer[len(longer) - len(shorter) :])
    same_ending = shorter and ending in (" ".join(shorter), plural(" ".join(shorter)))
    return None if same_ending or vocabulary.is_a(noun, label) else False


def is_true(node: Node, kind: str, wanted: str, words: Words) -> bool | None:
    stated = node.attributes.get(kind)
    if stated is None:
        return None
    entries = [str(entry) for entry in (stated if isinstance(stated, list | tuple) else [stated])]
    # A sign may really read "NO".
    entries = [
        e
        for e in entries
        if plain_label(e) not in NOTHING or (kind == "text" and e.casefold() == wanted)
    ]
    if any(plain_label(entry) in ("", "unknown") for entry in entries):
        return None
    if kind in words.values:
        table, values = words.values[kind], set[str | None]()
        for entry in map(plain_label, entries):
            terms = {entry} if entry in table else set(re.findall(r"\w+", entry)) - words.shades
            values |= set(map(table.get, terms)) or {None}
    else:
        values = {" ".join(entry.casefold().replace("_", " ").split()) for entry in entries}
        if kind == "depicts":
            values = {re.sub(r"^(an?|the) ", "", str(value)).removesuffix(".") for value in values}
    if values == {wanted}:
        return True
    confusable = {None, wanted}.union(*(g for g in words.alike.get(kind, ()) if wanted in g))
    if values & confusable:
        return None
    return (
        None if kind not in words.values and _stems(wanted) & _stems(" ".join(entries)) else False
    )


def _terms(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _stems(text: str) -> set[str]:
    return {
        term.rstrip("s") for term in set(re.findall(r"[^\W_]+", text.casefold())) - _SMALL_WORDS
    }


def gap_m(first: Box, second: Box) -> float:
    """Return the distance between two boxes' closest points, by bounded least squares."""
    spans = np.hstack([first.rotation * first.size, -second.rotation * second.size])
    offset = second.center - first.center
    fit = lsq_linear(spans, offset, bounds=(-0.5, 0.5), method="bvls", tol=1e-12, max_iter=100)
    return float(np.linalg.norm(spans @ fit.x - offset))


def underside_m(box: Box) -> float:
    return float(box.center[2] - abs(box.rotation[2]) @ box.size / 2)


def ahead_and_left(standing: Float64, faced: Float64, asked: Float64) -> tuple[float, float]:
    """Return where `asked` lies for someone upright at `standing`, up to a common factor."""
    forward = (faced - standing) * (1, 1, 0)
    offset = asked - standing
    return float(offset @ forward), float(offset @ np.cross((0, 0, 1), forward))


def direction(ahead: float, left: float, classes: int) -> str:
    side = "left" if left > 0 else "right"
    if classes == 4:
        return f"{'front' if ahead > 0 else 'back'}-{side}"
    return "behind" if classes == 3 and -ahead >= abs(left) else side


class AuditScene:
    def __init__(self, scene: Scene, words: Words) -> None:
        self.scene, self.words = scene, words
        self.nodes = {node.id: node for node in scene.nodes}
        vocabulary = words.vocabulary
        self._objects = [node for node in scene.objects if not vocabulary.ignores(node.label)]
        labels = {plain_label(vocabulary.spoken(node.label)) for node in self._objects}
        names = labels.union(
            *map(vocabulary.lineage, labels),
            vocabulary.synonyms,
            vocabulary.synonyms.values(),
            vocabulary.parents,
            vocabulary.parents.values(),
        )
        forms = (lambda n: f"sets of {n}", lambda n: f"set of {n}", plural, str)
        self._nouns = {form(name): name for form in forms for name in sorted(names)}
        self.gap = cache(lambda first, second: gap_m(self.box(first), self.box(second)))
        self._is_called = cache(lambda label, noun: is_called(label, noun, words))
        self._tree = cache(self._gaussians_of)
        self.candidates = cache(self._candidates)

    def read(self, text: str) -> Phrase:
        return read_phrase(text, self._nouns, self.words)

    def box(self, node: Node) -> Box:
        if node.box is None:
            raise Stop("unchecked", f"object {node.id} has no box")
        return node.box

    def room_of(self, node: Node) -> Node | None:
        above: Node | None = node
        while above and above.level != "room":
            above = self.nodes.get(above.parent or "")
        return above

    def room_around(self, point: Float64) -> Node | None:
        """Return the room whose outline holds a point, by counting crossings of a ray."""
        for room in self.scene.nodes:
            if room.level != "room" or room.outline is None:
                continue
            if self.floor_under(room.outline[0] + (0, 0, 1)) == self.floor_under(point):
                (x, y), (next_x, next_y) = (
                    (np.roll(room.outline, shift, 0) - point)[:, :2].T for shift in (0, 1)
                )
                is_ahead = (x * next_y - next_x * y > 0) == (next_y > y)
                if np.count_nonzero(((y > 0) != (next_y > 0)) & is_ahead) % 2:
                    return room
        return None

    def spans_storeys(self, nodes: Iterable[Node] | None = None) -> bool:
        """Whether an upper floor runs between some of the objects: by default, of them all."""
        centers = (node.box.center for node in nodes or self._objects if node.box)
        return len(set(map(self.floor_under, centers))) > 1

    def floor_under(self, point: Float64) -> float:
        """Return the height of the floor of the storey that holds a point."""
        height = point @ self._upwards + _UNDER_FLOOR_M
        return max(floor for floor in self._floors if floor <= height or not floor)

    @cached_property
    def _upwards(self) -> Float64:
        return np.append(np.negative(self.scene.placement.floor_slope), 1)

    @cached_property
    def _floors(self) -> list[float]:
        outlines = [node.outline for node in self.scene.nodes if node.outline is not None]
        stated = [
            *self.scene.placement.storeys,
            *(float(np.mean(o @ self._upwards)) for o in outlines),
        ]
        floors = [0.0]
        for floor in sorted(stated):
            if floor >= floors[-1] + _STOREY_M:
                floors.append(floor)
        return floors

    def room_called(self, name: str) -> Node:
        rooms = (node for node in self.scene.nodes if node.level == "room")
        fitting = [room for room in rooms if self._is_called(room.label, name) is not False]
        if len(fitting) != 1:
            raise Stop("ambiguous_reference", f"{len(fitting)} rooms could be 'the {name}'")
        return fitting[0]

    def _candidates(self, phrase: Phrase, holder: Node | None = None) -> dict[Node, bool | None]:
        """Return the objects that fit the phrase (True), and those that may (None)."""
        room = self.room_called(phrase.room) if phrase.room else None
        found: dict[Node, bool | None] = {}
        for node in self._objects:
            if (called := self._is_called(node.label, phrase.noun)) is False:
                continue
            truths = [called, *(is_true(node, *c, self.words) for c in phrase.conditions)]
            if room:
                own = self.room_of(node)
                truths.append(own is room if own else None)
            if holder and node.parent != holder.id and False not in truths:
                truths.append(None if self.gap(node, holder) < _AGAINST_M else False)
            if (truth := all_of(truths)) is not False:
                found[node] = truth
        return found

    def gaussians_within(self, first: Node, second: Node, reach_m: float) -> bool:
        points = self._tree(first).data
        near = points[self.box(second).distance_to(points) <= reach_m]
        batches = (near[:: 1 + len(near) // 20], near)  # a few points settle most pairs
        query = self._tree(second).query
        return any((query(b, distance_upper_bound=reach_m)[0] <= reach_m).any() for b in batches)

    def _gaussians_of(self, node: Node) -> KDTree:
        instances = self.scene.stored.instances
        own = np.flatnonzero(instances == self.scene.nodes.index(node))
        points = self.scene.file_to_world.apply(self.scene.gaussians.means[own])
        return KDTree(points, balanced_tree=False, compact_nodes=False)
