"""Runs a command of the hub, after checking once more that the member may."""

from kibitz import Hub, Notice
from kibitz.commands import MOST_CHOICES
from kibitz.commands import Command as HubCommand
from kibitz.loop import as_text
from kibitz_agent.history.records import Exchange
from kibitz_agent.hub.host import Hosts
from kibitz_agent.workflow.edge import Edge
from kibitz_agent.workflow.render import Render
from kibitz_agent.workflow.send import Send
from kibitz_agent.workflow.turn import Turn
from kibitz_contracts.chat import Level, Message
from kibitz_contracts.commands import Choice, Manifest
from kibitz_contracts.jobs import Autocomplete, Command, Suggestions
from kibitz_runtime.queue import Job


class Dispatch:
    def __init__(self, hub: Hub, hosts: Hosts, edge: Edge, render: Render, send: Send) -> None:
        self._hub = hub
        self._hosts = hosts
        self._edge = edge
        self._render = render
        self._send = send

    def manifest(self) -> Manifest:
        return Manifest(commands=tuple(command.spec for _, command in sorted(self._hub.commands.items())))

    async def run(self, turn: Turn[Command]) -> None:
        request = turn.request
        command = self._permitted(request)
        spec = command.spec
        if spec.is_turn and (spec.ephemeral or spec.level is not Level.MEMBER):
            await turn.make_private()
        ctx = self._hosts.of(turn).context("command")
        try:
            answer = as_text(await command.call(ctx, request.options)).strip() or as_text(None)
        except Notice as notice:
            if spec.is_turn:
                raise
            answer, ctx.writes = str(notice), []
        if turn.job.finished:  # the command was a question, and the workflow has answered it
            return
        exchange = Exchange(question=as_message(request), answer=answer, private_to=turn.private_to)
        is_logged = spec.is_turn and not spec.ephemeral
        await self._send(turn, await self._render(turn, answer), exchange if is_logged else None, ctx.writes)

    async def suggest(self, request: Autocomplete, job: Job) -> Suggestions:
        try:
            suggest = self._permitted(request).autocomplete[request.focused]
        except (Notice, KeyError):
            return Suggestions()
        ctx = self._hosts.of(await self._edge.begin(request, job)).context("autocomplete")
        values = await suggest(ctx, str(request.options.get(request.focused, "")), request.options)
        choices = [Choice(name=value, value=value) for value in values if 0 < len(value) <= 100]
        return Suggestions(choices=tuple(choices[:MOST_CHOICES]))

    def _permitted(self, request: Command | Autocomplete) -> HubCommand:
        command = self._hub.commands.get(request.name)
        if command is None or (command.spec.server_only and request.place.guild_id is None):
            raise Notice("That command is not available here.")
        if not request.member.level.reaches(command.spec.level):
            raise Notice("You don't have the permission for this command.")
        return command


def as_message(request: Command, text: str | None = None) -> Message:
    """A command as if it had been typed."""
    typed = " ".join([f"/{request.name}", *(f"{name}: {value}" for name, value in request.options.items())])
    return Message(
        id=request.id,
        author_id=request.member.id,
        author_name=request.member.name,
        text=typed if text is None else text,
        names=request.names,
    )
