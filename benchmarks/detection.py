"""How much a detector of photographs finds in homes: python -m benchmarks.detection FOLDER ...

Each FOLDER holds labelled scenes in metres with +Z up, as `synth --count` writes them. Each is seen
in 32 frames of its mid tour, or with --corners from the freest corners of its rooms. DETR looks for
COCO's classes, and with --any-class OWL-ViT looks for every label of all the folders. Each keeps
the threshold that `label` gives it.

Folders hold different things, and hide different shares of them. So besides the share of all
objects, it gives one for like with like: objects in plain view, class by class, of the classes that
every folder has enough of.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import tyro
from PIL import Image
from scipy import stats

from scenebench.annotate.detectors import Detector, DetectorView, overlaps
from scenebench.annotate.hf_detectors import open_hub_detector
from scenebench.core.cameras import Cameras
from scenebench.core.files import read_json
from scenebench.core.geometry import look_along
from scenebench.core.scene import StoredScene
from scenebench.io.scenes import read_scene
from scenebench.io.vocabulary import read_vocabulary
from scenebench.renderers.backends import open_renderer
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings

CLASSES = (  # COCO's things for indoors, in our words
    "backpack", "bed", "bench", "bicycle", "bottle", "bowl", "cake", "chair", "clock", "cup",
    "dining table", "fork", "handbag", "hot dog", "keyboard", "knife", "laptop", "microwave",
    "mouse", "oven", "potted plant", "refrigerator", "remote control", "scissors", "sink",
    "skateboard", "sofa", "spoon", "suitcase", "teddy bear", "tennis racket", "toaster", "toilet",
    "tv", "umbrella", "vase", "wine glass",
)  # fmt: skip
TOUR = TourSettings(heights=("mid",), frames=32)
SAME_BOX, LEAST_PIXELS = 0.5, 400
PLAIN_VIEW = 0.5  # of the pixels that it would have by itself, with none beyond the frame
LEAST_OF_A_CLASS = 8
BOXED_OTHERWISE = "sink"  # COCO's box is of the bowl alone, and ours takes in what it stands on


class Sighting(NamedTuple):
    home: str
    node: int
    kind: str
    is_plain: bool
    is_found: bool


def tour_views(path: Path) -> Cameras:
    with tempfile.TemporaryDirectory() as folder:
        return render_trajectories(path, Path(folder), TOUR, plan_only=True).cameras("mid")


def corner_views(scene: StoredScene, corners: int) -> Cameras:
    boxes = [node.box for node in scene.nodes if node.level == "object"]
    eyes, targets = [], []
    for room in (node for node in scene.nodes if node.level == "room"):
        middle = room.outline.mean(axis=0)
        spots = middle + 0.8 * (room.outline - middle) + (0, 0, 1.5)
        gaps = np.min([box.distance_to(spots) for box in boxes], axis=0)
        eyes += list(spots[np.argsort(-gaps, kind="stable")[:corners]])
        targets += [middle + np.array([0, 0, 0.9])] * corners
    return Cameras.from_fov(look_along(eyes, np.subtract(targets, eyes)), 640, 480, 80)


def is_in_plain_view(scene: StoredScene, node: int, camera: Cameras, pixels: int) -> bool:
    alone = scene.gaussians[np.flatnonzero(scene.instances == node)]
    [frame] = open_renderer(alone).render(camera, depth=True)
    whole = frame.alpha > 0.5
    return whole.sum() == whole[1:-1, 1:-1].sum() and pixels >= PLAIN_VIEW * whole.sum()


def sightings(
    path: Path, detect: Detector, classes: Sequence[str], corners: int, frames: Path | None
) -> Iterator[Sighting]:
    vocabulary, scene = read_vocabulary(), read_scene(path)
    asked = set(map(vocabulary.category, classes))
    cameras = corner_views(scene, corners) if corners else tour_views(path)
    renderer = open_renderer(scene.gaussians, instances=scene.instances)
    for index, frame in enumerate(renderer.render(cameras, depth=True, ids=True)):
        camera, marked = cameras[[index]], frame.rgb.copy()
        found = detect(DetectorView(frame.rgb, frame.depth, camera))
        for node, pixels in zip(*np.unique(frame.ids, return_counts=True), strict=True):
            label = scene.nodes[node].label
            kind = next((k for k in vocabulary.lineage(label) if k in asked), None)
            if node < 0 or pixels < LEAST_PIXELS or not kind:
                continue
            x, y, width, height = cv2.boundingRect((frame.ids == node).astype(np.uint8))
            box = np.array([x, y, x + width, y + height])
            is_found = any(
                vocabulary.is_a(label, one.label) and overlaps(np.array(one.box), box) >= SAME_BOX
                for one in found
            )
            is_plain = bool(is_in_plain_view(scene, node, camera, pixels))
            yield Sighting(scene.name, int(node), kind, is_plain, is_found)
            color = (0, 200, 0) if is_found else (255, 0, 0) if is_plain else (255, 190, 0)
            cv2.rectangle(marked, (x, y, width, height), color)
        if frames:
            frames.mkdir(parents=True, exist_ok=True)
            Image.fromarray(marked).save(frames / f"{scene.name}-{index}.png")


def like_with_like(seen: Sequence[Sighting], kinds: Sequence[str]) -> str:
    """The mean over classes of the share found, with a 95% interval from resampling homes."""
    homes = sorted({each.home for each in seen})
    counts = np.zeros((len(homes), len(kinds), 2))
    for each in (each for each in seen if each.is_plain and each.kind in kinds):
        counts[homes.index(each.home), kinds.index(each.kind)] += each.is_found, 1
    found, total = counts.sum(axis=0).T
    drawn = counts[np.random.default_rng(0).integers(len(homes), size=(2000, len(homes)))].sum(1)
    shares = np.ma.divide(drawn[..., 0], drawn[..., 1]).mean(axis=1)
    low, high = np.percentile(shares.compressed(), (2.5, 97.5))
    each = ", ".join(f"{k} {f:.0f}/{n:.0f}" for k, f, n in zip(kinds, found, total, strict=True))
    mean = np.mean(found / total)
    return f"{mean:.1%} ({low:.1%} to {high:.1%}) of {total.sum():.0f} objects\n    {each}"


def share_found(seen: Sequence[Sighting]) -> str:
    found = [each.kind for each in seen if each.is_found]
    share = len(found) / max(len(seen), 1)
    return f"{len(found)} of {len(seen)} ({share:.1%}), of {len(set(found))} classes"


def in_any_frame(seen: Sequence[Sighting]) -> list[Sighting]:
    """Return one sighting of each object, which is a found one if there is any."""
    ordered = sorted(seen, key=lambda each: each.is_found)
    return list({(each.home, each.node): each for each in ordered}.values())


def found_a_home(seen: Sequence[Sighting]) -> str:
    homes = {each.home for each in seen}
    counts = [sum(each.is_found for each in seen if each.home == home) for home in homes]
    low, high = stats.t.interval(0.95, len(counts) - 1, np.mean(counts), stats.sem(counts))
    return f"{np.mean(counts):.1f} a home ({low:.1f} to {high:.1f})"


def main(
    folders: tuple[Path, ...],
    /,
    any_class: bool = False,
    corners: int = 0,
    frames: Path | None = None,
) -> None:
    """With `frames`, the pictures are kept: green is found, red missed, amber not in plain view."""
    name, classes = "facebook/detr-resnet-50", CLASSES
    scenes = {folder: sorted(folder.glob("*/scene.json")) for folder in folders}
    if any_class:
        nodes = (n for paths in scenes.values() for p in paths for n in read_json(p)["nodes"])
        name = "google/owlvit-base-patch32"
        classes = sorted({node["label"] for node in nodes if node["level"] == "object"})
    detect = open_hub_detector(name, classes, None, "cpu", read_vocabulary())
    seen = {
        folder: [
            each
            for path in paths
            for each in sightings(path, detect, classes, corners, frames and frames / folder.name)
        ]
        for folder, paths in scenes.items()
    }
    plain = [[each.kind for each in own if each.is_plain] for own in seen.values()]
    kinds = [
        kind
        for kind in sorted(set(plain[0]))
        if min(own.count(kind) for own in plain) >= LEAST_OF_A_CLASS
        and not read_vocabulary().is_a(kind, BOXED_OTHERWISE)
    ]
    for folder, own in seen.items():
        print(f"{folder}: {len(scenes[folder])} homes")
        objects = in_any_frame(own)
        print(f"  objects, in any frame: {share_found(objects)}; {found_a_home(objects)}")
        print(f"  frame by frame: {share_found(own)}; {found_a_home(own)}")
        print(f"  in plain view: {share_found([e for e in own if e.is_plain])}")
        if kinds:
            print(f"  like with like, in {len(kinds)} classes: {like_with_like(own, kinds)}")


if __name__ == "__main__":
    tyro.cli(main)
