"""Remembers which messages were quoted to the model, so that the answers go when such a message does."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from uuid import uuid4

from pydantic import TypeAdapter

from kibitz_agent.history.records import Exchange, Quote
from kibitz_contracts.jobs import Request
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Job
from kibitz_storage import Lifecycle, Set, Transaction, Value, tombstones
from kibitz_storage.registry import CONVERSATIONS

_QUOTES = Lifecycle(
    "Which messages a question quoted, without text", "`limits.history_days`", backup=CONVERSATIONS
)
_FIRST_TURN = Value("kibitz:quoted:{message}", int, _QUOTES)
_CHANNELS = Set("kibitz:quoted:{message}:channels", int, _QUOTES)

MOST_QUOTES = 16
"""An answer that quotes an answer inherits its quotes, so a long chain of replies must end somewhere."""
_LOOKED_UP = "looked up "
"""Begins the journal entries with the quotes that a turn's tools found."""
_QUOTE_LIST = TypeAdapter(list[Quote])


class Quotes:
    """A quoted message has a record of the first turn that quoted it. Withdrawing it deletes the record."""

    def __init__(self, broker: Broker, *, keep_seconds: int) -> None:
        self._broker = broker
        self._keep_seconds = keep_seconds

    def record(self, tx: Transaction, request: Request, quotes: Iterable[Quote]) -> None:
        for message_id in (quote.message_id for quote in quotes):
            first_turn, channels = _FIRST_TURN.at(message_id), _CHANNELS.at(message_id)
            with tx.unless_deleted([tombstones.DELETED.name(message_id)], since_ms=0):
                first_turn.set(tx, request.id, if_missing=True)
                first_turn.expire(tx, self._keep_seconds)
                channels.add(tx, request.place.channel_id)
                channels.expire(tx, self._keep_seconds)

    def record_lookup(self, tx: Transaction, request: Request, job: Job, quotes: Iterable[Quote]) -> None:
        """For messages that a tool has found. `with_lookups` adds them to the turn's exchange."""
        found = [quote.model_copy(update={"looked_up": True}) for quote in quotes]
        self.record(tx, request, found)
        job.note(tx, _LOOKED_UP + uuid4().hex, _QUOTE_LIST.dump_json(found).decode())

    async def valid_since(self, message_ids: Sequence[int]) -> dict[int, int]:
        """For each message, the first turn whose quote of it still holds. Withdrawn ones are left out."""
        return await _FIRST_TURN.get_each(self._broker, message_ids)

    async def withdraw(self, tx: Transaction, message_ids: Collection[int]) -> frozenset[int]:
        """Returns the channels where the messages were quoted."""
        channel_ids = await _CHANNELS.union(self._broker, map(_CHANNELS.at, message_ids))
        for message_id in message_ids if channel_ids else ():
            _FIRST_TURN.at(message_id).delete(tx)
        return channel_ids


def with_lookups(exchange: Exchange, journal: Mapping[str, str]) -> Exchange:
    entries = (entry for step, entry in journal.items() if step.startswith(_LOOKED_UP))
    found = [quote for entry in entries for quote in _QUOTE_LIST.validate_json(entry)]
    return exchange.model_copy(update={"quotes": newest([*exchange.quotes, *found])}) if found else exchange


def newest(quotes: Iterable[Quote]) -> tuple[Quote, ...]:
    """Those that a tool found are all kept, since an answer can repeat the oldest as well as any other."""
    ordered = sorted(set(quotes), key=lambda quote: quote.message_id)
    pointed_at = [quote for quote in ordered if not quote.looked_up]
    return (*(quote for quote in ordered if quote.looked_up), *pointed_at[-MOST_QUOTES:])
