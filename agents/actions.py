"""Reading one action from a reply, and the loop that exploring agents share."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, get_args, get_origin

from scenebench.agents.episode import Episode, Part
from scenebench.core.replies import boxed, unboxed, visible

Actions = Mapping[str, Callable[..., Part | Sequence[Part]]]
"""By verb. A function's annotations say which words follow. It returns what to tell the model,
or else pictures to show it in place of the view."""

Number = TypeVar("Number", int, float)

_STOP = "answer"
_LABELLED = re.compile(r"(?:^|(?<=[.!?] ))[\W\d_]{0,8}(?:next )?action[*_ ]*:\s*(.+)", re.I | re.M)
_WORD = re.compile(r'"([^"]+)"|(?:\w+=)?([^\s,()\[\]<>:*`"]+)')
_NUMBER = re.compile(r"([-+]?(?:\d{1,9}\.?\d*|\.\d+))(m|x|°|deg)?")
_FILLER = {"to", "by", "the", "frame", "m", "metre", "metres", "meter", "meters", "deg", "degrees"}
_SPELLINGS = {"back": "backward", "backwards": "backward", "forwards": "forward"}
_LONGEST_ACTION = 200


class ActionError(Exception):
    """A correction for the model."""


def within(name: str, value: Number, low: float, high: float) -> Number:
    if not low <= value <= high:
        raise ActionError(f"{name} must be from {low:g} to {high:g}.")
    return value


def explore(
    episode: Episode,
    opening: Sequence[Part],
    actions: Actions,
    show: Callable[[], Sequence[Part]],
    passing: Callable[[], Sequence[Part]] = tuple,
) -> str:
    """Let the model act until it stops or its steps are spent, and then ask for its answer.

    `show` gives what the model sees after an action. `passing` gives what it sees in one turn
    only, such as a map. A malformed action gets a correction, and costs its step.
    """
    parts, steps = list(opening), episode.settings.steps or 0
    for step in range(1, steps + 1):
        turn = episode.prompt("agent_turn", step=step, steps=steps)
        line, *others = action_lines(episode.ask(*parts, turn, passing=passing()))
        verb, *words = _words(line) or [""]
        if verb == _STOP:
            episode.note(action=_STOP)
            return episode.answer(*passing())
        try:
            result = _carry_out(actions, verb, words)
        except ActionError as error:
            feedback = f"Nothing was done. {error}"
            parts = [feedback]
        else:
            feedback = result if isinstance(result, str) else "The camera has not moved."
            feedback += " Only your first action was taken." * bool(others)
            shown = show() if isinstance(result, str) else result
            parts = [feedback, *(shown if isinstance(shown, Sequence) else [shown])]
        episode.note(action=line if verb in actions else None, feedback=feedback)
    return episode.answer(*passing(), *parts)


def action_lines(reply: str) -> list[str]:
    """Return the different lines that are labelled as actions; or else the last box or line.

    A verb inside a sentence never counts, so "I cannot answer yet" does not stop an episode.
    """
    text = visible(reply)
    candidates = boxed(text) or text.splitlines()
    lines = _LABELLED.findall(unboxed(text)) or _LABELLED.findall("\n".join(candidates))
    lines = lines or [one for one in candidates if _words(one)][-1:]
    return list(dict.fromkeys(line.strip("*` \r\n")[:_LONGEST_ACTION] for line in lines)) or [""]


def _words(line: str) -> list[str]:
    line = line.lower().replace("\N{MINUS SIGN}", "-").strip(" .!\"'")
    line = re.sub(r"^go to\b", "goto", re.sub(r"^[#* ]*final (?=answer)", "", line))
    words = ((quoted or bare).rstrip(".").strip("'") for quoted, bare in _WORD.findall(line))
    return [word for word in words if word]


def _carry_out(actions: Actions, verb: str, words: list[str]) -> Part | Sequence[Part]:
    if verb not in actions:
        verbs = ", ".join([*actions, _STOP])
        raise ActionError(f'End your reply with a line of "Action:" and one of {verbs}.')
    parameters = inspect.signature(actions[verb], eval_str=True).parameters.values()
    if len(words) > len(parameters):
        words = [word for word in words if word not in _FILLER]
    try:
        values = [_value(w, p.annotation) for w, p in zip(words, parameters, strict=True)]
    except ValueError:
        usage = " ".join([verb, *map(_placeholder, parameters)])
        raise ActionError(f'Write it as "Action: {usage}".') from None
    return actions[verb](*values)


def _value(word: str, kind: Any) -> Any:
    if get_origin(kind) is Literal:
        choices = get_args(kind)
        return choices[choices.index(word if word in choices else _SPELLINGS.get(word))]
    if kind not in (int, float):
        return word
    if not (number := _NUMBER.fullmatch(word)):
        raise ValueError(word)
    return kind(number[1])


def _placeholder(parameter: inspect.Parameter) -> str:
    return "|".join(map(str, get_args(parameter.annotation))) or parameter.name.upper()
