"""A scene with people's corrections carried out. Boxes are in the splat file's coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scenebench.formats.corrections import STAMP_FIELD, Corrections
from scenebench.formats.fields import Record
from scenebench.formats.labels import checked_boxes
from scenebench.geometry.arrays import Int32
from scenebench.geometry.boxes import Box
from scenebench.scene.nodes import NO_INSTANCE, Node
from scenebench.scene.scene import Scene
from scenebench.space.instances import instances_from_boxes

ACTIONS = ("change", "add", "delete", "merge", "complete", "scale")
_COMPLETE = "complete_categories"


@dataclass
class Labels:
    """What corrections can change, apart from which Gaussians belong to which object."""

    nodes: dict[str, Node]
    complete: list[str] = field(default_factory=list)  # categories
    metres_per_unit: float | None = None  # if a person has set it
    heirs: dict[str, str] = field(default_factory=dict)  # merged object: the one that it joined
    reshaped: set[str] = field(default_factory=set)

    def correct(self, entry: Record) -> None:
        """A correction of an object that is no longer there does nothing."""
        action = entry.choice("action", ACTIONS)
        if action == "scale":
            self.metres_per_unit = entry.positive("metres_per_unit")
        elif action == "complete":
            self.complete.append(entry.line("label"))
        elif action == "add":
            parent = entry.text("parent") if "parent" in entry else None
            parent = parent if parent in self.nodes else None
            self._change(Node(entry.text("id"), "object", entry.line("label"), parent), entry)
        elif node := self.nodes.get(entry.text("id")):
            if action == "change":
                self._change(node, entry)
            elif action == "delete":
                self._remove(node, node.parent)
            elif (heir := self.nodes.get(entry.text("into"))) and heir is not node:
                self._merge(node, heir)

    def _change(self, node: Node, entry: Record) -> None:
        extra = {**node.extra, "corrected_by": entry.get("by")}
        if "label" in entry:
            node = replace(node, label=entry.line("label"))
        if "description" in entry.fields:
            text = entry.text("description") if "description" in entry else None
            node = replace(node, description=text)
        if "attributes" in entry:
            node = replace(node, attributes=entry.record("attributes").fields)
            extra = {k: v for k, v in extra.items() if k not in ("described_by", "described")}
        if "box" in entry:
            box = entry.record("box")
            axes = box.array("rotation", (3, 3)) if "rotation" in box else np.eye(3)
            boxes = checked_boxes([box], box.array("center", (3,)), box.array("size", (3,)), axes)
            node = replace(node, box=boxes[0])
            self.reshaped.add(node.id)
        self.nodes[node.id] = replace(node, extra=extra)

    def _merge(self, node: Node, heir: Node) -> None:
        # An heir that lay inside the merged object takes its place, or parents would form a cycle.
        above = heir.parent
        while above is not None and above != node.id:
            above = self.nodes[above].parent
        parent = node.parent if above else heir.parent
        self.nodes[heir.id] = replace(heir, parent=parent, box=_enclosing(heir.box, node.box))
        self._remove(node, heir.id)
        self.heirs = {id: heir.id if to == node.id else to for id, to in self.heirs.items()}
        self.heirs[node.id] = heir.id

    def _remove(self, node: Node, foster: str | None) -> None:
        del self.nodes[node.id]
        for child in [child for child in self.nodes.values() if child.parent == node.id]:
            self.nodes[child.id] = replace(child, parent=foster)


def corrected_labels(nodes: Sequence[Node], entries: Sequence[Record]) -> Labels:
    labels = Labels({node.id: node for node in nodes})
    for entry in entries:
        labels.correct(entry)
    return labels


def corrected_scene(scene: Scene, corrections: Corrections, stamp: str | None) -> Scene:
    """The scene with the corrections that were in force at `stamp`."""
    if stamp is None:
        return scene
    stored, placement = scene.stored, scene.placement
    labels = corrected_labels(stored.nodes, corrections.in_force_at(stamp))
    extra = {**stored.extra, STAMP_FIELD: stamp}
    if labels.complete:
        extra[_COMPLETE] = list(dict.fromkeys([*(extra.get(_COMPLETE) or ()), *labels.complete]))
    nodes = tuple(labels.nodes.values())
    stored = replace(stored, nodes=nodes, instances=_instances(scene, labels), extra=extra)
    if labels.metres_per_unit:
        stored = replace(stored, metres_per_unit=labels.metres_per_unit, scale_source="user")
        placement = placement.rescaled(labels.metres_per_unit, "user")
    return Scene(stored, placement)


def _instances(scene: Scene, labels: Labels) -> Int32 | None:
    """Gaussians follow their object. One with a new box has those that the box holds."""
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
    """The least box with the first one's axes that holds both."""
    if box is None or other is None:
        return box or other
    corners = np.concatenate([box.corners(), other.corners()]) @ box.rotation
    low, high = corners.min(axis=0), corners.max(axis=0)
    return Box(box.rotation @ (low + high) / 2, high - low, box.rotation)
