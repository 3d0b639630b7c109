"""The working for one question: what its words refer to, and what that rests on."""

from collections.abc import Iterable, Sequence

from scenebench.qa_gen.audit.flags import Flag, Stop
from scenebench.qa_gen.audit.phrases import Phrase
from scenebench.qa_gen.audit.world import World
from scenebench.qa_gen.evidence import LOOSE_BOXES_M
from scenebench.records.question import Question
from scenebench.scene.nodes import Node

TIE_M = 0.15


class Inquiry:
    def __init__(self, question: Question, world: World) -> None:
        self.question, self.world = question, world
        self.flags: dict[Flag, str] = {}
        self.to_see: dict[tuple[Node, str | None], None] = {}  # each with a kind of attribute

    def flag(self, flag: Flag, cause: str) -> None:
        self.flags.setdefault(flag, cause)

    def the_one(self, text: str) -> Node:
        return self._referent(self.world.read(text))

    def candidates(self, phrase: Phrase) -> dict[Node, bool | None]:
        neighbour = self._referent(phrase.neighbour) if phrase.neighbour else None
        found = self.world.candidates(phrase, neighbour if phrase.relation == "on" else None)
        kin = self.world.candidates(Phrase("", phrase.noun))
        self._note_models(kin, [kind for kind, _ in phrase.conditions])
        if neighbour and phrase.relation == "nearest":
            gaps = {node: self.world.gap(node, neighbour) for node in found}
            return {n: found[n] for n in found if gaps[n] < min(gaps.values()) + TIE_M}
        return found

    def must_see(self, nodes: Iterable[Node], kinds: Iterable[str] = ()) -> None:
        nodes, kinds = list(nodes), list(kinds)
        self.to_see |= dict.fromkeys((node, kind) for node in nodes for kind in (None, *kinds))
        self._note_models(nodes, kinds)

    def expect_objects(self, nodes: Sequence[Node], *, ordered: bool = True) -> None:
        listed, named = list(self.question.objects), [node.id for node in nodes]
        if listed and (listed != named if ordered else sorted(listed) != sorted(named)):
            self.flag(
                "wrong_objects",
                f"the words name {', '.join(named) or 'nothing'}, not {', '.join(listed)}",
            )

    def listed_objects(self) -> list[Node]:
        for id in (id for id in self.question.objects if id not in self.world.nodes):
            raise Stop("wrong_objects", f"the scene has no object {id}")
        return [self.world.nodes[id] for id in self.question.objects]

    def gap(self, first: Node, second: Node) -> float:
        gap = self.world.gap(first, second)
        if not self.world.gaussians_within(first, second, gap + LOOSE_BOXES_M + 1e-4):
            self.flag(
                "borderline",
                f"objects {first.id} and {second.id} lie much further apart than their boxes",
            )
        return gap

    def _referent(self, phrase: Phrase) -> Node:
        found = self.candidates(phrase)
        if list(found.values()) != [True]:
            ids = ", ".join(node.id + "?" * (not sure) for node, sure in found.items())
            raise Stop("ambiguous_reference", f"{phrase.text!r} fits {ids or 'nothing'}")
        self.must_see(found, (kind for kind, _ in phrase.conditions))
        return next(iter(found))

    def _note_models(self, nodes: Iterable[Node], kinds: Sequence[str]) -> None:
        vocabulary = self.world.words.vocabulary
        complete = self.world.scene.stored.extra.get("complete_categories") or ()
        for node in nodes:
            writer, finder = node.extra.get("described_by"), node.extra.get("labelled_by")
            if writer and set(kinds).intersection(node.extra.get("described", kinds)):
                self.flag("unverified", f"{writer} wrote the attributes of object {node.id}")
            if finder and not any(vocabulary.is_a(node.label, str(name)) for name in complete):
                self.flag("unverified", f"{finder} found object {node.id}")
