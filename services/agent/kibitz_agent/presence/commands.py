"""`/presence`: where the bot takes part unasked. Its answers are public, since they concern everyone."""

from kibitz import Hub
from kibitz_agent.commands.changes import change
from kibitz_agent.commands.declaring import for_admins
from kibitz_agent.hub.host import Context
from kibitz_agent.presence.monologue import Monologue
from kibitz_runtime.servers import Servers

_READING = "\n-# I read what is said here, and may remember it. To be left out, use `/privacy optout`."


class PresenceCommands:
    def __init__(self, servers: Servers, monologue: Monologue) -> None:
        self._servers = servers
        self._monologue = monologue

    def setup(self, hub: Hub) -> None:
        for function in (self.ambient, self.monologue):
            hub.add_command(for_admins(function, name=f"presence {function.__name__}", ephemeral=False))

    async def ambient(self, ctx: Context, on: bool) -> str:
        """Let me follow this channel, and join in when I have something to add.

        Args:
            on: Whether I do
        """
        return self._switch(ctx, "ambient", on, "join in on the talk")

    async def monologue(self, ctx: Context, on: bool) -> str:
        """Let me think about this channel between messages, and sometimes start a conversation.

        Args:
            on: Whether I do
        """
        if on:
            ctx.writes += self._monologue.starting(ctx.turn.request)
        return self._switch(ctx, "monologue", on, "start conversations")

    def _switch(self, ctx: Context, kind: str, on: bool, deed: str) -> str:
        summary = f"I {'may now' if on else 'no longer'} {deed} in <#{ctx.channel_id}>."
        change(self._servers, ctx, {(kind, ctx.channel_id): on or None}, summary)
        return summary + _READING if on else summary
