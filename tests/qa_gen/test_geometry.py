import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenebench.core.geometry import Box, box_gaps
from scenebench.qa_gen.audit.scene import gap_m
from scenebench.scoring.metrics import guess_scores
from tests.qa_gen import vsi_bench


def cube(center, side=1.0, **turn):
    rotation = (
        Rotation.from_euler(*next(iter(turn.items())), degrees=True)
        if turn
        else Rotation.identity()
    )
    return Box(np.array(center, float), np.full(3, side), rotation.as_matrix())


@pytest.mark.parametrize(
    ("first", "second", "gap"),
    [
        (cube((0, 0, 0)), cube((3, 0.2, 0)), 2),
        (cube((0, 0, 0)), cube((2, 2, 2)), math.sqrt(3)),
        (cube((0, 0, 0), z=45), cube((3, 0, 0), y=45), 3 - math.sqrt(2)),  # edge to edge
        (cube((0, 0, 0)), cube((0.1, 0, 0), 0.2), 0),  # one inside the other
        (cube((0, 0, 0)), cube((2, 0, 0), 0.0), 1.5),
        # A cross, in which neither has a corner inside the other.
        (Box(np.zeros(3), np.array([5, 0.2, 0.2])), Box(np.zeros(3), np.array([0.1, 5, 0.1])), 0),
    ],
)
def test_gaps_in_closed_form(first, second, gap):
    found = [box_gaps(first, [second])[0], box_gaps(second, [first])[0], gap_m(first, second)]
    assert found == pytest.approx([gap] * 3, abs=1e-9)


def test_the_two_methods_agree():
    rng = np.random.default_rng(0)
    turns = [*Rotation.random(30, rng).as_matrix(), *[np.eye(3)] * 10]
    boxes = [Box(rng.normal(size=3), rng.choice([0, 0.01, 0.5, 2], 3), turn) for turn in turns]
    for box in boxes[::3]:
        np.testing.assert_allclose(box_gaps(box, boxes), [gap_m(box, b) for b in boxes], atol=1e-6)


@pytest.mark.parametrize("route", vsi_bench.ROUTES)
def test_vsi_bench_answers_are_reproduced(samples, route):
    assert (
        vsi_bench.agreement(samples / "scoring" / "vsibench_scannetpp", route)
        == vsi_bench.PUBLISHED
    )


def test_guesses_score_as_in_vsi_bench():
    truths, guesses = [5, 5, 20, 10, 4, 2, 20, 5], [4, 6, 11, 9, 3, 3, 19, 11]
    assert guess_scores(truths, guesses).diagonal() == pytest.approx(
        [0.6, 0.6, 0.1, 0.9, 0.6, 0.1, 1, 0]
    )
