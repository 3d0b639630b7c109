"""The functions that this folder's lmms-eval tasks name."""

import json
import math
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import Image

FOLDER = Path(__file__).resolve().parent
if str(FOLDER) not in sys.path:
    sys.path.append(str(FOLDER))

from scenebench.export.shipped.scoring import metrics_of  # noqa: E402

_metrics = lru_cache(maxsize=1)(metrics_of)


def to_visual(doc: dict[str, Any]) -> list[Any]:
    video = [str(FOLDER / doc["video"])] if doc["video"] else []
    images = [Image.open(FOLDER / name).convert("RGB") for name in doc["images"].split()]
    return [*video, *images]


def to_text(doc: dict[str, Any], lmms_eval_specific_kwargs: dict[str, str] | None = None) -> str:
    extra = lmms_eval_specific_kwargs or {}
    return f"{extra.get('pre_prompt', '')}{doc['question']}{extra.get('post_prompt', '')}"


def keep_reply(doc: dict[str, Any], replies: Sequence[str]) -> dict[str, dict[str, str]]:
    """Keep a reply to be scored with the rest at the end: F1, BLEU and CIDEr are not means."""
    return {name: {"record": doc["record"], "reply": replies[0]} for name in _metric_names()}


@lru_cache(maxsize=1)
def _metric_names() -> list[str]:
    return json.loads((FOLDER / "metrics.json").read_text("utf-8"))


def __getattr__(name: str) -> Callable[[Sequence[dict[str, str]]], float]:
    """Return `total_N`, the function that totals the Nth metric of metrics.json."""
    if not name.startswith("total_"):
        raise AttributeError(name)
    metric = _metric_names()[int(name.removeprefix("total_"))]

    def total(kept: Sequence[dict[str, str]]) -> float:
        answers = tuple((entry["record"], entry["reply"], "ok") for entry in kept)
        return _metrics(answers).get(metric, math.nan)

    return total
