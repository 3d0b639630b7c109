"""Loading a transformers model from the hub or from a folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache

from scenebench.errors import SceneBenchError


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


def load_checkpoint(name: str, device: str = "auto") -> Checkpoint:
    """A chat model, with or without vision. `auto` spreads it over the GPUs, if there are any."""
    folder = Path(name).expanduser()
    if not folder.is_dir() and (name.startswith((".", "/", "~")) or name.count("/") > 1):
        raise SceneBenchError(f"hf/{name}: there is no folder {folder}. Check the path.")
    source = str(folder) if folder.is_dir() else name
    device = usable_device(device)
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        classes: Any = transformers.AutoModelForCausalLM, transformers.AutoTokenizer
        if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            classes = transformers.AutoModelForImageTextToText, transformers.AutoProcessor
        processor = classes[1].from_pretrained(source, trust_remote_code=False)
        # Half precision is emulated on most CPUs, which is many times slower than float32.
        is_emulated = device == "cpu" and not _cpu_has_bfloat16()
        dtype = torch.float32 if is_emulated else "auto"
        network = classes[0].from_pretrained(source, dtype=dtype, device_map=device)
    except torch.OutOfMemoryError as error:
        raise SceneBenchError(f"hf/{name}: does not fit on {device}. Use a smaller one.") from error
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise SceneBenchError(
            f"hf/{name}: cannot be loaded ({cause}). Give a chat model's hub id or folder."
        ) from error
    if not processor.chat_template:
        raise SceneBenchError(f"hf/{name}: has no chat template. Use an instruction-tuned model.")
    version = _folder_version(folder) if folder.is_dir() else _hub_commit(name)
    return Checkpoint(network.eval(), processor, version)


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


def _cpu_has_bfloat16() -> bool:
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def _folder_version(folder: Path) -> str:
    files = sorted(filter(Path.is_file, folder.iterdir()))
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]


def _hub_commit(name: str) -> str:
    return Path(str(try_to_load_from_cache(name, "config.json"))).parent.name
