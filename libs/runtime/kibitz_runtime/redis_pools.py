"""Pools of connections to Redis: to one address, or to the primary that Sentinel names."""

import asyncio
from contextlib import suppress
from typing import Any

import redis.asyncio
from redis.asyncio.connection import AbstractConnection, Connection
from redis.asyncio.sentinel import SentinelConnectionPool

POLL_SECONDS = 0.5
"""How often Sentinel is asked for the primary, in case an announcement was missed."""


class Pool(redis.asyncio.ConnectionPool):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._connecting = asyncio.Lock()

    async def get_connection(self, *command: Any, **options: Any) -> Any:
        """Opens one at a time. Others come free meanwhile, so a burst of commands shares a few of them."""
        async with self._connecting:
            return await super().get_connection(*command, **options)  # type: ignore[no-untyped-call]

    async def ensure_connection(self, connection: AbstractConnection) -> None:
        """Checks it without reading from it, through private fields of redis-py and asyncio.

        redis-py's check is a read that times out, which costs every command a turn of the event loop.
        """
        reader: Any = connection._reader
        if reader is None or reader.at_eof() or reader.exception() or reader._buffer:
            await super().ensure_connection(connection)


class SentinelPool(SentinelConnectionPool, Pool):
    """Switches to a new primary at once. The old one may accept writes for seconds, which are then lost."""

    async def follow_primary(self) -> None:
        """Runs until cancelled."""
        announced = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            for sentinel in self.sentinel_manager.sentinels:
                group.create_task(_listen_for_failovers(sentinel, announced))
            group.create_task(self._keep_asking(announced))

    async def ensure_connection(self, connection: AbstractConnection) -> None:
        if isinstance(connection, Connection) and (connection.host, connection.port) != self.master_address:
            await connection.disconnect(nowait=True)
        await super().ensure_connection(connection)

    async def close_sentinels(self) -> None:
        for sentinel in self.sentinel_manager.sentinels:
            await sentinel.aclose()

    async def _keep_asking(self, announced: asyncio.Event) -> None:
        while not _is_cancelled():
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await announced.wait()
            announced.clear()
            with suppress(redis.RedisError, OSError):  # without Sentinels, the known primary stays in use
                self.master_address = await self.sentinel_manager.discover_master(self.service_name)


async def _listen_for_failovers(sentinel: redis.asyncio.Redis, announced: asyncio.Event) -> None:
    """Sets `announced` after each failover, and after each new subscription, which may have missed one."""
    while not _is_cancelled():
        try:
            async with sentinel.pubsub() as subscription:
                await subscription.subscribe("+switch-master")
                while not _is_cancelled():
                    if await subscription.get_message(timeout=POLL_SECONDS):
                        announced.set()
        except (redis.RedisError, OSError):
            await asyncio.sleep(POLL_SECONDS)


def _is_cancelled() -> bool:
    """redis-py's socket_timeout can swallow a cancellation."""
    task = asyncio.current_task()
    return task is None or task.cancelling() > 0
