"""A published benchmark's tables, from the Hugging Face Hub or a local copy."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from scenebench.errors import SceneBenchError
from scenebench.formats.fields import Record
from scenebench.formats.files import open_binary
from scenebench.formats.rows import read_rows


def find_tables(source: Path | None, hub_id: str, patterns: Sequence[str]) -> list[Path]:
    """The file given, or the files that match the first of the patterns to match any."""
    source = source or _download(hub_id, patterns)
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


def read_table(path: Path) -> Iterator[Record]:
    """Parquet, JSON Lines, a JSON array or CSV."""
    if path.suffix.lower() != ".parquet":
        yield from (Record(row, path, place) for place, row in read_rows(path, ["question"]))
        return
    try:
        with open_binary(path) as file:
            rows = pq.ParquetFile(file).read().to_pylist()
    except pa.ArrowException as error:
        raise SceneBenchError(
            f"{path}: is cut short or is not Parquet. Download it again; with git, use Git LFS."
        ) from error
    yield from (Record(row, path, f"row {number}") for number, row in enumerate(rows, 1))
