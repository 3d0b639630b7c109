"""Settings of training. Nothing heavy is imported here, because --help reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scenebench.core.errors import SceneBenchError
from scenebench.core.settings import coerce_fields
from scenebench.renderers.options import Backend


@dataclass(frozen=True)
class ProbeSettings:
    """How pictures are encoded and probes are fitted."""

    image_side: int = 224
    """Pictures are resized to a square of this many pixels, without cropping."""
    device: str = "auto"
    """auto, cpu, cuda, cuda:1 or mps."""
    seed: int = 0
    """For the folds and the shuffled labels."""

    def __post_init__(self) -> None:
        _check(self, {"image_side": (32, 2048), "seed": (0, 2**32 - 1)}, {})


@dataclass(frozen=True)
class TuningSettings:
    """What the model is shown, and how it is tuned."""

    frames: int = 32
    """How many frames of each video are shown."""
    image_side: int | None = None
    """Pictures are shrunk to this many pixels a side. Default: 512, or a checkpoint's own."""
    holdout: float = 0.0
    """The share of scenes to keep back. Their questions go to OUT/holdout.jsonl."""
    verified_only: bool = False
    """Use only the questions that were accepted in scenebench review."""
    steps: int | None = None
    """Optimizer steps. Default: enough to see every question once."""
    batch: int = 8
    """Questions a step, over all processes."""
    tune: Literal["lora", "full"] = "lora"
    """How the language model is tuned. The vision tower never is, and the fusion always is."""
    lora_rank: int = 16
    """Of the update to each of the language model's linear layers."""
    learning_rate: float | None = None
    """For the language model. Default: 1e-4 with LoRA, and 1e-5 in full."""
    fusion_learning_rate: float = 1e-4
    """For the new layers. A gate opens by at most about this much a step."""
    fusion_layers: tuple[int, ...] = ()
    """The decoder layers that get geometry, from 0. Default: the first three quarters."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """bf16 is mixed precision. auto chooses it on a GPU that has it."""
    seed: int = 0
    """For the new weights and the order of the questions."""
    include_unreviewed: bool = False
    """Use the questions that are marked as needing review too."""

    def __post_init__(self) -> None:
        limits = {
            "frames": (1, 1024),
            "image_side": (16, 4096),
            "holdout": (0, 0.9),
            "steps": (0, 10**8),
            "batch": (1, 10**5),
            "lora_rank": (1, 1024),
            "learning_rate": (0, 1),
            "fusion_learning_rate": (0, 1),
            "seed": (0, 2**32 - 1),
        }
        _check(self, limits, {"tune": ("lora", "full"), "precision": ("auto", "bf16", "fp32")})


@dataclass(frozen=True)
class TuningResources:
    """How the work is done. These may change when training is resumed."""

    micro_batch: int = 1
    """Questions in memory at once, in each process."""
    gradient_checkpointing: bool = False
    """Save memory by computing each layer twice."""
    save_every: int | None = None
    """Steps between checkpoints. Default: a tenth of the run, and at most 100."""
    cache: Path | None = None
    """A folder for the frozen features that trainings can share. By default none are left."""
    device: Literal["auto", "cpu"] = "auto"
    """auto is the GPU that accelerate gives each process, if there is one."""
    backend: Backend = "auto"
    """What renders depth. auto is gsplat where it works, and otherwise the CPU."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        limits = {"micro_batch": (1, 10**5), "save_every": (1, 10**8)}
        _check(self, limits, {"device": ("auto", "cpu")})


def _check(
    settings: object,
    limits: Mapping[str, tuple[float, float]],
    choices: Mapping[str, tuple[str, ...]],
) -> None:
    for name, (low, high) in limits.items():
        if (value := getattr(settings, name)) is not None and not low <= value <= high:
            flag = name.replace("_", "-")
            raise SceneBenchError(f"--{flag} cannot be {value}. Give {low} to {high:,}.")
    for name, allowed in choices.items():
        if (value := getattr(settings, name)) not in allowed:
            raise SceneBenchError(f"--{name} cannot be {value}. Give {' or '.join(allowed)}.")
