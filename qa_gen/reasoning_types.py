"""The file that defines the types of reasoning question."""

import re
from dataclasses import dataclass
from pathlib import Path

from scenebench.formats.fields import Record, check_version
from scenebench.formats.yaml_file import read_yaml
from scenebench.qa_gen.words import CONFIGS, Words, listed
from scenebench.scene.vocabulary import plain_label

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
SLOT = re.compile(r"\{(\w*)\}")
_PICKS = ("only", "nearest", "largest", "highest", "count")


@dataclass(frozen=True)
class Case:
    """See configs/reasoning_types.yaml."""

    pick: str
    things: tuple[str, ...]
    traits: tuple[tuple[str, str], ...]
    question: str
    inference: str
    answer: str


@dataclass(frozen=True)
class ReasoningType:
    key: str
    name: str
    about: str
    cases: tuple[Case, ...]


def read_reasoning_types(path: Path | None, words: Words) -> list[ReasoningType]:
    path = path or CONFIGS / "reasoning_types.yaml"
    file = Record(read_yaml(path), path)
    check_version(file, FORMAT)
    types = file.record("types")
    return [
        ReasoningType(
            key,
            entry.text("name"),
            entry.text("about"),
            tuple(_case(case, words) for case in entry.records("cases"))
            if "cases" in entry
            else (),
        )
        for key, entry in ((key, types.record(key)) for key in types.fields)
    ]


def _case(entry: Record, words: Words) -> Case:
    pick, traits = entry.choice("pick", _PICKS), []
    for kind, written in entry.record("with").fields.items() if "with" in entry else ():
        if not (value := words.values.get(kind, {}).get(plain_label(str(written)))):
            raise entry.error(f"{kind}: {written} is not among the values of question_words.yaml")
        traits.append((kind, value))
    asked, told = (SLOT.findall(entry.text(key)) for key in ("question", "answer"))
    if sorted(set(asked) - {"room"}) != ["anchor"] * (pick == "nearest") or len(set(asked)) < len(
        asked
    ):
        raise entry.error("the question may hold {room} once, and holds {anchor} only for nearest")
    allowed = {"count"} if pick == "count" else {"target", "location", "text", "depicts"}
    if not told or not allowed.issuperset(told):
        slots = ", ".join(f"{{{slot}}}" for slot in sorted(allowed))
        raise entry.error(f"the answer needs some of {slots}, and can hold no others")
    if not (things := listed(entry, "things")):
        raise entry.error('"things" is missing', "List some categories.")
    texts = (entry.text(key) for key in ("question", "inference", "answer"))
    return Case(pick, tuple(things), tuple(traits), *texts)
