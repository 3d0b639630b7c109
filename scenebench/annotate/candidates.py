"""From the masks of all views to candidates: proposals that are measured and looked at again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from scenebench.annotate.boxes import deepened, points_within, upright_box
from scenebench.annotate.consensus import FLOOR_M, Proposal, cluster_sizes, find_proposals
from scenebench.annotate.contact import proposals_by_contact
from scenebench.annotate.lifting import LiftedMasks
from scenebench.core.geometry import Bool, Box, Float32, Float64, Int64
from scenebench.core.results import Progress
from scenebench.core.scene import Scene
from scenebench.spatial.voxels import over_own_floor_m

_LEAST_AGREEMENT = 0.17  # with less, hardly any is an object, and looking again takes time
_LEAST_OPACITY = 0.2
_OFF_SURFACE_M, _ON_SURFACE_M = 0.06, 0.035  # depth blurs, into cells that no Gaussian is near
_LEAST_KEPT = 0.3  # a surface of large Gaussians has few cells near their centres
_FEW_MASKS = 0.2  # of those that cover the best seen cells
_THICKEST_FLOOR_M = 0.11
_AROUND_M = 0.12
_CUPBOARD_M = 0.5  # deep
_PIECES_APART_M, _IN_ONE_PIECE = 0.1, 0.85


class Company(NamedTuple):
    """For each kind, what other candidates say of it."""

    beside: Float64 | float = 0.0  # from -1 to 1: whether what is within reach suits it
    near: Float64 | float = 0.0  # the same, within a few steps
    held: Float64 | float = 0.0  # the chance that a thing of that kind is set into it


@dataclass(frozen=True, eq=False)
class ObjectCandidate:
    proposal: Proposal
    surface: Float32  # [N, 3], its cells
    is_firm: Bool  # [N]; the others are a fringe of blur and background
    box: Box  # of what the masks cover, which seldom includes thin legs
    seen_from: Float64  # [3], the mean of the cameras that agree on it
    base_m: float  # the box's underside, over its floor
    standing_out: float  # the share of its surface that is neither floor, wall nor ceiling
    apart: float  # its share of the things' surface in and around its box
    embedding: Float32  # [2, D], of its pictures as wholes, and of itself in them
    hollow: float = 0.0  # the share of its box that views see through, were it a cupboard
    company: Company = field(default_factory=Company)

    @property
    def is_in_pieces(self) -> bool:
        largest = cluster_sizes(self.surface, _PIECES_APART_M).max()
        return bool(largest < _IN_ONE_PIECE * len(self.surface))

    def part(self, is_kept: Bool) -> Self:
        return self._with_surface(self.surface[is_kept], self.is_firm[is_kept])

    def without_fringe(self) -> Self:
        return self.part(self.is_firm) if self.is_firm.any() else self

    def joined_to(self, other: Self) -> Self:
        cells = np.union1d(self.proposal.cells, other.proposal.cells)
        return replace(self, proposal=replace(self.proposal, cells=cells))._with_surface(
            np.r_[self.surface, other.surface], np.r_[self.is_firm, other.is_firm]
        )

    def _with_surface(self, surface: Float32, is_firm: Bool) -> Self:
        box = upright_box(surface)
        base_m = self.base_m + box.bottom - self.box.bottom
        return replace(self, surface=surface, is_firm=is_firm, box=box, base_m=base_m)


class CandidateFinder:
    def __init__(
        self,
        scene: Scene,
        lifted: LiftedMasks,
        embed: Callable[[Proposal, Box], Float32],
        progress: Progress,
    ) -> None:
        self._scene, self._lifted, self._embed, self._progress = scene, lifted, embed, progress
        points, gaussians = lifted.points, scene.gaussians
        heights_m = over_own_floor_m(points.astype(np.float64), scene.placement)
        # A glossy floor's Gaussians lie under it, so it is seen a little above its plane.
        is_low = ~lifted.is_thing & (abs(heights_m) < _THICKEST_FLOOR_M)
        self._floor_m = float(np.median(heights_m[is_low])) if is_low.any() else 0.0
        self._is_floor = is_low | (heights_m < self._floor_m + FLOOR_M)
        means = scene.file_to_world.apply(gaussians.means[gaussians.opacities > _LEAST_OPACITY])
        gaps_m = KDTree(means).query(points, distance_upper_bound=_OFF_SURFACE_M)[0]
        self._is_solid, self._is_close = np.isfinite(gaps_m), gaps_m < _ON_SURFACE_M
        self._is_thing = lifted.is_thing & ~self._is_floor
        self._things = np.flatnonzero(self._is_thing)
        self._tree = KDTree(points[self._things])

    def by_masks(self) -> list[ObjectCandidate]:
        proposals = find_proposals(self._lifted, self._is_floor, self._progress)
        proposals = [one for one in proposals if one.agreement > _LEAST_AGREEMENT]
        return self._candidates(proposals, "Looking again", is_by_masks=True)

    def by_contact(self, chosen: Sequence[Proposal]) -> list[ObjectCandidate]:
        proposals = proposals_by_contact(self._lifted, self._is_thing & self._is_solid, chosen)
        return self._candidates(proposals, "Looking at what is left", is_by_masks=False)

    def _candidates(
        self, proposals: Sequence[Proposal], stage: str, is_by_masks: bool
    ) -> list[ObjectCandidate]:
        advance, found = self._progress(stage, len(proposals)), []
        for proposal in proposals:
            found.append(self._candidate(proposal, is_by_masks))
            advance()
        return _with_hollows(found, self._lifted) if found else []

    def _candidate(self, proposal: Proposal, is_by_masks: bool) -> ObjectCandidate:
        lifted, points, cells = self._lifted, self._lifted.points, proposal.cells
        solid = _those_or_all(cells, self._is_solid)
        firm = _those_or_all(solid, self._is_close)
        if is_by_masks:  # what was added by contact is just what masks miss
            covering = lifted.masks[proposal.masks][:, firm].sum(axis=0)
            firm = firm[covering >= _FEW_MASKS * np.quantile(covering, 0.9)]
        box = upright_box(points[solid])
        reach_m = np.linalg.norm(box.size) / 2 + _AROUND_M
        near = self._things[self._tree.query_ball_point(box.center, reach_m)]
        others = np.setdiff1d(near[box.distance_to(points[near]) < _AROUND_M], cells)
        centre_m = over_own_floor_m(box.center, self._scene.placement) - self._floor_m
        return ObjectCandidate(
            proposal,
            points[solid],
            np.isin(solid, firm),
            box,
            seen_from=lifted.cameras.eyes[lifted.views[proposal.masks]].mean(axis=0),
            base_m=float(centre_m - box.size[2] / 2),
            standing_out=float(lifted.is_thing[cells].mean()),
            apart=len(cells) / (len(cells) + len(others)),
            embedding=self._embed(proposal, box),
        )


def _those_or_all(cells: Int64, is_wanted: Bool) -> Int64:
    return cells[is_wanted[cells]] if is_wanted[cells].mean() > _LEAST_KEPT else cells


def _with_hollows(found: list[ObjectCandidate], lifted: LiftedMasks) -> list[ObjectCandidate]:
    """A panelled corner of a room, or an open door, looks like a cupboard but holds only air."""
    boxes = (deepened(one.box, _CUPBOARD_M, one.seen_from) for one in found)
    points = np.array(list(map(points_within, boxes)), np.float32)
    shares = lifted.is_seen_through(points.reshape(-1, 3)).reshape(points.shape[:2]).mean(axis=1)
    return [replace(one, hollow=share) for one, share in zip(found, shares.tolist(), strict=True)]
