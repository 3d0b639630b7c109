"""Finding things first and naming them after: the default way to label, from masks to objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from scenebench.annotate.candidates import CandidateFinder, ObjectCandidate
from scenebench.annotate.choosing import choose
from scenebench.annotate.company import in_company
from scenebench.annotate.detectors import UNNAMED
from scenebench.annotate.groups import may_not_be_one
from scenebench.annotate.lifting import LiftedMasks
from scenebench.annotate.naming import KindNamer, NamedCandidate, fitted_weights
from scenebench.annotate.objects import FUR_M, LEAST_GAUSSIANS, Found, rows_around
from scenebench.core.geometry import Bool
from scenebench.core.scene import Scene
from scenebench.core.vocabulary import Vocabulary

_SURE_NAME = 0.7  # its chance, below which a broader name is better
# The least confidence for a name. Rooms and the scale are told by furniture, so there a likely name
# is worth more than none. In cross-validation, most from 0.4 are right.
_NAMED_FURNITURE, _NAMED_OTHERS = 0.4, 0.75
_IF_DOUBTED = 0.9  # the most confidence in a likely part or group, so no question rests on it
_OWNS_SURFACE = 0.5  # the box confidence from which its surface is no longer left over
_ON_SURFACE_M = 0.06


@dataclass(frozen=True, eq=False)
class Thing:
    named: NamedCandidate
    box_confidence: float


def all_candidates(finder: CandidateFinder, namer: KindNamer) -> list[ObjectCandidate]:
    """Return those that masks agree on, and then those from what the likely ones leave over."""
    if not (candidates := finder.by_masks()):
        return []
    things = chosen_things(named_in_company(candidates, namer), namer)
    likely = [one.named.candidate.proposal for one in things if one.box_confidence > _OWNS_SURFACE]
    return candidates + finder.by_contact(likely)


def named_in_company(
    candidates: Sequence[ObjectCandidate], namer: KindNamer
) -> list[NamedCandidate]:
    weights = fitted_weights()
    return [namer.named(one, weights["naming"]) for one in in_company(candidates, namer, weights)]


def chosen_things(named: Sequence[NamedCandidate], namer: KindNamer) -> list[Thing]:
    weights = fitted_weights()
    chosen = choose(named, namer, weights)
    doubts = may_not_be_one(chosen, named, weights["choosing"])
    return [
        Thing(one, min(one.wholeness(weights["confidence"]), _IF_DOUBTED if doubt else 1))
        for one, doubt in zip(chosen, doubts, strict=True)
    ]


def name_of(thing: Thing, namer: KindNamer) -> tuple[str, float]:
    """Return what to call a thing, and the chance that both its box and that name are right."""
    least = _NAMED_FURNITURE if thing.named.kind.is_furniture else _NAMED_OTHERS
    chances = namer.likeliest_names(thing.named.chances)
    for name, chance in chances.items():
        is_best = chance >= min(_SURE_NAME, max(chances.values()))
        if is_best and (confidence := chance * thing.box_confidence) >= least:
            return name, confidence
    return UNNAMED, thing.box_confidence


def objects_of(
    scene: Scene, is_structure: Bool, lifted: LiftedMasks, things: Sequence[Thing], namer: KindNamer
) -> list[Found]:
    """Give each thing its Gaussians. One that several claim goes to the smallest."""
    # The confidences were fitted to rooms. In a garden, a lamp's post passes for the whole lamp.
    most = _IF_DOUBTED if scene.placement.outdoors else 1
    things = [replace(one, box_confidence=min(one.box_confidence, most)) for one in things]
    things.sort(key=lambda one: one.named.cells)
    means = scene.file_to_world.apply(scene.gaussians.means).astype(np.float32)
    cell_owners = np.full(len(lifted.points) + 1, -1)  # the last is for no cell
    for index, thing in reversed(list(enumerate(things))):
        cell_owners[thing.named.candidate.proposal.cells] = index
    nearest = KDTree(lifted.points).query(means, distance_upper_bound=_ON_SURFACE_M)[1]
    owners, found = cell_owners[nearest], []
    is_free, tree = owners < 0, KDTree(means, balanced_tree=False, compact_nodes=False)
    for index, thing in enumerate(things):
        box, candidate = thing.named.box, thing.named.candidate
        near = rows_around(box.corners(), _ON_SURFACE_M, tree)
        near = near[box.distance_to(means[near]) <= _ON_SURFACE_M]
        skin = near[owners[near] == index]
        # A low or flat thing is much like structure. Another only touches its floor or wall.
        if np.mean(is_structure[skin] if len(skin) else 1) < 0.3:
            skin = skin[~is_structure[skin]]
        # Its legs, its inside, and the sides that no view showed.
        rest = near[is_free[near] & ~is_structure[near] & (box.distance_to(means[near]) <= FUR_M)]
        if len(skin) >= LEAST_GAUSSIANS:
            is_free[rest] = False
            label, confidence = name_of(thing, namer)
            found.append(
                Found(
                    *(label, confidence, len(candidate.proposal.masks), box),
                    *(np.union1d(skin, rest), skin, candidate.surface, thing.box_confidence),
                )
            )
    return found


def only_classes(
    found: Iterable[Found], classes: Sequence[str], namer: KindNamer, vocabulary: Vocabulary
) -> list[Found]:
    """Keep the objects that are of one of the classes, and call them by the narrowest."""
    asked = {vocabulary.category(name): name for name in classes}
    chains = {kind.name: kind.names(vocabulary) for kind in namer.kinds}
    kept = []
    for one in found:
        names = map(vocabulary.category, chains.get(one.label) or vocabulary.lineage(one.label))
        if label := next((asked[name] for name in names if name in asked), None):
            kept.append(replace(one, label=label))
    return kept
