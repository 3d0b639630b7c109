"""Merging the objects that a scene lists twice."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scenebench.core.geometry import Box
from scenebench.core.scene import NO_INSTANCE, Node, StoredScene
from scenebench.core.vocabulary import plain_label

_SLACK = 0.1  # of a box's side, along that side
_ACROSS = np.array([0.8, 0.5, 0.33])  # no row of furniture is square to it, so twins sort together
_NEIGHBOURS = 4


def without_duplicates(scene: StoredScene) -> StoredScene:
    """Return the scene with one object for each set that has the same label and box."""
    if not (twins := _twins(scene.nodes)):
        return scene
    logging.getLogger(__name__).info(
        "%s: %d objects are listed twice, and are merged.", scene.path, len(twins)
    )
    by_id = {node.id: node for node in scene.nodes}
    for twin, first in twins.items():
        node, other = by_id[first], by_id[twin]
        by_id[first] = replace(
            node,
            description=node.description or other.description,
            attributes={**other.attributes, **node.attributes},
            extra={**other.extra, **node.extra, "merged": [*node.extra.get("merged", ()), twin]},
        )

    def parent_of(node: Node) -> str | None:
        parent = node.parent
        while parent and twins.get(parent, parent) == node.id:  # it was filed under its own twin
            parent = by_id[parent].parent
        return parent and twins.get(parent, parent)

    nodes = tuple(replace(n, parent=parent_of(n)) for n in by_id.values() if n.id not in twins)
    index = {node.id: number for number, node in enumerate(nodes)}
    moved = np.array([*(index[twins.get(id, id)] for id in by_id), NO_INSTANCE], np.int32)
    instances = None if scene.instances is None else moved[scene.instances]
    return replace(scene, nodes=nodes, instances=instances)


def _twins(nodes: Sequence[Node]) -> dict[str, str]:
    """Return the id of the first of its set, for each object that repeats another."""
    by_label: defaultdict[str, list[tuple[float, int, Box]]] = defaultdict(list)
    for index, node in enumerate(nodes):
        if node.level == "object" and node.box:
            by_label[plain_label(node.label)].append((node.box.center @ _ACROSS, index, node.box))
    twins: dict[str, str] = {}
    for boxes in by_label.values():
        sets: list[tuple[Box, list[int]]] = []
        for _, index, box in sorted(boxes):
            same = next((found for one, found in sets[-_NEIGHBOURS:] if _is_same(one, box)), None)
            if same is None:
                sets.append((box, [index]))
            else:
                same.append(index)
        for first, *others in (sorted(found) for _, found in sets):
            twins |= {nodes[other].id: nodes[first].id for other in others}
    return twins


def _is_same(box: Box, other: Box) -> bool:
    if (abs((other.center - box.center) @ box.rotation) > _SLACK * box.size).any():
        return False
    extent = abs(box.rotation.T @ other.rotation) @ other.size
    return bool((abs(extent - box.size) <= 2 * _SLACK * box.size + 1e-9).all())
