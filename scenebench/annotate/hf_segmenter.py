"""Masks from SAM 2: of what a detector has boxed, and of whatever else stands in a room."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from torch.nn.functional import interpolate

from scenebench.annotate.detectors import UNNAMED, Detection, DetectorView, overlaps
from scenebench.annotate.hf_detectors import half_precision, load_network, loading
from scenebench.core.cameras import unproject
from scenebench.core.geometry import Bool, Float32, Int64

_REMEDY = "Give a SAM 2 model, such as --segmenter hf/facebook/sam2.1-hiera-tiny."
_SIDE = 512  # half its usual side: views are no larger, and it takes a quarter of the time
_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

_MOST_BOXES, _POINTS_ON_THINGS, _POINTS_ON_STRUCTURE = 18, 18, 6
_SAME_BOX = 0.65
_CONTRAST = 22  # from the walls or floor around, in OpenCV's 8-bit Lab
_POINTS_APART = 0.11  # as a share of their distance from the camera
_LEAST_QUALITY = 0.6  # SAM's own estimate of a mask's IoU
_SAME_MASK = 0.88
_LEAST_PIXELS = 150


class Segmenter:
    def __init__(self, name: str, device: str) -> None:
        with loading(name, _REMEDY) as source:
            kind = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
            if not kind.model_type.startswith("sam2"):
                raise ValueError(f"{kind.model_type} is not SAM 2")
            config: Any = transformers.Sam2Config.from_pretrained(source)
            config.prompt_encoder_config.image_size = _SIDE
            config.vision_config.backbone_feature_sizes = [[_SIDE // n] * 2 for n in (4, 8, 16)]
            self._network = load_network(transformers.Sam2Model, source, config, device)

    def boxes(self, view: DetectorView, detections: Sequence[Detection]) -> list[Detection]:
        """Return the detections with masks."""
        return self._segment(view, detections, np.empty((0, 2), np.int64))

    def everything(self, view: DetectorView, detections: Sequence[Detection]) -> list[Detection]:
        """Return the best detections with masks, and then unnamed masks of the view's things."""
        found = self._segment(view, _best_boxes(detections), _prompt_points(view))
        return [one for one in found if np.asarray(one.mask).sum() >= _LEAST_PIXELS]

    @torch.inference_mode()
    def _segment(
        self, view: DetectorView, detections: Sequence[Detection], points: Int64
    ) -> list[Detection]:
        if not (detections or len(points)):
            return []
        # SAM 2's own processor needs torchvision to do this.
        pixels = ((torch.tensor(view.rgb) / 255 - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
        pixels = interpolate(pixels, (_SIDE, _SIDE), mode="bilinear", antialias=True)
        with half_precision(self._network):
            embeddings = self._network.get_image_embeddings(pixels.to(self._network.device))
        shrink = _SIDE / torch.tensor(view.depth.shape[::-1])

        found, logits = [], torch.empty(0, _SIDE // 4, _SIDE // 4)
        if detections:
            boxes = torch.tensor([[one.box for one in detections]]) * shrink.repeat(2)
            logits, _ = self._decode(embeddings, "input_boxes", boxes, each=1)
            masks = (_enlarged(one, view) for one in logits.numpy())
            found = [replace(one, mask=mask) for one, mask in zip(detections, masks, strict=True)]
        if len(points):
            prompts = (torch.tensor(points + 0.5).float() * shrink)[None, :, None]
            more, qualities = self._decode(embeddings, "input_points", prompts, each=3)
            for index in _new_masks(logits > 0, more > 0, qualities):
                mask = _enlarged(more[index].numpy(), view)
                left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
                box = (left, top, left + width, top + height)
                found.append(Detection(UNNAMED, round(float(qualities[index]), 3), box, mask))
        return found

    def _decode(
        self, embeddings: Any, kind: str, prompts: torch.Tensor, each: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits, [M, h, w], and qualities, [M], of `each` masks for every prompt."""
        given = {kind: prompts.to(self._network.device)}
        with half_precision(self._network):
            outputs = self._network(image_embeddings=embeddings, multimask_output=each > 1, **given)
        logits, qualities = outputs.pred_masks[0].flatten(0, 1), outputs.iou_scores.flatten()
        return logits.float().cpu(), qualities.float().cpu()


def _enlarged(logits: Float32, view: DetectorView) -> Bool:
    return cv2.resize(logits, view.depth.shape[::-1], interpolation=cv2.INTER_LINEAR) > 0


def _best_boxes(detections: Sequence[Detection]) -> list[Detection]:
    """Return the best detection of each place, whatever the others there are called."""
    kept: list[Detection] = []
    for one in sorted(detections, key=lambda one: -one.score):
        rivals = np.reshape([other.box for other in kept], (-1, 4))
        if len(kept) < _MOST_BOXES and all(overlaps(np.array(one.box), rivals) < _SAME_BOX):
            kept.append(one)
    return kept


def _prompt_points(view: DetectorView) -> Int64:
    """Return pixels, [P, 2], on the view's things, and on what stands out from a wall or floor."""
    if view.things is None:
        return np.empty((0, 2), np.int64)
    colors = cv2.cvtColor(view.rgb, cv2.COLOR_RGB2Lab)
    around = cv2.medianBlur(colors, min(255, len(colors) // 2 | 1))
    stands_out = np.linalg.norm(colors.astype(np.float32) - around, axis=2) > _CONTRAST
    on_things = _spread_over(view.things, view, _POINTS_ON_THINGS)
    return np.r_[on_things, _spread_over(stands_out & ~view.things, view, _POINTS_ON_STRUCTURE)]


def _spread_over(region: Bool, view: DetectorView, most: int) -> Int64:
    """Return pixels, [P, 2], that are well inside a region, and far from each other in 3D."""
    inner = cv2.erode(region.astype(np.uint8), np.ones((7, 7), np.uint8))
    rows, columns = 4 * np.argwhere(inner[::4, ::4] * view.depth[::4, ::4] > 0).T
    pixels, depth = np.c_[columns, rows], view.depth[rows, columns]
    if not len(pixels):
        return pixels
    points = unproject(view.camera.projections[0], pixels + 0.5, depth)
    gaps, chosen = np.full(len(pixels), np.inf), [len(pixels) // 2]
    while len(chosen) < most:
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1) / depth)
        if gaps.max() < _POINTS_APART:
            break
        chosen.append(int(gaps.argmax()))
    return pixels[chosen]


def _new_masks(earlier: torch.Tensor, masks: torch.Tensor, qualities: torch.Tensor) -> list[int]:
    """Return the good masks that repeat neither an earlier mask nor a better one."""
    both = torch.cat([earlier, masks]).flatten(1).float()
    shared, sizes = both @ both.T, both.sum(dim=1)
    is_same = shared > _SAME_MASK * (sizes[:, None] + sizes - shared)
    kept = list(range(len(earlier)))
    for index in qualities.argsort(descending=True, stable=True).tolist():
        if qualities[index] >= _LEAST_QUALITY and not is_same[len(earlier) + index, kept].any():
            kept.append(len(earlier) + index)
    return [index - len(earlier) for index in kept[len(earlier) :]]
