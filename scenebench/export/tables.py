"""Formats that are tables: CSV, Parquet for Hugging Face datasets, and VLMEvalKit's TSV."""

import csv
import json
import re
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from scenebench.core.digests import file_digest, json_digest
from scenebench.core.questions import Question
from scenebench.export.bundle import Bundle, CardNotes, ExportItem
from scenebench.io.provenance import MADE_FROM
from scenebench.io.questions import write_questions_csv
from scenebench.io.verdicts import is_verified
from scenebench.scoring.metrics import region_of

_TEXT, _TEXTS = pa.string(), pa.list_(pa.string())
_AS_THEY_ARE = {
    **dict.fromkeys(("id", "scene", "dataset", "family", "type", "kind", "question"), _TEXT),
    **dict.fromkeys(("options", "objects"), _TEXTS),
    **dict.fromkeys(("unit", "attribute_kind", "source", "difficulty", "pair"), _TEXT),
    "depth": pa.int32(),
    "frame_budgets": pa.list_(pa.int32()),
    "needs_review": pa.bool_(),
}
_SCHEMA = pa.schema(
    {
        **_AS_THEY_ARE,
        **dict.fromkeys(("prompt", "answer", "video"), _TEXT),
        **dict.fromkeys(("references", "images"), _TEXTS),
        "region": pa.list_(pa.float64()),
        "verified": pa.bool_(),
        "reasoning": pa.list_(pa.struct({"step": _TEXT, "text": _TEXT, "nodes": _TEXTS})),
        "evidence": pa.list_(pa.struct({"object": _TEXT, "frames": pa.list_(pa.int32())})),
    }
)
_HF_USAGE = """```python
from datasets import load_dataset

questions = load_dataset("THIS_FOLDER")
```

`prompt` is the question as a model is asked it, and `answer` the key as text. `references` \
holds every accepted answer to a text question. `video` and `images` are paths in this folder."""

# pandas would read these as missing, and a spreadsheet would run those as formulas.
_MISREAD = re.compile(r"(?:none|null|nan?|n/a|#n/?a)$|[=+@]|-(?![\d.]+$)", re.IGNORECASE)
_VLMEVALKIT_USAGE = """From this folder, because VLMEvalKit opens picture paths as they are:

```sh
LMUData=. python PATH_TO_VLMEVALKIT/run.py --data {names} --model MODEL
```

VLMEvalKit marks the choice tables itself, and only collects replies to the `openended` ones. \
To mark those, save its predictions as CSV with the columns `id` and `reply`, and give that \
to `scenebench score` with the original question file."""


def write_csv(bundle: Bundle) -> CardNotes:
    questions = (_moved(item, bundle.folder) for item in bundle.items)
    write_questions_csv(bundle.folder / "questions.csv", questions)
    return CardNotes(
        "Open `questions.csv` in a spreadsheet, or give it to `scenebench eval` or `score`. A "
        "text that would run as a formula has an apostrophe before it, which SceneBench removes."
    )


def _moved(item: ExportItem, folder: Path) -> Question:
    frames = list(item.images)
    images = tuple(folder / frames.pop() for _ in item.question.images)[::-1]
    image = folder / frames.pop() if item.question.image else None
    extra = {**item.question.extra, "split": item.split} | ({"frames": frames} if frames else {})
    extra.pop(MADE_FROM, None)  # its media are copies, or are still to be rendered
    video = folder / item.video if item.video else None
    return replace(item.question, tour=None, video=video, image=image, images=images, extra=extra)


def write_hf(bundle: Bundle) -> CardNotes:
    (bundle.folder / "data").mkdir()
    files: list[dict[str, str]] = []
    for split, items in bundle.splits().items():
        name = f"data/{split}-00000-of-00001.parquet"
        table = pa.Table.from_pylist([_hf_row(item) for item in items], _SCHEMA)
        if items[0].geometry is not None:
            table = table.append_column("geometry", pa.array([i.geometry for i in items], _TEXTS))
        pq.write_table(table, bundle.folder / name)
        files.append({"split": split, "path": name})
    return CardNotes(_HF_USAGE, dataset_config(bundle.folder, files))


def dataset_config(folder: Path, files: list[dict[str, str]]) -> dict[str, Any]:
    """Return a card's front matter for `datasets`.

    It caches a folder by its name and this alone, so without the digest it would go on giving an
    earlier export's rows.
    """
    digest = json_digest([file_digest(folder / file["path"]) for file in files])
    config = {"config_name": "default", "data_files": files, "description": f"Digest {digest}"}
    return {"configs": [config]}


def _hf_row(item: ExportItem) -> dict[str, Any]:
    question = item.question
    keys = question.answer if isinstance(question.answer, tuple) else (question.answer,)
    return {name: getattr(question, name) for name in _AS_THEY_ARE} | {
        "prompt": item.prompt,
        "answer": item.answer,
        "video": item.video,
        "references": keys if question.kind == "text" else (),
        "images": item.images,
        "region": region_of(question),
        "verified": is_verified(question),
        "reasoning": [asdict(step) for step in question.reasoning],
        "evidence": [{"object": id, "frames": seen} for id, seen in question.evidence.items()],
    }


def write_vlmevalkit(bundle: Bundle) -> CardNotes:
    tables = defaultdict(list)
    for split, items in bundle.splits().items():
        for item in items:
            # It tells the kind of a table by its columns, so each kind needs its own.
            form = "choice" if len(item.question.options) > 1 else "openended"
            tables[f"scenebench_{split}_{form}{'' if item.images else '_text'}"].append(item)
    for name, items in tables.items():
        _write_table(
            bundle.folder / f"{name}.tsv", [_vlmevalkit_row(*pair) for pair in enumerate(items)]
        )
    return CardNotes(_VLMEVALKIT_USAGE.format(names=" ".join(tables)))


def _vlmevalkit_row(index: int, item: ExportItem) -> dict[str, str]:
    question = item.question
    is_choice = len(question.options) > 1
    row = {
        "index": str(index),
        "id": question.id,
        "question": question.question if is_choice else item.prompt,
        "answer": item.answer,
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
