"""How long is the longest side of the striped rug?"""

from scenebench.qa_gen.writers.balance import number_bets
from scenebench.qa_gen.writers.description import Description
from scenebench.qa_gen.writers.drafts import (
    NO_SCALE,
    UNNAMED,
    UNSEEN,
    Brief,
    Drafts,
    Rejected,
    about,
)
from scenebench.qa_gen.writers.matching import Fit

_FORMS = (
    "What is the longest dimension (length, width or height) of {}, in centimetres?",
    "How many centimetres does {} measure along its longest side (length, width or height)?",
)
_FAIR_MRA = 0.36
_LEAST_M = 0.1
# Every door is about 2 m high. A size is worth asking only under a name that things of very
# different sizes share, so that the name cannot stand in for a look.
_CONTRAST = 1.8


def write(brief: Brief) -> Drafts:
    facts = brief.facts
    if facts.scene.placement.scale_source == "assumed":
        yield NO_SCALE
        return
    vague = facts.words.unmeasurable | facts.words.uncountable
    sizes = {
        node: float(box.size.max())
        for node, box in facts.boxes.items()
        if box.size.max() >= _LEAST_M and not facts.matcher.is_among(node.label, vague)
    }
    for label in facts.labels:
        fitting = facts.fitting(Description(label))
        kin = {node: sizes[node] for node in fitting if fitting[node] is Fit.YES and node in sizes}
        for node, size in kin.items():
            if max(size / min(kin.values()), max(kin.values()) / size) < _CONTRAST:
                yield Rejected("the category gives the size away")
            elif not facts.shows(node, "whole"):
                yield UNSEEN
            else:
                # What stands on a shelf is small, so being on one would be a clue.
                names = (
                    n for n in brief.namer.names(node, label) if n.description.relation != "on"
                )
                proposed = brief.namer.proposed.get(node) if label == node.label else None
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
                question = brief.rng.choice(_FORMS).format(name.text)
                bets = number_bets(cues, round(size, 2), _FAIR_MRA)
                yield about(
                    [name],
                    "number",
                    question,
                    round(100 * size),
                    bets,
                    unit="cm",
                    more_needs=[(node, "whole")],
                )
