"""Finding a service's key, and keeping it out of files and logs."""

import base64
import logging
import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from scenebench.core.errors import SceneBenchError
from scenebench.models.settings import ModelSettings

_HIDDEN = "[hidden]"
_SHORTEST_SECRET = 8  # hiding a stand-in such as EMPTY would garble replies
_KEY_LIKE = re.compile(r"\b(?:sk-[\w*.-]{8,}|AIza[\w-]{20,}|hf_[A-Za-z0-9]{20,})")
_TOKEN_IN_PATH = re.compile(r"(?=.*\d)[\w.~-]{20,}")
_CLIENT_LOGGERS = ("httpx", "httpx2", "openai._base_client", "anthropic._base_client")

# Process-wide, like the environment that they come from and the loggers that they could reach.
_secrets: frozenset[str] = frozenset()


@dataclass(frozen=True, repr=False)
class Endpoint:
    key: str
    url: str | None = None  # None is the provider's own; never holds a user, password or query
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


def find_endpoint(
    settings: ModelSettings, host: str, url_variable: str, *key_variables: str
) -> Endpoint:
    """Return the settings' address and key, or else those in the provider's usual variables.

    The usual key goes only to the provider's own `host`, over HTTPS. Another server gets a key only
    if `api_key_env` names one.
    """
    address = settings.base_url or os.environ.get(url_variable)
    if not address:
        return Endpoint(_key(settings, key_variables))
    ModelSettings(base_url=address)  # checks one that came from the environment
    url = urlsplit(address)
    is_own = url.scheme == "https" and f".{url.hostname}".endswith(f".{host}")
    key = _key(settings, key_variables if is_own else ())
    query, headers = dict(parse_qsl(url.query)), {}
    if url.username or url.password:
        login = [unquote(url.username or ""), unquote(url.password or "")]
        token = base64.b64encode(":".join(login).encode()).decode()
        headers["Authorization"] = f"Basic {token}"
        _keep_secret(login[1] or login[0], token)
    _keep_secret(*query.values(), *filter(_TOKEN_IN_PATH.fullmatch, url.path.split("/")))
    server = url.netloc.rpartition("@")[2]
    return Endpoint(key, f"{url.scheme}://{server}{url.path.rstrip('/')}", query, headers)


def hide_keys(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return _KEY_LIKE.sub(_HIDDEN, text)


def _key(settings: ModelSettings, usual: tuple[str, ...]) -> str:
    named = settings.api_key_env
    for variable in [named] if named else usual:
        if key := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise SceneBenchError(
                    f"{variable}: holds a space or a character that no key has. Set it again."
                )
            _keep_secret(key)
            return key
    if named and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", named):
        # Not repeated, for it may be the key itself.
        raise SceneBenchError(
            f"{settings.model}: api_key_env names no variable that is set. "
            "Put the key in an environment variable, and give that variable's name."
        )
    if named or usual:
        raise SceneBenchError(f"{settings.model}: needs a key. Set {named or usual[0]} to it.")
    return "EMPTY"  # the SDKs insist on a key, which most local servers ignore


def _keep_secret(*values: str) -> None:
    global _secrets
    kept = [value for value in values if len(value) >= _SHORTEST_SECRET]
    _secrets = _secrets.union(kept, (quote(value, safe="") for value in kept))
    for name in _CLIENT_LOGGERS:
        logging.getLogger(name).addFilter(_hide_in_record)


def _hide_in_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = hide_keys(record.getMessage()), None
    record.exc_info = None  # a traceback would repeat the address
    return True
