"""Reasoning questions as small programs over the hierarchy, whose trace is the seven steps.

A program selects an object to start at, may hop to another, picks one of a kind of thing that
common sense names, and reads something off it or counts. Only the video tells which one it is.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from random import Random

from scenebench.core.questions import ReasoningStep
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.balance import (
    LOOSE,
    NEAR_TIE,
    STOREYS_APART,
    UNSEEN,
    UNSURE,
    WITHHELD,
    Candidate,
    Candidates,
    Rejected,
    option_gains,
)
from scenebench.qa_gen.context import QuestionContext, candidate_about
from scenebench.qa_gen.descriptions import Description, Match, Reference, noun_for
from scenebench.qa_gen.difficulty import causes_that
from scenebench.qa_gen.english import capitalized, is_plural, plural, spelled, with_article
from scenebench.qa_gen.facts import Evidence, SceneFacts, can_be_said, evidence_for
from scenebench.qa_gen.reasoning_types import Ending, Need, Pick
from scenebench.qa_gen.traces import details, in_seven_steps, listed, noun_of, whereabouts
from scenebench.qa_gen.types.cases import from_cases
from scenebench.qa_gen.types.relations import can_stand_by
from scenebench.qa_gen.visibility import LOOK_FOR
from scenebench.qa_gen.wordings import ENDINGS, PICKS, SCOPES, STARTS, STEPS

_TRIES = 8  # programs for each attempt, since most find nothing to compare
_HOPS = 0.5  # the share of programs with a hop
_OPEN = 0.3  # the share with no options, of those whose answer is seen and not inferred
_OPEN_ENDINGS = ("color", "depicts", "text", "which")
_MOST_RIVALS = 8
_BY_DISTANCE: tuple[Pick, ...] = ("nearest", "farthest")
_MARGIN_M, _MARGIN_SHARE = 0.5, 0.2
_HIGHER_M, _LARGER = 0.3, 1.4

_FEW = Rejected("too few or too many things to compare")

Members = Mapping[Node, Match]
Plan = Sequence[tuple[str, Members, str, Pick]]  # what they are called, they, a scope and a pick


@dataclass(frozen=True, eq=False)
class _Step:
    """A selection and a comparison, carried out."""

    called: str
    scope: str  # a key of SCOPES
    pick: Pick
    rivals: Sequence[Node]
    target: Node


def reasoning(context: QuestionContext) -> Candidates:
    yield from context.proposals.reasoning
    for kind in context.reasoning_types:
        # A case's words often give its answer away.
        if not (context.is_benchmark and kind.needs):
            yield from from_cases(context, kind)
    facts, rng, seen = context.facts, context.rng, set[Hashable]()
    needs = [(kind.key, need) for kind in context.reasoning_types for need in kind.needs]
    starts = [name for name in context.references if not name.description.landmark]
    hidden = list(filter(context.hides_its_room, starts))
    known = context.twins.both[0].facts if context.twins else facts
    nouns = [label for label in known.labels if len(known.fitting(Description(label))) > 1]
    members, can_stand = cache(partial(_members, facts)), cache(partial(can_stand_by, facts))
    for _ in range(_TRIES * context.attempts if needs and starts else 0):
        # All is drawn before anything is looked up, so that a twin gets the same programs.
        (key, need), start = rng.choice(needs), rng.choice(rng.choice([starts, hidden or starts]))
        scopes, ending = rng.choices(list(SCOPES), k=2), rng.choice(need.asks)
        noun = rng.choice(nouns) if nouns and rng.random() < _HOPS else None
        picks = rng.choice(_BY_DISTANCE), rng.choice(need.picks)
        plan = []
        if noun:
            plan.append((plural(noun_for(noun)), members((noun,), (), ()), scopes[0], picks[0]))
        wanted = members(tuple(need.things), tuple(need.perhaps), need.traits)
        if ending != "count":
            plan.append((need.called, wanted, scopes[1], picks[1]))
        program = start.text, need.called, ending, *((c, s, p) for c, _, s, p in plan)
        if not wanted or program in seen or not can_stand(start):
            continue
        if ending == "count" and any(scope == "room" for _, _, scope, _ in plan):
            continue  # a hop within the room would change nothing
        if context.is_benchmark and _gives_itself_away(context, start, plan, ending):
            continue
        seen.add(program)
        steps = _run(facts, start.node, plan)
        if isinstance(steps, Rejected):
            yield steps
            continue
        found = _ask(context, start, steps, need, wanted, ending)
        yield replace(found, type=key) if isinstance(found, Candidate) else found


def _gives_itself_away(
    context: QuestionContext, start: Reference, plan: Plan, ending: Ending
) -> bool:
    """Return whether knowing homes would do: the lamp nearest a desk is on it, in the study."""
    facts = context.facts
    if ending in ("holder", "room"):
        return True
    if ending == "count":
        ends = plan[-1][1] if plan else [start.node]
        return not (context.hides_its_room(start) and all(map(facts.is_anywhere, ends)))
    # Where one starts does not bear on which is the largest in the whole place.
    _, _, scope, pick = plan[-1]
    return pick not in _BY_DISTANCE and scope == "all" and len(facts.rooms) > 1


def _members(
    facts: SceneFacts,
    things: Sequence[str],
    perhaps: Sequence[str],
    traits: tuple[tuple[str, str], ...],
) -> Members:
    found = {n: Match.PERHAPS for thing in perhaps for n in facts.fitting(Description(thing))}
    for thing in things:
        for node, fit in facts.fitting(Description(thing, traits)).items():
            found[node] = max(fit, found.get(node, fit))
    return found


def _within(facts: SceneFacts, members: Members, at: Node, scope: str) -> Members | Rejected:
    """Select the members in a scope, other than the one that the reader stands by."""
    if scope == "room":
        if not (room := facts.enclosing(at, "room")) or len(facts.rooms) < 2:
            return _FEW
        members = {n: min(fit, facts.is_in(n, room)) for n, fit in members.items()}
        members = {node: fit for node, fit in members.items() if fit}
    if at in members or not members.keys() <= facts.boxes.keys():
        return UNSURE
    if any(not facts.is_one_thing(node) for node in members):
        return UNSURE
    return members if facts.on_one_storey([at, *members]) else STOREYS_APART


def _run(facts: SceneFacts, at: Node, plan: Plan) -> list[_Step] | Rejected:
    steps, visited = [], {at}
    for called, members, scope, pick in plan:
        rivals = _within(facts, members, at, scope)
        if isinstance(rivals, Rejected):
            return rivals
        if not 2 <= sum(fit is Match.YES for fit in rivals.values()) <= _MOST_RIVALS:
            return _FEW
        if not visited.isdisjoint(rivals) or any(
            facts.matcher.is_among(node.label, facts.words.uncountable) for node in rivals
        ):
            return UNSURE
        target = _picked(facts, pick, list(rivals), at)
        if isinstance(target, Rejected) or rivals[target] is not Match.YES:
            return target if isinstance(target, Rejected) else UNSURE
        steps.append(_Step(called, scope, pick, list(rivals), target))
        visited.add(at := target)
    return steps


def _picked(facts: SceneFacts, pick: Pick, rivals: Sequence[Node], at: Node) -> Node | Rejected:
    """Return the one that wins clearly, by every way in which a viewer might measure."""
    boxes, sign = facts.boxes, 1 if pick in ("farthest", "highest", "largest") else -1
    measures: list[Callable[[Node], float]]
    if pick in _BY_DISTANCE:
        here = boxes[at].center[:2]
        measures = [facts.gaps(at).__getitem__, lambda n: math.dist(boxes[n].center[:2], here)]
    elif pick in ("highest", "lowest"):
        measures = [lambda n: boxes[n].bottom, lambda n: float(boxes[n].center[2])]
    else:
        measures = [
            lambda n: math.log(boxes[n].size.max()),
            lambda n: math.log(math.prod(sorted(boxes[n].size)[1:]) + 1e-9) / 2,
        ]
    winners = set()
    for measure in measures:
        *_, second, best = sorted(rivals, key=lambda node: sign * measure(node))
        least = math.log(_LARGER) if pick in ("largest", "smallest") else _HIGHER_M
        if pick in _BY_DISTANCE:
            least = max(_MARGIN_M, _MARGIN_SHARE * max(measure(best), measure(second)))
        if abs(measure(best) - measure(second)) < least:
            return NEAR_TIE
        winners.add(best)
    if len(winners) > 1:
        return NEAR_TIE
    return LOOSE if pick in _BY_DISTANCE and not facts.boxes_are_tight(at, best) else best


def _read_off(
    context: QuestionContext, node: Node, ending: Ending
) -> tuple[str, list[Evidence]] | None:
    """Return what an ending's answer would be for this object, with what must be seen for that."""
    facts = context.facts
    if node in facts.withheld and ending not in ("holder", "room"):
        return None
    if ending == "holder":
        holder = facts.holder(node)
        if holder and holder not in facts.withheld and can_be_said(holder.label):
            return with_article(noun_of(holder)), [(holder, "seen")]
    elif ending == "room":
        if (room := facts.enclosing(node, "room")) and room in facts.nameable_rooms:
            return f"the {plain_label(room.label)}", []
    elif ending == "which":
        if (name := context.namer.name(node)) and not name.description.tells_place:
            return name.text, list(evidence_for([node], name.description))
    elif value := dict(facts.matcher.traits(node)).get(ending):
        if ending == "depicts" and not is_plural(value):
            value = with_article(value)
        return f'"{value}"' if ending == "text" else value, [(node, LOOK_FOR[ending])]
    return None


