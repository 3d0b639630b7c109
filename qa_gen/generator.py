"""Questions about the objects of one scene after another, with their evidence and difficulty."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from random import Random

from scenebench.core.digests import fingerprint
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import relative_path
from scenebench.core.plugins import explain, is_plugin, load_plugin
from scenebench.core.questions import FRAME_BUDGETS, Question, sample_frames
from scenebench.core.scene import Scene
from scenebench.qa_gen.balance import Candidate, Candidates, Rejected
from scenebench.qa_gen.camera.pictures import PictureFolder
from scenebench.qa_gen.context import Proposals, QuestionContext
from scenebench.qa_gen.descriptions import Matcher
from scenebench.qa_gen.difficulty import causes_that, difficulty_fields, difficulty_of
from scenebench.qa_gen.evidence import (
    DIGEST_FIELD,
    labelling_fields,
    objects_digest,
    question_id,
    stamp_of,
)
from scenebench.qa_gen.facts import SceneFacts, with_spoken_labels
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.pools import pools_of
from scenebench.qa_gen.reasoning_types import read_reasoning_types
from scenebench.qa_gen.rooms import Rooms
from scenebench.qa_gen.selection import Selection, unfit_for
from scenebench.qa_gen.settings import (
    CAMERA_TYPES,
    QUESTION_TYPES,
    QuestionSettings,
    QuestionType,
    WordFiles,
)
from scenebench.qa_gen.twins import paired, twins_of
from scenebench.qa_gen.visibility import Visibility
from scenebench.qa_gen.vlm_attributes import ModelWriter
from scenebench.qa_gen.vlm_reasoning import propose
from scenebench.qa_gen.words import read_words

Generate = Callable[[QuestionContext], Candidates]

_UNJOINED = Rejected("no frames join their rooms")
_TINY = Rejected("too small in the video for a hard question")


@dataclass(frozen=True, eq=False)
class TouredScene:
    scene: Scene
    visibility: Visibility
    video: Path


@dataclass(frozen=True, eq=False)
class _Studied:
    """A toured scene with all that has been worked out about it."""

    namer: Namer
    video: Path

    @property
    def facts(self) -> SceneFacts:
        return self.namer.facts

    @cached_property
    def rooms(self) -> Rooms:
        return Rooms(self.facts)

    @cached_property
    def marked_frames(self) -> list[int]:
        return self.namer.marker.frames()


class QuestionGenerator:
    """A scene's questions depend on the scenes before it and on its twin, and on no others."""

    def __init__(
        self,
        settings: QuestionSettings,
        files: WordFiles,
        asker: ModelWriter | None,
        pictures: PictureFolder,
    ) -> None:
        self._settings, self._asker, self._pictures = settings, asker, pictures
        self._writers = _types_named(settings.named)
        self.types = {name: spec for name, (spec, _) in self._writers.items()}
        self._matcher = Matcher(read_words(files.words, files.vocabulary))
        self._reasoning = read_reasoning_types(files.reasoning_types, self._matcher.words)
        self._met: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._earlier: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def offer(self, selection: Selection, toured: Sequence[TouredScene]) -> None:
        """Offer the candidates of a scene, or of a scene and its twin."""
        settings, stored = self._settings, toured[0].scene.stored
        seed = f"{settings.seed} {stored.name}"
        scenes = [self._studied(one, seed) for one in toured]
        first, proposals = scenes[0], Proposals()
        if self._asker:
            proposals = propose(
                *(self._asker, first.namer, first.video, self._writers, self._reasoning),
                *(settings, selection.reject),
            )
        everyone = [scene.facts for scene in scenes]
        pools = pools_of(everyone, proposals, Random(seed), is_benchmark=settings.is_benchmark)
        for name, (spec, write) in self._writers.items():
            if spec.family == "change" and len(scenes) == 1:
                continue
            attempts = selection.attempts(name)
            contexts = [
                QuestionContext(
                    *(scene.facts, scene.namer, Random(f"{seed} {name}"), attempts),
                    *(self._reasoning, self._met, proposals if scene is first else Proposals()),
                    rooms=scene.rooms,
                    seed=seed,
                    pools=pools,
                    is_benchmark=settings.is_benchmark,
                    takes_marks=spec.takes_marks,
                    earlier=self._earlier,
                )
                for scene in scenes
            ]
            ask = partial(self._questions, name, scenes)
            ranked = selection.offer(name, _found(spec, write, contexts), contexts[0].rng, ask)
            sure = (one for one in ranked if not one.needs_review)
            for one in sure if spec.withholds and settings.is_benchmark else ():
                ids = {n.id for d in (one, one.twin) if d for n in (*d.objects, *d.compared)}
                for facts in everyone:
                    facts.withheld.update(node for node in facts.objects if node.id in ids)
        for node in first.facts.objects:
            for kind, value in self._matcher.traits(node):
                self._earlier[first.facts.category(node), kind][value] += 1

    def _studied(self, toured: TouredScene, seed: str) -> _Studied:
        scene = with_spoken_labels(toured.scene, self._matcher.words.vocabulary)
        facts = SceneFacts(scene, toured.visibility, self._matcher, self._settings.frames)
        for node in facts.objects:
            for kind, value in self._matcher.traits(node):
                self._met[facts.category(node), kind].add(value)
        return _Studied(Namer(facts, seed), toured.video)

    def _questions(
        self, name: str, scenes: Sequence[_Studied], candidate: Candidate
    ) -> list[Question]:
        question = self._question(candidate, name, scenes[0])
        if self.types[name].family == "change":
            return [self._of_both_videos(question, candidate, scenes)]
        if not candidate.twin:
            return [question]
        pair = {"pair": f"{question.scene}/pair-{fingerprint(question.id)[:10]}"}
        both = (question, self._question(candidate.twin, name, scenes[1]))
        return [replace(one, extra={**one.extra, **pair}) for one in both]

    def _question(self, candidate: Candidate, writer: str, scene: _Studied) -> Question:
        facts, video, stored = scene.facts, scene.video, scene.facts.scene.stored
        evidence, budgets = _evidence(candidate, facts, self._settings.frames)
        extra = difficulty_fields(candidate.causes) | dict(candidate.extra) | stamp_of(stored)
        extra |= labelling_fields(facts.scene)
        extra[DIGEST_FIELD] = objects_digest(facts.by_id[id] for id in evidence)
        if frames := [*candidate.frames, *(mark["frame"] for mark in candidate.object_marks)]:
            extra["frames"] = frames
        if candidate.object_marks:
            extra["marks"] = list(candidate.object_marks)
        still, cameras = None, facts.visibility.cameras
        if len(candidate.frames) == 1:
            still = self._pictures.still(stored.name, video, candidate.frames[0], cameras)
        marked = (
            self._pictures.with_mark(stored.name, video, scene.marked_frames, mark, cameras)
            for mark in candidate.object_marks
        )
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
            image=still,
            images=tuple(marked),
            family=self.types[writer].family,
            type=candidate.type or writer,
            objects=tuple(node.id for node in candidate.objects),
            evidence={id: tuple(sorted(frames)) for id, frames in evidence.items()},
            frame_budgets=budgets,
            attribute_kind=candidate.attribute_kind,
            depth=max((len(facts.ancestors(node)) for node in candidate.objects), default=None),
            reasoning=candidate.reasoning(),
            source=candidate.source,
            needs_review=candidate.needs_review,
            extra=extra,
        )
        return replace(question, id=question_id(question))

    def _of_both_videos(
        self, question: Question, candidate: Candidate, scenes: Sequence[_Studied]
    ) -> Question:
        """Add the pictures of the same frames of both videos."""
        halves = [
            self._pictures.frames(f"{question.scene} changes", scene.video, candidate.frames)
            for scene in scenes[:: -1 if candidate.extra["twin_first"] else 1]
        ]
        other = relative_path(scenes[1].video.parents[1], scenes[0].video.parents[1])
        extra = {**question.extra, "twin_tour": other}
        return replace(question, image=None, images=(*halves[0], *halves[1]), extra=extra)


