"""What only an agent can say of the deployment, since it knows the endpoints and the caps."""

from collections.abc import AsyncIterator

from kibitz_agent.features.monitoring.spending import in_words, used_shares
from kibitz_agent.providers import Providers
from kibitz_agent.providers.failures import Fault
from kibitz_contracts.operations import AgentStatus, AskStatus, EndpointHealth
from kibitz_runtime.alerts import Alert
from kibitz_runtime.queue import Job
from kibitz_storage.budgets import Statement

WARNING_SHARE = 0.8
_LONGEST_PERIOD_SECONDS = 32 * 24 * 3600


class HealthMonitor:
    def __init__(self, providers: Providers) -> None:
        self._providers = providers

    async def standing(self, _: AskStatus, __: Job) -> AgentStatus:
        statements = await self._providers.ledger.statements("bot")
        return AgentStatus(
            endpoints=tuple(await self._endpoints()),
            spending={statement.period: in_words(statement) for statement in statements},
        )

    async def trouble(self) -> AsyncIterator[Alert]:
        for statement in await self._providers.ledger.statements("bot"):
            if alert := budget_alert(statement):
                yield alert
        for health in await self._endpoints():
            if not health.healthy and health.fault == Fault.DENIED:
                yield Alert(
                    f"denied:{health.endpoint}",
                    f"**The key of `{health.endpoint}` is refused:** it is wrong, revoked or out of credit. "
                    "`kibitz doctor models` shows what the provider says.",
                )

    async def _endpoints(self) -> list[EndpointHealth]:
        return [health for provider in await self._providers.health() for health in provider.endpoints]


def budget_alert(statement: Statement) -> Alert | None:
    """A call must fit with its longest answer, so a budget runs out a little before all of it is spent."""
    share = max(used_shares(statement).values(), default=0)
    budget = f"The bot's {'daily' if statement.period == 'day' else 'monthly'} budget"
    if share >= 1 or statement.has_refused:
        level, news = "out", f"**{budget} has run out,** and questions are turned away."
    elif share >= WARNING_SHARE:
        level, news = "low", f"**{budget} is {WARNING_SHARE:.0%} spent.**"
    else:
        return None
    resets = f"{statement.resets.timestamp():.0f}"
    return Alert(
        f"budget:{statement.period}:{resets}:{level}",
        f"{news} Used: {in_words(statement)}. It resets <t:{resets}:R>. The caps are under `budgets.bot`.",
        _LONGEST_PERIOD_SECONDS,
    )
