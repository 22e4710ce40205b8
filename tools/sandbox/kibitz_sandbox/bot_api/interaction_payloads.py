"""An interaction in Discord's JSON, with its options and resolved data."""

from collections import defaultdict

from kibitz_sandbox.bot_api import payloads
from kibitz_sandbox.commands import LeafCommand, OptionType, Value
from kibitz_sandbox.interactions import Interaction, InteractionType
from kibitz_sandbox.messages import Attachment
from kibitz_sandbox.model import Channel, Json
from kibitz_sandbox.posting import MAX_FILE_BYTES
from kibitz_sandbox.users import Role, User


def interaction(source: Interaction) -> Json:
    channel, guild, bot = source.channel, source.channel.guild, source.channel.world.bot
    payload: Json = {
        "id": str(source.id),
        "application_id": str(bot.id),
        "type": source.type,
        "token": source.token,
        "version": 1,
        "channel": _channel(channel, source.user),
        "app_permissions": f"{channel.permissions(bot):d}",
        "attachment_size_limit": MAX_FILE_BYTES,
        "authorizing_integration_owners": payloads.integration_owners(channel),
        "context": 0 if guild else 1,
        "entitlements": [],
        "locale": "en-US",
        **payloads.place(channel),
    }
    if guild:
        payload["member"] = payloads.member(guild, source.user) | _permissions(channel, source.user)
        payload["guild"] = {"id": str(guild.id), "locale": "en-US", "features": []}
        payload["guild_locale"] = "en-US"
    else:
        payload["user"] = payloads.user(source.user)
    if source.leaf:
        payload["data"] = _command(source, source.leaf)
    elif source.type is InteractionType.MODAL_SUBMIT:
        payload["data"] = {"custom_id": source.custom_id, "components": _submitted_fields(source)}
    else:
        payload["data"] = {"component_type": 2, "custom_id": source.custom_id}
    if source.target and not source.leaf:
        payload["message"] = payloads.message(source.target)
    return payload


def _submitted_fields(source: Interaction) -> list[Json]:
    """Each is a text input (4) inside a label (18). Discord numbers the components from 1."""
    return [
        {
            "type": 18,
            "id": 2 * n + 1,
            "component": {"type": 4, "id": 2 * n + 2, "custom_id": name, "value": text},
        }
        for n, (name, text) in enumerate(source.values.items())
    ]


def _command(source: Interaction, leaf: LeafCommand) -> Json:
    data = {key: leaf.command[key] for key in ("id", "name", "type")}
    if source.target:
        target_id = str(source.target.id)
        messages = {target_id: payloads.message(source.target)}
        return data | {"target_id": target_id, "resolved": {"messages": messages}}
    resolved: Json = defaultdict(dict)
    options = [
        {"name": name, "type": leaf.options[name]["type"], "value": _resolve(source, value, resolved)}
        | ({"focused": True} if name == source.focused else {})
        for name, value in source.values.items()
    ]
    innermost_first = reversed(leaf.path.split()[1:])
    for name, kind in zip(innermost_first, (OptionType.SUBCOMMAND, OptionType.GROUP), strict=False):
        options = [{"name": name, "type": kind, "options": options}]
    return data | {key: value for key, value in {"options": options, "resolved": resolved}.items() if value}


def _resolve(source: Interaction, value: Value | Attachment, resolved: Json) -> object:
    """The option's value as JSON. The object that an id refers to is added to `resolved`."""
    if not isinstance(value, User | Role | Channel | Attachment):
        return value
    key, channel, guild = str(value.id), source.channel, source.channel.guild
    if isinstance(value, User):
        resolved["users"][key] = payloads.user(value)
        if guild and value in guild.members:
            resolved["members"][key] = payloads.partial_member(guild, value) | _permissions(channel, value)
    elif isinstance(value, Channel):
        resolved["channels"][key] = _channel(value, source.user)
    elif isinstance(value, Attachment):
        resolved["attachments"][key] = payloads.attachment(channel.world, value)
    elif guild:
        resolved["roles"][key] = payloads.role(guild, value)
    return key


def _channel(channel: Channel, user: User) -> Json:
    return payloads.channel(channel) | _permissions(channel, user)


def _permissions(channel: Channel, user: User) -> Json:
    return {"permissions": f"{channel.permissions(user):d}"}
