"""Whether fused geometry gets used: one small VLM with it, without it, and with it shuffled.

From the repository's root:

    python -m benchmarks.geothinker [--seeds 0 1 2] [--steps 1200] [--out DIR]

With --out the rooms, models and runs are kept, and a second call resumes.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
import transformers
import tyro

from benchmarks.geothinker_data import SIDE, factors, film_room, with_shuffled_geometry
from scenebench.agents.settings import AgentSettings
from scenebench.core.questions import prompt
from scenebench.evaluation.evaluate import evaluate
from scenebench.io.questions import read_questions, write_questions
from scenebench.models.settings import ModelSettings
from scenebench.scoring.score import score
from scenebench.training.settings import TuningResources, TuningSettings
from scenebench.training.train import train_geothinker
from tests.tiny_models import tiny_vlm

SPLITS = {"train": (0, 40, 30), "test": (2000, 16, 6)}  # the first seed, rooms, clips in each
ARMS = {"geometry": ("rendered", ""), "none": ("none", ""), "shuffled": ("rendered", "-shuffled")}
TUNING = TuningSettings(
    frames=2,
    image_side=SIDE,
    batch=16,
    tune="full",
    learning_rate=1.5e-3,
    fusion_learning_rate=3e-3,
    fusion_layers=(0,),  # no text token would read what the last layer added
)


def main(seeds: tuple[int, ...] = (0, 1, 2), steps: int = 1200, out: Path | None = None) -> None:
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch)
        train, test = (questions_of(folder, split) for split in SPLITS)
        types = sorted({question.type for question in test})
        print(f"{len(train):,} questions to train on, {len(test):,} on other rooms")
        print(f"{'MRA':<22} {'all':>5}", *types, "CPU s")

        def show(label, marks):
            own = [fmean(marks[q.id] for q in test if q.type == name) for name in types]
            cells = (f"{100 * mra:{len(name)}.1f}" for name, mra in zip(types, own, strict=True))
            total, spent = 100 * fmean(marks.values()), sum(os.times()[:4])
            print(f"{label:<22} {total:5.1f}", *cells, f"{spent:5.0f}", flush=True)

        show("best constants", best_multiples(test, lambda question: 1))
        show("all but the scale", best_multiples(test, lambda q: q.answer / q.extra["factor"]))
        for arm in ARMS:
            runs = []
            for seed in seeds:
                runs.append(train_and_ask(folder, train, arm, seed, steps))
                show(f"{arm}, seed {seed}", runs[-1])
            show(f"{arm}, mean", {id: fmean(run[id] for run in runs) for id in runs[0]})


def questions_of(folder, split):
    path, (first, rooms, clips) = folder / f"{split}.jsonl", SPLITS[split]
    if not path.exists():
        filmed = (
            film_room(folder / f"rooms/{seed}", seed, factor, clips)
            for seed, factor in enumerate(factors(rooms, first), first)
        )
        write_questions(path, [question for room in filmed for question in room])
    questions = read_questions(path)
    shuffled = with_shuffled_geometry(questions, folder / f"shuffled-{split}", first)
    write_questions(folder / f"{split}-shuffled.jsonl", shuffled)
    return questions


def train_and_ask(folder, train, arm, seed, steps):
    """Each question's MRA. Every run starts from the same model."""
    (geometry, suffix), base = ARMS[arm], folder / "models/base"
    if not base.exists():
        texts = [prompt(question.task()) for question in train]
        tiny_vlm(base, width=64, layers=2, spread=0.07, texts=texts)
    model, run = (folder / kind / f"{arm}-{seed}-{steps}" for kind in ("models", "runs"))
    train_geothinker(
        *(folder / f"train{suffix}.jsonl", f"hf/{base}", geometry, model),
        replace(TUNING, steps=steps, seed=seed),
        TuningResources(TUNING.batch, cache=folder / "features", device="cpu", backend="cpu"),
    )
    evaluate(
        *(
            folder / f"test{suffix}.jsonl",
            run,
            AgentSettings("geothinker", frames=2, backend="cpu"),
        ),
        ModelSettings(f"hf/{model}", max_tokens=8, device="cpu"),
    )
    score_table = score(run).score_table
    return dict(
        zip((q.id for q in score_table.questions), score_table.scores.tolist(), strict=True)
    )


def best_multiples(questions, guess):
    """Each question's MRA for `guess` times the one number a type that does best on these keys."""
    marks, tolerances = {}, 1 - np.linspace(0.5, 0.95, 10)
    for name in {question.type for question in questions}:
        own = [question for question in questions if question.type == name]
        guesses = np.geomspace(0.2, 10, 800)[:, None] * [guess(question) for question in own]
        errors = np.abs(guesses / [question.answer for question in own] - 1)
        mra = (errors[..., None] <= tolerances).mean(axis=-1)
        marks |= zip((q.id for q in own), mra[mra.mean(axis=1).argmax()], strict=True)
    return marks


if __name__ == "__main__":
    tyro.cli(main)
