"""Writing a reviewed set again: what is still valid stays, and only the stale is replaced.

The generator writes each home afresh as usual. Replacements are taken from that, if they repeat no
question that stays, give away no answer, and leave the keys as evenly spread as they were.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.core.scene import Node, Scene
from scenebench.io.corrections import COMPLETE_FIELD, MERGED_FIELD, STAMP_FIELD
from scenebench.io.provenance import MADE_FROM, Fingerprints
from scenebench.io.questions import read_questions
from scenebench.io.verdicts import Verdicts, verdicts_path
from scenebench.qa_gen.audit.keys import keyed_option
from scenebench.qa_gen.audit.parsing import read_sentence
from scenebench.qa_gen.audit.rechecking import is_recomputed, objections, settle
from scenebench.qa_gen.evidence import DIGEST_FIELD, objects_digest, stamp_of
from scenebench.qa_gen.settings import QUESTION_TYPES, QuestionSettings, WordFiles
from scenebench.qa_gen.words import read_words

_log = logging.getLogger(__name__)

SETTINGS_FIELD = "settings"
"""In a question's `made_from`: a digest of the settings that it was written with."""

_OF_CATEGORIES = ("existence", "object_count")  # no other type names a category that these ask of

Scenes = Mapping[Path, Scene]
"""A home's corrected scenes, by their tours' resolved folders."""


def reviewed_set(
    path: Path, tours: Sequence[Path], settings: QuestionSettings, digest: str, files: WordFiles
) -> "ReviewedSet | None":
    """Return the set at `path`, if any of it has been judged or one of `tours` corrected."""
    if not path.is_file():
        return None
    verdicts = Verdicts(path)
    is_corrected = any(verdicts.corrections(tour).stamp for tour in tours)
    if not (is_corrected or verdicts.entries):
        return None
    try:
        questions = read_questions(path)
    except SceneBenchError:
        if verdicts_path(path).exists():
            raise
        return None
    if not (is_corrected or any(map(verdicts.history, questions))):
        return None
    return ReviewedSet(questions, verdicts, settings, digest, files)


