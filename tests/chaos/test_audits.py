"""Each audit can fail, and a failover excuses only what its lost writes explain."""

import asyncio

import pytest

from kibitz_contracts.jobs import Deleted
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Queue
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.sandbox import Sandbox
from tests.chaos import answer_audit, leak_audit, store_audit
from tests.chaos.crawls import audit_knowledge
from tests.chaos.helpdesk import Post, audit_posts
from tests.chaos.lost_writes import LostWrites, commands_in
from tests.chaos.markers import Markers
from tests.chaos.model import words_of
from tests.chaos.questions import Questions
from tests.chaos.reminders import audit_reminders
from tests.chaos.sabotage import no_fencing
from tests.support.redis_server import running_redis


@pytest.fixture
def discord():
    return Sandbox()


@pytest.fixture
def guild(discord):
    return discord.add_guild("Club")


def losing(kind, discord_id):
    """Lost writes that hold the submission of one job."""
    lost = LostWrites()
    lost.add([["SET", f"arq:job:{discord_id}", f'{{"a": ["{kind}", "{discord_id}"]}}']])
    return lost


async def test_without_fencing_a_worker_that_does_not_own_a_job_can_renew_it_and_write(broker):
    with no_fencing():
        queue = Queue(broker, "control")
        await queue.submit(Deleted(channel_id=1, message_ids=(1,)), job_id="1")
        await queue.script("claim", 1, 60_000, "owner")
        assert await queue.script("renew", 60_000, "1", "former owner") == []
        await queue.script("write", "1", "former owner", 0, 3, "SET", "stale", 1)

    assert await broker.run("EXISTS", "stale")


async def test_a_key_that_has_no_lifecycle_is_found(broker):
    await broker.run("SET", "kibitz:opt-out:1", 1, "EX", 60)
    await broker.run("SET", "kibitz:undeclared:123456789", 1, "EX", 60)

    assert store_audit.in_redis(await store_audit.read_redis(broker)) == [
        "kibitz:undeclared:* has no lifecycle in the registry (1 times)"
    ]


async def test_lost_writes_are_read_from_the_end_of_a_real_append_only_file(tmp_path):
    kept, gone = 10**18, 10**18 + 1
    async with running_redis(tmp_path) as redis, Broker.at(redis.url) as broker:
        (file,) = await asyncio.to_thread(lambda: [*tmp_path.glob("appendonlydir/*.incr.aof")])
        await Queue(broker, "control").submit(Deleted(channel_id=1, message_ids=(kept,)))
        size = file.stat().st_size
        await Queue(broker, "control").submit(Deleted(channel_id=1, message_ids=(gone,)))
    lost = LostWrites()
    lost.add(commands_in(file.read_bytes()[size:] + b"*3\r\n$3\r\nSE"))

    assert [lost.has("deleted", kept), lost.has("deleted", gone), lost.has("question", gone)] == [
        False,
        True,
        False,
    ]


def test_a_lost_submission_excuses_no_answer_to_that_question_and_never_two(discord, guild):
    questions, channel = Questions(discord, Markers(), LostWrites()), guild.add_channel("general")
    first, second = (questions.ask(guild.owner, channel) for _ in range(2))
    lost = losing("question", first.message.id)
    assert [*answer_audit.in_channels(questions, lost)] == [f"{second} has no outcome"]

    for _ in range(2):
        discord.say(discord.bot, channel, "Yes.", reply_to=first.message)
    assert f"{first} was answered twice" in answer_audit.in_channels(questions, lost)


def test_a_left_over_message_is_allowed_only_if_the_record_of_its_post_was_lost(discord, guild):
    questions, channel = Questions(discord, Markers(), lost := LostWrites()), guild.add_channel("general")
    asked = questions.ask(guild.owner, channel)
    discord.say(discord.bot, channel, " ".join([*words_of(0, "plain"), "end0try2"]), reply_to=asked.message)
    left_over = discord.say(discord.bot, channel, "a0w11 end0try1")
    (finding,) = answer_audit.in_channels(questions, lost)
    assert "doubled" in finding

    lost.add([["SET", f"kibitz:attribution:{left_over.id}", "{}"]])
    assert [*answer_audit.in_channels(questions, lost)] == []