def _is_unfit_option(facts: SceneFacts, target: Node, other: Node, ending: Ending) -> bool:
    """Return whether another's answer could be taken for the target's, or ruled out blind."""
    if ending == "holder":
        first, second = facts.holder(target), facts.holder(other)
        assert first and second
        is_a = facts.matcher.is_a
        return bool(is_a(first.label, second.label) or is_a(second.label, first.label))
    if ending == "which":  # among several kinds, the likeliest kind would be a good guess
        return facts.category(other) != facts.category(target)
    value = dict(facts.matcher.traits(other)).get(ending)
    return bool(value and facts.matcher.has(target, (ending, value)))


def _ask(
    context: QuestionContext,
    start: Reference,
    steps: Sequence[_Step],
    need: Need,
    wanted: Members,
    ending: Ending,
) -> Candidate | Rejected:
    facts = context.facts
    at = steps[-1].target if steps else start.node
    rng = context.chance(start, need.called, ending, *((s.called, s.scope, s.pick) for s in steps))
    question = _worded(rng, start, steps, need, ending)
    is_open = ending in _OPEN_ENDINGS and rng.random() < _OPEN
    compared = [start.node, *(node for step in steps for node in step.rivals)]
    if ending == "count":
        counted = _within(facts, wanted, at, "room")
        if isinstance(counted, Rejected) or not counted or Match.PERHAPS in counted.values():
            return counted if isinstance(counted, Rejected) else UNSURE
        if not facts.withheld.isdisjoint(counted):
            return WITHHELD
        least = max(1, len(counted) - rng.randrange(3))
        options, answer = [spelled(least + n) for n in range(3)], spelled(len(counted))
        things, needs = list(counted), list[Evidence]()
    else:
        things = list(steps[-1].rivals)
        if not (read := _read_off(context, at, ending)):
            return UNSURE
        answer, needs = read
        others = {
            found[0]
            for other in things
            if (found := _read_off(context, other, ending))
            and not _is_unfit_option(facts, at, other, ending)
        }
        if not (others := others - {answer}):
            return Rejected("every one of them would give the same answer")
        options = sorted([answer, *rng.sample(sorted(others), min(3, len(others)))])
        rng.shuffle(options)
    needs += [*evidence_for(things, Description("", need.traits)), *((n, "seen") for n in compared)]
    if not all(facts.shows(*one) for one in needs):
        return UNSEEN
    last = (steps[-1].pick if steps else None) if ending != "count" else "count"
    near = facts.category(steps[-2].target if len(steps) > 1 and ending != "count" else start.node)
    cues = [
        [(ending, place, len(options)), option, (need.called, last, option), (near, last, option)]
        for place, option in enumerate(options)
    ]
    right, said = options.index(answer), f"{capitalized(answer)}."
    candidate = candidate_about(
        *([start], "text" if is_open else "choice", question, said if is_open else "ABCD"[right]),
        option_gains(cues, right),
        options=() if is_open else options,
        more_needs=needs,
        topic=(need.called, ending, frozenset(things), last, at),
        compared=list(dict.fromkeys([*compared, *things])),
        causes=causes_that(several_hops=True, look_alikes=len(things) > 2),
        needs_review=any(facts.may_be_incomplete(node.label) for node in (*compared[1:], *things)),
        reasoning=partial(_trace, facts, start, steps, need, things, ending, answer),
    )
    objects = [start.node, *(step.target for step in steps)]
    return replace(candidate, objects=objects, attribute_kind=ending)


