"""The jobs that the gateway submits to the agent."""

from typing import Literal

from pydantic import Field

from kibitz_contracts.base import Contract, Document
from kibitz_contracts.chat import Attachment, Member, Message, Place
from kibitz_contracts.commands import Choice
from kibitz_contracts.memory import NOBODY

OptionValue = str | int | float | bool | Attachment
PIECE_PAUSE_SECONDS = 8
"""The longest pause between two messages of one question, or before a webhook's repost of it."""
MOST_PIECES = 10
"""How many messages can make up one question."""


class Interaction(Contract):
    """A deferred slash command or button, whose response is still to be written."""

    application_id: int
    token: str = Field(repr=False)
    ephemeral: bool = False
    updates_message: bool = False
    """Its response is the pressed message, so an answer is sent as a follow-up."""


class Retry(Contract):
    """A press of "Try again". The earlier answer stays until the new one is complete."""

    id: int
    interaction: Interaction


class Request(Document):
    """Something that a member asked for. Its id is that of the Discord message or interaction."""

    id: int
    member: Member
    place: Place
    interaction: Interaction | None = None
    bot_name: str = "Kibitz"
    recent: tuple[Message, ...] = ()
    """What others said in the channel just before, oldest first."""
    quoted: tuple[Message, ...] = ()
    """The messages that it replies to or is about, oldest first."""
    starter: Message | None = None
    """The message that opened this thread or forum post."""
    preceding: tuple[Message, ...] = ()
    """The member's messages of the last seconds, which one answer covers together with this one."""
    linked: tuple[Message, ...] = ()
    """The messages behind its links. The agent looks them up."""
    repost_of: int | None = None
    """The member's own message, if this is a webhook's copy that takes its place."""
    channel_topic: str = ""
    replayed_at: float | None = None
    """When it was asked again, by an edit, "Try again" or the operator. Its age counts from then."""
    retry: Retry | None = None
    """Set if the question has an answer already."""
    roles: dict[int, str] = {}
    """The server's roles and their names. Only admins' commands and their autocomplete carry them."""

    @property
    def was_asked(self) -> bool:
        """False when the bot joins in unasked. The member then pays nothing, and sees no error message."""
        return not (isinstance(self, Question) and self.joining)

    @property
    def reader_id(self) -> int:
        """The member whose private turns and memories the prompt may include; `NOBODY` if unasked."""
        return self.member.id if self.was_asked else NOBODY


class Question(Request):
    kind: Literal["question"] = "question"
    message: Message
    call_id: int | None = None
    """Set if the question was spoken in a voice call. Its id then belongs to no Discord message."""
    opened_thread: bool = False
    """`place` is a thread that was opened for it or its case. The question is in the parent channel."""
    wants_deep_model: bool = False
    is_shown_with_answer: bool = False
    """It was typed into a command, so the channel sees it only if the answer begins with it."""
    joining: Literal["briefly", "eagerly"] | None = None
    """Set when nobody asked, and the bot joins a conversation whose last message is this one."""
    case_id: int | None = None
    """Set for the post that opens a help-desk case, and for its poster's follow-ups."""
    mentions_bot: bool = True
    """Whether it is answered even if the bot has left its case. It is always true outside a case, also
    without a mention. In a case, it needs a mention, a reply to the bot or the prefix."""

    @property
    def pieces(self) -> tuple[Message, ...]:
        """The messages in which it was typed, in order."""
        return (*self.preceding, self.message)


class CommandRequest(Request):
    """A slash command, a message menu entry or a button. For the last two, `quoted` holds the message."""

    kind: Literal["command"] = "command"
    name: str
    options: dict[str, OptionValue] = {}
    names: dict[int, str] = {}
    """The users, roles and channels that the options mention."""
    ancestors: dict[int, tuple[int, ...]] = {}
    """For each channel that an option names, what `Place.ancestor_ids` would be."""


class Autocomplete(Request):
    """Answered with `Suggestions`."""

    kind: Literal["autocomplete"] = "autocomplete"
    name: str
    options: dict[str, OptionValue] = {}
    focused: str


class Suggestions(Document):
    kind: Literal["suggestions"] = "suggestions"
    choices: tuple[Choice, ...] = ()


class Edited(Document):
    """A message was edited. It comes without its text if it cannot have been a question."""

    kind: Literal["edited"] = "edited"
    place: Place
    message: Message


class Deleted(Document):
    kind: Literal["deleted"] = "deleted"
    channel_id: int
    message_ids: tuple[int, ...]


class NotShown(Document):
    """Discord refused an answer, or a part of it, so it must be removed from the history."""

    kind: Literal["not-shown"] = "not-shown"
    channel_id: int
    turn_id: int


class StopAll(Document):
    """The operator has paused the bot, so every running or waiting turn must stop."""

    kind: Literal["stop-all"] = "stop-all"
