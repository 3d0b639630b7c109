"""The 25 task types, and the checks that every problem passes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice, repeat
from random import Random

from scenebench.errors import SceneBenchError
from scenebench.suites.noregeo import classes, measures, positions
from scenebench.suites.noregeo.plane import Problem, is_on_grid

TASKS = classes.TASKS | measures.TASKS | positions.TASKS
_LEAST_GAP = 2  # between points, so that their labels cannot be confused
_MOST_REPEATS = 200


def problems(name: str, count: int, seed: int) -> list[Problem]:
    """No two have the same points. Asking for more adds to the same ones."""
    return list(islice(_endless(name, Random(f"{seed} {name}")), count))


def _endless(name: str, rng: Random) -> Iterator[Problem]:
    task, seen = TASKS[name], set[frozenset[complex]]()
    while True:
        # Each round holds every class once, so any number of problems is balanced.
        for wanted in rng.sample(task.classes, len(task.classes)) or [""]:
            proposals = (_sound(task.propose(rng, same)) for same in repeat(wanted))
            sound = islice(filter(None, proposals), _MOST_REPEATS)
            problem = next((p for p in sound if frozenset(p.points) not in seen), None)
            if problem is None:
                raise SceneBenchError(
                    f"The grid holds only about {len(seen):,} {name} problems. Lower --problems."
                )
            seen.add(frozenset(problem.points))
            yield problem


def _sound(problem: Problem | None) -> Problem | None:
    if problem is None:
        return None
    points = list(problem.points)
    if isinstance(key := problem.answer, complex):
        tidy = complex(round(2 * key.real), round(2 * key.imag)) / 2
        if abs(tidy - key) > 1e-9:
            return None
        problem = replace(problem, answer=tidy)
        points.append(tidy)
    is_spread = is_on_grid(points) and all(
        abs(p - q) >= _LEAST_GAP for p, q in combinations(points, 2)
    )
    return problem if is_spread else None
