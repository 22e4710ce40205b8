"""What a check is given, and what it gives back."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Literal

from kibitz import Hub
from kibitz_contracts.operations import Process
from kibitz_runtime.broker import Broker
from kibitz_runtime.config import Config, Environment


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "skip", "warn", "FAIL"]
    text: str
    fix: str = ""


@dataclass(frozen=True)
class Patient:
    environment: Environment
    config: Config
    """Without the vendors' keys, which not every machine has."""
    hub: Hub
    failed_extensions: list[str]
    broker: Broker | None
    workers: list[Process]
    server_id: int | None
    """The one Discord server to look at, if the operator named one."""


Check = Callable[[Patient], AsyncIterator[Finding]]
"""A `StartupError` that it raises is a failure, which says its own fix."""
