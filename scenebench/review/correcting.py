"""Correcting a scene's objects from the page, and saving corrected scenes."""

import threading
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Similarity
from scenebench.core.scene import Node
from scenebench.io.corrections import (
    COMPLETE_FIELD,
    MERGED_FIELD,
    STAMP_FIELD,
    Correction,
    Corrections,
    corrected_labels,
)
from scenebench.io.journal import locked, own_entries
from scenebench.io.questions import iter_questions
from scenebench.io.scene_json import write_scene
from scenebench.io.vocabulary import read_vocabulary
from scenebench.qa_gen.facts import is_unchecked
from scenebench.review.auditing import Auditor
from scenebench.review.catalogue import Catalogue, SignedRequest, file_version
from scenebench.review.correction_entries import (
    CorrectionRequest,
    UncorrectedScene,
    category_name,
    check_unseen,
    entry_fields,
    upright_box,
)
from scenebench.review.refusals import Refusal
from scenebench.tours.folder import open_tour

_LOADING = threading.Lock()  # so that only one splat is in memory
_LOCK_FILE = (
    ".corrections.lock"  # so that another server cannot write between a check and its entry
)


class SceneRequest(BaseModel):
    question: str  # the id of any question about it


class UndoRequest(SignedRequest, SceneRequest):
    pass


class CorrectMode:
    def __init__(self, catalogue: Catalogue, auditor: Auditor) -> None:
        self._catalogue, self._auditor = catalogue, auditor

    def scene(self, request: SceneRequest) -> dict[str, Any]:
        tour = self._tour(request.question)
        original = _original(tour)
        with self._catalogue.current(request.question):
            corrections = self._catalogue.verdicts.corrections(tour)
            entries, stamp = corrections.in_force(), corrections.stamp
            added = [e for e in corrections.journal.entries.values() if e.action == "add"]
        labels = corrected_labels(original.nodes, entries)
        complete = set(map(read_vocabulary().category, original.complete + labels.complete))
        named = {e.id: e.label for e in added} | {node.id: node.label for node in original.nodes}
        return {
            "stamp": stamp,
            "nodes": [_node_view(n, original.file_to_map, complete) for n in labels.nodes.values()],
            "gone": {id: label for id, label in named.items() if id not in labels.nodes},
            "heirs": labels.heirs,
            "metres": original.metres(labels),
            "scaleSource": "user" if labels.metres_per_unit else original.placement.scale_source,
            "corrections": list(map(str, entries)),
        }

    def correct(self, request: CorrectionRequest) -> dict[str, Any]:
        tour = self._tour(request.question)
        original = _original(tour)
        with locked(tour / _LOCK_FILE), self._catalogue.current():
            corrections = self._catalogue.verdicts.corrections(tour)
            check_unseen(request, corrections.since(request.after))
            labels = corrected_labels(original.nodes, corrections.in_force())
            used = [*(node.id for node in original.nodes), *corrections.ids_used()]
            fields = entry_fields(request, labels, original, used)
            corrections.append(request.by, {"action": request.action, **fields})
        return {"id": fields.get("id")}

    def undo(self, request: UndoRequest) -> dict[str, Any]:
        """Take back a person's last correction, unless someone else has built on it."""
        tour = self._tour(request.question)
        with locked(tour / _LOCK_FILE), self._catalogue.current(request.question):
            corrections = self._catalogue.verdicts.corrections(tour)
            entries = corrections.in_force()
            if not (own := own_entries(entries, request.by)):
                raise Refusal(f"{request.by} has no correction to undo in this scene.")
            last = own[0]
            later = [e for e in entries[entries.index(last) + 1 :] if _follows(e, last)]
            if later and last.action == "add":
                raise Refusal(f"Not undone: since you added it, {later[-1]}. Delete it instead.")
            corrections.append(request.by, {"undo": last.entry})
        return {"id": last.id or None, "undone": str(last), "stands": later and str(later[-1])}

    def check(self, request: SceneRequest) -> dict[str, Any]:
        """Wait for the audit, and count the scene's questions that are stale."""
        tour, catalogue = self._tour(request.question), self._catalogue
        self._auditor.wait_for(tour)
        with catalogue.current():
            return {"stale": int(catalogue.with_status("stale")[catalogue.by_tour[tour]].sum())}

    def _tour(self, question: str) -> Path:
        with self._catalogue.current(question):
            tour = self._catalogue.original(self._catalogue.place_of(question)).tour
        if tour is None:
            raise Refusal("This question has no tour, and so no scene.")
        return tour


