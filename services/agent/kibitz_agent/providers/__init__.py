"""Calls language models, with load balancing, fallback and budgets.

`Providers.pool(role, caller)` gives a provider. For each prompt, `plan` orders the candidate models,
`ModelCall` tries them until one answers, and `Attempt` makes a single request.
"""

from kibitz_agent.core.caller import Caller
from kibitz_agent.providers.catalog import TRIAL_MODEL
from kibitz_agent.providers.health import ProviderHealth
from kibitz_agent.providers.providers import Providers
from kibitz_agent.providers.routing import route
from kibitz_runtime.config.providers import Role

__all__ = ["TRIAL_MODEL", "Caller", "ProviderHealth", "Providers", "Role", "route"]
