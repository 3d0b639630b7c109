"""Tiny networks with random weights, checked against transformers' own way of running them."""

import json
import string
from unittest.mock import patch

import numpy as np
import pytest
import torch
import transformers

from scenebench.annotate import hf_detectors
from scenebench.annotate.aiming import ObjectView
from scenebench.annotate.detectors import DetectorView, open_detector
from scenebench.annotate.hf_detectors import open_hub_detector
from scenebench.annotate.hf_namer import SiglipNamer
from scenebench.annotate.settings import LabelSettings
from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import look_along
from scenebench.io.scenes import read_scene
from scenebench.io.vocabulary import read_vocabulary
from scenebench.renderers.backends import open_renderer

CAMERA = Cameras.from_fov(look_along([-1, -3.5, 0.8], [0.98, 0.2, -0.2]), 640, 480, 75)
NOISE = DetectorView(
    np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8),
    np.ones((48, 64), np.float32),
    CAMERA.resized(64, 48),
)
TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}


@pytest.fixture(autouse=True)
def in_float32(request, monkeypatch):
    """As the references are."""
    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setattr(hf_detectors, "has_bfloat16", lambda _: False)


def opened(folder, classes):
    return open_hub_detector(str(folder), classes, 1e-9, "cpu", read_vocabulary())


def assert_same(detections, expected, names):
    assert detections and [one.label for one in detections] == names
    np.testing.assert_allclose([one.box for one in detections], expected["boxes"], atol=1e-3)
    np.testing.assert_allclose([one.score for one in detections], expected["scores"], atol=1e-5)


@pytest.mark.parametrize("family", ["OwlViT", "Owlv2"])
@torch.inference_mode()
def test_open_vocabulary(tmp_path, family):
    torch.manual_seed(0)
    letters = [letter + end for end in ("", "</w>") for letter in string.ascii_lowercase]
    tokens = ["!", *letters, "<|startoftext|>", "<|endoftext|>"]
    vocab = {token: index for index, token in enumerate(tokens)}
    tokenizer = transformers.CLIPTokenizer(vocab, [], pad_token="!", model_max_length=24)
    tower = TOWER | {"num_attention_heads": 2}
    config = getattr(transformers, f"{family}Config")(
        text_config=tower | {"vocab_size": len(tokens), "max_position_embeddings": 24},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
        projection_dim=16,
    )
    network = getattr(transformers, f"{family}ForObjectDetection")(config).eval()
    for weights in network.parameters():
        weights.normal_(0, 0.3)
    images = getattr(transformers, f"{family}ImageProcessorPil")(size={"height": 32, "width": 32})
    processor = getattr(transformers, f"{family}Processor")(images, tokenizer)
    network.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)

    classes = ["sofa", "floor lamp", "tv"]
    texts = [[f"a photo of a {name}" for name in classes]]
    outputs = network(**processor(images=NOISE.rgb, text=texts, return_tensors="pt"))
    (expected,) = processor.post_process_grounded_object_detection(outputs, 1e-9, [(48, 64)])
    assert_same(
        opened(tmp_path, classes)(NOISE), expected, [classes[i] for i in expected["labels"]]
    )


@torch.inference_mode()
def test_fixed_classes(tmp_path):
    torch.manual_seed(0)
    config = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1]),
        **{f"{half}_layers": 1 for half in ("encoder", "decoder")},
        **{f"{half}_ffn_dim": 16 for half in ("encoder", "decoder")},
        d_model=16,
        num_queries=5,
        id2label={0: "zebra", 1: "couch"},
    )
    network = transformers.DetrForObjectDetection(config).eval()
    network.class_labels_classifier.bias[1] = 3
    processor = transformers.DetrImageProcessorPil()
    network.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)

    outputs = network(**processor(images=NOISE.rgb, do_resize=False, return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(outputs, 1e-9, [(48, 64)])
    assert_same(opened(tmp_path, ["sofa", "lamp"])(NOISE), expected, ["sofa"] * 5)
    assert opened(tmp_path, ["zebra"])(NOISE) == []
    with pytest.raises(SceneBenchError, match=r"knows none of the classes.*zebra, couch"):
        opened(tmp_path, ["lamp"])

    file = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(file | {"decoder_layers": 2}))
    with pytest.raises(SceneBenchError, match="its weights lack"):
        opened(tmp_path, ["sofa"])


@torch.inference_mode()
def test_the_namer_pools_as_siglip_does_and_over_the_object_alone(tmp_path):
    torch.manual_seed(0)
    tower = TOWER | {"num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=tower, vision_config=tower | {"image_size": 32, "patch_size": 8}
    )
    network = transformers.SiglipModel(config).eval()
    network.save_pretrained(tmp_path)
    rgb, corner = NOISE.rgb[:32, :32], np.tri(32, k=-16) > 0
    with patch.object(transformers.AutoTokenizer, "from_pretrained"):
        namer = SiglipNamer(str(tmp_path), "cpu")
    (whole, everywhere), (again, own) = namer.embed_views(
        [ObjectView(NOISE.camera, rgb, mask) for mask in (corner | True, corner)]
    )
    pixels = torch.tensor(rgb).permute(2, 0, 1)[None] / 127.5 - 1
    expected = network.vision_model(pixels).pooler_output[0].numpy()
    for same in (whole, everywhere, again):
        np.testing.assert_allclose(same, expected / np.linalg.norm(expected), atol=1e-5)
    assert abs(own - whole).max() > 0.01


def test_a_model_of_another_kind(tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(SceneBenchError, match=r"bert is neither .* hf/facebook/detr-resnet-50"):
        opened(tmp_path, ["sofa"])
    settings = LabelSettings("tests.annotate.paint:detect", segmenter=f"hf/{tmp_path}")
    with pytest.raises(SceneBenchError, match="bert is not SAM 2"):
        open_detector(settings, read_vocabulary())


@pytest.mark.real_model
@pytest.mark.parametrize("name", [LabelSettings.detector, "hf/facebook/detr-resnet-50"])
def test_real_detectors_find_the_flats_sofa(samples, name):
    gaussians = read_scene(samples / "splats" / "flat").gaussians
    (frame,) = open_renderer(gaussians).render(CAMERA, depth=True)
    settings = LabelSettings(name, segmenter="hf/facebook/sam2.1-hiera-tiny", namer="none")
    found = open_detector(settings, read_vocabulary())(DetectorView(frame.rgb, frame.depth, CAMERA))
    sofa = next(one for one in found if one.label == "sofa")
    left, top, right, bottom = map(round, sofa.box)
    within = sofa.mask[top:bottom, left:right]
    assert 0.3 < within.mean() < 0.95 and within.sum() > 0.9 * sofa.mask.sum()
    assert np.median(frame.rgb[sofa.mask]) > 170  # it is white
