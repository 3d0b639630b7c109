"""Questions about objects themselves: existence, count, size, fit and reach."""

from bisect import bisect
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations

from scenebench.qa_gen.balance import (
    DOUBTED,
    IMPRECISE,
    LOOSE,
    NEAR_TIE,
    UNNAMED,
    UNSEEN,
    UNSURE,
    WITHHELD,
    Candidate,
    Candidates,
    Rejected,
    class_gains,
    number_gains,
)
from scenebench.qa_gen.context import QuestionContext, candidate_about, is_confusing
from scenebench.qa_gen.descriptions import Description, Match, in_plural, indefinite
from scenebench.qa_gen.difficulty import causes_that
from scenebench.qa_gen.facts import SceneFacts, evidence_for
from scenebench.qa_gen.words import ATTRIBUTE_KINDS, FREE_KINDS

_ENOUGH_TO_JUDGE = 4

_FAIR_MRA = 0.32
_MOST_COUNTED = 20

_FAIR_SIZE_MRA = 0.3
_LEAST_SIZE_M = 0.1
# Every door is about 2 m high. A size is worth asking only under a name that things of very
# different sizes share, so that the name cannot stand in for a look.
_CONTRAST = 1.8

_ON_THE_FLOOR_M, _LEAST_HEIGHT_M = 0.1, 0.25
_FITS_BY = (1.3, 2.2)  # between the gap and the length: clear, but not plain at a glance
_REACHES_M, _REACH_MARGIN_M = (0.8, 0.9, 1.0), 0.2


def existence(context: QuestionContext) -> Candidates:
    facts, pool = context.facts, context.pools["existence"]
    present = {trait for node in facts.objects for trait in facts.matcher.traits(node)}
    proposed = (one for one in context.proposals.existence if one.label in pool)
    sources = dict.fromkeys(proposed, context.proposals.source)
    for label in pool:
        for kind in ATTRIBUTE_KINDS:
            plausible = _plausible(context, label, kind)
            if kind in FREE_KINDS and plausible:
                plausible |= {value for other, value in present if other == kind}
            # Where only one value is plausible, the words give the answer away.
            for value in sorted(plausible) if len(plausible) > 1 else ():
                # Most negatives are of something that is in the video, on another object.
                if (kind, value) in present or context.twins or context.rng.random() < 0.4:
                    sources.setdefault(Description(label, ((kind, value),)), "rule")
    for description, source in sources.items():
        found = existence_candidate(facts, description)
        if isinstance(found, Candidate):
            # Two questions on a category's colour would each hint at the other's answer.
            topic = (
                (description.label, found.attribute_kind) if context.is_benchmark else found.topic
            )
            question = context.worded("existence", found.question)
            usual = class_gains(
                [_how_usual(context, description)], str(found.answer), ("yes", "no")
            )
            gains = {**found.gains, **usual}
            found = replace(found, question=question, topic=topic, gains=gains, source=source)
        yield found


def _how_usual(context: QuestionContext, description: Description) -> Hashable:
    """Return roughly how often such things were so in earlier scenes: sofas are seldom purple."""
    [(kind, value)] = description.traits
    tally = context.earlier.get((context.facts.words.vocabulary.category(description.label), kind))
    if not tally or tally.total() < _ENOUGH_TO_JUDGE:
        return "how usual", None
    return "how usual", bisect((0.04, 0.12, 0.25, 0.5), tally[value] / tally.total())


def existence_candidate(facts: SceneFacts, description: Description) -> Candidate | Rejected:
    """Return a "yes" if exactly one object fits, or a "no" if its whole category does not.

    Its `question` is the noun phrase alone.
    """
    fitting, kin = facts.fitting(description), facts.fitting(description.having())
    if Match.PERHAPS in fitting.values() or Match.YES not in kin.values():
        return UNSURE
    if len(fitting) > 1:
        return Rejected("several objects fit")
    objects = list(fitting or kin)
    needs = list(evidence_for(objects, description))
    if not all(facts.shows(*need) for need in needs):
        return UNSEEN
    answer, (trait,) = "yes" if fitting else "no", description.traits
    category = facts.words.vocabulary.category(description.label)
    # Not the whole phrase: one "yes" in a training set would then promise a "no" in its test set.
    cues = [None, trait[0], trait, category, (category, trait[0])]
    return Candidate(
        "yes_no",
        indefinite(description, facts.words),
        answer,
        objects,
        needs,
        topic=(answer, frozenset(objects), trait[0]),
        gains=class_gains(cues, answer, ("yes", "no")),
        attribute_kind=trait[0],
        compared=list(kin),
        needs_review=facts.may_be_incomplete(description.label),
    )


