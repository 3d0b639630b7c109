import json
import shlex

from scenebench.cli.main import scenebench
from scenebench.io.questions import read_questions, read_replies
from tests.model_server import ModelServer


def test_the_demo_runs_every_stage_and_its_closing_command_works(tmp_path, capsys):
    out = tmp_path / "my demo"
    assert scenebench(["demo", "--out", str(out)]) == 0
    audit = json.loads((out / "audit.json").read_text())
    assert audit["right"] == audit["questions"] > 50
    assert "random" in (out / "report.html").read_text(encoding="utf-8")
    assert "Generated apartments" in (out / "export/README.md").read_text(encoding="utf-8")

    _, *command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    with ModelServer(lambda request: f"{len(request.pictures)} pictures") as server:
        command[command.index("--base-url") + 1] = server.url
        assert scenebench([*command, "--limit", "3"]) == 0
    own = {q.id: len(q.pictures) for q in read_questions(out / "questions.jsonl")}
    replies = read_replies(out / "runs/qwen/replies.jsonl")
    assert len(replies) == 3 and all(r.reply == f"{32 + own[r.id]} pictures" for r in replies)
