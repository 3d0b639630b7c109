"""Samples and a task for inspect_ai."""

from typing import Any

from scenebench.errors import SceneBenchError
from scenebench.export.bundle import Bundle, CardNotes, Item
from scenebench.export.shipped.marking import record_of
from scenebench.export.vendoring import REQUIREMENTS, ship_module
from scenebench.formats.rows import write_json_lines
from scenebench.records.wording import answer_text, prompt

_USAGE = f"""From this folder:

```sh
pip install inspect_ai {REQUIREMENTS}
inspect eval task.py --model MODEL  # every question; add -T split=test for one split
```

Replies are marked by a copy of SceneBench's own scoring code. Most providers take no video: \
for those, export with `--frames`."""


def write(bundle: Bundle) -> CardNotes:
    write_json_lines(bundle.folder / "samples.jsonl", map(_sample, bundle.items))
    ship_module("scenebench.export.shipped.inspect_task", bundle.folder / "task.py")
    return CardNotes(_USAGE)


def _sample(item: Item) -> dict[str, Any]:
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
    content.append({"type": "text", "text": prompt(question.task())})
    return {
        "id": question.id,
        "input": [{"role": "user", "content": content}],
        **({"choices": question.options} if question.options else {}),
        "target": answer_text(question),
        "metadata": {
            "split": item.split,
            "scene": question.scene,
            "question_type": question.type,
            "record": record_of(question),
        },
    }
