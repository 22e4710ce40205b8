"""The store as every agent has it, open or not: writes wait in a queue, and reads go to whoever has it."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from kibitz import Notice, Store
from kibitz_agent.memory.pending import Pending
from kibitz_agent.memory.store.errors import StoreDown
from kibitz_contracts.memory import Erase, Export, Found, Memory, Scope, Search
from kibitz_runtime.broker import Broker
from kibitz_runtime.memory_queues import EMBEDDING, STORE
from kibitz_runtime.queue import Queue

BATCH = 32
SEARCH_SECONDS = 10
EXPORT_SECONDS = 60
HEARTBEAT_SECONDS = 1
_USED = "kibitz:store:used"
_SEARCHABLE = "kibitz:store:searchable"


class QueuedStore:
    def __init__(self, broker: Broker, *, enabled: bool) -> None:
        self.writes = Pending(Queue(broker, EMBEDDING))
        self.calls = Queue(broker, STORE)
        self.enabled = enabled
        self.at_hand: Store | None = None
        """The store itself, while this agent can search it."""
        self.first_write = asyncio.Event()
        self._broker = broker

    async def add(self, scope: Scope, memories: Sequence[Memory]) -> None:
        if not self.enabled:
            raise Notice("My operator has switched my memory off.")
        if not all(map(scope.holds, memories)):
            raise ValueError("A memory is outside the scope that it was added to.")
        await self._broker.run("SET", _USED, 1)
        for start in range(0, len(memories), BATCH):
            await self.writes.submit(scope, memories[start : start + BATCH])
        self.first_write.set()

    async def search(self, scope: Scope, query: str, limit: int) -> list[Memory]:
        """Finds nothing, at once, while no agent can search."""
        if self.at_hand:
            found = await self.at_hand.search(scope, query, limit)
        elif self.enabled and await self._broker.run("EXISTS", _SEARCHABLE):
            found = await self._ask(Search(scope=scope, query=query, limit=limit), SEARCH_SECONDS)
        else:
            found = []
        return [*filter(scope.holds, found)]

    async def delete(self, scope: Scope) -> None:
        if await self.is_used():
            await self.writes.redact(scope)
            await self.calls.submit(Erase(scope=scope), tags=[f"member:{scope.member_id}"])

    async def export(self, scope: Scope) -> list[Memory]:
        if not await self.is_used():
            return []
        waiting = await self.writes.export(scope)
        stored = await self._ask(Export(scope=scope), EXPORT_SECONDS)
        found = {(memory.space_id, memory.id): memory for memory in (*stored, *waiting) if scope.holds(memory)}
        return sorted(found.values(), key=lambda memory: memory.at)

    async def has_erased(self, member_id: int, *, within: float) -> bool:
        deadline = time.monotonic() + within
        while (waiting := await self.calls.tagged(f"member:{member_id}")) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        return not waiting

    async def is_used(self) -> bool:
        return bool(await self._broker.run("EXISTS", _USED))

    async def is_wanted(self) -> bool:
        """With the memory switched off, the store opens only to delete or export what it once took."""
        return bool(await self._broker.run("EXISTS", self.calls.key(), *[_USED] * self.enabled))

    async def offer(self, store: Store) -> None:
        """Until cancelled, let this agent and the others search."""
        self.at_hand = store
        try:
            while True:
                await self._broker.run("SET", _SEARCHABLE, 1, "EX", 3 * HEARTBEAT_SECONDS)
                await asyncio.sleep(HEARTBEAT_SECONDS)
        finally:
            self.at_hand = None

    async def _ask(self, request: Search | Export, timeout: float) -> list[Memory]:
        found = Found(failure="No agent has the store open.")
        with suppress(TimeoutError):
            found = await self.calls.call(request, Found, timeout=timeout)
        if found.failure:
            raise StoreDown(found.failure)
        return list(found.memories)
