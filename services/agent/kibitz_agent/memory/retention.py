"""Once a day, one agent removes what is older than `limits.history_days`."""

import asyncio
from contextlib import suppress

import structlog
from redis import ResponseError

from kibitz_agent.memory.erasure import Erasure
from kibitz_runtime.broker import Broker

log = structlog.get_logger()

LOOK_SECONDS = 600
_SWEPT = "kibitz:swept"


async def keep_sweeping(erasure: Erasure, broker: Broker, days: float) -> None:
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        try:
            await sweep(erasure, broker, days)
        except Exception as error:  # noqa: BLE001 - an extension's handler may fail, and the agent must go on
            log.warning("Old memories could not be removed; trying again later", error=type(error).__name__)


async def sweep(erasure: Erasure, broker: Broker, days: float) -> None:
    """The claim is short until the work is done, so that another agent goes on if this one fails."""
    if await broker.run("SET", _SWEPT, 1, "NX", "EX", 3600):
        await erasure.older_than(days)
        await broker.run("EXPIRE", _SWEPT, 24 * 3600)
        with suppress(ResponseError):  # a hosted Redis may not allow it
            await broker.run("BGREWRITEAOF")  # until then, its file still holds deleted text
