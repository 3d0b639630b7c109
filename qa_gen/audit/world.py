"""A scene as the audit looks things up in it."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from scenebench.geometry.boxes import Box
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.meaning import all_of, is_called, is_true
from scenebench.qa_gen.audit.measures import gap_m
from scenebench.qa_gen.audit.phrases import Phrase, read_phrase
from scenebench.qa_gen.english import plural
from scenebench.qa_gen.words import Words
from scenebench.scene.nodes import Node
from scenebench.scene.scene import Scene
from scenebench.scene.vocabulary import plain_label

_AGAINST_M = 0.1  # something this near a table might be said to be on it
_STOREY_M = 1.8
_UNDER_FLOOR_M = 0.1


class World:
    def __init__(self, scene: Scene, words: Words) -> None:
        self.scene, self.words = scene, words
        self.nodes = {node.id: node for node in scene.nodes}
        vocabulary = words.vocabulary
        self._objects = [node for node in scene.objects if not vocabulary.ignores(node.label)]
        labels = {plain_label(node.label) for node in self._objects}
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

    def spans_storeys(self, nodes: Iterable[Node] | None = None) -> bool:
        """Whether an upper floor runs between some of the objects: by default, of them all."""
        placement = self.scene.placement
        upwards = np.append(np.negative(placement.floor_slope), 1)
        heights = [n.box.center @ upwards for n in nodes or self._objects if n.box]
        outlines = [node.outline for node in self.scene.nodes if node.outline is not None]
        last = 0.0
        for floor in sorted([*placement.storeys, *(np.mean(o @ upwards) for o in outlines)]):
            if floor >= last + _STOREY_M:
                last = floor
                if len({height >= floor - _UNDER_FLOOR_M for height in heights}) > 1:
                    return True
        return False

    def room_called(self, name: str) -> Node:
        rooms = (node for node in self.scene.nodes if node.level == "room")
        fitting = [room for room in rooms if self._is_called(room.label, name) is not False]
        if len(fitting) != 1:
            raise Stop("ambiguous_reference", f"{len(fitting)} rooms could be 'the {name}'")
        return fitting[0]

    def candidates(self, phrase: Phrase, holder: Node | None = None) -> dict[Node, bool | None]:
        """The objects of which the phrase is true, and with None those of which it may be."""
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
