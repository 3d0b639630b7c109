"""How much a detector of photographs finds in homes: python -m benchmarks.detection FOLDER

FOLDER holds labelled scenes in metres with +Z up, as `synth --count` writes them. Each room is seen
once, from its freest corner. DETR looks for COCO's classes, and with --any-class OWL-ViT looks for
every label of the scenes. Each keeps the threshold that `label` gives it.
"""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import tyro
from PIL import Image

from scenebench.annotate.detectors import DetectorView, overlaps
from scenebench.annotate.hf_detectors import open_hub_detector
from scenebench.core.cameras import Cameras
from scenebench.core.files import read_json
from scenebench.core.geometry import look_along
from scenebench.core.scene import StoredScene
from scenebench.io.scenes import read_scene
from scenebench.io.vocabulary import read_vocabulary
from scenebench.renderers.backends import open_renderer

CLASSES = (  # COCO's things for indoors, in our words
    "backpack", "bed", "bench", "bicycle", "bottle", "bowl", "cake", "chair", "clock", "cup",
    "dining table", "fork", "handbag", "hot dog", "keyboard", "knife", "laptop", "microwave",
    "mouse", "oven", "potted plant", "refrigerator", "remote control", "scissors", "sink",
    "skateboard", "sofa", "spoon", "suitcase", "teddy bear", "tennis racket", "toaster", "toilet",
    "tv", "umbrella", "vase", "wine glass",
)  # fmt: skip
SAME_BOX, LEAST_PIXELS = 0.5, 400


def views(scene: StoredScene) -> Cameras:
    boxes = [node.box for node in scene.nodes if node.level == "object"]
    eyes, targets = [], []
    for room in (node for node in scene.nodes if node.level == "room"):
        middle = room.outline.mean(axis=0)
        corners = middle + 0.8 * (room.outline - middle) + (0, 0, 1.5)
        eyes.append(corners[np.min([box.distance_to(corners) for box in boxes], axis=0).argmax()])
        targets.append(middle + np.array([0, 0, 0.9]))
    return Cameras.from_fov(look_along(eyes, np.subtract(targets, eyes)), 640, 480, 80)


def main(folder: Path, /, any_class: bool = False, frames: Path | None = None) -> None:
    """With `frames`, the pictures are kept there."""
    vocabulary, counts, kinds = read_vocabulary(), Counter(), set()
    name, classes, paths = "facebook/detr-resnet-50", CLASSES, sorted(folder.glob("*/scene.json"))
    if any_class:
        nodes = (node for path in paths for node in read_json(path)["nodes"])
        name = "google/owlvit-base-patch32"
        classes = sorted({node["label"] for node in nodes if node["level"] == "object"})
    detect = open_hub_detector(name, classes, None, "cpu", vocabulary)
    for path in paths:
        scene = read_scene(path)
        cameras, renderer = views(scene), open_renderer(scene.gaussians, instances=scene.instances)
        for index, frame in enumerate(renderer.render(cameras, depth=True, ids=True)):
            found = detect(DetectorView(frame.rgb, frame.depth, cameras[[index]]))
            counts.update(frames=1, detections=len(found))
            for node in np.unique(frame.ids[frame.ids >= 0]):
                label, mask = scene.nodes[node].label, frame.ids == node
                x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
                box = np.array([x, y, x + width, y + height])
                hits = [
                    one.label
                    for one in found
                    if vocabulary.is_a(label, one.label)
                    and overlaps(np.array(one.box), box) >= SAME_BOX
                ]
                if mask.sum() >= LEAST_PIXELS and any(vocabulary.is_a(label, c) for c in classes):
                    counts.update(objects=1, found=bool(hits))
                    kinds.update(hits)
            if frames:
                frames.mkdir(exist_ok=True)
                Image.fromarray(frame.rgb).save(frames / f"{scene.name}-{index}.png")
    print(
        f"{counts['frames']} frames, {counts['detections']} detections. Found {counts['found']} of "
        f"{counts['objects']} objects of its classes ({counts['found'] / counts['objects']:.1%}), "
        f"of {len(kinds)} classes."
    )


if __name__ == "__main__":
    tyro.cli(main)
