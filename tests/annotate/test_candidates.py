"""Which of a candidate's cells are firm, and which are a fringe."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from scenebench.annotate.candidates import CandidateFinder
from scenebench.annotate.consensus import proposal_of
from scenebench.annotate.lifting import LiftedMasks
from scenebench.core.cameras import Cameras
from scenebench.core.geometry import look_along
from scenebench.core.results import silent
from scenebench.io.scenes import placed, read_scene
from scenebench.io.settings import SceneOptions
from scenebench.io.splats.ply import write_ply
from tests.spatial.simple_splats import bare_room, block, joined

VIEWS = 12
BOARD = np.mgrid[1:1.6:0.03, 1:1.6:0.03, 1:1.01].reshape(3, -1).T
PARTS = {
    "board": BOARD,
    "blur": BOARD[:100] + np.array([0, 0, 0.05]),  # no Gaussian is there
    "background": BOARD[:100] + np.array([0.6, 0, 0]),  # only one view shows it, in its mask
}
NAMES = np.repeat(list(PARTS), list(map(len, PARTS.values())))


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    board = block((0, 0, 0), (1, 1, 1), 0.03)[: len(BOARD) + 100]
    board = replace(board, means=np.float32(np.r_[BOARD, PARTS["background"]]))
    path = tmp_path_factory.mktemp("candidates") / "room.ply"
    write_ply(path, joined(bare_room((4.0, 4.0, 2.6)), board))
    scene = placed(read_scene(path), SceneOptions(scale=1, up="+z"))
    points = np.float32(scene.file_to_world.apply(np.concatenate(list(PARTS.values()))))
    masks = np.array([(NAMES != "background") | (view == 0) for view in range(VIEWS)])
    poses = look_along(np.tile(points[0] + [-1, 0, 1], (VIEWS, 1)), np.tile([1, 0, -1], (VIEWS, 1)))
    lifted = LiftedMasks(
        *(Cameras.from_fov(poses, 8, 8, 60), np.zeros((VIEWS, 4, 4)), points),
        *(np.ones(len(points), bool), sparse.csr_array(masks.T), sparse.csr_array(masks)),
        *(np.arange(VIEWS), ["object"] * VIEWS, np.ones(VIEWS), np.zeros(VIEWS, bool)),
    )
    return CandidateFinder(scene, lifted, lambda *_: None, silent), lifted


def test_blur_and_what_few_masks_cover_are_the_fringe(finder):
    [candidate] = finder[0].by_masks()
    assert set(NAMES[candidate.proposal.cells]) == set(PARTS)
    assert set(NAMES[candidate.proposal.cells[candidate.is_firm]]) == {"board"}


def test_what_is_found_by_contact_needs_no_masks(finder):
    whole = proposal_of(finder[1], np.arange(len(NAMES)))
    [candidate] = finder[0]._candidates([whole], "", is_by_masks=False)
    assert set(NAMES[candidate.is_firm]) == {"board", "background"}
