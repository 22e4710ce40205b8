"""The last step: the final reply, the history and the job's end, all or nothing."""

from collections.abc import Sequence

from prometheus_client import Counter

from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.records import Exchange
from kibitz_agent.workflow.turn import Turn
from kibitz_contracts.jobs import Request
from kibitz_contracts.replies import Destination, Part, Reply
from kibitz_runtime.outbox import Outbox
from kibitz_runtime.traces import Event, mark
from kibitz_runtime.writes import Writes

ANSWERS = Counter("kibitz_answers_total", "Questions and commands that were answered.")


class Send:
    def __init__(self, outbox: Outbox, log: TurnLog) -> None:
        self._outbox = outbox
        self._log = log

    async def __call__(
        self,
        turn: Turn[Request],
        parts: Sequence[Part],
        exchange: Exchange | None,
        also: Writes | None = None,
    ) -> None:
        reply = Reply(id=turn.job.id, to=Destination.of(turn.request), parts=tuple(parts))
        logged = self._log.committing(turn.request, exchange) if exchange else []
        mark(Event.ANSWERED, parts=len(parts))
        if await turn.job.finish([*(also or []), *logged, *self._outbox.publishing(reply)]):
            ANSWERS.inc()
