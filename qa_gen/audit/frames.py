"""The keys of questions that tie objects to frames of the video, or to its twin's."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Box, Float64
from scenebench.core.scene import Node
from scenebench.qa_gen import evidence
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.keys import Derivation, compare_length, compare_option
from scenebench.qa_gen.audit.parsing import Sentence
from scenebench.qa_gen.audit.scene import AuditScene, ahead_and_left, direction, gap_m
from scenebench.qa_gen.audit.video import AuditVideo
from scenebench.qa_gen.wordings import CHANGES
from scenebench.scoring.metrics import region_of
from scenebench.tours.folder import open_tour

_MOVED_M = 0.25
_BLUR = 40  # thousandths of the picture, by which two renderers' outlines may differ


def _frames(derivation: Derivation, video: AuditVideo) -> list[int]:
    frames = derivation.question.extra.get("frames")
    if not (frames and isinstance(frames, list)) or not all(
        type(frame) is int and 0 <= frame < video.frame_count for frame in frames
    ):
        raise Stop("unchecked", 'its "frames" do not say which frames its pictures are')
    return frames


def _named(derivation: Derivation, sentence: Sentence) -> list[Node]:
    nodes = list(map(derivation.the_one, sentence.phrases))
    derivation.expect_objects(nodes)
    return nodes


def _distance(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    [node], eye = _named(derivation, sentence), video.eyes[_frames(derivation, video)[0]]
    metres = gap_m(derivation.world.box(node), Box(eye, np.full(3, 1e-9)))
    compare_length(derivation, sentence, metres, 0.1)


def _direction(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    [node], frame = _named(derivation, sentence), _frames(derivation, video)[0]
    eye = video.eyes[frame]
    _compare_quadrant(derivation, eye, eye + video.forwards[frame], node)


def _viewpoint(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    (place, node), frame = _named(derivation, sentence), _frames(derivation, video)[0]
    if frame not in video.frames(place.id):
        derivation.flag("unseen_evidence", f"the picture does not show object {place.id}")
    _compare_quadrant(derivation, derivation.world.box(place).center, video.eyes[frame], node)


def _compare_quadrant(
    derivation: Derivation, standing: Float64, faced: Float64, node: Node
) -> None:
    world = derivation.world
    center = world.box(node).center
    if len(set(map(world.floor_under, (standing, faced, center)))) > 1:
        raise Stop("unsupported_key", "it asks for a direction across storeys")
    way = direction(*ahead_and_left(standing, faced, center), 4)
    compare_option(derivation, way.__eq__, way)


def _pointing(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    question, frame = derivation.question, _frames(derivation, video)[0]
    [node], region = _named(derivation, sentence), region_of(question)
    if question.kind != "point" or not isinstance(question.answer, tuple):
        raise Stop("unchecked", "its key is not a point")
    x, y = map(float, question.answer[:2])
    if (shown := video.object_at(frame, x, y)) is not node:
        raise Stop("wrong_key", f"its point is on {shown.label if shown else 'no object'}")
    if region and abs(video.bounds_in(frame, node) - region).max() > _BLUR:
        derivation.flag("wrong_key", "its region is not where the object is")


def _appearance(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    nodes = dict(zip(sentence.phrases, _named(derivation, sentence), strict=True))
    seen, glimpsed = (
        {text: video.first_frame(node.id, pixels) for text, node in nodes.items()}
        for pixels in (evidence.SEEN_PIXELS, evidence.GLIMPSE_PIXELS)
    )
    order = sorted(nodes, key=seen.__getitem__)
    if any(seen[first] >= glimpsed[second] for first, second in pairwise(order)):
        derivation.flag("borderline", "one is glimpsed before the one ahead of it is seen well")
    compare_option(derivation, "; ".join(order).__eq__, "; ".join(order))


def _changed(derivation: Derivation, sentence: Sentence, video: AuditVideo) -> None:
    question, frames = derivation.question, set(_frames(derivation, video))
    videos = video, _twin_video(video, str(question.extra.get("twin_tour")))
    videos = videos[::-1] if question.extra.get("twin_first") else videos
    phrase = sentence.phrases[0]
    found = [_fitting(each.world, phrase) for each in videos]
    if max(map(len, found)) != 1:
        raise Stop("ambiguous_reference", f"{phrase!r} fits several objects, or none")
    for each, nodes in zip(videos, found, strict=True):
        if any(frames.isdisjoint(each.frames(node.id)) for node in nodes):
            derivation.flag("unseen_evidence", f"the pictures do not show {phrase!r}")
    change = "removed" if found[0] else "added"
    if all(found):
        places = (video.world.box(nodes[0]).center for nodes in found)
        change = "moved" if math.dist(*places) > _MOVED_M else "same"
    compare_option(derivation, CHANGES[change].__eq__, CHANGES[change])


def _fitting(world: AuditScene, text: str) -> list[Node]:
    try:
        return list(world.candidates(world.read(text)))
    except Stop:
        return []  # nothing of its kind is in this twin, so the noun is unknown there


@lru_cache(maxsize=1)
def _twin_video(video: AuditVideo, folder: str) -> AuditVideo:
    try:
        tour = open_tour(video.tour.folder / folder)
        return AuditVideo(tour, video.name, AuditScene(tour.scene(), video.world.words))
    except SceneBenchError as error:
        raise Stop("unchecked", str(error)) from None


OF_FRAMES = {
    "appearance_order": _appearance,
    "camera_object_distance": _distance,
    "camera_object_direction": _direction,
    "viewpoint": _viewpoint,
    "pointing": _pointing,
    "what_changed": _changed,
}
