"""The network, against the plain VLM and against a slow twin of its formulas."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from scenebench.core.errors import SceneBenchError
from scenebench.models.checkpoints import load_checkpoint
from scenebench.models.geothinker.card import Card, geometry_named, read_card, write_card
from scenebench.models.geothinker.inputs import Batcher, FrozenEncoders
from scenebench.models.geothinker.network import Fusion, GeoThinker
from scenebench.models.geothinker.weights import load_parts
from scenebench.models.interface import Message, decode, encode
from scenebench.models.providers import open_model
from scenebench.models.settings import ModelSettings
from tests.models import fusion_twin as twin
from tests.tiny_models import FAMILIES, tiny_encoder, tiny_vlm

SAMPLES = Path(__file__).parents[1] / "samples/1/geothinker"


def noise(*sizes):
    rng = np.random.default_rng(0)
    return [encode(rng.integers(0, 255, (*size, 3), np.uint8)) for size in sizes]


PICTURES = noise((48, 64), (48, 64), (64, 32))


class Wrapped:
    """A VLM with new fusion layers, and one question about some pictures."""

    def __init__(self, name, geometry, pictures=PICTURES, side=64):
        self.checkpoint = load_checkpoint(name.removeprefix("hf/"), "cpu", torch.float32)
        self.vlm, self.batcher = self.checkpoint.network, Batcher(self.checkpoint)
        self.image_features = FrozenEncoders(self.checkpoint, Card(geometry, side)).look(pictures)
        self.ids = self.batcher.prompt_ids(
            [Message("user", (*pictures, "Far?"))], self.image_features
        )
        self.plain_inputs = plain_inputs(self.checkpoint.processor, pictures)
        torch.manual_seed(0)
        self.fusion = Fusion(
            self.vlm.config.get_text_config(), self.image_features[0].geometry.shape[-1]
        )
        self.network = GeoThinker(self.vlm, self.fusion)

    def batch(self, image_features=None):
        return self.batcher.batch([self.ids], image_features or self.image_features)

    def open_gates(self):
        for block in self.fusion.layers.values():
            block.gate.data.fill_(1.0)


def plain_inputs(processor, pictures):
    content = [{"type": "image", "image": decode(picture)} for picture in pictures]
    turn = {"role": "user", "content": [*content, {"type": "text", "text": "Far?"}]}
    options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
    return processor.apply_chat_template([turn], add_generation_prompt=True, **options)


def generated(generate, *arguments, **options):
    """The logits of five greedy steps."""
    steps = dict.fromkeys(("min_new_tokens", "max_new_tokens"), 5)
    asked = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    return torch.cat(generate(*arguments, **steps, **asked, **options).logits)


@pytest.fixture(scope="module", params=[*FAMILIES, "qwen2_vl"])
def names(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return tiny_vlm(folder / "vlm", request.param), tiny_encoder(folder / "encoder")


@pytest.fixture
def vggt(monkeypatch):
    monkeypatch.setitem(sys.modules, "vggt.models.aggregator", twin)
    torch.manual_seed(2)
    return twin.Aggregator()


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def check_equal_to_base(model):
    assert model.ids == model.plain_inputs["input_ids"][0].tolist()
    plain = model.vlm(**model.plain_inputs).logits
    assert_close(model.network(model.batch()), plain, atol=1e-4, rtol=0)
    assert_close(
        generated(model.network.generate, model.batch()),
        generated(model.vlm.generate, **model.plain_inputs),
        atol=1e-4,
        rtol=0,
    )
    return (model.network(model.batch()) - plain).abs().max().item()


def check_cache_changes_nothing(model):
    shut = generated(model.network.generate, model.batch())
    model.open_gates()
    cached = generated(model.network.generate, model.batch())
    uncached = generated(model.network.generate, model.batch(), use_cache=False)
    assert_close(cached, uncached, atol=1e-3, rtol=0)
    assert (cached - shut).abs().amax(dim=1).min() > 0.01


def test_a_new_model_equals_its_base(names):
    model = Wrapped(*names)
    assert list(model.fusion.layers) == ["0", "1", "2"]
    check_equal_to_base(model)


def test_cached_and_uncached_generation_agree(names):
    check_cache_changes_nothing(Wrapped(*names))


@pytest.mark.real_model
def test_smolvlm_with_dinov2_equals_its_base_and_generates_with_the_cache():
    names = "hf/HuggingFaceTB/SmolVLM-256M-Instruct", "hf/facebook/dinov2-small"
    model = Wrapped(*names, noise((96, 128)), side=128)
    assert check_equal_to_base(model) == 0
    check_cache_changes_nothing(model)


def test_a_frame_attends_to_its_own_geometry_alone(names):
    model, states = Wrapped(*names), []
    model.open_gates()
    first_layer = model.vlm.get_decoder().layers[0]
    first_layer.register_forward_hook(lambda _, __, output: states.append(output[0].clone()))
    model.network(model.batch())
    visual = torch.tensor(model.ids).eq(model.vlm.config.image_token_id).nonzero()[:, 0]
    frames = visual.split([image.grid[0] * image.grid[1] for image in model.image_features])
    for number, places in enumerate(frames):
        image_features = list(model.image_features)
        image_features[number] = replace(
            image_features[number], geometry=-image_features[number].geometry
        )
        model.network(model.batch(image_features))
        assert (states[-1] != states[0]).any(dim=1).nonzero()[:, 0].tolist() == places.tolist()


def test_rows_of_a_batch_do_not_affect_one_another(names):
    model = Wrapped(*names)
    model.open_gates()
    asked = [(), (2, 0), (0, 1, 2)]
    image_features = [[model.image_features[n] for n in own] for own in asked]
    messages = [Message("user", (*(PICTURES[n] for n in own), "<image>?")) for own in asked]
    rows = [
        model.batcher.prompt_ids([m], own) for m, own in zip(messages, image_features, strict=True)
    ]
    together = model.network(model.batcher.batch(rows, [s for own in image_features for s in own]))
    for logits, row, own in zip(together, rows, image_features, strict=True):
        assert_close(logits[: len(row)], model.network(model.batcher.batch([row], own))[0])


def release(folder, family, vggt, **config):
    """A folder as the authors' training saves it. Returns the plain VLM and the added weights."""
    plain = load_checkpoint(tiny_vlm(folder, family).removeprefix("hf/"), "cpu", torch.float32)
    weights = twin.random_weights(32, 4, range(3))
    added = weights | {
        f"geometry_encoder.vggt.aggregator.{k}": v for k, v in vggt.state_dict().items()
    }
    tensors = {key: value.clone() for key, value in plain.network.state_dict().items()}
    for key, tensor in added.items():
        tensors[f"model.{'language_model.' * key.startswith('layers')}{key}"] = tensor
    fields = json.loads((folder / "config.json").read_text())
    if family == "qwen2_5_vl":  # saved by transformers 4.50, which nested nothing
        fields = fields.pop("text_config") | fields
        tensors = {
            key.removeprefix("model.").replace("language_model.", "model."): tensor
            for key, tensor in tensors.items()
        }
    fields |= {
        "architectures": [f"{fields['architectures'][0]}WithVGGT"],
        "use_geometry_encoder": True,
    }
    options = fields.get("text_config", fields)
    options |= {
        **dict.fromkeys(("use_geometry_encoder", "geo_cross_attn", "geo_importance_gate"), True),
        "geometry_encoder_type": "vggt",
        "feature_fusion_method": "zero",
        "geo_inject_version": "v2_flash",
        "depart_smi_token": True,
        "smi_image_num": 2,
        **config,
    }
    (folder / "config.json").write_text(json.dumps(fields))
    (folder / "model.safetensors").unlink()
    shards = {key: f"model-{1 + ('vggt.' in key)}.safetensors" for key in tensors}
    for shard in set(shards.values()):
        save_file({k: v for k, v in tensors.items() if shards[k] == shard}, folder / shard)
    index = {"metadata": {}, "weight_map": shards}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return plain, weights


