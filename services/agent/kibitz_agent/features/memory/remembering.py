"""Makes memories of answered and edited questions, and hands them to the handlers in the background."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from kibitz_agent.core.turn import Turn
from kibitz_agent.features.memory.handlers import MemoryHandlers
from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.records import Exchange
from kibitz_agent.search.memories import memories_of, quoting
from kibitz_agent.search.memory_queue import MemoryQueue
from kibitz_agent.search.passages import LONGEST
from kibitz_contracts.chat import Level, Place
from kibitz_contracts.jobs import Question
from kibitz_contracts.memory import Memory, Remember, Scope
from kibitz_contracts.settings import Settings
from kibitz_contracts.snowflakes import time_of
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Job
from kibitz_storage import Transaction
from kibitz_storage.privacy import Privacy
from kibitz_storage.servers import Servers

_MOST_SOURCES = 50
"""An answer that drew on more messages is not remembered, since every recall would check each of them."""


@dataclass(frozen=True)
class Remembering:
    _handlers: MemoryHandlers
    _queue: MemoryQueue
    _log: TurnLog
    _servers: Servers
    _broker: Broker
    _defaults: Settings

    def on_commit(self, tx: Transaction, turn: Turn[Question], exchange: Exchange) -> None:
        if not turn.settings.memory:
            return
        question, is_private = turn.request, exchange.private_to is not None
        by_staff = question.member.level.reaches(Level.MOD)
        asked = memories_of(
            exchange.question, question.place, turn.settings, private=is_private, by_staff=by_staff
        )
        # A new try's answer gets the time of the press, so that the earlier answer's erasure skips it.
        asked_at = time_of(question.retry.id) if question.retry else asked[0].at
        answer = {
            "kind": "answer",
            "id": f"{question.id}-answer",
            "text": exchange.answer[:LONGEST],
            "speaker": question.bot_name,
            "at": asked_at + 0.001,
        }
        answered = quoting(asked[0].model_copy(update=answer), exchange.quotes)
        self._queue.enqueue(tx, asked if len(exchange.quotes) > _MOST_SOURCES else [*asked, answered])

    async def on_edit(self, tx: Transaction, place: Place, exchange: Exchange) -> None:
        """Replace the question's memories. The new ones get the edit's time, so a late erase skips them."""
        question, now = exchange.question, time.time()
        where = frozenset({place.channel_id, question.id})
        old = {"channel_ids": where, "source_ids": {question.id}, "kinds": {"message"}, "before": now}
        await self._handlers.forget(Scope.model_validate({"space_id": None, **old}))
        settings = (await self._servers.get(place.guild_id)).settings_at(place, self._defaults)
        if settings.memory:
            is_private = exchange.private_to is not None
            self._queue.enqueue(tx, memories_of(question, place, settings, private=is_private, at=now))

    async def on_remember(self, batch: Remember, job: Job) -> None:
        await self._queue.deliver(batch, job, self._keep, self._handlers.forget)

    async def _keep(self, scope: Scope, memories: Sequence[Memory]) -> None:
        member_ids = (member_id for memory in memories for member_id in memory.member_ids)
        opted_out = (await Privacy(self._broker).choices(member_ids)).opted_out
        if allowed := [memory for memory in memories if opted_out.isdisjoint(memory.member_ids)]:
            marker = await self._log.marker(allowed[0].channel_id)
            await self._handlers.remember(scope, allowed, since=time_of(marker))
