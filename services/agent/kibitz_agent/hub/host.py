"""Gives extensions their context, and tool loops their journal, within one turn."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

from kibitz import (
    BadSource,
    ChatMessage,
    ExtensionContext,
    Hub,
    Model,
    Notes,
    Notice,
    SentMessage,
    ToolCall,
)
from kibitz.context import FigureKind
from kibitz.loop import Host, LoopLimits, ToolLoop, run_sub_agent
from kibitz.tools import Tool
from kibitz_agent.history.conversation import Conversation
from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.records import Note
from kibitz_agent.hub.confirmations import Confirmations
from kibitz_agent.hub.posts import Posts
from kibitz_agent.memory.memories import Memories
from kibitz_agent.providers import Providers, Role
from kibitz_agent.rendering import NotDrawn, Renderer
from kibitz_agent.workflow.turn import Turn
from kibitz_contracts.jobs import Request
from kibitz_runtime.blobs import Blobs
from kibitz_runtime.traces import Event, mark
from kibitz_runtime.writes import Writes


@dataclass(frozen=True)
class Hosts:
    """All that an extension can reach."""

    hub: Hub
    providers: Providers
    conversation: Conversation
    log: TurnLog
    posts: Posts
    confirmations: Confirmations
    renderer: Renderer
    blobs: Blobs
    limits: LoopLimits
    memory: Memories

    def of(self, turn: Turn[Request]) -> "TurnHost":
        return TurnHost(self, turn)


class TurnHost(Host):
    def __init__(self, hosts: Hosts, turn: Turn[Request]) -> None:
        self.limits = hosts.limits
        self._hosts = hosts
        self._turn = turn

    def context(self, step: str) -> "Context":
        return Context(self._hosts, self._turn, step)

    async def context_for(self, tool: Tool, step: str) -> "Context":
        mark(Event.TOOL, tool=tool.spec.name)
        if tool.permission != "member":
            await self._turn.make_private()
        return self.context(step)

    async def confirm(self, call: ToolCall, step: str) -> bool:
        return await self._hosts.confirmations.ask(self._turn, call, step)

    def recall(self, step: str) -> str | None:
        return self._turn.job.journal.get(step)

    async def record(self, step: str, result: str) -> None:
        await self._turn.job.record(step, result)


class Context(ExtensionContext):
    """Posts, notes and sub-agents are numbered within their step, so a step that runs again doubles none."""

    def __init__(self, hosts: Hosts, turn: Turn[Request], step: str) -> None:
        member, place = turn.request.member, turn.request.place
        self.guild_id, self.channel_id = place.guild_id, place.channel_id
        self.member_id = turn.request.reader_id
        self.member_name, self.permission = member.name, member.level.value
        self.hub = hosts.hub
        self.turn = turn
        self.writes: Writes = []
        """What a built-in command changes. They are made together with its answer."""
        self._hosts = hosts
        self._steps = (f"{step}+{number}" for number in itertools.count())

    def get_provider(self, name: str | None = None) -> Model:
        providers, caller = self._hosts.providers, self.turn.caller
        if name is None or name in get_args(Role):
            return Model(providers.pool(cast(Role, name or "fast"), caller))
        if name not in providers.names:
            raise LookupError(f"There is no provider named {name}. There are: {', '.join(providers.names)}.")
        return Model(providers.pool("fast", replace(caller, preferred=name)))

    def get_store(self) -> Notes:
        return self._hosts.memory.notes(self.turn, self._steps)

    async def get_messages(self) -> list[ChatMessage]:
        earlier = await self._hosts.conversation.earlier(self.turn.request, self.turn.settings)
        if earlier.holds_private:
            await self.turn.make_private()
        return earlier.messages

    async def add_to_conversation(self, text: str) -> None:
        note = Note(
            text=text[: self._hosts.limits.characters], at=time.time(), private_to=self.turn.private_to
        )
        await self.turn.job.write(self._hosts.log.noting(self.turn.request, next(self._steps), note))

    async def render(self, kind: FigureKind, source: str) -> list[bytes]:
        try:
            pictures = await self._hosts.renderer.draw(
                "diagram" if kind == "mermaid" else kind,
                source,
                theme=self.turn.settings.theme,
                guild_id=self.guild_id,
            )
        except NotDrawn as error:
            raise (BadSource if error.failure == "invalid" else Notice)(str(error)) from None
        return [data for data in await self._hosts.blobs.get([picture.blob for picture in pictures]) if data]

    async def send_text(self, text: str) -> SentMessage:
        return await self._hosts.posts.send(self.turn, self._new_handle(), text, ())

    async def send_file(self, name: str, data: bytes, *, text: str = "", alt: str = "") -> SentMessage:
        handle = self._new_handle()
        file = await self._hosts.posts.file(self.turn, name, data, alt)
        return await self._hosts.posts.send(self.turn, handle, text, (file,))

    async def edit(self, message: SentMessage, text: str) -> SentMessage:
        return await self._hosts.posts.send(self.turn, message.handle, text, None)

    async def delete(self, message: SentMessage) -> None:
        await self._hosts.posts.remove(self.turn, message.handle)

    async def run_agent(
        self, task: str, *, prompt: str, tools: Sequence[Any] = (), provider: str | None = None
    ) -> str:
        permitted = filter(self.turn.may_use, map(Tool.of, tools))
        loop = ToolLoop(
            self.get_provider(provider), permitted, self._hosts.of(self.turn), step=next(self._steps)
        )
        return await run_sub_agent(self, loop, task, prompt)

    def _new_handle(self) -> str:
        return f"{self.turn.job.id}{next(self._steps)}"
