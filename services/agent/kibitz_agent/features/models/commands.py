"""`/provider` and `/usage`."""

from collections.abc import Mapping

from kibitz import ExtensionContext, Hub
from kibitz_agent.features.models.operations import Models
from kibitz_agent.features.models.usage_history import DAYS, RecentUsage, UsageHistory
from kibitz_agent.workflow.commands import Respond, for_admins, matching, quick
from kibitz_agent.workflow.extensions.context import TurnContext
from kibitz_agent.workflow.render import Render
from kibitz_contracts.operations import EndpointHealth
from kibitz_storage.budgets import Amount, Statement
from kibitz_storage.sql import DatabaseDown


class ModelCommands:
    def __init__(self, models: Models, history: UsageHistory | None, render: Render) -> None:
        self._models = models
        self._history = history
        self._render = render

    def add_to(self, hub: Hub) -> None:
        hub.add_command(for_admins(self.show, name="provider list"))
        hub.add_command(
            for_admins(self.default, name="provider default", autocomplete={"name": self.suggest})
        )
        hub.add_command(quick(self.usage, exempt=True))

    async def show(self, ctx: TurnContext) -> str:
        """See my providers and how they are doing."""
        lines = []
        for provider in await self._models.health(ctx.actor):
            first = " (first in this server)" if provider.name == ctx.turn.settings.provider else ""
            lines += [f"**{provider.name}**{first}", *map(_endpoint, provider.endpoints)]
        return "\n".join(lines)

    async def default(self, ctx: TurnContext, name: str | None = None) -> str:
        """Put one provider first in this server. The others stay as its fallback.

        Args:
            name: The provider; without it, the operator's order holds again
        """
        return str(await self._models.put_first(ctx.actor, ctx.tx, name))

    async def suggest(self, _: ExtensionContext, typed: str, __: Mapping[str, object]) -> list[str]:
        return matching(typed, self._models.provider_names)

    async def usage(self, ctx: TurnContext) -> str | Respond:
        """See how much of your budget you have used. Admins also see the server's."""
        usage = await self._models.usage(ctx.actor)
        lines = ["**You**", *map(_total, usage.member)]
        if usage.server:
            month = usage.server[-1]
            lines += ["**This server**", *map(_total, usage.server), *_by_model(month)]
            lines += [f"  - <@{member}>: {_amount(spent)}" for member, spent in month.by_member.items()]
        if usage.bot:
            lines += ["**The whole bot**", *map(_total, usage.bot), *_by_model(usage.bot[-1])]
        if unpriced := ", ".join(f"`{model}`" for model in usage.unpriced):
            lines += [
                f"-# No price is known for {unpriced}, so the dollars and their caps leave that use out."
            ]
        if not (usage.server and self._history):
            return "\n".join(lines)
        try:
            recent = await self._history.recent(ctx.actor)
        except DatabaseDown:
            return "\n".join([*lines, f"-# The last {DAYS} days cannot be shown while the database is down."])
        parts = await self._render(ctx.turn, "\n".join([*lines, *_recent(recent)]))
        return Respond(await self._render.with_chart(ctx.turn, parts, recent.chart()))


def _recent(recent: RecentUsage) -> list[str]:
    lines = [f"**The last {DAYS} days**"]
    lines += [f"- {kind.capitalize()}: {_amount(spent)}" for kind, spent in recent.by_kind.items()]
    if recent.busiest_channels:
        lines += ["**Busiest channels**"]
        lines += [f"- <#{channel}>: {_amount(spent)}" for channel, spent in recent.busiest_channels.items()]
    return lines


def _endpoint(health: EndpointHealth) -> str:
    load = f"{health.in_flight}{f' of {health.max_concurrency}' if health.max_concurrency else ''} in use"
    trouble = f"down ({health.fault.replace('_', ' ')}), next try in {health.retry_seconds or 0:.0f} s"
    return f"- `{health.model}` at {health.endpoint}: {f'up, {load}' if health.healthy else trouble}"


def _total(statement: Statement) -> str:
    caps = [f"{statement.cap_tokens:,} tokens"] if statement.cap_tokens is not None else []
    caps += [f"${statement.cap_usd:,.2f}"] if statement.cap_usd is not None else []
    limit = f", of {' or '.join(caps)}; resets <t:{statement.resets.timestamp():.0f}:R>" if caps else ""
    return f"- {'Today' if statement.period == 'day' else 'This month'}: {_amount(statement.spent)}{limit}"


def _by_model(statement: Statement) -> list[str]:
    return [f"  - `{model}`: {_amount(spent)}" for model, spent in statement.by_model.items()]


def _amount(amount: Amount) -> str:
    if amount.microdollars and not amount.tokens:  # speech is not counted in tokens
        return f"${amount.usd:,.4f}"
    return f"{amount.tokens:,} tokens" + (f" (${amount.usd:,.4f})" if amount.microdollars else "")
