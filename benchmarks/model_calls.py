"""CPU time and rate of 32 model calls at once, against a local server that takes 200 ms.

Run from the repository's root: python benchmarks/model_calls.py
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from scenebench.models.interface import Message, Picture
from scenebench.models.providers import open_model
from scenebench.models.settings import ModelSettings

AT_ONCE, DELAY_S, CALLS, PICTURE_BYTES = 32, 0.2, 480, 50_000


def measure(url: str, picture_count: int, cache: Path) -> None:
    model = open_model(ModelSettings("openai/test", url, concurrency=AT_ONCE, cache=cache))
    pictures = [Picture(Random(seed).randbytes(PICTURE_BYTES)) for seed in range(picture_count)]

    def ask(number: int) -> str:
        return model.ask([Message("user", (*pictures, f"Question {number}"))]).outcome

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(ask, range(-AT_ONCE, 0)))  # opens the connections
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        assert set(pool.map(ask, range(CALLS))) == {"ok"}
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
    share = CALLS / AT_ONCE * DELAY_S / wall_s
    print(f"{picture_count} pictures: {1e3 * cpu_s / CALLS:.1f} ms of CPU, {share:.0%} of ideal")


if __name__ == "__main__":
    command = [sys.executable, "-m", "tests.model_server", "--delay", str(DELAY_S)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            with tempfile.TemporaryDirectory() as folder:
                for count in (0, 32):
                    measure(address, count, Path(folder))
        finally:
            server.terminate()
