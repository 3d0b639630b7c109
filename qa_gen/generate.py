"""From tours to a file of questions, balanced over all of their scenes."""

import filecmp
import gc
import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scenebench.core.digests import json_digest
from scenebench.core.errors import OutputExistsError, SceneBenchError
from scenebench.core.files import atomic_path
from scenebench.core.outputs import locks_out
from scenebench.core.questions import TWIN_SUFFIX, Question, scene_key
from scenebench.core.results import Progress, Result, silent
from scenebench.core.scene import DOUBTED_UP, Scene, StoredScene, splat_fingerprint
from scenebench.io.provenance import Fingerprints
from scenebench.io.questions import read_questions, write_questions
from scenebench.models.prompts import load_prompt
from scenebench.models.providers import ModelPool
from scenebench.models.settings import ModelLike, ModelSettings, as_model_settings
from scenebench.qa_gen.camera.generator import CameraGenerator
from scenebench.qa_gen.camera.pictures import PictureFolder
from scenebench.qa_gen.facts import can_be_said, is_detected
from scenebench.qa_gen.generator import QuestionGenerator, TouredScene
from scenebench.qa_gen.rewriting import SETTINGS_FIELD, reviewed_set, writer_of
from scenebench.qa_gen.selection import Selection, TypeCounts
from scenebench.qa_gen.settings import CAMERA_TYPES, QuestionSettings, WordFiles
from scenebench.qa_gen.visibility import Visibility
from scenebench.qa_gen.vlm_attributes import FAILED, ModelWriter
from scenebench.qa_gen.vlm_reasoning import PROMPTS
from scenebench.tours.folder import Tour, open_tour
from scenebench.tours.render_video import VIDEO, VISIBILITY

_log = logging.getLogger(__name__)

_NO_SCALE = (
    "the scale is only assumed, so nothing is asked in metres or centimetres. Give --scale to "
    "build, label or render-trajectories, or one object's true size in scenebench review."
)
_UP_IN_DOUBT = (
    "which way is up is in doubt, so nothing is asked about directions or what stands on what. "
    f'Look at the video. If it is upright, delete "{DOUBTED_UP}" in scene.json, or make the tour '
    "with --up; if not, label or tour the scene again with the right --up."
)

_DETECTED = (
    "a model may have missed objects, so counts and questions of existence, rooms and reasoning "
    "are marked needs_review. Check them in scenebench review, and mark categories complete there."
)
_NO_ATTRIBUTES = (
    "no object has attributes, so few can be named and there are no existence questions. "
    "Run scenebench describe first."
)
_UNSAYABLE = (
    "most labels hold digits or signs, as chair_03 does, which would give an object away. "
    "Use plain words for them in scene.json."
)


@dataclass(frozen=True, repr=False)
class QuestionSet(Result):
    """A question file that was written. `evaluate`, `audit` and `export` take it."""

    path: Path
    types: dict[str, TypeCounts]  # how many of each were asked, and why others were not

    @property
    def questions(self) -> list[Question]:
        return read_questions(self.path)

    @property
    def failed(self) -> int:
        """The requests to the model that failed."""
        return sum(counts.rejected[FAILED.reason] for counts in self.types.values())

    def __fspath__(self) -> str:
        return str(self.path)

    def summary(self) -> dict[str, Any]:
        return {name: vars(counts) for name, counts in self.types.items()}

    def _shown(self) -> Mapping[str, object]:
        return {"path": self.path} | {name: counts.asked for name, counts in self.types.items()}


