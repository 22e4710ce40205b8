"""Discord's rules for posting, editing and deleting, the same for the bot and for people."""

import time
from bisect import insort
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime

from kibitz_sandbox.channels import ChannelType
from kibitz_sandbox.components import ComponentType
from kibitz_sandbox.drafts import ALL_MENTIONS, USER_MENTIONS, Draft, Reference, mentions_in
from kibitz_sandbox.errors import DiscordError, ErrorCode, invalid
from kibitz_sandbox.messages import (
    EPHEMERAL,
    HAS_SNAPSHOT,
    HAS_THREAD,
    IS_COMPONENTS_V2,
    IS_VOICE_MESSAGE,
    LOADING,
    SUPPRESS_EMBEDS,
    Attachment,
    MessageType,
    Revision,
)
from kibitz_sandbox.model import Channel, Message
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.users import Ping, Role, User

MAX_CONTENT = 2000
MAX_PERSON_CONTENT = 4000  # what a person with Nitro may send
MAX_FILES = 10
MAX_ROWS = 5
MAX_FILE_BYTES = 10 * 2**20


def find(channel: Channel, message_id: int) -> Message:
    message = channel.world.messages.get(message_id)
    if message is None or message.channel is not channel or message.ephemeral:
        raise DiscordError(ErrorCode.UNKNOWN_MESSAGE)
    return message


def require(channel: Channel, user: User, permission: Permission) -> None:
    if not channel.allows(user, Permission.VIEW_CHANNEL):
        raise DiscordError(ErrorCode.MISSING_ACCESS)
    if not channel.allows(user, permission):
        raise DiscordError(ErrorCode.MISSING_PERMISSIONS)


def require_can_post(channel: Channel, user: User) -> None:
    """Raise if the user may not post in the channel."""
    if channel.type in (ChannelType.CATEGORY, ChannelType.FORUM):
        raise DiscordError(ErrorCode.NOT_A_TEXT_CHANNEL)
    if user.bot and channel.recipient in channel.world.closed_dms:
        raise DiscordError(ErrorCode.DMS_CLOSED)
    needed = Permission.SEND_MESSAGES_IN_THREADS if channel.is_thread else Permission.SEND_MESSAGES
    require(channel, user, needed)
    if channel.locked and not channel.allows(user, Permission.MANAGE_THREADS):
        raise DiscordError(ErrorCode.LOCKED_THREAD)


def post(
    channel: Channel,
    author: User,
    draft: Draft,
    *,
    message_id: int | None = None,
    forward: Message | None = None,
) -> Message:
    require_can_post(channel, author)
    if channel.awaits_first_message:
        if author is not channel.owner:
            raise DiscordError(ErrorCode.POST_NOT_READY)
        message_id = channel.id
    if draft.enforce_nonce and (earlier := _with_nonce(channel, author, draft.nonce)):
        return earlier
    message = Message(id=message_id or channel.world.ids.next(), channel=channel, author=author)
    message.nonce, message.flags = draft.nonce, (draft.flags or 0) & ~(EPHEMERAL | LOADING)
    if draft.message_reference:
        message.reference = _replied_to(channel, author, draft.message_reference)
        message.type = MessageType.REPLY if message.reference else MessageType.DEFAULT
    if forward:
        message.forward = copy(forward)
        message.flags |= HAS_SNAPSHOT
    fill(message, draft)
    if draft.nonce is not None:
        channel.world.nonces[author, str(draft.nonce)] = message
    if channel.archived:
        channel.archive(False, locked=channel.locked)
    return publish(message)


def publish(message: Message) -> Message:
    channel = message.channel
    message.revisions.append(Revision(time.monotonic(), message.content))
    insort(channel.messages, message, key=lambda other: other.id)
    channel.world.messages[message.id] = message
    if not message.ephemeral:
        channel.last_message_id = max(message.id, channel.last_message_id or 0)
    channel.world.emit("MESSAGE_CREATE", message)
    return message


