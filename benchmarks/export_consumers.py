"""Export a question file, move each folder, and load it with the tool that it is for.

    python benchmarks/export_consumers.py QUESTIONS [FORMAT ...]

Needs the consumers installed. Harnesses run with a model that gives one fixed reply, and their
metrics must equal those of `scenebench score` on the same replies.
"""

import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from scenebench.export.export import export
from scenebench.export.settings import ExportSettings
from scenebench.io.documents import write_json_lines
from scenebench.io.questions import read_questions
from scenebench.io.runs import Run
from scenebench.scoring.score import score

REPLY = "Yes; option B is near the chair; it is 2 m away."


def check_metrics(theirs, questions, scratch):
    replies = scratch / "replies.jsonl"
    write_json_lines(replies, ({"id": q.id, "reply": REPLY} for q in read_questions(questions)))
    ours = score(Run(questions, replies)).metrics
    for name, value in ours.items():
        assert math.isclose(theirs[name], value, abs_tol=1e-9), (name, theirs[name], value)
    return f"{len(ours)} metrics equal ours"


def hf(folder, questions):
    from datasets import load_dataset

    rows = [row for split in load_dataset(str(folder)).values() for row in split]
    assert all(
        (folder / name).is_file() for r in rows for name in (r["video"], *r["images"]) if name
    )
    return len(rows), "media found"


def lmms_eval(folder, questions):
    results = folder.parent / "lmms-results"
    command = [sys.executable, "-m", "lmms_eval", "--include_path", folder, "--tasks", "scenebench"]
    command += ["--model", "dummy", "--model_args", f"response={REPLY},read_bytes=64"]
    subprocess.run([*command, "--output_path", results, "--log_samples"], check=True)
    found = json.loads(next(results.rglob("*results.json")).read_text())["results"]["scenebench"]
    metrics = {name.removesuffix(",none"): value for name, value in found.items()}
    samples = next(results.rglob("*samples*.jsonl")).read_text().splitlines()
    return len(samples), check_metrics(metrics, questions, folder.parent)


def inspect(folder, questions):
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def answer(*_):
        output = ModelOutput.from_content("mockllm", REPLY)
        output.usage = ModelUsage()  # or else it downloads a tokeniser to count
        return output

    model = get_model("mockllm/model", custom_outputs=answer)
    task = os.path.relpath(folder / "task.py")
    (log,) = inspect_ai.eval(task, model, log_dir=str(folder.parent / "logs"), display="none")
    assert log.status == "success", log.error
    metrics = {name: m.value for s in log.results.scores for name, m in s.metrics.items()}
    return len(log.samples), check_metrics(metrics, questions, folder.parent)


def vlmevalkit(folder, questions):
    os.chdir(folder)
    os.environ["LMUData"] = "."  # noqa: SIM112
    from vlmeval.dataset import DATASET_TYPE, build_dataset

    count = 0
    for table in folder.glob("*.tsv"):
        dataset = build_dataset(table.stem)
        assert DATASET_TYPE(table.stem) == ("MCQ" if "choice" in table.stem else "VQA")
        for index in range(len(dataset)):
            parts = dataset.build_prompt(index)
            assert all(Path(part["value"]).is_file() for part in parts if part["type"] == "image")
        count += len(dataset)
    return count, "prompts built, pictures found"


CONSUMERS = {
    "hf": hf,
    "lmms-eval": lmms_eval,
    "inspect": inspect,
    "vlmevalkit": vlmevalkit,
}


def main(questions, *formats):
    questions = Path(questions).resolve()
    for name in formats or CONSUMERS:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            first = Path(scratch, "first")
            exported = export(questions, name, first, ExportSettings(include_unreviewed=True))
            count, note = CONSUMERS[name](first.rename(Path(scratch, "moved here")), questions)
        assert count == sum(exported.splits.values())
        print(f"{name}: loaded {count:,} questions; {note}")


if __name__ == "__main__":
    os.environ["HF_HUB_OFFLINE"] = "1"
    main(*sys.argv[1:])
