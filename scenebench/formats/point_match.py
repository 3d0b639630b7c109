"""Whether a reconstruction's points lie on a splat, which shows that the two share a frame."""

from collections.abc import Sequence

import numpy as np

from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import Similarity, normalized
from scenebench.scene.gaussians import Gaussians

_MIN_POINTS, _MAX_POINTS, _MAX_GAUSSIANS = 50, 2000, 1_000_000
_NUDGE = 0.1  # of the points' median distance from their middle
_MIN_GAIN = 1.5  # how much further from the splat the nudged points must be
_MIN_CORRELATION = 0.3
_MIN_LEAD = 0.2  # in correlation, over another frame that fits the shape as well


def matching_frame(
    gaussians: Gaussians, points: Float64, colours: Float64, candidates: Sequence[Similarity]
) -> Similarity | None:
    """The one points-to-splat map that fits, or None if none does or the evidence is split.

    Points, [P, 3], fit if a small nudge takes them off the Gaussians, and if their colours,
    [P, 3], go with those of the nearest ones. Colour tells a room from itself turned about.
    """
    from scipy.spatial import KDTree

    random = np.random.default_rng(0)
    rows = np.flatnonzero((abs(np.c_[points, colours]) < 1e30).all(axis=1))
    if len(rows) < _MIN_POINTS:
        return None
    rows = random.choice(rows, min(len(rows), _MAX_POINTS), replace=False)
    points, greys = points[rows], colours[rows].mean(axis=1)
    radius = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    nudged = points + _NUDGE * radius * normalized(random.normal(size=points.shape))
    sample = gaussians[:: 1 + len(gaussians) // _MAX_GAUSSIANS]
    tree = KDTree(sample.means, balanced_tree=False, compact_nodes=False)
    fits = []
    for candidate in candidates:
        reach = 2 * _NUDGE * radius * candidate.scale  # a search from far outside is slow
        gaps, nearest = tree.query(candidate.apply(points), distance_upper_bound=reach)
        chance, _ = tree.query(candidate.apply(nudged), distance_upper_bound=reach)
        # The upper quartile, since half of the points may be a floor that fits wherever it slides.
        gap, chance_gap = (np.quantile(np.minimum(d, reach), 0.75) for d in (gaps, chance))
        if _MIN_GAIN * gap < chance_gap:
            found = gaps < np.inf
            theirs = sample.sh[nearest[found], 0].mean(axis=1)
            fits.append((_correlation(greys[found], theirs.astype(np.float64)), candidate))
    fits.sort(key=lambda fit: -fit[0])
    if not fits or fits[0][0] < _MIN_CORRELATION:
        return None
    return None if len(fits) > 1 and fits[0][0] - fits[1][0] < _MIN_LEAD else fits[0][1]


def _correlation(ours: Float64, theirs: Float64) -> float:
    """Where either has one colour throughout, the shape alone decides."""
    if min(ours.std(), theirs.std()) < 1e-6:
        return 1.0
    return float(np.corrcoef(ours, theirs)[0, 1])
