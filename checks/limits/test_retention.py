"""How long records are kept. They are stored with their time set back, and the agent's daily sweep is run."""

import time
from datetime import UTC, datetime

from sqlalchemy import select

from checks.limits.test_lists import store
from kibitz_agent.building import SCHEDULE
from kibitz_runtime.queue import Queue
from kibitz_runtime.scheduler import Repeat
from kibitz_storage.budgets.usage import NOBODY, USAGE
from kibitz_storage.registry import TABLES
from kibitz_storage.sql import Database
from kibitz_storage.sql.tables import METADATA
from tests.support.processes import eventually
from tests.support.registry import import_all_declarations

DAY = 24 * 3600
AGES = (89, 91, 399, 401, 4000)


def row_of(table, number, **values):
    """The columns that are not given get any value of their type."""
    samples = {int: number + 1, float: 0.0, str: str(number), bool: False, bytes: b""}
    return {column.name: samples.get(column.type.python_type, {}) for column in table.c} | values


async def sweep(club):
    """Makes the sweep due, and waits until it has run and waits for the next day."""
    queue = Queue(club.stack.broker, SCHEDULE)
    assert await queue.cancel("every-sweep")
    async with club.stack.broker.transaction() as tx:
        queue.enqueue(tx, Repeat(name="sweep"), job_id="every-sweep")

    async def has_run():
        return "due" in await queue.journal("every-sweep")

    await eventually(has_run, timeout=60)


async def read(club, query):
    async with Database(club.stack.database_url, club.stack.broker) as database, database.read() as sql:
        return [tuple(row) for row in await sql.execute(query)]


async def test_rows_for_90_days(club, within):
    """In each table that promises it. 6,000 rows are more than one statement deletes."""
    import_all_declarations()
    tables = [table for table in METADATA.sorted_tables if "history_days" in TABLES[table.name].lasts]
    tables.remove(USAGE)
    assert {"turns", "votes", "outcomes", "helpdesk_cases", "moderation_events"} <= {t.name for t in tables}
    kept, *old = [time.time() - days * DAY for days in (89.9, 90.1, *[1000] * 6000)]
    rows = {table: [row_of(table, n, at=at) for n, at in enumerate([kept, *old])] for table in tables}
    await store(club, rows)
    with within(cpu=10, agent_cpu=10):
        await sweep(club)
    for table in tables:
        assert await read(club, select(table.c.at).where(table.c.at <= kept)) == [(kept,)], table.name


async def test_usage_for_400_days_and_90_with_its_member(club, within):
    day = {days: str(datetime.fromtimestamp(time.time() - days * DAY, UTC).date()) for days in AGES}
    owners = {"guild_id": club.guild.id, "member_id": club.ann.id}
    await store(club, {USAGE: [row_of(USAGE, 0, day=each, **owners) for each in day.values()]})
    with within():
        await sweep(club)
    left = await read(club, select(USAGE.c.day, USAGE.c.member_id).where(USAGE.c.guild_id == club.guild.id))
    assert dict(left) == {day[89]: club.ann.id, day[91]: NOBODY, day[399]: NOBODY}
