"""Formats that are training conversations: LLaVA, Qwen-VL, LLaMA-Factory and ms-swift."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from scenebench.core.files import write_json
from scenebench.core.questions import exchange
from scenebench.export.bundle import Bundle, CardNotes, ExportItem, Turn
from scenebench.io.documents import write_json_lines

_MEDIA_MARK = re.compile(r"<(video|image|audio)>")

# The most that LLaMA-Factory's default limits allow, at Qwen-VL's 28 pixels a token: pictures of
# 768x768, and videos of 64 pairs of 256x256 frames. Each also has marks, and a pair has its time.
_PICTURE_TOKENS = 768**2 // 28**2 + 4
_VIDEO_TOKENS = 64 * (256**2 // 28**2 + 12)
_TEMPLATE_TOKENS = 128

_TAGS = {
    "role_tag": "role",
    "content_tag": "content",
    "user_tag": "user",
    "assistant_tag": "assistant",
}
_RECIPE = """stage: sft
do_train: true
finetuning_type: lora
dataset_dir: .
dataset: {first}
cutoff_len: {cutoff}  # enough for the longest row; the default of 2048 cuts into the pictures
per_device_train_batch_size: 1
output_dir: ../tuned
"""
_LLAMA_FACTORY_USAGE = """From this folder, with the model's TEMPLATE, such as `qwen3_vl_nothink`:

```sh
pip install llamafactory
llamafactory-cli train sft.yaml model_name_or_path=MODEL template=TEMPLATE
```

`dataset_info.json` registers {names}. A recipe of your own needs `cutoff_len: {cutoff}`."""
_SWIFT_USAGE = """From this folder, because ms-swift opens media paths as they are:

```sh
pip install ms-swift qwen-vl-utils decord
swift sft --model MODEL --use_hf true --dataset {split}.jsonl --output_dir ../tuned
```"""


def conversation(item: ExportItem) -> tuple[Turn, ...]:
    """Return an episode's turns, or else a question after its pictures, and the reply."""
    asked, reply = exchange(item.question)
    return item.turns or (
        Turn("user", (*[None] * len(item.images), asked)),
        Turn("assistant", (reply,)),
    )


def scene_fields(item: ExportItem) -> dict[str, Any]:
    """Return a row's geometry files, and the ids of its objects among their boxes."""
    if item.geometry is None:
        return {}
    # Not "objects", which ms-swift takes for grounding boxes, and then drops the row.
    return {"geometry": item.geometry, "object_ids": item.question.objects}


def _marked(turn: Turn, after_mark: str = "") -> str:
    """Return a turn with one mark for each picture, and no other. Trainers count the marks."""
    parts = [*filter(None, [turn.result]), *turn.parts]
    texts = (
        f"<image>{after_mark}" if p is None else _MEDIA_MARK.sub(r"[\1]", p) + "\n" for p in parts
    )
    return "".join(texts).removesuffix("\n")


def write_llava(bundle: Bundle) -> CardNotes:
    write_conversations(bundle, video_mark="<image>")
    return CardNotes(
        "Give LLaVA's training script a split's JSON file as `--data_path`, and this folder as "
        "`--video_folder` and `--image_folder`."
    )


def write_conversations(bundle: Bundle, video_mark: str) -> None:
    for split, items in bundle.splits().items():
        rows = [_llava_row(item, video_mark) for item in items]
        write_json(bundle.folder / f"{split}.json", rows, indent=1)


def _llava_row(item: ExportItem, video_mark: str) -> dict[str, Any]:
    asked, reply = (_marked(turn, "\n") for turn in conversation(item))
    row: dict[str, Any] = {"id": item.question.id}
    if item.video:
        row["video"], asked = item.video, f"{video_mark}\n{asked}"
    if item.images:
        # LLaVA tiles a picture only if it is given alone, and Qwen-VL wants a list even of one.
        is_alone = len(item.images) == 1 and video_mark == "<image>"
        row["image"] = item.images[0] if is_alone else item.images
    turns = [{"from": "human", "value": asked}, {"from": "gpt", "value": reply}]
    return row | {"conversations": turns} | scene_fields(item)


