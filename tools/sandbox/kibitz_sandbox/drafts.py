"""The body of a post or an edit, with the limits that Discord puts on it."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, InstanceOf, model_validator

from kibitz_sandbox.messages import File, MessageType
from kibitz_sandbox.model import Json, Message
from kibitz_sandbox.users import Ping

MENTION = re.compile(r"<@!?(?P<user>\d{1,20})>|<@&(?P<role>\d{1,20})>|@everyone|@here")


class AllowedMentions(BaseModel):
    parse: list[Literal["users", "roles", "everyone"]] = []
    users: list[int] = []
    roles: list[int] = []
    replied_user: bool = False


ALL_MENTIONS = AllowedMentions(parse=["users", "roles", "everyone"], replied_user=True)
USER_MENTIONS = AllowedMentions(parse=["users"])


class Reference(BaseModel):
    message_id: int
    fail_if_not_exists: bool = True


class AttachmentDraft(BaseModel):
    """Names an attachment to keep or, by its index, describes an upload."""

    id: int
    description: str | None = Field(None, max_length=1024)
    duration_secs: float | None = Field(None, ge=0)
    waveform: str | None = Field(None, max_length=400)


class ButtonDraft(BaseModel, extra="allow"):
    type: Literal[2]
    style: int = Field(ge=1, le=6)
    label: str | None = Field(None, max_length=80)
    custom_id: str | None = Field(None, min_length=1, max_length=100)


class Row(BaseModel):
    type: Literal[1]
    components: list[ButtonDraft] = Field(min_length=1, max_length=5)


class Layout(BaseModel, extra="allow"):
    """A top-level component of Components V2. Its parts are not checked."""

    type: Literal[9, 10, 12, 13, 14, 17]


class Draft(BaseModel):
    """An edit changes only the fields that were given."""

    content: str | None = None
    embeds: Annotated[list[Json], Field(max_length=10)] | None = None
    components: (
        Annotated[list[Annotated[Row | Layout, Field(discriminator="type")]], Field(max_length=40)] | None
    ) = None
    attachments: list[AttachmentDraft] | None = None
    allowed_mentions: AllowedMentions | None = None
    message_reference: Reference | None = None
    nonce: Annotated[str, Field(max_length=25)] | int | None = None
    enforce_nonce: bool = False
    flags: int | None = None
    uploads: dict[int, InstanceOf[File]] = {}

    @model_validator(mode="after")
    def _trim(self) -> Self:
        if self.content:
            self.content = self.content.strip()
        return self


def mentions_in(message: Message, allowed: AllowedMentions) -> list[Ping]:
    found = list(_written_mentions(message, allowed))
    if message.type is MessageType.REPLY and message.reference and allowed.replied_user:
        found.append(message.reference.author)
    return list(dict.fromkeys(found))


def _written_mentions(message: Message, allowed: AllowedMentions) -> Iterator[Ping]:
    users, guild = message.channel.world.users, message.channel.guild
    for match in MENTION.finditer(message.content):
        if match["user"]:
            user = users.get(int(match["user"]))
            if user and ("users" in allowed.parse or user.id in allowed.users):
                yield user
        elif guild and match["role"]:
            role = guild.roles.get(int(match["role"]))
            if role and ("roles" in allowed.parse or role.id in allowed.roles):
                yield role
        elif guild and "everyone" in allowed.parse:
            yield "everyone"
