"""The review server: its routes, who may use each, and starting it."""

import gc
import getpass
import logging
import os
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_type_hints

import uvicorn
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from scenebench.core.errors import SceneBenchError
from scenebench.io.runs import REPLIES_FILE, RUN_FILE, Run, open_run
from scenebench.review.answering import AnswerMode
from scenebench.review.auditing import Auditor
from scenebench.review.catalogue import Catalogue, KnownRuns
from scenebench.review.correcting import CorrectMode
from scenebench.review.guard import Guard, Role, is_loopback
from scenebench.review.media import ServedMedia
from scenebench.review.refusals import EditConflict, Refusal, explain_request
from scenebench.review.replaying import ReplayMode
from scenebench.review.studying import StudyMode
from scenebench.review.verifying import VerifyMode

_PAGE = Path(__file__).with_name("page")
_PAGE_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MAX_BODY_BYTES = 1 << 20

DEFAULT_PORT = 8642


def make_app(catalogue: Catalogue, named: Sequence[Run], tokens: Mapping[Role, str]) -> Starlette:
    """Build the routes. They must be behind a `Guard`, which gives each request its role."""
    media, runs = ServedMedia(), KnownRuns(catalogue, named)
    auditor = Auditor(catalogue)
    verifying, correcting = VerifyMode(catalogue, media, auditor), CorrectMode(catalogue, auditor)
    studying, answering = StudyMode(catalogue, runs, media), AnswerMode(catalogue, media)
    replaying = ReplayMode(catalogue, runs, media)
    page_files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _PAGE_TYPES}

    async def page(request: Request) -> Response:
        catalogue.give_way()
        text = (_PAGE / "index.html").read_text("utf-8")
        return HTMLResponse(text.replace("TOKEN", tokens[request.scope["role"]]))

    async def page_file(request: Request) -> Response:
        if path := page_files.get(request.path_params["name"]):
            return Response(path.read_bytes(), media_type=_PAGE_TYPES[path.suffix])
        return _error("There is no such file.", 404)

    def media_file(request: Request) -> Response:
        path, media_type = media.files.get(request.path_params["name"], (None, None))
        if path is None or not path.is_file():
            return _error("There is no such file.", 404)
        return FileResponse(path, 200, {"Cache-Control": "private, max-age=86400"}, media_type)

    async def session(request: Request) -> Response:
        if (role := request.scope["role"]) != "owner":
            return _json({"modes": [role], "start": role})
        return _json(
            {
                "modes": ["verify", "study", "answer", "replay"],
                "start": "replay" if named else "verify",
                "comparesRuns": len({run.folder.resolve() for run in named}) > 1,
                "title": "/".join(catalogue.path.resolve().parts[-2:]),
                "name": _user(),
                "guestTokens": {role: token for role, token in tokens.items() if role != "owner"},
            }
        )

    return Starlette(
        routes=[
            Route("/", page),
            Route("/page/{name}", page_file),
            Route("/media/{name}", media_file),
            Route("/api/session", session),
            _api("GET verify/filters", verifying.filters),
            _api("GET verify/view", verifying.view),
            _api("GET verify/footage", verifying.footage),
            _api("POST verify/decide", verifying.decide),
            _api("POST verify/undo", verifying.undo),
            _api("GET scene/view", correcting.scene),
            _api("POST scene/correct", correcting.correct),
            _api("POST scene/undo", correcting.undo),
            _api("POST scene/check", correcting.check),
            _api("GET study/subjects", studying.subjects),
            _api("POST study/start", studying.start),
            _api("POST study/resume", studying.resume),
            _api("GET study/view", studying.view, guest="study"),
            _api("POST study/rate", studying.rate, guest="study"),
            _api("GET study/results", studying.results),
            _api("GET study/plot.pdf", studying.plot),
            _api("GET answer/view", answering.view, guest="answer"),
            _api("POST answer/answer", answering.answer, guest="answer"),
            _api("GET replay/choices", replaying.choices),
            _api("GET replay/view", replaying.view),
        ]
    )


class _Nothing(BaseModel):
    pass


