"""Formats for TRL: conversations for its SFT, and prompts with a reward function for its GRPO."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from scenebench.export.bundle import Bundle, CardNotes, ExportItem, Turn
from scenebench.export.conversations import conversation, scene_fields
from scenebench.export.harnesses import REQUIREMENTS, ship_module
from scenebench.export.shipped.scoring import record_of
from scenebench.export.tables import dataset_config

_TEXT = {"dtype": "string", "_type": "Value"}
# Each column's type in Arrow, and for `datasets`, which then decodes the JSON and the pictures.
_TURNS = pa.list_(pa.json_()), {"feature": {"_type": "Json"}, "_type": "List"}
_TEXTS = pa.list_(pa.string()), {"feature": _TEXT, "_type": "List"}
_COLUMNS = {
    **dict.fromkeys(("prompt", "completion", "messages"), _TURNS),
    **dict.fromkeys(("id", "record", "tools"), (pa.string(), _TEXT)),
    **dict.fromkeys(("geometry", "object_ids"), _TEXTS),
    "images": (
        pa.list_(pa.struct({"bytes": pa.binary(), "path": pa.string()})),
        {"feature": {"_type": "Image"}, "_type": "List"},
    ),
}
_USAGE = """From this folder, because TRL opens picture paths as they are:

```sh
pip install 'trl[vlm]'{requirements}
trl {command} --model_name_or_path MODEL --dataset_name "$PWD" --dataset_train_split {split} \\
    {flags} --output_dir ../tuned
```

TRL takes no video, so frames are pictures here."""


def write_trl(bundle: Bundle) -> CardNotes:
    has_episodes = bool(bundle.items[0].turns)
    flags = "--max_length None" + " --assistant_only_loss" * has_episodes
    return _write(bundle, _episode_row if has_episodes else _sft_row, "sft", flags)


def write_grpo(bundle: Bundle) -> CardNotes:
    ship_module("scenebench.export.shipped.reward", bundle.folder / "reward.py")
    return _write(bundle, _grpo_row, "grpo", "--reward_funcs reward.answer_reward")


def _write(
    bundle: Bundle, row_of: Callable[[ExportItem], dict[str, Any]], command: str, flags: str
) -> CardNotes:
    (bundle.folder / "data").mkdir()
    has_images, files = any(item.images for item in bundle.items), list[dict[str, str]]()
    for split, items in bundle.splits().items():
        rows = [
            {"id": item.question.id, **row_of(item), **scene_fields(item)}
            | ({"images": [{"path": name} for name in item.images]} if has_images else {})
            for item in items
        ]
        columns = {name: _column([row[name] for row in rows], name) for name in rows[0]}
        features = {name: _COLUMNS[name][1] for name in columns}
        table = pa.table(
            columns, metadata={"huggingface": json.dumps({"info": {"features": features}})}
        )
        files.append({"split": split, "path": f"data/{split}-00000-of-00001.parquet"})
        pq.write_table(table, bundle.folder / files[-1]["path"])
    requirements = f" {REQUIREMENTS}" * (command == "grpo")
    usage = _USAGE.format(
        requirements=requirements, command=command, split=files[0]["split"], flags=flags
    )
    return CardNotes(usage, dataset_config(bundle.folder, files))


def _column(values: list[Any], name: str) -> pa.Array:
    if _COLUMNS[name] is not _TURNS:
        return pa.array(values, _COLUMNS[name][0])
    texts = [[json.dumps(turn, ensure_ascii=False) for turn in turns] for turns in values]
    return pa.array(texts, _TEXTS[0]).cast(_TURNS[0])


def _sft_row(item: ExportItem) -> dict[str, Any]:
    asked, reply = (list(_messages(turn, bool(item.images))) for turn in conversation(item))
    return {"prompt": asked, "completion": reply}


def _grpo_row(item: ExportItem) -> dict[str, Any]:
    return {"prompt": _sft_row(item)["prompt"], "record": record_of(item.question)}


def _episode_row(item: ExportItem) -> dict[str, Any]:
    return {
        "messages": [
            message for turn in item.turns for message in _messages(turn, bool(item.images))
        ],
        "tools": json.dumps([{"type": "function", "function": tool} for tool in item.tools]),
    }


def _messages(turn: Turn, has_images: bool) -> Iterator[dict[str, Any]]:
    if turn.result is not None:
        yield {"role": "tool", "content": turn.result}
    parts = [{"type": "image"} if p is None else {"type": "text", "text": p} for p in turn.parts]
    content = parts if has_images else "\n".join(filter(None, turn.parts))
    calls = {"tool_calls": [{"type": "function", "function": turn.call}]} if turn.call else {}
    yield {"role": turn.role, "content": content, **calls}
