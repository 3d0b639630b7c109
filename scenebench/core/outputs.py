"""A command's output: one writer at a time, what can be resumed, and what may be replaced."""

import filecmp
import functools
import inspect
import itertools
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from filelock import lock_descriptor

from scenebench.core.errors import ForeignFileError, OutputExistsError, SceneBenchError
from scenebench.core.files import read_json, writing

BATCH_FOLDER = ".batch"
STAGING_PREFIX = ".partial-"

P = ParamSpec("P")
T = TypeVar("T")


@contextmanager
def sole_writer(out: Path, *, is_file: bool = False) -> Iterator[None]:
    """Refuse to start while another command writes to `out`. A killed one holds nothing."""
    lock = out.with_name(f".{out.name}.lock") if is_file else out / ".scenebench.lock"
    with ExitStack() as held, ExitStack() as opened:
        try:
            for folder in reversed([folder for folder in lock.parents if not folder.exists()]):
                folder.mkdir(exist_ok=True)
                held.callback(_remove_if_empty, folder)
            descriptor = opened.enter_context(lock.open("ab")).fileno()
            is_ours = lock_descriptor(descriptor, blocking=False)
            # It has no name left if its holder ended after we opened it.
            if not is_ours or not os.fstat(descriptor).st_nlink:
                raise BlockingIOError
        except BlockingIOError:
            raise SceneBenchError(
                f"{out}: another command is writing here. Wait for it, or choose another --out."
            ) from None
        except (OSError, ValueError):
            pass  # the folder is read-only, which writing will report, or its disk has no locks
        # Windows removes only a file that nobody has open. Elsewhere, it must go while it is held.
        (held if sys.platform == "win32" else opened).callback(_remove_lock, lock)
        yield


def _remove_lock(lock: Path) -> None:
    with suppress(OSError, ValueError):
        lock.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def locks_out(*, is_file: bool = False) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Make a function the `sole_writer` of its argument `out`."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(function)
        def locked(*arguments: P.args, **keywords: P.kwargs) -> T:
            out = inspect.signature(function).bind(*arguments, **keywords).arguments["out"]
            with sole_writer(Path(out), is_file=is_file and bool(Path(out).name)):
                return function(*arguments, **keywords)

        return locked

    return decorate


@contextmanager
def staged_folder(
    folder: Path,
    *,
    overwrite: bool,
    is_ours: Callable[[Path], bool],
    earlier_files: Iterable[Path] = (),
) -> Iterator[Path]:
    """Yield an empty folder to fill, and move its files into `folder` if the block succeeds.

    Files are moved in the order in which they were written. Nothing is moved if one would
    change a file there, unless `overwrite` is set and that file `is_ours`. Those of the
    `earlier_files` that are not written again are removed first.
    """
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as name:
            yield Path(name)
            files = filter(Path.is_file, Path(name).rglob("*"))
            moves = {
                file: folder / file.relative_to(name)
                for file in sorted(files, key=lambda file: file.stat().st_mtime_ns)
            }
            changed = [
                old
                for new, old in moves.items()
                if old.exists() and not filecmp.cmp(new, old, shallow=False)
            ]
            for foreign in itertools.filterfalse(is_ours, changed):
                raise ForeignFileError(foreign)
            if changed and not overwrite:
                raise OutputExistsError(changed[0], "already exists with other contents")
            for obsolete in set(earlier_files) - set(moves.values()):
                obsolete.unlink(missing_ok=True)
                _remove_if_empty(obsolete.parent)
            for new, old in moves.items():
                old.parent.mkdir(parents=True, exist_ok=True)
                new.replace(old)


def holds_text(path: Path, text: str) -> bool:
    """Return whether a file exists and has this text near its start, as our formats' names are."""
    with suppress(OSError), path.open("rb") as file:
        return text.encode() in file.read(4096)
    return False


def free_name(path: Path) -> Path:
    """Return NAME.earlier-1.SUFFIX or the next that is unused, to keep something under."""
    names = (path.with_name(f"{path.stem}.earlier-{n}{path.suffix}") for n in itertools.count(1))
    return next(itertools.filterfalse(Path.exists, names))


def remove_partial_files(folder: Path, *, below: bool = True) -> None:
    """Remove the temporary files that a killed writer left behind."""
    for parent, folders, files in os.walk(folder):
        for name in (name for name in files if name.startswith(".") and ".partial" in name):
            Path(parent, name).unlink(missing_ok=True)
        for name in (name for name in folders if name.startswith(STAGING_PREFIX)):
            shutil.rmtree(Path(parent, name), ignore_errors=True)
        folders[:] = [name for name in folders if below and name != BATCH_FOLDER]


def earlier_record(
    path: Path, job: Mapping[str, Any], results: Iterable[Path], *, overwrite: bool
) -> dict[str, Any] | None:
    """Return the JSON record at `path` if it describes the same job, or None to start afresh.

    `job` holds the record's fields that decide the results, and `results` are the files
    that the job would replace. Another job's results are refused unless `overwrite` is set,
    and files with no record of ours beside them always are.
    """
    if not holds_text(path, '"scenebench.'):
        for foreign in (*results, *filter(Path.exists, [path])):
            raise ForeignFileError(foreign)
        return None
    if overwrite:
        return None
    record = read_json(path)
    if found := differences(record, job):
        raise OutputExistsError(path.parent, f"holds results with {found[0]}")
    return dict(record)


def differences(before: Any, now: Mapping[str, Any]) -> list[str]:
    """Describe each field of the job `now` that an earlier record states otherwise."""
    found = []
    for name, value in json.loads(json.dumps(now)).items():
        old = before.get(name) if isinstance(before, dict) else None
        if isinstance(value, dict):
            found += differences(old, value)
        elif old != value and name.endswith("_digest"):
            found.append(f"a different {name.removesuffix('_digest').replace('_', ' ')}")
        elif old != value:
            found.append(f"{name} {_shown(old)}, not {_shown(value)}")
    return found


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
