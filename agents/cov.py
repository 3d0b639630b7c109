"""Chain-of-View: pick the useful frames, and then move the camera until the answer is clear."""

import re

from scenebench.agents.actions import Actions, explore
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.episode import Episode, Part
from scenebench.agents.footage import Footage
from scenebench.agents.overhead import from_above
from scenebench.agents.video import about_frames
from scenebench.agents.world import World
from scenebench.models.pictures import encode
from scenebench.models.structured import without_thinking
from scenebench.records.frames import sample_frames

KEPT_FRAMES = 5
_LIST = re.compile(r"\d{1,6}(?:(?:\s*,\s*|\s*,? and | +)(?:frame )?\d{1,6})*", re.I)


def cov(episode: Episode, footage: Footage, camera: VirtualCamera) -> str:
    chosen = _select(episode, footage)
    episode.forget()
    above = camera.world.once(_birds_eye, camera.width)
    instead: list[Part] = []

    def overview() -> str:
        instead.extend(above)
        return "The camera has not moved."

    def show() -> list[Part]:
        parts = instead.copy() or [camera.look()]
        instead.clear()
        return parts

    opening = [*footage.frame_parts(chosen), *above, *footage.image_parts()]
    opening += [episode.prompt("agent_cov", frames=len(footage.frames))]
    opening += [camera.start_at(chosen[0]), camera.look()]
    actions: Actions = {
        "move": camera.move,
        "turn": camera.turn,
        "view": camera.view,
        "overview": overview,
    }
    return explore(episode, opening, actions, show)


def _select(episode: Episode, footage: Footage) -> list[int]:
    request = episode.prompt("agent_cov_select", count=KEPT_FRAMES)
    reply = episode.ask(*footage.frame_parts(), *about_frames(episode, footage), request)
    if chosen := chosen_frames(reply, len(footage.frames)):
        episode.note(action=f"select {', '.join(map(str, chosen))}")
        return chosen
    episode.note(action=None, feedback="No frame was named, so an even spread was kept.")
    return [index + 1 for index in sample_frames(len(footage.frames), KEPT_FRAMES)]


def chosen_frames(reply: str, count: int) -> list[int]:
    """The reply's last list of numbers; or, if it has none, each frame that it mentions."""
    text = without_thinking(reply)
    found = [re.findall(r"\d+", run) for run in _LIST.findall(text)]
    lists = [numbers for numbers in found if len(numbers) > 1]
    mentioned = re.findall(r"frame (\d{1,6})", text, re.I) or [numbers[0] for numbers in found]
    numbers = dict.fromkeys(map(int, lists[-1] if lists else mentioned))
    return [number for number in numbers if 1 <= number <= count][:KEPT_FRAMES]


def _birds_eye(world: World, view_width: int) -> list[Part]:
    parts: list[Part] = []
    for storey in range(count := len(world.space.storeys)):
        opening = f"Storey {storey + 1} of {count} from" if count > 1 else "From"
        rgb, _ = from_above(world, view_width * 3 // 2, fov_deg=50, storey=storey)
        parts += [f"{opening} above, without the ceiling:", encode(rgb)]
    return parts
