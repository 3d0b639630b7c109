import pytest

from scenebench.io.questions import read_questions
from scenebench.qa_gen.generate import generate_questions
from scenebench.synth.apartment import synth
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings


@pytest.fixture(scope="session")
def tour(tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions")
    synth(folder / "scene", seed=3, rooms=2)
    settings = TourSettings(heights=("mid",), size=(480, 360), frames=72, overlay="none")
    render_trajectories(folder / "scene", folder / "tour", settings)
    return folder / "tour"


@pytest.fixture(scope="session")
def questions(tour):
    generate_questions([tour], tour.parent / "questions.jsonl")
    return read_questions(tour.parent / "questions.jsonl")
