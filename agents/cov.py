"""Chain-of-View: pick the useful frames, and then move the camera until the answer is clear."""

import re

from scenebench.agents.actions import Actions, explore
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.episode import Episode, Part
from scenebench.agents.frames import VideoFrames
from scenebench.agents.single_turn import about_frames
from scenebench.agents.world import birds_eye
from scenebench.core.questions import sample_frames
from scenebench.core.replies import boxed, visible

KEPT_FRAMES = 5
_LIST = re.compile(r"\d{1,6}(?:(?:\s*,\s*|\s*,? and | +)(?:frame )?\d{1,6})*", re.I)


def cov(episode: Episode, footage: VideoFrames, camera: VirtualCamera) -> str:
    chosen = _select(episode, footage)
    episode.forget()
    above = _overviews(camera)
    opening = [*footage.frame_parts(chosen), *above, *footage.image_parts()]
    opening += [episode.prompt("agent_cov", frames=len(footage.frames))]
    opening += [camera.start_at(chosen[0]), camera.look()]

    def overview() -> list[Part]:
        """See the place from above again."""
        return above

    actions: Actions = {
        "move": camera.move,
        "turn": camera.turn,
        "view": camera.view,
        "overview": overview,
    }
    return explore(episode, opening, actions, lambda: [camera.look()])


def _select(episode: Episode, footage: VideoFrames) -> list[int]:
    request = episode.prompt("agent_cov_select", count=KEPT_FRAMES)
    reply = episode.ask(*footage.frame_parts(), *about_frames(episode, footage), request)
    if chosen := chosen_frames(reply, len(footage.frames)):
        episode.note(action=f"select {', '.join(map(str, chosen))}")
        return chosen
    episode.note(action=None, feedback="No frame was named, so an even spread was kept.")
    return [index + 1 for index in sample_frames(len(footage.frames), KEPT_FRAMES)]


def chosen_frames(reply: str, count: int) -> list[int]:
    """Return the reply's last list of numbers; or, if it has none, each frame that it mentions."""
    text = "\n".join(boxed(visible(reply))[-1:]) or visible(reply)
    found = [re.findall(r"\d+", run) for run in _LIST.findall(text)]
    lists = [numbers for numbers in found if len(numbers) > 1]
    mentioned = re.findall(r"frame (\d{1,6})", text, re.I) or [numbers[0] for numbers in found]
    numbers = dict.fromkeys(map(int, lists[-1] if lists else mentioned))
    return [number for number in numbers if 1 <= number <= count][:KEPT_FRAMES]


def _overviews(camera: VirtualCamera) -> list[Part]:
    parts: list[Part] = []
    for storey in range(count := len(camera.world.space.storeys)):
        opening = f"Storey {storey + 1} of {count} from" if count > 1 else "From"
        parts += [
            f"{opening} above, without the ceiling:",
            camera.world.once(birds_eye, camera.width, storey),
        ]
    return parts
