"""Ids for what is no labelled object, so that an id image tells a wall from a missed chair."""

import numpy as np

from scenebench.geometry.arrays import Int32
from scenebench.scene.nodes import NO_INSTANCE
from scenebench.scene.scene import Scene

STRUCTURE = -2
"""In an id image: a wall, a floor or a ceiling that belongs to no node."""

UNLABELLED = -3
"""In an id image: any other thing that belongs to no node."""


def gaussian_ids(scene: Scene) -> Int32:
    """Each Gaussian's index into the scene's nodes, or else STRUCTURE or UNLABELLED, [N].

    Given to `open_renderer` as `instances`, they leave -1 to the pixels that are empty or mixed.
    """
    from scenebench.space.structure import find_structure  # plain pictures need not wait for SciPy

    is_structure = find_structure(scene)
    ids = np.where(is_structure, STRUCTURE, UNLABELLED).astype(np.int32)
    instances = scene.stored.instances
    return ids if instances is None else np.where(instances == NO_INSTANCE, ids, instances)
