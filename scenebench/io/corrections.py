"""TOUR/corrections.jsonl: reviewers' corrections of a scene, and the scene with them applied.

The scene's own files are never changed. Boxes are in the splat file's coordinates.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from scenebench.core.geometry import Box, Int32
from scenebench.core.questions import Question
from scenebench.core.scene import NO_INSTANCE, Node, Scene
from scenebench.core.vocabulary import plain_label
from scenebench.io.journal import Journal, JournalEntry
from scenebench.io.labels import BoxRecord, boxes_from
from scenebench.io.records import Line, Positive, Text, read_record
from scenebench.spatial.instances import instances_from_boxes

FORMAT = "scenebench.correction/1"
CORRECTIONS_FILE = "corrections.jsonl"
STAMP_FIELD = "corrections"
"""In a corrected scene, and in a question or verdict made from one: the log's last entry then."""

MERGED_FIELD = "merged"
"""In a corrected scene: for each object that was merged, the one that it joined."""

COMPLETE_FIELD = "complete_categories"


_NEEDS = {
    "change": ("id",),
    "add": ("id", "label"),
    "delete": ("id",),
    "merge": ("id", "into"),
    "complete": ("label",),
    "scale": ("metres_per_unit",),
}
Action = Literal["change", "add", "delete", "merge", "complete", "scale"]


class Correction(JournalEntry):
    FORMAT = FORMAT
    action: Action | None = None
    scene_digest: Text | None = None
    id: Text = ""
    into: Text = ""
    parent: Text | None = None
    label: Line | None = None
    description: Text | None = None  # if given as empty, the node's is removed
    attributes: dict[str, Any] | None = None
    box: BoxRecord | None = None
    metres_per_unit: Positive | None = None
    words: tuple[Text, ...] = ()  # that a question might use for what it has changed

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for name in () if self.undo else _NEEDS.get(self.action or "", ("action",)):
            if not getattr(self, name):
                raise ValueError(f'"{name}" is missing. Add it')
        return self

    @property
    def changed(self) -> list[str]:
        """The fields of a node that it sets."""
        names = ("label", "description", "attributes", "box", "parent")
        return [name for name in names if name in self.model_fields_set]

    def __str__(self) -> str:
        fields = " and ".join(self.changed).replace("parent", "place")
        deeds = {
            "change": f"{f'changed the {fields} of' if fields else 'confirmed'} object {self.id}",
            "add": f"added object {self.id}",
            "delete": f"deleted object {self.id}",
            "merge": f"merged object {self.id} into object {self.into}",
            "complete": f"marked the category {self.label} complete",
            "scale": "set the scale",
        }
        return f"{self.by or 'Someone'} {deeds.get(str(self.action), 'corrected the scene')}"


class Corrections:
    def __init__(self, tour: Path) -> None:
        self._tour = tour
        self.journal = Journal(tour / CORRECTIONS_FILE, Correction)
        self._since: dict[tuple[object, ...], list[Correction]] = {}
        self.refresh()

    def refresh(self) -> bool:
        """Return whether anyone has added to the log."""
        if fresh := self.journal.read():
            self._since.clear()
        return bool(fresh)

    def append(self, by: str, fields: Mapping[str, Any]) -> str:
        return self.journal.append(by, {"scene_digest": self._scene_digest, **fields})

    @property
    def stamp(self) -> str | None:
        return next(reversed(self.journal.entries), None)

    def ids_used(self) -> list[str]:
        """Return every id in the log, even undone ones, which questions may still name."""
        return [entry.id for entry in self.journal.entries.values() if entry.id]

    def in_force(self) -> list[Correction]:
        return self._in_force(len(self.journal.entries))

    def latest(self, *stamps: object) -> str:
        """Return the latest of some stamps. An unknown one is the log's start, which is ""."""
        return next((name for name in reversed(self.journal.entries) if name in stamps), "")

    def in_force_at(self, stamp: str) -> list[Correction]:
        places = (n for n, name in enumerate(self.journal.entries, 1) if name == stamp)
        return self._in_force(next(places, 0))

    def since(self, *stamps: object) -> list[Correction]:
        """Return the corrections that have been made or undone since the latest stamp."""
        if stamps not in self._since:
            then = self.in_force_at(self.latest(*stamps))
            changed = {entry.entry for entry in self.in_force()} ^ {entry.entry for entry in then}
            self._since[stamps] = [e for e in self.journal.entries.values() if e.entry in changed]
        return self._since[stamps]

    def _in_force(self, count: int) -> list[Correction]:
        entries: Sequence[Correction] = list(self.journal.entries.values())[:count]
        undone = {entry.undo for entry in entries}
        return [
            entry
            for entry in entries
            if not entry.undo
            and entry.entry not in undone
            # If another scene has been rendered into the folder, its ids mean other things.
            and entry.scene_digest in (None, self._scene_digest)
        ]

    @cached_property
    def _scene_digest(self) -> object:
        return read_record(dict[str, Any], self._tour / "tour.json").get("scene_digest")


