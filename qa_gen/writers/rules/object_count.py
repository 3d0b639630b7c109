"""How many red chairs are there?"""

from collections import Counter
from dataclasses import replace

from scenebench.qa_gen.writers.balance import number_bets
from scenebench.qa_gen.writers.description import Description, how_many
from scenebench.qa_gen.writers.drafts import UNSEEN, UNSURE, Brief, Draft, Drafts, Rejected
from scenebench.qa_gen.writers.facts import Facts, needs_of
from scenebench.qa_gen.writers.matching import Fit

_FAIR_MRA = 0.36
_MOST = 20


def write(brief: Brief) -> Drafts:
    facts = brief.facts
    sources = dict.fromkeys(brief.proposals.subsets, brief.proposals.source)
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
        found = draft(facts, description)
        yield replace(found, source=source) if isinstance(found, Draft) else found


def draft(facts: Facts, description: Description) -> Draft | Rejected:
    counted, kin = facts.fitting(description), facts.fitting(Description(description.label))
    if Fit.PERHAPS in counted.values():
        return UNSURE
    if not 0 < len(counted) <= _MOST:
        return Rejected("none or too many to count")
    if any(facts.matcher.is_among(node.label, facts.words.uncountable) for node in counted):
        return Rejected("one cannot be told from the next")
    needs = list(needs_of(kin, description))
    if not all(facts.shows(*need) for need in needs):
        return UNSEEN
    category = facts.words.vocabulary.category(description.label)
    subset = description.attribute_kind
    detail = description.traits or (description.room and description.room.label)
    cues = [None, ("subset", subset), category, (category, subset), ("detail", detail)]
    return Draft(
        "number",
        how_many(description, facts.words),
        len(counted),
        list(counted),
        needs,
        topic=frozenset(counted),
        bets=number_bets(cues, len(counted), _FAIR_MRA),
        attribute_kind=subset,
        needs_review=facts.may_be_incomplete(description.label),
    )
