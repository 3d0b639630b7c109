"""Every check on the questions of one video: keys, references and evidence."""

from collections.abc import Mapping, Sequence

from scenebench.core.questions import Question, sample_frames
from scenebench.core.scene import Node
from scenebench.qa_gen.audit.flags import AuditFinding, Stop
from scenebench.qa_gen.audit.frames import OF_FRAMES
from scenebench.qa_gen.audit.keys import Derivation, check_by_definition, check_sentence
from scenebench.qa_gen.audit.marks import MarkCheck
from scenebench.qa_gen.audit.parsing import read_sentence
from scenebench.qa_gen.audit.programs import check_program
from scenebench.qa_gen.audit.reasoning import check_reasoning, check_steps
from scenebench.qa_gen.audit.rooms import OF_ROOMS
from scenebench.qa_gen.audit.video import AuditVideo
from scenebench.qa_gen.evidence import DIGEST_FIELD, objects_digest
from scenebench.qa_gen.reasoning_types import ReasoningType


def check_question(
    question: Question,
    video: AuditVideo,
    marks: MarkCheck,
    types: Sequence[ReasoningType],
    as_written: Mapping[str, Node],
) -> AuditFinding:
    derivation = Derivation(question, video.world)
    try:
        derivation.marked = marks.objects(question)
        _check_key(derivation, video, types)
    except Stop as stop:
        derivation.flag(stop.flag, stop.cause)
    check_steps(derivation)
    _check_evidence(derivation, video)
    if DIGEST_FIELD in question.extra:
        present = (as_written[id] for id in question.evidence if id in as_written)
        if objects_digest(present) != question.extra[DIGEST_FIELD]:
            derivation.flag("stale", "an object in its evidence has changed")
    return AuditFinding(question.id, derivation.flags)


def _check_key(derivation: Derivation, video: AuditVideo, types: Sequence[ReasoningType]) -> None:
    question = derivation.question
    try:
        if question.kind != "text" and (sentence := read_sentence(question.question)):
            if check := (OF_ROOMS | OF_FRAMES).get(sentence.type):
                return check(derivation, sentence, video)
            return check_sentence(derivation, sentence)
        if check_program(derivation, types) or check_reasoning(derivation, types):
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


def _check_evidence(derivation: Derivation, video: AuditVideo) -> None:
    question = derivation.question
    for id, frames in question.evidence.items():
        node = video.world.nodes.get(id)
        showing = video.room_frames(node) if node and node.level == "room" else video.frames(id)
        if wrong := set(frames) - showing:
            derivation.flag("unseen_evidence", f"frame {min(wrong)} does not show object {id}")
    for node, kind in derivation.to_see:
        showing = video.frames(node.id, kind)
        what = f"the {kind} of object {node.id}" if kind else f"object {node.id}"
        if not showing:
            derivation.flag("unseen_evidence", f"no frame shows {what}")
        elif node.id in question.evidence and showing.isdisjoint(question.evidence[node.id]):
            derivation.flag("unseen_evidence", f"none of the listed frames shows {what}")
        for budget in question.frame_budgets:
            if showing.isdisjoint(sample_frames(video.frame_count, budget)):
                derivation.flag("unseen_evidence", f"{budget} sampled frames do not show {what}")
