"""The providers' health. Any server's admin may see it, so it holds no address and no key."""

from collections.abc import Iterable
from dataclasses import dataclass

from kibitz_agent.providers.model import ConfiguredModel
from kibitz_agent.providers.plan import source
from kibitz_agent.providers.slots import EndpointSlots
from kibitz_contracts.operations import EndpointHealth


@dataclass(frozen=True)
class ProviderHealth:
    name: str
    endpoints: tuple[EndpointHealth, ...]

    @property
    def healthy(self) -> bool:
        return any(endpoint.healthy for endpoint in self.endpoints)


async def read_health(models: Iterable[ConfiguredModel], slots: EndpointSlots) -> list[ProviderHealth]:
    pairs = [(model, endpoint) for model in models for endpoint in model.endpoints]
    rows = await slots.status([(endpoint.id, source(model, endpoint)) for model, endpoint in pairs])
    providers: dict[str, list[EndpointHealth]] = {}
    for (model, endpoint), (busy, retry, fault) in zip(pairs, rows, strict=True):
        health = EndpointHealth(
            endpoint=endpoint.id,
            model=model.name,
            in_flight=busy,
            max_concurrency=endpoint.max_concurrency,
            retry_seconds=retry,
            fault=fault,
        )
        providers.setdefault(model.provider, []).append(health)
    return [ProviderHealth(name, tuple(endpoints)) for name, endpoints in providers.items()]
