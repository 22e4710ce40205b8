"""Discord's rules for forum posts and their tags, and for changing a thread."""

from collections.abc import Sequence

from kibitz_sandbox import posting
from kibitz_sandbox.channels import ChannelType, Tag
from kibitz_sandbox.drafts import Draft
from kibitz_sandbox.errors import DiscordError, ErrorCode, invalid
from kibitz_sandbox.model import Channel, Message
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.users import User

MAX_TAGS = 5


def open_post(forum: Channel, author: User, title: str, draft: Draft, tag_ids: Sequence[int]) -> Message:
    if forum.type is not ChannelType.FORUM:
        raise DiscordError(ErrorCode.WRONG_CHANNEL_TYPE)
    posting.require(forum, author, Permission.SEND_MESSAGES)
    tags = _find_tags(forum, tag_ids)
    if any(tag.moderated for tag in tags):
        posting.require(forum, author, Permission.MANAGE_THREADS)
    message = Message(id=forum.world.ids.next(), channel=forum, author=author)
    posting.fill(message, draft)
    message.channel = forum.add_thread(title, owner=author, thread_id=message.id, tags=tags)
    return posting.publish(message)


def change_thread(thread: Channel, user: User, archived: bool | None, tag_ids: Sequence[int] | None) -> None:
    """Anyone who may post can reopen a thread that is not locked. All else takes Manage Threads."""
    if not (thread.is_thread and thread.parent):
        raise DiscordError(ErrorCode.WRONG_CHANNEL_TYPE)
    only_reopens = archived is False and tag_ids is None and not thread.locked
    posting.require(thread, user, Permission.SEND_MESSAGES if only_reopens else Permission.MANAGE_THREADS)
    if thread.archived and archived is not False:
        raise DiscordError(ErrorCode.ARCHIVED_THREAD)
    if tag_ids is not None:
        thread.tags = _find_tags(thread.parent, tag_ids)
    thread.archive(bool(archived), locked=thread.locked)


def _find_tags(forum: Channel, tag_ids: Sequence[int]) -> list[Tag]:
    available = {tag.id: tag for tag in forum.available_tags}
    if len(tag_ids) > MAX_TAGS:
        raise invalid("applied_tags", f"A post can have at most {MAX_TAGS} tags.")
    if not available.keys() >= set(tag_ids):
        raise invalid("applied_tags", "The forum has no such tag.")
    return [available[tag_id] for tag_id in dict.fromkeys(tag_ids)]