class ReviewedSet:
    """An earlier set, which is handed the fresh questions of one home after another."""

    def __init__(
        self,
        questions: Sequence[Question],
        verdicts: Verdicts,
        settings: QuestionSettings,
        digest: str,
        files: WordFiles,
    ) -> None:
        from scenebench.qa_gen.audit.report import check_questions  # which brings scikit-learn

        self._verdicts, self._settings, self._digest = verdicts, settings, digest
        self._unjudged = verdicts.without_verdicts()
        self._check, self._fingerprints = partial(check_questions, files=files), Fingerprints()
        self._category = read_words(files.words, files.vocabulary).vocabulary.category
        self._by_tour: dict[Path | None, list[tuple[int, Question]]] = defaultdict(list)
        for place, question in enumerate(questions):
            self._by_tour[question.tour and question.tour.resolve()].append((place, question))
        self._names: set[str | None] = set()
        self._tally = Counter[str]()

    def rewritten(self, scenes: Scenes, fresh: Sequence[Question]) -> list[Question]:
        """Return a home's questions: those that stay, and some of `fresh` in place of the rest."""
        self._names |= {scene.stored.name for scene in scenes.values()}
        placed = [entry for tour in scenes for entry in self._by_tour.pop(tour, [])]
        earlier = [question for _, question in sorted(placed, key=lambda entry: entry[0])]
        valid = self._valid(earlier)
        live = (q for q in earlier if self._verdicts.standing(q).status != "rejected")
        digests = {_made_from(question).get(SETTINGS_FIELD) for question in live}
        if digests - {None} and self._digest not in digests:  # other options have been given
            valid = earlier = list(filter(self._verdicts.history, valid))
        by_id = {question.id: question for question in fresh}
        if any(scene.stored.extra.get(COMPLETE_FIELD) for scene in scenes.values()):
            # What still waits for review gives way, where its type can now be asked for sure.
            sure = {writer_of(question) for question in fresh if not question.needs_review}
            waiting = (q for q in valid if q.needs_review and not self._verdicts.history(q))
            giving_way = {q.id for q in waiting if writer_of(q) in sure} - by_id.keys()
            valid = [question for question in valid if question.id not in giving_way]
        settle(self._unjudged, valid, self._check)
        kept = [self._refreshed(question, scenes, by_id.get(question.id)) for question in valid]
        is_unchanged = kept == earlier and self._digest in digests
        added = [] if is_unchanged else self._additions(scenes, earlier, kept, fresh)
        self._tally.update(kept=len(kept), dropped=len(earlier) - len(kept), added=len(added))
        order = list(dict.fromkeys(map(writer_of, [*earlier, *fresh])))
        return sorted([*kept, *added], key=lambda question: order.index(writer_of(question)))

    def rest(self) -> Iterator[Question]:
        """Yield, as they are, the questions of scenes that have verdicts and were not named."""
        for placed in self._by_tour.values():
            questions = [question for _, question in placed if question.scene not in self._names]
            if any(map(self._verdicts.history, questions)):
                self._tally["unnamed"] += len(questions)
                yield from questions

    def report(self, path: Path) -> None:
        kept, dropped, added, unnamed = map(
            self._tally.__getitem__, ("kept", "dropped", "added", "unnamed")
        )
        _log.info(
            "%s has been reviewed, so %d questions stay, %d stale ones go and %d are new. "
            "To start afresh, choose another --out.",
            *(path, kept + unnamed, dropped, added),
        )
        if unnamed:
            _log.warning(
                "%s: keeps %d questions of reviewed scenes that were not named.", path, unnamed
            )

    def _valid(self, questions: Sequence[Question]) -> list[Question]:
        """Return those that are not stale. The rejected stay too, so that they stay rejected."""
        settle(self._verdicts, questions, self._check)
        standings = {question.id: self._verdicts.standing(question) for question in questions}
        stale = {id for id, standing in standings.items() if standing.status == "stale"}
        # Where the scene's own files have been edited, there is no earlier state to compare with.
        outdated = [
            standing.question
            for standing in standings.values()
            if standing.status not in ("stale", "rejected")
            and self._fingerprints.change(standing.question)
        ]
        findings = self._check([_without_fingerprints(question) for question in outdated])
        for question in outdated:
            flags = objections(findings[question.id]).keys()
            # Alone, "stale" says that its objects have changed, and "wrong_key" that they have not.
            is_chosen = standings[question.id].status == "edited" and flags == {"wrong_key"}
            is_sound = is_recomputed(question) and (flags <= {"stale"} or is_chosen)
            if not (is_sound and self._has_its_media(question)):
                stale.add(question.id)
        return [question for question in questions if question.id not in stale]

    def _has_its_media(self, question: Question) -> bool:
        then, now = _made_from(question), self._fingerprints.of(question)
        return all(then.get(name) == now.get(name) for name in ("video", "image", "images"))

    def _refreshed(self, question: Question, scenes: Scenes, again: Question | None) -> Question:
        """Return it as written of the scene as it is now. Nothing that a verdict is on changes."""
        if not question.tour or self._verdicts.standing(question).status == "rejected":
            return question
        scene = scenes[question.tour.resolve()]
        # One that only a verdict has saved must be stale again if that is undone.
        if self._unjudged.standing(question).status != "stale":
            extra = {name: value for name, value in question.extra.items() if name != STAMP_FIELD}
            if DIGEST_FIELD in extra:
                nodes = (node for node in scene.nodes if node.id in question.evidence)
                extra[DIGEST_FIELD] = objects_digest(nodes)
            question = replace(question, extra=extra | stamp_of(scene.stored))
        if again:  # its category may have been marked complete
            question = replace(question, needs_review=again.needs_review)
        if MADE_FROM in question.extra:
            question = self._fingerprints.recorded_in(question, **{SETTINGS_FIELD: self._digest})
        return question

    def _additions(
        self,
        scenes: Scenes,
        earlier: Sequence[Question],
        kept: Sequence[Question],
        fresh: Sequence[Question],
    ) -> list[Question]:
        topics = _Topics(scenes, self._category, is_benchmark=self._settings.is_benchmark)
        for question in kept:
            topics.take(question)
        added: list[Question] = []
        for writer in dict.fromkeys(map(writer_of, fresh)):
            before, staying, offered = (
                [question for question in questions if writer_of(question) == writer]
                for questions in (earlier, kept, fresh)
            )
            units: dict[str, list[Question]] = defaultdict(list)  # a pair goes together
            for question in offered:
                units[question.pair or question.id].append(question)
            free = [unit for unit in units.values() if not any(map(topics.is_taken, unit))]
            model = before if len(before) >= len(offered) else offered
            added += _evened(free, staying, model)
        return added


def writer_of(question: Question) -> str:
    """Return the name under which its type is asked for."""
    return str(question.family if question.family == "reasoning" else question.type)