def _found(spec: QuestionType, write: Generate, contexts: Sequence[QuestionContext]) -> Candidates:
    """Yield a type's candidates about a scene, and then those that its twin answers otherwise."""
    if unfit := unfit_for(spec, contexts[0].facts.scene.placement):
        yield unfit
        return
    if spec.family != "change":
        yield from _assessed(write(contexts[0]), spec, contexts[0])
    if len(contexts) == 1:
        return
    twins = twins_of(contexts[0].namer, contexts[1].namer)
    first, second = (replace(c, twins=twins, rng=Random(c.seed)) for c in contexts)
    if spec.family == "change":
        yield from write(first)
    else:
        yield from paired(*(_assessed(write(c), spec, c) for c in (first, second)))


def _assessed(
    found: Iterable[Candidate | Rejected], spec: QuestionType, context: QuestionContext
) -> Iterator[Candidate | Rejected]:
    # What common sense names may be in any category, and so among the things that were missed.
    is_open_ended = spec.family == "reasoning" and context.facts.is_model_labelled
    for one in found:
        if isinstance(one, Candidate):
            one = _with_difficulty(one, spec, context)
        if isinstance(one, Candidate):
            one = context.namer.marker.lettered(
                replace(one, needs_review=True) if is_open_ended else one
            )
        yield one


