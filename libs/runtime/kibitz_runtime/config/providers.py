"""The `providers`, `models` and `budgets` sections."""

from kibitz_runtime.config.section import Section


class ProviderConfig(Section):
    kind: str


class Roles(Section):
    fast: tuple[str, ...] = ()


class Budgets(Section):
    pass
