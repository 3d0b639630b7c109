import pytest

from scenebench.agents import think3d as clouds
from scenebench.agents.world import World
from scenebench.tours.folder import open_tour
from tests.agents.flats import film_home, plain_fusion


@pytest.fixture(scope="session")
def tour(tmp_path_factory):
    return film_home(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def world(tour):
    return World(open_tour(tour).scene(), "cpu")


@pytest.fixture
def without_open3d(monkeypatch):
    monkeypatch.setattr(clouds, "fuse", plain_fusion)
    monkeypatch.setattr(clouds, "_open3d", lambda: None)
