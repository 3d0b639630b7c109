"""The one frame sampler, shared by questions, agents, exports and training."""

FRAME_BUDGETS = (16, 32, 64)


def sample_frames(count: int, budget: int | None) -> tuple[int, ...]:
    """The middle frame of each of `budget` equal parts of a video, or every frame.

    A tour ends where it began, so taking both ends would spend two frames on one view.
    """
    if budget is None or budget >= count:
        return tuple(range(count))
    return tuple((2 * part + 1) * count // (2 * budget) for part in range(budget))
