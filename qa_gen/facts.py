"""A toured scene as the writers question it."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from scipy.spatial import KDTree

from scenebench.core.geometry import Box, Float64, box_gaps
from scenebench.core.questions import sample_frames
from scenebench.core.scene import Level, Node, Scene, distinct_floors, storeys_at
from scenebench.core.vocabulary import Vocabulary, plain_label
from scenebench.qa_gen.descriptions import Description, Match, Matcher
from scenebench.qa_gen.evidence import LOOSE_BOXES_M, SOURCE_LABEL, SURE
from scenebench.qa_gen.extent import runs_on
from scenebench.qa_gen.visibility import LOOK_FOR, Visibility, VisibilityLevel

Evidence = tuple[Node, VisibilityLevel]

"""Something that the video has to show."""

_FACE_ERROR_M = (0.05, 0.1)  # of the boxes that `label` gives to small and to large things
_ALIKE_SIZES = 1.5  # an unknown thing within this ratio on every side may be of the same kind

TOUCHING_M = 0.15
_FLAT_M = 0.08
_POINTS_AN_OBJECT = 300  # a sample can only overstate a distance, so nothing loose slips through


class SceneFacts:
    def __init__(
        self, scene: Scene, visibility: Visibility, matcher: Matcher, budget: int | None
    ) -> None:
        self.scene, self.visibility, self.matcher, self.words = (
            scene,
            visibility,
            matcher,
            matcher.words,
        )
        self.by_id = {node.id: node for node in scene.nodes}
        self.is_model_labelled = is_detected(scene)
        # What a model could not name is labelled "object", and is a thing all the same.
        self.objects = [
            node
            for node in scene.objects
            if not self.words.vocabulary.ignores(node.label) or node.extra.get("labelled_by")
        ]
        self.rooms = [node for node in scene.nodes if node.level == "room"]
        self.children: dict[str | None, list[Node]] = defaultdict(list)
        for node in scene.nodes:
            self.children[node.parent].append(node)
        self.boxes: dict[Node, Box] = {node: node.box for node in self.objects if node.box}
        self._unknown_sizes = {
            node: np.sort(box.size)
            for node, box in self.boxes.items()
            if not self.words.vocabulary.knows(node.label)
        }
        outlined = [self._height(room.outline) for room in self.rooms if room.outline is not None]
        # A sunken room is part of the lowest storey, and must not stand in for its floor.
        self.floors_m = distinct_floors([*scene.placement.storeys, *(z for z in outlined if z > 0)])
        self.storey = cache(self._storey)
        self.sampled = frozenset(sample_frames(visibility.frame_count, budget))
        self.withheld: set[Node] = set()  # naming these would answer another question
        self.shows = cache(self._shows)
        self.ancestors = cache(self._ancestors)
        self._category = cache(self.words.vocabulary.category)
        self.gaps = cache(self._gaps)
        self.may_be_a_part = cache(self._may_be_a_part)
        self.boxes_are_tight = cache(self._boxes_are_tight)
        self._kin, self._tree = cache(self._kin_of), cache(self._tree_of)

    def _shows(self, node: Node, look: VisibilityLevel = "seen") -> bool:
        return not self.sampled.isdisjoint(self.visibility.frames(node.id, look))

    def _ancestors(self, node: Node) -> tuple[Node, ...]:
        """Return the node's ancestors, from its parent up to the root."""
        parent = self.by_id.get(node.parent or "")
        return (parent, *self.ancestors(parent)) if parent else ()

    def enclosing(self, node: Node, level: Level) -> Node | None:
        return next((above for above in self.ancestors(node) if above.level == level), None)

    def _height(self, points: Float64) -> float:
        """Return the mean height of points, [N, 3], over the lowest floor, which may slope."""
        return float(np.mean(points[:, 2] - points[:, :2] @ self.scene.placement.floor_slope))

    def _storey(self, node: Node) -> int:
        """Return the node's storey, from 0 for the lowest."""
        if node.box is None:
            parents = self.ancestors(node)
            return self.storey(parents[0]) if parents else 0
        return int(storeys_at(np.array([self._height(node.box.center[None])]), self.floors_m)[0])

    def floor_m(self, node: Node) -> float:
        """Return the height of the floor of its storey."""
        return float(self.floors_m[self.storey(node)])

    def place(self, node: Node) -> tuple[Node | None, int]:
        """Return the node's room and storey. A scene may have no rooms, or one for all storeys."""
        return self.enclosing(node, "room"), self.storey(node)

    def on_one_storey(self, nodes: Iterable[Node]) -> bool:
        return len(set(map(self.storey, nodes))) <= 1

    def holder(self, node: Node) -> Node | None:
        """Return the object that the node stands on or in, which takes knowing which way is up."""
        parents = () if self.scene.placement.is_up_in_doubt else self.ancestors(node)
        is_mounted = self.category(node).startswith("wall ")  # whatever it touches below
        return parents[0] if parents and parents[0] in self.boxes and not is_mounted else None

    @cached_property
    def nameable_rooms(self) -> list[Node]:
        """The rooms that a phrase such as "the kitchen" singles out among several."""
        return [
            room
            for room in self.rooms
            if len(self.rooms) > 1
            and not self.may_be_incomplete("room")
            and can_be_said(room.label)
            and room.label.casefold() not in ("room", "balcony", "terrace")
            and sum(bool(self.matcher.is_a(other.label, room.label)) for other in self.rooms) == 1
        ]

    def frames_that_tell(self, node: Node, description: Description) -> frozenset[int]:
        """Return the frames that show an object large, and all that is said of its looks."""
        looks = (self.visibility.frames(node.id, LOOK_FOR[kind]) for kind, _ in description.traits)
        frames = self.visibility.frames(node.id, "close").intersection(*looks)
        # A strip of it behind a sofa cannot be matched with its marked picture.
        return self.visibility.larger_half(node.id, frames) if description.is_marked else frames

    def blends_in(self, node: Node) -> bool:
        """Return whether it lies flat on something of its own colour, as a tray may on a desk."""
        holder, color = self.holder(node), node.attributes.get("color")
        is_flat = node.box is not None and node.box.top - node.box.bottom < _FLAT_M
        return bool(holder and is_flat and color and color == holder.attributes.get("color"))

    def is_anywhere(self, node: Node) -> bool:
        """Return whether such a thing might be in any room."""
        return node in self._anywhere

    @cached_property
    def _anywhere(self) -> set[Node]:
        return {n for n in self.objects if self.matcher.is_among(n.label, self.words.anywhere)}

    def look_alikes(self, node: Node) -> int:
        """Count the other objects of its category."""
        return self._category_sizes[self.category(node)] - 1

    @cached_property
    def _category_sizes(self) -> Counter[str]:
        return Counter(map(self.category, self.objects))

    def category(self, node: Node) -> str:
        return self._category(node.label)

    @cached_property
    def labels(self) -> list[str]:
        """One label for each category that is present, and then the broader categories."""
        own: dict[str, str] = {}
        for node in self.objects:
            if self.words.vocabulary.ignores(category := self.category(node)):
                continue
            # Sinks and washbasins together are sinks.
            own[category] = node.label if own.get(category, node.label) == node.label else category
        broader = (name for label in own.values() for name in self.words.vocabulary.lineage(label))
        # Where all the cups are mugs, nothing is asked about "cups".
        labels = own | {
            name: name
            for name in broader
            if name not in own and len({self.category(node) for node in self._kin(name)}) > 1
        }
        return list(filter(can_be_said, labels.values()))

    def _kin_of(self, label: str) -> dict[Node, Match]:
        fits = {node: self.matcher.is_a(node.label, label) for node in self.objects}
        sure = [box.size for node, box in self.boxes.items() if fits.get(node) is Match.YES]
        sizes = np.sort(np.reshape(sure, (-1, 3)))
        # Two different unknown labels are in the scene's own language, and so are two kinds.
        for node, own in self._unknown_sizes.items() if self.words.vocabulary.knows(label) else ():
            is_alike = np.maximum(sizes, own) <= _ALIKE_SIZES * np.minimum(sizes, own)
            if fits.get(node) is Match.NO and is_alike.all(axis=1).any():
                fits[node] = Match.PERHAPS
        return {node: fit for node, fit in fits.items() if fit}

    def fitting(self, description: Description) -> dict[Node, Match]:
        """Return every object that fits or may fit. "Nearest" is left to the caller."""
        found = {}
        for node, fit in self._kin(description.label).items():
            fit = min([fit, *(self.matcher.has(node, trait) for trait in description.traits)])
            if fit and description.room:
                fit = min(fit, self.is_in(node, description.room))
            if fit and description.relation == "on" and description.landmark:
                fit = min(fit, self._is_on(node, description.landmark.node))
            if fit:
                found[node] = fit
        return found

    def is_in(self, node: Node, room: Node) -> Match:
        own = self.enclosing(node, "room")
        return Match.PERHAPS if own is None else Match.YES if own is room else Match.NO

    def _is_on(self, node: Node, holder: Node) -> Match:
        if self.holder(node) is holder:
            return Match.YES
        near = self.gaps(holder).get(node, 0) < TOUCHING_M or holder in self.ancestors(node)
        return Match.PERHAPS if near else Match.NO

    def _gaps(self, node: Node) -> dict[Node, float]:
        """Return the metres from this object's box to every other."""
        gaps = box_gaps(self.boxes[node], list(self.boxes.values()))
        return dict(zip(self.boxes, gaps.tolist(), strict=True))

    def _boxes_are_tight(self, first: Node, second: Node) -> bool:
        """Return whether the gap between two boxes is about the gap that a viewer sees."""
        one, other = self._tree(first), self._tree(second)
        if not (one.n and other.n):
            return False
        reach = self.gaps(first)[second] + LOOSE_BOXES_M
        return bool(one.count_neighbors(other, reach))

    def distance_to_gaussians(self, node: Node, point: Float64) -> float:
        return float(self._tree(node).query(point)[0])

    def _tree_of(self, node: Node) -> KDTree:
        return KDTree(self._points.get(node, np.empty((0, 3))))

    @cached_property
    def _points(self) -> dict[Node, Float64]:
        instances, nodes = self.scene.stored.instances, self.scene.nodes
        if instances is None:
            return {}
        rows = np.flatnonzero(instances >= 0)
        rows = rows[np.argsort(instances[rows], kind="stable")]
        parts = np.split(rows, np.searchsorted(instances[rows], np.arange(1, len(nodes))))
        means = self.scene.gaussians.means
        return {
            node: self.scene.file_to_world.apply(means[part[:: 1 + len(part) // _POINTS_AN_OBJECT]])
            for node, part in zip(nodes, parts, strict=True)
        }

    def may_be_several(self, node: Node) -> bool:
        """Return whether its label is a plural, as "chairs" is, so that its box may hold many."""
        return self.words.vocabulary.is_several(node.label)

    def is_one_thing(self, node: Node) -> bool:
        """Return whether its box holds it alone, which that of a "bed combination" does not."""
        is_set = "combination" in plain_label(node.extra.get(SOURCE_LABEL, ""))
        return not (is_set or self.may_be_several(node))

    def may_be_incomplete(self, label: str) -> bool:
        """Return whether a model may have missed such objects, and nobody has checked."""
        return self.is_model_labelled and not self.matcher.is_among(label, self._complete)

    @cached_property
    def _complete(self) -> list[str]:
        checked = map(str, self.scene.stored.extra.get("complete_categories") or ())
        return [self._category(name) for name in checked if not self.words.vocabulary.ignores(name)]

    def is_guess(self, node: Node) -> bool:
        """Return whether a model found it, and nobody has checked it or its category."""
        return is_unchecked(node) and self.may_be_incomplete(node.label)

    def has_sure_box(self, node: Node) -> bool:
        """Return whether it is surely one whole thing with a right box, whatever its name."""
        return self._is_sure(node, "box_confidence")

    def has_sure_name(self, node: Node) -> bool:
        # An earlier release wrote no `box_confidence`, and its `confidence` is no probability.
        is_sure = self.has_sure_box(node) and self._is_sure(node, "confidence")
        return is_sure and not self.words.vocabulary.ignores(node.label)

    def _is_sure(self, node: Node, field: str) -> bool:
        if not self.is_guess(node):
            return True
        return isinstance(share := node.extra.get(field), int | float) and share >= SURE

    def box_error_m(self, *nodes: Node) -> float:
        """Return how far off a face of each of their boxes may be, summed. A dataset's is exact."""
        sides = (
            (self.boxes[node].size.max(), 0.5 if self.may_be_a_part(node) else 0.05)
            for node in nodes
            if node.extra.get("labelled_by")
        )
        return float(sum(max(np.clip(s / 10, *_FACE_ERROR_M), share * s) for s, share in sides))

    def _may_be_a_part(self, node: Node) -> bool:
        return self.is_guess(node) and runs_on(self.boxes[node], self.solid_points)

    @cached_property
    def solid_points(self) -> Float64:
        """The centres, [N, 3] in the world, of the Gaussians that are not haze."""
        gaussians = self.scene.gaussians
        return self.scene.file_to_world.apply(gaussians.means[gaussians.opacities > 0.3])

    def is_precise(self, metres: float, *ends: Node) -> bool:
        """Return whether a length that ends on these objects' boxes is good to about a tenth."""
        return math.hypot(*map(self.box_error_m, ends)) <= metres / 10


def is_unchecked(node: Node) -> bool:
    """Return whether a model found the object, and no reviewer has corrected it."""
    return bool(node.extra.get("labelled_by")) and "corrected_by" not in node.extra


def is_detected(scene: Scene) -> bool:
    """Return whether a detector found the scene's objects, and so may have missed some."""
    return any(node.extra.get("labelled_by") for node in scene.objects)


def with_spoken_labels(scene: Scene, vocabulary: Vocabulary) -> Scene:
    """Return the scene with each object labelled as questions call it."""

    def spoken(node: Node) -> Node:
        if node.level != "object" or (label := vocabulary.spoken(node.label)) == node.label:
            return node
        return replace(node, label=label, extra={**node.extra, SOURCE_LABEL: node.label})

    nodes = tuple(map(spoken, scene.stored.nodes))
    if nodes == scene.stored.nodes:
        return scene
    return Scene(replace(scene.stored, nodes=nodes), scene.placement)


def can_be_said(label: str) -> bool:
    """Return whether a label is plain words. One such as `chair_03` would give away an id."""
    is_plain = all(unicodedata.category(c)[0] in "LM" or c in " _-'" for c in label)
    return is_plain and any(map(str.isalpha, label))


def evidence_for(nodes: Iterable[Node], description: Description) -> Iterator[Evidence]:
    """Yield what must be shown for a viewer to tell whether these objects fit."""
    for node in nodes:
        yield node, "seen"
        yield from ((node, LOOK_FOR[kind]) for kind, _ in description.traits)
    if description.landmark:
        yield from evidence_for([description.landmark.node], description.landmark.description)
