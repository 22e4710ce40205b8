"""Users, servers, channels and messages in Discord's JSON."""

from copy import deepcopy

from kibitz_sandbox import media
from kibitz_sandbox.automod import KeywordRule
from kibitz_sandbox.bot_api.cdn import signed_path
from kibitz_sandbox.channels import ChannelType
from kibitz_sandbox.components import ComponentType, media_in, walk
from kibitz_sandbox.messages import Attachment
from kibitz_sandbox.model import Channel, Guild, Json, Message, VoiceState, World
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.snowflakes import made_at
from kibitz_sandbox.users import Role, User

MESSAGE_CONTENT_FLAG = 1 << 19
CHANNEL_OBFUSCATED = 1 << 17
_COMPONENT_DEFAULTS: dict[int, Json] = {
    ComponentType.THUMBNAIL: {"description": None, "spoiler": False},
    ComponentType.FILE: {"name": None, "size": None, "spoiler": False},
    ComponentType.SEPARATOR: {"divider": True, "spacing": 1},
    ComponentType.CONTAINER: {"accent_color": None, "spoiler": False},
}


def user(user: User) -> Json:
    return {
        "id": str(user.id),
        "username": user.name if user.bot else user.name.lower().replace(" ", "_"),
        "global_name": None if user.bot else user.name,
        "discriminator": "0000" if user.webhook else "0",
        "avatar": None,
        "public_flags": 0,
        "flags": 0,
        "primary_guild": None,
        "bot": user.bot,
    }


def application(world: World) -> Json:
    return {
        "id": str(world.bot.id),
        "name": world.bot.name,
        "description": "",
        "icon": None,
        "bot": user(world.bot),
        "bot_public": world.settings.public,
        "bot_require_code_grant": False,
        "owner": user(world.owner),
        "team": None,
        "verify_key": "0" * 64,
        "flags": MESSAGE_CONTENT_FLAG if world.settings.message_content else 0,
    }


def partial_member(guild: Guild, person: User) -> Json:
    membership = guild.members[person]
    return {
        "roles": [str(role.id) for role in membership.roles],
        "nick": membership.nick,
        "joined_at": made_at(guild.id),
        "deaf": False,
        "mute": False,
        "flags": 0,
    }


def member(guild: Guild, person: User) -> Json:
    return partial_member(guild, person) | {"user": user(person)}


def voice_state(state: VoiceState) -> Json:
    flags = ("deaf", "mute", "self_deaf", "self_mute", "self_video", "suppress")
    return dict.fromkeys(flags, False) | {
        "user_id": str(state.user.id),
        "channel_id": state.channel and str(state.channel.id),
        "session_id": f"voice-{state.user.id}",
        "request_to_speak_timestamp": None,
    }


def role(guild: Guild, role: Role) -> Json:
    payload = {
        "id": str(role.id),
        "name": role.name,
        "permissions": str(role.permissions.value),
        "position": 0 if role is guild.everyone else 1,
        "color": 0,
        "colors": {"primary_color": 0, "secondary_color": None, "tertiary_color": None},
        "hoist": False,
        "managed": role is guild.bot_role,
        "mentionable": role.mentionable,
        "flags": 0,
    }
    return payload | ({"tags": {"bot_id": str(guild.world.bot.id)}} if role is guild.bot_role else {})


def guild(guild: Guild) -> Json:
    bot = guild.world.bot
    threads = [c for c in guild.channels if c.is_thread and not c.archived and c.permissions(bot)]
    return {
        "id": str(guild.id),
        "name": guild.name,
        "owner_id": str(guild.owner.id),
        "large": False,
        "joined_at": made_at(guild.id),
        "preferred_locale": "en-US",
        "member_count": len(guild.members),
        "members": [member(guild, person) for person in {bot, *guild.voice}],
        "voice_states": [voice_state(VoiceState(guild, *each)) for each in guild.voice.items()],
        "roles": [role(guild, each) for each in guild.roles.values()],
        "channels": [channel_for_bot(each) for each in guild.channels if not each.is_thread],
        "threads": [channel(each) for each in threads],
        "emojis": [],
        "stickers": [],
        "features": [],
    }


def bare_guild(source: Guild) -> Json:
    """As REST gives it: without what only the gateway's event carries."""
    in_events = ("large", "joined_at", "member_count", "members", "voice_states", "channels", "threads")
    return {field: value for field, value in guild(source).items() if field not in in_events}


