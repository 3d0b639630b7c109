"""Single values from the settings that a trainer saves beside its results.

These YAML files name Python classes, so they are searched as text and never loaded.
"""

import os
import re
from pathlib import Path, PurePosixPath

from scenebench.formats.limits import MAX_YAML_BYTES

GSPLAT = "cfg.yml"
NERFSTUDIO = "config.yml"


def setting(path: Path, key: str) -> str | None:
    """The first plain value under `key`, at any depth. None without the file or the key."""
    found = re.search(rf"^ *{key}: (\S.*)$", _text(path), re.MULTILINE)
    return _unquoted(found[1]) if found else None


def dataset_of(run: Path) -> Path | None:
    """The folder or file that the run in this folder was trained on, if it is still there."""
    names = [setting(run / GSPLAT, "data_dir")]
    # nerfstudio writes a path as the list of its parts.
    for parts in re.findall(
        r"^ *data: .*pathlib.*Path\n((?: *- .*\n)+)", _text(run / NERFSTUDIO), re.M
    ):
        names.append(str(PurePosixPath(*map(_unquoted, re.findall(r"- (.*)", parts)))))
    # A relative path starts where training was started, which is usually above the run.
    places = (above / name for name in names if name for above in run.parents[:5])
    return next(filter(os.path.exists, places), None)


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(MAX_YAML_BYTES)
    except OSError:
        return ""


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value.strip()
    import yaml

    try:
        return str(yaml.safe_load(value))
    except (yaml.YAMLError, ValueError, RecursionError):
        return value
