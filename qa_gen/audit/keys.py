"""The keys of existence and spatial questions, recomputed from their words."""

import cmath
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from scenebench.core.questions import Question, answer_text
from scenebench.core.scene import LABELLED_WITH, Node
from scenebench.io.verdicts import is_verified
from scenebench.qa_gen.audit.flags import Flag, Stop
from scenebench.qa_gen.audit.parsing import Phrase, Sentence, tidy
from scenebench.qa_gen.audit.scene import (
    AuditScene,
    ahead_and_left,
    direction,
    is_called,
    underside_m,
)
from scenebench.qa_gen.evidence import LOOSE_BOXES_M, SURE

TIE_M = 0.15

_TIE_DEG = 10
_MARKED = re.compile(r"the (.+) marked ([a-z])")
_PER_METRE = {"m": 1, "cm": 100}


class Derivation:
    """The working out of one key, with what it finds amiss and what the video has to show."""

    def __init__(self, question: Question, world: AuditScene) -> None:
        self.question, self.world = question, world
        self.flags: dict[Flag, str] = {}
        self.marked: dict[str, Node] = {}  # by letter, in lower case
        self.to_see: dict[tuple[Node, str | None], None] = {}  # each with a kind of attribute

    def flag(self, flag: Flag, cause: str) -> None:
        self.flags.setdefault(flag, cause)

    def the_one(self, text: str) -> Node:
        if not (match := _MARKED.fullmatch(text)):
            return self._referent(self.world.read(text))
        noun, node = match[1].removeprefix("set of "), self.marked.get(match[2])
        if node is None:
            raise Stop("wrong_mark", f"nothing is marked {match[2].upper()}")
        if noun != "object" and not is_called(node.label, noun, self.world.words):
            raise Stop("wrong_mark", f"{text!r} is on object {node.id}, a {node.label}")
        self.must_be_sure(node, "box_confidence", *["confidence"] * (noun != "object"))
        self.must_see([node])
        return node

    def must_be_sure(self, node: Node, *confidences: str) -> None:
        """Flag an object that is a model's guess, if the question would be exported as it is."""
        if self._is_unreviewed(node) and "corrected_by" not in node.extra:
            for name in confidences if node.extra.get("labelled_by") else ():
                if not (isinstance(share := node.extra.get(name), int | float) and share >= SURE):
                    self.flag("unsupported_key", f"the {name} of object {node.id} is under {SURE}")

    def _is_unreviewed(self, node: Node) -> bool:
        """Whether nobody has checked the question or the object's category, nor is asked to."""
        question = self.question
        return not (question.needs_review or is_verified(question) or self._is_complete(node))

    def _is_complete(self, node: Node) -> bool:
        complete = self.world.scene.stored.extra.get("complete_categories") or ()
        return any(self.world.words.vocabulary.is_a(node.label, str(name)) for name in complete)

    def candidates(self, phrase: Phrase) -> dict[Node, bool | None]:
        neighbour = self._referent(phrase.neighbour) if phrase.neighbour else None
        found = self.world.candidates(phrase, neighbour if phrase.relation == "on" else None)
        kin = self.world.candidates(Phrase("", phrase.noun))
        self._note_models(kin, [kind for kind, _ in phrase.conditions])
        if neighbour and phrase.relation == "nearest":
            gaps = {node: self.world.gap(node, neighbour) for node in found}
            return {n: found[n] for n in found if gaps[n] < min(gaps.values()) + TIE_M}
        return found

    def must_see(self, nodes: Iterable[Node], kinds: Iterable[str] = ()) -> None:
        nodes, kinds = list(nodes), list(kinds)
        self.to_see |= dict.fromkeys((node, kind) for node in nodes for kind in (None, *kinds))
        self._note_models(nodes, kinds)

    def expect_objects(self, nodes: Sequence[Node], *, ordered: bool = True) -> None:
        listed, named = list(self.question.objects), [node.id for node in nodes]
        if listed and (listed != named if ordered else sorted(listed) != sorted(named)):
            self.flag(
                "wrong_objects",
                f"the words name {', '.join(named) or 'nothing'}, not {', '.join(listed)}",
            )

    def must_know_scale(self) -> None:
        if self.world.scene.placement.scale_source == "assumed":
            raise Stop("unsupported_key", "the scene's scale is only assumed")

    def listed_objects(self) -> list[Node]:
        for id in (id for id in self.question.objects if id not in self.world.nodes):
            raise Stop("wrong_objects", f"the scene has no object {id}")
        return [self.world.nodes[id] for id in self.question.objects]

    def gap(self, first: Node, second: Node) -> float:
        gap = self.world.gap(first, second)
        if not self.world.gaussians_within(first, second, gap + LOOSE_BOXES_M + 1e-4):
            self.flag(
                "borderline",
                f"objects {first.id} and {second.id} lie much further apart than their boxes",
            )
        return gap

    def _referent(self, phrase: Phrase) -> Node:
        found = self.candidates(phrase)
        if list(found.values()) != [True]:
            ids = ", ".join(node.id + "?" * (not sure) for node, sure in found.items())
            raise Stop("ambiguous_reference", f"{phrase.text!r} fits {ids or 'nothing'}")
        [node] = found
        if LABELLED_WITH in self.question.extra and self._is_unreviewed(node):
            self.flag("ambiguous_reference", f"{phrase.text!r} may fit something that was missed")
        self.must_see(found, (kind for kind, _ in phrase.conditions))
        return node

    def _note_models(self, nodes: Iterable[Node], kinds: Sequence[str]) -> None:
        for node in nodes:
            writer, finder = node.extra.get("described_by"), node.extra.get("labelled_by")
            if writer and set(kinds).intersection(node.extra.get("described", kinds)):
                self.flag("unverified", f"{writer} wrote the attributes of object {node.id}")
            if finder and not self._is_complete(node):
                self.flag("unverified", f"{finder} found object {node.id}")


