"""Two workers' throughput over one's, and the driver's cost from 100 to 1,000 scenes.

Run from the repository's root, on an idle machine: python -m benchmarks.cluster_scaling
"""

import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scenebench.jobs.runner import Runner
from scenebench.jobs.settings import BatchSettings
from scenebench.jobs.state import Stage, StageState, UnitResult, WorkUnit
from scenebench.models.providers import ModelPool

TOURS = 40


def nothing(unit: WorkUnit, models: ModelPool) -> UnitResult:
    return UnitResult()


def driver_cost(count: int) -> str:
    """In a process of its own, so that the peak is this batch's."""
    import scenebench.renderers.cpu  # noqa: F401 (the driver imports it once, whatever the count)

    with tempfile.TemporaryDirectory() as folder:
        units = [
            WorkUnit(f"{n:04}", Path(folder, "none"), Path(folder, f"{n}")) for n in range(count)
        ]
        cpu_s = time.process_time()
        with Runner(Path(folder), BatchSettings(workers=2)) as batch:
            assert len(batch.run(Stage("nothing", nothing), units).done) == count
        cpu_s = time.process_time() - cpu_s
        starts = sorted(entry.started for entry in StageState(Path(folder), "nothing").entries())
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{count:>5} scenes: the driver peaks at {peak_mb:.1f} MB and takes "
        f"{1000 * cpu_s / count:.2f} ms of CPU a scene; a scene starts every "
        f"{1000 * (starts[-1] - starts[0]) / (count - 1):.2f} ms"
    )


def tours_a_second(scene: Path, out: Path, workers: int) -> tuple[float, float]:
    """From start to end; and by the median tour, which leaves out the workers' imports."""
    from scenebench.io.settings import SceneOptions
    from scenebench.jobs.stages import run_on_scenes, tours_stage
    from scenebench.tours.settings import TourSettings

    stage = tours_stage(TourSettings(("mid",), (160, 120), frames=16), SceneOptions())
    began = time.perf_counter()
    with Runner(out, BatchSettings(workers=workers, threads=1)) as batch:
        done = run_on_scenes(batch, stage, {f"{n}": scene for n in range(TOURS)}, out)
    seconds = time.perf_counter() - began
    assert len(done) == TOURS
    median_s = statistics.median(entry.seconds for entry in StageState(out, "tours").entries())
    return TOURS / seconds, workers / median_s


def main() -> None:
    print(f"The load is {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
    for count in (100, 1000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            print(fresh.submit(driver_cost, count).result())

    from scenebench.synth.apartment import synth

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        synth(folder / "scene", rooms=1)
        one, two = (tours_a_second(folder / "scene", folder / f"{n}", n) for n in (1, 2))
    for index, how in enumerate((f"Over {TOURS} tours, with start-up", "By the median tour")):
        rates = f"{60 * one[index]:.1f} a minute with one worker, {60 * two[index]:.1f} with two"
        print(f"{how}: {rates}: {two[index] / one[index]:.2f} times (target 1.8)")


if __name__ == "__main__":
    main()
