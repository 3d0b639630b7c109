import gc
import logging
import os
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

# Each core has a test worker, so the idle threads of BLAS, torch and OpenCV would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
gc.set_threshold(50_000)  # as the commands do

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real splats, maps and cameras, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real sample data is not at ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def default_logging():
    """A command turns its messages on for the whole process, so undo that before each test."""
    logger = logging.getLogger("scenebench")
    logger.setLevel(logging.NOTSET)
    logger.handlers.clear()


@pytest.fixture(scope="session")
def memory(tmp_path_factory):
    """A folder for `remembered`, which all the workers of one run share."""
    own = tmp_path_factory.getbasetemp()
    return (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "remembered"


@pytest.fixture(scope="session", autouse=True)
def each_scene_is_surveyed_once(memory):
    """Stages share a scene's placement and free space. A test that imports either works it out."""
    from scenebench.agents import world
    from scenebench.annotate import viewpoints
    from scenebench.spatial import occupancy, placement
    from scenebench.tours import plan
    from tests.remembered import remembered

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(placement, "place", remembered(placement.place, memory))
        for module in (world, viewpoints, plan):
            patch.setattr(module, "free_space_of", remembered(occupancy.free_space_of, memory))
        yield


@pytest.fixture
def in_this_process(monkeypatch):
    """Runs a batch's units here. Each stage's workers would import everything again."""
    from scenebench.jobs import worker
    from scenebench.jobs.runner import Runner

    def run_units(job, units, report):
        with closing(worker.Worker(job, 1, 0)) as one:
            for unit in units:
                report(one.run(unit))

    monkeypatch.setattr(worker, "_keep_to_cores", lambda *_: None)
    monkeypatch.setattr(Runner, "_executor", SimpleNamespace(gpus=0, run=run_units))