def _plausible(context: QuestionContext, label: str, kind: str) -> set[str]:
    words = context.facts.words
    lineage = words.vocabulary.lineage(label)
    usual = (words.plausible.get((category, kind), ()) for category in lineage)
    values = set(context.met.get((lineage[0], kind), ())).union(*usual)
    return {value for value in values if (kind, value) not in words.unsaid}


def object_count(context: QuestionContext) -> Candidates:
    facts, pool = context.facts, context.pools["object_count"]
    proposed = (one for one in context.proposals.subsets if one.label in pool)
    sources = dict.fromkeys(proposed, context.proposals.source)
    for label in pool:
        whole = Description(label)
        kin = facts.fitting(whole)
        tally = Counter(trait for node in kin for trait in facts.matcher.traits(node))
        traits = [trait for trait in tally if tally[trait] < len(kin) or trait[0] != "material"]
        rooms = [r for r in facts.nameable_rooms if any(facts.is_in(node, r) for node in kin)]
        subsets = [*map(whole.having, traits), *(replace(whole, room=room) for room in rooms)]
        # Where a category has one member, as doors and fridges do, its count is no question.
        for description in (whole, *subsets) if len(kin) > 1 else ():
            sources.setdefault(description, "rule")
    for description, source in sources.items():
        found = count_candidate(facts, description)
        if isinstance(found, Candidate):
            question = context.worded("object_count", found.question)
            found = replace(found, question=question, source=source)
        yield found


def count_candidate(facts: SceneFacts, description: Description) -> Candidate | Rejected:
    """Return a count, whose `question` is the noun phrase alone."""
    counted, kin = facts.fitting(description), facts.fitting(Description(description.label))
    if Match.PERHAPS in counted.values():
        return UNSURE
    if not 0 < len(counted) <= _MOST_COUNTED:
        return Rejected("none or too many to count")
    if any(facts.matcher.is_among(node.label, facts.words.uncountable) for node in counted):
        return Rejected("one cannot be told from the next")
    if any(map(facts.may_be_several, counted)):
        return Rejected("one label may be on several")
    needs = list(evidence_for(kin, description))
    if not all(facts.shows(*need) for need in needs):
        return UNSEEN
    category = facts.words.vocabulary.category(description.label)
    subset = description.attribute_kind
    detail = description.traits or (description.room and description.room.label)
    cues = [
        None,
        ("subset", subset),
        category,
        (category, subset),
        ("with", detail),
        (category, "with", detail),
    ]
    return Candidate(
        "number",
        in_plural(description, facts.words),
        len(counted),
        list(counted),
        needs,
        topic=frozenset(counted),
        gains=number_gains(cues, len(counted), _FAIR_MRA),
        attribute_kind=subset,
        compared=list(kin),
        needs_review=facts.may_be_incomplete(description.label),
    )


