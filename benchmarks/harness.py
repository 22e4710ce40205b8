"""The stack that the chat benchmarks run on: REST 25 ms each way, and Discord's rate limits."""

import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from kibitz_sandbox.settings import RateLimits
from tests.support.processes import Process, eventually
from tests.support.stack import open_stack

LATENCY = 0.025
WORDS = [f"word{number} " for number in range(50)]
WHOLE = "".join(WORDS).strip()


def three_second_answer(body):
    return [step for word in WORDS for step in (word, 3 / len(WORDS))]


@asynccontextmanager
async def benchmark_stack(*services, limited=True, max_concurrency=None, old_source=None, **sections):
    """With `limited=False`, the sandbox has neither latency nor rate limits."""
    discord = {"latency": LATENCY, "rate_limits": RateLimits()} if limited else {"request_log": 100}
    with tempfile.TemporaryDirectory() as folder:
        async with open_stack(Path(folder), old_source=old_source, **discord) as stack:
            endpoint = {"base_url": stack.model.url, "api_key": "none", "max_concurrency": max_concurrency}
            stack.configure(
                providers={"test": {"kind": "openai", "endpoints": [endpoint]}},
                defaults={"turns_per_minute": 10_000, "memory": False},
                budgets={"bot": {"daily_tokens": "unlimited"}},
                discord={"requests_per_second": 50 if limited else 10_000},
                **sections,
            )
            await stack.start(*services)
            yield stack


@asynccontextmanager
async def bare_process(stack, module, *arguments):
    """A baseline's own discord.py client, once it has logged in to the stack's Discord."""
    command = [sys.executable, "-m", module, stack.discord.api_url, stack.discord.token, *arguments]
    process = Process(command, stack.folder / "bare.log")
    process.spawn()
    try:
        await eventually(lambda: "ready" in process.log, timeout=60)
        yield process
    finally:
        process.kill()


def add_askers(stack, count, *, channels):
    """Make a server with `count` members in `channels` channels. Returns (member, channel) pairs."""
    guild = stack.discord.add_guild("Benchmark")
    rooms = [guild.add_channel(f"room-{number}") for number in range(channels)]
    return [(guild.add_member(f"Member {number}"), rooms[number % channels]) for number in range(count)]


def ask(stack, asker):
    return stack.discord.say(*asker, f"{stack.discord.bot.mention} Tell me a story.")


def answer_to(question):
    """The finished answer, if there is one."""
    answers = (message for message in reversed(question.channel.messages) if message.reference is question)
    return next((answer for answer in answers if answer.content == WHOLE and not answer.streaming), None)
