"""The last step: publishes the final reply, adds to the history and ends the job, in one transaction."""

from collections.abc import Sequence

from prometheus_client import Counter

from kibitz_agent.core.turn import Turn
from kibitz_agent.history.eraser import Eraser
from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.records import Exchange
from kibitz_agent.publisher import Publisher
from kibitz_contracts.jobs import Request
from kibitz_contracts.replies import Destination, Part, Reply
from kibitz_contracts.snowflakes import time_of
from kibitz_storage import Transaction
from kibitz_storage.traces import TraceEvent, mark

ANSWERS = Counter("kibitz_answers_total", "Questions and commands that were answered.")


class Send:
    def __init__(self, publisher: Publisher, log: TurnLog, eraser: Eraser) -> None:
        self._publisher = publisher
        self._log = log
        self._eraser = eraser

    async def __call__(
        self, tx: Transaction, turn: Turn[Request], parts: Sequence[Part], exchange: Exchange | None
    ) -> None:
        """If `exchange` is None, nothing is added to the history. Raises `Blocked`."""
        if exchange:
            self._log.add_exchange(tx, turn.request, exchange)
        reply = Reply(id=turn.job.id, to=Destination.of(turn.request), parts=tuple(parts))
        await self._publisher.publish_or_raise(tx, reply, turn.filter)
        if retry := turn.request.retry:
            await self._publisher.publish(tx, Reply.draft(turn.request, final=True))
            await self._eraser.earlier_answer(tx, turn.request, retried_at=time_of(retry.id))
        mark(TraceEvent.ANSWERED, parts=len(parts))
        if await turn.job.commit(tx):
            ANSWERS.inc()