def object_size(context: QuestionContext) -> Candidates:
    facts = context.facts
    vague = facts.words.unmeasurable | facts.words.uncountable
    sizes = {
        node: float(box.size.max())
        for node, box in facts.boxes.items()
        if box.size.max() >= _LEAST_SIZE_M
        and not facts.matcher.is_among(node.label, vague)
        and facts.is_one_thing(node)
    }
    for label in facts.labels:
        fitting = facts.fitting(Description(label))
        kin = {
            node: sizes[node] for node in fitting if fitting[node] is Match.YES and node in sizes
        }
        for node, size in kin.items():
            contrast = max(size / min(kin.values()), max(kin.values()) / size)
            if node in facts.withheld:
                yield WITHHELD
            elif not facts.has_sure_name(node):
                yield DOUBTED
            elif not facts.is_precise(size, node, node):
                yield IMPRECISE
            elif contrast < _CONTRAST and context.is_benchmark:
                yield Rejected("the category gives the size away")
            elif not facts.shows(node, "whole"):
                yield UNSEEN
            else:
                # What is on a shelf or by a kettle is small, so a landmark would be a clue.
                names = (
                    n
                    for n in context.namer.names(node, label)
                    if not (n.description.landmark and context.is_benchmark)
                )
                proposed = context.namer.proposed.get(node) if label == node.label else None
                if not (name := proposed or next(names, None) or context.marked(node)):
                    yield UNNAMED
                    continue
                told, category = name.description, facts.words.vocabulary.category(label)
                room = told.room and told.room.label
                cues = [
                    None,
                    category,
                    (category, told.attribute_kind),
                    (category, room, told.traits),
                ]
                question = context.worded("object_size", name)
                gains = number_gains(cues, round(size, 2), _FAIR_SIZE_MRA)
                yield candidate_about(
                    [name],
                    "number",
                    question,
                    round(100 * size),
                    gains,
                    unit="cm",
                    more_needs=[(node, "whole")],
                    needs_review=facts.is_guess(node),  # a sure box may lack a pot or a stand
                )


def fit(context: QuestionContext) -> Candidates:
    """Whether a piece of furniture would go between two others. It needs no scale."""
    facts = context.facts
    vague = facts.words.unmeasurable | facts.words.uncountable
    standing = [
        name
        for name in context.references
        if name.box.bottom - facts.floor_m(name.node) < _ON_THE_FLOOR_M
        and name.box.top - name.box.bottom > _LEAST_HEIGHT_M
        and not facts.matcher.is_among(name.node.label, vague)
        and facts.is_one_thing(name.node)
    ]
    lengths = {
        name: float(name.box.size[abs(name.box.rotation[2]) < 0.5].max(initial=0))
        for name in standing
        if facts.shows(name.node, "whole") and facts.has_sure_name(name.node)
    }
    for first, second in combinations(standing, 2):
        gap = context.distance(first, second)
        if facts.place(first.node) != facts.place(second.node) or gap < _LEAST_HEIGHT_M:
            continue
        areas = {facts.enclosing(name.node, "area") for name in (first, second)}
        if (
            context.is_benchmark
            and context.known_room(first, second)
            and len(areas) == 1
            and any(areas)
        ):
            yield Rejected("such things stand about as far apart in every home")
            continue
        for thing, length in lengths.items():
            trio = [thing, first, second]
            if not length or is_confusing(trio):
                continue
            shorter, longer = sorted((gap, length))
            doubt = facts.box_error_m(thing.node, thing.node, first.node, second.node)
            if (longer - doubt) / shorter < _FITS_BY[0] or longer / shorter > _FITS_BY[1]:
                yield Rejected("a near tie, or no contest")
            elif not facts.boxes_are_tight(first.node, second.node):
                yield LOOSE
            else:
                answer, kinds = (
                    "yes" if length < gap else "no",
                    [facts.category(n.node) for n in trio],
                )
                cues = [None, ("thing", kinds[0]), *kinds[1:], ("metres", round(2 * length))]
                yield candidate_about(
                    *(trio, "yes_no", context.worded("fit", *trio), answer),
                    class_gains(dict.fromkeys(cues), answer, ("yes", "no")),
                    more_needs=[(thing.node, "whole")],
                    topic=frozenset([first.node, second.node]),
                    causes=causes_that(several_hops=True),
                )


def reach(context: QuestionContext) -> Candidates:
    """Whether a thing that might stand at any height is below a stated one."""
    facts = context.facts
    for name in context.references:
        if not (facts.holder(name.node) and context.hides_its_room(name)):
            continue
        # It is clear of every one of the heights, so that the one which is stated is no clue.
        height = name.box.bottom - facts.floor_m(name.node)
        if _REACHES_M[0] - _REACH_MARGIN_M < height < _REACHES_M[-1] + _REACH_MARGIN_M:
            yield NEAR_TIE
            continue
        limit = context.chance(name).choice(_REACHES_M)
        answer, kind = "yes" if height < limit else "no", facts.category(name.node)
        gains = class_gains([None, kind, name.description.attribute_kind], answer, ("yes", "no"))
        question = context.worded("reach", name, limit=limit)
        yield candidate_about([name], "yes_no", question, answer, gains)
