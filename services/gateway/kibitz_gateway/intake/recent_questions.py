"""The questions of the last seconds, to which a new message may belong.

It can go on with one, as people do who type a question in pieces. Or a bot such as PluralKit can repost one
by webhook, under another name, and delete the original.
"""

import re
from dataclasses import dataclass

import discord
from cachetools import TTLCache

from kibitz_contracts.chat import Message
from kibitz_contracts.jobs import MOST_PIECES, PIECE_PAUSE_SECONDS, Question
from kibitz_contracts.replies import Destination, Reply
from kibitz_contracts.snowflakes import time_of
from kibitz_gateway.delivery.typing_indicator import TypingIndicator
from kibitz_gateway.intake.message_cache import MessageCache
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue.job import POSTPONED
from kibitz_storage.outbox import Outbox
from kibitz_storage.traces import TraceEvent, add_mark
from kibitz_storage.turns import Reason, Turns, resubmit

PLURALKIT_ID = 466378653216014359
"""Its reposts are taken at once. Another webhook's counts only when the original is deleted."""
_CHANNELS = 10_000
_LONGEST_PROXY_TAGS = 100
_MENTION = re.compile(r"<@[!&]?\d+>")
_FIRST_ROUND = "/0"
"""The tool loop's journal entry. From then on the model has answered, or a tool may have acted."""


@dataclass
class _Asked:
    question: Question
    typed: str
    """With the mention or the prefix, which the question's text lacks."""
    repost: Message | None = None
    is_deleted: bool = False
    is_answered: bool = False


