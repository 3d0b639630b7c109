"""The keys of existence and spatial questions, recomputed."""

import cmath
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from string import ascii_uppercase

from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.forms import Sentence, tidy
from scenebench.qa_gen.audit.inquiry import TIE_M, Inquiry
from scenebench.qa_gen.audit.measures import ahead_and_left, direction
from scenebench.scene.nodes import Node

_TIE_DEG = 10
_PER_METRE = {"m": 1, "cm": 100}


def check_sentence(inquiry: Inquiry, sentence: Sentence) -> None:
    if sentence.type in _OF_SETS:
        _OF_SETS[sentence.type](inquiry, sentence)
        return
    options = inquiry.question.options if sentence.type == "relative_distance" else ()
    nodes = [inquiry.the_one(text) for text in (*sentence.phrases, *map(tidy, options))]
    inquiry.expect_objects(nodes)
    _OF_OBJECTS[sentence.type][0](inquiry, sentence, nodes)


def check_by_definition(inquiry: Inquiry) -> None:
    """For words that the audit cannot read: the key that `type` defines for the listed objects."""
    question, nodes = inquiry.question, inquiry.listed_objects()
    inquiry.must_see(node for node in nodes if node.level == "object")
    if question.type == "object_count" and nodes:
        _compare(inquiry, len(set(nodes)))
    elif question.type in _OF_OBJECTS:
        check, count = _OF_OBJECTS[question.type]
        if len(nodes) == (count or 1 + len(question.options)):
            check(inquiry, Sentence(question.type, (), question.unit), nodes)


def _existence(inquiry: Inquiry, sentence: Sentence) -> None:
    phrase = inquiry.world.read(sentence.phrases[0])
    found, kinds = inquiry.candidates(phrase), [kind for kind, _ in phrase.conditions]
    sure = [node for node in found if found[node]]
    if found and not sure:
        raise Stop("unsupported_key", f"it is open whether object {next(iter(found)).id} fits")
    _compare(inquiry, "yes" if sure else "no")
    basis = sure or list(inquiry.candidates(replace(phrase, conditions=())))
    if len(sure) > 1:
        inquiry.flag("ambiguous_reference", f"{phrase.text!r} fits {len(sure)} objects, not one")
    inquiry.must_see(basis, kinds)
    inquiry.expect_objects(basis, ordered=False)


def _count(inquiry: Inquiry, sentence: Sentence) -> None:
    phrase = inquiry.world.read(sentence.phrases[0])
    found = inquiry.candidates(phrase)
    sure, answer = [node for node in found if found[node]], inquiry.question.answer
    if len(sure) < len(found) and answer in range(len(sure), len(found) + 1):
        raise Stop("unsupported_key", f"the count could be from {len(sure)} to {len(found)}")
    _compare(inquiry, len(sure))
    inquiry.expect_objects(sure, ordered=False)
    everything = inquiry.candidates(replace(phrase, conditions=()))
    inquiry.must_see(everything, (kind for kind, _ in phrase.conditions))


def _size(inquiry: Inquiry, sentence: Sentence, nodes: Sequence[Node]) -> None:
    sides = sorted(inquiry.world.box(nodes[0]).size)
    _compare_length(inquiry, sentence, sides[0 if sentence.extreme == "shortest" else -1], 0.01)


def _distance(inquiry: Inquiry, sentence: Sentence, nodes: Sequence[Node]) -> None:
    _compare_length(inquiry, sentence, inquiry.gap(*nodes), 0.1)


def _nearest(inquiry: Inquiry, sentence: Sentence, nodes: Sequence[Node]) -> None:
    anchor, *options = nodes
    if len(options) < 2:
        raise Stop("unchecked", "it has fewer than two options")
    if len(set(nodes)) < len(nodes):
        raise Stop("ambiguous_reference", "two of its expressions name the same object")
    sign = -1 if sentence.extreme.startswith("f") else 1
    gaps = [sign * inquiry.gap(anchor, option) for option in options]
    best, second, *_ = sorted(gaps)
    _compare(inquiry, ascii_uppercase[gaps.index(best)])
    if second - best < TIE_M:
        inquiry.flag("borderline", f"two options differ by {second - best:.2f} m")


def _direction(inquiry: Inquiry, sentence: Sentence, nodes: Sequence[Node]) -> None:
    options = [_way(option) for option in inquiry.question.options]
    asked = sentence.ways or " ".join(options)
    classes = 4 if "front-" in asked else 3 if "behind" in asked else 2
    if len(set(nodes)) < len(nodes):
        raise Stop("ambiguous_reference", "two of its expressions name the same object")
    if not sentence.ways and not all(
        re.fullmatch(r"(\w+-)?(left|right)|behind", o) for o in options
    ):
        raise Stop("unchecked", "its options are not directions that the audit knows")
    if inquiry.world.spans_storeys(nodes):
        raise Stop("unsupported_key", "its objects are on different storeys")
    ahead, left = ahead_and_left(*(inquiry.world.box(node).center for node in nodes))
    way = direction(ahead, left, classes)
    if options.count(way) != 1:
        raise Stop("wrong_key", f"the scene gives {way}, which is not exactly one of the options")
    _compare(inquiry, ascii_uppercase[options.index(way)])
    for turn in (-_TIE_DEG, _TIE_DEG):
        turned = complex(ahead, left) * cmath.rect(1, math.radians(turn))
        if direction(turned.real, turned.imag, classes) != way:
            inquiry.flag("borderline", f"turning {_TIE_DEG} degrees would change the answer")


def _way(option: str) -> str:
    way = re.sub(r"^(to|on) your | you$", "", tidy(option)).replace(" ", "-")
    return "behind" if way == "back" else way


def _compare(inquiry: Inquiry, expected: str | int) -> None:
    if inquiry.question.answer != expected:
        inquiry.flag("wrong_key", f"the scene gives {expected}")


def _compare_length(inquiry: Inquiry, sentence: Sentence, metres: float, step_m: float) -> None:
    question = inquiry.question
    if sentence.unit not in _PER_METRE:
        raise Stop("unchecked", "its unit is not m or cm")
    if question.unit not in (None, sentence.unit):
        raise Stop("wrong_key", f"it asks for {sentence.unit}, but its unit is {question.unit}")
    if inquiry.world.scene.placement.scale_source == "assumed":
        raise Stop("unsupported_key", "the scene's scale is only assumed")
    scale, answer = _PER_METRE[sentence.unit], question.answer
    if not isinstance(answer, int | float) or abs(answer / scale - metres) > step_m / 2 + 1e-5:
        inquiry.flag("wrong_key", f"the scene gives {metres * scale:.2f} {sentence.unit}")


_OF_SETS = {"existence": _existence, "object_count": _count}
# Each with its number of objects, where that is fixed.
_OF_OBJECTS: dict[str, tuple[Callable[[Inquiry, Sentence, Sequence[Node]], None], int | None]] = {
    "object_size": (_size, 1),
    "absolute_distance": (_distance, 2),
    "relative_distance": (_nearest, None),
    "relative_direction": (_direction, 3),
}
