"""A question file and a model in, a fine-tuned model's folder out."""

import os
from contextlib import nullcontext
from pathlib import Path

from scenebench.core.errors import SceneBenchError, install_command
from scenebench.core.outputs import sole_writer
from scenebench.core.results import Progress, silent
from scenebench.training.folder import TrainingFolder, plan_job
from scenebench.training.settings import TuningResources, TuningSettings


def train_geothinker(
    questions: Path | str,
    model: str,
    geometry: str,
    out: Path | str,
    settings: TuningSettings | None = None,
    resources: TuningResources | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Fine-tune `model`, and leave in `out` a checkpoint that loads as `hf/OUT`.

    `geometry` is `rendered`, `none` or an encoder. Calling it again resumes. Under a launcher,
    every process calls it.
    """
    settings, resources = settings or TuningSettings(), resources or TuningResources()
    job = plan_job(Path(questions), model, geometry, settings, resources.backend)
    try:
        import torch

        from scenebench.training.session import run_job
    except ImportError as error:
        raise SceneBenchError(
            f"Training needs {error.name}. Run: {install_command('local')}"
        ) from error
    try:
        is_first = os.environ.get("RANK", "0") == "0"  # a launcher starts one process a GPU
        with sole_writer(Path(out)) if is_first else nullcontext():
            folder = TrainingFolder(Path(out))
            run_job(job, folder, resources, overwrite=overwrite, progress=progress)
    except torch.OutOfMemoryError as error:
        raise SceneBenchError(
            f"{model}: training ran out of GPU memory. Add --gradient-checkpointing, or lower "
            "--micro-batch, --frames or --image-side."
        ) from error
    return Path(out)