def channel(channel: Channel) -> Json:
    payload: Json = {"id": str(channel.id), "type": channel.type, "flags": 0}
    if channel.type is not ChannelType.CATEGORY:
        payload["last_message_id"] = channel.last_message_id and str(channel.last_message_id)
    if channel.recipient:
        payload["recipients"] = [user(channel.recipient)]
    if channel.guild:
        payload["guild_id"], payload["name"] = str(channel.guild.id), channel.name
        payload["parent_id"] = channel.parent and str(channel.parent.id)
        payload |= _thread(channel) if channel.is_thread else _guild_channel(channel)
    if channel.type is ChannelType.FORUM:
        no_emoji = {"emoji_id": None, "emoji_name": None}
        payload["available_tags"] = [
            {"id": str(tag.id), "name": tag.name, "moderated": tag.moderated} | no_emoji
            for tag in channel.available_tags
        ]
    if channel.parent and channel.parent.type is ChannelType.FORUM:
        payload["applied_tags"] = [str(tag.id) for tag in channel.tags]
    if channel.type is ChannelType.VOICE:
        payload |= {"bitrate": 64_000, "user_limit": channel.user_limit, "rtc_region": None}
    return payload


def channel_for_bot(source: Channel) -> Json:
    """As the gateway gives it: a channel that the bot cannot view has its name and overwrites hidden."""
    guild, bot = source.guild, source.world.bot
    inside = [each for each in guild.channels if each.parent is source] if guild else []
    viewable = [source, *inside] if source.type is ChannelType.CATEGORY else [source]
    if guild is None or source.is_thread or any(each.permissions(bot) for each in viewable):
        return channel(source)
    closed = {"id": str(guild.id), "type": 0, "allow": "0", "deny": f"{Permission.VIEW_CHANNEL:d}"}
    hidden = {"name": "___hidden___", "topic": None, "last_message_id": None, "flags": CHANNEL_OBFUSCATED}
    return channel(source) | hidden | {"permission_overwrites": [closed]}


def _guild_channel(channel: Channel) -> Json:
    overwrites = [
        {"id": str(who.id), "type": int(isinstance(who, User)), "allow": f"{allow:d}", "deny": f"{deny:d}"}
        for who, (allow, deny) in channel.overwrites.items()
    ]
    return {
        "position": 0,
        "topic": channel.topic or None,
        "nsfw": channel.nsfw,
        "permission_overwrites": overwrites,
    }


def _thread(thread: Channel) -> Json:
    return {
        "owner_id": thread.owner and str(thread.owner.id),
        "message_count": len(thread.messages),
        "member_count": 1,
        "thread_metadata": {
            "archived": thread.archived,
            "locked": thread.locked,
            "auto_archive_duration": 1440,
            "archive_timestamp": made_at(thread.id),
            "create_timestamp": made_at(thread.id),
        },
    }


def automod_rule(guild: Guild, rule: KeywordRule) -> Json:
    """A keyword rule (trigger 1) that blocks (action 1) a message as it is sent (event 1)."""
    words = {"keyword_filter": rule.keywords, "regex_patterns": [], "allow_list": rule.allow_list}
    return {
        "id": str(rule.id),
        "guild_id": str(guild.id),
        "creator_id": str(guild.owner.id),
        "name": rule.name,
        "event_type": 1,
        "trigger_type": 1,
        "trigger_metadata": words,
        "actions": [{"type": 1, "metadata": {}}],
        "enabled": rule.enabled,
        "exempt_roles": [],
        "exempt_channels": [],
    }


def attachment(world: World, attachment: Attachment) -> Json:
    file, url = attachment.file, world.url + signed_path(world, attachment)
    known = {"content_type": file.content_type, "description": file.description}
    known |= {"waveform": file.waveform}
    payload: Json = {"id": str(attachment.id), "filename": file.name, "size": len(file.data)}
    payload |= {"duration_secs": file.duration_secs} if file.waveform else {}
    return payload | {"url": url, "proxy_url": url} | {key: value for key, value in known.items() if value}


def place(channel: Channel) -> Json:
    return {"channel_id": str(channel.id)} | ({"guild_id": str(channel.guild.id)} if channel.guild else {})


