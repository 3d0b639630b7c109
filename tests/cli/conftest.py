import pytest

from scenebench.io.splats.ply import write_ply
from tests.homes import two_rooms


@pytest.fixture(scope="session")
def home_ply(tmp_path_factory):
    path = tmp_path_factory.mktemp("my scans") / "квартира 1.ply"
    write_ply(path, two_rooms().gaussians())
    return path
