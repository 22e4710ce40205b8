"""A real MCP server: on stdio or, given a port, on streamable HTTP."""

import os
import sys

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("club", log_level="ERROR")


@server.tool()
def rating(player: str) -> str:
    """A player's rating."""
    if player != "Ann":
        raise ToolError("No such player.")
    return "Ann is rated 1850."


@server.tool(name="board.photo")
def photo() -> list:
    return ["The board:", Image(data=b"pixels", format="png")]


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def header(name: str, ctx: Context) -> str:
    return ctx.request_context.request.headers[name]


@server.tool()
def crash(tally: str) -> str:
    with open(tally, "a") as file:  # noqa: PTH123
        file.write("x")
    os._exit(1)


@server.tool()
def swap() -> str:
    server.remove_tool("swap")
    server.add_tool(lambda: "New.", name="swapped")
    return "Swapped."


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