def _api(line: str, work: Callable[[Any], object], guest: Role | None = None) -> Route:
    """Return a route that calls `work` with the query or body, validated as its argument."""
    method, path = line.split()
    model: type[BaseModel] = get_type_hints(work)["request"]
    model = _Nothing if model is BaseModel else model

    async def endpoint(request: Request) -> Response:
        if request.scope["role"] not in ("owner", guest):
            return _error("This address is for one mode only.", 403)
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_BODY_BYTES:
                return _error(f"A request may hold {_MAX_BODY_BYTES >> 20} MiB at most.", 413)
        try:
            if method == "POST":
                asked = model.model_validate_json(body)
            else:
                asked = model.model_validate(dict(request.query_params))
        except ValidationError as error:
            return _error(explain_request(error), 400)
        try:
            result = await run_in_threadpool(work, asked)
        except SceneBenchError as error:
            if isinstance(error, Refusal) or request.scope["role"] == "owner":
                return _error(str(error), 409 if isinstance(error, EditConflict) else 400)
            logging.getLogger(__name__).warning("%s", error)  # which may name a file or a key
            return _error("That has failed. Please tell whoever gave you this address.", 400)
        is_pdf = isinstance(result, bytes)
        return Response(result, media_type="application/pdf") if is_pdf else _json(result)

    return Route(f"/api/{path}", endpoint, methods=[method])


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), status, media_type="application/json")


def _error(message: str, status: int) -> Response:
    return _json({"error": message.encode(errors="replace").decode()}, status)


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""


def open_subject(paths: Sequence[Path]) -> tuple[Path, list[Run]]:
    """The one question file that these paths are or answer, and those of them that are runs."""
    if not paths:
        raise SceneBenchError("Nothing is named. Give a question file, or a run's folder.")
    runs, files = [], {}
    for path in paths:
        if (path / "questions.jsonl").is_file() and not (path / RUN_FILE).exists():
            path /= "questions.jsonl"
        if path.is_dir() or path.name in (RUN_FILE, REPLIES_FILE):
            runs.append(open_run(path))
            path = runs[-1].questions
        files[path.resolve()] = path.parent.resolve() / path.name
    first, *others = files.values()
    if others:
        raise SceneBenchError(
            f"{others[0]}: is not the same question file as {first}. Review one set at a time."
        )
    return first, runs


class ReviewServer:
    """The review page's server. It listens as soon as it is made, and answers once run."""

    def __init__(self, paths: Sequence[Path], host: str = "127.0.0.1", port: int | None = 0):
        questions, runs = open_subject(paths)
        self._tokens = tokens = {role: secrets.token_hex(16) for role in get_args(Role)}
        app = Guard(make_app(Catalogue(questions), runs, tokens), tokens, host)
        self._socket = _listening(host, port)
        self.port: int = self._socket.getsockname()[1]
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        self._name = f"[{name}]" if ":" in name else name
        if not is_loopback(host):
            logging.getLogger(__name__).warning(
                "Other machines can reach this page, and its traffic is not encrypted."
            )
        config = uvicorn.Config(
            app,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,  # a paused video holds its connection open
        )
        self._server = uvicorn.Server(config)
        # Cutting such a connection at the end is no fault to report.
        logging.getLogger("uvicorn.error").addFilter(lambda _: not self._server.should_exit)

    def address(self, role: Role = "owner") -> str:
        return f"http://{self._name}:{self.port}/?token={self._tokens[role]}"

    def run(self) -> None:
        """As `serve`, with the interpreter tuned to stay prompt while a large set is read."""
        gc.freeze()
        sys.setswitchinterval(2e-4)
        self.serve()

    def __repr__(self) -> str:
        return f"ReviewServer at {self.address()}"

    def stop(self) -> None:
        self._server.should_exit = True

    def serve(self) -> None:
        """Answer requests until `stop`."""
        self._server.run([self._socket])


def _listening(host: str, port: int | None) -> socket.socket:
    """Open the listening socket: without a port, on the usual one if that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, DEFAULT_PORT if port is None else port), family=family
        )
    except (OSError, OverflowError) as error:
        if port is None:
            return _listening(host, 0)
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (")[0]
        raise SceneBenchError(
            f"{host}, port {port}: cannot be listened on ({cause}). "
            "Check --host, or give another --port; 0 picks a free one."
        ) from error
    # Connections inherit it. Without it, a reply's body waits 40 ms for its head to be confirmed.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def review(
    subject: Sequence[Path | str] | Path | str, *, host: str = "127.0.0.1", port: int | None = None
) -> ReviewServer:
    """Serve the review page for a question file or runs, from a background thread.

    Open the result's `address()`, and call its `stop()` when you have finished.
    """
    paths = [subject] if isinstance(subject, str | os.PathLike) else subject
    server = ReviewServer(list(map(Path, paths)), host, port)
    threading.Thread(target=server.serve, daemon=True).start()
    return server
