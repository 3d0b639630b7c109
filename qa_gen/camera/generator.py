"""Camera questions for one scene after another, balanced over all of them, with their pictures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from scenebench.core.digests import json_digest
from scenebench.core.files import safe_name, write_bytes
from scenebench.core.questions import FRAME_BUDGETS, Question
from scenebench.core.scene import Scene
from scenebench.models.interface import encode
from scenebench.qa_gen.balance import NO_SCALE, NO_UP, Balancer, Rejected
from scenebench.qa_gen.camera import types
from scenebench.qa_gen.camera.pictures import marked, side_by_side
from scenebench.qa_gen.camera.views import Views
from scenebench.qa_gen.camera.wordings import WORDINGS
from scenebench.qa_gen.evidence import stamp_of
from scenebench.qa_gen.generator import ATTEMPTS_A_QUESTION, GUESSABLE, TypeCounts
from scenebench.qa_gen.settings import CAMERA_TYPES, QuestionSettings
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import NEAR
from scenebench.tours.folder import Tour, under_sky

_DULL = Rejected("the video has too few views with content")


class CameraGenerator:
    """A scene's questions depend on the scenes before it, and on none after it."""

    def __init__(self, settings: QuestionSettings, pictures: Path) -> None:
        """`pictures` is the folder to write them in."""
        self._settings, self._pictures = settings, pictures
        self._balancers = {name: Balancer() for name in CAMERA_TYPES}
        self.counts: dict[str, TypeCounts] = {}

    def add(
        self, tour: Tour, scene: Scene, video: Path, names: Sequence[str]
    ) -> Iterator[Question]:
        """Yield a video's questions of these types."""
        # On the CPU, so that the questions do not depend on the machine.
        near = NEAR / scene.placement.metres_per_unit
        renderer = open_renderer(scene.gaussians, backend="cpu", quality="fast", near=near)
        cameras = tour.cameras(video.parent.name)
        views = Views(scene, cameras, under_sky(renderer, tour.record.sky_up))
        for name in names:
            rng = Random(f"{self._settings.seed} {scene.stored.name} {name}")
            for candidate in self._choose(name, views, rng):
                yield self._question(candidate, name, rng.choice(WORDINGS[name]), views, video)

    def _choose(self, name: str, views: Views, rng: Random) -> list[types.CameraCandidate]:
        spec, placement = CAMERA_TYPES[name], views.scene.placement
        most = max(1, round(self._settings.amount * spec.per_scene))
        found: list[types.CameraCandidate | Rejected]
        if spec.needs_up and placement.is_up_in_doubt:
            found = [NO_UP]
        elif spec.needs_scale and placement.scale_source == "assumed":
            found = [NO_SCALE]
        elif len(views) < 2:
            found = [_DULL]
        else:
            found = list(getattr(types, name)(views, rng, ATTEMPTS_A_QUESTION * most))
        candidates = [one for one in found if not isinstance(one, Rejected)]
        chosen, guessable = self._balancers[name].choose(candidates, most, rng)
        counts = self.counts.setdefault(name, TypeCounts())
        counts.asked += len(chosen)
        counts.rejected += Counter(one.reason for one in found if isinstance(one, Rejected))
        counts.rejected += Counter({GUESSABLE: guessable})
        # They were chosen so that each offsets the last, which their order must not betray.
        return rng.sample(chosen, len(chosen))

    def _question(
        self, candidate: types.CameraCandidate, name: str, words: str, views: Views, video: Path
    ) -> Question:
        stored, frames = views.scene.stored, views.frames[list(candidate.views)].tolist()
        panels = [
            marked(rgb, [(mark.label, mark.pixel) for mark in candidate.marks if mark.view == view])
            for view, rgb in zip(candidate.views, views.pictures(candidate.views), strict=True)
        ]
        picture = encode(side_by_side(panels))
        image = self._pictures / safe_name(stored.name) / f"{picture.digest[:16]}.jpg"
        if not image.exists():
            write_bytes(image, picture.data)
        marks = [
            {"label": label, "frame": int(views.frames[view]), "u": u, "v": v}
            for label, view, pixel in candidate.marks
            for u, v in [(pixel * views.video_pixels_each).round(2).tolist()]
        ]
        digest = json_digest([video.parent.name, words, candidate.options, frames, marks])
        return Question(
            id=f"{stored.name}/{digest[:10]}",
            kind=candidate.kind,
            question=words,
            answer=candidate.answer,
            options=candidate.options,
            unit=candidate.unit,
            scene=stored.name,
            dataset=stored.extra.get("dataset"),
            tour=video.parents[1],
            video=video,
            image=image,
            family="camera",
            type=name,
            frame_budgets=FRAME_BUDGETS,  # its own picture shows all that it rests on
            source="rule",
            extra={"frames": frames} | ({"marks": marks} if marks else {}) | stamp_of(stored),
        )
