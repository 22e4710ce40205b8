"""The sandbox's state: servers, channels and messages, which all refer to each other."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from kibitz_sandbox.automod import KeywordRule
from kibitz_sandbox.channels import ChannelType, Tag
from kibitz_sandbox.components import ComponentType, walk
from kibitz_sandbox.errors import DiscordError, ErrorCode
from kibitz_sandbox.messages import (
    EPHEMERAL,
    LOADING,
    Attachment,
    Button,
    File,
    InteractionMetadata,
    MessageType,
    Revision,
)
from kibitz_sandbox.permissions import ALL, ORDINARY, Overwrite, Permission, overwritten
from kibitz_sandbox.settings import Settings
from kibitz_sandbox.snowflakes import Snowflakes
from kibitz_sandbox.users import Membership, Ping, Role, User

Json = dict[str, Any]


@dataclass(frozen=True)
class VoiceState:
    guild: Guild
    user: User
    channel: Channel | None


class World:
    """The root of the state. Each change calls the listeners with the name of Discord's event for it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.url = ""
        self.ids = Snowflakes()
        self.listeners: list[Callable[[str, Any], None]] = []
        self.users: dict[int, User] = {}
        self.guilds: dict[int, Guild] = {}
        self.channels: dict[int, Channel] = {}
        self.closed_dms: set[User] = set()
        """Those who take no DMs from the bot."""
        self.dms: dict[User, Channel] = {}
        self.messages: dict[int, Message] = {}
        self.nonces: dict[tuple[User, str], Message] = {}
        self.attachments: dict[int, Attachment] = {}
        self.web: dict[str, Attachment] = {}
        """The pictures on other sites that the media proxy can fetch, by their address."""
        self.commands: list[Json] = []
        self.bot = self.add_user("Kibitz", bot=True)
        self.owner = self.add_user("Olive")

    def emit(self, event: str, subject: object = None) -> None:
        for listener in self.listeners:
            listener(event, subject)

    def add_user(self, name: str, *, bot: bool = False, webhook: bool = False) -> User:
        user = User(self.ids.next(), name, bot or webhook, webhook)
        self.users[user.id] = user
        return user

    def dm(self, user: User) -> Channel:
        if user not in self.dms:
            channel = Channel(self.ids.next(), user.name, ChannelType.DM, world=self, recipient=user)
            self.dms[user] = self.channels[channel.id] = channel
        return self.dms[user]

    def channel(self, channel_id: int, viewer: User) -> Channel:
        if channel_id not in self.channels:
            raise DiscordError(ErrorCode.UNKNOWN_CHANNEL)
        if not self.channels[channel_id].allows(viewer, Permission.VIEW_CHANNEL):
            raise DiscordError(ErrorCode.MISSING_ACCESS)
        return self.channels[channel_id]


