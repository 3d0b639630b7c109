import math
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from scenebench.agents.world import World
from scenebench.core.errors import SceneBenchError
from scenebench.io.questions import write_questions
from scenebench.models.interface import ToolCall
from tests.agents.flats import CRATES, HOME_TO_FILE, SECRET, question

EXPLORE, NAVIGATE = "scenebench/Explore-v0", "scenebench/Navigate-v0"
SMALL = {"size": (32, 24), "backend": "cpu"}
FORWARD, LEFT, RIGHT, STOP = range(4)


@pytest.fixture(scope="module")
def arguments(tour, tmp_path_factory):
    path = tmp_path_factory.mktemp("set") / "questions.jsonl"
    asked = [
        question(tour, 0, kind="number", unit="m", question="Wie groß?", answer=2.0),
        question(tour, 1, kind="text", answer=SECRET, objects=tuple(CRATES)),
        question(tour, 2, needs_review=True),
        question(None, 3),
    ]
    write_questions(path, asked)
    keywords = {EXPLORE: {"questions": path} | SMALL, NAVIGATE: {"scene": tour} | SMALL}
    holder = gymnasium.make(NAVIGATE, **keywords[NAVIGATE])  # so that the scene is loaded once
    yield keywords
    holder.close()


def in_home(env, points):
    return (
        (env.unwrapped.camera.world.placement.file_to_world @ HOME_TO_FILE).inverse().apply(points)
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "more"),
    [(EXPLORE, {}), (EXPLORE, {"depth": True}), (NAVIGATE, {}), (NAVIGATE, {"goal": "object"})],
)
def test_gymnasiums_own_check(name, more, arguments):
    check_env(gymnasium.make(name, **arguments[name] | more).unwrapped)


@pytest.mark.parametrize("order", ["scenebench, gymnasium", "gymnasium, scenebench"])
def test_they_are_registered_whichever_is_imported_first(order):
    program = f"import {order}; gymnasium.spec({EXPLORE!r}); gymnasium.spec({NAVIGATE!r})"
    subprocess.run([sys.executable, "-W", "error", "-c", program], check=True)


def test_an_answer_is_rewarded_by_the_scorer_and_the_key_comes_only_at_the_end(arguments):
    env = gymnasium.make(EXPLORE, **arguments[EXPLORE], max_steps=3)
    for action in (
        "Answer: 215 cm",
        ToolCall.of("answer", {"text": 2.15}),
        {"move": 6, "answer": "2.15"},
    ):
        assert "Wie groß?" in env.reset(options={"id": "q/0"})[0]["question"]
        assert env.step(action)[1:4] == (0.9, True, False)

    before = [env.reset(options={"id": "q/1"}), env.step("move backward 50"), env.step("fly")]
    assert SECRET not in repr(before) and before[1][4]["feedback"].startswith("Blocked")
    assert before[2][4]["feedback"].startswith("Nothing was done")
    *_, reward, ended, timed_out, info = env.step({"move": 2, "answer": SECRET})
    assert (reward, ended, timed_out, info["answer"]) == (0, False, True, SECRET)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step("answer 2")
    assert {env.reset(seed=seed)[1]["id"] for seed in range(12)} == {"q/0", "q/1"}
    assert len(env.unwrapped.footage().frames) == 16


@pytest.mark.parametrize("name", [EXPLORE, NAVIGATE])
def test_a_batch_is_one_call_and_equals_single_environments(name, arguments, monkeypatch):
    keywords = arguments[name] | {"depth": True, "max_steps": 4}
    batched, single = (
        gymnasium.make_vec(name, 3, mode, **keywords) for mode in ("vector_entry_point", "sync")
    )
    batches, render = [], World.render
    monkeypatch.setattr(World, "render", lambda w, c: batches.append(len(c)) or render(w, c))
    first = batched.reset(seed=5)[0]
    assert batches == [3]
    np.testing.assert_equal(first, single.reset(seed=5)[0])
    batched.action_space.seed(0)
    for _ in range(12):  # through the ends of episodes
        actions = batched.action_space.sample()
        np.testing.assert_equal(batched.step(actions)[:4], single.step(actions)[:4])


