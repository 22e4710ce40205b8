"""Starts the erasure of all that came from a message, a member, a channel or a server.

It writes the tombstone first, so that work in flight cannot put back what is removed after it. Then the data
lifecycle has each kind of record erased.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from kibitz_agent.history.conversation import attachments_of
from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.queries import TurnQueries
from kibitz_contracts.base import Document
from kibitz_contracts.chat import Message, Place
from kibitz_contracts.jobs import Request
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Job, Queue
from kibitz_storage import Owner, Transaction, tombstones
from kibitz_storage.blobs import ANSWER
from kibitz_storage.lifecycle import DataLifecycle, Erasure
from kibitz_storage.privacy import Privacy


class AnswerReplaced(Document):
    """The part of an erasure that no transaction can hold, such as an earlier answer's memories and votes."""

    kind: Literal["answer-replaced"] = "answer-replaced"
    erasure: Erasure


@dataclass(frozen=True)
class Eraser:
    _broker: Broker
    _lifecycle: DataLifecycle
    _log: TurnLog
    _queries: TurnQueries
    _queue: Queue
    """Its worker calls `on_answer_replaced`."""

    async def messages(
        self, channel_id: int, message_ids: Collection[int], *, for_good: bool = False
    ) -> None:
        """`for_good` is for messages that stay in Discord: they never enter a prompt again."""
        async with self._broker.transaction() as tx:
            tombstones.mark_deleted(tx, message_ids)
            tombstones.mark_removed(tx, message_ids if for_good else ())
        await self._lifecycle.erase(await self._withdraw(channel_id, message_ids))

    async def answer(self, channel_id: int, turn_id: int) -> None:
        """A turn's answer, with all that was made from it. The question stays."""
        if not (exchange := await self._log.exchange(turn_id, shown=False)):
            return
        async with self._broker.transaction() as tx:
            tombstones.mark_edited(tx, turn_id)
            await self._log.replace_exchange(tx, exchange.without_answer(), Place(channel_id=channel_id))
        kept = frozenset(file.attachment_id for file in exchange.files)
        erasure = await self._withdraw(channel_id, [turn_id])
        await self._lifecycle.erase(replace(erasure, part="answer", kept_attachments=kept))

    async def earlier_answer(self, tx: Transaction, request: Request, *, retried_at: float) -> None:
        """Add to the commit of a "Try again", so that a try which is stopped or fails erases nothing.

        What the new try has made stays. So do the drawn and spoken files of both tries, which cannot be told
        apart, until they expire or the question goes.
        """
        if not (exchange := await self._log.exchange(request.id, shown=False)):
            return
        channel_id = request.place.channel_id
        tombstones.mark_edited(tx, request.id)
        await self._log.remove_notes(tx, request.id, before=retried_at)
        erasure = Erasure(
            Owner.MESSAGE,
            frozenset({request.id}),
            await self._log.quotes.withdraw(tx, [request.id]) | {channel_id},
            part="answer",
            edited_at=retried_at,
            kept_attachments=frozenset({ANSWER, *(file.attachment_id for file in exchange.files)}),
        )
        self._queue.enqueue(tx, AnswerReplaced(erasure=erasure), lane=str(channel_id))

    async def on_answer_replaced(self, replaced: AnswerReplaced, job: Job) -> None:
        await self._lifecycle.erase(replaced.erasure)

    async def old_text(self, channel_id: int, message: Message, *, edited_at: float) -> None:
        """After an edit: all that was made from the message, except the attachments that it still has."""
        kept = frozenset(attachment.id for attachment in attachments_of([message]))
        erasure = await self._withdraw(channel_id, [message.id])
        await self._lifecycle.erase(
            replace(erasure, part="old text", edited_at=edited_at, kept_attachments=kept)
        )

    async def member(self, member_id: int, *, until_ms: int) -> None:
        async with self._broker.transaction() as tx:
            Privacy(self._broker).mark_forgotten(tx, member_id, until_ms)
        await self._lifecycle.erase(Erasure(Owner.MEMBER, frozenset({member_id})))

    async def place(self, guild_id: int, channel_id: int | None) -> None:
        """A channel with its threads or, without one, the whole server."""
        owner, place_id = (Owner.CHANNEL, channel_id) if channel_id else (Owner.SERVER, guild_id)
        async with self._broker.transaction() as tx:
            tombstones.mark_place_deleted(tx, place_id)
        channel_ids = await self._queries.channels_of(place_id) | {place_id}
        await self._lifecycle.erase(Erasure(owner, frozenset({place_id}), channel_ids, guild_id))

    async def _withdraw(self, channel_id: int, message_ids: Collection[int]) -> Erasure:
        """Withdraw the answers that quoted the messages. Returns an erasure that covers their channels."""
        async with self._broker.transaction() as tx:
            channel_ids = await self._log.quotes.withdraw(tx, message_ids) | {channel_id}
        return Erasure(Owner.MESSAGE, frozenset(message_ids), channel_ids)
