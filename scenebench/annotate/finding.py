"""Finding a bare splat's objects: choosing views, detecting in them, and merging what they show."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from scenebench.annotate.candidates import CandidateFinder, ObjectCandidate
from scenebench.annotate.detectors import (
    DetectorView,
    open_detector,
    open_namer,
    read_detections,
    write_detections,
)
from scenebench.annotate.kinds import object_kinds
from scenebench.annotate.lifting import LiftedMasks, SegmentedView, lift_masks
from scenebench.annotate.looking import ProposalViews
from scenebench.annotate.naming import KindNamer, fitted_weights
from scenebench.annotate.objects import Found, find_objects
from scenebench.annotate.settings import LabelSettings
from scenebench.annotate.things import (
    all_candidates,
    chosen_things,
    named_in_company,
    objects_of,
    only_classes,
)
from scenebench.annotate.tracks import ViewDetections, find_tracks
from scenebench.annotate.verifying import DECOYS, ask_opinions, with_opinions
from scenebench.annotate.viewpoints import NEAR_M, choose_views, layout_of
from scenebench.core.digests import fingerprint
from scenebench.core.errors import SceneBenchError
from scenebench.core.plugins import is_plugin, plugin_digest
from scenebench.core.results import Progress
from scenebench.core.scene import Scene, scene_fingerprint
from scenebench.core.vocabulary import Vocabulary
from scenebench.io.cameras import write_cameras
from scenebench.models.hub import weights_version
from scenebench.models.interface import ChatModel
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.sky import with_sky
from scenebench.spatial.structure import find_structure

_DECOY_WHOLENESS = 0.05


class ObjectFinder:
    """Keeps what the models say in `out` as it comes, and asks them nothing twice."""

    def __init__(
        self,
        scene: Scene,
        settings: LabelSettings,
        vocabulary: Vocabulary,
        out: Path,
        progress: Progress,
    ) -> None:
        self._scene, self._settings, self._vocabulary = scene, settings, vocabulary
        self._out, self._progress = out, progress
        self._detect = open_detector(settings, vocabulary)
        self._image_text = open_namer(settings)
        if (layout := layout_of(scene)) is None:
            raise SceneBenchError(
                f"{scene.stored.path}: has no room to look round. If it is indoors, check --up "
                "and --scale."
            )
        self.layout, self.is_structure = layout, find_structure(scene)
        renderer = open_renderer(
            scene.gaussians,
            backend=settings.backend,
            near=NEAR_M / scene.placement.metres_per_unit,
            instances=np.where(self.is_structure, -1, 0).astype(np.int32),
        )
        self.cameras = choose_views(scene, layout, renderer, self.is_structure, settings, progress)
        self._renderer = with_sky(renderer, scene.placement)
        self.detections = 0

    def objects(self, verifier: ChatModel | None = None, concurrency: int = 1) -> list[Found]:
        found = self._named_things(verifier, concurrency) if self._image_text else self._tracked()
        centres = np.reshape([one.box.center for one in found], (-1, 3))
        return list(compress(found, ~self.layout.is_reflection(centres)))

    def candidates(self) -> tuple[LiftedMasks, list[ObjectCandidate], KindNamer]:
        model, settings = self._image_text, self._settings
        assert model
        lifted = lift_masks(self.cameras, self._views())
        views = ProposalViews(self._scene, self._renderer, lifted)
        job = fingerprint(scene_fingerprint(self._scene.stored), _version(settings.used_namer))
        finder = CandidateFinder(
            self._scene,
            lifted,
            lambda one, box: views.embedding(one, box, model, job, self._out / "embeddings"),
            self._progress,
        )
        namer = KindNamer(object_kinds(settings.asked, self._vocabulary), model, self._vocabulary)
        return lifted, all_candidates(finder, namer), namer

    def _named_things(self, verifier: ChatModel | None, concurrency: int) -> list[Found]:
        lifted, candidates, namer = self.candidates()
        if not candidates:
            return []
        weights, settings = fitted_weights(), self._settings
        named = named_in_company(candidates, namer)
        things = chosen_things(named, namer)
        if verifier:
            decoys = [one for one in named if one.wholeness(weights["choosing"]) < _DECOY_WHOLENESS]
            asked = [*(thing.named for thing in things), *decoys[:: 1 + len(decoys) // DECOYS]]
            views = ProposalViews(self._scene, self._renderer, lifted)
            said = ask_opinions(asked, views, namer, verifier, concurrency, self._progress)
            things = with_opinions(things, said[: len(things)], said[len(things) :], namer)
        things = [one for one in things if one.box_confidence >= settings.min_confidence]
        found = objects_of(self._scene, self.is_structure, lifted, things, namer)
        if settings.asked:
            return only_classes(found, settings.asked, namer, self._vocabulary)
        return found

    def _tracked(self) -> list[Found]:
        seen = ((view.depth_m, list(view.detections)) for view in self._views())
        observed = ViewDetections(self.cameras, self._scene.placement, seen)
        tracks = find_tracks(observed, self._progress)
        tracks = [one for one in tracks if one.confidence >= self._settings.min_confidence]
        return find_objects(self._scene, observed, tracks)

    def _views(self) -> Iterator[SegmentedView]:
        scene, settings = self._scene, self._settings
        job = fingerprint(
            *(
                scene_fingerprint(scene.stored),
                str(settings.threshold),
                str(bool(self._image_text)),
            ),
            *map(_version, (settings.detector, settings.used_segmenter)),
            *settings.wanted,
        )
        in_file = self.cameras.transformed(scene.file_to_world.inverse())
        write_cameras(self._out / "cameras.json", in_file)
        advance = self._progress("Detecting", len(in_file))
        for index, frame in enumerate(self._renderer.render(in_file, depth=True, ids=True)):
            things, camera = np.asarray(frame.ids) == 0, in_file[index : index + 1]
            view = DetectorView(frame.rgb, np.asarray(frame.depth), camera, things)
            path = self._out / "detections" / f"{index:05}.json"
            digest = fingerprint(job, camera.world_to_camera.round(5))
            if (detections := read_detections(path, digest)) is None:
                write_detections(path, digest, detections := list(self._detect(view)))
            self.detections += len(detections)
            depth_m = view.depth * np.float32(scene.placement.metres_per_unit)
            yield SegmentedView(depth_m, things, detections)
            advance()


def _version(model: str | None) -> str:
    if model is None:
        return ""
    digest = plugin_digest if is_plugin(model) else weights_version
    return f"{model} {digest(model.removeprefix('hf/'))}"
