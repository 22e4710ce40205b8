"""Builds a prompt's messages: the log merged with the channel's recent talk, and then the question."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kibitz import AssistantMessage, ChatMessage, Image, UserMessage
from kibitz_agent.history.attachments import Attachments, Loaded
from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.records import LoggedTurn, ReadFile
from kibitz_agent.history.window import Size, after_last_silence, window_start
from kibitz_agent.history.wording import file_text, quote, said
from kibitz_agent.providers.tokens import message_tokens
from kibitz_contracts.chat import Attachment, Message
from kibitz_contracts.jobs import Question, Request
from kibitz_contracts.settings import Settings
from kibitz_runtime.belongings import owners_of
from kibitz_runtime.config.limits import Limits

_EXCERPT_LENGTH = 200

Entry = LoggedTurn | Message


@dataclass(frozen=True)
class Earlier:
    messages: list[ChatMessage]
    window_start: int
    began: int
    """The id with which the conversation began, after a /newchat or a silence; or 0."""
    ids: frozenset[int]
    """The questions and the bystanders' messages that it holds."""
    last_turn_id: int | None
    attachment_ids: frozenset[int]
    """The files whose content it holds."""
    withheld: frozenset[int]
    holds_private: bool
    """Whether some of it is for the asker alone."""


@dataclass(frozen=True)
class Asked:
    message: UserMessage
    files: tuple[ReadFile, ...]
    """Its own, and those of the message that it points at."""


class Conversation:
    def __init__(self, log: TurnLog, attachments: Attachments, limits: Limits) -> None:
        self._log = log
        self._attachments = attachments
        self._limits = limits

    async def earlier(self, request: Request, settings: Settings) -> Earlier:
        own_only, named = settings.history_scope == "member" and request.was_asked, settings.name_in_prompt
        past = await self._log.before(request, most=settings.history_limit + 1, own_only=own_only)
        bystanders = [
            message
            for message in request.recent
            if message.id not in past.withheld and (message.author_id == request.member.id or not own_only)
        ]
        entries = _merged(past.turns, bystanders)
        silence = after_last_silence([*(entry.id for entry in entries), request.id], settings.idle_minutes)
        began = max(past.marker, silence)
        entries = [entry for entry in entries if entry.id >= began]
        start = window_start(
            [_size(entry, named) for entry in entries],
            next((turn.exchange.window_start for turn in reversed(past.turns) if turn.exchange), 0),
            most_messages=settings.history_limit,
            most_tokens=self._limits.history_tokens,
        )
        entries = [entry for entry in entries if entry.id >= start]
        turns = [entry for entry in entries if isinstance(entry, LoggedTurn) and entry.exchange]
        loaded = await self._attachments.recall(_newest_files(turns, self._limits.history_file_tokens))
        contents = {item.file.attachment_id: item.data for item in loaded if item.data is not None}
        return Earlier(
            messages=[message for entry in entries for message in _messages(entry, contents, named)],
            window_start=start,
            began=began,
            ids=frozenset(entry.id for entry in entries),
            last_turn_id=turns[-1].id if turns else None,
            attachment_ids=frozenset(contents),
            withheld=past.withheld,
            holds_private=any(isinstance(entry, LoggedTurn) and entry.is_private for entry in entries),
        )

    async def asked(self, question: Question, earlier: Earlier, settings: Settings) -> Asked:
        named = settings.name_in_prompt
        quoted = [message for message in question.quoted if message.id not in earlier.withheld]
        starter = question.starter
        if starter and (starter.id in earlier.withheld or starter in quoted):
            starter = None
        sources = [question.message, *reversed(quoted), *filter(None, [starter])]
        wanted = {
            file: owners_of(source.id, source.author_id, question.place)
            for source in sources
            for file in attachments_of([source])
            if file.id not in earlier.attachment_ids
        }
        loaded = await self._attachments.read(list(wanted.items()))
        lead = _quotation(quoted, earlier, named)
        if starter and starter.id not in earlier.ids:
            lead = [f"[The thread began with]\n{quote(said(starter, named=named))}", *lead]
        message = _with_files("\n".join([*lead, said(question.message, named=named)]), loaded)
        meant = {file.id for file in attachments_of([question.message, *quoted[-1:]])}
        return Asked(message, tuple(item.file for item in loaded if item.file.attachment_id in meant))


def attachments_of(messages: Iterable[Message]) -> list[Attachment]:
    return [
        file for message in messages for held in (message, *message.forwards) for file in held.attachments
    ]


def _merged(turns: Sequence[LoggedTurn], bystanders: Sequence[Message]) -> list[Entry]:
    answered = {turn.id for turn in turns if turn.exchange}
    entries: list[Entry] = [*(message for message in bystanders if message.id not in answered), *turns]
    return sorted(entries, key=lambda entry: entry.id)


def _size(entry: Entry, named: bool) -> Size:
    is_exchange = isinstance(entry, LoggedTurn) and entry.exchange is not None
    return Size(entry.id, 2 if is_exchange else 1, sum(map(message_tokens, _messages(entry, {}, named))))


def _newest_files(turns: Sequence[LoggedTurn], most_tokens: int) -> list[ReadFile]:
    """Files have a budget of their own, so that one long document does not push the conversation out."""
    kept = []
    for file in (file for turn in reversed(turns) if turn.exchange for file in turn.exchange.files):
        if file.tokens <= most_tokens:
            kept.append(file)
            most_tokens -= file.tokens
    return kept


def _messages(entry: Entry, contents: dict[int, bytes], named: bool) -> Iterator[ChatMessage]:
    if isinstance(entry, Message):
        yield UserMessage(text=said(entry, named=named))
        return
    if exchange := entry.exchange:
        loaded = [Loaded(file, contents.get(file.attachment_id)) for file in exchange.files]
        yield _with_files(said(exchange.question, named=named), loaded)
        yield from exchange.work
        yield AssistantMessage(text=exchange.answer)
    for note in entry.notes:
        yield UserMessage(text=f"[Note from a tool, not from a member]\n{note.text}")


def _with_files(text: str, loaded: Sequence[Loaded]) -> UserMessage:
    images, texts = [], [text]
    for item in loaded:
        if item.data is not None and item.file.media_type:
            images.append(Image(media_type=item.file.media_type, data=item.data))
        else:
            texts.append(file_text(item.file, None if item.data is None else item.data.decode()))
    return UserMessage(text="\n".join(texts), images=tuple(images))


def _quotation(chain: Sequence[Message], earlier: Earlier, named: bool) -> list[str]:
    """What the history holds already is left out or, if the question points right at it, cut short."""
    if not chain or (chain[-1].ours and chain[-1].reply_to and chain[-1].reply_to == earlier.last_turn_id):
        return []
    lines = []
    for message in chain:
        text = said(message, named=named or message.ours)
        if (message.reply_to if message.ours else message.id) not in earlier.ids:
            lines.append(quote(text))
        elif message is chain[-1]:
            lines.append(quote(text if len(text) <= _EXCERPT_LENGTH else f"{text[:_EXCERPT_LENGTH]}…"))
    return ["[In reply to]", *lines]
