"""A network with its optimizer, in one of any number of processes."""

import functools
import math
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import peft
import torch
from accelerate import Accelerator
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path
from scenebench.models.checkpoints import Checkpoint, read_tensors
from scenebench.models.geothinker.inputs import Batcher
from scenebench.models.geothinker.network import Fusion, GeoThinker
from scenebench.models.interface import Message, Picture
from scenebench.training.examples import Example, FeatureCache
from scenebench.training.settings import TuningResources, TuningSettings

_LEARNING_RATES = {"lora": 1e-4, "full": 1e-5}
_WARM_UP, _WEIGHT_DECAY, _LARGEST_GRADIENT = 0.03, 0.01, 1.0
_PICTURE = Picture(b"")  # its place in the prompt; its features come from the cache


class Learner:
    def __init__(
        self,
        checkpoint: Checkpoint,
        fusion: Fusion | None,
        features: FeatureCache,
        settings: TuningSettings,
        resources: TuningResources,
        accelerator: Accelerator,
    ) -> None:
        """`settings` has its steps and its precision filled in."""
        self._checkpoint, self._features, self._accelerator = checkpoint, features, accelerator
        self._settings, self._micro_batch = settings, resources.micro_batch
        self._batcher = Batcher(checkpoint)
        self._reply_ids = functools.lru_cache(4096)(self._batcher.reply_ids)  # most are short
        self.history: list[tuple[float, float]] = []  # each step's loss, and the gates after it

        vlm = checkpoint.network.requires_grad_(False)
        self._lora = _with_lora(vlm, settings.lora_rank) if settings.tune == "lora" else None
        if self._lora is None:
            vlm.get_decoder().requires_grad_(True)
            vlm.get_output_embeddings().requires_grad_(True)
        if resources.gradient_checkpointing:
            vlm.activation_checkpointing_enable({"use_reentrant": False})
        self._network = GeoThinker(vlm, fusion and fusion.float()).train()
        self._weights = {n: p for n, p in self._network.named_parameters() if p.requires_grad}
        self._optimizer = _optimizer(self._weights, settings)
        self._shared = accelerator.prepare_model(self._network)

    def step(self, examples: Sequence[Example]) -> None:
        """Take one optimizer step. Every process is given the whole batch, and takes its share."""
        accelerator, number = self._accelerator, len(self.history)
        rank, processes = accelerator.process_index, accelerator.num_processes
        torch.manual_seed(hash((self._settings.seed, number, rank)))  # for a model with dropout
        own, total = examples[rank::processes], torch.zeros((), device=accelerator.device)
        for start in range(0, len(own), self._micro_batch):
            is_last = start + self._micro_batch >= len(own)
            with nullcontext() if is_last else accelerator.no_sync(self._shared):
                # Processes average their gradients, however many questions each one had.
                loss = self._loss(own[start : start + self._micro_batch]) / len(examples)
                torch.autograd.backward(loss * processes)
            total += loss.detach()
        mean = accelerator.reduce(total, "sum").item()
        norm = nn.utils.clip_grad_norm_(self._weights.values(), _LARGEST_GRADIENT)
        if not math.isfinite(mean + norm.item()):
            raise SceneBenchError(
                f"Training diverged at step {number + 1}. Start again with --overwrite, and a "
                "lower --learning-rate and --fusion-learning-rate."
            )
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * rate_at(number, self._settings.steps or 1)
        self._optimizer.step()
        self._optimizer.zero_grad()
        fusion = self._network.fusion
        self.history.append((mean, fusion.openness() if fusion else 0.0))

    def _loss(self, examples: Sequence[Example]) -> Tensor:
        """Sum each question's mean loss over its reply, so that long replies weigh no more."""
        rows, replies, seen, context = [], [], [], self._checkpoint.context or math.inf
        for example in examples:
            image_features = self._features.image_features(example.media)
            asked = Message("user", (*[_PICTURE] * len(image_features), example.prompt))
            replies.append(self._reply_ids(example.reply))
            rows.append(self._batcher.prompt_ids([asked], image_features) + replies[-1][:-1])
            seen += image_features
            if len(rows[-1]) > context:
                raise SceneBenchError(
                    f"Question {example.id} has {len(rows[-1]):,} tokens, and the model takes "
                    f"{context:,}. Give fewer --frames, or a smaller --image-side."
                )
        batch, device = self._batcher.batch(rows, seen), self._accelerator.device
        predicts = torch.zeros(batch.inputs["input_ids"].shape, dtype=torch.bool)
        for places, row, reply in zip(predicts, rows, replies, strict=True):
            places[len(row) - len(reply) : len(row)] = True
        with torch.autocast(device.type, torch.bfloat16, self._settings.precision == "bf16"):
            logits = self._shared(batch, logits_to_keep=predicts.to(device))
        targets = torch.tensor([token for reply in replies for token in reply], device=device)
        shares = torch.tensor([1 / len(reply) for reply in replies for _ in reply], device=device)
        return functional.cross_entropy(logits.float(), targets, reduction="none") @ shares

    def save(self, path: Path) -> None:
        """All that the next step depends on, in one file."""
        tensors = {"history": torch.tensor(self.history, dtype=torch.float64)}
        for name, weight in self._weights.items():
            state = {"weight": weight.detach(), **self._optimizer.state.get(weight, {})}
            tensors |= {f"{name}/{part}": tensor for part, tensor in state.items()}
        with atomic_path(path) as partial:
            save_file(tensors, partial)

    def restore(self, path: Path) -> None:
        tensors = read_tensors([path])
        self.history = [(loss, gates) for loss, gates in tensors.pop("history").tolist()]
        for key, tensor in tensors.items():
            name, part = key.split("/")
            weight = self._weights[name]
            if part == "weight":
                weight.data.copy_(tensor)
            else:
                self._optimizer.state[weight][part] = tensor.to(weight.device, copy=True)

    def merged(self) -> Any:
        """Return the VLM with nothing of peft left in it. Training cannot go on afterwards."""
        vlm = self._checkpoint.network if self._lora is None else self._lora.merge_and_unload()
        return vlm.to(torch.bfloat16) if self._settings.precision == "bf16" else vlm


def rate_at(step: int, steps: int) -> float:
    """Return the share of the peak learning rate: a straight rise, and then half a cosine."""
    rise = math.ceil(_WARM_UP * steps)
    if step < rise:
        return (step + 1) / rise
    return (1 + math.cos(math.pi * (step - rise) / (steps - rise))) / 2


def _with_lora(vlm: Any, rank: int) -> Any:
    """Add LoRA to the VLM in place, and return the wrapper that can merge it."""
    inside = set(vlm.get_decoder().layers.modules())
    names = [n for n, part in vlm.named_modules() if part in inside and isinstance(part, nn.Linear)]
    pattern = "|".join(names)  # a list would be matched by its ends, and so in the vision tower too
    return peft.get_peft_model(
        vlm, peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=pattern)
    )


def _optimizer(weights: dict[str, nn.Parameter], settings: TuningSettings) -> torch.optim.AdamW:
    rate = settings.learning_rate
    if rate is None:
        rate = _LEARNING_RATES[settings.tune]
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in weights.items():
        peak = settings.fusion_learning_rate if name.startswith("fusion.") else rate
        groups.setdefault((peak, _WEIGHT_DECAY * (weight.ndim > 1)), []).append(weight)
    return torch.optim.AdamW(
        [
            {"params": own, "peak": peak, "weight_decay": decay}
            for (peak, decay), own in groups.items()
        ],
        fused=True,
    )
