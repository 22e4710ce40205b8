"""Keeps each channel's events in order, and holds them while Redis or the budget makes them wait."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from prometheus_client import Gauge

HELD = Gauge("kibitz_gateway_events_held", "Events that the gateway has not yet handed to Redis.")

MOST_HELD = 10_000


class ChannelOrder:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._held = 0
        self._idle = asyncio.Event()
        self._idle.set()
        HELD.set_function(lambda: self._held)

    @property
    def is_full(self) -> bool:
        return self._held >= MOST_HELD

    @asynccontextmanager
    async def in_order(self, channel_id: int) -> AsyncIterator[None]:
        self._held += 1
        self._idle.clear()
        try:
            async with self._locks.setdefault(channel_id, asyncio.Lock()):
                yield
        finally:
            self._held -= 1
            if not self._held:
                self._idle.set()

    async def drained(self) -> None:
        await self._idle.wait()
