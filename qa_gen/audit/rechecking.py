"""Which questions a reviewer's corrections have made stale: those that the audit now fails."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.io.corrections import Corrections, corrected_labels, twin_tour_of
from scenebench.io.questions import iter_questions
from scenebench.io.rechecks import Doubt
from scenebench.io.verdicts import Verdicts
from scenebench.qa_gen.audit.flags import AuditFinding, Flag
from scenebench.tours.folder import open_tour

Findings = Mapping[str, AuditFinding]
Check = Callable[..., Findings]
"""`check_questions`, with any word files."""


def settle_set(path: Path, check: Check) -> None:
    """Settle a file's questions. On a disk that cannot be written, they stay in doubt."""
    with suppress(SceneBenchError):  # any other fault shows when the set is read
        settle(Verdicts(path), iter_questions(path), check)


def settle(verdicts: Verdicts, questions: Iterable[Question], check: Check) -> None:
    """Recheck those of a set's questions that are in doubt, and record the findings."""
    by_tour: dict[Path, list[Doubt]] = defaultdict(list)
    for question in questions:
        if question.tour and (doubt := verdicts.open_doubt(question)):
            by_tour[question.tour].append(doubt)
    for tour, doubts in by_tour.items():
        now = check([doubt.question for doubt in doubts], as_of=doubts[0].now)
        verdicts.rechecks(tour).record(recheck(tour, doubts, now, check))


def recheck(tour: Path, doubts: Sequence[Doubt], now: Findings, check: Check) -> dict[str, str]:
    """Return why each question is stale, or "", by doubt. Where the audit cannot tell, nothing.

    Only what the corrections have brought about counts. A key that a person chose against the
    labels is as wrong by the audit before them as after, and stays.
    """
    then: dict[str, AuditFinding] = {}
    # A twin is always audited as it is now, so there is no earlier state to compare with.
    flagged = [d for d in doubts if objections(now[d.question.id]) and not twin_tour_of(d.question)]
    for stamp in {doubt.then for doubt in flagged}:
        then |= check([doubt.question for doubt in flagged if doubt.then == stamp], as_of=stamp)
    causes = {}
    for doubt in doubts:
        id = doubt.question.id
        cause = _new_objection(now[id], then.get(id, AuditFinding(id)))
        if cause or (cause == "" and is_recomputed(doubt.question)):
            causes[doubt.name] = cause
    with suppress(SceneBenchError):  # the audit has found that too
        causes |= {
            name: cause for name, cause in _outdated_traces(tour, doubts) if causes.get(name) == ""
        }
    return causes


def objections(finding: AuditFinding) -> dict[Flag, str]:
    """Return the flags that speak against the question, and not just against its labels."""
    return {flag: cause for flag, cause in finding.flags.items() if flag != "unverified"}


def is_recomputed(question: Question) -> bool:
    """Return whether the audit works its key out. It does not follow a model's reasoning."""
    return not question.reasoning or question.source in (None, "rule")


def _new_objection(now: AuditFinding, then: AuditFinding) -> str | None:
    before, after = objections(then), objections(now)
    if "stale" in after:  # something else has changed too, such as the video
        return None
    for flag, cause in after.items():
        if flag not in before or (flag != "borderline" and before[flag] != cause):
            return (
                "its words name something that the scene no longer has"
                if flag == "unchecked"
                else cause
            )
    # Any other flag ends the audit of a question before its key is reached.
    return "" if after.keys() <= {"wrong_key", "borderline"} else None


def _outdated_traces(tour: Path, doubts: Sequence[Doubt]) -> Iterator[tuple[str, str]]:
    """Yield the doubts whose reasoning says of a node what is no longer so, each with the cause."""
    if not (traced := [doubt for doubt in doubts if doubt.question.reasoning]):
        return
    nodes, corrections = open_tour(tour).original_scene().stored.nodes, Corrections(tour)
    states = {
        stamp: corrected_labels(nodes, corrections.in_force_at(stamp)).nodes
        for stamp in {stamp for doubt in traced for stamp in (doubt.then, doubt.now)}
    }
    for doubt in traced:
        then, now, steps = states[doubt.then], states[doubt.now], doubt.question.reasoning
        told = plain_label(" ".join(step.text for step in steps))
        tied = {id for step in steps for id in step.nodes}
        for id in {entry.id for entry in doubt.corrections} & then.keys() & now.keys():
            # The overview lists every room.
            lost = _facts(then[id], then) - _facts(now[id], now)
            for fact in sorted(lost) if id in tied or then[id].level == "room" else ():
                if re.search(rf"\b{re.escape(fact)}", told):
                    yield doubt.name, f'its reasoning still says "{fact}"'


def _facts(node: Node, nodes: Mapping[str, Node]) -> set[str]:
    """Return the words for what a node is, how it looks and where it is."""
    facts = [node.label, *map(str, node.attributes.values())]
    while node.parent in nodes:
        node = nodes[str(node.parent)]
        facts.append(node.label)
    return set(map(plain_label, facts)) - {""}