def _follows(later: Correction, entry: Correction) -> bool:
    """Return whether a later correction rests on an entry, or sets again what that set."""
    if entry.action == "scale":
        return later.action == "scale"
    if entry.action == later.action == "change":
        return later.id == entry.id and not set(entry.changed).isdisjoint(later.changed)
    return bool(entry.id) and entry.id in (later.id, later.into, later.parent)


def _original(tour: Path) -> UncorrectedScene:
    opened = open_tour(tour)
    scene = opened.scene_path()
    labelled = scene / "scene.json" if (scene / "scene.json").is_file() else scene
    with _LOADING:
        return _read_original(tour, file_version(tour / "tour.json"), file_version(labelled))


@lru_cache(maxsize=32)
def _read_original(folder: Path, *versions: object) -> UncorrectedScene:
    tour = open_tour(folder)
    scene = tour.original_scene()
    complete = list(map(str, scene.stored.extra.get(COMPLETE_FIELD) or ()))
    means = scene.gaussians.means
    some = tour.file_to_world.apply(means[:: 1 + len(means) // 10_000])
    bounds = np.percentile(some, (0.5, 99.5), axis=0)  # without floaters
    return UncorrectedScene(
        scene.stored.nodes, complete, scene.placement, tour.file_to_world, bounds
    )


def _node_view(node: Node, to_map: Similarity, complete: set[str]) -> dict[str, Any]:
    names = ("id", "level", "label", "parent", "description", "attributes")
    return {name: getattr(node, name) for name in names} | {
        "box": node.box and upright_box(node.box, to_map),
        "outline": None if node.outline is None else to_map.apply(node.outline)[:, :2].tolist(),
        "isComplete": not complete.isdisjoint(read_vocabulary().lineage(category_name(node))),
        "isGuess": is_unchecked(node),
    }


def save_scenes(questions: Path, out: Path) -> list[Path]:
    """Write the scene of each corrected tour to a folder in `out` that is named as the tour is."""
    tours = dict.fromkeys(q.tour for q in iter_questions(questions) if q.tour)
    folders: dict[Path, Path] = {}
    for tour in (tour for tour in tours if Corrections(tour).in_force()):
        folder = out / tour.name
        folders[out / f"{tour.name}-{len(folders) + 1}" if folder in folders else folder] = tour
    if not folders:
        raise SceneBenchError(
            f"{questions}: none of its scenes has been corrected. Press O in the review page."
        )
    for folder in (folder for folder in folders if folder.is_dir() and any(folder.iterdir())):
        raise SceneBenchError(f"{folder}: is not empty. Choose another folder for --save-scenes.")
    for folder, tour in folders.items():
        scene = open_tour(tour).scene()
        stored, placement = scene.stored, scene.placement
        extra = {k: v for k, v in stored.extra.items() if k not in (STAMP_FIELD, MERGED_FIELD)}
        stored = replace(stored, extra=extra)
        if placement.up_source == "user" and stored.up is None:
            stored = replace(stored, up=tuple(placement.up.tolist()))
        if placement.scale_source == "user":
            stored = replace(stored, metres_per_unit=placement.metres_per_unit, scale_source="user")
        write_scene(folder, stored)
    return list(folders)