@locks_out(is_file=True)
def generate_questions(
    tours: Sequence[Path | str] | Path | str,
    out: Path | str,
    settings: QuestionSettings | None = None,
    *,
    model: ModelLike | None = None,
    files: WordFiles | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    _models: ModelPool | None = None,
) -> QuestionSet:
    """Write questions about the tours' scenes to `out`.

    With a model, its proposals that pass the checks are preferred and the rules supply the rest.
    Its replies are kept beside `out`, so that a rerun pays nothing. So are the questions' own
    pictures, in NAME.images. A scene and its twin get pairs of questions.

    If `out` has been reviewed, its questions stay with their verdicts, and the stale are replaced.
    """
    settings, out = settings or QuestionSettings(), Path(out)
    tours = [Path(tour) for tour in ([tours] if isinstance(tours, str | os.PathLike) else tours)]
    if not tours:
        raise SceneBenchError("No tour is named. Give the folders that render-trajectories wrote.")
    if out.is_dir():
        raise SceneBenchError(
            f"{out}: is a folder. Name a file, such as {out / 'questions.jsonl'}."
        )
    folders = {folder.resolve(): folder for folder in map(Path, tours)}
    opened = list(map(open_tour, folders.values()))
    videos = {tour: _video(tour, settings) for tour in opened}
    pictures = PictureFolder(out.with_suffix(".images"))
    files, writer = files or WordFiles(), as_model_settings(model)
    objects = QuestionGenerator(
        settings, files, _asker(writer, settings, out, _models or ModelPool()), pictures
    )
    cameras = CameraGenerator(settings, pictures)
    selection = Selection(settings, objects.types | cameras.types)
    notes: dict[str, list[str]] = {}
    splats: dict[str, tuple[str, Path]] = {}
    digest, fingerprints = _settings_digest(settings, writer), Fingerprints()
    earlier = reviewed_set(out, list(folders), settings, digest, files)

    def of_home(home: Sequence[Tour]) -> Iterator[Question]:
        """Yield the questions about a scene, and about its twin if it has one."""
        scenes = [tour.scene() for tour in home]
        for tour, scene in zip(home, scenes, strict=True):
            _check_name(tour, scene.stored, splats)
            tour.check_video(videos[tour].parent.name)
        first = scenes[0]
        if objects.types and first.objects:
            both = zip(home, scenes, strict=True)
            objects.offer(selection, [_toured(tour, scene, videos[tour]) for tour, scene in both])
        if settings.named or not first.objects or is_detected(first):
            cameras.offer(selection, home[0], first, videos[home[0]])
        asked = [
            fingerprints.recorded_in(question, **{SETTINGS_FIELD: digest})
            for question in selection.close_scene()
        ]
        if earlier:
            by_tour = {tour.folder.resolve(): s for tour, s in zip(home, scenes, strict=True)}
            fresh, asked = asked, earlier.rewritten(by_tour, asked)
            _recount(selection.counts, fresh, asked)
        for note in _notes(first, asked):
            notes.setdefault(note, []).append(first.stored.name)
        yield from asked

    def questions() -> Iterator[Question]:
        homes, ids = _homes(opened), set[str]()
        advance = progress("Scenes", len(homes))
        for home in homes:
            for question in of_home(home):
                if question.id not in ids:  # two tours may be of one scene
                    ids.add(question.id)
                    yield question
            gc.collect()  # a scene's caches refer to one another, and would keep its splat
            advance()
        if earlier:
            rest = [question for question in earlier.rest() if question.id not in ids]
            _recount(selection.counts, [], rest)
            yield from rest
        if not ids and _UNSAYABLE in notes:
            raise SceneBenchError(f"{tours[0]}: no question could be asked, as {_UNSAYABLE}")
        if not ids:
            raise SceneBenchError(
                f"{tours[0]}: no question could be asked ({_commonest_reason(selection.counts)}). "
                "Render a longer or larger tour, leave out --frames and --types, or run describe."
            )

    with atomic_path(out) as partial:
        write_questions(partial, questions())
        if earlier and read_questions(partial) == read_questions(out):
            shutil.copyfile(out, partial)  # as it was spelt, too
        if out.exists() and not overwrite and not filecmp.cmp(partial, out, shallow=False):
            raise OutputExistsError(out, "holds other questions")
    if earlier:
        earlier.report(out)
    for note, names in notes.items():
        _log.warning("%s%s: %s", names[0], f" and {len(names) - 1} more" * (len(names) > 1), note)
    written = QuestionSet(out, dict(selection.counts))
    if failed := written.failed:
        _log.warning(
            "%d requests to the model failed. Rerun with --overwrite to repeat them.", failed
        )
    return written


