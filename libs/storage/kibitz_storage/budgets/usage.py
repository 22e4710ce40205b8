"""Usage by day, server, channel, member and model, in SQL.

Each charge also adds to a hash in Redis, in the same script. `save` moves that to the table.
"""

import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import BigInteger, Column, ColumnElement, Double, Text, delete, func, insert, select

from kibitz_runtime.broker import Broker
from kibitz_storage.budgets.ledger import UNSAVED_USAGE, USAGE_BY_DAY, Amount, Kind
from kibitz_storage.containers import Hash
from kibitz_storage.lifecycle import Erasure, MemberExport
from kibitz_storage.registry import Lifecycle, Owner, working_state
from kibitz_storage.sql import Database, Sql, id_column, table, upsert
from kibitz_storage.sql.lifecycle import TableStore
from kibitz_storage.sql.tables import delete_rows

NOBODY = 0
"""In place of an id: a DM has no server, background work has no member, and a forgotten member has no id."""
KEEP_DAYS = 400
USAGE = table(
    "usage",
    USAGE_BY_DAY,
    id_column("guild_id", primary_key=True),
    Column("day", Text, primary_key=True, index=True),
    id_column("channel_id", primary_key=True),
    id_column("member_id", primary_key=True, index=True),
    Column("kind", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("microdollars", BigInteger, nullable=False),
)
SERVER_USAGE = table(
    "server_usage",
    Lifecycle(
        "A server's tokens and cost by day",
        "`limits.history_days`",
        goes_with=(Owner.SERVER,),
        backup=USAGE_BY_DAY.backup,
        is_personal=False,
    ),
    id_column("guild_id", primary_key=True),
    Column("at", Double, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("microdollars", BigInteger, nullable=False),
)
"""The sums of `USAGE`, which has nearly a row for each turn of a large server. `at` is the day's start."""
_AMOUNTS = ("tokens", "microdollars")
KEEP_NAMES_SECONDS = 600
"""How long a saved batch's name is kept. A Redis failover can bring a batch back, even after later ones."""
_SAVING = working_state("Which batches of usage were saved last")
_SAVED = table("last_usage_batch", _SAVING, Column("name", Text, primary_key=True))
_BATCH = Hash("kibitz:daily-usage:batch", str, _SAVING)
_BATCH_NAME = "name"

Grouping = Literal["day", "guild_id", "channel_id", "member_id", "kind", "model"]


class DailyUsage(TableStore):
    def __init__(self, database: Database, broker: Broker) -> None:
        super().__init__(database, USAGE)
        self._broker = broker
        self._take_batch = broker.script("kibitz_storage", "budgets/lua/take_batch.lua")
        self._end_batch = broker.script("kibitz_storage", "budgets/lua/end_batch.lua")

    async def totals(
        self, by: Grouping, *, days: int, guild_id: int | None = None, kind: Kind | None = None
    ) -> dict[Any, Amount]:
        """Of the last days, today included, the most tokens first. Without a server, the whole bot's."""
        tokens, cost = (func.sum(USAGE.c[name]) for name in _AMOUNTS)
        query = select(USAGE.c[by], tokens, cost).where(USAGE.c.day > _days_ago(days).isoformat())
        if guild_id is not None:
            query = query.where(USAGE.c.guild_id == guild_id)
        if kind is not None:
            query = query.where(USAGE.c.kind == kind)
        async with self._database.read() as sql:
            rows = await sql.execute(query.group_by(USAGE.c[by]).order_by(tokens.desc(), cost.desc()))
        return {group: Amount(int(tokens), int(cost)) for group, tokens, cost in rows if tokens or cost}

    async def save(self) -> None:
        """SQL notes each batch's name, which starts with its time, so a batch is added only once."""
        if not (await UNSAVED_USAGE.exists(self._broker) or await _BATCH.exists(self._broker)):
            return
        async with self._database.begin(exclusive=True) as sql:
            await self._take_batch([UNSAVED_USAGE.key, _BATCH.key], [f"{time.time():.0f} {uuid.uuid4().hex}"])
            counts = await _BATCH.all(self._broker)
            name = counts.pop(_BATCH_NAME, "")
            if name and not await sql.scalar(select(_SAVED).where(_SAVED.c.name == name)):
                await upsert(sql, USAGE, rows := _rows(counts), adding=_AMOUNTS)
                await upsert(sql, SERVER_USAGE, _server_rows(rows), adding=_AMOUNTS)
                oldest = f"{time.time() - KEEP_NAMES_SECONDS:.0f}"
                await sql.execute(delete(_SAVED).where(_SAVED.c.name < oldest))
                await sql.execute(insert(_SAVED).values(name=name))
        await self._end_batch([_BATCH.key], [name])

    async def erase(self, erasure: Erasure) -> None:
        """The amounts stay in the totals, without the ids."""
        await self.save()  # a batch that was left over
        await self.save()
        async with self._database.begin(exclusive=True) as sql:
            if erasure.owner is Owner.MEMBER:
                await _remove_ids(sql, ["member_id"], USAGE.c.member_id.in_(erasure.ids))
            else:
                await _remove_ids(
                    sql, ["guild_id", "channel_id", "member_id"], USAGE.c.guild_id.in_(erasure.ids)
                )

    async def export(self, export: MemberExport) -> None:
        await self.save()
        await super().export(export)

    async def sweep(self, before: float) -> None:
        await delete_rows(self._database, USAGE, USAGE.c.day < _days_ago(KEEP_DAYS).isoformat())
        named = USAGE.c.member_id != NOBODY
        is_old = USAGE.c.day < datetime.fromtimestamp(before, UTC).date().isoformat()
        async with self._database.read(shown=False) as sql:
            days = list(await sql.scalars(select(USAGE.c.day).where(named, is_old).distinct()))
        for day in days:
            async with self._database.begin(exclusive=True) as sql:
                await _remove_ids(sql, ["member_id"], named & (USAGE.c.day == day))


async def _remove_ids(sql: Sql, columns: Sequence[str], where: ColumnElement[bool]) -> None:
    kept = [column for column in USAGE.primary_key if column.name not in columns]
    sums = [func.sum(USAGE.c[name]).cast(BigInteger).label(name) for name in _AMOUNTS]
    merged = await sql.execute(select(*kept, *sums).where(where).group_by(*kept))
    rows = [{**row, **dict.fromkeys(columns, NOBODY)} for row in merged.mappings()]
    await sql.execute(delete(USAGE).where(where))
    await upsert(sql, USAGE, rows, adding=_AMOUNTS)


def _rows(counts: dict[str, str]) -> list[dict[str, Any]]:
    """A field's name is the unit, the day, three ids, the kind and the model, with spaces between."""
    rows: dict[str, dict[str, Any]] = {}
    for field, count in counts.items():
        unit, key = field.split(" ", 1)
        day, *ids, kind, model = key.split(" ", 5)
        owners = dict(zip(("guild_id", "channel_id", "member_id"), map(int, ids), strict=True))
        empty = {"day": day, **owners, "kind": kind, "model": model, "tokens": 0, "microdollars": 0}
        rows.setdefault(key, empty)["tokens" if unit == "tokens" else "microdollars"] = int(count)
    return list(rows.values())


def _server_rows(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    sums: dict[tuple[int, float], Counter[str]] = defaultdict(Counter)
    for row in rows:
        at = datetime.fromisoformat(row["day"]).replace(tzinfo=UTC).timestamp()
        sums[row["guild_id"], at].update({name: row[name] for name in _AMOUNTS})
    return [{"guild_id": guild_id, "at": at, **sums[guild_id, at]} for guild_id, at in sums if guild_id]


def _days_ago(days: int) -> date:
    return datetime.now(UTC).date() - timedelta(days=days)
