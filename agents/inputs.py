"""What an agent is shown for each question: which files, their digests, and loading them."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scenebench.agents.frames import DepthRenderer, VideoFrames, read_image, read_video_frames
from scenebench.agents.oracle import KnownScene
from scenebench.agents.registry import Agent
from scenebench.agents.world import World, scene_and_world
from scenebench.core.digests import file_digest, json_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question, Reply, Task
from scenebench.io.cameras import read_cameras
from scenebench.io.corrections import Corrections
from scenebench.io.provenance import edited_scale
from scenebench.io.runs import wording_digest
from scenebench.models.interface import Picture
from scenebench.tours.folder import open_tour

_CLEAN, _WITH_IDS = "video.mp4", "video_ids.mp4"
_LOOSE_QUESTIONS_A_BATCH = 64


@dataclass(frozen=True)
class EvalSample:
    """A task that names only the files that its agent needs."""

    task: Task
    digests: dict[str, str | None]  # of its question and each file; None for a missing file
    question: Question | None = None  # with its key, for the oracle alone


def samples_for(tasks: Iterable[Task], agent: Agent, source: Path) -> list[EvalSample]:
    """Return each task with the files that the agent needs. Raises if one is not named."""
    best_video, of_file = functools.cache(_best_video), functools.cache(file_digest)
    of_tour = functools.cache(_tour_digest)
    explores, settings = "camera" in agent.takes, agent.settings
    samples = []
    for task in tasks:
        if agent.needs_scene and not task.tour:
            raise SceneBenchError(
                f'{source}: question {task.id} has no "tour", and --agent {settings.agent} needs '
                "its scene. Add the tour's folder, or use --agent video or blind."
            )
        video = task.video if settings.frames else None
        if settings.frames and not video and task.tour and (explores or not task.pictures):
            video = best_video(task.tour)
        has_ids = video.name in (_CLEAN, _WITH_IDS) if video else task.tour and task.pictures
        if settings.ids and not has_ids:
            raise SceneBenchError(
                f"{source}: question {task.id} has no tour video to show ids on. Leave out --ids."
            )
        if video and video.name in (_CLEAN, _WITH_IDS):
            video = video.with_name(_WITH_IDS if settings.ids else _CLEAN)
        task = replace(task, tour=task.tour if agent.needs_scene else None, video=video)
        if "footage" not in agent.takes:
            task = replace(task, image=None, images=())
        digests: dict[str, str | None] = {"question": wording_digest(task)}
        for name, path in task.files.items():
            digests[name] = of_tour(path) if name == "tour" else of_file(path)
        samples.append(EvalSample(task, digests))
    return samples


def by_scene(samples: Iterable[EvalSample]) -> list[list[EvalSample]]:
    """The units of work: questions that share a tour or else a video, and batches of the rest."""
    scenes: defaultdict[Path | None, list[EvalSample]] = defaultdict(list)
    for sample in samples:
        scenes[sample.task.tour or sample.task.video].append(sample)
    loose, size = scenes.pop(None, []), _LOOSE_QUESTIONS_A_BATCH
    return [*scenes.values(), *(loose[n : n + size] for n in range(0, len(loose), size))]


def _best_video(tour: Path) -> Path:
    """Return the tour's best video. If it has none, the path fails when it is loaded."""
    with suppress(SceneBenchError, IndexError):
        return tour / open_tour(tour).videos()[0] / _CLEAN
    return tour / "mid" / _CLEAN


def _tour_digest(tour: Path) -> str | None:
    with suppress(SceneBenchError):
        manifest = open_tour(tour).manifest
        placed = [manifest.get(key) for key in ("scene_digest", "world", "metres_per_unit")]
        # An agent moves in metres, so a scale that was set in review changes what it sees.
        corrections = Corrections(tour).in_force()
        scales = [edited_scale(tour), *(entry.metres_per_unit for entry in corrections)]
        return json_digest(placed + [scale for scale in scales if scale][-1:])
    return None


@dataclass(frozen=True, eq=False)
class LoadedSample:
    sample: EvalSample
    footage: VideoFrames
    world: World | None
    known: KnownScene | None = None  # with its labels, for the oracle alone


def load_samples(samples: Sequence[EvalSample], agent: Agent) -> list[LoadedSample | Reply]:
    """Load one scene's samples, reading each file once. A bad file gives failed replies."""
    settings, kept = agent.settings, dict[Path, Any]()
    known: dict[Path | None, KnownScene] = {}

    def read(path: Path | None, reader: Callable[[Path], Any]) -> Any:
        if path and path not in kept:
            try:
                kept[path] = reader(path)
            except SceneBenchError as error:
                kept[path] = error
        if path and isinstance(kept[path], SceneBenchError):
            raise kept[path].with_traceback(None)
        return path and kept[path]

    def scene_of(folder: Path) -> World | DepthRenderer:
        tour = open_tour(folder)
        if agent.needs_depth:
            return DepthRenderer(tour.scene(), settings.backend)
        scene, make_world = scene_and_world(tour.folder, None, settings.backend)
        if agent.entry.is_oracle:
            known[folder] = KnownScene(scene)
        return make_world()

    def footage_of(video: Path) -> VideoFrames:
        budget = None if settings.frames == "all" else settings.frames
        footage = read_video_frames(video, budget, posed=agent.needs_scene)
        if not agent.needs_depth:
            return footage
        return replace(footage, frames=tuple(scene.with_depth(footage.frames, footage.cameras)))

    def image_of(path: Path) -> Picture:
        if not agent.needs_depth:
            return read_image(path)
        if not (camera := path.with_suffix(".json")).is_file():
            raise SceneBenchError(
                f"{path}: has no {camera.name} beside it to render depth from. Save its camera "
                "there, or use a model whose --geometry is not rendered."
            )
        return next(scene.with_depth([read_image(path)], read_cameras(camera)[:1]))

    loaded: list[LoadedSample | Reply] = []
    for sample in samples:
        try:
            scene = read(sample.task.tour, scene_of)
            footage = read(sample.task.video, footage_of) or VideoFrames()
            images = tuple(read(path, image_of) for path in sample.task.images)
            footage = replace(footage, image=read(sample.task.image, image_of), images=images)
            world = None if agent.needs_depth else scene
            loaded.append(LoadedSample(sample, footage, world, known.get(sample.task.tour)))
        except SceneBenchError as error:
            loaded.append(Reply(sample.task.id, "", "failed", str(error)))
    return loaded
