"""No pictures: what a question gives away by its words alone."""

from scenebench.agents.episode import Episode


def blind(episode: Episode) -> str:
    return episode.answer()
