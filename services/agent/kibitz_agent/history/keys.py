"""Where the log lies in Redis, and how a turn is read from its hash."""

from kibitz_agent.history.records import Exchange, LoggedTurn, Note
from kibitz_runtime.durable import Durable

TURN_PREFIX = "kibitz:turn:"
INDEX_PREFIX = "kibitz:history:"
DURABLE = Durable("conversations", (TURN_PREFIX, INDEX_PREFIX, "kibitz:markers:"))
EXCHANGE, MEMBER = "exchange", "member"
"""A turn's fields. All others are notes."""


def turn(turn_id: int) -> str:
    return f"{TURN_PREFIX}{turn_id}"


def index(channel_id: int, member_id: int | None = None) -> str:
    """The ids of a channel's turns, or of one member's in it, by their time."""
    return f"{INDEX_PREFIX}{channel_id}" + (f":{member_id}" if member_id else "")


def channels_of(owner_id: int) -> str:
    """The channels that have turns of a member, or that lie in a server or, as threads, in a channel."""
    return f"{INDEX_PREFIX}of:{owner_id}"


def markers(channel_id: int) -> str:
    return f"kibitz:markers:{channel_id}"


def read_turn(turn_id: int, fields: dict[bytes, bytes]) -> LoggedTurn:
    member_id, exchange = fields.pop(MEMBER.encode(), 0), fields.pop(EXCHANGE.encode(), None)
    notes = sorted(map(Note.model_validate_json, fields.values()), key=lambda note: note.at)
    return LoggedTurn(
        turn_id, int(member_id), Exchange.model_validate_json(exchange) if exchange else None, tuple(notes)
    )
