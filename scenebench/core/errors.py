"""The errors that users see."""

import difflib
import shlex
import sys
from collections.abc import Iterable


class SceneBenchError(Exception):
    """A mistake that the user can put right.

    The message is one line that names the file, the cause and the remedy. The commands print
    it without a traceback and exit with status 2.
    """


class OutputExistsError(SceneBenchError):
    """The output holds other results, which only `overwrite` may replace."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(path, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.cause}. Choose another --out, or add --overwrite."


class ForeignFileError(SceneBenchError):
    """A file that SceneBench did not write is in the way. Not even `overwrite` replaces it."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]}: is in the way, and is not as SceneBench wrote it, so --overwrite "
            "does not replace it. Move it, or choose another --out."
        )


class OutdatedError(SceneBenchError):
    """A file was made from inputs that have changed since. The message says how to remake it."""


class BackendError(SceneBenchError):
    """A rendering back end cannot run on this machine."""


def install_command(extra: str) -> str:
    """Return the pip command for an extra. Another Python's pip would search an index for it."""
    if sys.platform == "win32":  # cmd.exe knows only double quotes
        return f'"{sys.executable}" -m pip install "scenebench[{extra}]"'
    return f"{shlex.quote(sys.executable)} -m pip install 'scenebench[{extra}]'"


def file_error(
    place: object, cause: str, remedy: str = "Correct the file there."
) -> SceneBenchError:
    """Return the error for a fault at `place`: a file, or a file and where in it."""
    return SceneBenchError(f"{place}: {cause}. {remedy}")


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Return the remedy for an unknown name: the nearest known one, or else all of them."""
    known = list(known)
    likely = difflib.get_close_matches(wrong.lower(), known, n=1)
    return f"Did you mean {likely[0]}?" if likely else f"Use {', '.join(known)}."
