"""Formats that are tasks for lmms-eval and inspect_ai.

Each holds a copy of this installation's scoring source under another name, so that it scores as
`scenebench score` does, in an environment without SceneBench.
"""

import importlib.util
import json
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import write_json
from scenebench.core.questions import answer_text
from scenebench.export.bundle import Bundle, CardNotes, ExportItem
from scenebench.export.shipped.scoring import metrics_of, record_of
from scenebench.io.documents import write_json_lines

PACKAGE = "scenebench_scoring"
REQUIREMENTS = "numpy scipy snowballstemmer"
_OUR_IMPORT = re.compile(r"^(\s*from )scenebench(\.[\w.]+)(?= import )", re.MULTILINE)

_TASK = """task: {name}
dataset_path: json
dataset_kwargs:
  data_files:
    test: [{files}]
test_split: test
output_type: generate_until
doc_to_visual: !function utils.to_visual
doc_to_text: !function utils.to_text
doc_to_target: ground_truth
process_results: !function utils.keep_reply
generation_kwargs:
  max_new_tokens: 256
  temperature: 0
  do_sample: false
  until: []
metadata:
  version: 1
metric_list:
"""
_METRIC = """  - metric: {name}
    aggregation: !function utils.total_{number}
    higher_is_better: true
"""
_LMMS_USAGE = """From this folder:

```sh
pip install lmms-eval {requirements}
python -m lmms_eval --include_path . --tasks scenebench --model MODEL
```

`scenebench` is every question, and {tasks} one split. Replies are scored by a copy of \
SceneBench's own scoring code."""

_INSPECT_USAGE = f"""From this folder:

```sh
pip install inspect_ai {REQUIREMENTS}
inspect eval task.py --model MODEL  # every question; add -T split=test for one split
```

Replies are scored by a copy of SceneBench's own scoring code. Most providers take no video: \
for those, export with `--frames`."""


def ship_module(module: str, target: Path) -> None:
    """Copy a module to `target`, and all that it imports from SceneBench to a package beside it."""
    waiting = [(module, target)]
    while waiting:
        name, path = waiting.pop()
        spec = importlib.util.find_spec(name)
        assert spec is not None and spec.origin is not None
        source = Path(spec.origin).read_text("utf-8")
        path.write_text(_OUR_IMPORT.sub(rf"\1{PACKAGE}\2", source), "utf-8")
        for _, tail in _OUR_IMPORT.findall(source):
            *packages, leaf = f"{PACKAGE}{tail}".split(".")
            folder = target.parent
            for package in packages:
                (folder := folder / package).mkdir(exist_ok=True)
                (folder / "__init__.py").touch()
            if not (copy := folder / f"{leaf}.py").exists():
                copy.touch()
                waiting.append((f"scenebench{tail}", copy))


def write_lmms_eval(bundle: Bundle) -> CardNotes:
    splits, names = bundle.splits(), _metric_names(bundle.items)
    for split, items in splits.items():
        write_json_lines(bundle.folder / f"{split}.jsonl", map(_row, items))
    tasks = {"scenebench": list(splits)} | {f"scenebench_{split}": [split] for split in splits}
    for name, parts in tasks.items():
        text = _TASK.format(name=name, files=", ".join(f"{split}.jsonl" for split in parts))
        applying = _metric_names([item for split in parts for item in splits[split]])
        text += "".join(
            _METRIC.format(name=json.dumps(metric), number=names.index(metric))
            for metric in applying
        )
        (bundle.folder / f"{name}.yaml").write_text(text, "utf-8")
    write_json(bundle.folder / "metrics.json", names)
    ship_module("scenebench.export.shipped.lmms_utils", bundle.folder / "utils.py")
    listed = " or ".join(f"`scenebench_{split}`" for split in splits)
    return CardNotes(_LMMS_USAGE.format(requirements=REQUIREMENTS, tasks=listed))


def _row(item: ExportItem) -> dict[str, str]:
    """Return a row of strings alone: `datasets` guesses a column's type from its first rows."""
    question = item.question
    return {
        "id": question.id,
        "dataset": question.dataset or "",
        "scene_name": question.scene or "",
        "question_type": question.type or "",
        "question": item.prompt,
        "ground_truth": item.answer,
        "video": item.video or "",
        "images": " ".join(item.images),
        "record": record_of(question),
    }


def _metric_names(items: Sequence[ExportItem]) -> list[str]:
    """Return the metrics that apply, found by scoring one question of each sort."""
    questions = (item.question for item in items)
    sorts = {(q.kind, q.unit, q.dataset, q.family, q.type): q for q in questions}
    texts = {item.question.answer: item.question for item in items if item.question.kind == "text"}
    tried = [*sorts.values(), *islice(texts.values(), 2)]  # CIDEr takes two different keys
    tried = [q for q in tried if not q.pair] + [i.question for i in items if i.question.pair]
    return list(metrics_of([(record_of(q), answer_text(q), "ok") for q in tried], "stems"))


def write_inspect(bundle: Bundle) -> CardNotes:
    write_json_lines(bundle.folder / "samples.jsonl", map(_sample, bundle.items))
    ship_module("scenebench.export.shipped.inspect_task", bundle.folder / "task.py")
    return CardNotes(_INSPECT_USAGE)


def _sample(item: ExportItem) -> dict[str, Any]:
    question = item.question
    content: list[dict[str, str]] = []
    if item.video:
        container = item.video.rpartition(".")[2]
        if container not in ("mp4", "mpeg", "mov"):
            raise SceneBenchError(
                f"{question.video}: inspect_ai takes no {container} video. Export with --frames."
            )
        content.append({"type": "video", "video": item.video, "format": container})
    content += [{"type": "image", "image": name} for name in item.images]
    content.append({"type": "text", "text": item.prompt})
    return {
        "id": question.id,
        "input": [{"role": "user", "content": content}],
        **({"choices": question.options} if question.options else {}),
        "target": item.answer,
        "metadata": {
            "split": item.split,
            "scene": question.scene,
            "question_type": question.type,
            "record": record_of(question),
        },
    }
