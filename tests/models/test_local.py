"""Local models. One with random weights can write JSON only if it is really constrained."""

import json
import os

import numpy as np
import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.models.interface import Message, encode, object_schema
from scenebench.models.providers import open_model
from scenebench.models.settings import ModelSettings
from tests.models.services import HELLO, PICTURE

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The settings of a one-layer model whose tokens are bytes."""
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({letter: i for i, letter in enumerate(letters)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise, eos_token="<end>", chat_template=TEMPLATE
    )
    config = transformers.LlamaConfig(
        vocab_size=320,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=200,
        eos_token_id=tokenizer.eos_token_id,
    )
    transformers.set_seed(0)
    folder = tmp_path_factory.mktemp("tiny")
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return lambda **settings: ModelSettings(f"hf/{folder}", **{"device": "cpu"} | settings)


def test_a_schema_is_enforced(tiny):
    model = open_model(tiny(temperature=1.0))
    schema = object_schema(
        side={"enum": ["left", "right"]},
        count={"type": "integer", "minimum": 3, "maximum": 40},
        why={"type": "string", "maxLength": 5},
    )
    sides = set()
    for number in range(8):
        completion = model.ask([Message("user", (str(number),))], schema=schema)
        reply = json.loads(completion.text)
        assert completion.outcome == "ok" and 3 <= reply["count"] <= 40 and len(reply["why"]) <= 5
        sides.add(reply["side"])
    assert sides == {"left", "right"}


def test_tokens_are_counted_and_a_cut_reply_is_truncated(tiny):
    model = open_model(tiny(max_tokens=4))
    completion = model.ask(HELLO)
    assert (completion.outcome, completion.output_tokens) == ("truncated", 4)
    assert completion.input_tokens == len("user:Hello") + 1 + len("assistant:")
    continued = model.ask([*HELLO, Message("assistant", ("Hi",))])
    assert continued.input_tokens == completion.input_tokens + len("Hi")
    assert model.ask([Message("user", ("x" * 300,))]).outcome == "failed"
    with pytest.raises(SceneBenchError, match="takes no pictures"):
        model.ask([Message("user", (PICTURE,))])


def test_sampling_depends_on_the_seed_and_not_on_earlier_calls(tiny):
    one, two = (open_model(tiny(temperature=1.0, max_tokens=12, seed=seed)) for seed in (1, 2))
    assert one.ask(HELLO).text == one.ask(HELLO).text != two.ask(HELLO).text


def test_new_weights_in_the_same_folder_miss_the_cache(tiny, tmp_path):
    settings = tiny(max_tokens=2, cache=tmp_path)
    assert [open_model(settings).ask(HELLO).cached for _ in range(2)] == [False, True]
    os.utime(f"{settings.model.removeprefix('hf/')}/model.safetensors", (0, 0))
    assert not open_model(settings).ask(HELLO).cached


def test_mistakes(tiny, tmp_path):
    for settings, message in [
        (ModelSettings(f"hf/{tmp_path}/absent"), "no folder"),
        (ModelSettings(f"hf/{tmp_path}"), "cannot be loaded"),
        (tiny(device="cuda:99"), "no device"),
    ]:
        with pytest.raises(SceneBenchError, match=message):
            open_model(settings)


@pytest.mark.real_model
def test_smolvlm_sees_colours_and_continues_a_reply():
    name = "hf/HuggingFaceTB/SmolVLM-256M-Instruct"
    model = open_model(ModelSettings(name, image_side=256, max_tokens=20))
    colors = {"red": (220, 0, 0), "blue": (0, 0, 220)}
    for color, rgb in colors.items():
        image = np.full((240, 320, 3), 255, np.uint8)
        image[50:190, 90:230] = rgb
        question = Message("user", (encode(image), "What color is the square?"))
        completion = model.ask([question], schema=object_schema(color={"enum": list(colors)}))
        assert json.loads(completion.text) == {"color": color} and completion.input_tokens < 50
    continued = model.ask([question, Message("assistant", ("The square is",))])
    assert continued.text.startswith(" blue")
