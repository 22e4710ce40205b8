"""Opens the store on first use, if this agent can, and works through its queues."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Any

import structlog
from prometheus_client import Counter

from kibitz_agent.history.tombstones import Tombstones
from kibitz_agent.memory.pending import without_text
from kibitz_agent.memory.store.errors import cause_of
from kibitz_agent.memory.store.opening import Opened
from kibitz_agent.memory.store.queued import QueuedStore
from kibitz_contracts.memory import Erase, Export, Found, Memory, Reindex, Reindexed, Remember, Scope, Search
from kibitz_runtime.queue import Job, Worker
from kibitz_runtime.tasks import in_background

log = structlog.get_logger()

SLOTS = 16
JOB_SECONDS = 600
DRAIN_SECONDS = 2
RETRY_SECONDS = 1
LONGEST_PAUSE_SECONDS = 60

FAILURES = Counter("kibitz_store_failures_total", "Failures of the store or its embedding model.")


class Keeper:
    def __init__(
        self, queued: QueuedStore, opening: Callable[[], AbstractAsyncContextManager[Opened]], tombstones: Tombstones
    ) -> None:
        self.settled = asyncio.Event()
        """Set once the store can be searched, or it is known that it need not or cannot be yet."""
        self._queued = queued
        self._opening = opening
        self._tombstones = tombstones
        self._complaints: set[str] = set()

    async def work(self, stopping: asyncio.Event) -> None:
        while await _before(stopping, self._wanted()):
            try:
                async with self._opening() as opened:
                    await asyncio.gather(self._answer(opened, stopping), self._embed(opened, stopping))
            except Exception as error:  # noqa: BLE001 - answers must go on without the store
                self._complain(error)
                await _before(stopping, asyncio.sleep(RETRY_SECONDS))

    async def _wanted(self) -> None:
        while not await self._queued.is_wanted():
            self.settled.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._queued.first_write.wait(), RETRY_SECONDS)
            self._queued.first_write.clear()

    async def _answer(self, opened: Opened, stopping: asyncio.Event) -> None:
        worker = Worker(self._queued.calls, slots=SLOTS, timeout=JOB_SECONDS)
        worker.on(Search, lambda call, _: self._found(self._search(call)))
        worker.on(Export, lambda call, _: self._found(opened.store.export(call.scope)))
        worker.on(Erase, lambda call, job: self._or_later(opened.store.delete(call.scope), job))
        worker.on(Reindex, lambda *_: self._reindex(opened))
        await worker.work(stopping, drain_seconds=DRAIN_SECONDS)

    async def _embed(self, opened: Opened, stopping: asyncio.Event) -> None:
        if not (self._queued.enabled and await _before(stopping, self._warm_up(opened))):
            self.settled.set()
            return
        add = partial(self._add, opened)
        worker = Worker(self._queued.writes.queue, slots=SLOTS, timeout=JOB_SECONDS)
        worker.on(Remember, lambda batch, job: self._or_later(add(batch), job), without_text)
        async with in_background(self._queued.offer(opened.store)):
            self.settled.set()
            log.info("The store is open")
            await worker.work(stopping, drain_seconds=DRAIN_SECONDS)

    async def _warm_up(self, opened: Opened) -> None:
        pause = RETRY_SECONDS
        while True:
            try:
                return await opened.warm_up()
            except Exception as error:  # noqa: BLE001 - a missing model or server may come later
                self._complain(error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def _add(self, opened: Opened, batch: Remember) -> None:
        """The second look catches a deletion that ran while the memories were being embedded."""
        memories = await self._tombstones.spared(batch.memories)
        await opened.store.add(batch.scope, memories)
        spared = await self._tombstones.spared(memories)
        if buried := frozenset(memory.id for memory in memories if memory not in spared):
            await opened.store.delete(Scope(space_id=batch.scope.space_id, ids=buried))

    async def _search(self, call: Search) -> list[Memory]:
        store = self._queued.at_hand
        return await store.search(call.scope, call.query, call.limit) if store else []

    async def _reindex(self, opened: Opened) -> Reindexed:
        if not self._queued.enabled:
            return Reindexed(failure="The memory is switched off. Set `defaults.memory` to true.")
        try:
            await opened.warm_up()
            return await opened.reindex()
        except Exception as error:  # noqa: BLE001 - the operator is waiting to hear it
            return Reindexed(failure=self._complain(error))

    async def _found(self, reading: Awaitable[list[Memory]]) -> Found:
        try:
            return Found(memories=tuple(await reading))
        except Exception as error:  # noqa: BLE001 - the caller goes on without
            return Found(failure=self._complain(error))

    async def _or_later(self, writing: Awaitable[None], job: Job) -> None:
        try:
            await writing
        except Exception as error:  # noqa: BLE001 - a write waits for as long as the store is down
            self._complain(error)
            await asyncio.sleep(RETRY_SECONDS)  # keeps a long queue from spinning
            await job.postpone(RETRY_SECONDS)

    def _complain(self, error: Exception) -> str:
        FAILURES.inc()
        self.settled.set()
        if (cause := cause_of(error)) not in self._complaints:
            self._complaints.add(cause)
            log.warning("This agent cannot use the store. Answers go on, and writes wait.", cause=cause)
        return cause


async def _before(stopping: asyncio.Event, work: Coroutine[Any, Any, None]) -> bool:
    """Whether the work was done before the stop."""
    tasks = [asyncio.create_task(work), asyncio.create_task(stopping.wait())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await done.pop()
    finally:
        for task in tasks:
            task.cancel()
    return not stopping.is_set()
