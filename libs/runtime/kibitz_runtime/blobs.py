"""Pictures and other bytes, kept in Redis for a while and within a quota."""

import hashlib
from collections.abc import Sequence

from kibitz_runtime.broker import Broker
from kibitz_runtime.config.limits import Limits
from kibitz_runtime.durable import Durable
from kibitz_runtime.writes import Writes

DURABLE = Durable("files", ("kibitz:blob:", "kibitz:blobs:"))


class Blobs:
    def __init__(self, broker: Broker, limits: Limits) -> None:
        self._broker = broker
        self._limits = limits
        self._put = broker.script("kibitz_runtime", "lua/clock.lua", "lua/put_blob.lua")

    async def put(self, data: bytes) -> str | None:
        """Keep the bytes, or renew their stay. Returns their name, or None if the quota is used up."""
        name = hashlib.sha256(data).hexdigest()
        keys = [self._key(name), "kibitz:blobs:expiry", "kibitz:blobs:bytes"]
        stay_ms = int(self._limits.blob_hours * 3600 * 1000)
        return name if await self._put(keys, [data, stay_ms, self._limits.blob_bytes]) else None

    async def get(self, names: Sequence[str]) -> list[bytes | None]:
        """None stands for a blob that has expired."""
        return list(await self._broker.run("MGET", *map(self._key, names))) if names else []

    def belonging(self, names: Sequence[str], owners: Sequence[str]) -> Writes:
        """Note whose the blobs are, such as a member's and a message's, so that they can go with either."""
        stay_ms, writes = int(self._limits.blob_hours * 3600 * 1000), Writes()
        for key in map(self._owner_key, owners if names else ()):
            writes += [("SADD", key, *names), ("PEXPIRE", key, stay_ms)]
        return writes

    async def delete_those_of(self, owners: Sequence[str]) -> None:
        """Their room is free again when they would have expired."""
        keys = [*map(self._owner_key, owners)]
        if keys and (names := await self._broker.run("SUNION", *keys)):
            await self._broker.run("DEL", *(self._key(name.decode()) for name in names), *keys)

    @staticmethod
    def _owner_key(owner: str) -> str:
        return f"kibitz:blobs:of:{owner}"

    @staticmethod
    def _key(name: str) -> str:
        return f"kibitz:blob:{name}"
