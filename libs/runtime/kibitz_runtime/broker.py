"""The connection to Redis, which waits out an outage, a failover or a full memory instead of failing."""

import asyncio
import itertools
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, Self

import structlog
from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.client import PubSub
from redis.asyncio.connection import Connection

from kibitz_runtime.errors import StartupError
from kibitz_runtime.redis_pools import SentinelPool
from kibitz_runtime.redis_trouble import READ_ONLY, UNREACHABLE, Trouble, trouble_of
from kibitz_runtime.redis_url import RedisUrl
from kibitz_runtime.transaction import Transaction

log = structlog.get_logger()

RECONNECT_SECONDS = 0.2
LONGEST_BLOCK_SECONDS = 5
"""No command may block for longer, or it would be mistaken for a dead connection."""
_ERRORS = (exceptions.RedisError, OSError)
_NOT_REPEATABLE = frozenset({"INCR", "INCRBY", "DECR", "DECRBY", "HINCRBY", "LPOP", "RPOP", "XADD", "GETDEL"})
_NOT_REPEATABLE_WITH = {"SET": "NX", "ZADD": "INCR"}

QUEUE_LUA = ("lua/clock.lua", "lua/busy.lua", "lua/transaction.lua", "queue/lua/queue.lua")
"""What a script needs in order to apply a transaction, which may add jobs to queues."""

Value = str | bytes | int | float
Script = Callable[..., Awaitable[Any]]


