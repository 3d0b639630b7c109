"""Who may ask anything of the server: the holder of a token, on this host, from this page."""

import ipaddress
import secrets
import socket
from collections.abc import Mapping
from typing import Literal
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Role = Literal["owner", "study", "answer"]
"""The other two are for guests, whose addresses open one mode and never a key."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Checks each request's token. The page is at /?token=TOKEN, and its files under /TOKEN/.

    A cookie would also be sent to every other server on the same host.
    """

    def __init__(self, app: ASGIApp, tokens: Mapping[Role, str], host: str) -> None:
        self._app, self._tokens = app, tokens
        self._is_local = is_loopback(host)
        self._names = {"localhost"}
        if not self._is_local:
            self._names |= {host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        given, _, path = scope["path"].removeprefix("/").partition("/")
        if scope["path"] == "/":
            given = QueryParams(scope["query_string"]).get("token", "")
        role, headers = self._role(given), Headers(scope=scope)
        app = self._app
        if role is None:
            app = _refusal("Open the whole address that scenebench review printed, with its token.")
        elif not self._is_our_host(headers.get("host", "")):
            app = _refusal("This is not a name of the server. Use the one that it printed.")
        elif not _is_from_our_page(headers, is_the_page=not path):
            app = _refusal("Requests from other sites are refused.")
        await app({**scope, "path": f"/{path}", "role": role}, receive, send_with_headers)

    def _role(self, given: str) -> Role | None:
        for role, token in self._tokens.items():
            if secrets.compare_digest(given.encode(errors="replace"), token.encode()):
                return role
        return None

    def _is_our_host(self, header: str) -> bool:
        """Return whether a Host header names this server, on any port, as a tunnel has its own.

        Another site can point a name of its own at this machine, but never a numeric address.
        """
        try:
            name = urlsplit(f"//{header}").hostname or ""
            return (
                name in self._names or ipaddress.ip_address(name).is_loopback or not self._is_local
            )
        except ValueError:
            return False


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_from_our_page(headers: Headers, *, is_the_page: bool) -> bool:
    if "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]:
        return False
    is_followed_link = is_the_page and headers.get("sec-fetch-dest") == "document"
    return is_followed_link or headers.get("sec-fetch-site", "none") in ("same-origin", "none")


def _refusal(remedy: str) -> ASGIApp:
    return PlainTextResponse(f"Forbidden. {remedy}\n", 403)
