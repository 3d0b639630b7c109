"""Prompts are text files with {placeholders}, which a user can copy and edit."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path

from scenebench.configs import CONFIGS
from scenebench.core.digests import bytes_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_text

SHIPPED = CONFIGS / "prompts"

# Only a bare name in braces is a placeholder, so JSON and \boxed{answer} need no escaping.
_PLACEHOLDER = re.compile(r"\\[a-zA-Z]+\{\w*\}|\{ *(?P<name>[A-Za-z_]\w*) *\}")


@dataclass(frozen=True)
class Prompt:
    path: Path
    text: str

    @property
    def placeholders(self) -> set[str]:
        return {match["name"] for match in _PLACEHOLDER.finditer(self.text) if match["name"]}

    @property
    def digest(self) -> str:
        return bytes_digest(self.text.encode())

    def fill(self, **values: object) -> str:
        return _PLACEHOLDER.sub(lambda m: str(values[m["name"]]) if m["name"] else m[0], self.text)


def load_prompt(name: str, folder: Path | None = None) -> Prompt:
    """Read NAME.txt from the user's folder if it is there, and otherwise the shipped one.

    An edited prompt may use the placeholders of the shipped one, and may leave any out.
    """
    shipped = _read(SHIPPED / f"{name}.txt")
    if folder is None:
        return shipped
    _check_names(folder)
    path = folder / shipped.path.name
    if not path.is_file():
        return shipped
    edited = _read(path)
    if not edited.text:
        raise SceneBenchError(f"{path}: is empty. Write a prompt in it, or delete it.")
    for unknown in sorted(edited.placeholders - shipped.placeholders):
        known = ", ".join(f"{{{known}}}" for known in sorted(shipped.placeholders)) or "none"
        raise SceneBenchError(f"{path}: {{{unknown}}} is not a placeholder here. It takes {known}.")
    return edited


def _read(path: Path) -> Prompt:
    return Prompt(path, read_text(path).replace("\r\n", "\n").strip())


def _check_names(folder: Path) -> None:
    """Refuse a misnamed prompt file, which would otherwise be ignored without a word."""
    remedy = f"Copy the prompts to edit from {SHIPPED}, keeping their names."
    if not folder.is_dir():
        raise SceneBenchError(f"{folder}: is not a folder. {remedy}")
    known = {path.relative_to(SHIPPED).as_posix() for path in SHIPPED.rglob("*.txt")}
    given = {path.relative_to(folder).as_posix() for path in folder.rglob("*.txt")}
    for name in sorted(given - known):
        for likely in difflib.get_close_matches(name, known - given, n=1, cutoff=0.85):
            raise SceneBenchError(f"{folder / name}: is not a prompt's name. Rename it {likely}.")
    if not given & known:
        raise SceneBenchError(f"{folder}: holds no prompt. {remedy}")
