"""Tables for VLMEvalKit's custom data sets, which take pictures but no video."""

import csv
import json
import re
from collections import defaultdict
from pathlib import Path
from string import ascii_uppercase

from scenebench.export.bundle import Bundle, CardNotes, Item
from scenebench.records.wording import answer_text, prompt

# pandas would read these as missing, and a spreadsheet would run those as formulas.
_MISREAD = re.compile(r"(?:none|null|nan?|n/a|#n/?a)$|[=+@]|-(?![\d.]+$)", re.IGNORECASE)
_USAGE = """From this folder, because VLMEvalKit opens picture paths as they are:

```sh
LMUData=. python PATH_TO_VLMEVALKIT/run.py --data {names} --model MODEL
```

VLMEvalKit marks the choice tables itself, and only collects replies to the open ones. To mark \
those, save its predictions as CSV with the columns `id` and `reply`, and give that to \
`scenebench score` with the original question file."""


def write(bundle: Bundle) -> CardNotes:
    tables = defaultdict(list)
    for split, items in bundle.splits().items():
        for item in items:
            # It tells the kind of a table by its columns, so each kind needs its own.
            form = "choice" if len(item.question.options) > 1 else "open"
            tables[f"scenebench_{split}_{form}{'' if item.images else '_text'}"].append(item)
    for name, items in tables.items():
        _write_table(bundle.folder / f"{name}.tsv", [_row(*pair) for pair in enumerate(items)])
    return CardNotes(_USAGE.format(names=" ".join(tables)))


def _row(index: int, item: Item) -> dict[str, str]:
    question = item.question
    is_choice = len(question.options) > 1
    row = {
        "index": str(index),
        "id": question.id,
        "question": question.question if is_choice else prompt(question.task()),
        "answer": answer_text(question),
        "category": question.type or question.kind,
    }
    # Not embedded: it would hold a copy of a video's frames in memory for every question.
    if item.images:
        row["image_path"] = json.dumps(item.images)
    return row | dict(zip(ascii_uppercase, question.options, strict=False))


def _write_table(path: Path, rows: list[dict[str, str]]) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow({k: f" {v}" if _MISREAD.match(v) else v for k, v in row.items()})
