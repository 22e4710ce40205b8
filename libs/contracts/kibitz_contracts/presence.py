"""The jobs of channels where an admin has asked the bot to take part unasked."""

from typing import Literal

from kibitz_contracts.base import Document
from kibitz_contracts.chat import Message, Place
from kibitz_contracts.jobs import Request

QUEUE = "presence"


class Burst(Request):
    """Talk that ended in a silence. Its id and member are those of its last message, which `recent` holds."""

    kind: Literal["burst"] = "burst"
    overheard: tuple[Message, ...] = ()
    """Its messages that were not for the bot, oldest first."""
    addressed: bool = False
    """One of its messages was a question, so the bot is answering anyway."""


class Think(Document):
    """A channel's monologue: one job, which is postponed from thought to thought."""

    kind: Literal["think"] = "think"
    place: Place
    bot_name: str