def vggt_features(vggt, pictures):
    """As the authors take them."""
    rgb = np.array([decode(picture).resize((518, 392)) for picture in pictures])
    layers, start = vggt(torch.from_numpy(rgb).permute(0, 3, 1, 2)[None] / 255)
    return layers[-2][0, :, start:].unflatten(1, (28, 37))


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_the_released_layout_computes_the_authors_formulas(family, vggt, tmp_path):
    plain, weights = release(tmp_path, family, vggt)
    card, pictures = read_card(f"hf/{tmp_path}"), PICTURES[:2]
    checkpoint, fusion = load_parts(str(tmp_path), card, "cpu", torch.float32)
    image_features, batcher = FrozenEncoders(checkpoint, card).look(pictures), Batcher(checkpoint)
    ids = batcher.prompt_ids([Message("user", (*pictures, "Far?"))], image_features)
    logits = GeoThinker(checkpoint.network, fusion)(batcher.batch([ids], image_features))

    inputs = plain_inputs(plain.processor, pictures)
    places = inputs["mm_token_type_ids"][0].nonzero()[:, 0].split(12)
    tokens = [twin.geometry_tokens(weights, own, (3, 4)) for own in vggt_features(vggt, pictures)]
    unfused = plain.network(**inputs).logits
    twin.fuse_into(plain.network, weights, range(3), list(zip(places, tokens, strict=True)))
    assert_close(logits, plain.network(**inputs).logits, atol=1e-4, rtol=0)
    assert (logits - unfused)[0, -1].abs().max() > 0.01