class RecentQuestions:
    """It is kept in memory, so a message that belongs to no recent question costs no Redis command."""

    def __init__(
        self, broker: Broker, turns: Turns, outbox: Outbox, cache: MessageCache, typing: TypingIndicator
    ) -> None:
        self._cache = cache
        self._typing = typing
        self._broker = broker
        self._turns = turns
        self._outbox = outbox
        self._asked: TTLCache[int, list[_Asked]] = TTLCache(_CHANNELS, ttl=2 * PIECE_PAUSE_SECONDS)

    async def submit(
        self, source: discord.Message, question: Question, begun: Question | None, *, per_minute: int
    ) -> Reason | None:
        """Submit a question. If it goes on with one that has `begun`, it takes that one's place."""
        if begun:
            question = _joined(begun, question)
        self._typing.expect(question.id, question.place)
        if reason := await self._turns.submit(question, per_minute=per_minute):
            self._typing.forget(question.id)
            return reason
        earlier = self._near(source.channel.id, source.id)
        if question.case_id is None or source.id != source.channel.id:  # a forum's post is written whole
            self._asked[source.channel.id] = [*earlier, _Asked(question, source.content)]
        if begun:
            await self._supersede(begun)
        return None

    def note_reply(self, reply: Reply) -> None:
        for asked in self._asked.get(reply.to.place.channel_id, ()) if reply.final else ():
            asked.is_answered |= reply.id == str(asked.question.id)

    def has_any(self, channel_id: int) -> bool:
        return channel_id in self._asked

    async def continued_by(self, source: discord.Message) -> Question | None:
        """Its author's last question, if that can still be answered together with this message."""
        if (asked := self._last_before(source)) is None or asked.is_answered:
            return None
        last = asked.question
        question = await self._turns.unfinished(last.id)
        if not isinstance(question, Question) or (question.opened_thread and not question.case_id):
            return None
        journal = await self._turns.queue.journal(str(last.id))
        # A hand-over is postponed for the very reason that a further piece may come.
        has_begun = _FIRST_ROUND in journal and not (question.case_id and POSTPONED in journal)
        return None if has_begun or len(question.preceding) + 1 >= MOST_PIECES else question

    def case_continued_by(self, source: discord.Message) -> Question | None:
        """Its author's last question, answered or not, if that belongs to a help desk's case."""
        asked = self._last_before(source)
        return asked.question if asked and asked.question.case_id else None

    def follows_a_bare_mention(self, source: discord.Message) -> bool:
        """The member wrote only the bot's name, and this is what they want of it."""
        if (asked := self._last_before(source)) is None:
            return False
        last = asked.question.message
        return not (_MENTION.sub("", last.text).strip() or last.files or last.forwards or last.reply_to)

    async def _supersede(self, question: Question) -> None:
        """End its turn and remove its preview, since a later turn answers it too."""
        tx = self._broker.transaction()
        add_mark(tx, question.id, TraceEvent.UNANSWERED, reason=Reason.SUPERSEDED)
        self._outbox.publish(tx, _nothing(question))
        await self._turns.queue.cancel(str(question.id), tx)

    async def take_repost(self, source: discord.Message, repost: Message) -> bool:
        """Whether the webhook's message has taken a question's place. It may still, on a deletion."""
        for asked in reversed(self._near(source.channel.id, source.id)):
            is_tied = asked.question.case_id == asked.question.id  # a case has its first message's id
            if asked.repost is None and not is_tied and _is_reposted_as(asked, source):
                asked.repost = repost
                if asked.is_deleted or source.application_id == PLURALKIT_ID:
                    await self._move(source.channel.id, asked)
                return asked.question.id == source.id
        return False

    async def take_deletion(self, channel_id: int, message_ids: tuple[int, ...]) -> None:
        for asked in self._asked.get(channel_id, ()):
            if asked.question.id in message_ids and not asked.is_deleted:
                asked.is_deleted = True
                if asked.repost:
                    await self._move(channel_id, asked)

    async def _move(self, channel_id: int, asked: _Asked) -> None:
        """The member's limits were applied to the original, so the repost uses up no more of them."""
        original, repost = asked.question, asked.repost
        assert repost
        shown = {name: getattr(repost, name) for name in ("id", "author_name", "text", "attachments")}
        question = original.model_copy(
            update={
                "id": repost.id,
                "member": original.member.model_copy(update={"name": repost.author_name}),
                "message": original.message.model_copy(update=shown),
                "repost_of": original.id,
            }
        )
        self._cache.note_author(channel_id, question.message)
        async with self._broker.transaction() as tx:
            resubmit(tx, self._turns.queue, question)
        asked.question, asked.is_deleted, asked.is_answered = question, True, False
        await self._supersede(original)
        await self._outbox.publish_now(_nothing(original))  # in case its answer was finished already

    def _last_before(self, source: discord.Message) -> _Asked | None:
        """None for a message that is addressed to someone, since that starts something new."""
        if source.type is discord.MessageType.reply or source.mentions or source.role_mentions:
            return None
        newest_first = reversed(self._near(source.channel.id, source.id))
        return next((each for each in newest_first if each.question.member.id == source.author.id), None)

    def _near(self, channel_id: int, message_id: int) -> list[_Asked]:
        asked = self._asked.get(channel_id, ())
        return [
            each
            for each in asked
            if each.question.id < message_id
            and time_of(message_id) - time_of(each.question.id) <= PIECE_PAUSE_SECONDS
        ]


def _joined(begun: Question, question: Question) -> Question:
    message = question.message.model_copy(update={"reply_to": begun.message.reply_to})
    pieces = (*begun.preceding, begun.message)
    return question.model_copy(update={"message": message, "preceding": pieces, "quoted": begun.quoted})


def _is_reposted_as(asked: _Asked, source: discord.Message) -> bool:
    has_same_files = len(asked.question.message.attachments) == len(source.attachments)
    return (
        has_same_files
        and bool(source.content or source.attachments)
        and is_repost(asked.typed, source.content)
    )


def is_repost(typed: str, reposted: str) -> bool:
    """A repost lacks the few signs, such as `[` and `]` or `a:`, that chose its name."""
    before, after = (" ".join(_MENTION.sub("", text).split()) for text in (typed, reposted))
    has_same_text = after in before and len(before) - len(after) <= _LONGEST_PROXY_TAGS
    return has_same_text and _MENTION.findall(typed) == _MENTION.findall(reposted)


def _nothing(question: Question) -> Reply:
    return Reply(id=str(question.id), to=Destination.of(question))
