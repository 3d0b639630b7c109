"""Questions in Q-Spatial's five categories, about single views of labelled scenes.

A length between visible surface points is kept only if the objects' whole boxes give nearly the
same. Otherwise its true ends may be hidden, and the picture would not settle it.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from scenebench.core.cameras import Cameras, unproject
from scenebench.core.digests import file_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import safe_name
from scenebench.core.geometry import Box, Float64, UInt8, box_gaps
from scenebench.core.questions import Question, sample_frames
from scenebench.core.results import Progress, silent
from scenebench.core.scene import Node, Scene
from scenebench.io.cameras import write_cameras
from scenebench.io.provenance import Fingerprints
from scenebench.qa_gen.descriptions import Matcher
from scenebench.qa_gen.evidence import labelling_fields, question_id, stamp_of
from scenebench.qa_gen.facts import SceneFacts, with_spoken_labels
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.visibility import Visibility
from scenebench.qa_gen.words import read_words
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Frame
from scenebench.suites.files import suite_folder
from scenebench.suites.settings import QSpatialSettings
from scenebench.tours.folder import Tour, open_tour, under_sky
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.render_video import VISIBILITY
from scenebench.tours.settings import TourSettings

WORDING = {
    "object_width": "How wide is {}, from its left to its right as the picture shows it?",
    "object_height": "How tall is {}, from its own bottom to its top?",
    "horizontal_distance": "How wide is the horizontal gap between {} and {}, at its narrowest?",
    "vertical_distance": "How much higher is the bottom of {} than the top of {}?",
    "direct_distance": "How far is {} from {}, in a straight line between their closest points?",
}
_log = logging.getLogger(__name__)

AGREEMENT = 0.06  # of a length, with the one that the boxes give
_SHORTEST_M = 0.1
_OFF_BOX_M = 0.015
_DEPTH_STEP = 0.04  # of the depth, across three pixels: more is an outline, where depths blend
_SAME_LEVEL_M = 0.04
_ABOVE_M = 0.3  # how far to one side a thing may be and still be above another
_FACING_COSINE = 0.87
_MOST_POINTS = 4000


@dataclass(frozen=True, eq=False)
class Measurement:
    category: str
    nodes: tuple[Node, ...]
    ends: Float64  # [2, 3], in the world
    metres: float


@dataclass(frozen=True, eq=False)
class _Candidate:
    length: Measurement
    names: tuple[str, ...]
    pixels: int  # of the object that is seen least
    frame: int
    camera: Cameras
    rgb: UInt8


class _PictureFacts(SceneFacts):
    """The facts of one picture, where a reference need only differ from what is in view."""

    def __init__(
        self, scene: Scene, seen: Visibility, matcher: Matcher, frame: int, shown: Collection[Node]
    ) -> None:
        super().__init__(scene, seen, matcher, None)
        self.sampled, self.rooms = frozenset({frame}), []
        self.objects = [node for node in self.objects if node in shown]


def generate_q_spatial(
    sources: Sequence[Path],
    out: Path | str,
    settings: QSpatialSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Question]:
    """Write `out/questions.jsonl` and its pictures, from tours or from scenes to be toured."""
    out, settings = Path(out), settings or QSpatialSettings()
    questions: list[Question] = []
    matcher, ids, fingerprints = Matcher(read_words()), set[str](), Fingerprints()
    advance = progress("Scenes", len(sources))
    with suite_folder(out, questions, overwrite) as folder:
        for number, source in enumerate(sources):
            stem = f"{number}-{safe_name(source.resolve().stem)}"
            tour = _tour(source, out / "tours" / stem, settings, overwrite)
            scene = with_spoken_labels(tour.scene(), matcher.words.vocabulary)
            candidates = _candidates(tour, scene, matcher, settings)
            for chosen in _choose(candidates, settings, scene.stored.name):
                name = f"images/{stem}/{chosen.frame:05}.png"
                question = _question(chosen, scene, tour, out / name)
                if question.id not in ids:  # two tours may be of one scene
                    ids.add(question.id)
                    write_cameras((folder / name).with_suffix(".json"), chosen.camera)
                    Image.fromarray(chosen.rgb).save(folder / name, compress_level=1)
                    picture = file_digest(folder / name)
                    questions.append(fingerprints.recorded_in(question, image=picture))
            advance()
        if not questions:
            raise SceneBenchError(
                f"{sources[0]}: no view shows both ends of a length between objects that can be "
                "named. Raise --views, or give a larger tour."
            )
    counts = Counter(question.type for question in questions)
    _log.info("%s", ", ".join(f"{counts[category]:,} {category}" for category in WORDING))
    return questions


def _tour(source: Path, out: Path, settings: QSpatialSettings, overwrite: bool) -> Tour:
    if (source / "tour.json").is_file():
        return open_tour(source)
    context = TourSettings(
        ("mid",), frames=settings.views, backend=settings.backend, overlay="none"
    )
    render_trajectories(source, out, context, overwrite=overwrite)
    return open_tour(out)


def _candidates(
    tour: Tour, scene: Scene, matcher: Matcher, settings: QSpatialSettings
) -> Iterator[_Candidate]:
    videos = [name for name in tour.videos() if (tour.folder / name / VISIBILITY).exists()]
    if not videos:
        raise SceneBenchError(
            f"{tour.scene_path()}: has no finished tour with labelled objects. "
            "Give a dataset's scene folder, or find a bare splat's objects with scenebench label."
        )
    if scene.placement.scale_source == "assumed":
        raise SceneBenchError(
            f"{tour.scene_path()}: its scale is only assumed, so no length can be asked. "
            "Give --scale to scenebench label or to the tour, or set it in scenebench review."
        )
    if scene.placement.is_up_in_doubt:
        raise SceneBenchError(
            f"{tour.scene_path()}: which way is up is in doubt, so no height or width can be "
            "asked. Give --up to scenebench label or to the tour."
        )
    tour.check_video(videos[0])
    cameras = tour.cameras(videos[0])
    visibility = Visibility(scene, cameras, tour.visibility(videos[0], scene))
    frames = sample_frames(len(cameras), settings.views)
    renderer = open_renderer(
        scene.gaussians, backend=settings.backend, instances=scene.stored.instances
    )
    renderer = under_sky(renderer, tour.record.sky_up)
    views = renderer.render(cameras[np.array(frames)], depth=True, ids=True)
    for frame, view in zip(frames, views, strict=True):
        camera = cameras[frame : frame + 1]
        shown = surfaces(scene, camera, view)
        facts = _PictureFacts(scene, visibility, matcher, frame, shown)
        namer = Namer(facts, f"{settings.seed} {scene.stored.name}")
        names = {node: name for node in facts.objects if (name := namer.name(node))}
        right = scene.file_to_world.rotation @ camera.world_to_camera[0, 0, :3]
        for length in lengths([shown[node] for node in names], right):
            mentioned = [name.node for node in length.nodes for name in names[node].mentions()]
            rooms = {facts.enclosing(node, "room") for node in length.nodes}
            # Not through a wall, and not between "the cup near the lamp" and that lamp.
            if len(rooms) == 1 and len(set(mentioned)) == len(mentioned):
                texts = tuple(names[node].text for node in length.nodes)
                pixels = min(len(shown[node].points) for node in length.nodes)
                yield _Candidate(length, texts, pixels, frame, camera, view.rgb)


def _choose(
    candidates: Iterable[_Candidate], settings: QSpatialSettings, scene: str
) -> Iterator[_Candidate]:
    """Yield objects at random, each in the view that shows it largest."""
    rng, candidates = Random(f"{settings.seed} {scene}"), sorted(candidates, key=lambda c: c.pixels)
    for category in WORDING:
        own = [candidate for candidate in candidates if candidate.length.category == category]
        best = list({frozenset(candidate.length.nodes): candidate for candidate in own}.values())
        yield from rng.sample(best, min(len(best), settings.per_category))


def _question(chosen: _Candidate, scene: Scene, tour: Tour, image: Path) -> Question:
    length, stored = chosen.length, scene.stored
    ends = scene.file_to_world.inverse().apply(length.ends)
    question = Question(
        id="",
        kind="number",
        question=WORDING[length.category].format(*chosen.names),
        answer=round(100 * length.metres, 1),
        unit="cm",
        scene=stored.name,
        dataset=stored.extra.get("dataset"),
        tour=tour.folder,
        image=image,
        family="q_spatial",
        type=length.category,
        objects=tuple(node.id for node in length.nodes),
        source="rule",
        extra={"protocol": "q-spatial", "ends": ends.round(4).tolist()}
        | stamp_of(stored)
        | labelling_fields(scene),
    )
    return replace(question, id=question_id(question))


@dataclass(frozen=True, eq=False)
class Surface:
    """What a picture shows of an object, in the world."""

    node: Node
    box: Box
    points: Float64  # [N, 3]
    is_cut: bool  # by the edge of the picture


def surfaces(scene: Scene, camera: Cameras, frame: Frame) -> Mapping[Node, Surface]:
    """Return each object's visible surface. `camera` is one camera, in file coordinates."""
    assert frame.depth is not None and frame.alpha is not None and frame.ids is not None
    step = cv2.morphologyEx(frame.depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    v, u = np.nonzero((frame.alpha > 0.9) & (step < _DEPTH_STEP * frame.depth) & (frame.ids >= 0))
    in_file = unproject(camera.projections[0], np.column_stack([u, v]) + 0.5, frame.depth[v, u])
    points, owners = scene.file_to_world.apply(in_file), frame.ids[v, u]
    found, border = {}, np.concatenate([*frame.ids[[0, -1]], *frame.ids.T[[0, -1]]])
    for index in np.unique(frame.ids[frame.ids >= 0]):
        node, own = scene.nodes[index], points[owners == index]
        if node.level == "object" and node.box:
            own = own[node.box.distance_to(own) <= _OFF_BOX_M]
            found[node] = Surface(node, node.box, own, index in border)
    return found


def lengths(shown: Sequence[Surface], right: Float64) -> Iterator[Measurement]:
    """Yield the lengths that a picture shows. `right`, [3], is its x axis in the world."""
    shown = [surface for surface in shown if len(surface.points)]
    measured = [pair for surface in shown if not surface.is_cut for pair in _sizes(surface, right)]
    measured += [_distance(*pair) for pair in combinations(shown, 2)]
    for length, whole_m in measured:
        if whole_m >= _SHORTEST_M and abs(length.metres - whole_m) <= AGREEMENT * whole_m:
            yield length


def _sizes(surface: Surface, right: Float64) -> Iterator[tuple[Measurement, float]]:
    facing = np.abs(right @ surface.box.rotation)
    axes = {"object_height": np.array([0.0, 0, 1])}
    if facing.max() >= _FACING_COSINE:  # seen from a corner, either side could be its width
        axes["object_width"] = surface.box.rotation[:, facing.argmax()]
    for category, axis in axes.items():
        along = surface.points @ axis
        ends = surface.points[[along.argmin(), along.argmax()]]
        whole_m = float(np.ptp(surface.box.corners() @ axis))
        yield Measurement(category, (surface.node,), ends, float(np.ptp(along))), whole_m


def _distance(*pair: Surface) -> tuple[Measurement, float]:
    lower, upper = sorted(pair, key=lambda surface: surface.box.corners()[:, 2].min())
    below, above = lower.box.corners()[:, 2], upper.box.corners()[:, 2]
    gap_m, rise_m = float(box_gaps(lower.box, [upper.box])[0]), float(above.min() - below.max())
    nodes = (upper.node, lower.node)
    if rise_m >= _SHORTEST_M and gap_m <= np.hypot(rise_m, _ABOVE_M):
        ends = np.array(
            [upper.points[upper.points[:, 2].argmin()], lower.points[lower.points[:, 2].argmax()]]
        )
        return Measurement("vertical_distance", nodes, ends, float(ends[0, 2] - ends[1, 2])), rise_m
    is_level = above.min() - below.min() <= _SAME_LEVEL_M
    one, other = (s.points[:: 1 + len(s.points) // _MOST_POINTS] for s in (upper, lower))
    axes = slice(2 if is_level else 3)
    distances, nearest = KDTree(other[:, axes]).query(
        one[:, axes], distance_upper_bound=(1 + AGREEMENT) * gap_m
    )
    first = distances.argmin()
    ends = np.array([one[first], other[nearest[first] % len(other)]])
    category = "horizontal_distance" if is_level else "direct_distance"
    return Measurement(category, nodes, ends, float(distances[first])), gap_m