def write_qwen_vl(bundle: Bundle) -> CardNotes:
    write_conversations(bundle, video_mark="<video>")
    return CardNotes(
        "Register a split's JSON file as `annotation_path`, with this folder as `data_path`."
    )


def write_llama_factory(bundle: Bundle) -> CardNotes:
    registry = {}
    for split, items in bundle.splits().items():
        rows = _rows(items, [list(_sharegpt_turns(item)) for item in items])
        write_json(bundle.folder / f"{split}.json", rows, indent=1)
        read = rows[0].keys() & {"messages", "videos", "images", "tools"}
        registry["scenebench" if split == "train" else f"scenebench_{split}"] = {
            "file_name": f"{split}.json",
            "formatting": "sharegpt",
            "columns": {name: name for name in sorted(read)},
            "tags": _TAGS | {"observation_tag": "observation", "function_tag": "function_call"},
        }
    write_json(bundle.folder / "dataset_info.json", registry)
    names = ", ".join(f"`{name}` ({entry['file_name']})" for name, entry in registry.items())
    recipe = _RECIPE.format(first=next(iter(registry)), cutoff=_cutoff(bundle))
    (bundle.folder / "sft.yaml").write_text(recipe, "utf-8")
    return CardNotes(_LLAMA_FACTORY_USAGE.format(names=names, cutoff=_cutoff(bundle)))


def _sharegpt_turns(item: ExportItem) -> Iterator[tuple[str, str]]:
    for turn in conversation(item):
        if turn.call:
            yield (
                "function_call",
                f"{_marked(turn)}\n<tool_call>{json.dumps(turn.call)}</tool_call>".lstrip(),
            )
        else:
            yield turn.role if turn.result is None else "observation", _marked(turn)


def write_ms_swift(bundle: Bundle) -> CardNotes:
    for split, items in (splits := bundle.splits()).items():
        rows = _rows(items, [list(_swift_turns(item)) for item in items])
        write_json_lines(bundle.folder / f"{split}.jsonl", rows)
    return CardNotes(_SWIFT_USAGE.format(split=next(iter(splits))))


def _swift_turns(item: ExportItem) -> Iterator[tuple[str, str]]:
    for turn in conversation(item):
        if (text := _marked(turn)) or not turn.call:
            yield turn.role if turn.result is None else "tool_response", text
        if turn.call:
            yield "tool_call", json.dumps(turn.call)


def _rows(items: list[ExportItem], turns: list[list[tuple[str, str]]]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {
            "id": item.question.id,
            "messages": [
                {"role": role, "content": "<video>" * bool(item.video and not index) + text}
                for index, (role, text) in enumerate(own)
            ],
            "videos": [item.video] if item.video else [],
            "images": item.images,
            "tools": json.dumps([{"type": "function", "function": t} for t in item.tools])
            if item.tools
            else "",
            **scene_fields(item),
        }
        for item, own in zip(items, turns, strict=True)
    ]
    # A column of empty lists has no type, and cannot be joined with another data set's.
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    return [{name: row[name] for name in columns} for row in rows]


def _cutoff(bundle: Bundle) -> int:
    return 1024 * math.ceil(max(map(_most_tokens, bundle.items)) / 1024)


def _most_tokens(item: ExportItem) -> int:
    """Return an upper bound on a row's tokens. No token is shorter than a byte."""
    turns = conversation(item)
    words = [json.dumps(item.tools), *(f"{_marked(turn)}{turn.call}" for turn in turns)]
    text = len("".join(words).encode()) + _TEMPLATE_TOKENS * len(turns)
    return text + _PICTURE_TOKENS * len(item.images) + _VIDEO_TOKENS * bool(item.video)
