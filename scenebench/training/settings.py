"""Settings of training. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass

from scenebench.errors import SceneBenchError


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
        if not 32 <= self.image_side <= 2048:
            raise SceneBenchError(f"--image-side cannot be {self.image_side}. Give 32 to 2,048.")
        if not 0 <= self.seed < 2**32:
            raise SceneBenchError(f"--seed cannot be {self.seed}. Give 0 to {2**32 - 1:,}.")
