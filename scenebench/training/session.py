"""One process's part in a training, from loading the model to saving it."""

import logging
import shlex
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from statistics import fmean

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

from scenebench.core.errors import SceneBenchError
from scenebench.core.outputs import staged_folder
from scenebench.core.results import Progress, silent
from scenebench.models.checkpoints import Checkpoint
from scenebench.models.geothinker.card import NONE
from scenebench.models.geothinker.inputs import FrozenEncoders
from scenebench.models.geothinker.network import Fusion
from scenebench.models.geothinker.weights import load_parts, save_parts
from scenebench.training.examples import FeatureCache, step_examples
from scenebench.training.folder import TrainingFolder, TrainingJob
from scenebench.training.learner import Learner
from scenebench.training.settings import TuningResources

logger = logging.getLogger(__name__)


def run_job(
    job: TrainingJob,
    folder: TrainingFolder,
    resources: TuningResources,
    *,
    overwrite: bool,
    progress: Progress,
) -> None:
    accelerator = _accelerator(resources, job.settings.batch)
    is_main = accelerator.is_main_process
    say, progress = (logger.info, progress) if is_main else (logger.debug, silent)
    is_resumed = folder.holds(job, overwrite=overwrite)
    if is_resumed and folder.is_finished:
        say("%s is trained already.", folder.path)
        return

    is_bf16 = _is_bf16(job.settings.precision, accelerator.device)
    # Weights that learn stay in float32, where small steps are not rounded away.
    dtype = torch.bfloat16 if is_bf16 and job.settings.tune == "lora" else torch.float32
    device = str(accelerator.device).replace("cpu:0", "cpu")
    checkpoint, fusion = load_parts(job.base, job.base_card, device, dtype)
    _check_layers(job, checkpoint)
    features = _features(job, checkpoint, resources.cache or folder.features, accelerator, progress)
    torch.manual_seed(job.settings.seed)
    if fusion is None and job.card.geometry != NONE:
        fusion = _new_fusion(job, checkpoint, features)
    settings = replace(job.settings, precision="bf16" if is_bf16 else "fp32")
    learner = Learner(checkpoint, fusion, features, settings, resources, accelerator)

    if is_resumed:
        learner.restore(folder.resume_file)
        say("Resuming after step %d.", len(learner.history))
    elif is_main:
        folder.start(job)
    if is_main:
        folder.remove_partial_files()
    steps = settings.steps or 0
    say("Training on %d examples, for %d steps of %d.", len(job.examples), steps, settings.batch)
    every = resources.save_every or min(max(steps // 10, 1), 100)
    advance = progress("steps", steps - len(learner.history))
    for done in range(len(learner.history) + 1, steps + 1):
        learner.step(step_examples(job.examples, done - 1, settings))
        advance()
        if is_main and (done % every == 0 or done == steps):
            learner.save(folder.resume_file)
            folder.write_losses(learner.history)
            loss = fmean(loss for loss, _ in learner.history[-every:])
            say("Step %d of %d is saved. The loss is %.3f.", done, steps, loss)

    if is_main:
        with staged_folder(folder.path, overwrite=True, is_ours=lambda _: True) as staged:
            save_parts(staged, learner.merged(), fusion, job.card, job.base)
        folder.tidy(keep_features=resources.cache is not None)
    say("Done. Evaluate it with --agent geothinker --model %s", shlex.quote(f"hf/{folder.path}"))
    accelerator.wait_for_everyone()


def _accelerator(resources: TuningResources, batch: int) -> Accelerator:
    handlers = [
        InitProcessGroupKwargs(timeout=timedelta(hours=6)),  # one may wait for another's features
        # A question with no picture leaves the fusion unused.
        DistributedDataParallelKwargs(find_unused_parameters=True, gradient_as_bucket_view=True),
    ]
    is_cpu = resources.device == "cpu" or not torch.accelerator.is_available()
    # Precision is ours to set, so that it is recorded, whatever the launcher was told.
    accelerator = Accelerator(cpu=is_cpu, mixed_precision="no", kwargs_handlers=handlers)
    if accelerator.distributed_type in ("FSDP", "DEEPSPEED", "MEGATRON_LM"):
        raise SceneBenchError(
            "Each process holds the whole model here. Launch without FSDP, DeepSpeed or Megatron."
        )
    if batch < (processes := accelerator.num_processes):
        raise SceneBenchError(f"--batch {batch} leaves a process idle. Give {processes} or more.")
    return accelerator


def _is_bf16(precision: str, device: torch.device) -> bool:
    if precision == "auto":
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return precision == "bf16"


def _check_layers(job: TrainingJob, checkpoint: Checkpoint) -> None:
    depth = checkpoint.network.config.get_text_config().num_hidden_layers
    for layer in set(job.settings.fusion_layers).difference(range(depth)):
        raise SceneBenchError(f"--fusion-layers cannot be {layer}. Give 0 to {depth - 1}.")


def _features(
    job: TrainingJob,
    checkpoint: Checkpoint,
    folder: Path,
    accelerator: Accelerator,
    progress: Progress,
) -> FeatureCache:
    """Fill the feature cache. The geometry encoder is loaded only for that, and then freed."""
    card, dtype = job.card, str(checkpoint.network.dtype)
    shown = [job.settings.frames, card.image_side, card.halve_above]
    cache = FeatureCache(folder, [checkpoint.version, dtype, card.geometry, shown])
    # Neighbours stay together, so that few processes load any one scene.
    names, rank, processes = list(job.media), accelerator.process_index, accelerator.num_processes
    own = names[rank * len(names) // processes : (rank + 1) * len(names) // processes]
    if missing := cache.missing({name: job.media[name] for name in own}):
        cache.fill(
            missing, job.agent, FrozenEncoders(checkpoint, card), progress("features", len(missing))
        )
    accelerator.wait_for_everyone()
    return cache


def _new_fusion(job: TrainingJob, checkpoint: Checkpoint, features: FeatureCache) -> Fusion:
    image = next(image for name in job.media for image in features.image_features(name))
    assert image.geometry is not None
    config = checkpoint.network.config.get_text_config()
    return Fusion(config, image.geometry.shape[-1], job.settings.fusion_layers)