def test_the_released_models_halve_the_grids_of_long_videos(vggt, tmp_path):
    release(tmp_path, "qwen3_vl", vggt)
    card, pictures = read_card(f"hf/{tmp_path}"), noise(*[(72, 96)] * 3)
    encoders = FrozenEncoders(load_parts(str(tmp_path), card, "cpu", torch.float32)[0], card)
    whole, halved = encoders.look(pictures[:2])[0], encoders.look(pictures)[0]
    assert (whole.tokens.shape[:3], halved.tokens.shape[:3]) == ((3, 4, 6), (3, 2, 3))
    assert_close(halved.tokens[2, 1, 0], whole.tokens[2, 2:, :2].mean(dim=(0, 1)))
    assert_close(halved.geometry, twin.bilinear(vggt_features(vggt, pictures)[0], (14, 18)))

    model = open_model(ModelSettings(f"hf/{tmp_path}", max_tokens=2, device="cpu"))
    two, three = (model.ask([Message("user", (*pictures[:n], "Far?"))]) for n in (2, 3))
    assert two.input_tokens - three.input_tokens == 2 * (24 + 2) - 3 * (6 + 2)


def test_other_variants_and_broken_folders_are_refused(vggt, tmp_path):
    release(tmp_path / "biased", "qwen3_vl", vggt, geo_spatial_bias=True)
    with pytest.raises(SceneBenchError, match="geo_spatial_bias True"):
        open_model(ModelSettings(f"hf/{tmp_path}/biased"))
    name = tiny_vlm(tmp_path / "ours")
    write_card(tmp_path / "ours", Card("rendered", 64))
    with pytest.raises(SceneBenchError, match="fusion's weights are missing"):
        open_model(ModelSettings(name))
    (tmp_path / "ours/fusion.safetensors").write_bytes(b"cut short")
    with pytest.raises(SceneBenchError, match=r"fusion\.safetensors: is missing or damaged"):
        open_model(ModelSettings(name))


def test_vggt_loads_from_a_folder_or_a_file(vggt, tmp_path, monkeypatch):
    tensors = {f"aggregator.{key}": tensor for key, tensor in vggt.state_dict().items()}
    tensors["camera_head.weight"] = torch.ones(1)
    (tmp_path / "hub").mkdir()
    save_file(tensors, tmp_path / "hub/model.safetensors")
    (tmp_path / "hub/config.json").write_text('{"embed_dim": 1024}')
    torch.save(tensors, tmp_path / "model.pt")
    checkpoint = load_checkpoint(tiny_vlm(tmp_path / "vlm")[3:], "cpu", torch.float32)

    def look(source):
        encoders = FrozenEncoders(checkpoint, Card(geometry_named(source), 64))
        return torch.stack([image.geometry for image in encoders.look(PICTURES[:2])])

    for source in (f"hf/{tmp_path}/hub", str(tmp_path / "model.pt")):
        assert_close(look(source), vggt_features(vggt, PICTURES[:2]))
    torch.save({"aggregator.weight": Path()}, tmp_path / "model.pt")
    with pytest.raises(SceneBenchError, match="holds more than tensors"):
        look(str(tmp_path / "model.pt"))
    monkeypatch.setitem(sys.modules, "vggt.models.aggregator", None)
    with pytest.raises(SceneBenchError, match="facebookresearch/vggt"):
        look(f"hf/{tmp_path}/hub")


def test_a_checkpoint_of_the_first_format_is_read():
    card = read_card(f"hf/{SAMPLES}")
    assert (card.geometry, card.image_side, card.halve_above) == ("rendered", 512, None)
    assert (card.scenes, card.extra) == (("flat-7", "厨房"), {"licence": "CC0"})
    tensors = load_file(SAMPLES / "fusion.safetensors")
    config = type("Config", (), {"hidden_size": 4, "num_attention_heads": 2, "rms_norm_eps": 1e-6})
    config.num_hidden_layers = 2
    fusion = Fusion(config, 2, [1], 3)
    fusion.load_state_dict(tensors)
    assert fusion.openness() == pytest.approx(np.tanh(0.5))
