"""Referring by pointing: "the chair marked P", with a frame of the video that shows which."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from string import ascii_uppercase
from typing import Any

import numpy as np

from scenebench.core.geometry import Float64, Int64
from scenebench.core.scene import Node
from scenebench.qa_gen.balance import Candidate, Rejected
from scenebench.qa_gen.descriptions import Description, Reference, noun_for
from scenebench.qa_gen.evidence import shrinkage
from scenebench.qa_gen.facts import SceneFacts, can_be_said
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR

_LETTERS = "PQRSTUVWXYZ"  # not those of options, which a reply could be taken to mean
_UNLETTERED = re.compile(r"(?<=marked )\[\d+\]", re.IGNORECASE)

_LEAST_PIXELS, _LEAST_SIDE, _FROM_EDGE = 1200, 20, 3  # at 640x480
_AMPLE_PIXELS = 30_000  # beyond which a view is no better for being nearer
_LEAST_OF_BEST = 1 / 3  # of the pixels in its best view
_LEAST_FILL = 0.2
# The least of it that is unhidden, and the most that another object has of its rectangle beside it.
_IF_NAMED, _IF_UNNAMED = (0.7, 1.0), (0.8, 0.5)
_MOST_OVERLAP = 0.5  # between its rectangle and another object's, as intersection over union
_STRAY_SHARE = 0.003  # of its pixels, that may lie beyond each side of the rectangle
_MOST_TRIED, _MOST_VIEWS = 40, 4
_APART_M = 0.6  # between the cameras of two views of one object

_GIVEN_AWAY = Rejected("a marked picture would show an option beside what is asked about")


@dataclass(frozen=True, eq=False)
class MarkedView:
    """A frame in which a rectangle round an object can mean nothing else."""

    frame: int
    pixel: Float64  # [2], well inside the object
    bounds: Int64  # left, top, right, bottom
    others: frozenset[str]  # the ids of the other objects that the frame shows

    def fields(self, label: str) -> dict[str, Any]:
        u, v = self.pixel.round(2).tolist()
        return {"label": label, "frame": self.frame, "u": u, "v": v, "bounds": self.bounds.tolist()}


class Marker:
    """Marks the objects of a model-labelled scene. Other scenes have words enough."""

    def __init__(self, facts: SceneFacts) -> None:
        self._facts = facts
        self._numbers = {node: number for number, node in enumerate(facts.scene.nodes)}
        self.reference, self._views = cache(self._reference), cache(self._best_views)

    def _reference(self, node: Node) -> Reference | None:
        """Return a reference whose mark has a number, which `lettered` makes a letter."""
        facts = self._facts
        is_fit = facts.is_model_labelled and facts.has_sure_box(node) and facts.shows(node)
        # With no name, nothing says how much of what carries on past the rectangle is meant.
        if not (is_fit and (self._is_named(node) or not facts.may_be_a_part(node))):
            return None
        if not self._views(node):
            return None
        noun = node.label if self._is_named(node) else "object"
        text = f"the {noun_for(noun)} marked {self._placeholder(node)}"
        return Reference(node, Description(noun, is_marked=True), text)

    def _is_named(self, node: Node) -> bool:
        return self._facts.has_sure_name(node) and can_be_said(node.label)

    def _placeholder(self, node: Node) -> str:
        return f"[{self._numbers[node]}]"

    def lettered(self, candidate: Candidate) -> Candidate | Rejected:
        """Give each mark its letter and its picture.

        Both go in the order of mention, so neither tells anything that the words do not.
        """
        if not candidate.marked:
            return candidate
        nodes = {self._placeholder(node): node for node in candidate.marked}
        in_question = _UNLETTERED.findall(candidate.question)
        mentioned = dict.fromkeys(in_question + _UNLETTERED.findall(" ".join(candidate.options)))
        free = [one for one in _LETTERS if one not in ascii_uppercase[: len(candidate.options)]]
        if mentioned.keys() != nodes.keys() or len(nodes) > len(free):
            return Rejected("its words do not hold its marks, or it has too many")
        letters = dict(zip(mentioned, free, strict=False))
        compared = {node.id for node in (*candidate.compared, *candidate.objects)}
        views = {
            mark: min(self._views(nodes[mark]), key=lambda view: len(view.others & compared))
            for mark in mentioned
        }
        # Of the things offered, the one in the same picture is as a rule the nearest.
        offered = {nodes[mark].id for mark in mentioned if mark not in in_question}
        for mark, view in views.items() if offered else ():
            if view.others & (offered if mark in in_question else compared - offered):
                return _GIVEN_AWAY

        def said(text: str) -> str:
            return _UNLETTERED.sub(lambda mark: letters.get(mark[0], mark[0]), text)

        answer = candidate.answer
        return replace(
            candidate,
            question=said(candidate.question),
            options=tuple(map(said, candidate.options)),
            answer=said(answer) if isinstance(answer, str) else answer,
            object_marks=[views[mark].fields(letter) for mark, letter in letters.items()],
        )

    def frames(self) -> list[int]:
        """Return every frame that a question's marks may be drawn on."""
        marked = filter(self.reference, self._facts.boxes)
        return sorted({view.frame for node in marked for view in self._views(node)})

    def _best_views(self, node: Node) -> Sequence[MarkedView]:
        """Return a few views from different places, the best first."""
        scene, cameras = self._facts.scene, self._facts.visibility.cameras
        if scene.stored.instances is None or not (frames := list(self._promising(node))):
            return ()
        own = scene.gaussians[np.flatnonzero(scene.stored.instances == self._numbers[node])]
        alone = open_renderer(
            own,
            backend="cpu",  # so that the questions do not depend on the machine
            quality="fast",
            instances=np.zeros(len(own), np.int32),
            near=NEAR / scene.placement.metres_per_unit,
        )
        eyes = cameras.eyes * scene.placement.metres_per_unit
        views: list[MarkedView] = []
        tried: list[int] = []
        for frame in frames:
            gaps = np.linalg.norm(eyes - eyes[frame], axis=1)
            is_new = (gaps[[view.frame for view in views]] >= _APART_M).all()
            if is_new and (gaps[tried] >= _APART_M / 3).all():
                tried.append(frame)
                views += filter(None, [self._view(node, frame, alone)])
            if len(views) == _MOST_VIEWS or len(tried) == _MOST_TRIED:
                break
        pixels = [self._facts.visibility.in_frame(node.id, view.frame)[0] for view in views]
        least = _LEAST_OF_BEST * min(
            max(pixels, default=0), _AMPLE_PIXELS / shrinkage(cameras.width, cameras.height) ** 2
        )
        return [view for view, own in zip(views, pixels, strict=True) if own >= least]

    def _promising(self, node: Node) -> Iterator[int]:
        """Yield the frames that show the object large and clear of the edges, the best first."""
        visibility = self._facts.visibility
        size = np.array([visibility.cameras.width, visibility.cameras.height])
        shrink, merits = shrinkage(*size), {}
        for frame in sorted(visibility.frames(node.id, "close")):
            pixels, bounds = visibility.in_frame(node.id, frame)
            clear = shrink * min(*bounds[:2], *(size - bounds[2:]))
            if pixels * shrink**2 >= _LEAST_PIXELS and clear >= _FROM_EDGE:
                # Other things in the frame tell where in the video to find it.
                setting = min(len(visibility.ids_in(frame)), 3) * min(clear + 30, 60)
                merits[frame] = min(pixels * shrink**2, _AMPLE_PIXELS) * setting
        yield from sorted(merits, key=lambda frame: -merits[frame])

    def _view(self, node: Node, frame: int, alone: Renderer) -> MarkedView | None:
        """Compare what a frame shows of an object with what it would show of it alone."""
        visibility = self._facts.visibility
        cameras = visibility.cameras
        [rendered] = alone.render(cameras[frame : frame + 1], ids=True)
        whole = np.argwhere(np.asarray(rendered.ids) == 0)[:, ::-1]
        pixels, shown = visibility.in_frame(node.id, frame)
        unhidden, rivalry = _IF_NAMED if self._is_named(node) else _IF_UNNAMED
        if not len(whole) or pixels < unhidden * len(whole):
            return None
        low, high = np.quantile(whole, [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=0).astype(np.int64)
        if low.min() < 1 or (high >= (cameras.width - 1, cameras.height - 1)).any():
            return None
        bounds = np.concatenate([np.maximum(low, shown[:2]), np.minimum(high + 1, shown[2:])])
        pixel, sides = visibility.core(node.id, frame), bounds[2:] - bounds[:2]
        is_thin = sides.min() * shrinkage(cameras.width, cameras.height) < _LEAST_SIDE
        is_astray = (pixel < bounds[:2]).any() or (pixel > bounds[2:]).any()
        if is_thin or is_astray or pixels < _LEAST_FILL * sides.prod():
            return None
        others = frozenset(visibility.ids_in(frame)) - {node.id}
        for their_pixels, theirs in (visibility.in_frame(id, frame) for id in others):
            corners = np.maximum(bounds, theirs)[:2], np.minimum(bounds, theirs)[2:]
            shared, area = (
                (corners[1] - corners[0]).clip(0).prod(),
                np.prod(theirs[2:] - theirs[:2]),
            )
            is_alike = shared > _MOST_OVERLAP * (area + sides.prod() - shared)
            if is_alike or their_pixels * shared / area > rivalry * pixels:
                return None
        return MarkedView(frame, pixel, bounds, others)
