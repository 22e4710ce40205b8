"""Whether a turn costs more with more servers, history and backlog, and whether memory grows."""

import asyncio
import itertools

import psutil

from benchmarks.chat import cpu_seconds
from benchmarks.report import report
from benchmarks.stage import WHOLE, ask, seats, stage
from kibitz_contracts.jobs import StopAll
from kibitz_runtime.queue import Queue
from kibitz_runtime.turns import TURNS as TURN_QUEUE

AT_ONCE = 20
SAMPLE = 600
TURNS = 20_000


async def converse(stack, places, turns):
    """The channels are emptied as it goes, so that the sandbox does not slow down."""
    order = itertools.cycle(places)
    for _ in range(turns // AT_ONCE):
        questions = [ask(stack, seat) for seat in itertools.islice(order, AT_ONCE)]
        for question in questions:
            await stack.discord.until(lambda channel=question.channel: _is_answered(channel), timeout=60)
            del question.channel.messages[:-1]


def _is_answered(channel):
    return channel.messages[-1].content == WHOLE and not channel.messages[-1].buttons


async def cost(stack, places):
    processes = {"gateway": stack.gateway, "agent": stack.agent, "Redis": stack.redis}
    before = sum(cpu_seconds(processes).values())
    await converse(stack, places, SAMPLE)
    return (sum(cpu_seconds(processes).values()) - before) * 1000 / SAMPLE


async def servers(stack, count):
    places = [seats(stack, 1, channels=1)[0] for _ in range(count)]
    await asyncio.sleep(2)  # they arrive at the gateway
    return places


async def backlog(stack, count):
    """Jobs that wait in lanes whose first is not due for a day."""
    queue = Queue(stack.broker, TURN_QUEUE)
    for number in range(count):
        await queue.submit(StopAll(), lane=f"waiting-{number % 100}", group="waiting", delay=24 * 3600)


def resident(stack):
    return {
        name: psutil.Process(getattr(stack, name).popen.pid).memory_info().rss / 1e6
        for name in ("gateway", "agent")
    }


async def run():
    async with stage("gateway", "agent", limited=False) as stack:
        stack.model.script = lambda body: stack.model.requests.clear() or [WHOLE]
        talking = await servers(stack, AT_ONCE)
        await servers(stack, 100 - AT_ONCE)
        await backlog(stack, 1000)
        await converse(stack, talking, 2000 - SAMPLE)
        small, early = await cost(stack, talking), resident(stack)
        await converse(stack, talking, TURNS - 2000 - SAMPLE)
        long, late = await cost(stack, talking), resident(stack)
        await servers(stack, 900)
        await backlog(stack, 9000)
        wide = await cost(stack, talking)
        report("CPU a turn: 100 servers, 100 turns a channel, 1,000 waiting", small, "ms")
        report("CPU a turn: ten times the history", long, "ms")
        report("CPU a turn: ten times the servers and backlog too", wide, "ms")
        for name in early:
            beside = f"{early[name]:.1f} after 2,000; {resident(stack)[name]:.1f} with 1,000 servers"
            report(f"Memory of the {name} after {TURNS:,} turns", late[name], "MB", beside=beside)
        used = (await stack.broker.info("memory"))["used_memory"]
        report("Redis's memory for each turn", used / (TURNS + SAMPLE) / 1000, "kB")