class Broker(Redis):
    """A command is sent again until Redis takes it. `run` and `script` can make sure that it applies once."""

    def __init__(self, url: RedisUrl, *, waits_if_refused: bool) -> None:
        super().__init__(connection_pool=url.pool())
        self.auto_close_connection_pool = True
        self._waits_if_refused = waits_if_refused
        self._waiting_for: Trouble | None = None
        self._refusals_as_replica = 0
        self._following: asyncio.Task[None] | None = None
        self._free_records: list[str] = []
        """Unused keys for lua/once.lua. Each command in flight takes one, and returns it afterwards."""
        self._numbers: Iterator[int] = itertools.count(1)
        self._run_once = self.script("kibitz_runtime", "lua/command.lua", once=True)
        self._apply = self.script("kibitz_runtime", *QUEUE_LUA, "lua/apply.lua", once=True)

    @classmethod
    def at(cls, url: str, *, waits_if_refused: bool = True) -> Self:
        """Where a person is waiting, a Redis that is there but takes no writes should raise its error."""
        return cls(RedisUrl.parse(url), waits_if_refused=waits_if_refused)

    async def __aenter__(self) -> Self:
        if isinstance(self.connection_pool, SentinelPool):
            self._following = asyncio.create_task(self.connection_pool.follow_primary())
        return await super().__aenter__()

    async def aclose(self, close_connection_pool: bool | None = None) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        if isinstance(self.connection_pool, SentinelPool):
            await self.connection_pool.close_sentinels()
        await super().aclose(close_connection_pool)

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        waited = False
        while True:
            try:
                answer = await self._try_command(2 * LONGEST_BLOCK_SECONDS, *args, **options)
            except _ERRORS as error:
                trouble = trouble_of(error)
                if trouble is None or not (self._waits_if_refused or trouble is UNREACHABLE):
                    raise
                if trouble is not self._waiting_for:
                    log.warning(f"{trouble.cause}; waiting for it", error=str(error), fix=trouble.fix)
                self._waiting_for, waited = trouble, True
                await asyncio.sleep(RECONNECT_SECONDS)
            else:
                # A full Redis still answers reads, so only a command that was refused shows its recovery.
                if self._waiting_for is UNREACHABLE or (self._waiting_for and waited):
                    log.info("Redis is back")
                    self._waiting_for = None
                return answer

    async def parse_response(self, connection: Connection, command_name: str | bytes, **options: Any) -> Any:
        try:
            return await super().parse_response(connection, command_name, **options)
        except exceptions.ResponseError as error:
            if trouble_of(error) is READ_ONLY:  # by now, the same address may lead to the new primary
                self._refusals_as_replica += 1
                await connection.disconnect(nowait=True)
            raise

    async def run(self, *command: Value) -> Any:
        """Send one command, spelled as in Redis's own documentation.

        It applies once, except for a push onto a list, which belongs in a transaction.
        """
        name = str(command[0])
        if name in _NOT_REPEATABLE or _NOT_REPEATABLE_WITH.get(name) in command:
            return await self._run_once([], command)
        return await self.execute_command(*command)

    def transaction(self) -> Transaction:  # type: ignore[override]
        """For changes that belong to no job. It takes the place of redis-py's method of this name."""
        return Transaction(lambda tx: self._apply([], tx.take_arguments()))

    async def trouble(self) -> Trouble | None:
        """Why Redis takes no writes at this moment, if it does not."""
        try:
            await self._try_command(1, "SET", "kibitz:never-set", "", "XX")  # a write that changes nothing
        except _ERRORS as error:
            return trouble_of(error) or UNREACHABLE
        return None

    async def is_up(self) -> bool:
        return await self.trouble() is None

    async def rewrite_append_only_file(self) -> None:
        """Until it is rewritten, that file still holds deleted text. A hosted Redis may not allow it."""
        with suppress(exceptions.ResponseError):
            await self.run("BGREWRITEAOF")

    async def memory_share(self) -> float:
        """How much of `maxmemory` is in use, or 0 if there is no limit."""
        memory = await self.info("memory")
        return float(memory["used_memory"] / memory["maxmemory"]) if memory.get("maxmemory") else 0

    def script(self, package: str, *paths: str, once: bool = False) -> Script:
        """Join a package's Lua files into a function of (keys, arguments).

        A file of another package is named `package:path`.
        A script that is not safe to repeat needs `once`. Redis then keeps its result for up to an hour,
        so that must hold nobody's text. Any other script also takes `after`, a blocking command that is sent
        with it. Redis runs the script as soon as that ends, which saves a round trip.
        """
        homes = [path.rpartition(":") for path in paths]
        source = "\n".join(_read_lua(home or package, path) for home, _, path in homes)
        if not once:
            return self._reloading(source)
        guard = _read_lua("kibitz_runtime", "lua/once.lua")
        script = self._reloading(f"local function main() {source}\nend\n{guard}")

        async def run_once(keys: Sequence[str], arguments: Sequence[Value]) -> Any:
            record = self._free_records.pop() if self._free_records else f"kibitz:sent:{uuid.uuid4().hex}"
            try:
                return await script([*keys, record], [*arguments, next(self._numbers)])
            finally:
                self._free_records.append(record)

        return run_once

    async def take(self, key: str, timeout: float) -> bytes:
        """Wait for the one item that will be pushed onto a list. Raises `TimeoutError`."""
        peek = ("BLMOVE", key, key, "LEFT", "LEFT", LONGEST_BLOCK_SECONDS)  # a pop's answer could be lost
        async with asyncio.timeout(timeout):
            while (item := await self.run(*peek)) is None:
                pass
        await self.run("LREM", key, 1, item)
        return bytes(item)

    def channel(self, name: str) -> str:
        """A pub/sub channel's name with the database's number, since databases share their channels."""
        return f"{name}@{self.connection_pool.connection_kwargs.get('db', 0)}"

    async def listen(
        self,
        channels: Sequence[str],
        on_message: Callable[[bytes], None],
        on_subscribed: Callable[[], Awaitable[None]],
    ) -> None:
        """Listen until cancelled. `on_subscribed` runs after each connection, to fetch what was missed."""
        while True:
            try:
                async with self.pubsub() as subscription:
                    await subscription.subscribe(*channels)
                    primary = self._primary()
                    while primary == self._primary():  # a former primary keeps its subscribers
                        event = await _next_event(subscription)
                        if event["type"] == "message":
                            on_message(event["data"])
                        elif event["type"] == "subscribe" and event["data"] == len(channels):
                            await on_subscribed()
            except _ERRORS as error:
                if trouble_of(error) is None:
                    raise
            await asyncio.sleep(RECONNECT_SECONDS)

    def _reloading(self, source: str) -> Script:
        """redis-py loads a missing script only once, and a restart or a failover can lose it again."""
        script = self.register_script(source)

        async def run(
            keys: Sequence[str] = (), arguments: Sequence[Value] = (), *, after: Sequence[Value] = ()
        ) -> Any:
            if after:
                try:
                    return await self._try_both(after, ("EVALSHA", script.sha, len(keys), *keys, *arguments))
                except _ERRORS as error:
                    if not isinstance(error, exceptions.NoScriptError):
                        await self.run(*after)  # by itself, a command waits for Redis or raises its error
            while True:
                with suppress(exceptions.NoScriptError):
                    return await script(keys, arguments)

        return run

    def _primary(self) -> object:
        """A value that changes with each sign of a failover."""
        return self._refusals_as_replica, getattr(self.connection_pool, "master_address", None)

    async def _try_both(self, first: Sequence[Value], second: Sequence[Value]) -> Any:
        async with asyncio.timeout(2 * LONGEST_BLOCK_SECONDS), self.pipeline(transaction=False) as pipeline:
            pipeline.execute_command(*first)
            pipeline.execute_command(*second)
            _, answer = await pipeline.execute()
        return answer

    async def _try_command(self, seconds: float, *args: Any, **options: Any) -> Any:
        try:
            # Not redis-py's socket_timeout: before Python 3.12, that can swallow a cancellation.
            async with asyncio.timeout(seconds):
                return await super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
        except exceptions.AuthenticationError:
            raise StartupError("Redis refused the password. Put the right one in REDIS_URL.") from None


@cache
def _read_lua(package: str, path: str) -> str:
    return (files(package) / path).read_text("utf-8")


async def _next_event(subscription: PubSub) -> dict[str, Any]:
    """If no message comes, send a ping to check that the connection is alive."""
    event: dict[str, Any] | None = await subscription.get_message(timeout=LONGEST_BLOCK_SECONDS)
    if event is None:
        await subscription.ping()
        event = await subscription.get_message(timeout=LONGEST_BLOCK_SECONDS)
    if event is None:
        raise TimeoutError
    return event
