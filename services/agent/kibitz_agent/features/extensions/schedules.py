"""The calls that extensions have scheduled. The database has them all, and the queue those due soon."""

import json
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import delete, select, update

from kibitz import Scheduled
from kibitz.ownership import full_name
from kibitz.schedules import next_run
from kibitz.state import as_json, size_of
from kibitz_agent.features.extensions.tables import SCHEDULES, Tables, channel_columns, space_id, space_of
from kibitz_contracts.base import Document
from kibitz_contracts.chat import Place
from kibitz_contracts.events import Origin
from kibitz_runtime.queue import Queue
from kibitz_storage import Transaction
from kibitz_storage.sql import upsert

PLAN_SECONDS = 60
_AHEAD_SECONDS = 3 * PLAN_SECONDS
_AT_ONCE = 500


class CallDue(Document):
    """It holds nobody's text. If its row is gone when it runs, it does nothing."""

    kind: Literal["call-due"] = "call-due"
    run_id: str


@dataclass(frozen=True)
class ScheduledCall:
    handler: str
    args: list[Any]
    origin: Origin
    is_cron: bool


@dataclass(frozen=True)
class Cron:
    """One cron function in one server."""

    extension: str
    function: str
    guild_id: int
    expression: str
    timezone: str

    @property
    def rule(self) -> str:
        return f"{self.expression} {self.timezone}"

    def next_due(self) -> float:
        return next_run(self.expression, self.timezone, datetime.now(UTC)).timestamp()


class Schedules:
    def __init__(self, tables: Tables, queue: Queue) -> None:
        self._tables = tables
        self._queue = queue

    async def add(self, extension: str, origin: Origin, call: Scheduled) -> None:
        row = _row(extension, origin, call.key, call.function, as_json(call.args), call.at.timestamp())
        self._tables.check_size(row["size"])
        async with self._tables.write() as sql:
            await upsert(sql, SCHEDULES, [row])
            await self._tables.check_quota(sql, SCHEDULES, space_of(SCHEDULES, extension, origin.place))
        if row["due"] < time.time() + _AHEAD_SECONDS:
            async with self._queue.broker.transaction() as tx:
                self._enqueue(tx, extension, row["run_id"], row["due"])

    async def cancel(self, extension: str, place: Place, key: str) -> bool:
        own = space_of(SCHEDULES, extension, place) & SCHEDULES.c.cron.is_(None)
        async with self._tables.write() as sql:
            return bool((await sql.execute(delete(SCHEDULES).where(own, SCHEDULES.c.key == key))).rowcount)

    async def waiting(self, extension: str, place: Place, member_id: int | None) -> list[Scheduled]:
        query = select(SCHEDULES).where(space_of(SCHEDULES, extension, place), SCHEDULES.c.cron.is_(None))
        if member_id is not None:
            query = query.where(SCHEDULES.c.member_id == (member_id or None))
        async with self._tables.read() as sql:
            rows = await sql.execute(query.order_by(SCHEDULES.c.due, SCHEDULES.c.key))
        return [
            Scheduled(
                row.key,
                datetime.fromtimestamp(row.due, UTC),
                row.function,
                tuple(json.loads(row.args)),
                row.member_id or 0,
            )
            for row in rows
        ]

    async def find(self, run_id: str) -> ScheduledCall | None:
        async with self._tables.read() as sql:
            row = (await sql.execute(select(SCHEDULES).where(SCHEDULES.c.run_id == run_id))).first()
        if row is None:
            return None
        origin = Origin.model_validate_json(row.origin)
        return ScheduledCall(
            full_name(row.extension, row.function), json.loads(row.args), origin, bool(row.cron)
        )

    async def finish(self, run_id: str, repeat: Cron | None) -> None:
        """A cron schedule goes on from now, so that the runs which downtime has missed count as one."""
        this_run = SCHEDULES.c.run_id == run_id
        async with self._tables.write() as sql:
            if repeat is None:
                await sql.execute(delete(SCHEDULES).where(this_run))
                return
            following = _cron_row(repeat)
            await sql.execute(update(SCHEDULES).where(this_run).values(following))
        async with self._queue.broker.transaction() as tx:
            if following["due"] < time.time() + _AHEAD_SECONDS:
                self._enqueue(tx, repeat.extension, following["run_id"], following["due"])

    async def plan(self, crons: Collection[Cron]) -> None:
        """Give each its next run, unless it has one by the same expression and time zone."""
        columns = SCHEDULES.c.extension, SCHEDULES.c.function, SCHEDULES.c.space_id, SCHEDULES.c.cron
        async with self._tables.write() as sql:
            planned = set(
                map(tuple, await sql.execute(select(*columns).where(SCHEDULES.c.cron.is_not(None))))
            )
            new = (
                each
                for each in crons
                if (each.extension, each.function, each.guild_id, each.rule) not in planned
            )
            await upsert(sql, SCHEDULES, [*map(_cron_row, new)])

    async def enqueue_due(self, handlers: Collection[str]) -> None:
        """A call whose function is not loaded stays in the database, and runs when the function is back."""
        columns = SCHEDULES.c.extension, SCHEDULES.c.function, SCHEDULES.c.run_id, SCHEDULES.c.due
        async with self._tables.read() as sql:
            rows = await sql.execute(select(*columns).where(SCHEDULES.c.due < time.time() + _AHEAD_SECONDS))
        for batch in rows.partitions(_AT_ONCE):
            async with self._queue.broker.transaction() as tx:
                for row in batch:
                    if full_name(row.extension, row.function) in handlers:
                        self._enqueue(tx, row.extension, row.run_id, row.due)

    def _enqueue(self, tx: Transaction, extension: str, run_id: str, due: float) -> None:
        """The queue takes one job for an id at a time, which is what makes a call run on one worker."""
        delay = max(due - time.time(), 0)
        self._queue.enqueue(tx, CallDue(run_id=run_id), job_id=f"call-{run_id}", group=extension, delay=delay)


def _row(extension: str, origin: Origin, key: str, function: str, args: str, due: float) -> dict[str, Any]:
    """A call that a member made in private can reach them by DM, so it outlives its channel."""
    place, stored_origin = origin.place, origin.model_dump_json()
    has_channel = place.channel_id and not origin.is_private
    return {
        "extension": extension,
        "space_id": space_id(place),
        "key": key,
        "run_id": secrets.token_hex(12),
        "due": due,
        "function": function,
        "args": args,
        "origin": stored_origin,
        "cron": None,
        "size": size_of(key, args) + len(stored_origin.encode()),
        "message_id": origin.message_id,
        "member_id": origin.member_id or None,
        "guild_id": place.guild_id,
        **(channel_columns(place) if has_channel else {"channel_id": None, "parent_id": None}),
    }


def _cron_row(cron: Cron) -> dict[str, Any]:
    origin = Origin(place=Place(guild_id=cron.guild_id, channel_id=0))
    row = _row(cron.extension, origin, f"cron of {cron.function}", cron.function, "[]", cron.next_due())
    return row | {"cron": cron.rule}
