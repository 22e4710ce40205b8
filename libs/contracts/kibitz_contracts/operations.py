"""What the services tell the `kibitz` command about themselves."""

from typing import Literal

from kibitz_contracts.base import Contract, Document


class Process(Document):
    """One running process."""

    kind: Literal["process"] = "process"
    service: str
    host: str
    pid: int
    started_at: float
    checks: dict[str, bool]
    """As its `/readyz` gives them."""
    is_stale: bool = False
    """Its `kibitz.yaml` or `.env` has changed since it started."""
    has_database: bool = False

    @property
    def is_ready(self) -> bool:
        return all(self.checks.values())


class AskStatus(Document):
    """Any agent answers it with `AgentStatus`."""

    kind: Literal["ask-standing"] = "ask-standing"


class EndpointHealth(Contract):
    """One model at one endpoint."""

    endpoint: str
    """Such as `home/1`."""
    model: str
    in_flight: int
    """The running calls at this endpoint, across all its models."""
    max_concurrency: int | None
    retry_seconds: float | None
    """While its circuit breaker is open, the time until it is tried again."""
    fault: str
    """What opened the breaker, such as `rate_limited`."""

    @property
    def healthy(self) -> bool:
        return self.retry_seconds is None


class AgentStatus(Document):
    """The parts of `kibitz status` that only an agent knows, because they depend on its configuration."""

    kind: Literal["standing"] = "standing"
    endpoints: tuple[EndpointHealth, ...]
    spending: dict[str, str]
    """The whole bot's spending as text, for the `day` and the `month`."""


class RedactedLetter(Document):
    """A dead letter that keeps only its job's kind, and so no personal data. It cannot be replayed."""

    textless: Literal[True]
