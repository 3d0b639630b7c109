"""From scenes, datasets' roots and list files to named scenes."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_text, unreadable
from scenebench.core.limits import MAX_DOCUMENT_BYTES
from scenebench.core.outputs import BATCH_FOLDER
from scenebench.io.files import check_size
from scenebench.io.scenes import dataset_in
from scenebench.io.splats.reading import is_splat_file, splat_in

logger = logging.getLogger(__name__)

_LIST_SUFFIXES = (".txt", ".lst", ".list")
_DEPTH = 2  # ScanNet++ keeps its scenes in ROOT/data

Test = Callable[[Path], bool]


def is_scene(path: Path) -> bool:
    if not path.is_dir():
        return is_splat_file(path)
    try:
        return bool((path / "scene.json").exists() or dataset_in(path) or splat_in(path))
    except (SceneBenchError, OSError):
        return False


def is_tour(path: Path) -> bool:
    return (path / "tour.json").is_file()


def is_many(paths: Sequence[Path], test: Test = is_scene) -> bool:
    """Return whether the paths name several scenes, a folder of them or a list file."""
    if len(paths) != 1:
        return bool(paths)
    return _is_list(paths[0]) or (not test(paths[0]) and any(_inside(paths[0], test, [])))


def find_scenes(paths: Sequence[Path], test: Test = is_scene) -> dict[str, Path]:
    """Return each scene once, by the name of its results' folder. With `is_tour`, each tour.

    A path that is not there is kept, so that it fails as one scene and the others go on.
    """
    found: dict[str, Path] = {}
    passed_over: list[Path] = []
    for given in paths:
        for path in _listed(given) if _is_list(given) else [given]:
            inside = [] if test(path) else list(_inside(path, test, passed_over))
            for scene in inside or [path]:
                found.setdefault(os.path.realpath(scene), Path(os.path.abspath(scene)))  # noqa: PTH100
    if passed_over:
        logger.warning(
            "Folders that hold nothing to work on are left out: %s%s.",
            ", ".join(map(str, passed_over[:5])),
            f" and {len(passed_over) - 5} more" if len(passed_over) > 5 else "",
        )
    return _named(list(found.values()))


def _is_list(path: Path) -> bool:
    return path.suffix.lower() in _LIST_SUFFIXES and path.is_file()


def _listed(file: Path) -> list[Path]:
    """A path a line, relative to the file. ScanNet++'s lists in ROOT/splits name ids in ../data."""
    check_size(file, MAX_DOCUMENT_BYTES)
    lines = [line.strip().strip("\"'").replace("\\", "/") for line in read_text(file).splitlines()]
    names = [os.path.expanduser(line) for line in lines if line and line[0] != "#"]  # noqa: PTH111
    if not names or any("\0" in name or len(name) >= 4096 for name in names):
        raise SceneBenchError(f"{file}: is not a list of scenes. Write one path a line.")
    places = (file.parent, file.parent / ".." / "data", Path())
    return [
        next(filter(os.path.exists, (place / name for place in places)), file.parent / name)
        for name in names
    ]


def _inside(
    folder: Path, test: Test, passed_over: list[Path], depth: int = _DEPTH
) -> Iterator[Path]:
    try:
        children = sorted(folder.glob("[!.]*")) if folder.is_dir() else []
    except OSError as error:
        raise unreadable(folder, error) from error
    for child in children:
        if test(child):
            yield child
        elif child.is_dir() and (test is is_tour or not (child / BATCH_FOLDER).exists()):
            below: list[Path] = []
            found = list(_inside(child, test, below, depth - 1)) if depth > 1 else []
            passed_over += below if found else [child]
            yield from found


def _named(scenes: Sequence[Path]) -> dict[str, Path]:
    """Name scenes by file or folder, with as many parent folders as tell namesakes apart."""
    parts = {scene: _parts(scene) for scene in scenes}
    lengths = dict.fromkeys(scenes, 1)
    while True:
        names = {scene: "-".join(parts[scene][-lengths[scene] :]).lstrip(".") for scene in scenes}
        counts = Counter(name.lower() for name in names.values())
        clashing = [scene for scene in scenes if counts[names[scene].lower()] > 1]
        if not clashing:
            return {name: scene for scene, name in names.items()}
        if all(lengths[scene] >= len(parts[scene]) for scene in clashing):
            raise SceneBenchError(
                f"{clashing[0]}: has the name of another scene beside it. Rename one, or list "
                "the scenes in a .txt file."
            )
        for scene in clashing:
            lengths[scene] += 1


def _parts(scene: Path) -> tuple[str, ...]:
    if scene.suffix == ".json":
        return scene.parent.parts[1:]
    name = scene.name if scene.is_dir() else scene.stem.removesuffix(".compressed")
    return (*scene.parent.parts[1:], name)
