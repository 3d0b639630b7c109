"""The categories that a scene's yes/no questions and counts ask about, and no others name.

"How far is the red kettle from…" would answer "Is there a red kettle?", and "the bed" a count.
"""

from collections.abc import Sequence
from random import Random

from scenebench.qa_gen.context import Proposals
from scenebench.qa_gen.descriptions import Description, Match
from scenebench.qa_gen.facts import SceneFacts

_SHARE = 0.22  # of a scene's objects, in each pool


def pools_of(
    scenes: Sequence[SceneFacts], proposals: Proposals, rng: Random, *, is_benchmark: bool
) -> dict[str, list[str]]:
    """Return the labels for `existence` and for `object_count`, of a scene and of any twin."""
    facts = scenes[0]
    if not is_benchmark:
        return {"existence": facts.labels, "object_count": facts.labels}
    members = {
        label: [{node.id for node in each.fitting(Description(label))} for each in scenes]
        for label in rng.sample(facts.labels, len(facts.labels))
    }
    taken = {node.id for one in proposals.reasoning for node, _ in one.needs}
    # Several types can name only what might be in any room, so most of that is left to them.
    anywhere = {node.id for node in facts.objects if facts.is_anywhere(node)}
    pools = {}
    askers = [
        ("object_count", _can_be_counted, proposals.subsets, 12),
        ("existence", _has_attributes, proposals.existence, 3),
    ]
    for name, suits, proposed, many in rng.sample(askers, 2):
        preferred, room = {one.label for one in proposed}, _SHARE * len(facts.objects)
        # First come complete categories, a model's proposals, what twins differ in, and the small.
        order = sorted(
            members,
            key=lambda n: (
                facts.may_be_incomplete(n),
                n not in preferred,
                members[n][0] == members[n][-1],
                len(members[n][0]) >= many,
            ),
        )
        pool: list[str] = []
        for label in order:
            ids = set.union(*members[label])
            is_spared = 3 * len((taken | ids) & anywhere) > len(anywhere) and ids & anywhere
            has_room = len(ids) <= room and (label in preferred or not is_spared)
            if (has_room or not pool) and taken.isdisjoint(ids) and suits(facts, label):
                pool.append(label)
                taken |= ids
                room -= len(ids)
        pools[name] = pool
    return pools


def _can_be_counted(facts: SceneFacts, label: str) -> bool:
    kin = facts.fitting(Description(label))
    is_plain = Match.PERHAPS not in kin.values() and all(map(facts.shows, kin))
    return is_plain and len(kin) > 1 and not facts.matcher.is_among(label, facts.words.uncountable)


def _has_attributes(facts: SceneFacts, label: str) -> bool:
    kin = facts.fitting(Description(label))
    return any(facts.matcher.traits(node) for node, fit in kin.items() if fit is Match.YES)
