"""The keys of reasoning programs, which are read back from their sentences and run again."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from scenebench.core.questions import answer_text
from scenebench.core.scene import Node
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.keys import TIE_M, Derivation, compare_option
from scenebench.qa_gen.audit.parsing import Phrase, tidy
from scenebench.qa_gen.audit.scene import any_of, is_called, is_true, underside_m
from scenebench.qa_gen.english import spelled
from scenebench.qa_gen.reasoning_types import Need, ReasoningType
from scenebench.qa_gen.wordings import ENDINGS, PICKS, SCOPES, STARTS, STEPS

_SLOTS = {
    "{a}": '(?P<a>the (?:[^."]|"[^"]*")+)',
    "{things}": "(?P<things>[^.]+?)",
    "{scope}": f"(?P<scope>{'|'.join(SCOPES.values())})",
    "{pick}": f"(?P<pick>{'|'.join(PICKS.values())})",
}
_PICK_NAMED = {words: name for name, words in PICKS.items()}


def _patterns(forms: Iterable[str]) -> list[re.Pattern[str]]:
    split = (re.split(r"(\{\w+\})", form.casefold()) for form in forms)
    return [re.compile("".join(_SLOTS.get(p, re.escape(p)) for p in ps) + " ?") for ps in split]


_STARTS, _STEPS = _patterns(STARTS), _patterns(STEPS)
_ENDINGS = {name: _patterns(forms) for name, forms in ENDINGS.items()}


def check_program(derivation: Derivation, types: Sequence[ReasoningType]) -> bool:
    """Return whether the question is a program."""
    text, steps = tidy(derivation.question.question), []
    if not (start := next(filter(None, (form.search(text) for form in _STARTS)), None)):
        return False
    text = text[start.end() :]
    while step := next(filter(None, (form.match(text) for form in _STEPS)), None):
        steps.append(step)
        text = text[step.end() :]
    ends = ((name, form.fullmatch(text)) for name, forms in _ENDINGS.items() for form in forms)
    ending, last = next(((name, match) for name, match in ends if match), ("", None))
    if last is None:
        return False
    needs = {tidy(need.called): need for kind in types for need in kind.needs}
    visited = [derivation.the_one(start["a"])]
    for step in steps:
        in_room = step["scope"] == SCOPES["room"]
        rivals = _members(derivation, needs, step["things"], visited[-1] if in_room else None)
        visited.append(_pick(derivation, _PICK_NAMED[step["pick"]], rivals, visited[-1]))
    derivation.expect_objects(visited)
    if ending == "count":
        counted = _members(derivation, needs, last["things"], visited[-1])
        if None in counted.values():
            raise Stop("unsupported_key", "it is open which objects are to be counted")
        _compare(derivation, lambda told: told == spelled(len(counted)), spelled(len(counted)))
    else:
        _compare(
            derivation,
            lambda told: _holds(derivation, ending, told, visited[-1]),
            f"object {visited[-1].id}",
        )
    return True


def _members(
    derivation: Derivation, needs: Mapping[str, Need], called: str, beside: Node | None
) -> dict[Node, bool | None]:
    """Return what is called so, in the whole place or in the room of `beside`."""
    world, need = derivation.world, needs.get(called)
    phrases = [Phrase(t, t, need.traits) for t in need.things] if need else [world.read(called)]
    each = list(map(derivation.candidates, phrases))
    for thing in need.perhaps if need else ():
        each.append(dict.fromkeys(world.candidates(Phrase(thing, thing))))
    found = {node: any_of(one.get(node, False) for one in each) for one in each for node in one}
    if beside:
        rooms = world.room_of(beside), None
        found = {
            n: sure if world.room_of(n) else None
            for n, sure in found.items()
            if world.room_of(n) in rooms
        }
    derivation.must_see(found, (kind for kind, _ in need.traits) if need else ())
    return found


def _pick(derivation: Derivation, pick: str, rivals: Mapping[Node, bool | None], at: Node) -> Node:
    world = derivation.world
    if not rivals:
        raise Stop("ambiguous_reference", "there is nothing of the kind to go to")
    if world.spans_storeys([at, *rivals]):
        raise Stop("unsupported_key", f"which is {pick} is judged across storeys")
    if pick in ("nearest", "farthest"):
        scores = {node: world.gap(at, node) for node in rivals}
    elif pick in ("highest", "lowest"):
        scores = {node: underside_m(world.box(node)) for node in rivals}
    else:
        scores = {node: math.log(math.hypot(*sorted(world.box(node).size)[1:])) for node in rivals}
    order = sorted(
        rivals, key=scores.__getitem__, reverse=pick in ("farthest", "highest", "largest")
    )
    if len(order) > 1 and abs(scores[order[0]] - scores[order[1]]) < TIE_M:
        derivation.flag("borderline", f"two objects are about equally {pick}")
    if not rivals[order[0]]:
        raise Stop("unsupported_key", f"it is open whether object {order[0].id} counts")
    return order[0]


def _holds(derivation: Derivation, ending: str, told: str, target: Node) -> bool:
    """Return whether an answer is true of the target, or may be."""
    world, bare = derivation.world, re.sub(r"^(an?|the) ", "", told)
    if ending == "which":
        return world.candidates(world.read(told)).keys() == {target}
    if ending == "room":
        return world.room_called(bare) is world.room_of(target)
    if ending == "holder":
        holder = world.nodes.get(target.parent or "")
        return bool(
            holder and is_called(holder.label, world.read(told).noun, world.words) is not False
        )
    derivation.must_see([target], [ending])
    value = told.strip('"').replace("_", " ") if ending == "text" else bare
    return is_true(target, ending, value, world.words) is not False


def _compare(derivation: Derivation, is_right: Callable[[str], bool], truth: str) -> None:
    if derivation.question.options:
        compare_option(derivation, is_right, truth)
        return
    try:
        is_wrong = not is_right(tidy(answer_text(derivation.question)).removesuffix("."))
    except Stop:
        is_wrong = True
    if is_wrong:
        derivation.flag("wrong_key", f"the scene gives {truth}")
