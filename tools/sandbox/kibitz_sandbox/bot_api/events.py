"""Turns each change in the sandbox into the gateway event that a bot would get, if any."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntFlag

from kibitz_sandbox.bot_api import interaction_payloads, payloads
from kibitz_sandbox.interactions import Interaction
from kibitz_sandbox.model import Channel, Guild, Json, Message, VoiceState
from kibitz_sandbox.users import Role, User


class Intent(IntFlag):
    NONE = 0
    GUILDS = 1 << 0
    MEMBERS = 1 << 1
    VOICE_STATES = 1 << 7
    PRESENCES = 1 << 8
    GUILD_MESSAGES = 1 << 9
    DIRECT_MESSAGES = 1 << 12
    MESSAGE_CONTENT = 1 << 15


@dataclass(frozen=True)
class Event:
    """`payload` takes whether the bot has the Message Content intent."""

    guild: Guild | None
    intent: Intent
    payload: Callable[[bool], Json]


def event_for(name: str, subject: object) -> Event | None:
    match subject:
        case Message() as message:
            return _in_channel(message, lambda readable: _message(name, message, readable))
        case [Message() as first, *_] if isinstance(subject, list):
            ids = [str(message.id) for message in subject]
            return _in_channel(first, lambda _: {"ids": ids} | payloads.place(first.channel))
        case Interaction() as sent:
            return Event(sent.channel.guild, Intent.NONE, lambda _: interaction_payloads.interaction(sent))
        case Channel() as channel if name != "TYPING_START" and _announced(channel):
            extra = {"newly_created": True} if name == "THREAD_CREATE" else {}
            return Event(channel.guild, Intent.GUILDS, lambda _: payloads.channel_for_bot(channel) | extra)
        case VoiceState(guild, user) as state:
            who = {"guild_id": str(guild.id), "member": payloads.member(guild, user)}
            return Event(guild, Intent.VOICE_STATES, lambda _: payloads.voice_state(state) | who)
        case Guild() as guild:
            return Event(guild, Intent.GUILDS, lambda _: payloads.guild(guild))
        case (Guild() as guild, Role() as role):
            return _in_guild(guild, {"role": payloads.role(guild, role)})
        case (Guild() as guild, User() as user) if user is guild.world.bot:
            return _in_guild(guild, payloads.member(guild, user))
    return None


def _announced(channel: Channel) -> bool:
    return not channel.is_thread or bool(channel.permissions(channel.world.bot))


def _in_guild(guild: Guild, payload: Json) -> Event:
    return Event(guild, Intent.GUILDS, lambda _: payload | {"guild_id": str(guild.id)})


def _in_channel(message: Message, payload: Callable[[bool], Json]) -> Event | None:
    channel = message.channel
    if channel.guild is None or message.ephemeral:
        return Event(None, Intent.DIRECT_MESSAGES, payload)
    return (
        Event(channel.guild, Intent.GUILD_MESSAGES, payload)
        if channel.permissions(channel.world.bot)
        else None
    )


def _message(name: str, message: Message, readable: bool) -> Json:
    if name == "MESSAGE_DELETE":
        return {"id": str(message.id)} | payloads.place(message.channel)
    payload = payloads.message_event(message, readable=readable)
    return payload | payloads.nonce(message) if name == "MESSAGE_CREATE" else payload
