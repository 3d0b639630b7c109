"""How fast `eval` keeps a server busy, and how well the surveyor's tools measure.

From the repository's root:

    python -m benchmarks.evaluation rate [--questions 3200] [--delay-s 0.2] [--tour TOUR]
    python -m benchmarks.evaluation tools [--seeds 0 1 2]
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import tyro

from scenebench.agents import inputs
from scenebench.agents.settings import AgentSettings
from scenebench.core.questions import Question
from scenebench.evaluation.evaluate import evaluate
from scenebench.io.questions import read_questions, write_questions
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.generate import generate_questions
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.scoring.score import score
from scenebench.synth.apartment import synth
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings
from tests.agents.pointer import Pointer
from tests.model_server import ModelServer

CONCURRENCY, LEAST_SHARE = 32, 0.8
LEAST_SCORES = {"absolute_distance": 0.9, "relative_direction": 0.95}


def filmed_apartment(folder: Path, seed: int) -> Path:
    synth(folder / "scene", seed=seed, rooms=3)
    render_trajectories(folder / "scene", folder / "tour", TourSettings(("mid",), frames=64))
    return folder / "tour"


def rate(questions: int = 3200, delay_s: float = 0.2, tour: Path | None = None) -> bool:
    """Times all of `evaluate`, from reading the questions to writing replies.jsonl."""
    command = [sys.executable, "-m", "tests.model_server", "--delay", str(delay_s)]
    with (
        tempfile.TemporaryDirectory() as name,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            folder, url = Path(name), server.stdout.readline().strip()
            asked = Question("", "yes_no", "", "yes", tour=tour or filmed_apartment(folder, 0))
            rows = (replace(asked, id=str(n), question=f"Is {n} odd?") for n in range(questions))
            write_questions(folder / "questions.jsonl", rows)
            model = ModelSettings("openai/test", url, concurrency=CONCURRENCY)
            return min(_timed(folder, agent, model, delay_s) for agent in ("blind", "video"))
        finally:
            server.terminate()


def _timed(folder: Path, agent: str, model: ModelSettings, delay_s: float) -> bool:
    with mock.patch.object(inputs, "read_video_frames", wraps=inputs.read_video_frames) as decoding:
        started, cpu_started = time.perf_counter(), time.process_time()
        summary = evaluate(folder / "questions.jsonl", folder / agent, AgentSettings(agent), model)
        seconds, cpu_s = time.perf_counter() - started, time.process_time() - cpu_started
    share = summary.outcomes["ok"] / seconds / (CONCURRENCY / delay_s)
    print(
        f"{agent}: {summary.outcomes['ok'] / seconds:.0f} questions/s, {share:.0%} of the ideal "
        f"(target {LEAST_SHARE:.0%}); {1000 * cpu_s / summary.questions:.1f} ms of CPU each; "
        f"videos decoded: {decoding.call_count}"
    )
    return share >= LEAST_SHARE and decoding.call_count <= 1


def tools(seeds: tuple[int, ...] = (0, 1, 2), view_width: int = 320) -> bool:
    """Every distance and direction question of generated apartments, answered by pointing."""
    marks: dict[str, list[float]] = {name: [] for name in LEAST_SCORES}
    for seed in seeds:
        with tempfile.TemporaryDirectory() as name:
            folder, path = Path(name), Path(name) / "questions.jsonl"
            tour = filmed_apartment(folder, seed)
            generate_questions([tour], path, QuestionSettings(types=tuple(LEAST_SCORES)))
            questions = read_questions(path)
            with ModelServer(Pointer(tour, questions), keep_requests=False) as server:
                agent = AgentSettings("surveyor", frames=2, view_width=view_width)
                model = ModelSettings("openai/pointer", server.url, concurrency=2, retries=0)
                evaluate(path, folder / "run", agent, model)
            rows = {row["id"]: row["score"] for row in score(folder / "run").question_rows()}
        for question in questions:
            marks[question.type].append(rows[question.id] or 0.0)
    for name, least in LEAST_SCORES.items():
        print(f"{name}: {np.mean(marks[name]):.3f} of {len(marks[name])} (target {least})")
    return all(np.mean(marks[name]) >= least for name, least in LEAST_SCORES.items())


if __name__ == "__main__":
    sys.exit(not tyro.extras.subcommand_cli_from_dict({"rate": rate, "tools": tools}))
