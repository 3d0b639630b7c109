"""What blind guesses at a number would score."""

import numpy as np
from numpy.typing import ArrayLike

from scenebench.geometry.arrays import Float64

_TOLERANCES = 1 - np.linspace(0.5, 0.95, 10)


def guess_scores(truths: ArrayLike, guesses: ArrayLike) -> Float64:
    """The mean relative accuracy of each guess at each truth, [truths, guesses]."""
    column = np.asarray(truths, np.float64).reshape(-1, 1)
    errors = abs(np.asarray(guesses) - column) / column
    return 1 - np.searchsorted(_TOLERANCES[::-1], errors) / len(_TOLERANCES)
