"""Failover, breakers, balancing and routing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from structlog.testing import capture_logs

from benchmarks.report import report
from benchmarks.routing import accuracy, labelled
from kibitz_agent.providers import Providers
from kibitz_runtime.broker import Broker
from tests.support.model_server import Error, ModelServer
from tests.support.redis_server import RedisServer
from tests.support.vendors.rig import ask, caller, configured, prompt_of, provider

SAMPLES = 30
CALLS = 200
FAILURES_TO_OPEN = 3


async def run() -> None:
    with capture_logs():
        async with _redis() as broker:
            await _failover(broker)
            await _open_breaker(broker)
            for at_once in (1, 20):
                await _shares(broker, at_once)
    questions = len(labelled("held_out"))
    report(f"Routing, {questions} held-out questions", 100 * accuracy("held_out"), "%", least=85)
    for tier in ("fast", "deep"):
        report(f"  Of the {tier} ones", 100 * accuracy("held_out", tier), "%")
    report(f"  Of the {len(labelled('tuning'))} that it was tuned on", 100 * accuracy("tuning"), "%")


@asynccontextmanager
async def _redis() -> AsyncIterator[Broker]:
    with TemporaryDirectory() as folder:
        server = RedisServer(Path(folder))
        await server.start()
        try:
            async with Broker.at(server.url) as broker:
                yield broker
        finally:
            server.kill()


async def _first_words_ms(broker: Broker, providers: Providers) -> float:
    """Redis is emptied each time, so that every call meets the first provider with its breaker closed."""
    times = []
    for _ in range(SAMPLES):
        await broker.run("FLUSHALL")
        started = perf_counter()
        stream = providers.pool("fast", caller()).stream(prompt_of("Hello?"))
        await anext(stream)
        times.append(perf_counter() - started)
        async for _chunk in stream:
            pass
    return 1000 * median(times)


async def _failover(broker: Broker) -> None:
    async with ModelServer() as good, ModelServer(lambda _: Error(503)) as failing:
        async with ModelServer() as dead:
            pass
        for what, first in (("answers", good), ("refuses connections", dead), ("gives a 503", failing)):
            async with Providers(
                configured(first=provider(first), second=provider(good)), broker
            ) as providers:
                measured = await _first_words_ms(broker, providers)
            most = 50 if first is good else 100
            report(f"First words, p50, if the first endpoint {what}", measured, "ms", most=most)


async def _open_breaker(broker: Broker) -> None:
    await broker.run("FLUSHALL")
    async with (
        ModelServer() as good,
        ModelServer(lambda _: Error(503)) as failing,
        Providers(configured(main=provider(failing, good)), broker) as providers,
    ):
        for _ in range(SAMPLES):
            await ask(providers)
        await asyncio.gather(*(ask(providers, member=member + 1) for member in range(CALLS)))
    calls = len(failing.requests) - FAILURES_TO_OPEN
    report(f"Calls to an open breaker, of {CALLS} and more", calls, "calls", most=0)


async def _shares(broker: Broker, at_once: int) -> None:
    async with (
        ModelServer(lambda _: [0.005, "Hi."]) as heavy,
        ModelServer(lambda _: [0.005, "Hi."]) as light,
        Providers(configured(shared=provider((heavy, {"weight": 3}), light)), broker) as providers,
    ):

        async def keep_asking() -> None:
            for _ in range(CALLS // at_once):
                await ask(providers)

        await asyncio.gather(*(keep_asking() for _ in range(at_once)))
    share = 100 * len(heavy.requests) / CALLS
    what = f"Distance from 75% at weights 3:1, {at_once} at a time"
    report(what, abs(share - 75), "points", most=10, beside=f"{share:.0f}%")
