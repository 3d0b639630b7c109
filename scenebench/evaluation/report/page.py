"""The one HTML file. It loads nothing from a network, and runs no script but its own."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from scenebench.evaluation.report.plots import COLOURS, Plot
from scenebench.evaluation.report.scored_runs import ScoredRuns, flat_settings
from scenebench.evaluation.report.tables import Section, Table


def page(
    scored: ScoredRuns,
    sections: Sequence[Section],
    plots: Mapping[str, Plot],
    notes: Sequence[str],
    episodes: Mapping[str, Any],
) -> str:
    template, style, script = (
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".html", ".css", ".js")
    )
    colours = {entry.label: COLOURS[n % len(COLOURS)] for n, entry in enumerate(scored.runs)}
    data = json.dumps({**episodes, "colours": COLOURS}, ensure_ascii=False, separators=(",", ":"))
    counts = {"question": len(scored.questions), "run": len(scored.runs)}
    return Template(template).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        summary=", ".join(f"{n:,} {thing}{'s' * (n != 1)}" for thing, n in counts.items()),
        links="".join(f'<a href="#s{n}">{escape(s.title)}</a>' for n, s in enumerate(sections)),
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
        sections="\n".join(
            f'<section id="s{n}"><h2>{escape(section.title)}</h2><p>{escape(section.text)}</p>'
            + "".join(part for table in section.tables for part in _table(table, plots, colours))
            + "</section>"
            for n, section in enumerate(sections)
        ),
        settings="".join(_settings(scored)),
        data=data.replace("<", "\\u003c"),
    )


def _table(table: Table, plots: Mapping[str, Plot], colours: Mapping[str, str]) -> Iterator[str]:
    yield f'<h3>{escape(table.title)}</h3><div class="wide"><table><thead><tr><th>Run</th>'
    yield from (f"<th>{escape(column.title)}</th>" for column in table.columns)
    yield "</tr></thead><tbody>"
    for row, texts in table.texts():
        dot = f'<i style="background:{colours[row.label]}"></i>' if row.label in colours else ""
        yield f'<tr class="{"baseline" * row.is_baseline}"><th>{dot}{escape(row.label)}</th>'
        for value, spread, leads in texts:
            below = spread.replace(" n=", "<br>n=")
            yield f"<td>{f'<b>{value}</b>' if leads else value}<small>{below}</small></td>"
        yield "</tr>"
    yield "</tbody></table></div>"
    if table.title in plots:
        yield f'<figure role="img" aria-label="{escape(table.title)}">'
        yield f"{plots[table.title].svg}</figure>"


def _settings(scored: ScoredRuns) -> Iterator[str]:
    for entry in scored.runs:
        assert entry.run is not None and entry.scores is not None
        run = {"agent": entry.run.agent, "model": entry.run.model, **entry.run.settings}
        yield f"<details><summary>{escape(entry.label)}</summary><dl>"
        for name, value in flat_settings(run | {"scoring": entry.scores.method}).items():
            yield f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>"
        yield "</dl></details>"
