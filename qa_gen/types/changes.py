"""What changed between the videos of a scene and its twin, where they take the same route."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scenebench.qa_gen.balance import Candidates, Rejected, option_gains
from scenebench.qa_gen.context import QuestionContext, candidate_about
from scenebench.qa_gen.descriptions import Reference
from scenebench.qa_gen.difficulty import causes_that
from scenebench.qa_gen.evidence import still_frames
from scenebench.qa_gen.naming import Namer
from scenebench.qa_gen.twins import MOVED_M

_SAME_PLACE_M = 0.03  # as when a thing is lifted on to a rug
_FRAMES = 6  # of each video


def what_changed(context: QuestionContext) -> Candidates:
    """One changed object among three that are not, each in a frame that both videos show."""
    assert context.twins
    own, other = context.twins.both
    ours, theirs = (namer.facts.visibility.cameras.world_to_camera for namer in (own, other))
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=0.02):
        yield Rejected("the two videos take different routes")
        return
    rng, stills = context.rng, still_frames(len(ours))
    frames_of: dict[Reference, list[int]] = {}
    changed, same = list[Reference](), list[Reference]()
    for here, there in ((own, other), (other, own)):
        for name, has_changed in _compared(here, there):
            shown = here.facts.visibility.frames(name.node.id, "close")
            if not has_changed:
                shown &= there.facts.visibility.frames(name.node.id, "close")
            if (frames := sorted(shown.intersection(stills))) and (has_changed or here is own):
                frames_of[name] = frames
                (changed if has_changed else same).append(name)
    for _ in range(context.attempts if changed and len(same) >= 3 else 0):
        right, others = rng.choice(changed), rng.sample(same, 3)
        offered = rng.sample([right, *others], 4)
        frames = list(dict.fromkeys(rng.choice(frames_of[name]) for name in offered))
        spare = [frame for frame in stills if frame not in frames]
        frames += rng.sample(spare, min(len(spare), _FRAMES - len(frames)))
        cues = [
            [place, name.node.label, ("told by", name.description.attribute_kind)]
            for place, name in enumerate(offered)
        ]
        found = candidate_about(
            *(others, "choice", context.worded("what_changed", *offered)),
            *("ABCD"[offered.index(right)], option_gains(cues, offered.index(right))),
            options=[name.text for name in offered],
            topic=right.node.id,
            frames=tuple(sorted(frames)),
            causes=causes_that(
                never_together=True,
                look_alikes=any(own.facts.look_alikes(name.node) > 1 for name in offered),
            ),
        )
        # Its own pictures show all that it rests on. Its objects are those that did not change.
        yield replace(found, needs=())


def _compared(here: Namer, there: Namer) -> Iterator[tuple[Reference, bool]]:
    """Yield loose things that are named by their looks, and whether each has gone or moved."""
    facts = here.facts
    for name in here.references():
        is_loose = facts.is_anywhere(name.node) or facts.holder(name.node)
        if name.description.tells_place or not is_loose:
            continue
        fitting = list(there.facts.fitting(name.description))
        if not fitting:
            yield name, True
        elif [node.id for node in fitting] == [name.node.id]:
            moved_m = math.dist(name.box.center, there.facts.boxes[fitting[0]].center)
            if not _SAME_PLACE_M < moved_m < MOVED_M:
                yield name, moved_m >= MOVED_M
