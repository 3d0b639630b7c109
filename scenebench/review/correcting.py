"""Correcting a scene's objects from the page, and saving corrected scenes."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Box, Similarity, rotation_about_z
from scenebench.core.scene import Node, Placement
from scenebench.core.vocabulary import plain_label
from scenebench.io.corrections import (
    STAMP_FIELD,
    Action,
    CorrectedLabels,
    Correction,
    Corrections,
    corrected_labels,
)
from scenebench.io.journal import locked
from scenebench.io.questions import iter_questions
from scenebench.io.scene_json import write_scene
from scenebench.io.vocabulary import read_vocabulary
from scenebench.qa_gen.audit.scene import is_called
from scenebench.qa_gen.english import plural
from scenebench.qa_gen.words import read_words
from scenebench.review.catalogue import Catalogue, SignedRequest, file_version
from scenebench.tours.folder import open_tour

_LENGTH_WORDS = ["m", "cm", "metre", "metres", "centimetre", "centimetres"]
_words = cache(read_words)

Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]
BoxLength = Annotated[float, Field(ge=0, lt=1e6)]

_LOADING = threading.Lock()  # so that only one splat is in memory


class UprightBox(BaseModel):
    """A box as the page edits it, in the map's frame."""

    center: tuple[Coordinate, Coordinate, Coordinate]
    size: tuple[BoxLength, BoxLength, BoxLength]
    yaw: Coordinate


class CorrectionRequest(SignedRequest):
    question: str  # the id of any question about the scene
    action: Action
    id: str = ""
    label: str | None = Field(None, pattern=r"\w", max_length=200)
    description: str | None = None
    attributes: dict[str, Any] | None = None
    box: UprightBox | None = None
    parent: str | None = None
    into: str = ""
    side: Literal[0, 1, 2] = 2  # of the box, whose true length is `metres`
    metres: BoxLength | None = None


def entry_fields(
    request: CorrectionRequest, labels: CorrectedLabels, to_map: Similarity, used_ids: list[str]
) -> dict[str, Any]:
    """Return the entry to log. Questions that name its objects or `words` become stale."""

    def present(id: str) -> Node:
        if (node := labels.nodes.get(id)) is None:
            raise SceneBenchError(f"The scene has no object {id!r} now. Choose another.")
        return node

    stated = request.model_dump(include={"label", "description", "attributes"}, exclude_none=True)
    if box := request.box:
        upright = Box(np.array(box.center), np.array(box.size), rotation_about_z(box.yaw))
        in_file = upright.transformed(to_map.inverse())
        stated["box"] = {name: array.tolist() for name, array in vars(in_file).items()}
    if request.action == "add":
        if not (request.label and box):
            raise SceneBenchError("A new object needs a label and a box.")
        id = 1 + max((int(id) for id in used_ids if id.isdecimal() and len(id) < 10), default=0)
        parent = request.parent and present(request.parent).id
        return {"id": str(id), "parent": parent, **stated, "words": _names(request.label)}
    node = present(request.id)
    if request.action == "change":
        if not stated:
            raise SceneBenchError("Nothing has been changed.")
        is_only_prose = stated.keys() == {"description"}
        words = [] if is_only_prose else _names(request.label or node.label)
        return {"id": node.id, **stated, "words": words}
    if request.action == "complete":
        return {"label": node.label}
    if request.action == "scale":
        length = (
            upright_box(node.box, to_map)["size"][request.side] / to_map.scale if node.box else 0
        )
        if not (request.metres and length > 1e-9):
            raise SceneBenchError("Give the true length of a side that the object's box has.")
        measured = {"id": node.id, "metres": request.metres}
        scale = request.metres / length
        return {"metres_per_unit": scale, "measured": measured, "words": _LENGTH_WORDS}
    if node.level != "object":
        raise SceneBenchError(f"A {node.level} cannot be removed. Choose an object.")
    held = [other.label for other in _inside(node, labels)]  # which get another holder
    if request.action == "delete":
        return {"id": node.id, "words": _names(*held)}
    if (heir := present(request.into)) is node or heir.level != "object":
        raise SceneBenchError("Choose another object to merge it into.")
    return {"id": node.id, "into": heir.id, "words": _names(heir.label, *held)}


def described(entry: Correction) -> str:
    by, id, label = entry.by, entry.id, entry.label
    changed = [
        name
        for name in ("label", "description", "attributes", "box")
        if name in entry.model_fields_set
    ]
    deeds = {
        "change": f"changed the {' and '.join(changed)} of object {id}",
        "add": f"added object {id} ({label})",
        "delete": f"deleted object {id}",
        "merge": f"merged object {id} into {entry.into}",
        "complete": f"marked the category {label} complete",
        "scale": "set the scale",
    }
    return f"{by or 'Someone'} {deeds.get(str(entry.action), 'corrected the scene')}"


def upright_box(box: Box, to_map: Similarity) -> dict[str, Any]:
    """Return the least upright box around a box, turned as its most level axis is."""
    box = box.transformed(to_map)
    x, y, _ = box.rotation[:, abs(box.rotation[2]).round(2).argmin()]
    yaw = math.atan2(y, x)
    size = np.ptp(box.corners() @ rotation_about_z(yaw), axis=0)
    return {"center": box.center.tolist(), "size": size.tolist(), "yaw": yaw}


