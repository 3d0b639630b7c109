"""The server, as the SDK's own client meets it."""

import base64
import sys

import anyio
from mcp import Client, StdioServerParameters

from scenebench import api
from scenebench.agents.settings import AgentSettings
from scenebench.evaluation.mcp_server import mcp_server
from scenebench.evaluation.sessions import QuestionSession, SceneSession
from tests.agents.flats import SECRET, question, rows_of

PROGRAM = "import sys; from scenebench.cli.main import scenebench; sys.exit(scenebench())"


def said(result):
    return " ".join(part.text for part in result.content if part.type == "text")


def pictures(result):
    images = (part for part in result.content if part.type == "image")
    return [api.decode(api.Picture(base64.b64decode(part.data))) for part in images]


def test_a_client_looks_moves_meets_a_wall_and_finishes_an_episode(tour, tmp_path):
    path, out = tmp_path / "questions.jsonl", tmp_path / "run"
    api.write_questions(path, [question(tour), question(tour, 1, kind="text", answer=SECRET)])
    flags = ["--out", out, "--frames", 2, "--steps", 3, "--view-width", 96, "--backend", "cpu"]
    command = ["-c", PROGRAM, "mcp", *map(str, [path, *flags])]

    async def converse():
        async with Client(StdioServerParameters(command=sys.executable, args=command)) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"look", "move", "map", "mark", "distance", "answer"} <= names
            assert (await client.call_tool("look")).is_error
            opening = await client.call_tool("next_question")
            assert "Is there a lamp in room 0?" in said(opening) and len(pictures(opening)) == 4
            moved = await client.call_tool("move", {"direction": "up", "metres": 0.1})
            assert "You moved up" in said(moved) and pictures(moved)[0].size == (96, 72)
            stopped = await client.call_tool("move", {"direction": "forward", "metres": 50})
            assert said(stopped).startswith("Blocked")
            assert (await client.call_tool("zoom", {"factor": "much"})).is_error
            assert "spent" in said(await client.call_tool("look"))
            assert (await client.call_tool("answer", {"text": " "})).is_error
            assert "left: 1" in said(await client.call_tool("answer", {"text": "yes"}))
            assert len(rows_of(out)) == 1  # already, should the server be killed
            assert SECRET not in said(await client.call_tool("next_question"))

    anyio.run(converse)
    [row] = rows_of(out)
    actions = ["move up 0.1", "move forward 50", "zoom much", "answer"]
    assert [step["action"] for step in row["steps"]] == actions
    assert all("world_to_camera" in step for step in row["steps"])

    settings = AgentSettings(frames=2, steps=3, view_width=96)
    resumed = QuestionSession(path, out, "assistant", settings, api.RunSettings())
    assert [sample.task.id for sample in resumed.run.left] == ["q/1"]
    assert api.score(out, api.ScoreSettings(meteor="stems")).metrics["accuracy"] == 1


def test_a_scene_alone_is_explored_and_measured(world):
    async def converse():
        async with Client(mcp_server(SceneSession(lambda: world, 64))) as client:
            assert "view" not in {tool.name for tool in (await client.list_tools()).tools}
            for name in ("look", "look", "map"):
                assert len(pictures(await client.call_tool(name))) == 1
            for name, way in (("floor", "down"), ("ceiling", "up")):
                await client.call_tool("turn", {"direction": way, "degrees": 180})
                await client.call_tool("mark", {"name": name, "across": 500, "down": 500})
            assert (await client.call_tool("fly")).is_error
            return said(await client.call_tool("distance", {"first": "floor", "second": "ceiling"}))

    height_m = float(anyio.run(converse).split(" and ")[-1].split()[0])
    assert abs(height_m - world.placement.ceiling_m) < 0.05
