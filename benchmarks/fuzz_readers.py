"""Feed each reader damaged files. All but a result or a one-line refusal is a fault, and so is
a warning from a library, or a small file that takes over 2 s or 500 MB.

From the repository's root, on Linux: python -m benchmarks.fuzz_readers [--readers spz sog]
"""

import logging
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import tyro

from benchmarks.rendering.resources import peak_mb
from tests.io.damage import SAMPLES, Trials

READERS = tuple(dict.fromkeys(name.split()[0] for name in SAMPLES))


class TooSlow(BaseException):
    """No reader's `except Exception` may take it for damage."""


def _too_slow(*_):
    raise TooSlow


def fault_in(trials, seed, outcomes):
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    signal.setitimer(signal.ITIMER_PROF, 2)
    try:
        outcomes["read" if trials.is_read(Random(seed)) else "refused"] += 1
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "scenebench" in frame.filename] or frames
        return f"{type(error).__name__} at {Path(last[-1].filename).name}:{last[-1].lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "over 500 MB" if peak_mb() > 500 else None


def fuzz(reader, seconds, seed):
    """Whether it found a fault. The first seed of each kind is printed."""
    outcomes, faults = Counter(), set()
    with tempfile.TemporaryDirectory() as root:
        samples = {}
        for name in (name for name in SAMPLES if name.split()[0] == reader):
            Path(root, name).mkdir()
            samples[name] = Trials(name, Path(root, name))
        end = time.process_time() + seconds
        while time.process_time() < end:
            for name, trials in samples.items():
                if (fault := fault_in(trials, seed, outcomes)) and fault not in faults:
                    faults.add(fault)
                    print(f"{name!r}, seed {seed}: {fault}", flush=True)
            seed += 1
    print(f"| {reader} | {outcomes['read']:,} | {outcomes['refused']:,} | {len(faults)} |")
    return bool(faults)


def main(readers: tuple[str, ...] = READERS, seconds: float = 120, seed: int = 0) -> None:
    """`seconds` are CPU seconds for each reader. Seeds count up from `seed`."""
    logging.disable()
    warnings.simplefilter("error")
    signal.signal(signal.SIGPROF, _too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))  # also catches untouched pages
    print("| Reader | Read | Refused | Kinds of fault |")
    sys.exit(min(1, sum(fuzz(reader, seconds, seed) for reader in readers)))


if __name__ == "__main__":
    tyro.cli(main)
