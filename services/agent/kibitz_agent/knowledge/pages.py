"""What every kind of source is turned into."""

from pydantic import Field

from kibitz_contracts.base import Contract
from kibitz_storage.owned_keys import OwnerId


class SourcePage(Contract):
    path: str
    """What identifies it within its source: an address, a path in an archive, or a file's name."""
    title: str
    """The file's name, where the document has no title."""
    markdown: str = Field(repr=False)
    """A heading with a known anchor reads `## Title {#anchor}`, and one without any `## Title {#}`."""
    url: str | None = None
    """Where a member can read it."""
    author_id: int | None = None
    """The member whose words it holds, as an approved answer does."""
    quoted_ids: tuple[int, ...] = Field(default=(), exclude=True)
    """Other members whose words it holds, such as the one who asked. Only the index keeps this."""
    goes_with: tuple[OwnerId, ...] = Field(default=(), exclude=True)
    """The messages and channels that it came from. The index drops it with them, and needs no database."""
