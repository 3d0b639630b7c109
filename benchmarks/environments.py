"""Steps a second and the time of a reset, for both environments, alone and in a batch of eight.

    python -m benchmarks.environments SCENE [QUESTIONS]

Actions are random, but never end the episode. The rate is by the wall clock, so it needs a quiet
machine; the CPU time, summed over threads, does not.
"""

import sys
import time

import gymnasium
import numpy as np

import scenebench  # noqa: F401

STEPS, RESETS, BATCH = 800, 30, 8


def timed(call, count):
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(count):
        call()
    return (time.perf_counter() - wall) / count, (time.process_time() - cpu) / count


def measure(name, moves, as_action, **keywords):
    rng = np.random.default_rng(0)
    env = gymnasium.make(name, size=(224, 224), max_steps=10**6, **keywords)
    env.reset(seed=0)
    resets = 1e3 * np.array([timed(env.reset, 1) for _ in range(RESETS)])
    (wall, cpu), (longest, most) = np.median(resets, axis=0), resets.max(axis=0)
    print(f"{name}\n  reset: {wall:.0f} ms ({longest:.0f} at most); CPU {cpu:.0f} ({most:.0f})")
    runs = []
    for _ in range(20):
        env.reset()
        runs.append(timed(lambda: env.step(as_action(rng.integers(moves), "")), STEPS // 20))
    wall, cpu = np.mean(runs, axis=0)
    print(f"  alone: {1 / wall:.0f} steps a second, and {1e3 * cpu:.2f} ms of CPU a step")

    batch = gymnasium.make_vec(name, BATCH, size=(224, 224), max_steps=10**6, **keywords)
    batch.reset(seed=0)
    wall, cpu = timed(
        lambda: batch.step(as_action(rng.integers(moves, size=BATCH), ("",) * BATCH)),
        STEPS // BATCH,
    )
    print(f"  batched: {BATCH / wall:.0f} steps a second, and {1e3 * cpu / BATCH:.2f} ms of CPU")


def main(scene, questions=None):
    measure("scenebench/Navigate-v0", 3, lambda move, _: move, scene=scene)
    if questions:
        measure(
            "scenebench/Explore-v0", 6, lambda m, a: {"move": m, "answer": a}, questions=questions
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
