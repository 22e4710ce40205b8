"""How a command changes its own server, and only that one."""

from pydantic import JsonValue

from kibitz_agent.hub.host import Context
from kibitz_runtime.servers import Path, Servers


def guild_of(ctx: Context) -> int:
    assert ctx.guild_id, "the command is marked server_only"
    return ctx.guild_id


def change(servers: Servers, ctx: Context, values: dict[Path, JsonValue], summary: str) -> str:
    """Returns the summary, which is both the audit list's entry and the answer."""
    ctx.writes += servers.changing(guild_of(ctx), values, by=ctx.member_id, summary=summary)
    return summary


def where(scope_id: int, ctx: Context) -> str:
    return "this server" if scope_id == ctx.guild_id else f"<#{scope_id}>"