def towards(observation):
    distance, angle = observation["goal"]
    if distance < 0.25:
        return STOP
    return FORWARD if abs(angle) <= math.radians(15) else LEFT if angle > 0 else RIGHT


def test_heading_for_the_goal_succeeds_in_the_open_and_spl_is_as_defined(arguments):
    env, successes = gymnasium.make(NAVIGATE, **arguments[NAVIGATE], max_steps=40), 0
    for seed in range(12):
        observation, done, walked, rewards = env.reset(seed=seed)[0], False, 0.0, []
        straight_m = observation["goal"][0]
        while not done:
            before = observation["pose"][:3]
            observation, reward, ended, timed_out, info = env.step(towards(observation))
            walked += math.dist(before, observation["pose"][:3])
            done, rewards = ended or timed_out, [*rewards, reward]
        shortest_m = info["shortest_m"]
        assert shortest_m >= straight_m - 1e-4 and info["success"] == ended
        assert info["spl"] == pytest.approx(ended * shortest_m / max(shortest_m, walked), abs=1e-4)
        gained = shortest_m - info["distance_m"]
        assert sum(rewards) == pytest.approx(gained - 0.01 * len(rewards) + 2.5 * ended)
        successes += ended
    assert 4 <= successes < 12  # some goals are behind the wall
    env.reset(seed=0)
    assert env.step(STOP)[4]["success"] is False


def test_a_walk_across_a_room_is_all_but_straight_and_furniture_stops_a_walker(arguments):
    env = gymnasium.make(NAVIGATE, **arguments[NAVIGATE])
    env.reset(seed=0)
    ways, camera = env.unwrapped._ways, env.unwrapped.camera
    places = in_home(env, ways.points)[:, :2]
    start = np.linalg.norm(places - (1.5, 1.2), axis=1).argmin()
    straight = np.linalg.norm(places - places[start], axis=1)
    near = (straight > 0.1) & (straight < 0.7)
    assert (ratios := ways.distances_m([start])[near] / straight[near]).min() > 0.999
    assert ratios.max() < 1.03

    # The crate's top is 0.7 m up, far below the eyes.
    to_world = camera.world.placement.file_to_world @ HOME_TO_FILE
    eye, crate = to_world.apply([(3.35, 1.5, camera.spot[2]), (3.35, 0.45, camera.spot[2])])
    camera.trail, camera.heading_deg = [eye], math.degrees(math.atan2(*(crate - eye)[1::-1]))
    assert [env.step(FORWARD)[4]["collided"] for _ in range(4)][::3] == [False, True]
    assert 0.7 < in_home(env, camera.spot)[1] < 0.85


def test_an_object_is_not_reached_through_a_wall(arguments):
    env = gymnasium.make(NAVIGATE, **arguments[NAVIGATE], goal="object")
    assert env.reset(seed=0)[0]["goal"] == f"{SECRET} crate"
    ways, [loaded] = env.unwrapped._ways, env.unwrapped._held
    places = in_home(env, ways.points)[:, :2]
    low, high = (np.array(corner[:2]) for corner in CRATES[f"{SECRET}-2"])
    gaps = np.linalg.norm(np.maximum(0, np.maximum(low - places, places - high)), axis=1)
    reached = np.isin(np.arange(len(places)), ways.beside(loaded.objects[2].box, 1.0))
    beyond = (places[:, 0] > 4) & (places[:, 1] < 0.9)  # and not by the doorway
    assert (beyond & (gaps < 1)).any() and not (reached & (beyond | (gaps > 1.01))).any()
    assert reached[(places[:, 0] < 4) & (gaps < 0.99)].mean() > 0.95


@pytest.mark.parametrize(
    ("more", "options", "words"),
    [
        ({"size": 224}, None, "width, height"),
        ({"scene": "nowhere.ply"}, None, "nowhere.ply"),
        ({"goal": "room"}, None, "point"),
        ({"distance_m": (50, 60)}, None, "Widen distance_m"),
        ({"goal": "object"}, {"object": "zqxv crat"}, "Did you mean"),
    ],
)
def test_mistakes_are_named(more, options, words, arguments):
    with pytest.raises(SceneBenchError, match=words):
        gymnasium.make(NAVIGATE, **arguments[NAVIGATE] | more).reset(options=options)
