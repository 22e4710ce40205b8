"""Lists a server's questions with their outcomes, and reports on one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, func, select

from kibitz import Notice
from kibitz_agent.core.actor import Actor
from kibitz_agent.features.console.tables import OUTCOMES
from kibitz_agent.history.log import TurnLog
from kibitz_agent.knowledge.passages import Passage
from kibitz_agent.search.errors import StoreDown
from kibitz_agent.search.queued import QueuedStore
from kibitz_contracts.activity import (
    ANSWERED,
    UNANSWERED,
    AnswerFilter,
    AnswerList,
    AnswerReport,
    AnswerSummary,
    Excerpt,
    TurnDetails,
)
from kibitz_contracts.chat import Level
from kibitz_contracts.memory import Scope
from kibitz_contracts.snowflakes import snowflake_at
from kibitz_runtime.broker import Broker
from kibitz_storage.budgets.ledger import MILLION
from kibitz_storage.servers import Servers
from kibitz_storage.sql import Database
from kibitz_storage.sql.votes import VOTES
from kibitz_storage.tombstones import usable_by

NEEDS_DATABASE = "The list of answers needs a database. Ask the operator to set DATABASE_URL."


@dataclass(frozen=True)
class Answers:
    """`channel_ids` are those that the actor can read."""

    _database: Database | None
    _broker: Broker
    _log: TurnLog
    _servers: Servers
    _store: QueuedStore

    async def latest(
        self, actor: Actor, channel_ids: frozenset[int], wanted: AnswerFilter, count: int
    ) -> AnswerList:
        channel_ids = channel_ids if wanted.channel is None else channel_ids & {wanted.channel}
        guild_id = actor.require(Level.MOD)
        if wanted.vote:
            visible = _voted(guild_id, channel_ids, 1 if wanted.vote == "up" else -1)
        else:
            visible = _visible(guild_id, channel_ids)
        found = await self._find(actor, and_(visible, *_conditions(wanted)), count=count + 1)
        return AnswerList(answers=tuple(summary for summary, _ in found[:count]), has_more=len(found) > count)

    async def report(self, actor: Actor, channel_ids: frozenset[int], turn_id: int) -> AnswerReport:
        matches = _visible(actor.require(Level.MOD), channel_ids) & (OUTCOMES.c.message_id == turn_id)
        if not (found := await self._find(actor, matches, count=1)):
            return AnswerReport()
        ((summary, row),) = found
        details = TurnDetails.model_validate(row.details)
        if summary.answer is None:  # its passages would tell what it was about
            details = details.model_copy(update={"passage_ids": ()})
        try:
            passages = await self._passages(actor, channel_ids, details.passage_ids)
        except StoreDown:
            passages = None
        return AnswerReport(summary=summary, details=details, passages=passages)

    async def _find(
        self, actor: Actor, matches: ColumnElement[bool], *, count: int
    ) -> list[tuple[AnswerSummary, Row[Any]]]:
        """The newest first. Their ids are found first, for which the database needs only an index."""
        if not self._database:
            raise Notice(NEEDS_DATABASE)
        turn_id = OUTCOMES.c.message_id
        newest = select(turn_id).where(matches).order_by(turn_id.desc()).limit(count)
        query = select(OUTCOMES).where(turn_id.in_(newest)).order_by(turn_id.desc())
        async with self._database.read() as sql:
            rows = (await sql.execute(query)).all()
            turn_ids, groups = [row.message_id for row in rows], (VOTES.c.message_id, VOTES.c.value)
            tally = select(*groups, func.count()).where(VOTES.c.message_id.in_(turn_ids)).group_by(*groups)
            votes = {(turn_id, value): total for turn_id, value, total in await sql.execute(tally)}
        exchanges = await self._log.shown_to(actor.id, turn_ids)

        def summary_of(row: Row[Any]) -> AnswerSummary:
            exchange = exchanges.get(row.message_id)
            return AnswerSummary(
                **row._asdict(),
                id=row.message_id,
                usd=row.microdollars / MILLION,
                member_name=exchange.question.author_name if exchange else "",
                question=exchange.question.text if exchange else None,
                # The log has the model's own words, even where Discord refused to show them.
                answer=(exchange.answer or None) if exchange and row.outcome == ANSWERED else None,
                votes_up=votes.get((row.message_id, 1), 0),
                votes_down=votes.get((row.message_id, -1), 0),
            )

        return [(summary_of(row), row) for row in rows]

    async def _passages(
        self, actor: Actor, channel_ids: frozenset[int], ids: Sequence[str]
    ) -> tuple[Excerpt, ...] | None:
        if not ids:
            return ()
        source_ids = (await self._servers.get(actor.guild_id)).knowledge_in(channel_ids)
        scope = Scope(space_id=actor.guild_id, ids=frozenset(ids), source_ids=source_ids)
        usable = await usable_by(self._broker, await self._store.export(scope), actor.id)
        passages = sorted(map(Passage.of, usable), key=lambda each: ids.index(each.id))
        return tuple(Excerpt(label=each.label, text=each.text, url=each.url) for each in passages)


def _visible(guild_id: int, channel_ids: frozenset[int]) -> ColumnElement[bool]:
    return (OUTCOMES.c.guild_id == guild_id) & OUTCOMES.c.audience_id.in_(channel_ids)


def _conditions(wanted: AnswerFilter) -> Iterator[ColumnElement[bool]]:
    """Dates become ids, which the indexes are ordered by."""
    turn_id, outcome = OUTCOMES.c["message_id", "outcome"]
    if wanted.before is not None:
        yield turn_id < wanted.before
    if wanted.since:
        yield turn_id >= _first_id_of(wanted.since)
    if wanted.until:
        yield turn_id < _first_id_of(wanted.until + timedelta(days=1))
    if wanted.outcome:
        yield outcome != ANSWERED if wanted.outcome == UNANSWERED else outcome == wanted.outcome


def _voted(guild_id: int, channel_ids: frozenset[int], value: int) -> ColumnElement[bool]:
    """Like `_visible`, for those with such a vote. Without `+ 0`, SQLite looks for each in every channel."""
    turn_id, audience_id = OUTCOMES.c["message_id", "audience_id"]
    votes = select(VOTES.c.message_id).where(VOTES.c.guild_id == guild_id, VOTES.c.value == value)
    return (OUTCOMES.c.guild_id == guild_id) & (audience_id + 0).in_(channel_ids) & turn_id.in_(votes)


def _first_id_of(day: date) -> int:
    return snowflake_at(datetime.combine(day, time.min, UTC).timestamp())
