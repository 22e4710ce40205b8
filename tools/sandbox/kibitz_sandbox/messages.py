"""The parts of a message: its type, flags, files, buttons and revisions."""

from dataclasses import dataclass, field
from enum import IntEnum

from kibitz_sandbox.users import User

SUPPRESS_EMBEDS = 1 << 2
HAS_THREAD = 1 << 5
EPHEMERAL = 1 << 6
LOADING = 1 << 7
IS_VOICE_MESSAGE = 1 << 13
HAS_SNAPSHOT = 1 << 14
IS_COMPONENTS_V2 = 1 << 15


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
    duration_secs: float | None = None
    waveform: str | None = None
    """For a voice message: its loudness over time, one byte for each sample, in Base64."""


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
class InteractionMetadata:
    """What a message records of the interaction that it answers."""

    id: int
    type: int
    user: User
    command: str | None


@dataclass(frozen=True)
class Revision:
    time: float
    content: str