def keyed_option(question: Question) -> str:
    """Return the text of the option that the key names, or the key itself if there are none."""
    key = answer_text(question)
    return question.options[ascii_uppercase.index(key)] if question.options else key


def compare_option(derivation: Derivation, is_right: Callable[[str], object], truth: str) -> None:
    """Check that one option alone is right, and that the key names it. Options come tidied."""
    right = [n for n, option in enumerate(derivation.question.options) if is_right(tidy(option))]
    if len(right) != 1:
        raise Stop("wrong_key", f"the scene gives {truth}, which is not exactly one of the options")
    compare(derivation, ascii_uppercase[right[0]])


def check_sentence(derivation: Derivation, sentence: Sentence) -> None:
    if sentence.type in _OF_SETS:
        _OF_SETS[sentence.type](derivation, sentence)
        return
    options = derivation.question.options if sentence.type == "relative_distance" else ()
    nodes = [derivation.the_one(text) for text in (*sentence.phrases, *map(tidy, options))]
    derivation.expect_objects(nodes)
    _OF_OBJECTS[sentence.type][0](derivation, sentence, nodes)


def check_by_definition(derivation: Derivation) -> None:
    """Check a key by its `type` and `objects`, where the audit cannot read its words."""
    question, nodes = derivation.question, derivation.listed_objects()
    derivation.must_see(node for node in nodes if node.level == "object")
    for letter, node in derivation.marked.items():
        derivation.must_be_sure(node, "box_confidence")
        if nodes and node not in nodes:
            raise Stop("wrong_mark", f"mark {letter.upper()} is on object {node.id}")
    if question.type == "object_count" and nodes:
        compare(derivation, len(set(nodes)))
    elif question.type in _OF_OBJECTS:
        check, count = _OF_OBJECTS[question.type]
        if len(nodes) == (count or 1 + len(question.options)):
            check(derivation, Sentence(question.type, (), question.unit), nodes)


def _existence(derivation: Derivation, sentence: Sentence) -> None:
    phrase = derivation.world.read(sentence.phrases[0])
    found, kinds = derivation.candidates(phrase), [kind for kind, _ in phrase.conditions]
    sure = [node for node in found if found[node]]
    if found and not sure:
        raise Stop("unsupported_key", f"it is open whether object {next(iter(found)).id} fits")
    compare(derivation, "yes" if sure else "no")
    basis = sure or list(derivation.candidates(replace(phrase, conditions=())))
    if len(sure) > 1:
        derivation.flag("ambiguous_reference", f"{phrase.text!r} fits {len(sure)} objects, not one")
    derivation.must_see(basis, kinds)
    derivation.expect_objects(basis, ordered=False)


def _count(derivation: Derivation, sentence: Sentence) -> None:
    phrase = derivation.world.read(sentence.phrases[0])
    found = derivation.candidates(phrase)
    sure, answer = [node for node in found if found[node]], derivation.question.answer
    if len(sure) < len(found) and answer in range(len(sure), len(found) + 1):
        raise Stop("unsupported_key", f"the count could be from {len(sure)} to {len(found)}")
    compare(derivation, len(sure))
    derivation.expect_objects(sure, ordered=False)
    everything = derivation.candidates(replace(phrase, conditions=()))
    derivation.must_see(everything, (kind for kind, _ in phrase.conditions))


