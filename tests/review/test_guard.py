import json
import socket
from dataclasses import replace

import pytest

from scenebench.cli.main import scenebench
from scenebench.io.questions import read_questions, write_questions
from scenebench.io.verdicts import verdicts_path
from scenebench.review.catalogue import Catalogue
from scenebench.review.guard import Guard
from scenebench.review.server import make_app
from tests.review.conftest import rows_of
from tests.review.serving import Client, Refused, review_command


@pytest.fixture
def routes(questions):
    """Every route's path, with a body for those that take one."""
    found = make_app(Catalogue(questions), [], {}).routes
    return {route.path: "{}" if "POST" in route.methods else None for route in found}


def test_every_route_needs_the_token(client, routes):
    video = client.question("is")["media"]["video"]
    paths = routes | dict.fromkeys(("/page/main.js", f"/media/{video}", "/favicon.ico"))
    assert len(paths) > 20 and "/" in paths
    assert client.address.startswith("http://127.0.0.1:")
    for path, body in paths.items():
        for prefix in ("", "/" + "0" * 32, f"/{client.token[:-1]}", "/%C3%A9"):
            assert client.raw(prefix + path, body)[0] == 403, prefix + path
    assert [client.raw(f"/?token={token}")[0] for token in ("", "é".encode().hex())] == [403, 403]
    status, headers, _ = client.raw(f"/?token={client.token}")
    assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]
    assert "Set-Cookie" not in headers and "Access-Control-Allow-Origin" not in headers


def test_other_hosts_and_origins_are_refused_but_a_tunnel_is_not(client, questions):
    shown, path = client.question("is"), f"/{client.token}/api/verify/decide"
    body = json.dumps({"by": "tester", "id": "is", "digest": shown["digest"], "verdict": "reject"})
    for headers in (
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
        {"Host": "192.0.2.1"},
        {"Host": "["},
        {"Origin": "http://other.example"},
        {"Origin": f"http://127.0.0.1:{client.port + 1}"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert client.raw(path, body, **headers)[0] == 403, headers
        assert client.raw(f"/?token={client.token}", **headers)[0] == 403, headers
    assert not verdicts_path(questions).exists()
    assert client.raw(path, body, Host="localhost:9", Origin="http://localhost:9")[0] == 200
    followed = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    assert client.raw(f"/?token={client.token}", **followed)[0] == 200


def test_a_server_for_other_machines_knows_its_own_names():
    is_ours = Guard(None, {}, "0.0.0.0")._is_our_host
    assert is_ours(f"{socket.gethostname()}:80") and is_ours("192.0.2.1:80") and is_ours("[::1]:80")
    assert not is_ours("other.example:80")


def test_a_guest_gets_one_mode(client, routes):
    allowed = {"study": {"study/view", "study/rate"}, "answer": {"answer/view", "answer/answer"}}
    for mode, own in allowed.items():
        guest = client.guest(mode, "guest")
        statuses = {
            path.removeprefix("/api/"): guest.raw(f"/{guest.token}{path}", body)[0]
            for path, body in routes.items()
            if path.startswith("/api/")
        }
        assert {path for path, status in statuses.items() if status != 403} == own | {"session"}
        for path in (f"/?token={guest.token}", f"/{guest.token}/api/session"):
            assert client.token.encode() not in guest.raw(path)[2]


def test_the_printed_address_can_be_a_guests(questions):
    with review_command(questions, "--only", "answer") as (_, address):
        client = Client(address)
        assert client.get("session")["modes"] == ["answer"]
        assert client.raw(f"/{client.token}/api/verify/view")[0] == 403


def test_only_the_sets_own_pictures_and_videos_are_served(serve, questions):
    private, run = questions.parent.parent / "private.png", questions.parent / "runs" / "odd"
    private.write_bytes((questions.parent / "shot.png").read_bytes())
    first, *rest = read_questions(questions)
    write_questions(questions, [*rest, first, replace(first, id="key", video=questions)])
    run.mkdir(parents=True)
    (run / "link.png").symlink_to(private)
    (run / "run.json").write_text('{"questions": "../../questions.jsonl"}')
    steps = [{"pictures": ["../../../private.png", str(private), "link.png", "run.json"]}]
    (run / "replies.jsonl").write_text(json.dumps({"id": "is", "reply": "yes", "steps": steps}))
    client = serve(run)

    assert client.question("key")["media"] == {"video": None, "images": [], "missing": ["video"]}
    key = client.get("replay/choices")["runs"][0][0]
    episode = client.get("replay/view", first=key, id="is")["episodes"][0]
    assert episode["steps"][0]["pictures"] == [None] * 4
    for name in ("../app.py", "..%2Fapp.py", "%2e%2e/app.py", "questions.jsonl", str(private)):
        for folder in ("page", "media"):
            assert client.raw(f"/{client.token}/{folder}/{name}")[0] == 404
    address = f"/{client.token}/media/{client.question('is')['media']['video']}"
    status, _, part = client.raw(address, Range="bytes=100-199")
    assert (status, part) == (206, first.video.read_bytes()[100:200])


def test_bad_requests_are_named_and_leave_no_trace(client, questions):
    with pytest.raises(Refused, match=r"400 .*is not the letter of an option"):
        client.decide("pick", "edit", answer="D")
    with pytest.raises(Refused, match=r"400 .*cannot be edited"):
        client.decide("pick", "edit", video="../other.mp4")
    with pytest.raises(Refused, match=r"400 .*Your name needs a letter"):
        client.post("verify/undo", by=" ")
    assert client.raw(f"/{client.token}/api/verify/undo", "[" * 9999)[0] == 400
    assert client.raw(f"/{client.token}/api/verify/undo", " " * (1 + (1 << 20)))[0] == 413
    assert not verdicts_path(questions).exists()
    client.decide("far", "edit", answer="1,5")
    assert rows_of(verdicts_path(questions))[0]["changes"] == {"answer": 1.5}


def test_mistakes_on_the_command_line_are_one_line(client, questions, tmp_path, capsys):
    (tmp_path / "empty.jsonl").touch()
    for arguments, message in (
        ([questions, "--port", client.port], "cannot be listened on"),
        ([questions, "--port", 70000], "cannot be listened on"),
        ([tmp_path / "absent.jsonl"], "cannot be read"),
        ([tmp_path / "empty.jsonl"], "has no questions"),
        ([questions, tmp_path / "empty.jsonl"], "one set at a time"),
        ([questions, "--results"], "no study has been started"),
        ([questions, "--save-scenes", tmp_path], "none of its scenes has been corrected"),
    ):
        assert scenebench(["review", *map(str, arguments)]) == 2
        out, err = capsys.readouterr()
        assert not out and message in err and err.count("\n") == 1
