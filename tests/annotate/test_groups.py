"""Choosing among candidates that hold several objects, and naming one by its neighbours."""

from dataclasses import replace

import numpy as np
import pytest

from scenebench.annotate.boxes import upright_box
from scenebench.annotate.candidates import ObjectCandidate
from scenebench.annotate.consensus import Proposal
from scenebench.annotate.groups import may_not_be_one
from scenebench.annotate.kinds import object_kinds
from scenebench.annotate.lifting import CELL_M
from scenebench.annotate.naming import KindNamer, fitted_weights
from scenebench.annotate.things import chosen_things, name_of, named_in_company
from scenebench.io.vocabulary import read_vocabulary
from scenebench.qa_gen.evidence import SURE

VOCABULARY = read_vocabulary()
KINDS = object_kinds([], VOCABULARY)
NAMES = [kind.name for kind in KINDS]

BED, BENCH = ((0, 0, 0), (1.6, 2, 0.6)), ((0.2, 2.06, 0), (1.4, 2.45, 0.45))
SMALL_TABLE = (1.7, 0, 0), (2.15, 0.4, 0.5)
LAMPS = [((x, 0, 1.7), (x + 0.3, 0.3, 2)) for x in (0, 0.6, 1.2)]
WARDROBES = [((x, 0, 0), (x + 0.93, 0.6, 2.1)) for x in (0, 0.96)]


class ByName:
    def embed_phrases(self, phrases):
        return np.float32([[phrase == name for name in NAMES] for phrase in phrases])


NAMER = KindNamer(KINDS, ByName(), VOCABULARY)


def candidate(looks, *blocks, views=30, fit=0.9, likeness=16):
    """The sides and tops of some blocks, which look equally like each of some kinds."""
    shells = []
    for low, high in blocks:
        solid = np.mgrid[*(slice(a, b, CELL_M) for a, b in zip(low, high, strict=True))]
        is_outer = np.ones(solid.shape[1:], bool)
        is_outer[1:-1, 1:-1, :-1] = False
        shells.append(solid[:, is_outer].T)
    surface = np.float32(np.concatenate(shells))
    cubes = np.round(surface / CELL_M).astype(int)
    cells = np.unique(np.ravel_multi_index(cubes.T, (100, 100, 100)))
    proposal = Proposal(cells, np.arange(views), np.full(views, fit), views, {})
    embedding = np.float32([[likeness * (name in looks) for name in NAMES]] * 2)
    box, is_firm = upright_box(surface), np.ones(len(surface), bool)
    rest = np.full(3, 5), box.bottom, 1, 0.9, embedding
    return ObjectCandidate(proposal, surface, is_firm, box, *rest)


def doubtful(name, block):
    """One on which just so many views agree that it is whole one time in three."""
    weights = fitted_weights()
    tries = (candidate([name], block, views=3, fit=fit) for fit in np.arange(0.2, 1, 0.02))
    return next(
        one
        for one in tries
        if NAMER.named(one, weights["naming"]).wholeness(weights["choosing"]) > 1 / 3
    )


def things_of(*candidates):
    named = named_in_company(candidates, NAMER)
    return [(name_of(thing, NAMER)[0], thing) for thing in chosen_things(named, NAMER)]


def test_a_bed_is_parted_from_the_bench_that_its_masks_took_in():
    things = dict(things_of(candidate(["bed"], BED, BENCH), candidate(["bench"], BENCH)))
    assert things.keys() == {"bed", "bench"}
    assert things["bed"].named.box.size == pytest.approx((1.6, 2, 0.6), abs=0.06)
    assert things["bed"].box_confidence >= SURE


def test_a_sofa_keeps_a_corner_that_looks_like_a_seat():
    whole, corner = ((0, 0, 0), (2.7, 0.9, 0.8)), ((0, 0, 0), (0.8, 0.9, 0.8))
    things = things_of(candidate(["sofa"], whole), candidate(["armchair"], corner, fit=0.7))
    assert [name for name, _ in things] == ["sofa"]


def test_a_fireplace_and_its_deep_firebox_are_one():
    front, firebox = ((0, 0.3, 0), (2, 0.66, 1.05)), ((0.33, 0.09, 0.12), (1.7, 0.57, 0.75))
    things = things_of(*(candidate(["fireplace"], block) for block in (front, firebox)))
    assert [round(thing.named.box.size.max()) for _, thing in things] == [2]


