"""Application commands: what the bot may register, and what a person may then invoke."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from kibitz_sandbox.errors import DiscordError, ErrorCode, invalid
from kibitz_sandbox.messages import File
from kibitz_sandbox.model import Channel, Json, World
from kibitz_sandbox.users import Role, User

SLASH, MESSAGE_MENU = 1, 3
MAX_COMMANDS = {SLASH: 100, MESSAGE_MENU: 15}
MAX_CHARACTERS = 8000
MAX_OPTION_LENGTH = 6000
NAME = r"^[-_'\p{Ll}\p{Lo}\p{Lm}\p{M}\p{N}]{1,32}$"

Value = str | int | float | bool | User | Role | Channel | File


class OptionType(IntEnum):
    SUBCOMMAND = 1
    GROUP = 2
    STRING = 3
    INTEGER = 4
    BOOLEAN = 5
    USER = 6
    CHANNEL = 7
    ROLE = 8
    MENTIONABLE = 9
    NUMBER = 10
    ATTACHMENT = 11


ACCEPTS: dict[int, tuple[type, ...]] = {
    OptionType.STRING: (str,),
    OptionType.INTEGER: (int,),
    OptionType.BOOLEAN: (bool,),
    OptionType.USER: (User,),
    OptionType.CHANNEL: (Channel,),
    OptionType.ROLE: (Role,),
    OptionType.MENTIONABLE: (User, Role),
    OptionType.NUMBER: (int, float),
    OptionType.ATTACHMENT: (File,),
}


class Choice(BaseModel):
    name: str = Field(min_length=1, max_length=100)
    value: Annotated[str, Field(max_length=100)] | Annotated[int | float, Field(ge=-(2**53), le=2**53)]


Choices = Annotated[list[Choice], Field(max_length=25)]


class Declaration(BaseModel, extra="allow"):
    """The options of a command or a subcommand."""

    options: Annotated[list[Option], Field(max_length=25)] | None = None

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        options = self.options or []
        if options != sorted(options, key=lambda option: not option.required):
            raise ValueError("Required options must be placed before non-required options")
        if len({option.name for option in options}) < len(options):
            raise ValueError("Option names must be unique")
        if any(option.choices and option.autocomplete for option in options):
            raise ValueError("An option cannot have both choices and autocomplete")
        return self


class Option(Declaration):
    type: OptionType
    name: str = Field(pattern=NAME)
    description: str = Field(min_length=1, max_length=100)
    required: bool | None = None
    autocomplete: bool | None = None
    choices: Choices | None = None

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.choices and self.type not in (OptionType.STRING, OptionType.INTEGER, OptionType.NUMBER):
            raise ValueError("Only string, integer and number options can have choices")
        return self


class Command(Declaration):
    type: int = SLASH
    name: str = Field(min_length=1, max_length=32)
    description: str | None = ""
    default_member_permissions: int | None = None

    @model_validator(mode="after")
    def _check_slash_command(self) -> Self:
        if self.type == SLASH:
            Option.model_validate({"type": 1, "name": self.name, "description": self.description})
        return self


@dataclass(frozen=True)
class LeafCommand:
    """A command that can be run, such as `config set`."""

    path: str
    command: Json
    description: str
    options: dict[str, Json]


def register(world: World, commands: list[Command]) -> None:
    for kind, most in MAX_COMMANDS.items():
        if sum(command.type == kind for command in commands) > most:
            raise DiscordError(ErrorCode.TOO_MANY_COMMANDS)
    for index, command in enumerate(commands):
        if _characters(command.model_dump(mode="json", exclude_none=True)) > MAX_CHARACTERS:
            raise invalid(str(index), f"Command exceeds maximum size ({MAX_CHARACTERS})")
    ids = {(old["type"], old["name"]): old["id"] for old in world.commands}
    world.commands = [
        command.model_dump(mode="json", exclude_none=True)
        | {
            "id": ids.get((command.type, command.name)) or str(world.ids.next()),
            "application_id": str(world.bot.id),
            "version": str(world.ids.next()),
            "description": command.description or "",
            "default_member_permissions": _text(command.default_member_permissions),
        }
        for command in commands
    ]
    world.emit("COMMANDS")


def _characters(node: Json) -> int:
    """Discord adds up the names, descriptions and values of a command, its options and their choices."""
    own = sum(len(str(node.get(key, ""))) for key in ("name", "description", "value"))
    return own + sum(map(_characters, [*node.get("options", []), *node.get("choices", [])]))


def leaves(world: World) -> Iterator[LeafCommand]:
    def descend(command: Json, node: Json, path: str) -> Iterator[LeafCommand]:
        options = node.get("options", [])
        if options and options[0]["type"] <= OptionType.GROUP:
            for child in options:
                yield from descend(command, child, f"{path} {child['name']}")
        else:
            yield LeafCommand(
                path, command, node["description"], {option["name"]: option for option in options}
            )

    for command in world.commands:
        yield from descend(command, command, command["name"])


def offered(leaf: LeafCommand, channel: Channel) -> bool:
    context = 0 if channel.guild else 1
    return context in leaf.command.get("contexts", [0, 1] if leaf.command.get("dm_permission", True) else [0])


def find(channel: Channel, kind: int, path: str) -> LeafCommand:
    for leaf in leaves(channel.world):
        if (leaf.command["type"], leaf.path) == (kind, path) and offered(leaf, channel):
            return leaf
    raise DiscordError(ErrorCode.UNKNOWN_COMMAND, path, "The bot has registered no such command here.")


def check(leaf: LeafCommand, values: Mapping[str, Value], focused: str | None) -> None:
    """Refuse what Discord's client would not let a person send."""
    for name, value in values.items():
        if name not in leaf.options:
            raise invalid(name, f"/{leaf.path} has no such option.")
        if name != focused:
            _check_value(leaf.options[name], value)
        elif not leaf.options[name].get("autocomplete"):
            raise invalid(name, "This option has no autocomplete.")
    for name, option in leaf.options.items():
        if option.get("required") and name not in values and focused is None:
            raise invalid(name, "This option is required.")


def _check_value(option: Json, value: Value) -> None:
    name = option["name"]
    if type(value) not in ACCEPTS[option["type"]]:
        raise invalid(name, f"This option's type is {OptionType(option['type']).name.lower()}.")
    if option.get("choices") and value not in [choice["value"] for choice in option["choices"]]:
        raise invalid(name, "This is not one of the choices.")
    if isinstance(value, Channel) and value.type not in (option.get("channel_types") or [value.type]):
        raise invalid(name, "This kind of channel cannot be chosen.")
    if isinstance(value, str):
        least, most = option.get("min_length", 0), option.get("max_length", MAX_OPTION_LENGTH)
        if len(value) < least:
            raise invalid(name, f"The option {name} needs at least {least:,} characters, not {len(value):,}.")
        if len(value) > most:
            raise invalid(
                name, f"The option {name} can have at most {most:,} characters, not {len(value):,}."
            )
    elif isinstance(value, int | float):
        if value < (least := option.get("min_value", value)):
            raise invalid(name, f"The option {name} must be at least {least:,}.")
        if value > (most := option.get("max_value", value)):
            raise invalid(name, f"The option {name} must be at most {most:,}.")


def _text(number: int | None) -> str | None:
    return None if number is None else str(number)