def message(source: Message, *, readable: bool = True, nested: bool = False) -> Json:
    """A message as REST gives it. Without `readable`, it is as a bot without Message Content sees it."""
    payload = _body(source) | {
        "id": str(source.id),
        "channel_id": str(source.channel.id),
        "author": user(source.author),
        "mention_everyone": "everyone" in source.mentions,
        "pinned": source.pinned_at is not None,
        "tts": False,
        **_origin(source),
    }
    if source.thread:
        payload["thread"] = channel(source.thread)
    if source.forward:
        payload["message_reference"] = _reference(source.forward, kind=1)
        payload["message_snapshots"] = [{"message": _body(source.forward)}]
    if replied := source.reference:
        payload["message_reference"] = _reference(replied, kind=0)
        if not nested:
            gone = replied.deleted
            payload["referenced_message"] = None if gone else message(replied, readable=readable, nested=True)
    bot = source.channel.world.bot
    if not (readable or source.channel.guild is None or bot is source.author or bot in source.mentions):
        payload |= {"content": "", "embeds": [], "attachments": [], "components": [], "message_snapshots": []}
    return payload


def message_event(source: Message, *, readable: bool) -> Json:
    """A message as the gateway gives it: with its server and members, unless it is ephemeral."""
    payload = message(source, readable=readable) | {"channel_type": source.channel.type}
    guild = source.channel.guild
    if guild and not source.ephemeral:
        payload["guild_id"] = str(guild.id)
        if source.author in guild.members:
            payload["member"] = partial_member(guild, source.author)
        payload["mentions"] = [
            user(who) | ({"member": partial_member(guild, who)} if who in guild.members else {})
            for who in source.mentions
            if isinstance(who, User)
        ]
    return payload


def nonce(source: Message) -> Json:
    """Discord includes the nonce only when a message is created, never in history."""
    return {} if source.nonce is None else {"nonce": source.nonce}


def _body(source: Message) -> Json:
    return {
        "type": source.type,
        "content": source.content,
        "embeds": _embeds(source),
        "components": _components(source),
        "attachments": [attachment(source.channel.world, each) for each in media.listed_attachments(source)],
        "timestamp": made_at(source.id),
        "edited_timestamp": source.edited_at,
        "flags": source.flags,
        "mentions": [user(who) for who in source.mentions if isinstance(who, User)],
        "mention_roles": [str(who.id) for who in source.mentions if isinstance(who, Role)],
    }


def _embeds(source: Message) -> list[Json]:
    embeds = [{"type": "rich"} | deepcopy(embed) for embed in source.embeds]
    for picture in (picture for embed in embeds for picture in media.pictures_of(embed)):
        picture |= _addresses(picture["url"], source)
    return embeds


def _components(source: Message) -> list[Json]:
    """Discord numbers the components, and fills in what their author left out."""
    components = deepcopy(source.components)
    for number, component in enumerate(walk(components), 1):
        component |= {"id": number} | _COMPONENT_DEFAULTS.get(component["type"], {}) | component
        for item in component.get("items", ()):
            item |= _COMPONENT_DEFAULTS[ComponentType.THUMBNAIL] | item
        for item in media_in(component):
            if stored := media.behind(item["url"], source):
                item |= {"attachment_id": str(stored.id)} if stored in source.attachments else {}
                item |= {"content_type": stored.file.content_type}
                if component["type"] == ComponentType.FILE:
                    component |= {"name": stored.file.name, "size": len(stored.file.data)}
            item |= {"id": str(source.id)} | _addresses(item["url"], source)
    return components


def _addresses(url: str, source: Message) -> Json:
    """A picture on another site keeps its address, and gets one at the media proxy too."""
    world, stored = source.channel.world, media.behind(url, source)
    proxy_url = world.url + (signed_path(world, stored) if stored else "/external/unreachable")
    return {"url": proxy_url if stored in source.attachments else url, "proxy_url": proxy_url}


def _reference(target: Message, kind: int) -> Json:
    return {"type": kind, "message_id": str(target.id)} | place(target.channel)


def _origin(source: Message) -> Json:
    interaction, author_id = source.interaction, str(source.author.id)
    if interaction is None:
        made_by = (
            {"application_id": str(source.author.application_id)} if source.author.application_id else {}
        )
        return {"webhook_id": author_id} | made_by if source.author.webhook else {}
    metadata = {
        "id": str(interaction.id),
        "type": interaction.type,
        "user": user(interaction.user),
        "authorizing_integration_owners": integration_owners(source.channel),
    }
    if interaction.command:
        metadata["name"] = interaction.command
    return {"webhook_id": author_id, "application_id": author_id, "interaction_metadata": metadata}


def integration_owners(channel: Channel) -> Json:
    return {"0": str(channel.guild.id if channel.guild else 0)}
