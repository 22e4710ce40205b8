"""`/access`: where the bot answers, and whom."""

from typing import Literal

from kibitz import ChannelId, Hub, RoleId, UserId
from kibitz_agent.commands.changes import change, guild_of, where
from kibitz_agent.commands.declaring import for_admins
from kibitz_agent.hub.host import Context
from kibitz_runtime.servers import Servers

Rule = Literal["allow", "block", "default"]

_STANDINGS = {"allow": "allowed", "block": "blocked", "default": None}
_MODES = {"off": "never", "mention": "when mentioned", "always": "every message"}


class AccessCommands:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers

    def setup(self, hub: Hub) -> None:
        for function in (self.show, self.server, self.channel, self.role, self.member):
            hub.add_command(for_admins(function, name=f"access {function.__name__}"))

    async def show(self, ctx: Context) -> str:
        """Show where I answer, and whom."""
        server = ctx.turn.server
        modes = {guild_of(ctx): "mention"} | server.modes
        lines = [
            *(f"In {where(scope, ctx)} I answer: {_MODES[mode]}" for scope, mode in modes.items()),
            *(f"{_role(role, ctx)}: {standing}" for role, standing in server.roles.items()),
            *(f"<@{member}>: {standing}" for member, standing in server.members.items()),
            *(f"I may join in on the talk in <#{channel}>" for channel in server.ambient),
            *(f"I may start conversations in <#{channel}>" for channel in server.monologue),
            *(f"Paused in {where(scope, ctx)}" for scope in server.paused),
        ]
        return "\n".join(f"- {line}" for line in lines)

    async def server(self, ctx: Context, mode: Literal["off", "mention", "always"]) -> str:
        """Choose when I answer in channels that have no rule of their own.

        Args:
            mode: Never, when mentioned, or every message
        """
        summary = f"In this server I now answer: {_MODES[mode]}."
        return change(self._servers, ctx, {("modes", guild_of(ctx)): mode}, summary)

    async def channel(
        self,
        ctx: Context,
        mode: Literal["off", "mention", "always", "default"],
        channel: ChannelId | None = None,
    ) -> str:
        """Choose when I answer in a channel or category. Threads inherit it.

        Args:
            mode: Never, when mentioned, every message, or as the category or server
            channel: The channel or category; without it, this one
        """
        scope = channel or ctx.channel_id
        summary = f"In <#{scope}> I now answer: {_MODES.get(mode, 'as its category or the server')}."
        return change(self._servers, ctx, {("modes", scope): mode if mode in _MODES else None}, summary)

    async def role(self, ctx: Context, role: RoleId, rule: Rule) -> str:
        """Allow or block a role. To admit only some roles, block @everyone and allow those.

        Args:
            role: The role
            rule: Allow, block, or remove its rule
        """
        summary = f"{_role(role, ctx)} is now {_STANDINGS[rule] or 'without a rule'}."
        return change(self._servers, ctx, {("roles", role): _STANDINGS[rule]}, summary)

    async def member(self, ctx: Context, member: UserId, rule: Rule) -> str:
        """Allow or block a member, whatever their roles.

        Args:
            member: The member
            rule: Allow, block, or remove their rule
        """
        summary = f"<@{member}> is now {_STANDINGS[rule] or 'without a rule'}."
        return change(self._servers, ctx, {("members", member): _STANDINGS[rule]}, summary)


def _role(role_id: int, ctx: Context) -> str:
    return "@everyone" if role_id == ctx.guild_id else f"<@&{role_id}>"
