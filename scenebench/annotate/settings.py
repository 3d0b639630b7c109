"""Settings of `describe` and `label`. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from scenebench.core.errors import SceneBenchError
from scenebench.core.plugins import is_plugin, name_of
from scenebench.core.settings import coerce_fields
from scenebench.renderers.options import Backend

DescribeStage = Literal["objects", "groups", "areas", "rooms", "scene"]
STAGES: tuple[DescribeStage, ...] = get_args(DescribeStage)

MAX_VIEWS, MAX_CLASSES = 3000, 1500
SEGMENTER, NAMER = "hf/facebook/sam2.1-hiera-tiny", "hf/google/siglip2-base-patch16-224"

HOUSEHOLD = """
    sofa, chair, stool, bench, dining table, coffee table, side table, desk, bed, nightstand,
    wardrobe, cabinet, chest of drawers, bookshelf, rug, curtain, pillow, picture, mirror, clock,
    floor lamp, table lamp, ceiling light, door, window, radiator, fireplace, piano, tv, monitor,
    laptop, keyboard, speaker, refrigerator, oven, stove, microwave, toaster, kettle,
    coffee machine, washing machine, sink, toilet, bathtub, towel, trash can, basket, plant, vase,
    bowl, cup, bottle, wine glass, book, backpack, suitcase, teddy bear, bicycle
"""


@dataclass(frozen=True)
class DescribeSettings:
    stages: tuple[DescribeStage, ...] = STAGES
    """The stages to run. The others keep the replies that OUT already has."""
    only: tuple[str, ...] = ()
    """Ids or labels of the objects to describe, with what holds them: for trying out a prompt."""
    prompts: Path | None = None
    """A folder of edited prompts, such as OUT/prompts."""
    views: int = 3
    """The most pictures of one object."""
    size: int = 512
    """Their side in pixels."""
    replace: bool = False
    """Also replace the descriptions, attributes and names that the scene came with."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        for name, value, low, high in (("views", self.views, 1, 8), ("size", self.size, 64, 2048)):
            if not low <= value <= high:
                raise SceneBenchError(f"--{name} cannot be {value}. Give {low} to {high}.")
        if not self.stages or set(self.stages) - set(STAGES):
            raise SceneBenchError(f"--stages takes one or more of {', '.join(STAGES)}.")


@dataclass(frozen=True)
class LabelSettings:
    detector: str = "hf/google/owlvit-base-patch32"
    """hf/ID_OR_FOLDER, or your own FILE.py:FUNCTION. The default takes any classes."""
    classes: tuple[str, ...] = ()
    """What to look for, as in: chair "coffee table". Default: common household things."""
    segmenter: str | None = None
    """A SAM 2 model, or none. Default: SAM 2.1 tiny, unless the detector is yours."""
    threshold: float | None = None
    """The least score of a detection. Default: the usual one for the detector's family."""
    min_confidence: float = 0.5
    """Keep an object that is at least this likely to be one whole thing."""
    views: int | None = None
    """How many pictures to detect in. Default: 70, and one for each square metre of floor."""
    seed: int = 0
    """For the choice of views."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""
    device: str = "auto"
    """For hf/ models: auto, cpu, cuda, cuda:1 or mps."""
    namer: str | None = None
    """A SigLIP model to name things, or none. Default: SigLIP 2, unless the detector is yours."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "detector", name_of(self.detector))
        coerce_fields(self)
        if not (self.detector.startswith("hf/") or is_plugin(self.detector)):
            raise SceneBenchError(
                f"--detector cannot be {self.detector}. Give hf/ID_OR_FOLDER, as in "
                "hf/facebook/detr-resnet-50, or your own my_file.py:detect."
            )
        for flag, name in (("segmenter", self.segmenter), ("namer", self.namer)):
            if name not in (None, "none") and not str(name).startswith("hf/"):
                raise SceneBenchError(f"--{flag} cannot be {name}. Give hf/ID_OR_FOLDER, or none.")
        if self.used_namer and not self.used_segmenter:
            raise SceneBenchError(
                "--namer names what a segmenter finds. Leave out --segmenter none."
            )
        limits = (
            ("threshold", self.threshold, 0.01, 1),
            ("min-confidence", self.min_confidence, 0, 1),
            ("views", self.views, 2, MAX_VIEWS),
            ("seed", self.seed, 0, 2**32),
        )
        for name, value, low, high in limits:
            if value is not None and not low <= value <= high:
                raise SceneBenchError(f"--{name} cannot be {value}. Give {low} to {high}.")
        if not 0 < len(self.wanted) <= MAX_CLASSES:
            raise SceneBenchError(f"--classes takes 1 to {MAX_CLASSES} names.")

    @property
    def used_namer(self) -> str | None:
        is_off = is_plugin(self.detector) or self.segmenter == "none"
        return _chosen(self.namer, None if is_off else NAMER)

    @property
    def used_segmenter(self) -> str | None:
        return _chosen(self.segmenter, SEGMENTER if self.used_namer else None)

    @property
    def asked(self) -> list[str]:
        """The classes that were named, which may also be written with commas between them."""
        return _names(",".join(self.classes))

    @property
    def wanted(self) -> list[str]:
        return self.asked if self.classes else _names(HOUSEHOLD)


def _chosen(name: str | None, default: str | None) -> str | None:
    return None if name == "none" else name or default


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(" ".join(name.split()) for name in text.split(",") if name.strip()))