def _size(derivation: Derivation, sentence: Sentence, nodes: Sequence[Node]) -> None:
    sides = sorted(derivation.world.box(nodes[0]).size)
    compare_length(derivation, sentence, sides[0 if sentence.extreme == "shortest" else -1], 0.01)


def _distance(derivation: Derivation, sentence: Sentence, nodes: Sequence[Node]) -> None:
    compare_length(derivation, sentence, derivation.gap(*nodes), 0.1)


def _nearest(derivation: Derivation, sentence: Sentence, nodes: Sequence[Node]) -> None:
    anchor, *options = nodes
    if len(options) < 2:
        raise Stop("unchecked", "it has fewer than two options")
    if len(set(nodes)) < len(nodes):
        raise Stop("ambiguous_reference", "two of its expressions name the same object")
    sign = -1 if sentence.extreme.startswith("f") else 1
    gaps = [sign * derivation.gap(anchor, option) for option in options]
    best, second, *_ = sorted(gaps)
    compare(derivation, ascii_uppercase[gaps.index(best)])
    if second - best < TIE_M:
        derivation.flag("borderline", f"two options differ by {second - best:.2f} m")


def _direction(derivation: Derivation, sentence: Sentence, nodes: Sequence[Node]) -> None:
    options = [_way(option) for option in derivation.question.options]
    asked = sentence.ways or " ".join(options)
    classes = 4 if "front-" in asked else 3 if "behind" in asked else 2
    if len(set(nodes)) < len(nodes):
        raise Stop("ambiguous_reference", "two of its expressions name the same object")
    if not sentence.ways and not all(
        re.fullmatch(r"(\w+-)?(left|right)|behind", o) for o in options
    ):
        raise Stop("unchecked", "its options are not directions that the audit knows")
    if derivation.world.spans_storeys(nodes):
        raise Stop("unsupported_key", "its objects are on different storeys")
    ahead, left = ahead_and_left(*(derivation.world.box(node).center for node in nodes))
    way = direction(ahead, left, classes)
    if options.count(way) != 1:
        raise Stop("wrong_key", f"the scene gives {way}, which is not exactly one of the options")
    compare(derivation, ascii_uppercase[options.index(way)])
    for turn in (-_TIE_DEG, _TIE_DEG):
        turned = complex(ahead, left) * cmath.rect(1, math.radians(turn))
        if direction(turned.real, turned.imag, classes) != way:
            derivation.flag("borderline", f"turning {_TIE_DEG} degrees would change the answer")


def _fit(derivation: Derivation, sentence: Sentence, nodes: Sequence[Node]) -> None:
    box = derivation.world.box(nodes[0])
    length = np.delete(box.size, abs(box.rotation[2]).argmax()).max()
    compare(derivation, "yes" if length < derivation.gap(*nodes[1:]) else "no")


def _reach(derivation: Derivation, sentence: Sentence, nodes: Sequence[Node]) -> None:
    if not sentence.limit:
        raise Stop("unchecked", "it states no height")
    derivation.must_know_scale()
    world = derivation.world
    height = underside_m(world.box(nodes[0])) - world.floor_under(world.box(nodes[0]).center)
    compare(derivation, "yes" if height < float(sentence.limit) else "no")


def _way(option: str) -> str:
    way = re.sub(r"^(to|on) your | you$", "", tidy(option)).replace(" ", "-")
    return "behind" if way == "back" else way


def compare(derivation: Derivation, expected: str | int) -> None:
    if derivation.question.answer != expected:
        derivation.flag("wrong_key", f"the scene gives {expected}")


def compare_length(
    derivation: Derivation, sentence: Sentence, metres: float, step_m: float
) -> None:
    question = derivation.question
    if sentence.unit not in _PER_METRE:
        raise Stop("unchecked", "its unit is not m or cm")
    if question.unit not in (None, sentence.unit):
        raise Stop("wrong_key", f"it asks for {sentence.unit}, but its unit is {question.unit}")
    derivation.must_know_scale()
    scale, answer = _PER_METRE[sentence.unit], question.answer
    if not isinstance(answer, int | float) or abs(answer / scale - metres) > step_m / 2 + 1e-5:
        derivation.flag("wrong_key", f"the scene gives {metres * scale:.2f} {sentence.unit}")


_OF_SETS = {"existence": _existence, "object_count": _count}


# Each with its number of objects, where that is fixed.
_OF_OBJECTS: dict[
    str, tuple[Callable[[Derivation, Sentence, Sequence[Node]], None], int | None]
] = {
    "object_size": (_size, 1),
    "absolute_distance": (_distance, 2),
    "relative_distance": (_nearest, None),
    "relative_direction": (_direction, 3),
    "fit": (_fit, 3),
    "reach": (_reach, 1),
}
