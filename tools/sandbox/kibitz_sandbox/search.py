"""A server's message search. It matches whole words in any letter case, without Discord's stemming."""

import re
from collections.abc import Iterable

from kibitz_sandbox.model import Channel, Message
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.users import User

DEFAULT_SLOP = 2


def search(
    channels: Iterable[Channel], reader: User, text: str, *, slop: int = DEFAULT_SLOP
) -> list[Message]:
    """The messages that hold all of the text's words, with up to `slop` others among them. Newest first."""
    wanted = set(_words(text))
    found = (
        message
        for channel in channels
        if channel.allows(reader, Permission.READ_MESSAGE_HISTORY)
        for message in channel.messages
        if not message.ephemeral and _are_near(wanted, _words(message.content), slop)
    )
    return sorted(found, key=lambda message: message.id, reverse=True)


def _are_near(wanted: set[str], words: list[str], slop: int) -> bool:
    starts = (index for index, word in enumerate(words) if word in wanted)
    return not wanted or any(wanted <= set(words[start : start + len(wanted) + slop]) for start in starts)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
