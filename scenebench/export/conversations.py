"""Formats that are training conversations: LLaVA, Qwen-VL and LLaMA-Factory."""

import math
import re
from typing import Any

from scenebench.core.files import write_json
from scenebench.core.questions import (
    exchange,
)
from scenebench.export.bundle import Bundle, CardNotes, ExportItem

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
_USAGE = """In a LLaMA-Factory recipe:

```yaml
dataset_dir: THIS_FOLDER
dataset: {first}
cutoff_len: {cutoff}  # enough for the longest row; the default of 2048 cuts into the pictures
```

`dataset_info.json` registers {names}."""


def marked_exchange(item: ExportItem, video_mark: str, after_mark: str) -> tuple[str, str]:
    """Return the prompt, with one media token a file, and the reply. Trainers count tokens."""
    asked, reply = (_MEDIA_MARK.sub(r"[\1]", text) for text in exchange(item.question))
    marks = [video_mark] * (item.video is not None) + ["<image>"] * len(item.images)
    return "".join(mark + after_mark for mark in marks) + asked, reply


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
    asked, reply = marked_exchange(item, video_mark, "\n")
    row: dict[str, Any] = {"id": item.question.id}
    if item.video:
        row["video"] = item.video
    if item.images:
        # LLaVA tiles a picture only if it is given alone, and Qwen-VL wants a list even of one.
        is_alone = len(item.images) == 1 and video_mark == "<image>"
        row["image"] = item.images[0] if is_alone else item.images
    turns = [{"from": "human", "value": asked}, {"from": "gpt", "value": reply}]
    return row | {"conversations": turns}


def write_qwen_vl(bundle: Bundle) -> CardNotes:
    write_conversations(bundle, video_mark="<video>")
    return CardNotes(
        "Register a split's JSON file as `annotation_path`, with this folder as `data_path`."
    )


def write_llama_factory(bundle: Bundle) -> CardNotes:
    registry = {}
    for split, items in bundle.splits().items():
        rows = [_sharegpt_row(item) for item in items]
        # A column of empty lists has no type, and cannot be joined with another data set's.
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        kept = [{name: row[name] for name in columns} for row in rows]
        write_json(bundle.folder / f"{split}.json", kept, indent=1)
        registry["scenebench" if split == "train" else f"scenebench_{split}"] = {
            "file_name": f"{split}.json",
            "formatting": "sharegpt",
            "columns": {name: name for name in columns if name != "id"},
            "tags": _TAGS,
        }
    write_json(bundle.folder / "dataset_info.json", registry)
    names = ", ".join(f"`{name}` ({entry['file_name']})" for name, entry in registry.items())
    cutoff = 1024 * math.ceil(max(map(_most_tokens, bundle.items)) / 1024)
    return CardNotes(_USAGE.format(first=next(iter(registry)), names=names, cutoff=cutoff))


def _most_tokens(item: ExportItem) -> int:
    """Return an upper bound on a row's tokens. No token is shorter than a byte."""
    text = len("".join(exchange(item.question)).encode()) + _TEMPLATE_TOKENS
    return text + _PICTURE_TOKENS * len(item.images) + _VIDEO_TOKENS * bool(item.video)


def _sharegpt_row(item: ExportItem) -> dict[str, Any]:
    asked, reply = marked_exchange(item, "<video>", "")
    return {
        "id": item.question.id,
        "messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}],
        "videos": [item.video] if item.video else [],
        "images": item.images,
    }
