import gc
import logging
import os
from pathlib import Path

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
