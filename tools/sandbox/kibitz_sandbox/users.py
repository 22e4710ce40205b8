"""Users, and the roles that they have in a server."""

from dataclasses import dataclass
from typing import Literal

from kibitz_sandbox.permissions import Permission


@dataclass(eq=False)
class User:
    id: int
    name: str
    bot: bool = False
    webhook: bool = False
    application_id: int | None = None
    """For a webhook, the application that made it, if one did."""

    @property
    def mention(self) -> str:
        return f"<@{self.id}>"


@dataclass(eq=False)
class Role:
    id: int
    name: str
    permissions: Permission
    mentionable: bool = True

    @property
    def mention(self) -> str:
        return f"<@&{self.id}>"


@dataclass
class Membership:
    roles: list[Role]
    nick: str | None = None


Ping = User | Role | Literal["everyone"]
