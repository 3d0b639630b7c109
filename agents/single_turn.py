"""Agents that answer in one request, and the baselines that guess without a model."""

import math
import random
from string import ascii_uppercase

from scenebench.agents.episode import Episode, Part
from scenebench.agents.frames import VideoFrames

_USUAL = {"m": 2.0, "cm": 100.0}  # across a piece of a room; the size of a piece of furniture
_USUAL_COUNT = 2.0
_SPREAD = 4.0
_PLAIN_TEXT = "It is an ordinary room with furniture in it."


def blind(episode: Episode) -> str:
    return episode.answer()


def video(episode: Episode, footage: VideoFrames) -> str:
    if not footage.frames:
        return episode.answer(*footage.own_pictures)
    # The question comes last, so that a server can reuse its work on the frames.
    return episode.answer(*footage.frames, *about_frames(episode, footage))


def about_frames(episode: Episode, footage: VideoFrames) -> list[Part]:
    """Return what follows the frames, for any agent that shows them all."""
    tags = [episode.prompt("agent_ids")] if episode.settings.ids else []
    count = len(footage.frames)
    return [episode.prompt("agent_video", count=count), *tags, *footage.image_parts()]


def geothinker(episode: Episode, footage: VideoFrames) -> str:
    tags = [episode.prompt("agent_ids")] if episode.settings.ids else []
    return episode.answer(*footage.pictures, *tags)


def prior_guess(episode: Episode) -> str:
    task = episode.task
    number = _USUAL.get(task.unit or "", _USUAL_COUNT)
    guesses = {"yes_no": "yes", "choice": "A", "number": f"{number:g}", "point": "(0, 0)"}
    return guesses.get(task.kind, _PLAIN_TEXT)


def random_guess(episode: Episode) -> str:
    task = episode.task
    dice = random.Random(f"{episode.seed} {task.id}")
    match task.kind:
        case "yes_no":
            return dice.choice(["yes", "no"])
        case "choice":
            return dice.choice(ascii_uppercase[: len(task.options) or 4])
        case "number":
            number = float(prior_guess(episode)) * _SPREAD ** dice.uniform(-1, 1)
            return f"{number:.1f}" if task.unit else str(math.ceil(number))
        case "point":
            return f"({dice.randint(-10, 10)}, {dice.randint(-10, 10)})"
        case "text":
            words = _PLAIN_TEXT.rstrip(".").lower().split()
            return " ".join(dice.sample(words, len(words)))
