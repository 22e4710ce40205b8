"""Lists cases, and sums them up."""

import statistics
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import func, select

from kibitz import Notice
from kibitz_agent.core.actor import Actor
from kibitz_agent.features.helpdesk.access import DeskAccess
from kibitz_agent.features.helpdesk.records import CASES, case_of
from kibitz_agent.features.helpdesk.states import CaseOutcome, needed_staff
from kibitz_contracts.chat import Level, Place
from kibitz_contracts.helpdesk import CaseList, DayStats, State, Stats
from kibitz_contracts.settings import Settings
from kibitz_storage.servers import Servers
from kibitz_storage.sql import Database

MOST_DAYS = 365


@dataclass(frozen=True)
class DeskReports:
    _database: Database
    _servers: Servers
    _access: DeskAccess
    _defaults: Settings

    async def cases(self, actor: Actor, states: Sequence[State], *, start: int, count: int) -> CaseList:
        """The oldest first."""
        wanted = CASES.c.parent_id.in_(await self._access.readable(actor)) & CASES.c.state.in_(states)
        page = select(CASES).where(wanted).order_by(CASES.c.message_id).offset(start).limit(count)
        async with self._database.read() as sql:
            rows, total = await sql.execute(page), await sql.scalar(select(func.count()).where(wanted))
        return CaseList(cases=tuple(map(case_of, rows.mappings())), total=total or 0)

    async def stats(self, actor: Actor, days: int) -> Stats:
        """Of the cases that were opened in the last days, today included, in the server's time zone."""
        guild_id, desk_ids = actor.require(Level.MEMBER), await self._access.readable(actor)
        if not 1 <= days <= MOST_DAYS:
            raise Notice(f"Choose from 1 to {MOST_DAYS} days.")
        server, everywhere = await self._servers.get(guild_id), Place(guild_id=guild_id, channel_id=guild_id)
        zone = ZoneInfo(server.settings_at(everywhere, self._defaults).timezone)
        since = datetime.combine(datetime.now(zone) - timedelta(days - 1), time.min, zone)
        columns = CASES.c["at", "state", "handover", "had_staff", "first_answer_seconds"]
        query = select(*columns).where(CASES.c.parent_id.in_(desk_ids), CASES.c.at >= since.timestamp())
        async with self._database.read() as sql:
            cases = [*map(CaseOutcome._make, (await sql.execute(query)).all())]
        return stats_of(cases, since, days)


def stats_of(cases: Sequence[CaseOutcome], since: datetime, days: int) -> Stats:
    by_day: list[Counter[str]] = [Counter() for _ in range(days)]
    midnights = [(since + timedelta(number)).timestamp() for number in range(1, days)]
    for case in cases:
        by_day[bisect_right(midnights, case.opened_at)][_outcome(case)] += 1
    waits = [case.first_answer_seconds for case in cases if case.first_answer_seconds is not None]
    return Stats(
        days=tuple(
            DayStats(day=f"{since + timedelta(n):%Y-%m-%d}", **counts) for n, counts in enumerate(by_day)
        ),
        states=Counter(case.state for case in cases),
        handovers=Counter(case.handover for case in cases if case.handover),
        median_first_answer_seconds=statistics.median(waits) if waits else None,
    )


def _outcome(case: CaseOutcome) -> str:
    if needed_staff(case):
        return "needed_staff"
    return "solved_without_staff" if case.state == "solved" else "other"
