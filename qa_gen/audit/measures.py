"""Geometry by other methods than the writers use."""

import numpy as np
from scipy.optimize import lsq_linear

from scenebench.geometry.arrays import Float64
from scenebench.geometry.boxes import Box


def gap_m(first: Box, second: Box) -> float:
    """Between closest points, as a bounded least-squares problem in a point of each box."""
    spans = np.hstack([first.rotation * first.size, -second.rotation * second.size])
    offset = second.center - first.center
    fit = lsq_linear(spans, offset, bounds=(-0.5, 0.5), method="bvls", tol=1e-12, max_iter=100)
    return float(np.linalg.norm(spans @ fit.x - offset))


def underside_m(box: Box) -> float:
    return float(box.center[2] - abs(box.rotation[2]) @ box.size / 2)


def ahead_and_left(standing: Float64, faced: Float64, asked: Float64) -> tuple[float, float]:
    """Where `asked` lies for someone upright at `standing`, up to a common factor."""
    forward = (faced - standing) * (1, 1, 0)
    offset = asked - standing
    return float(offset @ forward), float(offset @ np.cross((0, 0, 1), forward))


def direction(ahead: float, left: float, classes: int) -> str:
    side = "left" if left > 0 else "right"
    if classes == 4:
        return f"{'front' if ahead > 0 else 'back'}-{side}"
    return "behind" if classes == 3 and -ahead >= abs(left) else side
