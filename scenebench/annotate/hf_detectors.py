"""Detectors from transformers, loaded without torchvision."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from scenebench.annotate.detectors import Detection, Detector, DetectorView
from scenebench.core.errors import SceneBenchError
from scenebench.core.vocabulary import Vocabulary
from scenebench.models.checkpoints import has_bfloat16, single_device
from scenebench.models.hub import local_folder

_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}

logger = logging.getLogger(__name__)

_REMEDY = "Give a detector's hub id or folder, such as --detector hf/facebook/detr-resnet-50."
# Scores are not comparable between families.
_THRESHOLDS = {"detr": 0.9, "yolos": 0.9, "owlvit": 0.3, "owlv2": 0.3}
_OTHER_THRESHOLD = 0.5
_PROPOSING = 4 / 15  # of the threshold, where a box is only a prompt and a vote


@contextmanager
def loading(name: str, remedy: str) -> Iterator[str]:
    """Yield the hub id or folder to load from, and turn a failure into one line."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(logging.ERROR)
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield str(local_folder(name) or name)
    except (OSError, ValueError, ImportError, SafetensorError, torch.OutOfMemoryError) as error:
        cause = " ".join(str(error).split()).split(". ")[0][:200].rstrip(".")
        raise SceneBenchError(f"hf/{name}: cannot be loaded ({cause}). {remedy}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_network(auto_class: Any, source: str, config: Any, device: str) -> Any:
    renames = _replace_timm_backbone(config)
    network, report = auto_class.from_pretrained(
        source, config=config, dtype=torch.float32, key_mapping=renames, output_loading_info=True
    )
    if report["missing_keys"]:  # which transformers would fill with random numbers
        raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    return network.to(single_device(device)).eval()


def half_precision(network: Any) -> torch.autocast:
    """Return a context that computes in bfloat16, where the device has instructions for that."""
    return torch.autocast(network.device.type, torch.bfloat16, has_bfloat16(network.device))


def store_in_half_precision(network: Any, part: torch.nn.Module) -> None:
    """For a part that only runs in `half_precision`, which would cast its weights at each call."""
    if has_bfloat16(network.device):
        for layer in (layer for layer in part.modules() if isinstance(layer, torch.nn.Linear)):
            layer.bfloat16()


def _replace_timm_backbone(config: Any) -> dict[str, str] | None:
    """Ask for transformers' own ResNet where DETR names timm's; return how to rename weights."""
    backbone = getattr(config, "backbone_config", None)
    depths = _RESNET_DEPTHS.get(getattr(backbone, "backbone", ""))
    if depths is None or getattr(config, "dilation", False):
        return None
    stages = list(config.backbone_config.out_indices)
    config.backbone_config = transformers.ResNetConfig.from_dict(
        {"depths": depths, "out_indices": stages}
    )
    renames = {}
    for kind, new, shortcut in (("conv", "convolution", 0), ("bn", "normalization", 1)):
        renames[rf"\.model\.{kind}1\."] = f".model.embedder.embedder.{new}."
        for stage in range(4):
            old, block = rf"\.layer{stage + 1}\.(\d+)", rf".encoder.stages.{stage}.layers.\1"
            renames[rf"{old}\.downsample\.{shortcut}\."] = f"{block}.shortcut.{new}."
            for layer in range(3):
                renames[rf"{old}\.{kind}{layer + 1}\."] = f"{block}.layer.{layer}.{new}."
    return renames


def open_hub_detector(
    name: str,
    classes: Sequence[str],
    threshold: float | None,
    device: str,
    vocabulary: Vocabulary,
    is_proposing: bool = False,
) -> Detector:
    with loading(name, _REMEDY) as source:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        usual = _THRESHOLDS.get(config.model_type, _OTHER_THRESHOLD)
        threshold = threshold or (usual * _PROPOSING if is_proposing else usual)
        if config.model_type in ("owlvit", "owlv2"):
            return _OpenVocabulary(source, config, classes, threshold, device)
        if type(config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
            raise ValueError(f"{config.model_type} is neither OWL nor a detector of fixed classes")
        labels = _labels_among(name, config.id2label, classes, vocabulary)
        return _FixedClasses(source, config, labels, threshold, device)


class _FixedClasses:
    def __init__(
        self, source: str, config: Any, labels: dict[int, str], threshold: float, device: str
    ) -> None:
        self._processor = transformers.AutoImageProcessor.from_pretrained(source)
        self._network = load_network(
            transformers.AutoModelForObjectDetection, source, config, device
        )
        self._labels, self._threshold = labels, threshold

    @torch.inference_mode()
    def __call__(self, view: DetectorView) -> list[Detection]:
        # DETR takes any size, and enlarging a render triples the time without adding detail.
        needs_one_size = not self._processor.size.get("shortest_edge")
        inputs = self._processor(images=view.rgb, do_resize=needs_one_size, return_tensors="pt")
        outputs = self._network(**inputs.to(self._network.device))
        return _detections(self._processor, outputs, view, self._threshold, self._labels)


class _OpenVocabulary:
    def __init__(
        self, source: str, config: Any, classes: Sequence[str], threshold: float, device: str
    ) -> None:
        processor = transformers.AutoProcessor.from_pretrained(source)  # type: ignore[no-untyped-call]
        self._processor = processor.image_processor
        self._network = load_network(
            transformers.AutoModelForZeroShotObjectDetection, source, config, device
        )
        self._labels, self._threshold = dict(enumerate(classes)), threshold
        texts = processor.tokenizer(
            [f"a photo of a {name}" for name in classes],
            padding="max_length",
            truncation=True,
            max_length=config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        # The network's own forward pass would read the classes again with every picture.
        with torch.inference_mode():
            towers = getattr(self._network, config.model_type)
            features = towers.get_text_features(**texts.to(self._network.device))
            self._queries = features.pooler_output[None]
        store_in_half_precision(self._network, towers.vision_model)

    @torch.inference_mode()
    def __call__(self, view: DetectorView) -> list[Detection]:
        network = self._network
        pixels = self._processor(images=view.rgb, return_tensors="pt").pixel_values
        with half_precision(network):
            grid = network.image_embedder(pixels.to(network.device))[0].float()
        patches = grid.flatten(1, 2)
        outputs = SimpleNamespace(
            logits=network.class_predictor(patches, self._queries)[0],
            pred_boxes=network.box_predictor(patches, grid),
        )
        return _detections(self._processor, outputs, view, self._threshold, self._labels)


def _detections(
    processor: Any, outputs: Any, view: DetectorView, threshold: float, labels: dict[int, str]
) -> list[Detection]:
    (found,) = processor.post_process_object_detection(
        outputs, threshold=threshold, target_sizes=[view.rgb.shape[:2]]
    )
    rows = zip(*(found[key].tolist() for key in ("labels", "scores", "boxes")), strict=True)
    return [Detection(labels[i], score, tuple(box)) for i, score, box in rows if i in labels]


def _labels_among(
    name: str, own: dict[int, str], classes: Sequence[str], vocabulary: Vocabulary
) -> dict[int, str]:
    """The detector's classes that were asked for, by name or by a synonym, as they were asked."""
    asked = {vocabulary.category(label): label for label in classes}
    categories = {index: vocabulary.category(label) for index, label in own.items()}
    labels = {index: asked[known] for index, known in categories.items() if known in asked}
    if not labels:
        raise SceneBenchError(
            f"hf/{name}: knows none of the classes, but such as {', '.join([*own.values()][-8:])}. "
            "Name its own with --classes, or use an open-vocabulary detector."
        )
    if unknown := [label for label in asked.values() if label not in labels.values()]:
        logger.info(
            "hf/%s has fixed classes, and cannot find %d of the %d asked for, such as %s.",
            *(name, len(unknown), len(asked), ", ".join(unknown[:4])),
        )
    return labels
