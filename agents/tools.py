"""Tools, declared once: a function's signature and docstring say all that a model is told.

Text actions, native tool calls, the MCP server and the environments all go through a `Toolbox`.
"""

import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, get_args, get_origin

from scenebench.core.replies import boxed, unboxed, visible
from scenebench.models.interface import Schema, Tool, ToolCall, object_schema, read_object

Number = TypeVar("Number", int, float)

ANSWER = Tool(
    "answer",
    "Give your final answer, which ends the episode.",
    object_schema(text={"type": "string"}),
)

_LABELLED = re.compile(r"(?:^|(?<=[.!?] ))[\W\d_]{0,8}(?:next )?action[*_ ]*:\s*(.+)", re.I | re.M)
_WORD = re.compile(r'"([^"]+)"|(?:\w+=)?([^\s,()\[\]<>:*`"]+)')
_NUMBER = re.compile(r"([-+]?(?:\d{1,9}\.?\d*|\.\d+))(m|x|°|deg)?")
_FILLER = {"to", "by", "the", "frame", "m", "metre", "metres", "meter", "meters", "deg", "degrees"}
_SPELLINGS = {"back": "backward", "backwards": "backward", "forwards": "forward"}
_JSON_TYPES = {int: "integer", float: "number"}
_LONGEST_ACTION = 200


class ActionError(Exception):
    """A correction for the model."""


def within(name: str, value: Number, low: float, high: float) -> Number:
    if not low <= value <= high:
        raise ActionError(f"{name} must be from {low:g} to {high:g}.")
    return value


class Toolbox:
    """Functions by name. Their parameters are numbers, words, or a `Literal` of words."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        self.functions = functions
        self._kinds = functools.cache(lambda name: _kinds(functions[name]))

    @functools.cached_property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(
            Tool(
                name,
                " ".join((inspect.getdoc(function) or name).split()),
                object_schema(**{key: _schema(kind) for key, kind in self._kinds(name).items()}),
            )
            for name, function in self.functions.items()
        )

    def listing(self) -> str:
        """Return a line about each tool, for a model that writes its actions as text."""
        return "\n".join(f"{self._usage(tool.name)}: {tool.description}" for tool in self.tools)

    def use(self, action: str | ToolCall) -> Any:
        """Carry out a line such as "move left 1", or a call. Raises ActionError."""
        if (name := verb_of(action)) not in self.functions:
            if isinstance(action, ToolCall):
                raise ActionError(f"Call one of {', '.join([*self.functions, ANSWER.name])}.")
            usages = "; ".join([*map(self._usage, self.functions), ANSWER.name])
            raise ActionError(f'End your reply with a line of "Action:" and one of: {usages}.')
        kinds = self._kinds(name)
        try:
            words = _arguments(action, list(kinds))
            values = [_value(*pair) for pair in zip(words, kinds.values(), strict=True)]
        except ValueError:
            if isinstance(action, str):
                raise ActionError(f'Write it as "Action: {self._usage(name)}".') from None
            wanted = (f"{key} ({_described(kind)})" for key, kind in kinds.items())
            raise ActionError(f"{name} takes {', '.join(wanted) or 'no arguments'}.") from None
        return self.functions[name](*values)

    def _usage(self, name: str) -> str:
        kinds = self._kinds(name).items()
        return " ".join([name, *("|".join(map(str, get_args(k))) or n.upper() for n, k in kinds)])


def read_actions(reply: str) -> Sequence[str | ToolCall]:
    """Return the different lines that are labelled as actions; or else the last box or line.

    A verb inside a sentence never counts, so "I cannot answer yet" does not stop an episode. A
    call that a server has left in the text, as JSON, is read as that call.
    """
    text = visible(reply)
    if '"arguments"' in text and (call := read_object(text)) and "name" in call:
        return [ToolCall.of(str(call["name"]), call.get("arguments"))]
    candidates = boxed(text) or text.splitlines()
    lines = _LABELLED.findall(unboxed(text)) or _LABELLED.findall("\n".join(candidates))
    lines = lines or [one for one in candidates if _words(one)][-1:]
    return list(dict.fromkeys(line.strip("*` \r\n") for line in lines)) or [""]


def verb_of(action: str | ToolCall) -> str:
    return action.name if isinstance(action, ToolCall) else next(iter(_words(action)), "")


def as_line(action: str | ToolCall) -> str:
    """Return an action as text, as runs record it."""
    if isinstance(action, ToolCall):
        action = " ".join([action.name, *map(_word, action.fields.values())])
    return action[:_LONGEST_ACTION]


def answer_in(action: str | ToolCall) -> str:
    """Return what an `answer` action gives as the answer, if anything."""
    if isinstance(action, ToolCall):
        fields = action.fields
        return _word(fields.get("text", next(iter(fields.values()), ""))).strip()
    return re.split(r"answer[\s*:]*", action, maxsplit=1, flags=re.I)[-1].strip()


def _kinds(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function, eval_str=True).parameters
    return {name: parameter.annotation for name, parameter in parameters.items() if name != "self"}


def _schema(kind: Any) -> Schema:
    if get_origin(kind) is Literal:
        return {"type": "string", "enum": list(map(str, get_args(kind)))}
    return {"type": _JSON_TYPES.get(kind, "string")}


def _described(kind: Any) -> str:
    schema = _schema(kind)
    return " or ".join(schema.get("enum", [schema["type"]]))


def _arguments(action: str | ToolCall, names: Sequence[str]) -> list[str]:
    if isinstance(action, str):
        words = _words(action)[1:]
        return [w for w in words if w not in _FILLER] if len(words) > len(names) else words
    if (fields := action.fields).keys() != set(names) or None in fields.values():
        raise ValueError(action)
    return [_word(fields[name]).strip().lower()[:_LONGEST_ACTION] for name in names]


def _words(line: str) -> list[str]:
    line = line[:_LONGEST_ACTION].lower().replace("\N{MINUS SIGN}", "-").strip(" .!\"'")
    line = re.sub(r"^go to\b", "goto", re.sub(r"^[#* ]*final (?=answer)", "", line))
    words = ((quoted or bare).rstrip(".").strip("'") for quoted, bare in _WORD.findall(line))
    return [word for word in words if word]


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:f}".rstrip("0").removesuffix(".")
    return "" if value is None else str(value)


def _value(word: str, kind: Any) -> Any:
    if get_origin(kind) is Literal:
        choices, spelt = get_args(kind), [str(choice).lower() for choice in get_args(kind)]
        return choices[spelt.index(word if word in spelt else _SPELLINGS.get(word, word))]
    if kind not in (int, float):
        return word
    if not (number := _NUMBER.fullmatch(word)):
        raise ValueError(word)
    return kind(number[1])
