"""A session's tools over the Model Context Protocol, on standard input and output."""

from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from scenebench.agents.episode import Part, PosedImage
from scenebench.core.errors import SceneBenchError
from scenebench.evaluation.sessions import QuestionSession, SceneSession, ToolResult
from scenebench.models.interface import ToolCall


def mcp_server(session: SceneSession | QuestionSession) -> Server[Any]:
    in_turn = anyio.Lock()  # clients send calls at once, and there is one camera

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=t.name, description=t.description, input_schema=dict(t.parameters))
                for t in session.tools
            ]
        )

    async def call_tool(context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            async with in_turn:
                call = ToolCall.of(asked.name, asked.arguments)
                result = await anyio.to_thread.run_sync(session.call, call)
        except SceneBenchError as error:
            result = ToolResult([str(error)], is_error=True)
        return types.CallToolResult(
            content=[*map(_content, result.parts)], is_error=result.is_error
        )

    return Server(
        "scenebench",
        version=version("scenebench"),
        instructions=session.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(session: SceneSession | QuestionSession) -> None:
    """Serve until the client closes the connection."""

    async def run() -> None:
        server = mcp_server(session)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def _content(part: Part) -> types.TextContent | types.ImageContent:
    if isinstance(part, str):
        return types.TextContent(text=part)
    picture = part.picture if isinstance(part, PosedImage) else part
    return types.ImageContent(data=picture.base64.decode(), mime_type=picture.media_type)
