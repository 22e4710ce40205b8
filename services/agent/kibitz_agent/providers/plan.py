"""Decides which models may answer a prompt, and in what order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kibitz import AssistantMessage, Prompt
from kibitz_agent.providers.fitting import asks_about_images, question_at
from kibitz_agent.providers.model import Endpoint, Model
from kibitz_runtime.config.providers import Role

Chains = Mapping[Role, Sequence[Model]]


@dataclass(frozen=True)
class Option:
    model: Model
    endpoints: tuple[Endpoint, ...]
    rank: int
    """A full endpoint spills over to options of its own rank. Only failure leads to a higher one."""
    is_fallback: bool


def plan(chains: Chains, role: Role, prompt: Prompt, *, preferred: str, cross_tiers: bool) -> list[Option]:
    """A model that lacks an ability is the last resort: it answers as best it can."""
    own = list(chains[role])
    other = chains["deep" if role == "fast" else "fast"]
    if role in ("fast", "deep") and all(model.provider != preferred for model in own):
        own += [model for model in other if model.provider == preferred]
    own.sort(key=lambda model: model.provider != preferred)
    models = dict.fromkeys([*own, *other] if cross_tiers else own)
    needs_eyes = asks_about_images(prompt)

    def rank(model: Model) -> int:
        blind, handless = needs_eyes and not model.images, bool(prompt.tools) and not model.tools
        return 4 * blind + 2 * (model not in own) + handless

    ranked = sorted(models, key=rank)
    options = [Option(model, model.endpoints, rank(model), model is not ranked[0]) for model in ranked]
    return [*_where_the_tool_loop_runs(prompt, options), *options]


def source(model: Model, endpoint: Endpoint) -> str:
    """Names one model at one endpoint: what signs reasoning, and what has a breaker."""
    return f"{endpoint.id}:{model.name}"


def _where_the_tool_loop_runs(prompt: Prompt, options: list[Option]) -> list[Option]:
    rounds = [m for m in prompt.messages[question_at(prompt.messages) :] if isinstance(m, AssistantMessage)]
    last = rounds[-1].native.get("source") if rounds else None
    return [
        replace(option, endpoints=(endpoint,), rank=options[0].rank)
        for option in options
        for endpoint in option.endpoints
        if source(option.model, endpoint) == last
    ]
