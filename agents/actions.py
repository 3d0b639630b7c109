"""The loop that exploring agents share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from scenebench.agents.episode import Episode, Part
from scenebench.agents.tools import (
    ANSWER,
    ActionError,
    Toolbox,
    answer_in,
    as_line,
    read_actions,
    verb_of,
)
from scenebench.core.questions import answer_form
from scenebench.models.interface import NoToolsError, ToolCall

Actions = Mapping[str, Callable[..., Part | Sequence[Part]]]
"""By verb. A function's annotations say which words follow, and its docstring what it does. It
returns what to tell the model, or else pictures to show it in place of the view."""


def explore(
    episode: Episode,
    opening: Sequence[Part],
    actions: Actions,
    show: Callable[[], Sequence[Part]],
    passing: Callable[[], Sequence[Part]] = tuple,
) -> str:
    """Let the model act until it answers or its steps are spent, and return its answer.

    `show` gives what the model sees after an action. `passing` gives what it sees in one turn
    only, such as a map. A malformed action gets a correction, and costs its step.
    """
    toolbox, parts = Toolbox(actions), list(opening)
    for step in range(1, (episode.settings.steps or 0) + 1):
        action, *others = _next_actions(episode, toolbox, step, parts, passing())
        if verb_of(action) == ANSWER.name:
            episode.note(action=ANSWER.name)
            # Any other strategy has words of its own to ask in.
            is_given = isinstance(action, ToolCall) and episode.settings.strategy == "standard"
            return (is_given and answer_in(action)) or episode.answer(*passing())
        feedback, parts = act(toolbox, action, show)
        feedback += " Only your first action was taken." * bool(others)
        episode.note(
            action=as_line(action) if verb_of(action) in actions else None, feedback=feedback
        )
        if not episode.steps[-1].completion.calls:  # a call gets its feedback as its result
            parts.insert(0, feedback)
    return episode.answer(*passing(), *parts)


def act(
    toolbox: Toolbox, action: str | ToolCall, show: Callable[[], Sequence[Part]]
) -> tuple[str, list[Part]]:
    """Carry out an action. Returns what to tell the model, and what to show it."""
    try:
        result = toolbox.use(action)
    except ActionError as error:
        return f"Nothing was done. {error}", []
    if isinstance(result, str):
        return result, list(show())
    return "The camera has not moved.", list(result) if isinstance(result, Sequence) else [result]


def _next_actions(
    episode: Episode, toolbox: Toolbox, step: int, parts: Sequence[Part], passing: Sequence[Part]
) -> Sequence[str | ToolCall]:
    count = {"step": step, "steps": episode.settings.steps}
    with suppress(NoToolsError):
        turn = episode.prompt("agent_call", form=answer_form(episode.task), **count)
        reply = episode.offer([*toolbox.tools, ANSWER], *parts, turn, passing=passing)
        return reply.calls or read_actions(reply.text)
    listing = [episode.prompt("agent_actions", tools=toolbox.listing())] * (step == 1)
    turn = episode.prompt("agent_turn", **count)
    return read_actions(episode.ask(*parts, *listing, turn, passing=passing))
