"""A configured model, and the endpoints that serve it."""

from dataclasses import dataclass, field

from kibitz import Provider
from kibitz_agent.budgets.prices import Tariff


@dataclass(frozen=True)
class Endpoint:
    id: str
    """The provider's name and the endpoint's place in its list, such as `home/1`: fit for anyone to see."""
    weight: float
    max_concurrency: int | None
    client: Provider
    secret: str = field(default="", repr=False)

    def without_secrets(self, words: str) -> str:
        """Some servers quote the key that they refuse."""
        return words.replace(self.secret, "[key]") if self.secret else words


@dataclass(frozen=True, eq=False)
class Model:
    provider: str
    name: str
    endpoints: tuple[Endpoint, ...]
    images: bool
    tools: bool
    prompt_tokens: int | None
    """The room for a prompt, if it is known."""
    output_tokens: int
    tariff: Tariff
    first_token_seconds: float
    stall_seconds: float

    @property
    def id(self) -> str:
        return f"{self.provider}:{self.name}"