def _with_difficulty(
    candidate: Candidate, spec: QuestionType, context: QuestionContext
) -> Candidate | Rejected:
    """Measure why it is difficult, and ask of the video what makes that fair."""
    facts, nodes = context.facts, candidate.compared or candidate.objects
    seen = [facts.visibility.frames(node.id, "seen") for node in nodes if node.level == "object"]
    rooms = tuple(dict.fromkeys(filter(None, (facts.enclosing(node, "room") for node in nodes))))
    is_search = spec.withholds and len(seen) > 2
    never_together = len(seen) > 1 and not frozenset.intersection(*seen)
    # A model may have cut one room in two, and a mark saves telling a thing from its like.
    is_one_room = len(rooms) <= 1 or (facts.may_be_incomplete("room") and not never_together)
    worded = (n for n in candidate.objects if n in facts.boxes and n not in candidate.marked)
    causes = candidate.causes | causes_that(
        never_together=never_together,
        look_alikes=any(facts.look_alikes(node) > 1 for node in worded),
        rooms_apart=spec.relates and not is_one_room,
        spread_over_rooms=len(rooms) > 1 and is_search,
    )
    only_frames, needs = candidate.only_frames, candidate.needs
    if "rooms_apart" in causes:
        if (joining := context.rooms.joining_frames(rooms)) is None:
            return _UNJOINED
        only_frames = {**only_frames, **joining}
    if difficulty_of(causes) == "hard":
        needs = [(node, "close" if look == "seen" else look) for node, look in needs]
        if not all(facts.shows(*need) for need in needs):
            return _TINY
    return replace(candidate, causes=causes, needs=needs, only_frames=only_frames)


def _evidence(
    candidate: Candidate, facts: SceneFacts, budget: int | None
) -> tuple[Mapping[str, frozenset[int]], tuple[int, ...]]:
    """Return the frames that show each thing that the key rests on, and the budgets that do."""
    visibility = facts.visibility
    shown = {(node, look): visibility.frames(node.id, look) for node, look in candidate.needs}
    evidence: dict[str, frozenset[int]] = {}
    for (node, _), frames in shown.items():
        # The frames that show everything needed of it, or else those that show any of it.
        earlier = evidence.get(node.id, frames)
        both = earlier & frames
        evidence[node.id] = both if both & facts.sampled else earlier | frames
    evidence |= {node.id: frames for node, frames in candidate.only_frames.items()}
    budgets = (
        count
        for count in sorted({*FRAME_BUDGETS, budget or FRAME_BUDGETS[0]})
        for sampled in [sample_frames(visibility.frame_count, count)]
        if not any(frames.isdisjoint(sampled) for frames in (*shown.values(), *evidence.values()))
    )
    return evidence, tuple(budgets)


def _types_named(names: Sequence[str]) -> dict[str, tuple[QuestionType, Generate]]:
    """Return the chosen types in the table's order, and then the user's own."""
    types: dict[str, tuple[QuestionType, Generate]] = {
        name: (spec, load_plugin(f"scenebench.qa_gen.types.{spec.function}"))
        for name, spec in QUESTION_TYPES.items()
        if name in names or not names
    }
    for plugin in filter(is_plugin, names):
        name, function = plugin.rpartition(":")[2], load_plugin(plugin)
        if name in types or name in QUESTION_TYPES or name in CAMERA_TYPES:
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
