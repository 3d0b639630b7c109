"""A report's tables, and their forms: terminal, CSV, Markdown and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from scenebench.io.csv import write_csv_file

NumberStyle = Literal["percent", "points", "decimal", "precise", "whole"]
"""How a value is shown. `percent` and `points` (a signed difference) are multiplied by 100."""

LEAST_TO_RANK = 30  # questions; on fewer, no run is shown as the best

_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "δ": r"$\delta$",
    "≤": r"$\leq$",
    "±": r"$\pm$",
    "·": r"$\cdot$",
    "\u2013": "--",
    "\u2212": "$-$",
}


@dataclass(frozen=True)
class TableCell:
    value: float
    interval: tuple[float, float] | None = None  # 95%
    questions: int | None = None
    deviation: float | None = None  # over seeds
    basis: str | None = None  # a digest of its questions; only cells of one basis are ranked


@dataclass(frozen=True)
class Column:
    title: str
    metric: str = ""
    style: NumberStyle = "percent"

    def number(self, value: float) -> str:
        if self.style in ("percent", "points"):
            return f"{round(100 * value, 1) + 0.0:{'+' if self.style == 'points' else ''}.1f}"
        return format(value, {"decimal": ".2f", "precise": ".4f", "whole": ",.0f"}[self.style])

    def spread(self, cell: TableCell) -> str:
        """Return what follows a value: its interval or deviation, and its number of questions."""
        text = f"[{', '.join(map(self.number, cell.interval))}]" if cell.interval else ""
        if cell.deviation is not None:
            text = f"± {self.number(cell.deviation)}"
        return (text + _size(cell)).strip()


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[TableCell | None]
    is_baseline: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    plot: Literal["dots", "lines"] | None = None  # of its percent columns
    is_ranked: bool = True  # whether the highest value of a column is the best

    def texts(self) -> Iterator[tuple[Row, list[tuple[str, str, bool]]]]:
        """Yield each row, with every cell's value, its spread, and whether it leads the runs."""
        runs = [row for row in self.rows if not row.is_baseline]
        for row in self.rows:
            texts = []
            for index, (column, cell) in enumerate(zip(self.columns, row.cells, strict=True)):
                if cell is None:
                    texts.append(("\u2013", "", False))
                    continue
                rivals = [rival for run in runs if (rival := run.cells[index])]
                leads = self.is_ranked and not row.is_baseline and _leads(cell, rivals)
                texts.append((column.number(cell.value), column.spread(cell), leads))
            yield row, texts


def _leads(cell: TableCell, rivals: Sequence[TableCell]) -> bool:
    values = {rival.value for rival in rivals}
    is_fair = cell.basis is not None and all(rival.basis == cell.basis for rival in rivals)
    is_contest = is_fair and len(values) > 1 and (cell.questions or 0) >= LEAST_TO_RANK
    return is_contest and cell.value == max(values)


def _size(cell: TableCell | None) -> str:
    return f" n={cell.questions:,}" if cell and cell.questions else ""


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    tables: Sequence[Table]


def print_tables(tables: Sequence[Table]) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 200  # a log has no width to fit
    console.print(*map(_terminal_table, tables))


def _terminal_table(table: Table) -> TerminalTable:
    shown = TerminalTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    shown.add_column(Text(_one_line(table.title)), overflow="fold")
    for column in table.columns:
        shown.add_column(Text(_one_line(column.title)), justify="right", overflow="fold")
    for row, cells in table.texts():
        texts = [
            Text.assemble((value, "bold" if leads else ""), (_size(cell), "dim"))
            for cell, (value, _, leads) in zip(row.cells, cells, strict=True)
        ]
        shown.add_row(Text(_one_line(row.label)), *texts, style="dim" if row.is_baseline else "")
    return shown


def write_csv(path: Path, sections: Sequence[Section]) -> None:
    """One row a figure, on the metric's own scale."""
    names = ("table", "run", "column", "metric", "value", "low", "high", "deviation", "questions")
    figures = (
        (
            *(table.title, row.label, column.title, column.metric, cell.value),
            *(cell.interval or (None, None)),
            *(cell.deviation, cell.questions),
        )
        for section in sections
        for table in section.tables
        for row in table.rows
        for column, cell in zip(table.columns, row.cells, strict=True)
        if cell
    )
    write_csv_file(path, names, (dict(zip(names, figure, strict=True)) for figure in figures))


def markdown(sections: Sequence[Section], notes: Sequence[str]) -> Iterator[str]:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", _one_line(text))

    yield "# SceneBench report\n"
    yield from (f"- {plain(note)}" for note in notes)
    for section in sections:
        yield f"\n## {plain(section.title)}\n\n{plain(section.text)}"
        for table in section.tables:
            titles = [table.title, *(column.title for column in table.columns)]
            yield f"\n| {' | '.join(map(plain, titles))} |"
            yield "|---|" + "--:|" * len(table.columns)
            for row, cells in table.texts():
                texts = [
                    f"{f'**{v}**' if leads else v} {spread}".strip() for v, spread, leads in cells
                ]
                yield f"| {' | '.join([plain(row.label), *texts])} |"


def latex(sections: Sequence[Section], notes: Sequence[str]) -> Iterator[str]:
    def plain(text: str) -> str:
        return "".join(_LATEX.get(mark, mark) for mark in _one_line(text))

    yield r"% Needs \usepackage{booktabs,graphicx}. Values only: \newcommand{\spread}[1]{}"
    yield r"\providecommand{\spread}[1]{\,{\scriptsize #1}}"
    yield from (f"% {_one_line(note)}" for note in notes)
    for table in (table for section in sections for table in section.tables):
        yield f"\n\\begin{{table*}}\n\\centering\\small\n\\caption{{{plain(table.title)}}}"
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield f"\\begin{{tabular}}{{l{'r' * len(table.columns)}}}\n\\toprule"
        yield " & ".join(["Run", *(plain(c.title) for c in table.columns)]) + " \\\\\n\\midrule"
        was_baseline = False
        for row, cells in table.texts():
            if was_baseline and not row.is_baseline:
                yield r"\midrule"
            was_baseline = row.is_baseline
            texts = [
                (rf"\textbf{{{value}}}" if leads else plain(value))
                + (rf"\spread{{{plain(spread)}}}" if spread else "")
                for value, spread, leads in cells
            ]
            # Braces keep a label that starts with [ or * from being read as part of \\.
            yield " & ".join([f"{{{plain(row.label)}}}", *texts]) + r" \\"
        yield "\\bottomrule\n\\end{tabular}}\n\\end{table*}"


def _one_line(text: str) -> str:
    return "".join(mark if mark.isprintable() else " " for mark in text)