def test_a_row_of_lamps_is_three_lamps():
    each = [candidate(["ceiling light"], lamp, fit=0.8) for lamp in LAMPS]
    things = things_of(candidate(["ceiling light"], *LAMPS), *each)
    assert [thing.named.box.size.max() < 0.35 for _, thing in things] == [True] * 3


def test_what_may_be_several_things_is_never_sure():
    group = candidate(["wardrobe"], *WARDROBES)
    faint = [doubtful("wardrobe", block) for block in WARDROBES]
    [(_, alone)], [(called, doubted)] = things_of(group), things_of(group, *faint)
    assert called == "wardrobe" and doubted.box_confidence < SURE <= alone.box_confidence


def test_a_bed_that_still_holds_a_bench_is_doubted():
    weights, both = fitted_weights(), (candidate(["bed"], BED, BENCH), doubtful("bench", BENCH))
    bed, bench = (NAMER.named(one, weights["naming"]) for one in both)
    assert may_not_be_one([bed], [bed], weights["choosing"]) == [False]
    assert may_not_be_one([bed], [bed, bench], weights["choosing"]) == [True]


def test_a_bed_is_parted_even_from_a_doubtful_bench():
    things = dict(things_of(candidate(["bed"], BED, BENCH), doubtful("bench", BENCH)))
    assert things["bed"].named.box.size == pytest.approx((1.6, 2, 0.6), abs=0.06)


def test_a_pillow_may_be_a_heap_of_them():
    block = (0, 0, 0.6), (0.6, 0.4, 0.85)
    [(_, pillow)], [(_, box)] = (things_of(candidate([name], block)) for name in ("pillow", "box"))
    assert pillow.box_confidence < SURE <= box.box_confidence


def test_a_small_table_is_a_nightstand_only_beside_a_bed():
    table = candidate(["side table", "nightstand"], SMALL_TABLE)
    assert things_of(table)[0][1].named.kind.name == "side table"
    kinds = {thing.named.kind.name for _, thing in things_of(table, candidate(["bed"], BED))}
    assert kinds == {"bed", "nightstand"}


def test_what_holds_a_whole_sink_is_its_vanity():
    body, basin = ((0, 0, 0), (0.9, 0.55, 0.88)), ((0.21, 0.12, 0.72), (0.69, 0.45, 0.88))
    both = candidate(["sink", "vanity cabinet"], body, basin)
    both.embedding[:, NAMES.index("sink")] += 3
    assert [name for name, _ in things_of(both)] == ["sink"]
    things = things_of(candidate(["sink"], basin), both)
    widths = {thing.named.kind.name: thing.named.box.size.max() for _, thing in things}
    assert widths == pytest.approx({"sink": 0.48, "vanity cabinet": 0.9}, abs=0.05)


def test_a_sink_is_preferred_to_a_piece_of_worktop_around_it():
    top, basin = ((0, 0, 0.72), (1.05, 0.6, 0.88)), ((0.21, 0.12, 0.72), (0.69, 0.45, 0.88))
    [(name, thing)] = things_of(
        candidate(["sink"], top, basin), candidate(["sink"], basin, fit=0.7)
    )
    assert name == "sink" and thing.named.box.size.max() < 0.5


def test_a_sideboard_is_a_kitchen_cabinet_near_a_refrigerator():
    cabinet = candidate(["sideboard", "kitchen cabinet"], ((0, 0, 0), (1.2, 0.5, 0.85)))
    fridge = candidate(["refrigerator"], ((2.1, 0, 0), (2.7, 0.66, 1.8)))
    assert things_of(cabinet)[0][1].named.kind.name == "sideboard"
    kinds = {thing.named.kind.name for _, thing in things_of(cabinet, fridge)}
    assert kinds == {"refrigerator", "kitchen cabinet"}


def test_a_wardrobe_that_views_see_through_is_not_one():
    front = candidate(["wardrobe"], WARDROBES[0], views=6, fit=0.7, likeness=12)
    assert [name for name, _ in things_of(front)] == ["wardrobe"]
    assert "wardrobe" not in dict(things_of(replace(front, hollow=0.9)))


