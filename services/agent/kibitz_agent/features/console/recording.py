"""Records how each question ended. Its commit leaves a note in Redis, and agents save those in batches."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select

from kibitz import Hub
from kibitz_agent.core.turn import Turn
from kibitz_agent.features.console.figures import Row, count_changes, is_settled, outcome_row
from kibitz_agent.features.console.tables import COUNTS, OUTCOMES
from kibitz_agent.history.records import Exchange
from kibitz_agent.knowledge.references import references_of
from kibitz_contracts.activity import ANSWERED
from kibitz_contracts.jobs import CommandRequest, Question, Request
from kibitz_runtime.broker import Broker
from kibitz_storage import Owner, Transaction
from kibitz_storage.lifecycle import Erasure
from kibitz_storage.outcomes import UNSAVED_OUTCOMES, UnsavedOutcome, note_outcome
from kibitz_storage.sql import Database, upsert
from kibitz_storage.sql.lifecycle import TableStore
from kibitz_storage.traces import read_trace
from kibitz_storage.turns import Reason

_AT_ONCE = 200


@dataclass(frozen=True)
class OutcomeRecorder:
    _hub: Hub

    def on_answered(self, tx: Transaction, turn: Turn[Question], _: Exchange) -> None:
        if self._is_public_question(request := turn.request):
            passage_ids = [reference.id for reference in references_of(turn)]
            note_outcome(tx, request.id, request.member.id, request.place, ANSWERED, passage_ids)

    def on_unanswered(self, tx: Transaction, request: Request, reason: Reason) -> None:
        """After a failed "Try again", the question still has its earlier answer."""
        is_gone = reason in (Reason.DELETED, Reason.SUPERSEDED)
        if not (is_gone or request.retry) and self._is_public_question(request):
            note_outcome(tx, request.id, request.member.id, request.place, reason)

    def _is_public_question(self, request: Request) -> bool:
        """Whether the channel's readers saw it asked. They did not see a private command, or hear a call."""
        if request.interaction and request.interaction.ephemeral:
            return False
        if isinstance(request, CommandRequest):
            return bool((command := self._hub.commands.get(request.name)) and command.spec.is_turn)
        return isinstance(request, Question) and request.was_asked and not request.call_id


class OutcomeStore(TableStore):
    def __init__(self, database: Database, broker: Broker) -> None:
        super().__init__(database, OUTCOMES)
        self._broker = broker

    async def save(self) -> None:
        async for batch in UNSAVED_OUTCOMES.batches(self._broker, _AT_ONCE):
            await self._database.wait_for_deletions()
            rows = {}
            for turn_id, unsaved in batch.items():
                if is_settled(unsaved, marks := await read_trace(self._broker, int(turn_id)), time.time()):
                    rows[turn_id] = outcome_row(int(turn_id), unsaved, marks)
            if rows:
                await self._write(rows)
                async with self._broker.transaction() as tx:
                    UNSAVED_OUTCOMES.remove(tx, *rows)

    async def erase(self, erasure: Erasure) -> None:
        """First in Redis, and then in SQL. See `_write`."""
        if erasure.part == "all":
            async for batch in UNSAVED_OUTCOMES.batches(self._broker, _AT_ONCE):
                covered = (each for each, unsaved in batch.items() if _covers(erasure, int(each), unsaved))
                async with self._broker.transaction() as tx:
                    UNSAVED_OUTCOMES.remove(tx, *covered)
        await super().erase(erasure)

    async def _write(self, rows: Mapping[str, Row]) -> None:
        """Redis is read again under the lock that an erasure of rows takes too.

        So either the note is gone here, or its row is there by the time that the erasure looks for it.
        """
        async with self._database.begin(exclusive=True) as sql:
            notes = await UNSAVED_OUTCOMES.get_each(self._broker, [*rows])
            kept = [row for row, note in zip(rows.values(), notes, strict=True) if note]
            saved = select(OUTCOMES).where(OUTCOMES.c.message_id.in_(row["message_id"] for row in kept))
            replaced = [dict(row) for row in (await sql.execute(saved)).mappings()]
            await upsert(sql, OUTCOMES, kept)
            await upsert(sql, COUNTS, count_changes(kept, replaced), adding=["questions"])


async def drop_unsaved(broker: Broker) -> None:
    """The gateway notes its refusals, and cannot know that there is no database to take them."""
    async with broker.transaction() as tx:
        UNSAVED_OUTCOMES.delete(tx)


def _covers(erasure: Erasure, turn_id: int, unsaved: UnsavedOutcome) -> bool:
    places = (unsaved.guild_id, unsaved.parent_id, unsaved.channel_id)
    owner_ids = {Owner.MESSAGE: (turn_id,), Owner.MEMBER: (unsaved.member_id,)}.get(erasure.owner, places)
    return not erasure.ids.isdisjoint(owner_ids)
