"""Where a backup's keys gather, unseen by the services, until one script puts them all in place."""

import uuid
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import islice

from kibitz_cli.backup.contents import durable_of
from kibitz_cli.backup.records import Key
from kibitz_runtime.broker import Broker
from kibitz_runtime.writes import Writer, Writes, as_arguments

_KEEP_SECONDS = 3600
"""What a killed restore leaves behind goes by itself."""
_KEYS_AT_ONCE = 200
_MOST_ARGUMENTS = 1000
"""Lua cannot pass many more to one command. It is even, so that pairs stay together."""


class Stage:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._writer = Writer(broker)
        self._prefix = f"kibitz:restore:{uuid.uuid4().hex}:"
        self._plan, self._old = f"{self._prefix}plan", f"{self._prefix}old"
        self._count = 0

    async def add(self, keys: Iterator[Key]) -> None:
        while batch := list(islice(keys, _KEYS_AT_ONCE)):
            plan = [part for key in batch for part in (key.key, _fate(key))]
            writes = [write for key in batch for write in self._making(key)]
            await self._writer.write([*writes, ("HSET", self._plan, *plan), _expiring(self._plan)])
            self._count += len(batch)

    async def condemn(self, keys: Iterable[str]) -> None:
        """Name the keys that are to go when the staged ones come."""
        names = iter(keys)
        while batch := list(islice(names, _MOST_ARGUMENTS)):
            await self._writer.write([("SADD", self._old, *batch), _expiring(self._old)])

    async def swap(self, progress_key: str, backup_id: str, also: Writes, *, may_replace: bool) -> str:
        """Returns what `swap.lua` does."""
        sources = files("kibitz_runtime") / "lua/writes.lua", files("kibitz_cli") / "backup/swap.lua"
        script = self._broker.register_script("\n".join(source.read_text("utf-8") for source in sources))
        arguments = [self._prefix, backup_id, self._count, int(may_replace), *as_arguments(also)]
        return str((await script([self._plan, self._old, progress_key], arguments)).decode())

    async def clear(self) -> None:
        cursor = None
        while cursor != 0:
            cursor, keys = await self._broker.scan(cursor or 0, f"{self._prefix}*", 1000)
            if keys:
                await self._broker.run("UNLINK", *keys)

    def _making(self, key: Key) -> Writes:
        """It starts afresh, since the broker may send it twice."""
        name, (command, values) = self._prefix + key.key, key.filling()
        starts = range(0, len(values), _MOST_ARGUMENTS)
        filling: Writes = [(command, name, *values[start : start + _MOST_ARGUMENTS]) for start in starts]
        return [("DEL", name), *filling, _expiring(name)]


def _fate(key: Key) -> str | int:
    durable = durable_of(key.key)
    return "merge" if durable and durable.outranks_backup else key.expires_ms or 0


def _expiring(name: str) -> tuple[str, str, int]:
    return "EXPIRE", name, _KEEP_SECONDS
