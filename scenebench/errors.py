"""The one error family."""


class SceneBenchError(Exception):
    """Something the user can put right.

    The message is one line that names the file, the cause and the remedy. The commands print
    it without a traceback and exit with status 2.
    """


class BackendError(SceneBenchError):
    """A rendering back end cannot run on this machine."""
