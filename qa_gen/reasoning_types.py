"""The file that defines the types of reasoning question."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from scenebench.configs import CONFIGS
from scenebench.core.errors import file_error
from scenebench.core.vocabulary import plain_label
from scenebench.io.documents import read_yaml
from scenebench.io.records import Labels, Record, Text, VersionedRecord, parse
from scenebench.qa_gen.words import Words

FORMAT = "scenebench.reasoning_types/1"
STEPS = (
    "Scene Overview",
    "Area Inspection",
    "Target Identification",
    "Adjacent Observation",
    "Fine Detail Observation",
    "Inference",
    "Synthesis",
)
Pick = Literal["nearest", "farthest", "highest", "lowest", "largest", "smallest"]
Ending = Literal["color", "depicts", "text", "holder", "room", "which", "count"]
SLOT = re.compile(r"\{(\w*)\}")


class Case(Record):
    """A question in fixed words. See configs/reasoning_types.yaml."""

    pick: Literal["only", "nearest", "largest", "highest", "count"]
    things: Labels
    attributes: dict[str, Text] = Field(default_factory=dict, alias="with")
    question: Text
    inference: Text
    answer: Text

    @property
    def traits(self) -> tuple[tuple[str, str], ...]:
        return tuple(self.attributes.items())

    @model_validator(mode="after")
    def _check_slots(self) -> Self:
        asked, told = SLOT.findall(self.question), SLOT.findall(self.answer)
        is_repeated = len(set(asked)) < len(asked)
        if is_repeated or sorted(set(asked) - {"room"}) != ["anchor"] * (self.pick == "nearest"):
            raise ValueError("the question may hold {room} once, and {anchor} only for nearest")
        allowed = {"count"} if self.pick == "count" else {"target", "location", "text", "depicts"}
        if not told or not allowed.issuperset(told):
            slots = ", ".join(f"{{{slot}}}" for slot in sorted(allowed))
            raise ValueError(f"the answer needs some of {slots}, and can hold no others")
        if not self.things:
            raise ValueError('"things" is empty. List some categories')
        return self


class Need(Record):
    """A kind of thing that common sense picks, from which programs are composed."""

    situation: Text
    called: Text  # a plural, such as "things to sit on"
    things: Labels = Field(min_length=1)
    perhaps: Labels = Field(default_factory=list)  # which some would count among them
    attributes: dict[str, Text] = Field(default_factory=dict, alias="with")
    inference: Text
    picks: tuple[Pick, ...] = ("nearest", "farthest")
    asks: tuple[Ending, ...] = Field(min_length=1)

    @property
    def traits(self) -> tuple[tuple[str, str], ...]:
        return tuple(self.attributes.items())


class ReasoningType(Record):
    key: Text = ""
    name: Text
    about: Text
    needs: tuple[Need, ...] = ()
    cases: tuple[Case, ...] = ()


class _TypesRecord(VersionedRecord):
    FORMAT = FORMAT
    types: dict[str, ReasoningType]


def read_reasoning_types(path: Path | None, words: Words) -> list[ReasoningType]:
    """Read reasoning_types.yaml or the user's copy, with values spelled as in `words`."""
    path = path or CONFIGS / "reasoning_types.yaml"
    types = parse(_TypesRecord, read_yaml(path), path).types
    cases: list[Case | Need] = [case for entry in types.values() for case in entry.cases]
    cases += [need for entry in types.values() for need in entry.needs]
    for case in cases:
        for kind, written in case.traits:
            if not (value := words.values.get(kind, {}).get(plain_label(written))):
                raise file_error(path, f"{kind}: {written} is not a value in question_words.yaml")
            case.attributes[kind] = value
    return [entry.model_copy(update={"key": key}) for key, entry in types.items()]
