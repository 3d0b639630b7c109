"""Asking for JSON, and reading it out of a reply."""

import json
import re
from typing import Any

from scenebench.models.interface import Schema

_THINKING_ENDS = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINKING_STARTS = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_OBJECT_STARTS = re.compile(r'\{\s*["}]')
_MOST_TRIES = 200  # a model that loops can write thousands of opening braces
_DECODER = json.JSONDecoder(strict=False)


def object_schema(**properties: Schema) -> dict[str, Any]:
    """An object that has exactly these properties, in this order: the form all services take."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def without_thinking(text: str) -> str:
    """What follows the thinking. A chat template may have opened the tag, or it may not close."""
    return _THINKING_STARTS.split(_THINKING_ENDS.split(text)[-1])[0].strip()


def read_object(text: str) -> dict[str, Any] | None:
    """The last whole JSON object in a reply, past any thinking, prose or code fence.

    Some servers ignore a schema, so check the fields before using them.
    """
    text = without_thinking(text)
    found, position = None, 0
    for _ in range(_MOST_TRIES):
        start = _OBJECT_STARTS.search(text, position)
        if start is None:
            break
        try:
            found, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # Past the fault, so that a part of a broken object is not taken for the whole.
            position = max(error.pos, start.start() + 1)
        except (RecursionError, ValueError):
            break
    return found
