"""A level-of-detail set of SOGs. Each level is a whole copy of the scene, so one is read."""

import itertools
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import Field

from scenebench.core.errors import file_error
from scenebench.core.limits import check_expansion
from scenebench.io.files import file_beside
from scenebench.io.records import Count, Record, Text, read_record
from scenebench.io.splats.decoding import Stream
from scenebench.io.splats.sog import (
    BYTES_PER_GAUSSIAN,
    SogField,
    check_sog,
    in_archive,
    in_folder,
    is_index_with,
)

logger = logging.getLogger(__name__)

LodLevel = dict[Path, list[tuple[int, int]]]  # the start and stop of each run of rows in a file


class _Run(Record):
    file: Count
    offset: Count
    count: Count


class _Node(Record):
    children: tuple["_Node", ...] = ()
    lods: dict[Count, _Run] = Field(default_factory=dict)


class _Index(Record):
    filenames: list[Text]
    tree: _Node
    model: Any = None


def recognises(path: Path, head: bytes) -> bool:
    return is_index_with("lodLevels", path, head)


def open_stream(path: Path) -> Stream:
    index = read_record(_Index, path)
    level = _finest_complete_level(path, index)
    sogs, runs = [], []
    for part in sorted(level):
        sog = check_sog(in_archive(part) if part.suffix == ".sog" else in_folder(part))
        if (needed := max(stop for _, stop in level[part])) > sog.count:
            raise file_error(
                path,
                f"it takes {needed:,} rows from {part}, which has {sog.count:,}",
                "Download the set again.",
            )
        sogs.append(sog)
        runs.append(_joined(level[part]))
    # Parts may share their images, and each may be small enough to pass by itself.
    stored = {file.resolve(): file.stat().st_size for sog in sogs for file in sog.files.stored()}
    check_expansion(path, sum(stored.values()), BYTES_PER_GAUSSIAN * sum(s.count for s in sogs))
    return Stream(
        count=sum(stop - start for start, stop in itertools.chain(*runs)),
        sh_terms=max(sog.sh_terms for sog in sogs),
        blocks=(block for sog, run in zip(sogs, runs, strict=True) for block in sog.blocks(run)),
        antialiased=index.model == "antialiased" or any(sog.antialiased for sog in sogs),
    )


def _finest_complete_level(path: Path, index: _Index) -> LodLevel:
    levels = _levels(path, index)
    first_missing: list[Path] = []
    for number in sorted(levels):
        missing = next(filter(None, map(_missing_file, levels[number])), None)
        if missing is None:
            if first_missing:
                logger.info(
                    "%s: reading level of detail %d, because finer levels lack files.",
                    *(path, number),
                )
            return levels[number]
        first_missing.append(missing)
    example = f" ({first_missing[-1]} is missing)" if first_missing else ""
    raise file_error(
        path,
        f"no level of detail has all of its files{example}",
        "Download at least one whole level.",
    )


def _levels(path: Path, index: _Index) -> dict[int, LodLevel]:
    parts = [file_beside(path, name) for name in index.filenames]
    levels: dict[int, LodLevel] = defaultdict(lambda: defaultdict(list))
    pending = [index.tree]
    while pending:
        node = pending.pop()
        pending += node.children
        for number, run in node.lods.items():
            if run.file >= len(parts):
                raise file_error(path, f"it has no file {run.file}", "Download the set again.")
            levels[number][parts[run.file]].append((run.offset, run.offset + run.count))
    return levels


def _missing_file(part: Path) -> Path | None:
    if not part.is_file():
        return part
    if part.suffix == ".sog":
        return None
    files = in_folder(part)
    images = (
        files.path_of(field, index)
        for field, entry in files.meta
        if isinstance(entry, SogField)
        for index in range(len(entry.files))
    )
    return next((image for image in images if not image.is_file()), None)


def _joined(runs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the same rows in order, in as few runs as possible."""
    joined: list[tuple[int, int]] = []
    for start, stop in sorted(runs):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(stop, joined[-1][1]))
        else:
            joined.append((start, stop))
    return joined
