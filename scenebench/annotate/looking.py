"""Looking again at each proposal: aimed views of it, and what an image-text model makes of them."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from scenebench.annotate.aiming import ObjectView, aimed_cameras
from scenebench.annotate.consensus import Proposal
from scenebench.annotate.lifting import CELL_M, LiftedMasks, shown_in
from scenebench.core.cameras import Cameras
from scenebench.core.digests import fingerprint
from scenebench.core.files import atomic_path
from scenebench.core.geometry import Box, Float32
from scenebench.core.scene import Scene
from scenebench.renderers.interface import Renderer

_PROMISING = 0.4  # the agreement from which a third view is worth its time


class ImageTextModel(Protocol):
    side: int  # of the pictures that it takes

    def embed_views(self, views: Sequence[ObjectView]) -> Float32:
        """Return unit vectors, [V, 2, D]: of each whole picture, and of the object in it."""
        ...

    def embed_phrases(self, phrases: Sequence[str]) -> Float32:
        """Return vectors, [P, D], whose products with those of views are logits."""
        ...


class ProposalViews:
    """Renders proposals from the places whose masks agreed on them, so nothing is in the way."""

    def __init__(self, scene: Scene, renderer: Renderer, lifted: LiftedMasks) -> None:
        self._scene, self._renderer, self._lifted = scene, renderer, lifted

    def cameras(self, proposal: Proposal, box: Box, count: int, side: int) -> Cameras:
        lifted, masks = self._lifted, proposal.masks
        shown = np.diff(lifted.masks.indptr)[masks] * proposal.fits
        return aimed_cameras(box, lifted.cameras.eyes[lifted.views[masks]], shown, count, side)

    def render(self, proposal: Proposal, cameras: Cameras) -> list[ObjectView]:
        points, views = self._lifted.points[proposal.cells], []
        in_file = cameras.transformed(self._scene.file_to_world.inverse())
        for index, frame in enumerate(self._renderer.render(in_file, depth=True)):
            depth_m = np.asarray(frame.depth) * np.float32(self._scene.placement.metres_per_unit)
            _, rows, columns = shown_in(points, cameras.projections[index], depth_m)
            mask = np.zeros(depth_m.shape, np.uint8)
            mask[rows, columns] = 1
            distance_m = np.linalg.norm(points.mean(axis=0) - cameras.eyes[index])
            cell = np.ones((1 + int(cameras.K[index, 0, 0] * CELL_M / distance_m),) * 2, np.uint8)
            views.append(
                ObjectView(in_file[index : index + 1], frame.rgb, cv2.dilate(mask, cell) > 0)
            )
        return views

    def embedding(
        self, proposal: Proposal, box: Box, model: ImageTextModel, job: str, folder: Path
    ) -> Float32:
        """Return the mean embedding of some views, [2, D]. It is kept in `folder`, to resume."""
        count = 3 if proposal.agreement > _PROMISING else 2
        cameras = self.cameras(proposal, box, count, model.side)
        path = (
            folder
            / f"{fingerprint(job, cameras.projections.round(3), str(len(proposal.cells)))}.npy"
        )
        with contextlib.suppress(OSError, ValueError, EOFError):
            return np.load(path).astype(np.float32)
        mean = model.embed_views(self.render(proposal, cameras)).mean(axis=0).astype(np.float16)
        with atomic_path(path) as partial:
            np.save(partial, mean)
        return mean.astype(np.float32)
