"""What keeps presence within bounds: a server's calls today, and when a channel last had a joining."""

import time
from datetime import UTC, datetime
from typing import Literal

from prometheus_client import Counter

from kibitz_runtime.broker import Broker
from kibitz_runtime.config.presence import PresenceConfig
from kibitz_runtime.writes import Writes

OUTCOMES = Counter("kibitz_presence_total", "What the bot made of bursts and of its thoughts.", ["outcome"])

DAY = 24 * 3600


class Tally:
    def __init__(self, broker: Broker, config: PresenceConfig) -> None:
        self._broker = broker
        self._allowed = {"scores": config.scores_per_day, "thoughts": config.thoughts_per_day}
        self._join_ms = int(config.join_seconds * 1000)

    async def take(self, what: Literal["scores", "thoughts"], guild_id: int | None) -> bool:
        """Count one model call. False if the server has had all of today's."""
        key = f"kibitz:presence:{what}:{guild_id}:{datetime.now(UTC).date()}"
        await self._broker.run("SET", key, 0, "NX", "EX", DAY)
        if await self._broker.run("INCR", key) <= self._allowed[what]:
            return True
        OUTCOMES.labels("over_budget").inc()
        return False

    async def has_just_joined(self, channel_id: int) -> bool:
        return bool(await self._broker.run("EXISTS", _joined(channel_id)))

    def joining(self, channel_id: int) -> Writes:
        return [("SET", _joined(channel_id), 1, "PX", self._join_ms)] if self._join_ms else []

    async def last_spoken(self, channel_id: int) -> float:
        """When a person last said something; 0 if that is more than two days ago."""
        return float(await self._broker.run("GET", _spoken(channel_id)) or 0)

    def speaking(self, channel_id: int, at: float) -> Writes:
        return [("SET", _spoken(channel_id), min(at, time.time()), "EX", 2 * DAY)]


def _joined(channel_id: int) -> str:
    return f"kibitz:presence:joined:{channel_id}"


def _spoken(channel_id: int) -> str:
    return f"kibitz:presence:spoken:{channel_id}"
