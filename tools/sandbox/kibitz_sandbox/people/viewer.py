"""Builds the views of what one person may see."""

from dataclasses import asdict

from kibitz_sandbox import commands, media, posting
from kibitz_sandbox.messages import MessageType
from kibitz_sandbox.model import Channel, Guild, Message
from kibitz_sandbox.people import limits, markdown, views
from kibitz_sandbox.people.cards import cards, file_view
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.snowflakes import made_at
from kibitz_sandbox.users import Role, User

QUOTE_LENGTH = 200
DELETED = "This message was deleted."


class Viewer:
    def __init__(self, guild: Guild, user: User) -> None:
        self.world, self.guild, self.user = guild.world, guild, user

    def sees(self, message: Message) -> bool:
        return message.shown_to(self.user) and message.channel.allows(self.user, Permission.VIEW_CHANNEL)

    def may_pin(self, channel: Channel) -> bool:
        return channel.guild is None or channel.allows(self.user, Permission.PIN_MESSAGES)

    def state(self, *, connected: bool) -> views.State:
        channels = [c for c in (*self.guild.channels, self.world.dm(self.user)) if c.permissions(self.user)]
        automatic = (self.guild.everyone, self.guild.bot_role)
        return views.State(
            server=self.guild.name,
            server_id=str(self.guild.id),
            connected=connected,
            me=self.person(self.user),
            bot=self.person(self.world.bot),
            people=[self.person(user) for user in self.guild.members if not user.bot],
            roles=[
                views.RoleView(id=str(role.id), name=role.name, assignable=role not in automatic)
                for role in self.guild.roles.values()
            ],
            channels=[self._channel(channel) for channel in channels],
            commands=[self._command(leaf, channels) for leaf in commands.leaves(self.world)],
            max_upload_mb=limits.MAX_UPLOAD_MB,
        )

    def person(self, user: User) -> views.PersonView:
        membership = self.guild.members.get(user)
        roles = membership.roles if membership else []
        view = views.PersonView(
            id=str(user.id), name=user.name, standing="member", role_ids=[str(role.id) for role in roles]
        )
        if user.bot:
            view.standing, view.webhook = "bot", user.webhook
        elif user is self.world.owner:
            view.standing = "owner"
        elif any(role.permissions & (Permission.MANAGE_GUILD | Permission.ADMINISTRATOR) for role in roles):
            view.standing = "admin"
        elif any(role.permissions & Permission.MANAGE_MESSAGES for role in roles):
            view.standing = "mod"
        return view

    def message(self, message: Message) -> views.MessageView:
        is_starter = message.type is MessageType.THREAD_STARTER
        shown = message.reference if is_starter and message.reference else message
        body = shown.forward or shown
        content = DELETED if is_starter and shown.deleted else body.content
        return views.MessageView(
            id=str(message.id),
            channel_id=str(message.channel.id),
            author=self.person(shown.author),
            time=made_at(shown.id),
            content=content,
            html=markdown.render(content, self.guild),
            reply_to=self._quote(message.reference) if message.reference and not is_starter else None,
            command=_invocation(message),
            thread_id=str(message.thread.id) if message.thread else None,
            files=[
                file_view(self.world, each) for each in media.listed_attachments(body) if not shown.deleted
            ],
            cards=[] if shown.deleted else cards(body, self.guild),
            buttons=[views.ButtonView(**asdict(button)) for button in message.buttons],
            own=posting.owns(message, self.user),
            editable=message.author is self.user and not (is_starter or message.forward),
            pings_me=not {self.user, "everyone", *self.guild.members[self.user].roles}.isdisjoint(
                message.mentions
            ),
            notified_roles=sorted(who.name for who in message.notified if isinstance(who, Role)),
            edited=shown.edited_at is not None and not (is_starter and shown.deleted),
            pinned=message.pinned_at is not None,
            ephemeral=message.ephemeral,
            loading=message.loading,
            deleted=message.deleted,
        )

    def _channel(self, channel: Channel) -> views.ChannelView:
        is_mod = channel.allows(self.user, Permission.MANAGE_THREADS)
        tags = channel.tags or [tag for tag in channel.available_tags if is_mod or not tag.moderated]
        return views.ChannelView(
            id=str(channel.id),
            name=channel.name if channel.guild else self.world.bot.name,
            kind="thread" if channel.is_thread else channel.type.name.lower(),
            parent_id=str(channel.parent.id) if channel.parent else None,
            topic=channel.topic,
            can_manage_messages=channel.allows(self.user, Permission.MANAGE_MESSAGES),
            can_pin=self.may_pin(channel),
            owner=channel.owner.name if channel.owner else None,
            tags=[views.TagView(id=str(tag.id), name=tag.name) for tag in tags],
        )

    def _command(self, leaf: commands.LeafCommand, channels: list[Channel]) -> views.CommandView:
        needed = Permission(int(leaf.command["default_member_permissions"] or 0))
        return views.CommandView(
            path=leaf.path,
            menu=leaf.command["type"] != commands.SLASH,
            description=leaf.description,
            options=list(leaf.options.values()),
            channel_ids=[
                str(channel.id)
                for channel in channels
                if commands.offered(leaf, channel)
                and (not channel.guild or channel.allows(self.user, needed))
            ],
        )

    def _quote(self, message: Message) -> views.Quote:
        text = markdown.plain(message.content, self.guild) or ", ".join(file.name for file in message.files)
        text = DELETED if message.deleted else text
        return views.Quote(id=str(message.id), author=message.author.name, text=text[:QUOTE_LENGTH])


def _invocation(message: Message) -> views.Quote | None:
    interaction = message.interaction
    if not (interaction and interaction.command and message.type is not MessageType.DEFAULT):
        return None
    name = ("/" if message.type is MessageType.SLASH_COMMAND else "") + interaction.command
    return views.Quote(id=None, author=interaction.user.name, text=name)
