"""The camera questions of one video after another, with their pictures."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from random import Random

from scenebench.core.digests import json_digest
from scenebench.core.plugins import load_plugin
from scenebench.core.questions import FRAME_BUDGETS, Question
from scenebench.core.scene import Scene
from scenebench.models.interface import encode
from scenebench.qa_gen.balance import Rejected
from scenebench.qa_gen.camera.candidates import CameraCandidate
from scenebench.qa_gen.camera.pictures import PictureFolder, marked, route_maps, side_by_side
from scenebench.qa_gen.camera.views import Views
from scenebench.qa_gen.camera.wordings import WORDINGS
from scenebench.qa_gen.difficulty import difficulty_fields
from scenebench.qa_gen.evidence import labelling_fields, stamp_of
from scenebench.qa_gen.selection import Selection, unfit_for
from scenebench.qa_gen.settings import CAMERA_TYPES, QuestionSettings
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import NEAR
from scenebench.tours.folder import Tour, under_sky

_DULL = Rejected("the video has too few views with content")


class CameraGenerator:
    def __init__(self, settings: QuestionSettings, pictures: PictureFolder) -> None:
        self._seed, self._pictures, named = settings.seed, pictures, settings.named
        self.types = {
            name: spec for name, spec in CAMERA_TYPES.items() if name in named or not named
        }

    def offer(self, selection: Selection, tour: Tour, scene: Scene, video: Path) -> None:
        """Offer the candidates of one video."""
        if not self.types:
            return
        # On the CPU, so that the questions do not depend on the machine.
        near = NEAR / scene.placement.metres_per_unit
        renderer = open_renderer(scene.gaussians, backend="cpu", quality="fast", near=near)
        cameras = tour.cameras(video.parent.name)
        views = Views(scene, cameras, under_sky(renderer, tour.record.sky_up))
        for name, spec in self.types.items():
            rng = Random(f"{self._seed} {scene.stored.name} {name}")
            write = load_plugin(f"scenebench.qa_gen.camera.{spec.function}")
            found: Iterable[CameraCandidate | Rejected]
            if unfit := unfit_for(spec, scene.placement) or (_DULL if len(views) < 2 else None):
                found = [unfit]
            else:
                found = write(views, rng, selection.attempts(name))
            selection.offer(name, found, rng, partial(self._question, name, rng, views, video))

    def _question(
        self, name: str, rng: Random, views: Views, video: Path, candidate: CameraCandidate
    ) -> Iterator[Question]:
        stored, frames = views.scene.stored, views.frames[list(candidate.views)].tolist()
        panels = [
            marked(rgb, [(mark.label, mark.pixel) for mark in candidate.marks if mark.view == view])
            for view, rgb in zip(candidate.views, views.pictures(candidate.views), strict=True)
        ]
        sheets = [side_by_side(panels), *([route_maps(candidate.maps)] if candidate.maps else [])]
        image, *images = (self._pictures.add(stored.name, encode(sheet)) for sheet in sheets)
        words = rng.choice(WORDINGS[name])
        marks = [
            {"label": label, "frame": int(views.frames[view]), "u": u, "v": v}
            for label, view, pixel in candidate.marks
            for u, v in [(pixel * views.video_pixels_each).round(2).tolist()]
        ]
        digest = json_digest([video.parent.name, words, candidate.options, frames, marks])
        drawn = {"marks": marks, "maps": [route.round(3).tolist() for route in candidate.maps]}
        extra = {"frames": frames} | {field: value for field, value in drawn.items() if value}
        extra |= labelling_fields(views.scene)
        yield Question(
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
            images=tuple(images),
            family="camera",
            type=name,
            frame_budgets=FRAME_BUDGETS,  # its own picture shows all that it rests on
            source="rule",
            extra=extra | difficulty_fields(candidate.causes) | stamp_of(stored),
        )