def _names(*labels: str) -> list[str]:
    """Return every noun that a question might use for things with these labels."""
    words, names = _words(), set(map(plain_label, labels))
    known, doubtful = words.vocabulary, words.doubtful
    nouns = names.union(
        *(known.synonyms, known.synonyms.values(), known.parents, known.parents.values()),
        *(doubtful, *doubtful.values(), *map(known.lineage, labels)),
    )
    names |= {n for n in nouns for label in labels if is_called(label, n, words) is not False}
    names |= {name.partition(" of ")[2] for name in names} - {""}  # as in "pair of grey shoes"
    return sorted(names | set(map(plural, names)))


def _inside(holder: Node, labels: CorrectedLabels) -> Iterator[Node]:
    for node in labels.nodes.values():
        if node.parent == holder.id:
            yield node
            yield from _inside(node, labels)


class SceneRequest(BaseModel):
    question: str  # the id of any question about it


class UndoRequest(SignedRequest, SceneRequest):
    pass


@dataclass(frozen=True, eq=False)
class _Original:
    nodes: tuple[Node, ...]
    complete: list[str]
    placement: Placement
    file_to_map: Similarity


class CorrectMode:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def scene(self, request: SceneRequest) -> dict[str, Any]:
        tour = self._tour(request.question)
        original = _original(tour)
        with self._catalogue.current(request.question):
            entries = self._catalogue.verdicts.corrections(tour).in_force()
        labels, placement = corrected_labels(original.nodes, entries), original.placement
        metres_per_unit = labels.metres_per_unit or placement.metres_per_unit
        complete = set(map(read_vocabulary().category, original.complete + labels.complete))
        return {
            "nodes": [_node_view(n, original.file_to_map, complete) for n in labels.nodes.values()],
            "heirs": labels.heirs,
            "metres": metres_per_unit / original.file_to_map.scale,  # in a unit of the map
            "scaleSource": "user" if labels.metres_per_unit else placement.scale_source,
            "corrections": [described(entry) for entry in entries],
        }

    def correct(self, request: CorrectionRequest) -> dict[str, Any]:
        tour, catalogue = self._tour(request.question), self._catalogue
        original = _original(tour)
        # The file's lock keeps two servers from giving one id to two new objects.
        with locked(tour / ".corrections.lock"), catalogue.current():
            corrections, stale = catalogue.verdicts.corrections(tour), catalogue.counts()["stale"]
            labels = corrected_labels(original.nodes, corrections.in_force())
            used = [*(node.id for node in original.nodes), *corrections.ids_used()]
            fields = entry_fields(request, labels, original.file_to_map, used)
            corrections.append(request.by, {"action": request.action, **fields})
            with catalogue.current():
                return {"id": fields.get("id"), "stale": catalogue.counts()["stale"] - stale}

    def undo(self, request: UndoRequest) -> dict[str, Any]:
        tour = self._tour(request.question)
        with self._catalogue.current(request.question):
            corrections = self._catalogue.verdicts.corrections(tour)
            if (last := corrections.journal.last_by(request.by)) is None:
                raise SceneBenchError(f"{request.by} has no correction to undo in this scene.")
            corrections.append(request.by, {"undo": last.entry})
        return {"id": last.id or None, "undone": described(last)}

    def _tour(self, question: str) -> Path:
        with self._catalogue.current(question):
            tour = self._catalogue.original(self._catalogue.place_of(question)).tour
        if tour is None:
            raise SceneBenchError("This question has no tour, and so no scene.")
        return tour


def _original(tour: Path) -> _Original:
    opened = open_tour(tour)
    scene = opened.scene_path()
    labelled = scene / "scene.json" if (scene / "scene.json").is_file() else scene
    with _LOADING:
        return _read_original(tour, file_version(tour / "tour.json"), file_version(labelled))


@lru_cache(maxsize=32)
def _read_original(folder: Path, *versions: object) -> _Original:
    tour = open_tour(folder)
    scene = tour.original_scene()
    complete = list(map(str, scene.stored.extra.get("complete_categories") or ()))
    return _Original(scene.stored.nodes, complete, scene.placement, tour.file_to_world)


def _node_view(node: Node, to_map: Similarity, complete: set[str]) -> dict[str, Any]:
    names = ("id", "level", "label", "parent", "description", "attributes")
    return {name: getattr(node, name) for name in names} | {
        "box": node.box and upright_box(node.box, to_map),
        "outline": None if node.outline is None else to_map.apply(node.outline)[:, :2].tolist(),
        "isComplete": not complete.isdisjoint(read_vocabulary().lineage(node.label)),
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
        stored = replace(stored, extra={k: v for k, v in stored.extra.items() if k != STAMP_FIELD})
        if placement.up_source == "user" and stored.up is None:
            stored = replace(stored, up=tuple(placement.up.tolist()))
        if placement.scale_source == "user":
            stored = replace(stored, metres_per_unit=placement.metres_per_unit, scale_source="user")
        write_scene(folder, stored)
    return list(folders)
