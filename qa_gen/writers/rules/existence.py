"""Is there a red chair?"""

from dataclasses import replace

from scenebench.qa_gen.words import ATTRIBUTE_KINDS, FREE_KINDS
from scenebench.qa_gen.writers.balance import class_bets
from scenebench.qa_gen.writers.description import Description, indefinite
from scenebench.qa_gen.writers.drafts import UNSEEN, UNSURE, Brief, Draft, Drafts, Rejected
from scenebench.qa_gen.writers.facts import Facts, needs_of
from scenebench.qa_gen.writers.matching import Fit

_FORMS = ("Is there {}?", "Can you see {} in the video?", "Is there {} anywhere in the video?")


def write(brief: Brief) -> Drafts:
    facts = brief.facts
    present = {trait for node in facts.objects for trait in facts.matcher.traits(node)}
    sources = dict.fromkeys(brief.proposals.existence, brief.proposals.source)
    for label in facts.labels:
        for kind in ATTRIBUTE_KINDS:
            plausible = _plausible(brief, label, kind)
            if kind in FREE_KINDS and plausible:
                plausible |= {value for other, value in present if other == kind}
            # Where only one value is plausible, the words give the answer away.
            for value in sorted(plausible) if len(plausible) > 1 else ():
                # Most negatives are of something that is in the video, on another object.
                if (kind, value) in present or brief.rng.random() < 0.4:
                    sources.setdefault(Description(label, ((kind, value),)), "rule")
    for description, source in sources.items():
        found = draft(facts, description, brief.rng.choice(_FORMS))
        yield replace(found, source=source) if isinstance(found, Draft) else found


def draft(facts: Facts, description: Description, form: str = _FORMS[0]) -> Draft | Rejected:
    """ "Yes" where exactly one object fits, and "no" where every one of the category does not."""
    fitting, kin = facts.fitting(description), facts.fitting(description.having())
    if Fit.PERHAPS in fitting.values() or Fit.YES not in kin.values():
        return UNSURE
    if len(fitting) > 1:
        return Rejected("several objects fit")
    objects = list(fitting or kin)
    needs = list(needs_of(objects, description))
    if not all(facts.shows(*need) for need in needs):
        return UNSEEN
    answer, (trait,) = "yes" if fitting else "no", description.traits
    category = facts.words.vocabulary.category(description.label)
    # Not the whole phrase: one "yes" in a training set would then promise a "no" in its test set.
    cues = [None, form, trait[0], trait, category, (category, trait[0])]
    return Draft(
        "yes_no",
        form.format(indefinite(description, facts.words)),
        answer,
        objects,
        needs,
        topic=(answer, frozenset(objects), trait[0]),
        bets=class_bets(cues, answer, ("yes", "no")),
        attribute_kind=trait[0],
        needs_review=facts.may_be_incomplete(description.label),
    )


def _plausible(brief: Brief, label: str, kind: str) -> set[str]:
    words = brief.facts.words
    lineage = words.vocabulary.lineage(label)
    usual = (words.plausible.get((category, kind), ()) for category in lineage)
    return set(brief.met.get((lineage[0], kind), ())).union(*usual)
