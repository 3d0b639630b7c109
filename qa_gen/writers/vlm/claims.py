"""What free text says about objects, checked against the scene."""

import re
from collections.abc import Iterator, Sequence

from scenebench.qa_gen.english import plural
from scenebench.qa_gen.writers.description import Description
from scenebench.qa_gen.writers.facts import Facts, Need, needs_of
from scenebench.qa_gen.writers.matching import Fit
from scenebench.scene.nodes import Node
from scenebench.scene.vocabulary import plain_label

_QUOTED = re.compile(r'["\u201c]([^"\u201d]+)["\u201d]')
_NARROWED = re.compile(
    r" (in|on|by|of|near\w*|next|beside|under|above|behind|with|that|which|\w+ing)\b"
)


def mentions(facts: Facts, text: str, node: Node) -> bool:
    names = (node.label, *facts.words.vocabulary.lineage(node.label))
    heads = {word for name in names for word in plain_label(name).split()[-1:]}
    return not heads.union(map(plural, heads)).isdisjoint(re.findall(r"\w+", text.lower()))


def checked_claims(
    facts: Facts, question: str, statements: Sequence[str], objects: Sequence[Node]
) -> list[Need] | str:
    """What the video must show for the texts to hold, or what is wrong with them.

    `objects` are those that the reasoning is tied to.
    """
    needs: list[Need] = [(node, "seen") for node in objects]
    for text in (question, *statements):
        for quoted in _QUOTED.findall(text):
            trait = ("text", quoted.strip(" .,"))
            bearers = [node for node in objects if facts.matcher.has(node, trait) is Fit.YES]
            if not bearers:
                return "it quotes words that its objects do not bear"
            needs.append((bearers[0], "text"))
        for description, is_bare_definite in _noun_phrases(facts, _QUOTED.sub("", text)):
            fitting = facts.fitting(description)
            sure = [node for node in fitting if fitting[node] is Fit.YES]
            if not (sure if description.traits else fitting):
                return "it describes something that the scene does not hold"
            if text is question and is_bare_definite and len(fitting) > 1:
                return "the question could mean several objects"
            if description.traits:
                needs += needs_of([n for n in sure if n in objects] or sure[:1], description)
    pictured = [node for node in objects if "depicts" in dict(facts.matcher.traits(node))]
    words = " ".join([question, *statements]).lower()
    named = (n for n in pictured if dict(facts.matcher.traits(n))["depicts"] in words)
    return [*needs, *((node, "depicts") for node in named)]


def _noun_phrases(facts: Facts, text: str) -> Iterator[tuple[Description, bool]]:
    """Each category that is named, and whether it is "the" one with nothing to narrow it."""
    vocabulary = facts.words.vocabulary
    known = {*vocabulary.synonyms.values(), *vocabulary.parents, *map(plain_label, facts.labels)}
    nouns = {form: name for name in sorted(known) for form in (plural(name), name)}
    adjectives = {
        word: (kind, value)
        for kind, table in facts.words.values.items()
        for word, value in table.items()
        if word not in ("on", "off") and value != "plain"
    }
    noun, adjective = (
        "|".join(map(re.escape, sorted(t, key=len, reverse=True))) for t in (nouns, adjectives)
    )
    plain = plain_label(text)
    pattern = rf"\b(the )?((?:(?:{adjective}),? )*?)({noun})\b(?! (?:area|room|group|set|wall))"
    for match in re.finditer(pattern, plain):
        traits = tuple(adjectives[word] for word in re.findall(rf"\b(?:{adjective})\b", match[2]))
        is_one = bool(match[1]) and nouns[match[3]] == match[3]
        yield (
            Description(nouns[match[3]], traits),
            is_one and not _NARROWED.match(plain, match.end()),
        )
