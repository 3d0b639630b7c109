"""What a training row can take from its scene: a worked rationale, and depth, poses and boxes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from scenebench.agents.rationales import rationale
from scenebench.core.cameras import Cameras
from scenebench.core.files import write_json
from scenebench.core.questions import Question
from scenebench.core.results import Progress
from scenebench.core.scene import Scene
from scenebench.export.media import Medium
from scenebench.io.cameras import read_cameras
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR
from scenebench.tours.folder import open_tour

FORMAT = "scenebench.geometry/1"
GEOMETRY_NOTE = (
    "A row's `geometry` names a JSON file for its video, and for each picture with a camera. Each "
    "frame has `K`, `world_to_camera` with OpenCV axes, and `depth`: a 16-bit PNG of millimetres "
    "along the optical axis, 0 where unknown. `boxes` has the objects by id. The world is in "
    "metres, with +Z up."
)
_FARTHEST_MM = 2**16 - 1


def with_rationales(questions: Sequence[Question], media: Mapping[Path, Medium]) -> list[Question]:
    """Add steps to the questions that have none, where they can be worked out."""
    of_video: defaultdict[tuple[Path, Path], list[int]] = defaultdict(list)
    for index, question in enumerate(questions):
        if question.tour and question.video and not question.reasoning:
            of_video[question.tour, question.video].append(index)
    worked = list(questions)
    for (tour, video), indices in of_video.items():
        if (path := video.with_name("cameras.json")).is_file():
            scene = open_tour(tour).scene()
            cameras = read_cameras(path).transformed(scene.file_to_world)
            first = next(iter(media[video].frames), 0) if video in media else 0
            for index in indices:
                steps = rationale(questions[index], scene, cameras, first)
                worked[index] = replace(questions[index], reasoning=steps)
    return worked


def geometry_name(medium: Medium) -> str | None:
    """Return the file of a medium's geometry, if it has a scene and known cameras."""
    return (
        f"geometry/{medium.stem}.json" if medium.tour and _cameras_path(medium).is_file() else None
    )


def write_geometry(folder: Path, media: Iterable[Medium], progress: Progress) -> None:
    of_tour: defaultdict[Path, list[Medium]] = defaultdict(list)
    for medium in media:
        if medium.tour and geometry_name(medium):
            of_tour[medium.tour].append(medium)
    advance = progress("geometry", len(of_tour))
    for tour, own in of_tour.items():
        scene = open_tour(tour).scene()
        near = NEAR / scene.placement.metres_per_unit
        renderer = open_renderer(scene.gaussians, backend="cpu", quality="fast", near=near)
        for medium in own:
            cameras = read_cameras(_cameras_path(medium))[np.array(medium.frames or [0])]
            _write(folder, medium.stem, scene, renderer, cameras)
        advance()


def _cameras_path(medium: Medium) -> Path:
    source = medium.source
    return source.with_name("cameras.json") if medium.frames else source.with_suffix(".json")


def _write(folder: Path, stem: str, scene: Scene, renderer: Renderer, cameras: Cameras) -> None:
    names = [f"geometry/{stem}/{index:05}.png" for index in range(len(cameras))]
    (folder / names[0]).parent.mkdir(parents=True)
    for name, frame in zip(names, renderer.render(cameras, depth=True), strict=True):
        millimetres = np.rint(np.asarray(frame.depth) * 1000 * scene.placement.metres_per_unit)
        is_known = (np.asarray(frame.alpha) > 0.5) & (millimetres <= _FARTHEST_MM)
        Image.fromarray((millimetres * is_known).astype(np.uint16)).save(folder / name)
    poses = cameras.transformed(scene.file_to_world).world_to_camera
    record = {
        "format": FORMAT,
        "scale_source": scene.placement.scale_source,
        "frames": [
            {"depth": name, "K": K.round(4).tolist(), "world_to_camera": pose.round(6).tolist()}
            for name, K, pose in zip(names, cameras.K, poses, strict=True)
        ],
        "boxes": {
            node.id: {"label": node.label}
            | {name: value.round(4).tolist() for name, value in vars(node.box).items()}
            for node in scene.objects
            if node.box
        },
    }
    write_json(folder / f"geometry/{stem}.json", record, indent=None)