def test_what_may_be_a_part_is_never_sure():
    pot, plant = ((0, 0, 0), (0.5, 0.5, 0.55)), ((0, 0, 0.57), (0.5, 0.5, 1.5))
    weights, whole = fitted_weights(), candidate(["plant"], pot, plant)
    alone, held = (
        NAMER.named(one, weights["naming"]) for one in (candidate(["plant"], pot), whole)
    )
    assert may_not_be_one([alone], [alone], weights["choosing"]) == [False]
    assert may_not_be_one([alone, held], [alone, held], weights["choosing"]) == [True, False]
    [(_, thing)] = things_of(alone.candidate, whole)
    assert thing.named.box.size[2] > 1.4


def test_a_chair_of_no_usual_size_is_never_sure():
    usual, wide = (candidate(["chair"], ((0, 0, 0), (x, 0.48, 1))) for x in (0.5, 0.95))
    assert things_of(wide)[0][1].box_confidence < SURE <= things_of(usual)[0][1].box_confidence


def test_what_no_masks_agree_on_is_never_sure():
    bed = candidate(["bed"], BED)
    left_over = replace(bed, proposal=replace(bed.proposal, is_left_over=True))
    assert things_of(left_over)[0][1].box_confidence < SURE <= things_of(bed)[0][1].box_confidence


def test_a_floor_lamps_shade_is_no_table_lamp():
    shade, stem = ((0, 0, 1.1), (0.3, 0.3, 1.45)), ((0.03, 0.03, 0), (0.24, 0.24, 1.08))
    things = things_of(candidate(["floor lamp"], shade, stem), candidate(["table lamp"], shade))
    assert [name for name, _ in things] == ["floor lamp"]


def test_shelves_high_on_a_wall_do_not_stand_on_unseen_legs():
    shelves = candidate(["bookshelf", "wall shelf"], ((0, 0, 1.5), (2.4, 0.4, 2.1)))
    shelves.embedding[:, NAMES.index("bookshelf")] += 2
    [(_, thing)] = things_of(shelves)
    assert thing.named.kind.name == "wall shelf" and thing.named.box.bottom > 1.4


POT, CROWN = ((0.21, 0.21, 0), (0.51, 0.51, 0.3)), ((0, 0, 0.48), (0.72, 0.72, 1.2))
SHADE = (0.3, 0.3, 1.11), (0.57, 0.57, 1.41)
FOOT, POST = ((0.36, 0.36, 0.81), (0.51, 0.51, 1.08)), ((0.33, 0.33, 0), (0.54, 0.54, 1.08))


@pytest.mark.parametrize(
    ("head", "base", "whole", "height_m"),
    [
        (("plant", CROWN), ("plant", POT), "plant", 1.2),
        (("plant", CROWN), ("vase", POT), "plant", 1.2),
        (("table lamp", SHADE), ("speaker", FOOT), "table lamp", 0.6),
        (("table lamp", SHADE), ("floor lamp", POST), "floor lamp", 1.4),
    ],
)
def test_a_crown_or_a_shade_is_joined_to_its_base(head, base, whole, height_m):
    upper, lower = (candidate([name], block) for name, block in (head, base))
    upper.embedding[:, NAMES.index("floor lamp")] = 13  # a shade may be of either
    [(_, thing)] = things_of(upper, lower)
    assert thing.named.kind.name == whole
    assert thing.named.box.size[2] == pytest.approx(height_m, abs=0.08)


@pytest.mark.parametrize(
    ("name", "block"),
    [
        ("side table", ((0.27, 0.27, 0), (0.6, 0.6, 0.6))),
        ("box", ((0.15, 0.21, 0.39), (0.75, 0.66, 0.6))),
        ("vase", ((0.36, 0.36, 0), (0.51, 0.51, 0.21))),
        ("vase", ((0.75, 0.36, 0.3), (0.9, 0.51, 0.6))),
    ],
    ids=["furniture", "too broad", "too far below", "to one side"],
)
def test_a_lamp_is_not_joined_to_other_things_below_it(name, block):
    lamp = candidate(["table lamp"], ((0.3, 0.3, 0.63), (0.6, 0.6, 1.05)))
    assert len(things_of(lamp, candidate([name], block))) == 2


def test_a_chosen_thing_is_boxed_without_its_fringe():
    basin, blur = ((0, 0, 0.72), (0.48, 0.36, 0.88)), ((0.48, 0, 0.72), (0.75, 0.36, 0.88))
    both = candidate(["sink"], basin, blur)
    [(_, thing)] = things_of(replace(both, is_firm=both.surface[:, 0] < 0.47))
    assert thing.named.box.size.max() == pytest.approx(0.48, abs=0.04)