def test_a_marker_is_found_in_a_prompt_or_a_message_outside_its_place(discord, guild):
    general, lounge, staff = (guild.add_channel(name) for name in ("general", "lounge", "staff"))
    staff.overwrite(guild.everyone, deny=Permission.VIEW_CHANNEL)
    markers, abroad = Markers(), discord.add_guild("Other").add_channel("abroad")
    for channel in (lounge, staff, discord.dm(guild.owner), abroad, general):
        markers.new("plain", channel)

    found = leak_audit.in_prompts([(4, {0, 1, 2, 3, 4}), (1, {0, 1})], markers)
    assert sorted(finding[:4] for finding in found) == ["zq1x", "zq2x", "zq3x"]

    discord.say(discord.bot, general, "zq4x and zq1x")
    assert [finding[:4] for finding in leak_audit.in_messages([general], markers)] == ["zq1x"]


async def test_a_withdrawn_marker_is_found_in_a_later_prompt_and_in_redis(broker, guild):
    markers, channel = Markers(), guild.add_channel("general")
    secret, earlier, later = (markers.new("plain", channel) for _ in range(3))
    secret.withdrawn_at, secret.must_be_erased, later.said_at = earlier.said_at, True, earlier.said_at + 1
    assert [*leak_audit.in_prompts([(1, {0, 1}), (2, {0, 2})], markers)] == [
        "zq0x reached the prompt of zq2x after it was withdrawn"
    ]

    await broker.run("HSET", "hash", "field", "zq0x zq1x")
    await broker.run("ZADD", "zset", 1, "zq0x")
    records = sorted((key.name, repr(key.value)) for key in await store_audit.read_redis(broker))
    assert [*leak_audit.in_records(records, markers)] == [
        f"zq0x was withdrawn, and is still in {name}" for name in ("hash", "zset")
    ]


def test_any_marker_is_found_in_a_log(tmp_path):
    (log := tmp_path / "agent.log").write_text('{"event": "Failed", "error": "My code is zq7x"}')

    assert [*leak_audit.in_logs([log])] == ["agent.log holds 1 markers, such as zq7x"]


@pytest.mark.parametrize(
    ("confirmed_at", "posted_at", "fault"),
    [
        ({1: 10}, [15], None),
        ({}, [15], None),
        ({1: 10}, [], "was never posted"),
        ({1: 10}, [15, 16], "was posted 2 times"),
        ({}, [15, 16], "was posted 2 times"),
        ({1: 20}, [15, 25], None),
    ],
)
def test_a_reminder_is_posted_once(confirmed_at, posted_at, fault):
    assert [*audit_reminders(confirmed_at, {1: posted_at})] == [f"the reminder zq1x {fault}"] * bool(fault)


@pytest.mark.parametrize(
    ("answers", "pings", "state", "lost_job", "fault"),
    [
        (1, 1, "waiting", None, None),
        (0, 0, "new", None, "has no answer"),
        (0, 0, "new", "question", None),
        (0, 0, "new", "deleted", "has no answer"),
        (2, 1, "waiting", "question", "has 2 first answers and 1 pings"),
        (1, 2, "waiting", "question", "has 1 first answers and 2 pings"),
        (1, 0, "waiting", None, "is waiting, and has 0 pings"),
        (1, 0, "answered", None, "is answered, and should be waiting"),
    ],
)
def test_a_post_has_one_answer_and_one_ping(discord, guild, answers, pings, state, lost_job, fault):
    thread = discord.forum_post(guild.owner, guild.add_forum("help"), "Leaves", "Why green?").channel
    for text in ["I found nothing."] * answers + [f"{guild.add_role('Helpers').mention}, help!"] * pings:
        discord.say(discord.bot, thread, text)

    found = audit_posts([Post(thread, "unknown")], {thread.id: state}, losing(lost_job or "other", thread.id))
    assert [*found] == [f"the post {thread.id} (unknown) {fault}"] * bool(fault)


def test_knowledge_that_differs_from_the_site_is_found():
    versions = ["page1version5", "page2version6"]

    assert [*audit_knowledge(versions, "it", versions)] == []
    assert [*audit_knowledge(versions, "it", ["page1version5", "page1version5", "page2version2"])] == [
        "it lacks page2version6",
        "it has an old or a second page1version5",
        "it has an old or a second page2version2",
    ]