def stamp_of(question: Question) -> str | None:
    stamp = question.extra.get(STAMP_FIELD)
    return None if stamp is None else str(stamp)


def twin_tour_of(question: Question) -> Path | None:
    """Return the other tour that a question about a change rests on."""
    name = question.extra.get("twin_tour")
    return (question.tour / name).resolve() if question.tour and isinstance(name, str) else None


def first_to_touch(question: Question, entries: Sequence[Correction]) -> Correction | None:
    """Return a correction of something that a question rests on, or might mean by its words.

    This errs towards stale. It stands in for the audit, where that has not read the question.
    """
    steps = question.reasoning
    ids = {*question.objects, *question.evidence, *(id for step in steps for id in step.nodes)}
    texts = [question.question, *question.options, *(step.text for step in steps)]
    wording = plain_label(" ".join([*texts, str(question.answer), question.unit or ""]))
    # A reasoning program asks for things by their use, so that any object might be one.
    is_program = bool(steps) and question.source == "rule"
    for entry in entries:
        is_named = entry.words and (is_program or _any_of(entry.words).search(wording))
        if is_named or entry.id in ids or entry.into in ids:
            return entry
    return None


@lru_cache(maxsize=1024)
def _any_of(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(re.escape(plain_label(w)) for w in words)})(?!\w)")


@dataclass
class CorrectedLabels:
    """What corrections can change, apart from which Gaussians belong to which object."""

    nodes: dict[str, Node]
    complete: list[str] = field(default_factory=list)  # categories
    metres_per_unit: float | None = None  # if a person has set it
    heirs: dict[str, str] = field(default_factory=dict)  # merged object: the one that it joined
    reshaped: set[str] = field(default_factory=set)

    def correct(self, entry: Correction) -> None:
        """Apply a correction. One of an object that is no longer there does nothing."""
        if entry.action == "scale":
            self.metres_per_unit = entry.metres_per_unit
        elif entry.action == "complete":
            self.complete.append(entry.label or "")
        elif entry.action == "add":
            self._change(Node(entry.id, "object", ""), entry)
        elif node := self.nodes.get(entry.id):
            if entry.action == "change":
                self._change(node, entry)
            elif entry.action == "delete":
                self._remove(node, node.parent)
            elif (heir := self.nodes.get(entry.into)) and heir is not node:
                self._merge(node, heir)

    def is_within(self, id: str | None, holder: str) -> bool:
        """Return whether a node is the holder, or lies anywhere below it."""
        while id is not None and id != holder:
            id = self.nodes[id].parent
        return id is not None

    def _change(self, node: Node, entry: Correction) -> None:
        extra = {**node.extra, "corrected_by": entry.by}
        if "description" in entry.model_fields_set:
            node = replace(node, description=entry.description)
        if entry.attributes is not None:
            node = replace(node, attributes=entry.attributes)
            extra = {k: v for k, v in extra.items() if k not in ("described_by", "described")}
        if entry.parent in self.nodes and not self.is_within(entry.parent, node.id):
            node = replace(node, parent=entry.parent)
        if entry.box:
            node = replace(node, box=boxes_from([entry.place], [entry.box])[0])
            self.reshaped.add(node.id)
        self.nodes[node.id] = replace(node, label=entry.label or node.label, extra=extra)

    def _merge(self, node: Node, heir: Node) -> None:
        # An heir that lay inside the merged object takes its place, or parents would form a cycle.
        parent = node.parent if self.is_within(heir.parent, node.id) else heir.parent
        self.nodes[heir.id] = replace(heir, parent=parent, box=_enclosing(heir.box, node.box))
        self._remove(node, heir.id)
        self.heirs = {id: heir.id if to == node.id else to for id, to in self.heirs.items()}
        self.heirs[node.id] = heir.id

    def _remove(self, node: Node, foster: str | None) -> None:
        del self.nodes[node.id]
        for child in [child for child in self.nodes.values() if child.parent == node.id]:
            self.nodes[child.id] = replace(child, parent=foster)