class _Topics:
    """What the questions that stay are about, and what no other may name."""

    def __init__(
        self, scenes: Scenes, category: Callable[[str], str], *, is_benchmark: bool
    ) -> None:
        self._is_benchmark = is_benchmark
        self._heirs = {
            tour: scene.stored.extra.get(MERGED_FIELD, {}) for tour, scene in scenes.items()
        }
        self._nodes = {
            tour: {node.id: node for node in scene.nodes} for tour, scene in scenes.items()
        }
        self._category = category
        self._topics: set[Hashable] = set()
        self._named: dict[Hashable, set[str]] = defaultdict(set)  # by which types
        self._withheld: dict[Hashable, set[str]] = defaultdict(set)

    def take(self, question: Question) -> None:
        self._topics.update(self._topics_of(question))
        for table, things in zip(
            (self._named, self._withheld), self._things(question), strict=True
        ):
            for thing in things:
                table[thing].add(writer_of(question))

    def is_taken(self, question: Question) -> bool:
        if not self._topics.isdisjoint(self._topics_of(question)):
            return True
        (named, withheld), own = self._things(question), {writer_of(question)}
        clashes = [*(self._withheld[t] for t in named), *(self._named[t] for t in withheld)]
        return self._is_benchmark and any(writers - own for writers in clashes)

    def _present(self, question: Question, ids: Iterable[str], level: str = "object") -> list[Node]:
        tour = question.tour.resolve() if question.tour else Path()
        nodes = (self._nodes[tour].get(self._heirs[tour].get(id, id)) for id in ids)
        return [node for node in nodes if node and node.level == level]

    def _things(self, question: Question) -> tuple[set[Hashable], set[Hashable]]:
        """Return the objects and categories that it names, and those that it asks about."""
        nodes = self._present(question, [*question.objects, *question.evidence])
        ids: set[Hashable] = {("object", node.id) for node in nodes}
        categories: set[Hashable] = {("category", self._category(node.label)) for node in nodes}
        if question.needs_review:  # as when it was written, it holds nothing back
            return ids | categories, set()
        if question.type in _OF_CATEGORIES:
            return ids | categories, categories
        spec = QUESTION_TYPES.get(question.type or "")
        asked = {("object", node.id) for node in self._present(question, question.objects)}
        return ids | categories, {*asked} if spec and spec.withholds else set()

    def _topics_of(self, question: Question) -> Iterator[Hashable]:
        """Yield what it would share with the same question in other words."""
        writer, nodes = writer_of(question), self._present(question, question.objects)
        yield question.id
        # These words leave out some of its objects, or could be said of any.
        is_vague = writer == "relative_distance" or "marks" in question.extra
        if not is_vague and (sentence := read_sentence(question.question)):
            yield writer, frozenset(sentence.phrases)
        if nodes:
            yield writer, frozenset(node.id for node in nodes)
        elif isinstance(frames := question.extra.get("frames"), list):
            yield writer, frozenset(map(str, frames))
        if writer in ("room_size", "room_connection"):
            yield (
                writer,
                frozenset(room.id for room in self._present(question, question.evidence, "room")),
            )
        if writer == "route_planning" and nodes:
            yield writer, nodes[0].id, nodes[-1].id
        if writer in ("existence", "which_room") and self._is_benchmark:  # one hints at the next
            told_by = question.attribute_kind if writer == "existence" else None
            yield from ((writer, self._category(node.label), told_by) for node in nodes)


def _evened(
    free: list[list[Question]], staying: Sequence[Question], model: Sequence[Question]
) -> list[Question]:
    """Return up to as many as `staying` has fewer than `model`, with the keys that it lacks."""
    if not staying:
        return [question for unit in free for question in unit]
    lacking = Counter(cue for question in model for cue in _cues(question))
    lacking.subtract(cue for question in staying for cue in _cues(question))
    chosen: list[Question] = []
    while True:
        room = len(model) - len(staying) - len(chosen)
        free = [unit for unit in free if len(unit) <= room]
        fitting = [unit for unit in free if len(unit) > 1 or _is_due(unit[0], lacking)]
        if not fitting:
            return chosen
        best = max(fitting, key=lambda unit: sum(lacking[cue] for q in unit for cue in _cues(q)))
        free.remove(best)
        lacking.subtract(cue for question in best for cue in _cues(question))
        chosen += best


def _is_due(question: Question, lacking: Counter[Hashable]) -> bool:
    """Return whether its key is one that is lacking. A length need only be near one."""
    return question.kind not in ("yes_no", "choice") or lacking[_cues(question)[0]] > 0


def _cues(question: Question) -> list[Hashable]:
    """Return what a blind guess would go by: first the key itself."""
    key = question.answer
    if isinstance(key, int | float):
        return [round(3 * math.log(max(abs(key), 0.01)))]
    if question.kind == "choice":
        return [(key, len(question.options)), keyed_option(question)]
    return [key if question.kind == "yes_no" else question.type]


def _made_from(question: Question) -> Mapping[str, object]:
    recorded = question.extra.get(MADE_FROM)
    return recorded if isinstance(recorded, Mapping) else {}


def _without_fingerprints(question: Question) -> Question:
    return replace(question, extra={k: v for k, v in question.extra.items() if k != MADE_FROM})
