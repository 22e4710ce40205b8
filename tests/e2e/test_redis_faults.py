"""Exactly one answer and no restart, when Redis fails over or fills up, or a tool holds up an agent."""

import asyncio

import pytest

from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import ACCEPTED, Queue
from kibitz_storage.status import Status
from tests.e2e.conftest import ROOMY
from tests.support.club import Club
from tests.support.model_server import Call
from tests.support.processes import eventually
from tests.support.redis_server import replica_of, sentinel_of

WHOLE = "The first half, and the second."
BUSY_TOOL = '''
import ctypes, os, pathlib

def _hold_the_global_lock(seconds):
    with pathlib.Path("runs").open("a") as runs:
        print(os.getpid(), file=runs)
    ctypes.PyDLL(None).sleep(seconds)

def crunch(seconds: int) -> None:
    """Holds up every thread of its process, as a long call into C does."""
    _hold_the_global_lock(seconds)

def setup(hub):
    hub.add_tool(crunch)
'''


def ask_in_new_channels(club, count):
    members = [club.guild.add_member(f"Member {number}") for number in range(count)]
    return [club.mention("tell me", by=member, where=club.guild.add_channel("own")) for member in members]


def answers_to(questions):
    return [[message.content for message in question.channel.bot_messages] for question in questions]


async def assert_one_answer_each(stack, questions):
    await eventually(lambda: all(WHOLE in answers for answers in answers_to(questions)), timeout=60)
    await stack.idle()
    assert answers_to(questions) == [[WHOLE]] * len(questions)
    assert all(service.popen.poll() is None for service in stack.services)


@pytest.mark.parametrize("how", ["the primary is killed", "an operator asks for it"])
async def test_a_failover_through_sentinel_under_load(stack, how):
    async with (
        replica_of(stack.redis, stack.folder / "replica") as replica,
        sentinel_of(stack.redis, stack.folder) as port,
        Broker.at(replica.url) as at_replica,
        Broker.at(f"redis://:watch@127.0.0.1:{port}") as sentinel,
    ):
        stack.variables["REDIS_URL"] = f"redis+sentinel://127.0.0.1:{port}/kibitz/0?sentinel_password=watch"
        club, gate = Club(stack), asyncio.Event()
        await stack.start("gateway", "agent", "agent")
        club.model.script = lambda body: ["The first half,", gate, " and the second."]
        early, during = ask_in_new_channels(club, 20), []
        await eventually(lambda: all(answers_to(early)))
        await stack.broker.run("WAIT", 1, 4000)
        if how == "the primary is killed":
            stack.redis.kill()
        else:
            await sentinel.run("SENTINEL", "FAILOVER", "kibitz")
        gate.set()
        while (await sentinel.run("SENTINEL", "MASTER", "kibitz"))[5] != str(replica.port).encode():
            during += ask_in_new_channels(club, 1)
            await asyncio.sleep(0.1)
        stack.broker = at_replica
        await assert_one_answer_each(stack, early)
        await assert_one_answer_each(stack, ask_in_new_channels(club, 10))
        turns = Queue(at_replica, "turns")
        kept = [question for question in during if await turns.verdict(str(question.id)) == ACCEPTED]
        assert kept == during or how == "an operator asks for it"  # the old primary takes some writes in vain
        await assert_one_answer_each(stack, kept)
        assert all(len(answers) <= 1 for answers in answers_to(during))
        assert [await service.terminate() for service in stack.services] == [0, 0, 0]


async def test_services_wait_while_redis_is_full_and_say_why(stack):
    club, gate = Club(stack), asyncio.Event()
    await stack.start("gateway", "agent")
    club.model.script = lambda body: ["The first half,", gate, " and the second."]
    early = ask_in_new_channels(club, 5)
    await eventually(lambda: all(answers_to(early)))
    await stack.broker.config_set("maxmemory", 500_000)
    gate.set()
    during = ask_in_new_channels(club, 5)
    for service in stack.services:
        await eventually(lambda service=service: "reached its `maxmemory`; waiting" in service.log)
        assert await service.status("/readyz") == 503
        assert 'kibitz_ready{check="redis_memory"} 0' in await service.metrics()
    (problem,) = (await Status.read(stack.broker)).problems()
    assert problem.startswith("Redis has reached its `maxmemory`")
    await eventually(lambda: stack.agent.metric("kibitz_redis_memory_used_ratio"))
    await stack.broker.config_set("maxmemory", 0)
    await assert_one_answer_each(stack, early + during)
    assert len(club.model.requests) == 10
    assert "redis_memory" not in await stack.gateway.metrics()


async def open_club_with_a_busy_tool(stack):
    (stack.folder / "busy.py").write_text(BUSY_TOOL)
    (stack.folder / "runs").touch()
    stack.configure(**ROOMY, extensions=["busy.py"])
    club = Club(stack)
    await stack.start("gateway", "agent", "agent")
    club.model.script = lambda body: WHOLE
    return club, lambda: (stack.folder / "runs").read_text().split()


async def test_a_tool_that_holds_up_its_agent_runs_once_unless_the_agent_is_suspended(stack):
    club, runs = await open_club_with_a_busy_tool(stack)
    gate = asyncio.Event()
    club.model.script = lambda body: ["The first half,", gate, " and the second."]
    bystanders = ask_in_new_channels(club, 10)
    await eventually(lambda: all(answers_to(bystanders)))
    club.model.answer(Call("crunch", {"seconds": 6}))
    questions = ask_in_new_channels(club, 1)
    await eventually(runs)
    gate.set()
    await assert_one_answer_each(stack, bystanders + questions)
    assert (len(runs()), len(club.model.requests)) == (1, 12)

    club.model.answer(Call("crunch", {"seconds": 600}))
    ask_in_new_channels(club, 1)
    await eventually(lambda: len(runs()) == 2 and stack.broker.run("KEYS", "kibitz:busy:*"))
    (holder,) = (service for service in stack.services if str(service.popen.pid) == runs()[1])
    holder.pause()
    await eventually(lambda: len(runs()) == 3, timeout=20)
