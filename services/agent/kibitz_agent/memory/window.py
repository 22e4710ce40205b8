"""A sliding window: each channel's latest memories, such as messages or thoughts, in Redis."""

import time
from collections.abc import Sequence

from kibitz.memory import Term
from kibitz_contracts.memory import Memory, Scope
from kibitz_runtime.broker import Broker
from kibitz_runtime.writes import Writer, Writes

_CHANNELS_AT_ONCE = 200


class Window:
    """A sorted set for each channel, and sets that say which channels a server or a member has."""

    term: Term = "recent"

    def __init__(self, broker: Broker, name: str, *, size: int, days: float) -> None:
        self._broker = broker
        self._writer = Writer(broker)
        self._prefix = f"kibitz:window:{name}"
        self._size = size
        self._keep_seconds = int(days * 24 * 3600)

    async def remember(self, scope: Scope, memories: Sequence[Memory]) -> None:
        await self.restore([memory for memory in memories if scope.holds(memory)])

    async def recall(self, scope: Scope, query: str = "") -> list[Memory]:
        oldest = time.time() - self._keep_seconds
        return [memory for memory in await self.export(scope) if memory.at >= oldest]

    async def forget(self, scope: Scope) -> None:
        if rows := await self._rows(scope):
            await self._writer.write([("ZREM", self._key(memory.channel_id), row) for row, memory in rows])

    async def export(self, scope: Scope) -> list[Memory]:
        return [memory for _, memory in await self._rows(scope)]

    async def restore(self, memories: Sequence[Memory]) -> None:
        if memories:
            await self._writer.write(self.adding(memories))

    def adding(self, memories: Sequence[Memory]) -> Writes:
        """For those who must remember in one step with something else."""
        writes: Writes = []
        for memory in memories:
            key = self._key(memory.channel_id)
            writes += [
                ("ZADD", key, memory.at, memory.model_dump_json()),
                ("ZREMRANGEBYSCORE", key, 0, time.time() - self._keep_seconds),
                ("ZREMRANGEBYRANK", key, 0, -self._size - 1),
                ("EXPIRE", key, self._keep_seconds),
            ]
            for index in map(self._index, (None, memory.space_id, *memory.member_ids)):
                writes += [("SADD", index, memory.channel_id), ("EXPIRE", index, self._keep_seconds)]
        return writes

    def clearing(self, channel_id: int) -> Writes:
        return [("DEL", self._key(channel_id))]

    async def _rows(self, scope: Scope) -> list[tuple[bytes, Memory]]:
        channel_ids = scope.channel_ids
        if channel_ids is None or scope.public_ids:
            index = self._index(scope.member_id or scope.space_id)
            channel_ids = frozenset(map(int, await self._broker.run("SMEMBERS", index)))
        keys, rows = [*map(self._key, channel_ids)], []
        for start in range(0, len(keys), _CHANNELS_AT_ONCE):
            some = keys[start : start + _CHANNELS_AT_ONCE]
            found = await self._broker.run("ZUNION", len(some), *some)
            rows += [(row, memory) for row in found if scope.holds(memory := Memory.model_validate_json(row))]
        return rows

    def _key(self, channel_id: int) -> str:
        return f"{self._prefix}:{channel_id}"

    def _index(self, owner_id: int | None) -> str:
        return f"{self._prefix}:channels:{owner_id or 'all'}"
