"""Tasks and data for lmms-eval."""

import json
from collections.abc import Sequence

from scenebench.export.bundle import Bundle, CardNotes, Item
from scenebench.export.shipped.marking import metrics_of, record_of
from scenebench.export.vendoring import REQUIREMENTS, ship_module
from scenebench.formats.rows import write_json_lines
from scenebench.records.wording import answer_text, prompt
from scenebench.storage import write_json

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
_USAGE = """```sh
pip install lmms-eval {requirements}
python -m lmms_eval --include_path THIS_FOLDER --tasks scenebench --model MODEL
```

`scenebench` is every question, and {tasks} one split. Replies are marked by a copy of \
SceneBench's own scoring code."""


def write(bundle: Bundle) -> CardNotes:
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
    return CardNotes(_USAGE.format(requirements=REQUIREMENTS, tasks=listed))


def _row(item: Item) -> dict[str, str]:
    """Texts only: `datasets` guesses a column's type from its first rows, nulls and all."""
    question = item.question
    return {
        "id": question.id,
        "dataset": question.dataset or "",
        "scene_name": question.scene or "",
        "question_type": question.type or "",
        "question": prompt(question.task()),
        "ground_truth": answer_text(question),
        "video": item.video or "",
        "images": " ".join(item.images),
        "record": record_of(question),
    }


def _metric_names(items: Sequence[Item]) -> list[str]:
    """Found by marking one question of each sort."""
    questions = (item.question for item in items)
    sorts = {(q.kind, q.unit, q.dataset, q.family, q.type): q for q in questions}
    return list(metrics_of([(record_of(q), answer_text(q), "ok") for q in sorts.values()], "stems"))
