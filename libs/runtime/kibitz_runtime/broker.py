"""The connection to Redis, which waits out an outage instead of failing."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any, Self

import structlog
from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.client import PubSub

from kibitz_runtime.errors import StartupError

log = structlog.get_logger()

AWAY = (exceptions.ConnectionError, exceptions.TimeoutError, OSError)
RECONNECT_SECONDS = 0.2
LONGEST_BLOCK_SECONDS = 5
"""No command may block for longer, or its silence would be taken for a dead connection."""

Value = str | bytes | int | float


class Broker(Redis):
    """A command is sent again until Redis answers it, so each must be safe to repeat."""

    _away = False

    @classmethod
    def at(cls, url: str) -> Self:
        try:
            broker: Self = cls.from_url(url, socket_connect_timeout=2, socket_keepalive=True)
        except ValueError:
            raise StartupError("REDIS_URL should look like redis://:password@host:6379/0.") from None
        return broker

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        while True:
            try:
                # Not redis-py's socket_timeout: before Python 3.12, that can swallow a cancellation.
                async with asyncio.timeout(2 * LONGEST_BLOCK_SECONDS):
                    with _busy_is_away():
                        answer = await super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
            except exceptions.AuthenticationError:
                raise StartupError("Redis refused the password. Put the right one in REDIS_URL.") from None
            except AWAY as error:
                if not self._away:
                    log.warning("Redis is away; waiting for it", error=str(error))
                self._away = True
                await asyncio.sleep(RECONNECT_SECONDS)
            else:
                if self._away:
                    log.info("Redis is back")
                self._away = False
                return answer

    async def run(self, *command: Value) -> Any:
        """Send one command, spelled as in Redis's own documentation."""
        return await self.execute_command(*command)

    async def is_up(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                return bool(await self.run("PING"))
        return False

    def script(self, package: str, *paths: str) -> Callable[..., Awaitable[Any]]:
        """Join a package's Lua files into a function of (keys, arguments)."""
        return self.register_script("\n".join((files(package) / path).read_text("utf-8") for path in paths))

    async def take(self, key: str, timeout: float) -> bytes:
        """Wait for an item to be pushed onto a list. Raises `TimeoutError`."""
        async with asyncio.timeout(timeout):
            while not (popped := await self.run("BLPOP", key, LONGEST_BLOCK_SECONDS)):
                pass
        return bytes(popped[1])

    def channel(self, name: str) -> str:
        """A channel of this database's own; Redis shares channels between its databases."""
        return f"{name}@{self.connection_pool.connection_kwargs.get('db', 0)}"

    async def listen(
        self,
        channels: Sequence[str],
        on_message: Callable[[bytes], None],
        on_subscribed: Callable[[], Awaitable[None]],
    ) -> None:
        """Follow channels until cancelled. What was missed before `on_subscribed` is for it to fetch."""
        while True:
            with suppress(*AWAY), _busy_is_away():
                async with self.pubsub() as subscription:
                    await subscription.subscribe(*channels)
                    while True:
                        event = await _next_event(subscription)
                        if event["type"] == "message":
                            on_message(event["data"])
                        elif event["type"] == "subscribe" and event["data"] == len(channels):
                            await on_subscribed()
            await asyncio.sleep(RECONNECT_SECONDS)


@contextmanager
def _busy_is_away() -> Iterator[None]:
    """Redis refuses every command while a long script runs, as that of a large restore does."""
    try:
        yield
    except exceptions.ResponseError as error:
        if str(error).startswith("BUSY "):
            raise exceptions.ConnectionError(str(error)) from None
        raise


async def _next_event(subscription: PubSub) -> dict[str, Any]:
    """After a silence, a ping's answer shows that the connection still lives."""
    event: dict[str, Any] | None = await subscription.get_message(timeout=LONGEST_BLOCK_SECONDS)
    if event is None:
        await subscription.ping()
        event = await subscription.get_message(timeout=LONGEST_BLOCK_SECONDS)
    if event is None:
        raise TimeoutError
    return event
