"""ShareGPT conversations, registered for LLaMA-Factory."""

from typing import Any

from scenebench.export.bundle import Bundle, CardNotes, Item
from scenebench.export.conversation import marked_exchange
from scenebench.storage import write_json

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
```

`dataset_info.json` registers {names}."""


def write(bundle: Bundle) -> CardNotes:
    registry = {}
    for split, items in bundle.splits().items():
        rows = [_row(item) for item in items]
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
    return CardNotes(_USAGE.format(first=next(iter(registry)), names=names))


def _row(item: Item) -> dict[str, Any]:
    asked, reply = marked_exchange(item, "<video>", "")
    return {
        "id": item.question.id,
        "messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}],
        "videos": [item.video] if item.video else [],
        "images": item.images,
    }
