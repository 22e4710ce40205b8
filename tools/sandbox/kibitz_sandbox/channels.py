"""The parts of a channel: its type, and a forum's tags."""

from dataclasses import dataclass
from enum import IntEnum


class ChannelType(IntEnum):
    TEXT = 0
    DM = 1
    VOICE = 2
    CATEGORY = 4
    THREAD = 11
    PRIVATE_THREAD = 12
    FORUM = 15


@dataclass(frozen=True)
class Tag:
    id: int
    name: str
    moderated: bool = False
    """Only someone with Manage Threads can put it on a post."""