def edit(message: Message, editor: User, draft: Draft) -> Message:
    if message.author is not editor:
        raise DiscordError(ErrorCode.NOT_THE_AUTHOR)
    if message.channel.archived:
        raise DiscordError(ErrorCode.ARCHIVED_THREAD)
    if message.flags & IS_VOICE_MESSAGE:
        raise DiscordError(ErrorCode.VOICE_NOT_EDITABLE)
    fill(message, draft)
    if not message.loading:
        message.edited_at = datetime.now(UTC).isoformat()
    message.flags &= ~LOADING
    if draft.flags is not None:
        message.flags = message.flags & ~SUPPRESS_EMBEDS | draft.flags & SUPPRESS_EMBEDS
    message.revisions.append(Revision(time.monotonic(), message.content))
    message.channel.world.emit("MESSAGE_UPDATE", message)
    return message


def edit_text(message: Message, editor: User, text: str) -> None:
    """A person's edit. It does not change whether a reply pings the author that it replies to."""
    pinged = message.reference is not None and message.reference.author in message.mentions
    allowed = ALL_MENTIONS.model_copy(update={"replied_user": pinged})
    edit(message, editor, Draft(content=text, allowed_mentions=allowed))


def remove_attachment(message: Message, unwanted: Attachment) -> None:
    """The author's edit that takes one file off a message."""
    kept = [{"id": attachment.id} for attachment in message.attachments if attachment is not unwanted]
    edit(message, message.author, Draft.model_validate({"attachments": kept}))


def pin(message: Message, *, pinned: bool) -> None:
    """Discord sends this as an update that has no new edit time."""
    message.pinned_at = datetime.now(UTC).isoformat() if pinned else None
    message.channel.world.emit("MESSAGE_UPDATE", message)


def pins(channel: Channel) -> list[Message]:
    """The one that was pinned last comes first."""
    pinned = (message for message in channel.messages if message.pinned_at)
    return sorted(pinned, key=lambda message: message.pinned_at or "", reverse=True)


def owns(message: Message, user: User) -> bool:
    """Whether the user wrote the message, or ran the command that it answers."""
    return message.author is user or (message.interaction is not None and message.interaction.user is user)


def delete(message: Message, deleter: User) -> None:
    if not owns(message, deleter):
        require(message.channel, deleter, Permission.MANAGE_MESSAGES)
    remove(message)
    message.channel.world.emit("MESSAGE_DELETE", message)


def remove(message: Message) -> None:
    world = message.channel.world
    if message.deleted:
        raise DiscordError(ErrorCode.UNKNOWN_MESSAGE)
    message.deleted = True
    message.channel.messages.remove(message)
    del world.messages[message.id]
    for attachment in message.attachments:
        del world.attachments[attachment.id]


def start_thread(message: Message, user: User, name: str) -> Channel:
    require(message.channel, user, Permission.CREATE_PUBLIC_THREADS)
    if message.thread:
        raise DiscordError(ErrorCode.THREAD_EXISTS)
    world = message.channel.world
    thread = message.thread = message.channel.add_thread(name, owner=user, thread_id=message.id)
    message.flags |= HAS_THREAD
    world.emit("MESSAGE_UPDATE", message)
    starter = MessageType.THREAD_STARTER
    publish(Message(id=world.ids.next(), channel=thread, author=user, type=starter, reference=message))
    return thread


def fill(message: Message, draft: Draft) -> None:
    """Apply the draft's fields to the message. If the result is invalid, raise and change nothing."""
    given, world = draft.model_fields_set, message.channel.world
    changed = replace(message, attachments=_attachments(message, draft))
    if "content" in given:
        changed.content = draft.content or ""
    if "embeds" in given:
        changed.embeds = draft.embeds or []
    if "components" in given:
        changed.components = [row.model_dump(exclude_none=True) for row in draft.components or []]
    _check(changed)
    for attachment in message.attachments:
        del world.attachments[attachment.id]
    world.attachments.update({attachment.id: attachment for attachment in changed.attachments})
    message.content, message.attachments = changed.content, changed.attachments
    message.embeds, message.components = changed.embeds, changed.components
    if "content" in given or not message.revisions:
        default = USER_MENTIONS if message.interaction else ALL_MENTIONS
        _mention(message, mentions_in(message, draft.allowed_mentions or default))


