"""Reading a published benchmark's tables, and writing a suite's folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from scenebench.core.errors import SceneBenchError, file_error
from scenebench.core.outputs import holds_text, sole_writer, staged_folder
from scenebench.core.questions import Question
from scenebench.io.documents import read_rows, write_json_lines
from scenebench.io.files import open_binary
from scenebench.io.questions import QUESTION_FORMAT, question_row

QUESTIONS = "questions.jsonl"


def find_tables(source: Path | str | None, hub_id: str, patterns: Sequence[str]) -> list[Path]:
    """Return the file given, or the files that match the first of the patterns to match any."""
    source = Path(source or _download(hub_id, patterns))
    if not source.is_dir():
        return [source]
    for pattern in patterns:
        if found := sorted(source.glob(pattern)):
            return found
    raise SceneBenchError(
        f"{source}: holds no {' or '.join(patterns)}. Give a copy of {hub_id}, or its table."
    )


def _download(hub_id: str, patterns: Sequence[str]) -> Path:
    remedy = "or give a local copy with --source."
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise SceneBenchError(
            f"{hub_id}: downloading needs a package. Run `pip install huggingface_hub`, {remedy}"
        ) from error
    try:
        return Path(snapshot_download(hub_id, repo_type="dataset", allow_patterns=list(patterns)))
    except Exception as error:  # its HTTP library's errors have no base in common with its own
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise SceneBenchError(
            f"{hub_id}: cannot be downloaded ({cause}). Check the network and your login, {remedy}"
        ) from error


def read_table(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row's place and fields, from Parquet, JSON Lines, a JSON array or CSV."""
    if path.suffix.lower() != ".parquet":
        yield from ((f"{path}: {place}", row) for place, row in read_rows(path, ["question"]))
        return
    try:
        with open_binary(path) as file:
            rows = pq.ParquetFile(file).read().to_pylist()
    except pa.ArrowException as error:
        remedy = "Download it again; with git, use Git LFS."
        raise file_error(path, "is cut short or is not Parquet", remedy) from error
    yield from ((f"{path}: row {number}", row) for number, row in enumerate(rows, 1))


@contextmanager
def suite_folder(out: Path, questions: Sequence[Question], overwrite: bool) -> Iterator[Path]:
    """Yield a folder for pictures, whose files end up in `out`.

    `questions` is read when the block ends, and names each picture by its place in `out`.
    """
    is_suite = holds_text(out / QUESTIONS, QUESTION_FORMAT)
    with (
        sole_writer(out),
        staged_folder(out, overwrite=overwrite, is_ours=lambda _: is_suite) as folder,
    ):
        yield folder
        write_json_lines(folder / QUESTIONS, (question_row(q, out) for q in questions))
