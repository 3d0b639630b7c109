"""Every check on the questions of one video: keys, references and evidence."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scenebench.core.questions import Question, sample_frames
from scenebench.core.scene import Node
from scenebench.qa_gen import evidence
from scenebench.qa_gen.audit.flags import AuditFinding, Stop
from scenebench.qa_gen.audit.keys import Derivation, check_by_definition, check_sentence
from scenebench.qa_gen.audit.parsing import read_sentence
from scenebench.qa_gen.audit.reasoning import check_reasoning, check_steps
from scenebench.qa_gen.audit.scene import AuditScene
from scenebench.qa_gen.evidence import DIGEST_FIELD, objects_digest
from scenebench.qa_gen.reasoning_types import ReasoningType
from scenebench.tours.folder import Tour
from scenebench.tours.render_video import VISIBILITY
from scenebench.tours.visibility import read_visibility

# Sizes here are estimated at the middle of a face, so they differ a little from the writers'.
_ALLOWANCE = 0.75


class VisibilityCheck:
    def __init__(self, tour: Tour, video: str, stored_nodes: Iterable[Node]) -> None:
        self._cameras = tour.cameras(video)
        self._eyes = self._cameras.eyes
        self.frame_count = len(self._cameras)
        self._shrink = evidence.shrinkage(self._cameras.width, self._cameras.height)
        self._nodes = {node.id: node for node in stored_nodes}
        self._pixels: dict[str, dict[int, int]] = defaultdict(dict)
        table = read_visibility(tour.folder / video / VISIBILITY)
        for id, frame, pixels in zip(
            *(table[name].to_pylist() for name in ("id", "frame", "pixels")), strict=True
        ):
            if frame < self.frame_count:
                self._pixels[id][frame] = pixels
        self._known: dict[tuple[str, str | None], set[int]] = {}

    def frames(self, id: str, attribute: str | None = None) -> set[int]:
        """Return the frames that show the object well enough to judge this kind of attribute."""
        if (id, attribute) not in self._known:
            needs_detail = attribute in ("pattern", "material")
            least = evidence.CLOSE_PIXELS if needs_detail else evidence.SEEN_PIXELS
            found = {
                f for f, pixels in self._pixels[id].items() if pixels >= least / self._shrink**2
            }
            if attribute in ("text", "depicts"):
                face = evidence.face_of(self._nodes[id])
                found = {f for f in found if face and self._is_legible(id, face, f, attribute)}
            self._known[id, attribute] = found
        return self._known[id, attribute]

    def _is_legible(self, id: str, face: evidence.PrintedFace, frame: int, attribute: str) -> bool:
        cameras, sight = self._cameras, self._eyes[frame] - face.center
        facing = float(sight @ face.normal) / math.hypot(*sight)
        x, y, depth = cameras.K[frame] @ (cameras.world_to_camera[frame, :3, :3] @ -sight)
        in_view = 0 < x < cameras.width * depth and 0 < y < cameras.height * depth
        facing = abs(facing) if face.two_sided else facing
        if not in_view or facing < evidence.FACING_COSINE - 1e-6:
            return False
        pixels_per_unit = cameras.K[frame, 1, 1] / depth
        expected = np.prod(face.size) * pixels_per_unit**2 * facing
        size, least = (
            (face.letter_height, evidence.LETTER_PIXELS)
            if attribute == "text"
            else (face.size.min(), evidence.PICTURE_PIXELS)
        )
        uncovered = self._pixels[id][frame] >= _ALLOWANCE * evidence.UNCOVERED_SHARE * expected
        return bool(uncovered and size * pixels_per_unit * self._shrink >= _ALLOWANCE * least)


def check_question(
    question: Question,
    world: AuditScene,
    visibility: VisibilityCheck,
    types: Sequence[ReasoningType],
    as_written: Mapping[str, Node],
) -> AuditFinding:
    derivation = Derivation(question, world)
    try:
        _check_key(derivation, types)
    except Stop as stop:
        derivation.flag(stop.flag, stop.cause)
    check_steps(derivation)
    _check_evidence(derivation, visibility)
    if DIGEST_FIELD in question.extra:
        present = (as_written[id] for id in question.evidence if id in as_written)
        if objects_digest(present) != question.extra[DIGEST_FIELD]:
            derivation.flag("stale", "an object in its evidence has changed")
    return AuditFinding(question.id, derivation.flags)


def _check_key(derivation: Derivation, types: Sequence[ReasoningType]) -> None:
    question = derivation.question
    try:
        if question.kind != "text" and (sentence := read_sentence(question.question)):
            return check_sentence(derivation, sentence)
        if check_reasoning(derivation, types):
            return None
    except Stop as stop:
        if stop.flag != "unchecked":
            raise
        derivation.flag(stop.flag, stop.cause)
    if question.reasoning and question.source not in (None, "rule"):
        derivation.flag("unverified", f"{question.source} wrote the reasoning and the answer")
    else:
        derivation.flag("unchecked", "its wording is not a form that the audit can read")
    return check_by_definition(derivation)


def _check_evidence(derivation: Derivation, visibility: VisibilityCheck) -> None:
    question = derivation.question
    for id, frames in question.evidence.items():
        if wrong := set(frames) - visibility.frames(id):
            derivation.flag("unseen_evidence", f"frame {min(wrong)} does not show object {id}")
    for node, kind in derivation.to_see:
        showing = visibility.frames(node.id, kind)
        what = f"the {kind} of object {node.id}" if kind else f"object {node.id}"
        if not showing:
            derivation.flag("unseen_evidence", f"no frame shows {what}")
        elif node.id in question.evidence and showing.isdisjoint(question.evidence[node.id]):
            derivation.flag("unseen_evidence", f"none of the listed frames shows {what}")
        for budget in question.frame_budgets:
            if showing.isdisjoint(sample_frames(visibility.frame_count, budget)):
                derivation.flag("unseen_evidence", f"{budget} sampled frames do not show {what}")
