"""Pictures and other bytes, kept in Redis for a while and within a quota."""

import hashlib
from collections.abc import Sequence

from kibitz_runtime.belongings import Owner, belonging
from kibitz_runtime.broker import Broker
from kibitz_runtime.config.limits import Limits
from kibitz_runtime.writes import Writes


class Blobs:
    def __init__(self, broker: Broker, limits: Limits) -> None:
        self._broker = broker
        self._stay_seconds = limits.blob_hours * 3600
        self._quota = limits.blob_bytes
        self._put = broker.script("kibitz_runtime", "lua/clock.lua", "lua/put_blob.lua")

    async def put(self, data: bytes, *, seconds: float | None = None) -> str | None:
        """Keep the bytes, or renew their stay. Returns their name, or None if the quota is used up."""
        name = hashlib.sha256(data).hexdigest()
        keys = [self._key(name), "kibitz:blobs:expiry", "kibitz:blobs:bytes"]
        stay_ms = int((seconds or self._stay_seconds) * 1000)
        return name if await self._put(keys, [data, stay_ms, self._quota]) else None

    async def get(self, names: Sequence[str]) -> list[bytes | None]:
        """None stands for a blob that has expired."""
        return list(await self._broker.run("MGET", *map(self._key, names))) if names else []

    async def has(self, names: Sequence[str]) -> bool:
        return not names or bool(await self._broker.run("EXISTS", *map(self._key, names)) == len(names))

    def belonging(self, names: Sequence[str], owners: Sequence[Owner]) -> Writes:
        """The room of a blob that went with its owner is free again when it would have expired."""
        return belonging([*map(self._key, names)], owners, seconds=self._stay_seconds)

    @staticmethod
    def _key(name: str) -> str:
        return f"kibitz:blob:{name}"
