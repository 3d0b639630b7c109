"""A short digest that tells whether a result came from this very scene."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.scene.scene import StoredScene


def fingerprint(*parts: NDArray[Any] | str | None) -> str:
    digest = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(np.ascontiguousarray(part).data if is_array else repr(part).encode())
    return digest.hexdigest()[:16]


def scene_fingerprint(scene: StoredScene) -> str:
    """Covers what pictures and ids depend on. Labels and descriptions can change freely."""
    gaussians = scene.gaussians
    return fingerprint(
        *(gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities, gaussians.sh),
        str(gaussians.antialiased),
        scene.instances,
        str([node.id for node in scene.nodes]),
        np.array([node.box.corners() for node in scene.nodes if node.box]).ravel(),
    )
