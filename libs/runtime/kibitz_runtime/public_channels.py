"""Each server's public channels. The gateway writes them, and recall reads them."""

from collections.abc import Collection

from kibitz_runtime.broker import Broker
from kibitz_runtime.writes import Writer, Writes


class PublicChannels:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._writer = Writer(broker)

    async def of(self, guild_id: int | None) -> frozenset[int]:
        return frozenset(map(int, await self._broker.run("SMEMBERS", _key(guild_id)) if guild_id else ()))

    async def replace(self, guild_id: int, channel_ids: Collection[int]) -> None:
        adding: Writes = [("SADD", _key(guild_id), *channel_ids)] if channel_ids else []
        await self._writer.write([("DEL", _key(guild_id)), *adding])


def _key(guild_id: int) -> str:
    return f"kibitz:public:{guild_id}"
