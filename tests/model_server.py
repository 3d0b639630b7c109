"""A scriptable model server on loopback, for tests and benchmarks.

    with ModelServer(lambda request: "yes" if request.pictures else "no", delay_s=0.2) as server:
        model = open_model(ModelSettings("openai/test", base_url=server.url))

The script is one answer, a list of answers (the last repeats) or a function of the Request.
An answer is a text, a dict (sent as JSON text), a `chat(...)`, an `error(...)` or any Response.

To keep it off a benchmark's interpreter lock, run it as a program. It prints its address:

    python -m tests.model_server --delay 0.2 --reply yes
"""

import argparse
import base64
import json
import threading
import time
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict  # with names in lower case
    data: bytes
    time: float = field(default_factory=time.monotonic)

    @cached_property
    def body(self):
        return json.loads(self.data)

    @property
    def parts(self):
        contents = [message["content"] for message in self.body["messages"]]
        lists = [[{"type": "text", "text": c}] if isinstance(c, str) else c for c in contents]
        return [part for parts in lists for part in parts]

    @property
    def text(self):
        """Of every message."""
        return "\n".join(part["text"] for part in self.parts if part["type"] == "text")

    @property
    def pictures(self):
        """As JPEG or PNG bytes."""
        urls = [part["image_url"]["url"] for part in self.parts if part["type"] == "image_url"]
        return [base64.b64decode(url.partition(",")[2]) for url in urls]

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


@dataclass
class Response:
    body: object  # bytes are sent as they are, and anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Response(None, status=0)


def chat(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    return Response({"id": "1", "model": "test-1", "choices": [choice], "usage": usage})


def error(status, message="It went wrong.", headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, script="yes", *, delay_s=0.0, port=0, keep_requests=True):
        super().__init__(("127.0.0.1", port), _Handler)
        self.script, self.delay_s, self.keep_requests = script, delay_s, keep_requests
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.requests = []
        self.count = self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        with self._lock:
            number = self.count
            self.count += 1
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            if self.keep_requests:
                self.requests.append(request)
        try:
            answer = self.script(request) if callable(self.script) else self.script
            time.sleep(self.delay_s)
        finally:
            with self._lock:
                self._at_once -= 1
        if isinstance(answer, list):
            answer = answer[min(number, len(answer) - 1)]
        if isinstance(answer, Response):
            return answer
        return chat(answer if isinstance(answer, str) else json.dumps(answer))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the client was killed, or gave up waiting

    def do_GET(self):
        self._send(Response({"object": "list", "data": [{"id": "test", "object": "model"}]}))

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.answer(Request(self.path, headers, data)))

    def _send(self, response):
        if response is HANG_UP:
            raise ConnectionResetError
        body = response.body
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (headers | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Give every request the same reply.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0.0, help="seconds")
    parser.add_argument("--reply", default="yes")
    args = parser.parse_args()
    server = ModelServer(args.reply, delay_s=args.delay, port=args.port, keep_requests=False)
    print(server.url, flush=True)
    server.serve_forever()
