"""All memory handlers as one: the chosen ones remember and recall, and every one forgets and exports."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

import structlog
from prometheus_client import Counter

from kibitz import Memory, MemoryHandler, Scope
from kibitz_agent.memory.pending import Pending
from kibitz_contracts.settings import Settings
from kibitz_runtime.errors import StartupError

log = structlog.get_logger()

WAITING = "waiting"
"""In an export, the name of what no handler has been given yet."""

FAILURES = Counter(
    "kibitz_memory_failures_total", "Times that a handler failed or was too slow.", ["handler", "action"]
)


class Handlers:
    def __init__(self, known: Mapping[str, MemoryHandler], chosen: Sequence[str], pending: Pending) -> None:
        self.known = known
        self.pending = pending
        self.extra: dict[str, Callable[[Settings], bool]] = {}
        """Handlers that are fed by others, such as thoughts, and where each is wanted in a prompt."""
        self._chosen = chosen

    def check(self) -> None:
        """Once the extensions have added theirs."""
        if unknown := [name for name in self._chosen if name not in self.known]:
            offered = ", ".join(name for name in self.known if name not in self.extra)
            raise StartupError(f"memory.handlers: there is no handler `{unknown[0]}`. There are: {offered}.")

    def wanted(self, settings: Settings) -> dict[str, MemoryHandler]:
        names = [
            *(self._chosen if settings.memory else ()),
            *(n for n, wants in self.extra.items() if wants(settings)),
        ]
        return {name: self.known[name] for name in names}

    async def remember(self, scope: Scope, memories: Sequence[Memory], *, since: float) -> None:
        """`since` is when the conversation began. Long-term handlers go first, as they call no slow model."""
        for name in sorted(self._chosen, key=lambda name: self.known[name].term):
            handler = self.known[name]
            within = scope if handler.term == "long" else scope.model_copy(update={"since": since})
            try:
                await handler.remember(within, [*filter(within.holds, memories)])
            except Exception as error:  # noqa: BLE001 - one handler's fault must not cost the others
                note_failure(name, "remember", error)

    async def forget(self, scope: Scope) -> None:
        """Each has its turn even if another fails. The failure is raised afterwards."""
        await self.pending.redact(scope)
        outcomes = await asyncio.gather(
            *(each.forget(scope) for each in self.known.values()), return_exceptions=True
        )
        for error in filter(None, outcomes):
            raise error

    async def forget_recent(self, scope: Scope) -> None:
        for handler in self.known.values():
            if handler.term == "recent":
                await handler.forget(scope)

    async def export(self, scope: Scope) -> dict[str, tuple[Memory, ...]]:
        """In the order in which memories travel, so that none slips through between two looks."""
        held = {WAITING: await self.pending.export(scope)}
        held |= {name: await handler.export(scope) for name, handler in self.known.items()}
        return {
            name: kept for name, memories in held.items() if (kept := tuple(filter(scope.holds, memories)))
        }


def note_failure(handler: str, action: str, error: BaseException) -> None:
    """Only the error's type is logged, since its message might quote a memory."""
    FAILURES.labels(handler, action).inc()
    log.warning(f"A memory handler could not {action}", handler=handler, error=type(error).__name__)
