"""Questions about objects themselves: existence, count and size."""

from collections import Counter
from dataclasses import replace

from scenebench.qa_gen.balance import (
    NO_SCALE,
    UNNAMED,
    UNSEEN,
    UNSURE,
    Candidate,
    Candidates,
    Rejected,
    class_gains,
    number_gains,
)
from scenebench.qa_gen.context import QuestionContext, candidate_about
from scenebench.qa_gen.descriptions import Description, Match, how_many, indefinite
from scenebench.qa_gen.facts import SceneFacts, evidence_for
from scenebench.qa_gen.words import ATTRIBUTE_KINDS, FREE_KINDS

_EXISTENCE_FORMS = (
    "Is there {}?",
    "Can you see {} in the video?",
    "Is there {} anywhere in the video?",
)

_FAIR_MRA = 0.36
_MOST_COUNTED = 20

_SIZE_FORMS = (
    "What is the longest dimension (length, width or height) of {}, in centimetres?",
    "How many centimetres does {} measure along its longest side (length, width or height)?",
)

_LEAST_SIZE_M = 0.1
# Every door is about 2 m high. A size is worth asking only under a name that things of very
# different sizes share, so that the name cannot stand in for a look.
_CONTRAST = 1.8


def existence(context: QuestionContext) -> Candidates:
    facts = context.facts
    present = {trait for node in facts.objects for trait in facts.matcher.traits(node)}
    sources = dict.fromkeys(context.proposals.existence, context.proposals.source)
    for label in facts.labels:
        for kind in ATTRIBUTE_KINDS:
            plausible = _plausible(context, label, kind)
            if kind in FREE_KINDS and plausible:
                plausible |= {value for other, value in present if other == kind}
            # Where only one value is plausible, the words give the answer away.
            for value in sorted(plausible) if len(plausible) > 1 else ():
                # Most negatives are of something that is in the video, on another object.
                if (kind, value) in present or context.rng.random() < 0.4:
                    sources.setdefault(Description(label, ((kind, value),)), "rule")
    for description, source in sources.items():
        found = existence_candidate(facts, description, context.rng.choice(_EXISTENCE_FORMS))
        yield replace(found, source=source) if isinstance(found, Candidate) else found


def existence_candidate(
    facts: SceneFacts, description: Description, form: str = _EXISTENCE_FORMS[0]
) -> Candidate | Rejected:
    """Return a "yes" if exactly one object fits, or a "no" if its whole category does not."""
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
    cues = [None, form, trait[0], trait, category, (category, trait[0])]
    return Candidate(
        "yes_no",
        form.format(indefinite(description, facts.words)),
        answer,
        objects,
        needs,
        topic=(answer, frozenset(objects), trait[0]),
        gains=class_gains(cues, answer, ("yes", "no")),
        attribute_kind=trait[0],
        needs_review=facts.may_be_incomplete(description.label),
    )


def _plausible(context: QuestionContext, label: str, kind: str) -> set[str]:
    words = context.facts.words
    lineage = words.vocabulary.lineage(label)
    usual = (words.plausible.get((category, kind), ()) for category in lineage)
    return set(context.met.get((lineage[0], kind), ())).union(*usual)


def object_count(context: QuestionContext) -> Candidates:
    facts = context.facts
    sources = dict.fromkeys(context.proposals.subsets, context.proposals.source)
    for label in facts.labels:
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
        yield replace(found, source=source) if isinstance(found, Candidate) else found


def count_candidate(facts: SceneFacts, description: Description) -> Candidate | Rejected:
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
    cues = [None, ("subset", subset), category, (category, subset), ("detail", detail)]
    return Candidate(
        "number",
        how_many(description, facts.words),
        len(counted),
        list(counted),
        needs,
        topic=frozenset(counted),
        gains=number_gains(cues, len(counted), _FAIR_MRA),
        attribute_kind=subset,
        needs_review=facts.may_be_incomplete(description.label),
    )


def object_size(context: QuestionContext) -> Candidates:
    facts = context.facts
    if facts.scene.placement.scale_source == "assumed":
        yield NO_SCALE
        return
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
            if max(size / min(kin.values()), max(kin.values()) / size) < _CONTRAST:
                yield Rejected("the category gives the size away")
            elif not facts.shows(node, "whole"):
                yield UNSEEN
            else:
                # What stands on a shelf is small, so being on one would be a clue.
                names = (
                    n for n in context.namer.names(node, label) if n.description.relation != "on"
                )
                proposed = context.namer.proposed.get(node) if label == node.label else None
                if not (name := proposed or next(names, None)):
                    yield UNNAMED
                    continue
                told, category = name.description, facts.words.vocabulary.category(label)
                landmark = told.landmark and facts.category(told.landmark.node)
                place = landmark or (told.room and told.room.label)
                cues = [
                    None,
                    category,
                    (category, told.attribute_kind),
                    (category, place, told.traits),
                ]
                question = context.rng.choice(_SIZE_FORMS).format(name.text)
                gains = number_gains(cues, round(size, 2), _FAIR_MRA)
                yield candidate_about(
                    [name],
                    "number",
                    question,
                    round(100 * size),
                    gains,
                    unit="cm",
                    more_needs=[(node, "whole")],
                )
