"""Questions for one scene after another, balanced over all of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random

from scenebench.core.errors import SceneBenchError
from scenebench.core.plugins import explain, is_plugin, load_plugin
from scenebench.core.questions import FRAME_BUDGETS, Question, sample_frames
from scenebench.core.scene import Scene
from scenebench.qa_gen.balance import NO_UP, Balancer, Candidate, Candidates, Rejected
from scenebench.qa_gen.context import Proposals, QuestionContext
from scenebench.qa_gen.descriptions import Matcher
from scenebench.qa_gen.evidence import DIGEST_FIELD, objects_digest, question_id, stamp_of
from scenebench.qa_gen.facts import SceneFacts, with_spoken_labels
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.reasoning_types import read_reasoning_types
from scenebench.qa_gen.settings import QUESTION_TYPES, QuestionSettings, QuestionType, WordFiles
from scenebench.qa_gen.visibility import Visibility
from scenebench.qa_gen.vlm_attributes import ModelWriter
from scenebench.qa_gen.vlm_reasoning import propose
from scenebench.qa_gen.words import read_words

Generate = Callable[[QuestionContext], Candidates]
ATTEMPTS_A_QUESTION = 25


GUESSABLE = "asking it would let some blind strategy get ahead"


@dataclass
class TypeCounts:
    """How many questions of one type were asked, and why candidates were rejected."""

    asked: int = 0
    by_model: int = 0
    rejected: Counter[str] = field(default_factory=Counter)  # by reason


class QuestionGenerator:
    """A scene's questions depend on the scenes before it, and on none after it."""

    def __init__(
        self, settings: QuestionSettings, files: WordFiles, asker: ModelWriter | None
    ) -> None:
        self._settings, self._asker, self._writers = settings, asker, _types_named(settings.types)
        self._matcher = Matcher(read_words(files.words, files.vocabulary))
        self._types = read_reasoning_types(files.reasoning_types, self._matcher.words)
        self._balancers = {name: Balancer() for name in self._writers}
        self._met: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.counts = {name: TypeCounts() for name in self._writers}

    def add(self, scene: Scene, visibility: Visibility, video: Path) -> list[Question]:
        settings, scene = self._settings, with_spoken_labels(scene, self._matcher.words.vocabulary)
        facts = SceneFacts(scene, visibility, self._matcher, settings.frames)
        seed = f"{settings.seed} {scene.stored.name}"
        namer, proposals = Namer(facts, seed), Proposals()
        for node in facts.objects:
            for kind, value in self._matcher.traits(node):
                self._met[facts.category(node), kind].add(value)
        if self._asker:
            proposals = propose(
                self._asker, namer, video, self._writers, self._types, settings, self._reject
            )
        questions = []
        for name, (spec, write) in self._writers.items():
            if spec.needs_up and scene.placement.is_up_in_doubt:
                self._reject(name, NO_UP)
                continue
            rng, most = Random(f"{seed} {name}"), max(1, round(settings.amount * spec.per_scene))
            attempts = ATTEMPTS_A_QUESTION * most
            candidates = []
            for found in write(
                QuestionContext(facts, namer, rng, attempts, self._types, self._met, proposals)
            ):
                if isinstance(found, Rejected):
                    self._reject(name, found)
                else:
                    candidates.append(found)
            chosen, guessable = self._balancers[name].choose(candidates, most, rng)
            tally = self.counts[name]
            tally.asked += len(chosen)
            tally.by_model += sum(candidate.source != "rule" for candidate in chosen)
            tally.rejected += Counter({GUESSABLE: guessable})
            # They were chosen so that each offsets the last, which their order must not betray.
            rng.shuffle(chosen)
            questions += [self._question(candidate, name, facts, video) for candidate in chosen]
        return questions

    def _reject(self, name: str, rejected: Rejected) -> None:
        self.counts.setdefault(name, TypeCounts()).rejected[rejected.reason] += 1

    def _question(
        self, candidate: Candidate, writer: str, facts: SceneFacts, video: Path
    ) -> Question:
        visibility, stored = facts.visibility, facts.scene.stored
        shown = {(node, look): visibility.frames(node.id, look) for node, look in candidate.needs}
        evidence: dict[str, frozenset[int]] = {}
        for (node, _), frames in shown.items():
            # The frames that show everything needed of it, or else those that show any of it.
            earlier = evidence.get(node.id, frames)
            both = earlier & frames
            evidence[node.id] = both if both & facts.sampled else earlier | frames
        budgets = [
            budget
            for budget in sorted({*FRAME_BUDGETS, self._settings.frames or FRAME_BUDGETS[0]})
            for sampled in [sample_frames(visibility.frame_count, budget)]
            if not any(
                frames.isdisjoint(sampled) for frames in (*shown.values(), *evidence.values())
            )
        ]
        question = Question(
            id="",
            kind=candidate.kind,
            question=candidate.question,
            answer=candidate.answer,
            options=candidate.options,
            unit=candidate.unit,
            scene=stored.name,
            dataset=stored.extra.get("dataset"),
            tour=video.parents[1],
            video=video,
            family=self._writers[writer][0].family,
            type=candidate.type or writer,
            objects=tuple(node.id for node in candidate.objects),
            evidence={id: tuple(sorted(frames)) for id, frames in evidence.items()},
            frame_budgets=tuple(budgets),
            attribute_kind=candidate.attribute_kind,
            depth=max(len(facts.ancestors(node)) for node in candidate.objects),
            reasoning=candidate.reasoning,
            source=candidate.source,
            needs_review=candidate.needs_review
            or any(facts.is_doubtful(node) for node, _ in shown),
            extra={DIGEST_FIELD: objects_digest(facts.by_id[id] for id in evidence)}
            | stamp_of(stored),
        )
        return replace(question, id=question_id(question))


def _types_named(names: Sequence[str]) -> dict[str, tuple[QuestionType, Generate]]:
    """Return the chosen types in the table's order, and then the user's own."""
    types: dict[str, tuple[QuestionType, Generate]] = {
        name: (spec, load_plugin(f"scenebench.qa_gen.types.{spec.function}"))
        for name, spec in QUESTION_TYPES.items()
        if name in names or "all" in names or not names
    }
    for plugin in filter(is_plugin, names):
        name, function = plugin.rpartition(":")[2], load_plugin(plugin)
        if name in types or name in QUESTION_TYPES:
            raise SceneBenchError(f"{plugin}: another type is named {name}. Rename the function.")
        stated = {
            key: getattr(function, key)
            for key in ("family", "per_scene", "needs_up")
            if hasattr(function, key)
        }
        types[name] = QuestionType(plugin, **stated), partial(_checked, plugin, function)
    return types


def _checked(plugin: str, function: Generate, context: QuestionContext) -> Candidates:
    """Run a user's type, with a fault in it reported as one line."""
    remedy = "A question type is a function of `context` that yields `context.ask(...)`."
    try:
        found = list(function(context))
    except Exception as error:
        hint = remedy if isinstance(error, TypeError) else "CONTRIBUTING.md says what it is given."
        raise SceneBenchError(f"{plugin}: {explain(error)}. {hint}") from error
    for other in (one for one in found if not isinstance(one, Candidate | Rejected)):
        raise SceneBenchError(f"{plugin}: yielded a {type(other).__name__}. {remedy}")
    yield from found
