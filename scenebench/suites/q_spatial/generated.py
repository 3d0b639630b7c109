"""Questions in Q-Spatial's five categories, about single views of labelled scenes."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from scenebench.errors import SceneBenchError
from scenebench.export.media import safe_name
from scenebench.formats.cameras import write_cameras
from scenebench.geometry.arrays import UInt8
from scenebench.progress import Progress, silent
from scenebench.qa_gen.identity import question_id, stamp_of
from scenebench.qa_gen.words import read_words
from scenebench.qa_gen.writers.facts import Facts
from scenebench.qa_gen.writers.matching import Matcher
from scenebench.qa_gen.writers.naming import Namer
from scenebench.qa_gen.writers.sightings import Sightings
from scenebench.records.frames import sample_frames
from scenebench.records.question import Question
from scenebench.renderers.backends import open_renderer
from scenebench.scene.cameras import Cameras
from scenebench.scene.nodes import Node
from scenebench.scene.scene import Scene
from scenebench.suites.q_spatial.measuring import Length, lengths, surfaces
from scenebench.suites.saving import suite_folder
from scenebench.suites.settings import QSpatialSettings
from scenebench.tours.background import recorded_sky_up, under_sky
from scenebench.tours.film import VISIBILITY
from scenebench.tours.folder import Tour, open_tour
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings
from scenebench.tours.visibility import read_visibility

WORDING = {
    "object_width": "How wide is {}, from its left to its right as the picture shows it?",
    "object_height": "How tall is {}, from its own bottom to its top?",
    "horizontal_distance": "How wide is the horizontal gap between {} and {}, at its narrowest?",
    "vertical_distance": "How much higher is the bottom of {} than the top of {}?",
    "direct_distance": "How far is {} from {}, in a straight line between their closest points?",
}
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Candidate:
    length: Length
    names: tuple[str, ...]
    pixels: int  # of the object that is seen least
    frame: int
    camera: Cameras
    rgb: UInt8


class _PictureFacts(Facts):
    """A name has to tell an object only from the others in the picture, and cannot use rooms."""

    def __init__(
        self, scene: Scene, seen: Sightings, matcher: Matcher, frame: int, shown: Collection[Node]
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
    matcher, ids = Matcher(read_words()), set[str]()
    advance = progress("Scenes", len(sources))
    with suite_folder(out, questions, overwrite) as folder:
        for number, source in enumerate(sources):
            stem = f"{number}-{safe_name(source.resolve().stem)}"
            tour = _tour(source, out / "tours" / stem, settings, overwrite)
            scene = tour.scene()
            candidates = _candidates(tour, scene, matcher, settings)
            for chosen in _choose(candidates, settings, scene.stored.name):
                name = f"images/{stem}/{chosen.frame:05}.png"
                question = _question(chosen, scene, tour, out / name)
                if question.id not in ids:  # two tours may be of one scene
                    ids.add(question.id)
                    questions.append(question)
                    write_cameras((folder / name).with_suffix(".json"), chosen.camera)
                    Image.fromarray(chosen.rgb).save(folder / name, compress_level=1)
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
    brief = TourSettings(("mid",), frames=settings.views, backend=settings.backend, overlay="none")
    render_trajectories(source, out, brief, overwrite=overwrite)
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
    cameras = tour.cameras(videos[0])
    sightings = Sightings(scene, cameras, read_visibility(tour.folder / videos[0] / VISIBILITY))
    frames = sample_frames(len(cameras), settings.views)
    renderer = open_renderer(
        scene.gaussians, backend=settings.backend, instances=scene.stored.instances
    )
    renderer = under_sky(renderer, recorded_sky_up(tour.manifest))
    views = renderer.render(cameras[np.array(frames)], depth=True, ids=True)
    for frame, view in zip(frames, views, strict=True):
        camera = cameras[frame : frame + 1]
        shown = surfaces(scene, camera, view)
        facts = _PictureFacts(scene, sightings, matcher, frame, shown)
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
    """Objects at random, each in the view that shows it largest."""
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
        extra={"protocol": "q-spatial", "ends": ends.round(4).tolist()} | stamp_of(stored),
    )
    return replace(question, id=question_id(question))
