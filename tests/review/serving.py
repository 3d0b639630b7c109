"""A review server and a browser, for tests, the benchmark and the README's picture."""

import http.client
import json
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

_QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    # The browser's own toolbar, and a new process for each page, would double the tests' time.
    *("--kiosk", "--disable-site-isolation-trials"),
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,"
    "PreloadTopChromeWebUI,WebUIReloadButton,RenderDocument,SpareRendererForSitePerProcess,"
    "PaintHolding,Translate,MediaRouter,GlobalMediaControls,OptimizationHints,BackForwardCache,"
    "ProactivelySwapBrowsingInstance,HttpsUpgrades",
]
_COMMAND = "import sys; from scenebench.cli.main import scenebench; sys.exit(scenebench())"


class Refused(Exception):
    pass


class Client:
    """Asks what the page would."""

    def __init__(self, address, by="tester"):
        self.address, self.by = address, by
        self.port, self.token = urlsplit(address).port, address.partition("token=")[2]

    def raw(self, path, body=None, **headers):
        """The status, headers and body. The path is sent as it is written."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def get(self, path, **query):
        return self._json(f"{path}?{urlencode({'by': self.by} | query)}")

    def post(self, path, **fields):
        return self._json(path, json.dumps({"by": self.by} | fields))

    def question(self, id):
        return self.get("verify/view", id=id)["question"]

    def decide(self, id, verdict, shown=None, **changes):
        shown = shown or self.question(id)
        seen = {name: shown[name] for name in ("id", "digest", "after", "stamp")}
        return self.post("verify/decide", verdict=verdict, changes=changes, **seen)

    def guest(self, mode, by):
        token = self.get("session")["guestTokens"][mode]
        return Client(self.address.replace(self.token, token), by)

    def _json(self, path, body=None):
        status, _, text = self.raw(f"/{self.token}/api/{path}", body)
        if status != 200:
            raise Refused(f"{status} {text.decode()}")
        return json.loads(text)


@contextmanager
def review_command(*arguments):
    """Yields the process and the address that it printed."""
    command = [sys.executable, "-c", _COMMAND, "review", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)
        yield browser
        browser.close()
