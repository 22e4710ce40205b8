import time
from datetime import UTC, datetime
from unittest.mock import AsyncMock

import pytest
from sqlalchemy import text

from kibitz_contracts.memory import Scope
from kibitz_runtime.config.budgets import Budgets
from kibitz_storage import Owner
from kibitz_storage.budgets import Amount, Payer, Payments
from kibitz_storage.budgets.usage import NOBODY, DailyUsage
from kibitz_storage.lifecycle import Erasure, MemberExport
from kibitz_storage.sql.startup import start_database

ANN, BEN, ELSEWHERE = Payer(1, 7, 100), Payer(1, 8, 101), Payer(2, 7, 200)


async def pay(broker, payer, tokens, *, kind="speech", model="local:my model"):
    async with Payments(broker, Budgets(), kind).pay(payer, model, Amount(tokens, 2 * tokens)):
        pass


@pytest.fixture
async def usage(database, broker):
    await start_database(database, broker)
    for payer, tokens in ((ANN, 1), (ANN, 2), (BEN, 10), (ELSEWHERE, 100)):
        await pay(broker, payer, tokens)
    return DailyUsage(database, broker)


async def tokens_by(usage, grouping, guild_id=None):
    totals = await usage.totals(grouping, days=30, guild_id=guild_id)
    return [(group, amount.tokens) for group, amount in totals.items()]


async def test_usage_is_summed_by_day_server_channel_member_kind_and_model(usage, broker):
    await usage.save()
    await pay(broker, ANN, 1000, kind="embeddings", model="openai:small")
    await usage.save()
    assert await usage.totals("day", days=1) == {datetime.now(UTC).date().isoformat(): Amount(1113, 2226)}
    assert await tokens_by(usage, "guild_id") == [(1, 1013), (2, 100)]
    assert await tokens_by(usage, "channel_id", 1) == [(100, 1003), (101, 10)]
    assert await tokens_by(usage, "member_id", 1) == [(7, 1003), (8, 10)]
    assert await tokens_by(usage, "kind") == [("embeddings", 1000), ("speech", 113)]
    assert await tokens_by(usage, "model", 2) == [("local:my model", 100)]


async def test_a_batch_counts_once_if_its_agent_dies_after_the_commit(usage, broker, monkeypatch):
    async def die(*_):
        raise SystemError

    with monkeypatch.context() as patch, pytest.raises(SystemError):  # noqa: PT012
        patch.setattr(usage, "_end_batch", die)
        await usage.save()
    await pay(broker, BEN, 1000)
    await usage.save()
    await usage.save()
    assert await tokens_by(usage, "guild_id") == [(1, 1013), (2, 100)]


async def test_a_batch_counts_once_if_a_failover_brings_it_back_after_the_next_one(
    usage, broker, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(usage, "_end_batch", AsyncMock())
        await usage.save()
    on_the_replica = await broker.run("DUMP", "kibitz:daily-usage:batch")
    await usage.save()
    await pay(broker, BEN, 1000)
    await usage.save()
    await broker.run("RESTORE", "kibitz:daily-usage:batch", 0, on_the_replica)
    await usage.save()
    assert await tokens_by(usage, "guild_id") == [(1, 1013), (2, 100)]


async def test_the_names_of_old_batches_do_not_pile_up(usage, broker, database, monkeypatch):
    await usage.save()
    monkeypatch.setattr("kibitz_storage.budgets.usage.KEEP_NAMES_SECONDS", -2)
    await pay(broker, BEN, 1000)
    await usage.save()
    async with database.read() as sql:
        assert await sql.scalar(text("SELECT count(*) FROM last_usage_batch")) == 1


async def test_a_forgotten_members_usage_stays_in_the_totals_without_their_id(usage):
    await usage.export(export := MemberExport(7, Scope(space_id=1)))
    assert sorted((row["guild_id"], row["tokens"]) for row in export.sections["usage"]) == [
        ("1", 3),
        ("2", 100),
    ]
    await usage.erase(Erasure(Owner.MEMBER, frozenset({7})))
    assert await tokens_by(usage, "member_id") == [(NOBODY, 103), (8, 10)]


async def test_a_removed_servers_usage_stays_only_in_the_bots_totals(usage):
    await usage.erase(Erasure(Owner.SERVER, frozenset({1})))
    assert await tokens_by(usage, "channel_id") == [(200, 100), (NOBODY, 13)]


async def test_the_sweep_takes_members_ids_off_old_days(usage):
    await usage.save()
    await usage.sweep(before=time.time())
    assert len(await tokens_by(usage, "member_id")) == 2
    await usage.sweep(before=time.time() + 24 * 3600)
    assert await tokens_by(usage, "member_id") == [(NOBODY, 113)]


async def test_without_a_database_nothing_is_kept_for_it(broker):
    await pay(broker, ANN, 1)
    assert await broker.run("KEYS", "kibitz:daily-usage:*") == []
