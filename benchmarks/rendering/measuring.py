"""The views, clocks and tables that the rendering benchmarks share."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import look_along
from tests.renderers.scenes import psnr

LIVING_ROOM = (-1, -3.5, 0.8)
CORES = sorted(os.sched_getaffinity(0))


def turn(count, width=640, height=480, eye=LIVING_ROOM):
    """Level views evenly round a full turn, 80° wide."""
    yaw = 0.2 + np.arange(count) * 2 * np.pi / count
    forwards = np.column_stack([np.cos(yaw), np.sin(yaw), np.zeros(count)])
    return Cameras.from_fov(look_along(np.tile(eye, (count, 1)), forwards), width, height, 80)


def use_cores(count):
    """Confine every thread, and whatever is started later, to this many cores."""
    for thread in Path("/proc/self/task").iterdir():
        try:
            os.sched_setaffinity(int(thread.name), CORES[:count])
        except ProcessLookupError:
            continue  # it has just ended


@dataclass(frozen=True)
class Time:
    """Milliseconds a frame. CPU time takes in child processes, such as encoders."""

    wall: float
    cpu: float


def race(jobs, frames, rounds):
    """Each job's least times. Jobs take turns, so that the machine's slow spells hit all alike."""

    def clocks():
        return np.array([time.perf_counter(), time.process_time() + sum(os.times()[2:4])])

    times = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = clocks()
            job()
            times[name].append((clocks() - start) * 1000 / frames)
    return {name: Time(*np.min(taken, axis=0)) for name, taken in times.items()}


def drain(frames):
    for _ in frames:
        pass


def least_psnr(images, expected):
    return min(psnr(image, wanted) for image, wanted in zip(images, expected, strict=True))


def print_table(title, heading, rows):
    print(f"\n## {title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
