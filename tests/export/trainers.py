"""Running a dataset card's own commands, with a very small Qwen3-VL."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

_HIDDEN = "import sys; sys.modules['kernels'] = None"  # ours is too new for an older transformers
_CHAT = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
_VISION = {
    "image_token_id": "<|image_pad|>",
    "video_token_id": "<|video_pad|>",
    "vision_start_token_id": "<|vision_start|>",
    "vision_end_token_id": "<|vision_end|>",
}


def run_card(folder, tool, more="", env=None, **names):
    """Run the card's shell block, with `names` filled in and `more` flags. Returns its output.

    The tools pin versions against each other, so each installs in a layer over this environment.
    """
    [block] = re.findall(r"```sh\n(.*?)\n```", (folder / "README.md").read_text(), re.DOTALL)
    block = re.sub(r"  # .*", "", block)
    for name, value in names.items():
        assert name in block
        block = block.replace(name, str(value))
    layer = Path(sys.prefix, "layers", tool)
    if not layer.exists():
        venv.create(layer, symlinks=True)
        below = (f"{path}\n" for path in sys.path if path.endswith("site-packages"))
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": layer}))
        (packages / "below.pth").write_text("".join(below) + _HIDDEN)
    path = os.pathsep.join([str(layer / "bin"), f"{sys.prefix}/bin", os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", f'pip() {{ python -m pip "$@"; }}\n{block} {more}'],
        cwd=folder,
        env=os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1"} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    (folder.parent / "output.log").write_text(done.stdout)
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


def tiny_qwen3_vl(folder, texts):
    """Random weights, with the real model's patches, special tokens and chat template."""
    words = Tokenizer(models.BPE())
    words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words.decoder = decoders.ByteLevel()
    special, alphabet = [*_CHAT, *_VISION.values()], pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet)
    words.train_from_iterator(texts, trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        extra_special_tokens=special[1:],
        model_input_names=["input_ids", "attention_mask"],
    )
    ends = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    text = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 16}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 2, "vocab_size": len(tokenizer)}
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    config = transformers.Qwen3VLConfig(
        text_config=text | ends | {"rope_parameters": rope},
        vision_config=vision | {"out_hidden_size": 32, "deepstack_visual_indexes": [0]},
        **{name: tokenizer.convert_tokens_to_ids(token) for name, token in _VISION.items()},
    )
    torch.manual_seed(0)
    transformers.Qwen3VLForConditionalGeneration(config).save_pretrained(folder)
    template = distribution("trl").locate_file("trl/chat_templates/qwen3_vl.jinja").read_text()
    images = transformers.Qwen2VLImageProcessor(patch_size=16)
    transformers.Qwen3VLProcessor(
        images, tokenizer, transformers.Qwen3VLVideoProcessor(), chat_template=template
    ).save_pretrained(folder)
    return folder
