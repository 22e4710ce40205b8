"""How long a job waits for an idle worker, and whether a backlog makes that longer."""

import asyncio
import tempfile
import time
from pathlib import Path
from typing import Literal

from benchmarks.report import percentile, report
from kibitz_contracts.base import Document
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Queue, Worker
from tests.support.redis_server import RedisServer

BACKLOG = 100_000


class Probe(Document):
    kind: Literal["probe"] = "probe"
    sent: float


async def waits(queue):
    """Milliseconds from before `submit` to the handler's first line."""
    started = asyncio.Queue()

    async def handle(probe, job):
        if not probe.sent:  # the head of a lane of the backlog, which stays busy
            await asyncio.Future()
        started.put_nowait((time.perf_counter() - probe.sent) * 1000)

    worker, stopping = Worker(queue, slots=200, timeout=600), asyncio.Event()
    worker.on(Probe, handle)
    working = asyncio.create_task(worker.work(stopping, drain_seconds=0))
    measured = []
    for _ in range(200):
        await asyncio.sleep(0.02)
        await queue.submit(Probe(sent=time.perf_counter()), lane="quiet", group="quiet")
        measured.append(await started.get())
    stopping.set()
    await working
    return measured


async def fill(queue):
    async def fill_lane(lane):
        for _ in range(BACKLOG // 100):
            await queue.submit(Probe(sent=0), lane=str(lane), group="flood")

    await asyncio.gather(*map(fill_lane, range(100)))


async def run():
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(Path(folder))
        await redis.start()
        try:
            async with Broker.at(redis.url) as broker:
                queue = Queue(broker, "bench")
                idle = await waits(queue)
                report(
                    "Queue wait, p50",
                    percentile(idle, 50),
                    "ms",
                    most=3,
                    beside=f"p95 {percentile(idle, 95):.1f}",
                )
                await fill(queue)
                report(
                    f"Queue wait with {BACKLOG:,} waiting, p50",
                    percentile(await waits(queue), 50),
                    "ms",
                    most=3,
                )
        finally:
            redis.kill()
