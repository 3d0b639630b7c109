"""Conversations for LLaVA-Video and LLaVA-NeXT, which mark a video as they mark an image."""

from typing import Any

from scenebench.export.bundle import Bundle, CardNotes, Item
from scenebench.export.conversation import marked_exchange
from scenebench.storage import write_json


def write(bundle: Bundle) -> CardNotes:
    write_conversations(bundle, video_mark="<image>")
    return CardNotes(
        "Give LLaVA's training script a split's JSON file as `--data_path`, and this folder as "
        "`--video_folder` and `--image_folder`."
    )


def write_conversations(bundle: Bundle, video_mark: str) -> None:
    for split, items in bundle.splits().items():
        rows = [_row(item, video_mark) for item in items]
        write_json(bundle.folder / f"{split}.json", rows, indent=1)


def _row(item: Item, video_mark: str) -> dict[str, Any]:
    asked, reply = marked_exchange(item, video_mark, "\n")
    row: dict[str, Any] = {"id": item.question.id}
    if item.video:
        row["video"] = item.video
    if item.images:
        row["image"] = item.images if len(item.images) > 1 else item.images[0]
    turns = [{"from": "human", "value": asked}, {"from": "gpt", "value": reply}]
    return row | {"conversations": turns}
