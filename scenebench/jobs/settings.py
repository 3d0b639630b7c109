"""Where work runs. None of this changes a result. Nothing heavy is imported: --help reads it."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from scenebench.core.settings import check_choice, check_range, coerce_fields

ExecutorName = Literal["local", "ray", "slurm"]


@dataclass(frozen=True)
class SlurmSettings:
    """What each Slurm job asks for."""

    partition: str | None = None
    """Default: the cluster's own."""
    account: str | None = None
    """Default: your usual one."""
    minutes: int = 240
    """A job's time limit. One that reaches it is requeued, and carries on."""
    memory_gb: float | None = None
    """Default: the partition's own."""
    options: tuple[str, ...] = ()
    """More options of sbatch, without their dashes: qos=low constraint=a100."""
    setup: tuple[str, ...] = ()
    """Shell lines that a job runs first, such as 'module load cuda'."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        # Slurm's warning comes 90 s before the limit, give or take a minute.
        check_range("minutes", self.minutes, 5)
        check_range("memory_gb", self.memory_gb, 0.1)


@dataclass(frozen=True)
class BatchSettings:
    """Where many scenes are worked on."""

    executor: ExecutorName = "local"
    """Processes on this machine, actors of a Ray cluster, or a Slurm job array."""
    workers: int | None = None
    """How many scenes at once. Default: one a GPU, or else one a core (locally and on Slurm, 8
    at most)."""
    threads: int | None = None
    """Cores for each worker. Default: an even share, and 4 on Slurm."""
    gpus: int | None = None
    """GPUs for each worker. Default: 1 where there are any, but 0 on Slurm."""
    token_budget: int | None = None
    """Start no more scenes once models have read and written this many tokens in all."""
    ray_address: str | None = None
    """HOST:PORT of a Ray head, or auto. Default: RAY_ADDRESS, or else a private Ray here."""
    slurm: SlurmSettings = field(default_factory=SlurmSettings)

    def __post_init__(self) -> None:
        check_choice("executor", self.executor, get_args(ExecutorName))
        for name, least in (("workers", 1), ("threads", 1), ("gpus", 0), ("token_budget", 0)):
            check_range(name, getattr(self, name), least)

    @property
    def asks_for_workers(self) -> bool:
        """Whether any flag was given. If not, a command with one scene runs in its own process."""
        return self != BatchSettings()
