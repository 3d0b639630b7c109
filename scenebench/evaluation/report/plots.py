"""A table's plot, as SVG that follows the page's theme and as PDF for a paper."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scenebench.evaluation.report.tables import Table

# Okabe and Ito's colours, which stay apart for colour-blind readers; markers do so in print.
COLOURS = ("#0f7fc4", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c6bb1", "#a6a017")
_MARKERS = "osD^vPX"
_INK, _GREY = "#1b1f24", "#8a919b"
STYLE: Any = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "grid.color"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), _INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "text.parse_math"), False),
    "font.size": 8.5,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.alpha": 0.12,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "savefig.transparent": True,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3
}


class Plot(NamedTuple):
    svg: str
    pdf: bytes


def draw(table: Table, run_labels: Sequence[str]) -> Plot | None:
    """Plot a table. A run's place in `run_labels` gives it one colour and marker everywhere."""
    styles = [column.style for column in table.columns]
    shown = [
        n
        for n, style in enumerate(styles)
        if style == ("percent" if "percent" in styles else "decimal")
    ]
    if table.plot is None or len(shown) < 2:
        return None
    with (
        rc_context(STYLE | {"svg.hashsalt": table.title}),
        warnings.catch_warnings(action="ignore"),
    ):
        runs = sum(not row.is_baseline for row in table.rows)
        labels = [row.label[:110] for row in table.rows]
        abreast = 2 if max(map(len, labels)) <= 50 else 1
        legend = 0.19 * -(-len(labels) // abreast)
        height = 2.3 if table.plot == "lines" else 0.55 + len(shown) * (0.16 + 0.085 * runs)
        figure = Figure(figsize=(6.5, height + legend), layout="constrained")
        axes = figure.subplots()
        handles = _series(axes, table, shown, run_labels)
        _frame(axes, table, shown)
        figure.legend(handles, labels, loc="outside upper center", ncols=abreast, handletextpad=0.4)
        svg, pdf = io.StringIO(), io.BytesIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    markup = svg.getvalue()
    return Plot(markup[markup.index("<svg") :].replace(_INK, "currentColor"), pdf.getvalue())


def _series(axes: Axes, table: Table, shown: list[int], run_labels: Sequence[str]) -> list[Any]:
    factor = 100 if table.columns[shown[0]].style == "percent" else 1
    runs = [row.label for row in table.rows if not row.is_baseline]
    is_lines, handles = table.plot == "lines", []
    for number, row in enumerate(table.rows):
        cells = [row.cells[n] for n in shown]
        values = factor * np.array([cell.value if cell else np.nan for cell in cells])
        ends = factor * np.array([(c and c.interval) or (np.nan, np.nan) for c in cells])
        places = np.arange(len(shown), dtype=float)
        style: dict[str, Any] = {"linestyle": "-" if is_lines else "none", "linewidth": 1.1}
        if row.is_baseline:
            style |= {"color": _GREY, "marker": "|x"[number % 2], "markersize": (11, 5)[number % 2]}
            if is_lines:
                style |= {"linestyle": (":", "--")[number % 2], "marker": ""}
        else:
            # A row that is no single run takes a style that no run has.
            place = [*run_labels, *runs].index(row.label)
            style |= {"color": COLOURS[place % len(COLOURS)], "markersize": 4.2}
            style |= {"marker": _MARKERS[place % len(_MARKERS)], "zorder": 3}
            spread = 0.2 if is_lines else 0.72
            places += spread * ((runs.index(row.label) + 0.5) / len(runs) - 0.5)
            bars = axes.vlines if is_lines else axes.hlines
            bars(places, *ends.T, color=style["color"], linewidth=1.1, alpha=0.7)
        points = (places, values) if is_lines else (values, places)
        handles += axes.plot(*points, clip_on=False, **style)
    return handles


def _frame(axes: Axes, table: Table, shown: list[int]) -> None:
    first = table.columns[shown[0]]
    limits = (0, 100) if first.style == "percent" else (1, 5)
    name = {"score": "Accuracy or MRA (%)", "rouge_l": "ROUGE-L (%)", "judge": "Judge's mark"}
    is_uniform = len({table.columns[n].metric for n in shown}) == 1
    measure = name.get(first.metric if is_uniform else "", "Score (%)")
    titles = [_title(table, n) for n in shown]
    if table.plot == "lines":
        axes.set(ylim=limits, ylabel=measure, xlabel=table.title)
        axes.set_xticks(range(len(shown)), titles)
        axes.grid(axis="y")
        return
    axes.set(xlim=limits, xlabel=measure, ylim=(len(shown) - 0.5, -0.5))
    axes.set_yticks(range(len(shown)), titles)
    axes.tick_params(axis="y", length=0, pad=7)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    for place in range(0, len(shown), 2):
        axes.axhspan(place - 0.5, place + 0.5, color=_INK, alpha=0.04, linewidth=0)


def _title(table: Table, column: int) -> str:
    cells = (row.cells[column] for row in table.rows if not row.is_baseline)
    sizes = sorted({cell.questions for cell in cells if cell and cell.questions})
    size = " to ".join(f"{n:,}" for n in dict.fromkeys(sizes[:1] + sizes[-1:]))
    joint = "\n" if table.plot == "lines" else " "
    return table.columns[column].title[:44] + f"{joint}(n={size})" * bool(size)
