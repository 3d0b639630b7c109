"""What the page is told when a request is refused, in words for whoever is using it."""

from pydantic import ValidationError

from scenebench.core.errors import SceneBenchError

_FIELDS = {
    "by": "Your name",
    "words": "The search",
    "reply": "The answer",
    "metres": "The true size",
    "box": "Each number of the box",
    "clean": "The number of clean items",
    "controls": "The number of controls",
    "scenes": "The number of scenes",
}
_DEMANDS = {
    "string_pattern_mismatch": "needs a letter or a digit",
    "string_too_long": "may have {max_length} characters at most",
    "greater_than": "must be above {gt:,g}",
    "greater_than_equal": "must be at least {ge:,g}",
    "less_than": "must be below {lt:,.0f}",
    "less_than_equal": "must be at most {le:,g}",
    "int_from_float": "must be a whole number",
    "missing": "is missing",
}


class Refusal(SceneBenchError):
    """Its message names no file and no key, so that a guest may read it."""


class EditConflict(Refusal):
    """Someone has changed what the page was showing. The page shows that, and keeps the input."""


def explain_request(error: ValidationError) -> str:
    fault = error.errors()[0]
    if not fault["loc"]:
        return "The request cannot be read. Reload the page."
    name = str(fault["loc"][0])
    demand = _DEMANDS.get(fault["type"], "cannot be read").format(**fault.get("ctx", {}))
    return f"{_FIELDS.get(name, f'The {name}')} {demand}."
