"""A user study's sample and spoiled controls, and NAME.study.jsonl, which holds its ratings."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice, zip_longest
from pathlib import Path
from random import Random
from string import ascii_uppercase
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from scenebench.core.errors import file_error
from scenebench.core.questions import Answer, Question, answer_text, home_key
from scenebench.io.journal import Journal, JournalEntry, person_key
from scenebench.io.records import Count, Real, Record, Text, parse
from scenebench.review.plausible import PICTURE_SIDE, is_pointing

Control = Literal["wrong_answer", "wrong_scene"]
"""The first should be rated inaccurate, and the second irrelevant."""

FORMAT = "scenebench.study/1"
SCALES = ("accuracy", "relevance")


class Drawn(NamedTuple):
    shown: Question  # its words and answer
    seen: Question  # the one whose video or picture goes with them
    control: Control | None = None


def draw(
    scenes: Sequence[Sequence[int]],
    question_at: Callable[[int], Question],
    clean: int,
    controls: int,
    scene_count: int,
    random: Random,
) -> list[Drawn]:
    """Draw items evenly from some scenes, each given as its questions' places, without repeats.

    More scenes are taken if those hold too few. If all do, both parts shrink in proportion.
    """
    scenes, size = random.sample(scenes, len(scenes)), clean + controls
    enough = 1 + bisect_left(list(accumulate(map(len, scenes))), size)
    turns = zip_longest(*(random.sample(s, len(s)) for s in scenes[: max(scene_count, enough)]))
    places = (place for place in chain.from_iterable(turns) if place is not None)
    questions = [question_at(place) for place in islice(places, size)]
    random.shuffle(questions)
    wanted, made, drawn = round(len(questions) * controls / size), Counter[Control | None](), []
    for question in questions:
        control = None
        if made["wrong_scene"] + made["wrong_answer"] < wanted:
            others = random.sample(questions, len(questions))
            if made["wrong_scene"] < made["wrong_answer"]:
                control = _in_another_scene(question, others)
            control = control or _with_wrong_answer(question, others, random)
        drawn.append(control or Drawn(question, question))
        made[drawn[-1].control] += 1
    random.shuffle(drawn)
    return drawn


def _in_another_scene(question: Question, others: list[Question]) -> Drawn | None:
    """Pair a question with another scene's video. None for the sorts that fit any scene."""
    is_general = question.kind == "yes_no" or (question.kind == "number" and not question.unit)
    if is_general or "frames" in question.extra or not (here := _place(question)):
        return None
    # Another question's stills or marks would give the control away.
    elsewhere = (q for q in others if _place(q) not in (None, here) and "frames" not in q.extra)
    return next((Drawn(question, other, "wrong_scene") for other in elsewhere), None)


def _place(question: Question) -> object:
    shown = question.video or question.pictures or question.tour
    return shown and (home_key(question.scene) if question.scene else shown)


def _with_wrong_answer(question: Question, others: list[Question], random: Random) -> Drawn | None:
    answer = _wrong_answer(question, others, random)
    if answer is None:
        return None
    return Drawn(replace(question, answer=answer), question, "wrong_answer")


def _wrong_answer(question: Question, others: list[Question], random: Random) -> Answer | None:
    """Return an answer of the right form that is plainly wrong to one who looks."""
    key = question.answer
    if question.kind == "yes_no":
        return "no" if key == "yes" else "yes"
    if question.kind == "choice":
        letters = ascii_uppercase[: len(question.options)].replace(str(key), "")
        return random.choice(letters) if letters else None
    if isinstance(key, float):
        return _wrong_number(key, is_length=question.unit is not None, random=random)
    if is_pointing(question):  # half the picture away, each way
        return tuple((float(part) + PICTURE_SIDE / 2) % PICTURE_SIDE for part in key)
    if question.kind == "point":
        return tuple(_wrong_number(float(part), False, random) for part in key)
    words = set(answer_text(question).casefold().split())
    for other in others:
        if other.kind == "text" and other.question != question.question:
            theirs = set(answer_text(other).casefold().split())
            if 2 * len(words & theirs) < min(len(words), len(theirs)):
                return answer_text(other)
    return None


