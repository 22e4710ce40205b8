"""A server's totals by day. They cover all of its channels, and name none."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Executable, Select, Table, case, func, select

from kibitz_agent.core.actor import Actor
from kibitz_agent.features.console.figures import DAY, median
from kibitz_agent.features.console.tables import COUNTS
from kibitz_contracts.activity import AllServers, Day, Overview, ServerActivity, Setup, Spending
from kibitz_contracts.chat import Level, Place
from kibitz_contracts.settings import Settings
from kibitz_storage.budgets import Ledger
from kibitz_storage.budgets.ledger import MILLION
from kibitz_storage.budgets.usage import SERVER_USAGE
from kibitz_storage.servers import Servers
from kibitz_storage.sql import Database, Sql
from kibitz_storage.sql.votes import VOTES


@dataclass(frozen=True)
class Overviews:
    _database: Database | None
    _servers: Servers
    _ledger: Ledger
    _defaults: Settings

    async def of_server(self, actor: Actor, days: int) -> Overview:
        guild_id, is_admin = actor.require(Level.MOD), actor.is_at_least(Level.ADMIN)
        by_day: list[Day] = []
        waits = Counter[int]()
        if self._database:
            async with self._database.read() as sql:
                by_day, waits = await _days(sql, guild_id, _day_starts(days), with_cost=is_admin)
        server = await self._servers.get_uncached(guild_id)
        settings = server.settings_at(Place(guild_id=guild_id, channel_id=guild_id), self._defaults)
        setup = Setup(
            has_knowledge=bool(server.knowledge),
            has_persona=bool(settings.persona),
            has_log_channel=bool(settings.log_channel),
            has_helpdesk=bool(server.helpdesks),
        )
        return Overview(
            days=tuple(by_day),
            first_words_ms=median(waits),
            is_paused=guild_id in server.paused or await self._servers.all_paused(),
            spending=await self._spending(guild_id) if is_admin else (),
            setup=setup if is_admin else None,
        )

    async def of_all_servers(self, actor: Actor, days: int) -> AllServers:
        actor.require(Level.OWNER)
        totals: dict[int, dict[str, float]] = defaultdict(dict)
        if self._database:
            since = _day_starts(days)[0]
            async with self._database.read() as sql:
                for guild_id, questions in await sql.execute(_by_server(COUNTS, since, "questions")):
                    totals[guild_id]["questions"] = int(questions)
                used = await sql.execute(_by_server(SERVER_USAGE, since, "tokens", "microdollars"))
                for guild_id, tokens, cost in used:
                    totals[guild_id] |= {"tokens": int(tokens), "usd": int(cost) / MILLION}
        return AllServers(servers={each: ServerActivity.model_validate(totals[each]) for each in totals})

    async def _spending(self, guild_id: int) -> tuple[Spending, ...]:
        return tuple(
            Spending(
                period=each.period,
                tokens=each.spent.tokens,
                usd=each.spent.usd,
                cap_tokens=each.cap_tokens,
                cap_usd=each.cap_usd,
            )
            for each in await self._ledger.statements("server", guild_id)
        )


async def _days(sql: Sql, guild_id: int, starts: range, *, with_cost: bool) -> tuple[list[Day], Counter[int]]:
    """Also returns how often each time to first words occurred in all of them."""

    def recent(table: Table) -> Select[Any]:
        return select(table).where(table.c.guild_id == guild_id, table.c.at >= starts[0])

    totals: dict[float, Counter[str]] = defaultdict(Counter)
    waits: dict[float, Counter[int]] = defaultdict(Counter)
    all_waits = Counter[int]()
    counts = recent(COUNTS).with_only_columns(*COUNTS.c["at", "is_answered", "first_words_ms", "questions"])
    for at, is_answered, ms, questions in (await sql.execute(counts)).all():
        totals[at]["answered" if is_answered else "unanswered"] += questions
        if ms:
            waits[at][ms] += questions
            all_waits[ms] += questions
    for row in await sql.execute(recent(SERVER_USAGE)) if with_cost else ():
        totals[row.at].update(tokens=row.tokens, microdollars=row.microdollars)
    number = func.floor(VOTES.c.at / DAY).label("number")
    votes = recent(VOTES).with_only_columns(number, func.count(), func.count(case((VOTES.c.value > 0, 1))))
    for day, count, up in await sql.execute(votes.group_by("number")):
        totals[day * DAY].update(votes_up=up, votes_down=count - up)
    days = [
        Day(
            day=datetime.fromtimestamp(start, UTC).date(),
            first_words_ms=median(waits[start]),
            usd=totals[start].pop("microdollars", 0) / MILLION,
            **totals[start],
        )
        for start in starts
    ]
    return days, all_waits


def _by_server(table: Table, since: float, *summed: str) -> Executable:
    sums = (func.sum(table.c[name]) for name in summed)
    return select(table.c.guild_id, *sums).where(table.c.at >= since).group_by(table.c.guild_id)


def _day_starts(days: int) -> range:
    """Of the last days in UTC, today included."""
    tomorrow = (int(time.time()) // DAY + 1) * DAY
    return range(tomorrow - days * DAY, tomorrow, DAY)