class Guild:
    def __init__(self, world: World, name: str, owner: User) -> None:
        self.world, self.name, self.owner = world, name, owner
        self.id = world.ids.next()
        self.everyone = Role(self.id, "@everyone", ORDINARY)
        self.bot_role = Role(world.ids.next(), world.bot.name, ORDINARY)
        self.roles = {role.id: role for role in (self.everyone, self.bot_role)}
        self.members = {world.bot: Membership([self.bot_role]), owner: Membership([])}
        self.channels: list[Channel] = []
        self.voice: dict[User, Channel] = {}
        self.automod_rules: list[KeywordRule] = []
        world.guilds[self.id] = self
        world.emit("GUILD_CREATE", self)

    def add_role(
        self, name: str, permissions: Permission = Permission.NONE, *, mentionable: bool = True
    ) -> Role:
        role = Role(self.world.ids.next(), name, permissions, mentionable)
        self.roles[role.id] = role
        self.world.emit("GUILD_ROLE_CREATE", (self, role))
        return role

    def add_member(
        self,
        who: str | User,
        *,
        roles: Iterable[Role] = (),
        permissions: Permission = Permission.NONE,
        nick: str | None = None,
        bot: bool = False,
    ) -> User:
        """Add a new user by name, or one who exists. For a member, this replaces the roles and nick."""
        user = self.world.add_user(who, bot=bot) if isinstance(who, str) else who
        own_role = [self.add_role(f"{user.name}'s role", permissions)] if permissions else []
        self.members[user] = Membership([*roles, *own_role], nick)
        self.world.emit("GUILD_MEMBER_UPDATE", (self, user))
        return user

    def add_automod_rule(
        self, name: str, keywords: Iterable[str], *, allow_list: Iterable[str] = (), enabled: bool = True
    ) -> KeywordRule:
        rule = KeywordRule(
            id=self.world.ids.next(),
            name=name,
            keywords=[*keywords],
            allow_list=[*allow_list],
            enabled=enabled,
        )
        self.automod_rules.append(rule)
        return rule

    def permissions(self, member: User) -> Permission:
        """What the member's roles grant, before any channel's overwrites."""
        granted = self.everyone.permissions
        for role in self.members[member].roles:
            granted |= role.permissions
        return ALL if member is self.owner or Permission.ADMINISTRATOR in granted else granted

    def add_channel(self, name: str, *, category: Channel | None = None, topic: str = "") -> Channel:
        return self._add(name, ChannelType.TEXT, category, topic)

    def add_forum(self, name: str, *, category: Channel | None = None, topic: str = "") -> Channel:
        return self._add(name, ChannelType.FORUM, category, topic)

    def add_voice_channel(self, name: str, *, category: Channel | None = None) -> Channel:
        return self._add(name, ChannelType.VOICE, category, "")

    def move(self, user: User, channel: Channel | None) -> None:
        """Put a member in a voice channel or, with None, out of the one that they are in."""
        if channel and channel.type is not ChannelType.VOICE:
            raise DiscordError(ErrorCode.WRONG_CHANNEL_TYPE)
        if channel:
            self.voice[user] = channel
        elif not self.voice.pop(user, None):
            return
        self.world.emit("VOICE_STATE_UPDATE", VoiceState(self, user, channel))

    def add_category(self, name: str) -> Channel:
        return self._add(name, ChannelType.CATEGORY, None, "")

    def register(self, channel: Channel) -> Channel:
        self.channels.append(channel)
        self.world.channels[channel.id] = channel
        self.world.emit("THREAD_CREATE" if channel.is_thread else "CHANNEL_CREATE", channel)
        return channel

    def _add(self, name: str, kind: ChannelType, category: Channel | None, topic: str) -> Channel:
        channel = Channel(self.world.ids.next(), name, kind, world=self.world, guild=self, parent=category)
        channel.topic = topic
        channel.overwrites = dict(category.overwrites) if category else {}
        return self.register(channel)


