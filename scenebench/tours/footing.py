"""Moves a point a few pixels, off the gaps that a splat paints over.

Gaussians spill past an outline, so they close the gap between two legs or two shoes, and that is
just where the middle of the silhouette tends to be. Depth shows such a place: something beside it
is much nearer.
"""

import numpy as np

from scenebench.geometry.arrays import Float32, Float64, Int32, Int64, UInt8

STEP_OF_WIDTH = 1 / 320
FIRM_INSET_STEPS = 4
STAYING_BONUS = 1.3
HABIT_BONUS = 1.6
STAY = 0  # the nudge that moves nothing

_AROUND = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_NUDGES = np.concatenate([[(0, 0)], _AROUND, 2 * _AROUND[:4]])


def find_footing(
    ids: Int32, depth: Float32, insets: UInt8, uv: Float64, habits: Int64 | int = STAY
) -> tuple[Float64, Int64]:
    """Firmer points, [P, 2], with the same ids as those at `uv`, and the nudge that each took.

    Pass the nudges back as `habits` in the next frame, so that the points do not waver.
    """
    width = ids.shape[1]
    step = max(round(STEP_OF_WIDTH * width), 1)
    strides = step * _NUDGES @ (1, width)
    starts = uv.astype(np.intp) @ (1, width)
    points = uv[:, None] + step * _NUDGES  # [P, N, 2]
    flat = starts[:, None] + strides
    is_own = ((points >= 0) & (points < ids.shape[::-1])).all(axis=2)
    is_own &= ids.take(flat, mode="clip") == ids.take(starts)[:, None]

    # Slopes are about 1 on a surface seen at 45 degrees. A fall away from the camera counts for
    # less: it is the ordinary edge of a part.
    around = depth.take(flat + strides[:5, None, None], mode="clip")  # itself, then four sides
    slopes = (around / np.maximum(around[0], 1e-12) - 1) * width / (2 * step)
    roughness = 0.5 - slopes.min(axis=0) + np.minimum(0.3 * slopes.max(axis=0), 3)
    inset = np.minimum(insets.take(flat, mode="clip"), FIRM_INSET_STEPS * step)
    firmness = is_own * (inset + 0.5) ** 2 / roughness
    each = np.arange(len(uv))
    firmness[:, STAY] *= STAYING_BONUS
    firmness[each, habits] *= HABIT_BONUS
    nudges = firmness.argmax(axis=1)
    return points[each, nudges], nudges
