"""A restore's keys go in at one stroke, and its memories after them. In between, Redis says so."""

from kibitz_runtime.broker import Broker

PROGRESS_KEY = "kibitz:restore:unfinished"
"""Holds the backup's id."""
UNFINISHED = (
    "A restore stopped before all its memories were in. Run it again with the same file to finish it."
)


async def is_unfinished(broker: Broker) -> bool:
    return bool(await broker.run("EXISTS", PROGRESS_KEY))
