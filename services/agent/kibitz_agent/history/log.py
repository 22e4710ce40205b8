"""The log of turns in Redis: a hash for each turn, and an index for each channel and each member in it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from kibitz_agent.history.records import Exchange, LoggedTurn, Note
from kibitz_contracts.base import Document
from kibitz_contracts.chat import Message
from kibitz_contracts.jobs import Request
from kibitz_contracts.snowflakes import milliseconds_of
from kibitz_runtime.broker import Broker
from kibitz_runtime.config.limits import Limits
from kibitz_runtime.durable import Durable
from kibitz_runtime.writes import Writes, unless_buried

INDEX_LENGTH = 200
TOMBSTONE_SECONDS = 2 * 3600
"""Longer than any job can wait and run."""
_TURN_PREFIX = "kibitz:turn:"
_EXCHANGE = "exchange"
DURABLE = Durable("conversations", (_TURN_PREFIX, "kibitz:history:", "kibitz:markers:"))


@dataclass(frozen=True)
class Past:
    turns: list[LoggedTurn]
    """Oldest first, and only what the asker may see."""
    marker: int
    """The id of the last /newchat that holds for the asker."""
    deleted: frozenset[int]
    """Which of the messages that came with the request have been deleted since."""


class TurnLog:
    def __init__(self, broker: Broker, limits: Limits) -> None:
        self._broker = broker
        self._keep_seconds = int(limits.history_days * 24 * 3600)
        self._read = broker.script("kibitz_agent", "history/read.lua")

    async def before(self, request: Request, *, most: int, own_only: bool) -> Past:
        channel_id, member_id = request.place.channel_id, request.member.id
        carried = [message.id for message in (*request.recent, *request.quoted, request.starter) if message]
        markers, rows, buried = await self._read(
            [
                _index(channel_id, member_id if own_only else None),
                _markers(channel_id),
                *map(_tombstone, carried),
            ],
            [_TURN_PREFIX, milliseconds_of(request.id), most, member_id],
        )
        turns = [
            _turn(int(turn_id), fields, member_id) for turn_id, fields in rows if int(turn_id) < request.id
        ]
        return Past(
            turns=sorted((turn for turn in turns if turn.exchange or turn.notes), key=lambda turn: turn.id),
            marker=max(int(marker or 0) for marker in markers),
            deleted=frozenset(message_id for message_id, stone in zip(carried, buried, strict=True) if stone),
        )

    def committing(self, request: Request, exchange: Exchange) -> Writes:
        return self._adding(request, _EXCHANGE, exchange)

    def noting(self, request: Request, name: str, note: Note) -> Writes:
        """Under the same name, a note that is added again replaces itself."""
        return self._adding(request, f"note:{name}", note)

    def marking(self, request: Request, *, for_everyone: bool) -> Writes:
        key = _markers(request.place.channel_id)
        whom = "everyone" if for_everyone else request.member.id
        return [("HSET", key, "version", 1, whom, request.id), ("EXPIRE", key, self._keep_seconds)]

    def deleting(self, message_id: int) -> Writes:
        """The tombstone keeps work in flight from bringing the text back."""
        now_ms = max(int(time.time() * 1000), milliseconds_of(message_id))
        return [
            ("DEL", f"{_TURN_PREFIX}{message_id}"),
            ("SET", _tombstone(message_id), now_ms, "EX", TOMBSTONE_SECONDS),
        ]

    async def rewording(self, question: Message) -> Writes:
        key = f"{_TURN_PREFIX}{question.id}"
        if not (stored := await self._broker.run("HGET", key, _EXCHANGE)):
            return []
        exchange = Exchange.model_validate_json(stored)
        kept = {
            attachment.id for content in (question, *question.forwards) for attachment in content.attachments
        }
        files = tuple(file for file in exchange.files if file.attachment_id in kept)
        reworded = exchange.model_copy(update={"question": question, "files": files})
        return _while_alive(question.id, [("HSET", key, _EXCHANGE, reworded.model_dump_json())])

    def _adding(self, request: Request, field: str, record: Document) -> Writes:
        key, channel_id = f"{_TURN_PREFIX}{request.id}", request.place.channel_id
        writes: Writes = [("HSET", key, field, record.model_dump_json()), ("EXPIRE", key, self._keep_seconds)]
        for index in (_index(channel_id, None), _index(channel_id, request.member.id)):
            writes += [
                ("ZADD", index, milliseconds_of(request.id), request.id),
                ("ZREMRANGEBYRANK", index, 0, -INDEX_LENGTH - 1),
                ("EXPIRE", index, self._keep_seconds),
            ]
        return _while_alive(request.id, writes)


def _while_alive(turn_id: int, writes: Writes) -> Writes:
    return unless_buried(writes, born_ms=milliseconds_of(turn_id), tombstones=[_tombstone(turn_id)])


def _turn(turn_id: int, flat_fields: Sequence[bytes], member_id: int) -> LoggedTurn:
    fields = dict(zip(flat_fields[::2], flat_fields[1::2], strict=True))
    stored = fields.pop(_EXCHANGE.encode(), None)
    exchange = Exchange.model_validate_json(stored) if stored else None
    notes = sorted(map(Note.model_validate_json, fields.values()), key=lambda note: note.at)
    if exchange and exchange.private_to not in (None, member_id):
        exchange = None
    return LoggedTurn(
        turn_id, exchange, tuple(note for note in notes if note.private_to in (None, member_id))
    )


def _index(channel_id: int, member_id: int | None) -> str:
    return f"kibitz:history:{channel_id}" + (f":{member_id}" if member_id else "")


def _markers(channel_id: int) -> str:
    return f"kibitz:markers:{channel_id}"


def _tombstone(message_id: int) -> str:
    return f"kibitz:tombstone:{message_id}"
