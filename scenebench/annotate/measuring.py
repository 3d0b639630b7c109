"""Measuring a scene's scale from the things whose sizes hardly vary between homes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scenebench.annotate.objects import Found
from scenebench.core.geometry import Float64
from scenebench.core.scene import Placement, Scene
from scenebench.core.vocabulary import Vocabulary
from scenebench.spatial.voxels import over_own_floor_m

_AGREE = 0.05
_OUTLYING = 2.0  # times a cue's spread
_LEAST_CUES = 3
_LEAST_CONFIDENCE = 0.6
_FEET_M = 0.06
_LAYER = 0.04  # the thickness of a top, as a share of its object's height
_CEILING_M, _CEILING_SPREAD = 2.6, 0.08


def _top_m(found: Found, heights_m: Float64) -> float:
    """Return the height of its largest level surface: a table's top, or a chair's seat."""
    top_m = np.quantile(heights_m, 0.99)
    upper = np.sort(heights_m[heights_m > 0.35 * top_m])
    ends = np.searchsorted(upper, upper + _LAYER * top_m)
    start = int((ends - np.arange(len(upper))).argmax())
    return float(np.median(upper[start : ends[start] + 1]))


def _height_m(found: Found, heights_m: Float64) -> float:
    return float(np.quantile(heights_m, 0.99))


def _length_m(found: Found, heights_m: Float64) -> float:
    return float(found.box.size[:2].max())


class _Cue(NamedTuple):
    categories: tuple[str, ...]
    measure: Callable[[Found, Float64], float]  # of an object, and its surface's heights
    usual_m: float
    spread: float  # the standard deviation between homes, as a share


_CUES = {
    "door": _Cue(("door",), _height_m, 2.05, 0.04),
    "worktop": _Cue(("kitchen cabinet", "kitchen island", "counter"), _top_m, 0.9, 0.03),
    "table": _Cue(("dining table", "desk"), _top_m, 0.745, 0.03),
    "seat": _Cue(("chair", "dining chair"), _top_m, 0.455, 0.06),
    "bed": _Cue(("bed", "double bed", "single bed"), _length_m, 2.08, 0.06),
}


@dataclass(frozen=True)
class ScaleEstimate:
    """All are in metres per unit of the splat's file."""

    metres_per_unit: float
    interval: tuple[float, float]  # of 95%
    cues: dict[str, float]  # those that agree


def scale_cues(
    scene: Scene, objects: Sequence[Found], vocabulary: Vocabulary
) -> dict[str, tuple[float, float]]:
    """Return the metres per unit that each cue gives, and its spread."""
    placement, cues = scene.placement, {}
    if placement.ceiling_m:
        cues["ceiling"] = _CEILING_M / placement.ceiling_m, _CEILING_SPREAD
    for name, cue in _CUES.items():
        sizes_m = [
            cue.measure(one, _heights_m(one, placement))
            for one in objects
            if one.confidence >= _LEAST_CONFIDENCE
            and vocabulary.category(one.label) in cue.categories
        ]
        if sizes_m and (size_m := float(np.median(sizes_m))) > 0:
            cues[name] = cue.usual_m / size_m, cue.spread
    unit_m = placement.metres_per_unit
    return {name: (factor * unit_m, spread) for name, (factor, spread) in cues.items()}


def _heights_m(found: Found, placement: Placement) -> Float64:
    """Return its surface's heights. Where its box is on the floor, that is the floor as seen."""
    base_m = over_own_floor_m(found.box.center, placement) - found.box.size[2] / 2
    floor_m = base_m if abs(base_m) < _FEET_M else 0
    return over_own_floor_m(found.surface.astype(np.float64), placement) - floor_m


def agreed_scale(cues: dict[str, tuple[float, float]]) -> ScaleEstimate | None:
    """Return the weighted mean of the cues, if they agree and fix the scale to within 5%.

    One that is further off than homes differ is left out, since a home may have tall doors
    throughout. Most must remain.
    """
    kept = dict(cues)
    while len(kept) >= _LEAST_CUES and 2 * len(kept) > len(cues):
        scales, spreads = np.array(list(kept.values())).T
        mean = np.average(np.log(scales), weights=spreads**-2)
        offs, error = abs(np.log(scales) - mean), 1.96 / np.sqrt((spreads**-2).sum())
        if (offs / spreads).max() > _OUTLYING:
            del kept[list(kept)[(offs / spreads).argmax()]]
        elif error > _AGREE or (offs <= _AGREE).sum() < 2:
            break
        else:
            low, scale, high = np.exp([mean - error, mean, mean + error]).tolist()
            return ScaleEstimate(scale, (low, high), {name: kept[name][0] for name in kept})
    return None
