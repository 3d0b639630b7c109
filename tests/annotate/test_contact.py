"""Proposals from the surface that the chosen things leave over."""

import numpy as np
import pytest
from scipy import sparse

from scenebench.annotate.consensus import proposal_of
from scenebench.annotate.contact import proposals_by_contact
from scenebench.annotate.lifting import CELL_M, LiftedMasks

BLOCKS = {
    "bowl": ((0, 0, 0), (0.39, 0.48, 0.39)),
    "tank": ((0, 0.48, 0), (0.39, 0.72, 0.78)),
    "stool": ((2, 0, 0), (2.3, 0.3, 0.45)),
    "crumb": ((3, 0, 0), (3.09, 0.09, 0.09)),
}
SOLIDS = [
    np.mgrid[*(slice(a, b - 1e-6, CELL_M) for a, b in zip(*ends, strict=True))].reshape(3, -1).T
    for ends in BLOCKS.values()
]
POINTS = np.float32(np.concatenate(SOLIDS))
NAMES = np.repeat(list(BLOCKS), list(map(len, SOLIDS)))
EVERYWHERE = np.ones(len(POINTS), bool)


def lifted(views=3):
    """Each view has a mask of the bowl, and a loose one of all the rest."""
    masks = sparse.csr_array(np.tile([NAMES == "bowl", NAMES != "bowl"], (views, 1)))
    shown, count = sparse.csr_array(np.ones((len(POINTS), views), bool)), 2 * views
    rows = np.arange(count) // 2, ["object"] * count, np.ones(count), np.zeros(count, bool)
    return LiftedMasks(range(views), [], POINTS, EVERYWHERE, shown, masks, *rows)


def proposed(masks, chosen, is_usable=EVERYWHERE):
    things = [proposal_of(masks, np.flatnonzero(np.isin(NAMES, names))) for names in chosen]
    found = proposals_by_contact(masks, is_usable, things)
    return sorted((sorted(set(NAMES[one.cells])), one.is_left_over) for one in found)


def test_what_is_left_is_a_thing_or_the_rest_of_the_one_that_it_touches():
    assert proposed(lifted(), [["bowl"]]) == [
        (["bowl", "tank"], False),
        (["stool"], True),
        (["tank"], True),
    ]


def test_with_nothing_chosen_each_body_is_proposed():
    assert proposed(lifted(), []) == [(["bowl", "tank"], True), (["stool"], True)]


@pytest.mark.parametrize(
    ("views", "chosen", "is_usable"),
    [
        (3, [["bowl", "tank"], ["stool", "crumb"]], EVERYWHERE),
        (3, [["bowl"]], NAMES == "bowl"),
        (2, [["bowl"]], EVERYWHERE),
    ],
    ids=["all is owned", "the rest is wall", "few views show it"],
)
def test_nothing_is_left(views, chosen, is_usable):
    assert proposed(lifted(views), chosen, is_usable) == []