def corrected_labels(nodes: Sequence[Node], entries: Sequence[Correction]) -> CorrectedLabels:
    labels = CorrectedLabels({node.id: node for node in nodes})
    for entry in entries:
        labels.correct(entry)
    return labels


def corrected_scene(scene: Scene, corrections: Corrections, stamp: str | None) -> Scene:
    """Return the scene with the corrections that were in force at `stamp`."""
    if stamp is None:
        return scene
    stored, placement = scene.stored, scene.placement
    labels = corrected_labels(stored.nodes, corrections.in_force_at(stamp))
    extra = {**stored.extra, STAMP_FIELD: stamp, MERGED_FIELD: labels.heirs}
    if labels.complete:
        extra[COMPLETE_FIELD] = list(
            dict.fromkeys([*(extra.get(COMPLETE_FIELD) or ()), *labels.complete])
        )
    nodes = tuple(labels.nodes.values())
    stored = replace(stored, nodes=nodes, instances=_instances(scene, labels), extra=extra)
    if labels.metres_per_unit:
        stored = replace(stored, metres_per_unit=labels.metres_per_unit, scale_source="user")
        placement = placement.rescaled(labels.metres_per_unit, "user")
    return Scene(stored, placement)


def _instances(scene: Scene, labels: CorrectedLabels) -> Int32 | None:
    """Return each Gaussian's corrected node. An object with a new box gets what that holds."""
    stored, means = scene.stored, scene.gaussians.means
    index = {id: number for number, id in enumerate(labels.nodes)}
    instances = None
    if stored.instances is not None:
        moved = [index.get(labels.heirs.get(n.id, n.id), NO_INSTANCE) for n in stored.nodes]
        instances = np.array([*moved, NO_INSTANCE], np.int32)[stored.instances]
    reshaped = [index[id] for id in {labels.heirs.get(r, r) for r in labels.reshaped} & set(index)]
    if not reshaped:
        return instances
    nodes, (x, y, z) = list(labels.nodes.values()), scene.placement.up.tolist()
    scale = labels.metres_per_unit or scene.placement.metres_per_unit
    by_box = instances_from_boxes(means, nodes, (x, y, z), scale)
    if instances is None or by_box is None:
        return by_box
    return np.where(np.isin(instances, reshaped) | np.isin(by_box, reshaped), by_box, instances)


def _enclosing(box: Box | None, other: Box | None) -> Box | None:
    """Return the least box with the first one's axes that holds both."""
    if box is None or other is None:
        return box or other
    corners = np.concatenate([box.corners(), other.corners()]) @ box.rotation
    low, high = corners.min(axis=0), corners.max(axis=0)
    return Box(box.rotation @ (low + high) / 2, high - low, box.rotation)
