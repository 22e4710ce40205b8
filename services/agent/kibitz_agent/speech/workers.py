"""The agent's line to the speech workers."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from kibitz_contracts.base import Document
from kibitz_contracts.speech import CALL_SECONDS, QUEUE, WORKERS_KEY
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Queue

_WATCH_SECONDS = 1

D = TypeVar("D", bound=Document)


class Unavailable(Exception):
    """Its message is a clause for the member."""


class Workers:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._queue = Queue(broker, QUEUE)

    async def call(
        self,
        request: Document,
        answer: type[D],
        *,
        guild_id: int | None,
        lane: str = "",
        meanwhile: Callable[[], Awaitable[None]],
    ) -> D:
        """Wait for the answer, but only for as long as a worker lives. `meanwhile` runs every second."""
        await self._require_one()
        call = asyncio.create_task(
            self._queue.call(request, answer, timeout=CALL_SECONDS, group=str(guild_id or ""), lane=lane)
        )
        try:
            await meanwhile()
            while not (await asyncio.wait([call], timeout=_WATCH_SECONDS))[0]:
                await self._require_one()
                await meanwhile()
            return call.result()
        except TimeoutError:
            raise Unavailable("the speech workers are too busy") from None
        finally:
            call.cancel()

    async def _require_one(self) -> None:
        if not await self._broker.run("EXISTS", WORKERS_KEY):
            raise Unavailable("no speech worker is running")