@dataclass(eq=False, repr=False)
class Channel:
    id: int
    name: str
    type: ChannelType
    _: KW_ONLY
    world: World
    guild: Guild | None = None
    parent: Channel | None = None
    recipient: User | None = None
    owner: User | None = None
    topic: str = ""
    nsfw: bool = False
    user_limit: int = 0
    """How many people a voice channel holds; 0 is any number."""
    archived: bool = False
    locked: bool = False
    available_tags: list[Tag] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    """A forum post's, out of its forum's `available_tags`."""
    last_message_id: int | None = None
    invited: set[User] = field(default_factory=set)
    overwrites: dict[Role | User, Overwrite] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    typing: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Channel {self.name}>"

    @property
    def mention(self) -> str:
        return f"<#{self.id}>"

    @property
    def is_thread(self) -> bool:
        return self.type in (ChannelType.THREAD, ChannelType.PRIVATE_THREAD)

    @property
    def is_age_restricted(self) -> bool:
        return self.parent.nsfw if self.is_thread and self.parent else self.nsfw

    @property
    def bot_messages(self) -> list[Message]:
        return [message for message in self.messages if message.author is self.world.bot]

    @property
    def awaits_first_message(self) -> bool:
        """Discord creates a forum post's thread a moment before its first message."""
        return self.parent is not None and self.parent.type is ChannelType.FORUM and not self.last_message_id

    def add_tag(self, name: str, *, moderated: bool = False) -> Tag:
        if self.type is not ChannelType.FORUM:
            raise DiscordError(ErrorCode.WRONG_CHANNEL_TYPE)
        self.available_tags.append(Tag(self.world.ids.next(), name, moderated))
        self.world.emit("CHANNEL_UPDATE", self)
        return self.available_tags[-1]

    def add_thread(
        self,
        name: str,
        *,
        owner: User | None = None,
        private_to: Iterable[User] | None = None,
        thread_id: int | None = None,
        tags: Iterable[Tag] = (),
    ) -> Channel:
        if self.guild is None or self.type not in (ChannelType.TEXT, ChannelType.FORUM):
            raise DiscordError(ErrorCode.WRONG_CHANNEL_TYPE)
        thread = Channel(
            thread_id or self.world.ids.next(),
            name,
            ChannelType.THREAD if private_to is None else ChannelType.PRIVATE_THREAD,
            world=self.world,
            guild=self.guild,
            parent=self,
            owner=owner or self.guild.owner,
            invited=set(private_to or ()),
            tags=[*tags],
        )
        if self.type is ChannelType.FORUM:
            self.last_message_id = thread.id
        return self.guild.register(thread)

    def overwrite(
        self, target: Role | User, *, allow: Permission = Permission.NONE, deny: Permission = Permission.NONE
    ) -> None:
        self.overwrites[target] = (allow, deny)
        self.world.emit("CHANNEL_UPDATE", self)

    def archive(self, archived: bool = True, *, locked: bool = False) -> None:
        self.archived, self.locked = archived, locked
        self.world.emit("THREAD_UPDATE", self)

    def allows(self, user: User, permission: Permission) -> bool:
        return permission in self.permissions(user)

    def permissions(self, user: User) -> Permission:
        if self.guild is None:
            return ORDINARY if user in (self.recipient, self.world.bot) else Permission.NONE
        if self.is_thread and self.parent:
            inherited = self.parent.permissions(user)
            is_open = self.type is ChannelType.THREAD or Permission.MANAGE_THREADS in inherited
            return inherited if is_open or user in self.invited else Permission.NONE
        if user.webhook:
            return ORDINARY
        return self._member_permissions(self.guild, user) if user in self.guild.members else Permission.NONE

    def _member_permissions(self, guild: Guild, user: User) -> Permission:
        roles, granted = guild.members[user].roles, guild.permissions(user)
        if Permission.ADMINISTRATOR in granted:
            return ALL
        for targets in ([guild.everyone], roles, [user]):
            granted = overwritten(
                granted, [self.overwrites[each] for each in targets if each in self.overwrites]
            )
        if self.type is ChannelType.VOICE and Permission.CONNECT not in granted:
            granted ^= granted & (Permission.READ_MESSAGE_HISTORY | Permission.SEND_MESSAGES)
        return granted if Permission.VIEW_CHANNEL in granted else Permission.NONE


@dataclass(eq=False, kw_only=True, repr=False)
class Message:
    id: int
    channel: Channel
    author: User
    content: str = ""
    type: MessageType = MessageType.DEFAULT
    flags: int = 0
    nonce: str | int | None = None
    reference: Message | None = None
    forward: Message | None = None
    interaction: InteractionMetadata | None = None
    thread: Channel | None = None
    attachments: list[Attachment] = field(default_factory=list)
    embeds: list[Json] = field(default_factory=list)
    components: list[Json] = field(default_factory=list)
    mentions: list[Ping] = field(default_factory=list)
    pings: set[Ping] = field(default_factory=set)
    notified: set[Ping] = field(default_factory=set)
    """Those of `pings` that Discord would notify: in the first revision, and if the author may."""
    revisions: list[Revision] = field(default_factory=list)
    edited_at: str | None = None
    pinned_at: str | None = None
    deleted: bool = False

    def __repr__(self) -> str:
        return f"<Message by {self.author.name}: {self.content[:80]!r}>"

    @property
    def ephemeral(self) -> bool:
        return bool(self.flags & EPHEMERAL)

    @property
    def loading(self) -> bool:
        return bool(self.flags & LOADING)

    @property
    def files(self) -> list[File]:
        return [attachment.file for attachment in self.attachments]

    @property
    def buttons(self) -> list[Button]:
        return [
            Button(item.get("label") or "", item.get("custom_id"), item["style"], bool(item.get("disabled")))
            for item in walk(self.components)
            if item["type"] == ComponentType.BUTTON
        ]

    @property
    def streaming(self) -> bool:
        """Whether more is to come: Kibitz shows a Stop button until its answer is final."""
        return self.loading or any(button.label == "Stop" for button in self.buttons)

    def shown_to(self, user: User) -> bool:
        return not self.ephemeral or (self.interaction is not None and self.interaction.user is user)