def _settings_digest(settings: QuestionSettings, writer: ModelSettings) -> str:
    """Digest what was asked for, without the paths, which differ between machines."""
    names = [
        [name.rpartition(":")[2] for name in each] for each in (settings.types, settings.mix or ())
    ]
    return json_digest(
        [asdict(settings) | {"prompts": None, "types": names, "mix": None}, writer.model]
    )


def _recount(
    counts: dict[str, TypeCounts], unused: Sequence[Question], used: Sequence[Question]
) -> None:
    for sign, questions in ((-1, unused), (1, used)):
        for question in questions:
            tally = counts.setdefault(writer_of(question), TypeCounts())
            tally.asked += sign
            tally.by_model += sign * (question.source != "rule")


def _check_name(tour: Tour, scene: StoredScene, splats: dict[str, tuple[str, Path]]) -> None:
    """Raise if another splat has this scene's name, since splits and intervals go by names."""
    digest = splat_fingerprint(scene)
    first_digest, first = splats.setdefault(scene_key(scene.name), (digest, tour.scene_path()))
    if digest != first_digest:
        raise SceneBenchError(
            f"{tour.scene_path()}: is named {scene.name!r}, as is another scene, {first}. "
            'Give each its own "name" in its scene.json, or its own folder name.'
        )


def _video(tour: Tour, settings: QuestionSettings) -> Path:
    wanted = settings.video
    found = [name for name in tour.videos() if wanted in (name, "auto")]
    if not found:
        raise SceneBenchError(
            f"{tour.folder}: has no finished {'' if wanted == 'auto' else wanted + ' '}video. "
            "Run render-trajectories to its end, without --plan-only."
        )
    video = tour.folder / found[0] / VIDEO
    needs_labels = settings.named and CAMERA_TYPES.keys().isdisjoint(settings.named)
    if needs_labels and not video.with_name(VISIBILITY).exists():
        raise _without_labels(tour)
    return video


def _without_labels(tour: Tour) -> SceneBenchError:
    return SceneBenchError(
        f"{tour.folder}: was rendered without labelled objects. Ask for --types camera, or find "
        "them with scenebench label and make a tour of the folder that it writes."
    )


def _asker(
    model: ModelSettings,
    settings: QuestionSettings,
    out: Path,
    models: ModelPool,
) -> ModelWriter | None:
    if not model.model:
        return None
    prompts = {name: load_prompt(f"questions_{name}", settings.prompts) for name in PROMPTS}
    return ModelWriter(models.open(model, out.with_suffix(".cache")), model.concurrency, prompts)


def _homes(tours: Sequence[Tour]) -> list[list[Tour]]:
    """Return each tour alone, or followed by that of its scene's twin."""
    names = {tour: str(tour.manifest.get("name")) for tour in tours}
    homes = {tour: [tour] for tour in tours}
    alone = {names[tour]: tour for tour in reversed(tours)}
    for tour in tours:
        if names[tour].endswith(TWIN_SUFFIX) and (
            first := alone.pop(names[tour].removesuffix(TWIN_SUFFIX), None)
        ):
            homes[first] += homes.pop(tour)
    return list(homes.values())


def _toured(tour: Tour, scene: Scene, video: Path) -> TouredScene:
    if not video.with_name(VISIBILITY).exists():
        raise _without_labels(tour)
    table = tour.visibility(video.parent.name, scene)
    return TouredScene(scene, Visibility(scene, tour.cameras(video.parent.name), table), video)


def _notes(scene: Scene, questions: Sequence[Question]) -> Iterator[str]:
    """Yield why a scene gives fewer questions than it might."""
    objects = scene.objects
    applies = {
        _NO_SCALE: scene.placement.scale_source == "assumed",
        _DETECTED: any(question.needs_review for question in questions),
        _NO_ATTRIBUTES: objects
        and not any(n.attributes or n.extra.get("labelled_by") for n in objects),
        _UNSAYABLE: 2 * sum(can_be_said(node.label) for node in objects) < len(objects),
        _UP_IN_DOUBT: scene.placement.is_up_in_doubt,
    }
    return filter(applies.get, applies)


def _commonest_reason(counts: Mapping[str, TypeCounts]) -> str:
    reasons = [(n, reason) for tally in counts.values() for reason, n in tally.rejected.items()]
    return max(reasons, default=(0, "the scene has too few objects"))[1]
