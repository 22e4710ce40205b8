"""Blobs, the outbox and server settings."""

import asyncio

from kibitz_contracts.chat import Place
from kibitz_contracts.replies import Destination, Part, Receipt, Reply
from kibitz_runtime.blobs import Blobs
from kibitz_runtime.config.limits import Limits
from kibitz_runtime.outbox import Outbox
from kibitz_runtime.servers import Servers
from kibitz_runtime.tasks import in_background
from kibitz_runtime.writes import Writer
from tests.support.processes import eventually


def revision(text, **fields):
    return Reply(id="1", to=Destination(place=Place(channel_id=5)), parts=(Part(text=text),), **fields)


async def test_blobs_stay_within_their_quota_and_expiry_frees_it(broker):
    lasting, fleeting = (Blobs(broker, Limits(blob_bytes=10, blob_hours=hours)) for hours in (1, 1e-5))
    name = await lasting.put(b"123456")
    assert await lasting.put(b"123456") == name
    assert await lasting.put(b"abcdef") is None
    assert await fleeting.put(b"abcd")
    assert await eventually(lambda: lasting.put(b"wxyz"))
    assert await lasting.get([name, "unknown"]) == [b"123456", None]


async def test_a_follower_gets_the_newest_waiting_revision_and_then_each_new_one(broker):
    outbox, seen = Outbox(broker), []
    await outbox.publish(revision("old"))
    await outbox.publish(revision("waiting"))
    async with in_background(outbox.follow([0], lambda reply: seen.append(reply.parts[0].text))):
        await eventually(lambda: seen)
        await outbox.publish(revision("new"))
        await eventually(lambda: len(seen) == 2)
    assert seen == ["waiting", "new"]


async def test_settling_a_revision_leaves_a_newer_one_in_the_outbox(broker):
    outbox, old, new = Outbox(broker), revision("old"), revision("new", wants_receipt=True)
    await outbox.publish(old)
    await outbox.publish(new)
    await outbox.settle(old, Receipt())
    assert await outbox.unsettled("1", 0) == new
    await outbox.settle(new, Receipt(message_ids=(7,)))
    assert await outbox.unsettled("1", 0) is None
    assert (await outbox.receipt(new, timeout=5)).message_ids == (7,)


async def test_a_change_reaches_another_process_that_has_the_server_cached(broker):
    here, there = Servers(broker), Servers(broker)

    async def is_cached():
        return await there.get(1) is await there.get(1)

    async def has_changed():
        return (await there.get(1)).modes == {5: "off"}

    async with in_background(there.follow()):
        await eventually(is_cached)
        await Writer(broker).write(here.changing(1, {("modes", 5): "off"}, by=9, summary="Switched off."))
        await eventually(has_changed)
    assert [(change.member_id, change.summary) for change in await there.audit(1, 0, 10)] == [
        (9, "Switched off.")
    ]


async def test_changes_made_at_once_do_not_overwrite_each_other(broker):
    servers, writer = Servers(broker), Writer(broker)
    changes = [
        servers.changing(1, {("members", member): "blocked"}, by=9, summary="") for member in range(20)
    ]
    await asyncio.gather(*map(writer.write, changes))
    assert len((await servers.get(1)).members) == 20