def _mention(message: Message, allowed: list[Ping]) -> None:
    may_ping_all = message.channel.allows(message.author, Permission.MENTION_EVERYONE)
    message.pings.update(allowed)
    message.mentions = [
        who for who in allowed if may_ping_all or not isinstance(who, Role) or who.mentionable
    ]
    if not message.revisions:
        message.notified = {who for who in message.mentions if may_ping_all or who != "everyone"}


def _attachments(message: Message, draft: Draft) -> list[Attachment]:
    channel = message.channel
    if draft.uploads and not message.interaction:
        require(channel, message.author, Permission.ATTACH_FILES)
    notes = {note.id: note.model_dump(exclude={"id"}, exclude_none=True) for note in draft.attachments or []}
    kept = [old for old in message.attachments if draft.attachments is None or old.id in notes]
    files = [replace(file, **notes.get(n, {})) for n, file in draft.uploads.items()]
    return kept + [Attachment(channel.world.ids.next(), channel.id, file) for file in files]


def _check(message: Message) -> None:
    limit = MAX_CONTENT if message.author.bot else MAX_PERSON_CONTENT
    if len(message.content.encode("utf-16-le", "surrogatepass")) > 2 * limit:
        raise invalid("content", f"Must be {limit} or fewer in length.")
    if len(message.attachments) > MAX_FILES:
        raise invalid("attachments", f"Must be {MAX_FILES} or fewer in length.")
    if message.author.bot and any(len(file.data) > MAX_FILE_BYTES for file in message.files):
        raise DiscordError(ErrorCode.TOO_LARGE)
    if not (
        message.content or message.attachments or message.embeds or message.components or message.forward
    ):
        raise DiscordError(ErrorCode.EMPTY_MESSAGE)
    _check_components(message)
    if message.flags & IS_VOICE_MESSAGE and message.author.bot:
        _check_voice_message(message)
    world = message.channel.world
    watched = message.channel.guild and message.author is world.bot
    if watched and any(word.lower() in message.content.lower() for word in world.settings.automod):
        raise DiscordError(ErrorCode.AUTOMOD)
    if (guild := message.channel.guild) and message.author in guild.members and not message.author.bot:
        is_exempt = Permission.MANAGE_GUILD in guild.permissions(message.author)
        if not is_exempt and any(rule.blocks(message.content) for rule in guild.automod_rules):
            raise DiscordError(ErrorCode.AUTOMOD)


def _check_components(message: Message) -> None:
    if message.flags & IS_COMPONENTS_V2:
        if message.content or message.embeds:
            raise invalid("content", "Cannot be used with the IS_COMPONENTS_V2 flag.")
    elif any(component["type"] != ComponentType.ROW for component in message.components):
        raise invalid("components", "Only action rows can be used without the IS_COMPONENTS_V2 flag.")
    elif len(message.components) > MAX_ROWS:
        raise invalid("components", f"Must be {MAX_ROWS} or fewer in length.")


def _check_voice_message(message: Message) -> None:
    if not message.channel.allows(message.author, Permission.SEND_VOICE_MESSAGES):
        raise DiscordError(ErrorCode.VOICE_NOT_ALLOWED)
    if message.content or message.embeds or message.components:
        raise DiscordError(ErrorCode.VOICE_WITH_CONTENT)
    if len(message.files) != 1 or not (message.files[0].content_type or "").startswith("audio/"):
        raise DiscordError(ErrorCode.VOICE_NEEDS_AUDIO)
    if message.files[0].duration_secs is None or not message.files[0].waveform:
        raise DiscordError(ErrorCode.VOICE_NEEDS_METADATA)


def _replied_to(channel: Channel, author: User, reference: Reference) -> Message | None:
    if not channel.allows(author, Permission.READ_MESSAGE_HISTORY):
        raise DiscordError(ErrorCode.REPLY_NEEDS_HISTORY)
    try:
        return find(channel, reference.message_id)
    except DiscordError:
        if reference.fail_if_not_exists:
            raise invalid("message_reference", "Unknown message") from None
        return None


def _with_nonce(channel: Channel, author: User, nonce: str | int | None) -> Message | None:
    """The recent message with this nonce. A deleted one still uses its nonce up."""
    world = channel.world
    earlier = world.nonces.get((author, str(nonce)))
    if earlier and time.monotonic() - earlier.revisions[0].time < world.settings.nonce_window:
        return earlier
    return None
