"""A message, with its files, its buttons and every revision that it has had."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Literal

from kibitz_sandbox.model import Channel, Json, Role, User

if TYPE_CHECKING:
    from kibitz_sandbox.interactions import Interaction

Ping = User | Role | Literal["everyone"]

HAS_THREAD = 1 << 5
EPHEMERAL = 1 << 6
LOADING = 1 << 7
HAS_SNAPSHOT = 1 << 14


class MessageType(IntEnum):
    DEFAULT = 0
    REPLY = 19
    SLASH_COMMAND = 20
    THREAD_STARTER = 21
    CONTEXT_MENU_COMMAND = 23


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)
    content_type: str | None = None
    description: str | None = None


@dataclass(frozen=True)
class Attachment:
    id: int
    channel_id: int
    file: File


@dataclass(frozen=True)
class Button:
    label: str
    custom_id: str | None
    style: int
    disabled: bool


@dataclass(frozen=True)
class Revision:
    time: float
    content: str


@dataclass(eq=False, kw_only=True, repr=False)
class Message:
    id: int
    channel: Channel
    author: User
    content: str = ""
    type: MessageType = MessageType.DEFAULT
    flags: int = 0
    nonce: str | int | None = None
    reference: Message | None = None
    forward: Message | None = None
    interaction: Interaction | None = None
    thread: Channel | None = None
    attachments: list[Attachment] = field(default_factory=list)
    embeds: list[Json] = field(default_factory=list)
    components: list[Json] = field(default_factory=list)
    mentions: list[Ping] = field(default_factory=list)
    pings: set[Ping] = field(default_factory=set)
    revisions: list[Revision] = field(default_factory=list)
    edited_at: str | None = None
    deleted: bool = False

    def __repr__(self) -> str:
        return f"<Message by {self.author.name}: {self.content[:80]!r}>"

    @property
    def ephemeral(self) -> bool:
        return bool(self.flags & EPHEMERAL)

    @property
    def loading(self) -> bool:
        return bool(self.flags & LOADING)

    @property
    def files(self) -> list[File]:
        return [attachment.file for attachment in self.attachments]

    @property
    def buttons(self) -> list[Button]:
        return [
            Button(item.get("label") or "", item.get("custom_id"), item["style"], bool(item.get("disabled")))
            for row in self.components
            for item in row["components"]
        ]

    def shown_to(self, user: User) -> bool:
        return not self.ephemeral or (self.interaction is not None and self.interaction.user is user)
