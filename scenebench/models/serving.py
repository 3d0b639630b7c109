"""A model server that a worker starts for itself, on its own GPU and its own node's loopback."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import time
import zlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, fields
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.models.settings import ModelSettings

_HOST = "127.0.0.1"
_PORTS = range(20000, 30000)  # below those that the system hands out
_STOP_S = 20
_MOST_STARTS = 2
# Its input closes when the worker ends, even by SIGKILL. It then stops the server's process group.
_GUARD = f"""read _; kill -TERM -$0
for _ in $(seq {_STOP_S}); do sleep 1; kill -0 -$0 || exit; done; kill -KILL -$0"""


@dataclass(frozen=True, repr=False)
class ServedModel(ModelSettings):
    """A model, with the command that serves it if the job is to start one."""

    serve: str | None = None
    """A shell command for an OpenAI-compatible server that listens on 127.0.0.1:{port}."""
    serve_minutes: float = 30.0
    """How long it may take to answer for the first time."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.serve is None:
            return
        if "{port}" not in self.serve:
            raise SceneBenchError(
                "The serve command has no {port}, and workers may share a node. Add --port {port}."
            )
        if self.base_url or not self.model.startswith("openai/"):
            raise SceneBenchError(
                "A model with a serve command is named openai/NAME, and has no base_url."
            )


def runs_on_worker(model: ModelSettings | None) -> bool:
    """Whether the model may want the worker's GPU. A plug-in may; a hosted model does not."""
    hosted = ("openai/", "anthropic/", "google/")
    is_served = isinstance(model, ServedModel) and model.serve is not None
    return model is not None and (is_served or not model.model.startswith(hosted))


class ServerProcess:
    """A worker's one server. It starts on first use, and again if it has died."""

    def __init__(self, logs: Path, slot: int = 0) -> None:
        self._logs, self._slot = logs, slot
        self._running = ExitStack()
        self._server: subprocess.Popen[bytes] | None = None
        self._port = 0
        self._failures: list[SceneBenchError] = []  # of the last starts in a row

    def ready(self, model: ModelSettings) -> ModelSettings:
        """Return the settings with which to call the model now."""
        values = {field.name: getattr(model, field.name) for field in fields(ModelSettings)}
        if isinstance(model, ServedModel) and (command := model.serve):
            if len(self._failures) >= _MOST_STARTS:  # the next scenes need not wait for it again
                raise self._failures[-1].with_traceback(None)
            if self._server is None or self._server.poll() is not None:
                self.close()
                try:
                    self._start(command, 60 * model.serve_minutes)
                except SceneBenchError as error:
                    self.close()
                    self._failures.append(error)
                    raise
                self._failures.clear()
            values["base_url"] = f"http://{_HOST}:{self._port}/v1"
        return ModelSettings(**values)

    def close(self) -> None:
        self._running.close()
        self._server = None

    def _start(self, command: str, wait_s: float) -> None:
        if sys.platform == "win32":
            raise SceneBenchError(
                "A serve command needs Linux or macOS, whose process groups end the server with "
                "its worker. On Windows, start the server yourself and give its base_url."
            )
        # The same port each time if it is free, because a judge's replies are filed by address.
        self._port = _free_port(zlib.crc32(f"{self._logs} {command}".encode()) + self._slot)
        for name in ("no_proxy", "NO_PROXY"):  # compute nodes often have a proxy
            os.environ[name] = f"{os.environ.get(name, '')},{_HOST}".lstrip(",")
        self._logs.mkdir(parents=True, exist_ok=True)
        log = self._logs / f"server-{socket.gethostname()}-{self._port}.log"
        with log.open("ab") as output:
            server = subprocess.Popen(
                command.replace("{port}", str(self._port)),
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        guard = subprocess.Popen(
            ["sh", "-c", _GUARD, str(server.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._running.enter_context(guard)
        self._running.callback(guard.kill)
        self._running.callback(_stop, server)
        self._server = server

        deadline = time.monotonic() + wait_s
        while not _answers(self._port):
            if server.poll() is not None:
                raise SceneBenchError(
                    f"{log}: the model server ended with status {server.returncode} before it "
                    "answered. See its output there, and correct the serve command."
                )
            if time.monotonic() > deadline:
                raise SceneBenchError(
                    f"{log}: the model server did not answer in {wait_s:.0f} s. See its output "
                    "there, or raise serve_minutes."
                )
            time.sleep(0.2)


def _stop(server: subprocess.Popen[bytes]) -> None:
    """The whole group: the shell may end before the server has let go of the GPU."""
    assert sys.platform != "win32"
    deadline = time.monotonic() + _STOP_S
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.05)
            server.poll()
            os.killpg(server.pid, 0)
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()


def _free_port(first: int) -> int:
    for offset in range(len(_PORTS)):
        port = _PORTS[(first + 101 * offset) % len(_PORTS)]  # strides over other workers' ports
        with suppress(OSError), socket.create_server((_HOST, port)):
            return port
    raise SceneBenchError(f"No port of {_HOST} is free for the model server. Use another node.")


def _answers(port: int) -> bool:
    """Return whether the server is ready. One that is loading refuses to connect, or says 503."""
    connection = http.client.HTTPConnection(_HOST, port, timeout=10)
    try:
        connection.request("GET", "/v1/models")
        return connection.getresponse().status < 500
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
