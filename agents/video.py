"""Frames of the video, or the question's own image, in a single request."""

from scenebench.agents.episode import Episode, Part
from scenebench.agents.footage import Footage


def video(episode: Episode, footage: Footage) -> str:
    if not footage.frames:
        return episode.answer(footage.image) if footage.image else episode.answer()
    # The question comes last, so that a server can reuse its work on the frames.
    return episode.answer(*footage.frames, *about_frames(episode, footage))


def about_frames(episode: Episode, footage: Footage) -> list[Part]:
    """What follows the frames, for any agent that shows them all."""
    tags = [episode.prompt("agent_ids")] if episode.settings.ids else []
    count = len(footage.frames)
    return [episode.prompt("agent_video", count=count), *tags, *footage.image_parts()]