def _wrong_number(key: float, is_length: bool, random: Random) -> float:
    decimals = len(f"{key:.6f}".rstrip("0").partition(".")[2])
    if is_length and key > 0:
        factor = random.uniform(2.5, 3.5)
        smaller = round(key / factor, decimals)
        is_usable = smaller > 0 and key / smaller >= 2
        return smaller if is_usable and random.random() < 0.5 else round(key * factor, decimals)
    step = max(2, round(abs(key) * 0.6)) + random.randrange(2)
    return round(key - step if key > step and random.random() < 0.5 else key + step, decimals)


class StudyItem(Record):
    """An item as it is shown, so that the study stays the same when the set is edited."""

    id: Text  # of the question whose words these are
    question: Text
    answer: Text = ""
    options: tuple[Text, ...] = ()
    control: Control | None = None
    scene: Text | None = None
    video: Text | None = None  # relative to the log
    image: Text | None = None
    images: tuple[Text, ...] = ()
    captions: tuple[Text, ...] = ()
    point: tuple[Real, ...] = ()  # the answer, if it is to be drawn on the picture
    start_s: Real = 0.0


class StudyEntry(JournalEntry):
    """A sample, which has `items`; a return to an earlier one; or a rating of one's item."""

    FORMAT = FORMAT
    items: list[StudyItem] | None = None
    resume: Text | None = None
    study: Text | None = None


class _Rating(Record):
    by: Text
    item: Count
    accuracy: Annotated[int, Field(ge=1, le=5)]
    relevance: Annotated[int, Field(ge=1, le=5)]


@dataclass(frozen=True)
class Study:
    name: str
    items: list[StudyItem]
    ratings: dict[str, dict[int, dict[str, int]]]  # by rater, item and scale: from 1 to 5

    def given_by(self, person: str) -> dict[int, dict[str, int]]:
        key = person_key(person)
        return next((own for name, own in self.ratings.items() if person_key(name) == key), {})


class StudyLog:
    """The study log beside a question file, or beside a run's replies."""

    def __init__(self, subject: Path) -> None:
        self.journal = Journal(subject.with_name(f"{subject.stem}.study.jsonl"), StudyEntry)

    def start(self, by: str, items: Sequence[StudyItem]) -> None:
        rows = [{name: value for name, value in dict(item).items() if value} for item in items]
        self.journal.append(by, {"items": rows})

    def resume(self, by: str, study: str) -> None:
        self.journal.append(by, {"resume": study})

    def rate(self, by: str, study: Study, item: int, ratings: dict[str, int]) -> None:
        self.journal.append(by, {"study": study.name, "item": item, **ratings})

    def samples(self) -> list[StudyEntry]:
        self.journal.read()
        return [entry for entry in self.journal.entries.values() if entry.items is not None]

    def latest(self) -> Study | None:
        """Return the study that was last drawn or returned to."""
        samples = {sample.entry: sample for sample in self.samples()}
        names = (entry.resume or entry.entry for entry in reversed(self.journal.entries.values()))
        return next((self.study(samples[name]) for name in names if name in samples), None)

    def study(self, sample: StudyEntry) -> Study:
        """Return a sample with each rater's last rating of each item."""
        study, spellings = Study(sample.entry, sample.items or [], {}), dict[str, str]()
        for entry in self.journal.entries.values():
            if entry.study == study.name:
                rating = parse(_Rating, entry.extra | {"by": entry.by}, entry.place)
                if rating.item >= len(study.items):
                    raise file_error(entry.place, 'the study has no such "item"')
                name = spellings.setdefault(person_key(rating.by), rating.by)
                marks = {scale: getattr(rating, scale) for scale in SCALES}
                study.ratings.setdefault(name, {})[rating.item] = marks
        return study
