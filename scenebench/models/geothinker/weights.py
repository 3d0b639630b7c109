"""A checkpoint's folder: a whole transformers model, with the fusion's weights beside it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

from scenebench.core.errors import SceneBenchError
from scenebench.models.checkpoints import Checkpoint, load_checkpoint, read_tensors
from scenebench.models.geothinker.card import NONE, Card, write_card
from scenebench.models.geothinker.network import Fusion
from scenebench.models.hub import model_file, weight_files

FUSION_FILE = "fusion.safetensors"
FAMILIES = ("qwen2_vl", "qwen2_5_vl", "qwen3_vl", "idefics3", "smolvlm")

PROCESSOR_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "tokenizer.model", "vocab.json", "merges.txt"),
    *("added_tokens.json", "special_tokens_map.json", "chat_template.json", "chat_template.jinja"),
    *("processor_config.json", "preprocessor_config.json", "video_preprocessor_config.json"),
)
# The authors' names for the parts of a parameter's name, and ours.
_RELEASED_NAMES = {
    "geometry_merger.ln_q": "merger.norm",
    "geometry_merger": "merger",
    "cross_attn.input_layernorm": "visual_norm",
    "cross_attn.vggt_layernorm": "geometry_norm",
    "cross_attn.importance_net": "importance",
    "cross_attn.": "",
}
# Their bias_gate is saved, but belongs to a distance bias that is switched off.
_RELEASED_FUSION = r"geometry_merger\..*|layers\.\d+\.cross_attn\.(?!bias_gate).*"


def load_parts(
    name: str, card: Card | None, device: str, dtype: torch.dtype | None = None
) -> tuple[Checkpoint, Fusion | None]:
    """Load the VLM, and the fusion if its card says that it has one."""
    with _quiet(bool(card and card.is_released)):
        checkpoint = load_checkpoint(name, device, dtype)
    config = checkpoint.network.config
    if config.model_type not in FAMILIES:
        raise SceneBenchError(
            f"hf/{name}: is of the kind {config.model_type}, which GeoThinker cannot wrap. "
            "Use Qwen2-VL, Qwen2.5-VL, Qwen3-VL, SmolVLM or Idefics3."
        )
    if card is None or card.geometry == NONE:
        return checkpoint, None
    if card.is_released:
        # What is saved from it is no longer in that layout.
        config.use_geometry_encoder = config.get_text_config().use_geometry_encoder = False
        found = read_tensors(weight_files(name, ""), _RELEASED_FUSION)
        tensors = {_renamed(key): tensor for key, tensor in found.items()}
    else:
        tensors = read_tensors(filter(None, [model_file(name, FUSION_FILE)]))
    try:
        return checkpoint, _fusion_from(tensors, config.get_text_config())
    except (KeyError, ValueError, RuntimeError) as error:
        raise SceneBenchError(
            f"hf/{name}: the fusion's weights are missing, or are not this model's. "
            "Copy the whole folder again."
        ) from error


def save_parts(folder: Path, vlm: Any, fusion: Fusion | None, card: Card, base: str) -> None:
    """Save a checkpoint. The card goes last, so a folder that has one is whole."""
    vlm.save_pretrained(folder)
    # Copied, since without torchvision a processor is loaded, and would be saved, only in part.
    for file in PROCESSOR_FILES:
        if source := model_file(base, file):
            shutil.copyfile(source, folder / file)
    if fusion is not None:
        save_file(fusion.to(vlm.dtype).state_dict(), folder / FUSION_FILE)
    write_card(folder, card)


def _fusion_from(tensors: dict[str, torch.Tensor], config: Any) -> Fusion:
    layers = {int(key.split(".")[1]) for key in tensors if key.startswith("layers.")}
    if max(layers) >= config.num_hidden_layers:
        raise ValueError("more layers than the model has")
    widths = len(tensors["merger.norm.weight"]), len(tensors["merger.mlp.0.weight"])
    with torch.device("meta"):
        fusion = Fusion(config, widths[0], layers, widths[1])
    fusion.load_state_dict(tensors, assign=True)
    return fusion


def _renamed(key: str) -> str:
    for theirs, ours in _RELEASED_NAMES.items():
        key = key.replace(theirs, ours)
    return key


@contextmanager
def _quiet(is_released: bool) -> Iterator[None]:
    """Stop transformers from listing the authors' added weights as unexpected."""
    logs: Any = transformers.logging
    level = logs.get_verbosity()
    logs.set_verbosity(logs.ERROR if is_released else level)
    try:
        yield
    finally:
        logs.set_verbosity(level)
