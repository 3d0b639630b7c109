"""What changed between the videos of a scene and its twin, where they take the same route."""

import math
from collections.abc import Iterator

import numpy as np

from scenebench.core.scene import Node
from scenebench.qa_gen.balance import Candidate, Candidates, Rejected, option_gains
from scenebench.qa_gen.context import QuestionContext
from scenebench.qa_gen.descriptions import Match, Reference
from scenebench.qa_gen.difficulty import causes_that
from scenebench.qa_gen.evidence import still_frames
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.twins import MOVED_M
from scenebench.qa_gen.wordings import CHANGES

_SAME_PLACE_M = 0.03  # as when a thing is lifted on to a rug
_FRAMES = 8  # of each video


def what_changed(context: QuestionContext) -> Candidates:
    """The same frames of both videos are shown, with the object wherever it is in either."""
    assert context.twins
    both = context.twins.both
    ours, theirs = (namer.facts.visibility.cameras.world_to_camera for namer in both)
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=0.02):
        yield Rejected("the two videos take different routes")
        return
    rng, stills = context.rng, still_frames(len(ours))
    for name, nodes in _in_both(*both):
        showing = [
            sorted(namer.facts.frames_that_tell(node, name.description).intersection(stills))
            for namer, node in zip(both, nodes, strict=True)
            if node
        ]
        centers = [node.box.center for node in nodes if node and node.box]
        moved_m = math.dist(centers[0], centers[-1])
        if not all(showing) or _SAME_PLACE_M < moved_m < MOVED_M:
            yield Rejected("no still shows it clearly, or it hardly moved")
            continue
        frames = list(dict.fromkeys(map(rng.choice, showing)))
        spare = [frame for frame in stills if frame not in frames]
        frames += rng.sample(spare, min(len(spare), _FRAMES - len(frames)))
        # The edited twin is shown first as often as not.
        for is_twin_first in (False, True):
            first, second = nodes[::-1] if is_twin_first else nodes
            change = "removed" if not second else "added" if not first else "moved"
            change = "same" if first and second and moved_m < MOVED_M else change
            offered = rng.sample(list(CHANGES), len(CHANGES))
            cues = [[n, one, (one == "same", name.node.label)] for n, one in enumerate(offered)]
            yield Candidate(
                *("choice", context.worded("what_changed", name), "ABCD"[offered.index(change)]),
                objects=(),
                needs=(),
                topic=name.node.id,
                gains=option_gains(cues, offered.index(change)),
                options=tuple(CHANGES[one] for one in offered),
                attribute_kind=name.description.attribute_kind,
                causes=causes_that(
                    never_together=True, look_alikes=both[0].facts.look_alikes(name.node) > 1
                ),
                frames=tuple(sorted(frames)),
                extra={"twin_first": is_twin_first},
            )


def _in_both(own: Namer, other: Namer) -> Iterator[tuple[Reference, tuple[Node | None, ...]]]:
    """Yield each loose thing that its looks single out, with its node in either scene, if any."""
    names = {name.text: name for namer in (other, own) for name in namer.references()}
    for name in (name for name in names.values() if not name.description.tells_place):
        found = [namer.facts.fitting(name.description) for namer in (own, other)]
        ids = {node.id for fitting in found for node in fitting}
        if ids != {name.node.id}:
            continue
        if all(fit is Match.YES for fitting in found for fit in fitting.values()):
            facts = (own if name.node in found[0] else other).facts
            if facts.is_anywhere(name.node) or facts.holder(name.node):
                yield name, tuple(next(iter(fitting), None) for fitting in found)
