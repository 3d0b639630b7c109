"""Loading chat models and frozen vision encoders with transformers."""

import inspect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError, safe_open

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Float32, UInt8
from scenebench.models.hub import local_folder, weights_version


@dataclass(frozen=True, eq=False)
class Checkpoint:
    network: Any  # with transformers' `generate`
    processor: Any  # for a model of text alone, its tokenizer
    version: str  # changes when the weights do

    @property
    def sees(self) -> bool:
        return hasattr(self.processor, "image_processor")

    @property
    def tokenizer(self) -> Any:
        return getattr(self.processor, "tokenizer", self.processor)

    @property
    def end_tokens(self) -> list[int]:
        ends = self.network.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id]
        return [token for token in dict.fromkeys(ends) if token is not None]

    @property
    def context(self) -> int | None:
        """The most tokens that it takes, if it says."""
        return getattr(self.network.config.get_text_config(), "max_position_embeddings", None)


def load_checkpoint(
    name: str, device: str = "auto", dtype: torch.dtype | None = None
) -> Checkpoint:
    """A chat model, with or without vision. `auto` spreads it over the GPUs, if there are any."""
    source, device = str(local_folder(name) or name), usable_device(device)
    # Half precision is emulated on most CPUs, which is many times slower than float32.
    if dtype is None and device == "cpu" and not has_bfloat16(torch.device(device)):
        dtype = torch.float32
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        classes: Any = transformers.AutoModelForCausalLM, transformers.AutoTokenizer
        if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            classes = transformers.AutoModelForImageTextToText, processor_class(config)
        processor = classes[1].from_pretrained(source, trust_remote_code=False)
        network = classes[0].from_pretrained(source, dtype=dtype or "auto", device_map=device)
    except torch.OutOfMemoryError as error:
        raise SceneBenchError(f"hf/{name}: does not fit on {device}. Use a smaller one.") from error
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise unloadable(name, error, "a chat model") from error
    if not processor.chat_template:
        raise SceneBenchError(f"hf/{name}: has no chat template. Use an instruction-tuned model.")
    return Checkpoint(network.eval(), processor, weights_version(name))


def processor_class(config: Any) -> Any:
    """Return the processor's class. Qwen's is stripped of video, which needs torchvision."""
    if not config.model_type.startswith("qwen") or transformers.is_torchvision_available():
        return transformers.AutoProcessor
    whole: Any = transformers.PROCESSOR_MAPPING[type(config)]
    kept = [part for part in whole.get_attributes() if part != "video_processor"]
    return type(whole.__name__, (whole,), {"get_attributes": staticmethod(lambda: kept)})


def unloadable(name: str, error: Exception, wanted: str) -> SceneBenchError:
    cause = " ".join(str(error).split())[:300].rstrip(".")
    return SceneBenchError(
        f"hf/{name}: cannot be loaded ({cause}). Give {wanted}'s hub id or folder."
    )


def read_tensors(files: Iterable[Path], pattern: str = ".*") -> dict[str, torch.Tensor]:
    """Read the tensors whose names hold the pattern, each under the part that matches."""
    tensors = {}
    for path in files:
        try:
            with safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118
                    if match := re.search(pattern, key):
                        tensors[match[0]] = file.get_tensor(key)
        except (OSError, SafetensorError) as error:
            raise SceneBenchError(
                f"{path}: is missing or damaged ({error}). Copy it again, or delete it and rerun."
            ) from error
    return tensors


def bound_pictures(checkpoint: Checkpoint, side: int) -> None:
    """Stop a processor from enlarging and tiling pictures, as SmolVLM's does into 17 tiles."""
    processor, config = checkpoint.processor, checkpoint.network.config
    images = processor.image_processor
    for switch in ("do_image_splitting", "crop_to_patches", "do_pan_and_scan"):
        if getattr(images, switch, False):
            setattr(images, switch, False)
    if config.model_type in ("idefics3", "smolvlm"):
        # Their encoder takes a tile of any whole number of tokens a side.
        token_side = config.vision_config.patch_size * config.scale_factor
        tokens = max(1, min(side, config.vision_config.image_size) // token_side)
        images.size.longest_edge = images.max_image_size["longest_edge"] = tokens * token_side
        processor.image_seq_len = tokens**2


def usable_device(device: str) -> str:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    usable = ["cpu"]
    if accelerator is not None:
        numbered = (f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count()))
        usable += [accelerator.type, *numbered]
    if device == "auto":
        return "cpu" if accelerator is None else "auto"
    if device not in usable:
        raise SceneBenchError(f"There is no device {device!r} here. Use {' or '.join(usable)}.")
    return device


def single_device(device: str) -> str:
    """Return one device for a small network, which `auto` should not spread over GPUs."""
    device = usable_device(device)
    return str(torch.accelerator.current_accelerator()) if device == "auto" else device


def has_bfloat16(device: torch.device) -> bool:
    """Return whether a device has instructions for bfloat16. Emulating it is slow."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


class Backbone:
    """A frozen vision encoder: ViT, DINO, CLIP, SigLIP, Swin or convolutional."""

    def __init__(self, name: str, device: str | torch.device) -> None:
        source = str(local_folder(name) or name)
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            scaling, _ = transformers.ImageProcessingMixin.get_image_processor_dict(source)
            network = transformers.AutoModel.from_pretrained(
                source, dtype=torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError, ImportError) as error:
            raise unloadable(name, error, "a vision encoder") from error
        self._network = getattr(network, "vision_model", network).eval().to(device)
        self._mean, self._deviation = (
            torch.tensor(scaling.get(key, 0.5), device=device)
            for key in ("image_mean", "image_std")
        )
        accepted = inspect.signature(self._network.forward).parameters
        if self._network.main_input_name != "pixel_values":
            raise unloadable(name, ValueError("it takes more than pictures"), "a vision encoder")
        self._options = dict.fromkeys({"interpolate_pos_encoding"} & accepted.keys(), True)

    @property
    def stride(self) -> int:
        """Pixels from one token of the last layer to the next. Each further stage doubles it."""
        config = self._network.config
        return getattr(config, "patch_size", 4) * 2 ** (len(getattr(config, "depths", [0])) - 1)

    @torch.no_grad()
    def __call__(self, pictures: UInt8) -> torch.Tensor:
        """Map [B, H, W, 3] to the last layer: [B, N, D], or [B, D, h, w] if convolutional."""
        scaled = torch.from_numpy(pictures).to(self._mean.device) / 255
        pixels = ((scaled - self._mean) / self._deviation).permute(0, 3, 1, 2)
        return self._network(pixel_values=pixels, **self._options).last_hidden_state

    def pooled(self, pictures: UInt8) -> Float32:
        """Map [B, H, W, 3] to [B, D]: the last layer's first token and the mean of the others."""
        states = self(pictures)
        if states.ndim == 4:  # a convolutional map has no summary token
            return np.asarray(states.mean(dim=(2, 3)).cpu())
        return np.asarray(torch.cat([states[:, 0], states[:, 1:].mean(dim=1)], dim=1).cpu())
