"""From runs to one HTML page, with its tables as CSV, Markdown and LaTeX. No model is called."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from scenebench.core.errors import SceneBenchError
from scenebench.core.outputs import holds_text, locks_out, staged_folder
from scenebench.core.results import Result
from scenebench.evaluation.report import breakdowns, comparisons
from scenebench.evaluation.report.comparisons import frame_budgets
from scenebench.evaluation.report.episodes import episodes
from scenebench.evaluation.report.page import page
from scenebench.evaluation.report.plots import draw
from scenebench.evaluation.report.reference_use import reference_objects
from scenebench.evaluation.report.scored_runs import ScoredRuns
from scenebench.evaluation.report.tables import LEAST_TO_RANK, Section, latex, markdown, write_csv
from scenebench.evaluation.settings import PageSettings
from scenebench.io.runs import REPLIES_FILE, RUN_FILE, Run, open_run
from scenebench.scoring.settings import ScoreSettings

SECTIONS: tuple[Callable[[ScoredRuns], Section], ...] = (
    breakdowns.overview,
    breakdowns.families,
    breakdowns.difficulty,
    breakdowns.attributes,
    frame_budgets,
    breakdowns.evidence,
    breakdowns.sources,
    reference_objects,
    comparisons.differences,
    comparisons.seeds,
    comparisons.costs,
)
"""A suite adds its own here. A section whose tables are empty is left out."""

_FEW_SCENES = 10


@dataclass(frozen=True, repr=False)
class Report(Result):
    path: Path  # of the HTML page
    sections: list[Section]  # the first is the overview

    def summary(self) -> dict[str, Any]:
        """Return the page's path, and each run's figures in the overview's first table."""
        table = self.sections[0].tables[0]
        rows = {
            row.label: {
                c.title: cell.value
                for c, cell in zip(table.columns, row.cells, strict=True)
                if cell
            }
            for row in table.rows
        }
        return {"path": str(self.path), **rows}


@locks_out(is_file=True)
def report(
    runs: Sequence[Path | str | Run] | Path | str | Run,
    out: Path | str,
    settings: ScoreSettings | None = None,
    page_settings: PageSettings | None = None,
    *,
    overwrite: bool = False,
) -> Report:
    """Write `out`, the same name as .csv, .md and .tex, and each plot as a PDF beside them."""
    out = Path(out)
    runs = [runs] if isinstance(runs, str | os.PathLike | Run) else runs
    if out.suffix.lower() not in (".html", ".htm"):
        raise SceneBenchError(
            f"{out}: a report is an HTML file. Give --out a name ending in .html."
        )
    if not runs:
        raise SceneBenchError("No run is named. Give the --out folders of `scenebench eval`.")
    opened = [run for given in runs for run in _runs_at(given)]
    scored = ScoredRuns(opened, settings or ScoreSettings())
    sections = [kept for make in SECTIONS if (kept := _without_empty_tables(make(scored))).tables]
    labels = [entry.label for entry in scored.runs]
    plots = {t.title: plot for s in sections for t in s.tables if (plot := draw(t, labels))}
    limits = page_settings or PageSettings()
    listed = episodes(scored, out.parent, int(limits.max_mb * 1e6), limits.show)
    notes = list(_notes(scored))
    page_notes = notes + listed["isCutShort"] * [
        f"To stay near {limits.max_mb:g} MB, this page lists {len(listed['questions']):,} of the "
        "questions, and may point to pictures in the runs' folders. Use --show ID or --max-mb."
    ]
    with staged_folder(out.parent, overwrite=overwrite, is_ours=partial(_is_ours, out)) as folder:
        staged = folder / out.name
        for title, plot in plots.items():
            name = "-".join(re.findall(r"\w+", title.lower()))[:60]
            (folder / f"{out.stem}-figures").mkdir(exist_ok=True)
            (folder / f"{out.stem}-figures" / f"{name}.pdf").write_bytes(plot.pdf)
        write_csv(staged.with_suffix(".csv"), sections)
        texts = {
            staged.with_suffix(".md"): "\n".join(markdown(sections, notes)) + "\n",
            staged.with_suffix(".tex"): "\n".join(latex(sections, notes)) + "\n",
            staged: page(scored, sections, plots, page_notes, listed),
        }
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8", errors="replace", newline="")
    return Report(out, sections)


def _is_ours(out: Path, file: Path) -> bool:
    """Return whether a file is part of an earlier report, and not a user's of the same name."""
    page = "<title>SceneBench report"
    openings = {
        ".csv": '"table","run","column"',
        ".md": "# SceneBench report",
        ".tex": "\\spread}[1]",
    }
    if file.suffix == ".pdf":
        return holds_text(out, page)
    return holds_text(file, openings.get(file.suffix, page))


def _runs_at(given: Path | str | Run) -> list[Run]:
    """Return the run itself, or those in a folder of runs."""
    if isinstance(given, Run):
        return [given]
    given = Path(given)
    if given.name in (RUN_FILE, REPLIES_FILE) or (given / RUN_FILE).is_file():
        return [open_run(given)]
    if inside := sorted(given.glob(f"*/{RUN_FILE}")):
        return list(map(open_run, inside))
    raise SceneBenchError(
        f"{given}: not a run, since it has no {RUN_FILE}. Give the --out folder of "
        "`scenebench eval`, or a folder of those."
    )


def _without_empty_tables(section: Section) -> Section:
    return replace(section, tables=[t for t in section.tables if t.rows and t.columns])


def _notes(scored: ScoredRuns) -> Iterator[str]:
    """Yield what a reader must know before trusting the tables."""
    said: dict[str, list[str]] = {}
    for entry in scored.runs:
        assert entry.run is not None and entry.scores is not None
        method = entry.scores.method
        used = [f"Text is scored with {method['meteor']}."] if method["meteor"] else []
        used += [f"The judge is {method['judge']}."] if method["judge"] else []
        if "point_accuracy" in entry.statistics:
            used.append(f"A point is right within {method['point_tolerance']:g} of its key.")
        for note in (*entry.scores.warnings, *entry.run.notes, *used):
            said.setdefault(note, []).append(entry.label)
    for note, labels in said.items():
        yield note if len(labels) == len(scored.runs) else f"{'; '.join(labels)}: {note}"
    if scored.differ:
        yield (
            "Not all the same questions count in every run. Each column is over those that its "
            "runs share. Where they share none, each has its own, and none is shown as the best."
        )
    if not any(entry.run and entry.run.agent == "blind" for entry in scored.runs):
        yield "There is no blind run. One with --agent blind shows what the words alone give away."
    scenes = int(scored.scenes.max()) + 1
    caveat = ""
    if scenes == 1:
        caveat = " All are of one scene, so the intervals say nothing about other scenes."
    elif scenes < _FEW_SCENES:
        caveat = f" With only {scenes} scenes they are wide."
    yield (
        "Scores are out of 100, except CIDEr and the judge's, and n is their number of questions. "
        f"Brackets are 95% intervals, by the jackknife over scenes and questions.{caveat} The best "
        f"run is in bold where all are on the same {LEAST_TO_RANK} or more questions."
    )