def _worded(
    rng: Random, start: Reference, steps: Sequence[_Step], need: Need, ending: Ending
) -> str:
    sentences = [need.situation, rng.choice(STARTS).format(a=start)]
    for form, step in zip(rng.sample(STEPS, len(steps)), steps, strict=True):
        sentences.append(
            form.format(things=step.called, scope=SCOPES[step.scope], pick=PICKS[step.pick])
        )
    return " ".join([*sentences, rng.choice(ENDINGS[ending]).format(things=need.called)])


def _trace(
    facts: SceneFacts,
    start: Reference,
    steps: Sequence[_Step],
    need: Need,
    things: Sequence[Node],
    ending: Ending,
    answer: str,
) -> tuple[ReasoningStep, ...]:
    where, places = whereabouts(facts, start.node)
    hops = steps if ending == "count" else steps[:-1]
    way = f"{capitalized(start.text)} is in {where}."
    for hop in hops:
        way += f" The {hop.pick} of the {hop.called} is in {whereabouts(facts, hop.target)[0]}."
    at = steps[-1].target if steps else start.node
    if ending == "count":
        compared = f"Each is in the same room as the {noun_of(at)}.", [at, *things]
        looked = f"Seen closely, they are {spelled(len(things))} separate things.", things
        if len(things) == 1:
            looked = details(facts, things[0]), things
    else:
        pick, there = steps[-1].pick, whereabouts(facts, at)[0]
        compared = f"The {pick} of them is the {noun_of(at)} in {there}.", [at, *things]
        looked = details(facts, at), [at]
    return in_seven_steps(
        facts,
        (way, [*places, start.node, *(hop.target for hop in hops)]),
        (f"The question is about {listed(things)}.", things),
        compared,
        looked,
        (need.inference, things),
        (f"Taken together, the answer is {answer}.", [at]),
    )
