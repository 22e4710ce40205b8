"""One turn: time to its first words, its CPU, the services' memory, and a take-over."""

import asyncio
import statistics
import sys
import time

import psutil

from benchmarks.harness import (
    LATENCY,
    WORDS,
    add_askers,
    answer_to,
    ask,
    bare_process,
    benchmark_stack,
    three_second_answer,
)
from benchmarks.report import percentile, report
from tests.support.processes import eventually

AT_ONCE, ROUNDS, RUNS = 10, 6, 5


async def first_words_ms(stack, askers):
    stack.model.script = lambda body: [WORDS[0], 0.1, "".join(WORDS[1:])]
    measured = []
    for asker in askers:
        start, question = time.monotonic(), ask(stack, asker)
        answer = await eventually(lambda question=question: answer_to(question))
        measured.append((answer.revisions[0].time - start) * 1000)
    return measured


async def first_words(stack):
    """Kibitz and a bare bot take turns, each on a Discord of its own."""
    async with benchmark_stack() as other, bare_process(other, "benchmarks.bare_bot", other.model.url):
        bots = [(each, add_askers(each, 20, channels=20)) for each in (stack, other)]
        runs = [[percentile(await first_words_ms(*bot), 50) for bot in bots] for _ in range(1 + RUNS)]
    del runs[0]  # it makes the channels known
    ours, bare = statistics.median_low(runs)
    beside = f"{min(runs)[0]:.0f} to {max(runs)[0]:.0f}; a bare bot {bare:.1f}; floor {LATENCY * 1000:.0f}"
    report("First words in a known channel, p50", ours, "ms", most=35, beside=beside)


def cpu_seconds(processes):
    return {
        name: sum(psutil.Process(process.popen.pid).cpu_times()[:2]) for name, process in processes.items()
    }


async def cpu_ms_for_a_turn(stack, askers, *, rounds):
    """By process. Each asker has one three-second answer running, and they start evenly spread."""
    stack.model.script = three_second_answer
    processes = {"gateway": stack.gateway, "agent": stack.agent, "render": stack.render, "Redis": stack.redis}

    async def keep_asking(number, asker):
        await asyncio.sleep(3 * number / len(askers))
        for _ in range(rounds):
            question = ask(stack, asker)
            await eventually(lambda question=question: answer_to(question))

    before = cpu_seconds(processes)
    await asyncio.gather(*(keep_asking(*each) for each in enumerate(askers)))
    turns = len(askers) * rounds
    return {name: (now - before[name]) * 1000 / turns for name, now in cpu_seconds(processes).items()}


async def cpu(stack):
    askers = add_askers(stack, AT_ONCE, channels=AT_ONCE)
    await cpu_ms_for_a_turn(stack, askers, rounds=1)  # the channels become known
    runs = []
    for _ in range(RUNS):
        ours = await cpu_ms_for_a_turn(stack, askers, rounds=ROUNDS)
        bare = await bare_stream_ms(stack)
        parts = ", ".join(f"{name} {ms:.1f}" for name, ms in ours.items())
        runs.append((sum(ours.values()) / bare, f"{parts}; bare {bare:.1f} ms"))
    ratio, parts = statistics.median_low(runs)
    beside = f"{min(runs)[0]:.1f} to {max(runs)[0]:.1f}; {parts}"
    report("CPU a streamed turn, against a bare stream", ratio, "times", most=1.5, beside=beside)


async def bare_stream_ms(stack):
    command = (sys.executable, "-m", "benchmarks.bare_stream", stack.model.url, str(AT_ONCE), str(ROUNDS))
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    printed, _ = await process.communicate()
    return float(printed) * 1000


def memory(stack):
    for name, most in (("gateway", 100), ("agent", 160)):
        resident = psutil.Process(getattr(stack, name).popen.pid).memory_info().rss
        report(f"Memory of the {name}, resident", resident / 1e6, "MB", most=most)


async def failover(stack):
    stack.model.script = three_second_answer
    question = ask(stack, add_askers(stack, 1, channels=1)[0])
    first_agent = stack.agent
    gate = asyncio.Event()
    stack.model.answer(WORDS[0], gate)
    await eventually(lambda: question.channel.bot_messages)
    await stack.start("agent")
    calls, start = len(stack.model.requests), time.monotonic()
    first_agent.kill()
    await eventually(lambda: len(stack.model.requests) > calls)
    report(
        "Take-over of a killed worker's turn", time.monotonic() - start, "s", most=5, beside="the lease is 3"
    )


async def run():
    async with benchmark_stack("gateway", "agent", "render") as stack:
        await first_words(stack)
        await cpu(stack)
        memory(stack)
        await failover(stack)
