"""How a kind of source gives its pages: in steps that any agent can take over, since it may take hours."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Protocol

from kibitz_agent.files import Unreadable
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.parser import Parser
from kibitz_contracts.memory import Source
from kibitz_storage import Transaction

NO_TEXT = "It has no text."
SERVER_IS_FULL = "This server has as many pages as my operator allows."


@dataclass
class SyncStep:
    guild_id: int
    source_id: int
    source: Source
    known: dict[str, str | None]
    """The URLs of the pages that the source has, by path. The caller keeps this and `room` up to date."""
    room: int
    """How many more pages the server may have."""
    parser: Parser
    tx: Transaction
    """For the reader's place. It is written once the batch that follows is stored."""


@dataclass
class Batch:
    pages: list[SourcePage] = field(default_factory=list)
    """Changed or not."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Paths, each with a sentence that says why."""
    notes: list[str] = field(default_factory=list)
    left: int = 0
    is_last: bool = False
    gone: set[str] = field(default_factory=set)
    """In the last batch, the known pages that no longer exist."""
    is_doubtful: bool = False
    """So many are gone that the source may only be broken."""
    pause: float = 0
    """Seconds until the next batch may be read."""


class SourceReader(Protocol):
    def read(self, step: SyncStep) -> AsyncGenerator[Batch]:
        """Go on from the saved place. The caller may stop after any batch. A `Notice` ends the reading."""
        ...

    async def reset(self, source_id: int) -> None:
        """Forget the place, and all else that was kept for this reading."""
        ...


def as_sentence(cause: Unreadable | str) -> str:
    clause = str(cause)
    return f"{clause[:1].upper()}{clause[1:]}."


def cut_note(path: str, characters: int) -> str:
    return f"`{path.replace('`', '')}` is too long, so I took its first {characters:,} characters."
