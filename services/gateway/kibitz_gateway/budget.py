"""Discord's global rate limit as one budget, shared by all gateway processes and spent by urgency."""

import asyncio
import math
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum

from cachetools import LRUCache
from prometheus_client import Counter, Gauge

from kibitz_runtime.broker import Broker

SPENT = Counter("kibitz_discord_requests_total", "Requests taken from Discord's budget.", ["urgency"])
LIMIT = Gauge("kibitz_discord_requests_limit", "Requests a second that Discord allows the whole bot.")
WAITING = Gauge("kibitz_discord_requests_waiting", "Requests that wait for room in Discord's budget.")

_SLOTS_KEY = "kibitz:requests:slots"
_HOLD_KEY = "kibitz:requests:hold"
_SLACK_MS = 30
_RECHECK_SECONDS = 0.05
_REMEMBERED_SERVERS = 1000


class Urgency(IntEnum):
    READ = 0
    FINAL = 1
    FIRST_WORDS = 2
    PREVIEW = 3
    TYPING = 4


_SHARE = {
    Urgency.READ: 1,
    Urgency.FINAL: 1,
    Urgency.FIRST_WORDS: 0.6,
    Urgency.PREVIEW: 0.45,
    Urgency.TYPING: 0.3,
}
"""How full the last second may be. What is merely nice leaves room for what is needed."""


@dataclass(eq=False)
class Ticket:
    """A place in the line. Its urgency may be raised while it waits."""

    urgency: Urgency
    guild_id: int | None = None
    slot: str = field(default_factory=lambda: uuid.uuid4().hex)


class RequestBudget:
    """A request holds one of a second's slots, counted from when it can last have reached Discord."""

    def __init__(self, broker: Broker, per_second: int) -> None:
        self._broker = broker
        self._slots = per_second - 2  # for logins and syncs, which discord.py sends by itself
        self._take = broker.script("kibitz_gateway", "take_slot.lua")
        self._line: dict[Ticket, asyncio.Future[None]] = {}
        self._joined = asyncio.Event()
        self._fastest = math.inf
        self._served_at: LRUCache[int | None, float] = LRUCache(_REMEMBERED_SERVERS)
        LIMIT.set(per_second)
        WAITING.set_function(lambda: len(self._line))

    async def run(self) -> None:
        """Serve the line until cancelled."""
        while True:
            self._joined.clear()
            if not self._line:
                await self._joined.wait()
                continue
            ticket = min(self._line, key=self._precedence)
            if seconds := await self._try(ticket):
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(seconds, _RECHECK_SECONDS)):
                        await self._joined.wait()
            elif (turn := self._line.pop(ticket, None)) and not turn.done():
                self._served_at[ticket.guild_id] = time.monotonic()
                turn.set_result(None)

    async def wait(self, ticket: Ticket) -> None:
        self._line[ticket] = turn = asyncio.get_running_loop().create_future()
        self._joined.set()
        try:
            await turn
        finally:
            self._line.pop(ticket, None)

    async def take_if_free(self, ticket: Ticket) -> bool:
        return not self._line and not await self._try(ticket)

    @asynccontextmanager
    async def using(self, ticket: Ticket | None) -> AsyncIterator[None]:
        """Around the request itself. One that is slow may have arrived late, so its slot is held longer."""
        start = time.monotonic()
        yield
        took = time.monotonic() - start
        self._fastest = min(self._fastest, took)
        if ticket and (late_ms := int((took - self._fastest) * 1000)) > _SLACK_MS:
            await self._broker.run("ZADD", _SLOTS_KEY, "XX", "INCR", late_ms - _SLACK_MS, ticket.slot)

    @asynccontextmanager
    async def spending(self, urgency: Urgency, guild_id: int | None = None) -> AsyncIterator[None]:
        ticket = Ticket(urgency, guild_id)
        await self.wait(ticket)
        async with self.using(ticket):
            yield

    async def hold(self, seconds: float) -> None:
        """Discord says that the limit was passed all the same: every process waits."""
        await self._broker.run("SET", _HOLD_KEY, 1, "PX", math.ceil(seconds * 1000))

    def _precedence(self, ticket: Ticket) -> tuple[int, float, int]:
        """Servers take turns, so that one's reads and answers do not hold up another's."""
        return max(ticket.urgency, Urgency.FINAL), self._served_at.get(ticket.guild_id, 0), ticket.urgency

    async def _try(self, ticket: Ticket) -> float:
        """Take a slot, or return how many seconds it is until one may be free."""
        most = max(1, int(self._slots * _SHARE[ticket.urgency]))
        wait_ms: int = await self._take([_SLOTS_KEY, _HOLD_KEY], [ticket.slot, most, 1000 + _SLACK_MS])
        if not wait_ms:
            SPENT.labels(ticket.urgency.name.lower()).inc()
        return wait_ms / 1000
