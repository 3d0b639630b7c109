"""What a report is made of, whatever form it is written in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Style = Literal["percent", "points", "decimal", "precise", "whole"]
"""How a value is shown. `percent` and `points` (a signed difference) are multiplied by 100."""


@dataclass(frozen=True)
class Cell:
    value: float
    interval: tuple[float, float] | None = None  # 95%
    questions: int | None = None
    deviation: float | None = None  # over seeds


@dataclass(frozen=True)
class Column:
    title: str
    metric: str = ""
    style: Style = "percent"

    def number(self, value: float) -> str:
        if self.style in ("percent", "points"):
            return f"{round(100 * value, 1) + 0.0:{'+' if self.style == 'points' else ''}.1f}"
        return format(value, {"decimal": ".2f", "precise": ".4f", "whole": ",.0f"}[self.style])

    def spread(self, cell: Cell) -> str:
        if cell.deviation is not None:
            return f"± {self.number(cell.deviation)}"
        return f"[{', '.join(map(self.number, cell.interval))}]" if cell.interval else ""


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[Cell | None]
    is_baseline: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    plot: Literal["dots", "lines"] | None = None  # of its percent columns
    is_ranked: bool = True  # whether the highest value of a column is the best

    def texts(self) -> Iterator[tuple[Row, list[tuple[str, str, bool]]]]:
        """Each row, with every cell's value, its spread, and whether it leads the runs."""
        runs = [row for row in self.rows if not row.is_baseline]
        for row in self.rows:
            texts = []
            for index, (column, cell) in enumerate(zip(self.columns, row.cells, strict=True)):
                if cell is None:
                    texts.append(("\u2013", "", False))
                    continue
                rivals = [rival.value for run in runs if (rival := run.cells[index])]
                is_contest = self.is_ranked and not row.is_baseline and len(set(rivals)) > 1
                leads = is_contest and cell.value == max(rivals)
                texts.append((column.number(cell.value), column.spread(cell), leads))
            yield row, texts


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    tables: Sequence[Table]
