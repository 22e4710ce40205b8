"""What ends or changes a turn from outside: a stop, a pause, an edit or a deletion."""

from collections.abc import Iterable

from kibitz_agent.history import keys, tombstones
from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.records import Exchange
from kibitz_agent.workflow.render import with_footnotes
from kibitz_contracts.jobs import Command, Deleted, Edited, Question
from kibitz_contracts.replies import Destination, Part, Reply
from kibitz_runtime.outbox import Outbox
from kibitz_runtime.queue import Job
from kibitz_runtime.traces import Event, marking
from kibitz_runtime.turns import Reason, Turns, count_unanswered
from kibitz_runtime.writes import Writes

_FOOTNOTES = {Reason.STOPPED: "Stopped.", Reason.PAUSED: "Stopped, because I was paused."}


class Interruptions:
    def __init__(self, turns: Turns, outbox: Outbox, log: TurnLog) -> None:
        self._turns = turns
        self._outbox = outbox
        self._log = log

    async def stop(self, requests: Iterable[Question | Command], reason: Reason) -> int:
        """Leaves what was written so far, and returns how many turns it ended."""
        return sum([await self._stop(request, reason) for request in requests])

    async def on_edited(self, edited: Edited, job: Job) -> None:
        """An open question is answered as edited. In the log, the new text replaces the old."""
        message = edited.message
        request = await self._turns.unfinished(message.id)
        if isinstance(request, Question) and request.message.text != message.text:
            await self._turns.queue.replace(str(message.id), request.model_copy(update={"message": message}))
        exchange = await self._log.exchange(message.id)
        await job.finish(self._log.rewording(exchange, message, edited.place) if exchange else [])

    async def on_deleted(self, deleted: Deleted, job: Job) -> None:
        await job.write(
            [
                write
                for message_id in deleted.message_ids
                for write in (
                    *tombstones.burying_messages([message_id]),
                    ("UNLINK", keys.turn(message_id)),
                    *self._turns.queue.discarding(str(message_id)),
                )
            ]
        )
        for message_id in deleted.message_ids:
            if request := await self._turns.unfinished(message_id):
                await self._end(request, [], Reason.DELETED, [])

    async def _stop(self, request: Question | Command, reason: Reason) -> bool:
        shown = await self._outbox.unsettled(str(request.id), request.place.shard)
        parts = [Part(text=part.text) for part in shown.parts] if shown else []
        logged: Writes = []
        if parts and isinstance(request, Question):
            written = "\n".join(part.text for part in parts)
            exchange = Exchange(question=request.message, answer=f"{written}\n[Stopped here.]")
            logged = self._log.committing(request, exchange)
        footnotes = [_FOOTNOTES[reason]] if parts or request.interaction else []
        return await self._end(request, with_footnotes(parts, footnotes), reason, logged)

    async def _end(
        self, request: Question | Command, parts: list[Part], reason: Reason, also: Writes
    ) -> bool:
        reply = Reply(id=str(request.id), to=Destination.of(request), parts=tuple(parts))
        also = [*also, *marking(request.id, Event.UNANSWERED, reason=reason)]
        if ended := await self._turns.queue.cancel(str(request.id), [*also, *self._outbox.publishing(reply)]):
            count_unanswered(request.id, reason)
        return ended
