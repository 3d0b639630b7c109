"""The audit of a whole set, with each scene read once."""

import functools
import gc
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scenebench.core.errors import OutdatedError, SceneBenchError
from scenebench.core.questions import Question
from scenebench.core.results import Progress, Result, silent
from scenebench.core.scene import Node
from scenebench.io.corrections import Corrections, corrected_scene, stamp_of
from scenebench.io.provenance import Fingerprints
from scenebench.io.verdicts import reasons_text, reviewed_questions
from scenebench.qa_gen.audit.camera import CameraCheck
from scenebench.qa_gen.audit.checks import check_question
from scenebench.qa_gen.audit.flags import CAUTIONS, FAULTS, AuditFinding, Flag
from scenebench.qa_gen.audit.marks import MarkCheck
from scenebench.qa_gen.audit.rechecking import settle_set
from scenebench.qa_gen.audit.scene import AuditScene
from scenebench.qa_gen.audit.shortcuts import Shortcuts, measure_shortcuts
from scenebench.qa_gen.audit.video import AuditVideo
from scenebench.qa_gen.reasoning_types import ReasoningType, read_reasoning_types
from scenebench.qa_gen.settings import WordFiles
from scenebench.qa_gen.words import Words, read_words
from scenebench.tours.folder import open_tour

FORMAT = "scenebench.audit/1"


def check_questions(
    questions: Sequence[Question],
    *,
    files: WordFiles | None = None,
    progress: Progress = silent,
    as_of: str | None = None,
) -> dict[str, AuditFinding]:
    """Return each question's flags, by id. Each scene is read once, as its files are now.

    It has all of review's corrections, or those up to the entry `as_of`.
    """
    files = files or WordFiles()
    words = read_words(files.words, files.vocabulary)
    types = read_reasoning_types(files.reasoning_types, words)
    by_video: dict[tuple[Path | None, Path | None, bool], list[Question]] = defaultdict(list)
    for question in questions:
        by_video[question.tour, question.video, question.family == "camera"].append(question)
    advance = progress("Videos", len(by_video))
    findings: dict[str, AuditFinding] = {}
    for (tour, video, _), group in by_video.items():
        findings |= {one.id: one for one in _check(group, tour, video, words, types, as_of)}
        gc.collect()  # a scene's caches refer to one another, and would keep its splat
        advance()
    fingerprints = Fingerprints()
    for question in questions:
        with suppress(SceneBenchError):  # a scene that cannot be read is "unchecked" already
            if change := fingerprints.change(question):
                flags = findings[question.id].flags
                findings[question.id] = AuditFinding(question.id, {"stale": change, **flags})
    return {question.id: findings[question.id] for question in questions}


def _check(
    questions: Sequence[Question],
    folder: Path | None,
    video: Path | None,
    words: Words,
    types: Sequence[ReasoningType],
    as_of: str | None,
) -> list[AuditFinding]:
    try:
        if not (folder := folder or (video and video.parent.parent)):
            raise SceneBenchError('it has no "tour", so there is no scene to check it against')
        tour = open_tour(folder)
        original, corrections = tour.original_scene(), Corrections(folder)
        as_of = corrections.stamp if as_of is None else as_of
        scene = corrected_scene(original, corrections, as_of)
        name = video.parent.name if video else next(iter(tour.videos()), "mid")
        tour.check_video(name)
        if questions[0].family == "camera":
            return list(map(CameraCheck(scene, tour.cameras(name)).check, questions))
        world = AuditScene(scene, words)
        seen = AuditVideo(tour, name, world)
    except SceneBenchError as error:
        flag: Flag = "stale" if isinstance(error, OutdatedError) else "unchecked"
        return [AuditFinding(question.id, {flag: str(error)}) for question in questions]

    # Review keeps track of what its own corrections outdate. Any other change shows in the nodes.
    @functools.cache
    def nodes_at(stamp: str | None) -> dict[str, Node]:
        if stamp == as_of:
            return world.nodes
        return {node.id: node for node in corrected_scene(original, corrections, stamp).nodes}

    marks = MarkCheck(seen, questions)
    return [
        check_question(question, seen, marks, types, nodes_at(stamp_of(question)))
        for question in questions
    ]


@dataclass(frozen=True, repr=False)
class Audit(Result):
    findings: dict[str, AuditFinding]  # by question id, in the order of the set
    shortcuts: dict[str, Shortcuts]  # by type

    @property
    def passed(self) -> bool:
        return not any(finding.is_faulty for finding in self.findings.values())

    def _shown(self) -> Mapping[str, object]:
        summary = self.summary()
        flags = {flag: count for flag, count in summary["counts"].items() if count}
        return {name: summary[name] for name in ("passed", "questions", "right")} | flags

    def summary(self) -> dict[str, Any]:
        findings = self.findings.values()
        counts = Counter(flag for finding in findings for flag in finding.flags)
        return {
            "format": FORMAT,
            "passed": self.passed,
            "questions": len(findings),
            "right": sum(finding.is_right for finding in findings),
            "counts": {flag: counts[flag] for flag in (*FAULTS, *CAUTIONS)},
            "shortcuts": {name: asdict(figures) for name, figures in self.shortcuts.items()},
            "flagged": [asdict(finding) for finding in findings if finding.flags],
        }


def audit(
    path: Path | str, *, files: WordFiles | None = None, progress: Progress = silent
) -> Audit:
    """Check the reviewed set against its scenes and videos, and measure the shortcuts."""
    settle_set(Path(path), functools.partial(check_questions, files=files))
    left_out: dict[str, str] = {}
    questions = list(reviewed_questions(Path(path), left_out=left_out, may_be_outdated=True))
    if left_out:
        logging.getLogger(__name__).info("Left out: %s.", reasons_text(left_out))
    findings = check_questions(questions, files=files, progress=progress)
    return Audit(findings, measure_shortcuts(questions))
