"""An interaction: a person's command, button press or submitted modal, and the bot's responses to it."""

import asyncio
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from kibitz_sandbox import commands, posting
from kibitz_sandbox.commands import Choice, LeafCommand, Value
from kibitz_sandbox.drafts import Draft
from kibitz_sandbox.errors import DiscordError, ErrorCode, invalid
from kibitz_sandbox.messages import EPHEMERAL, LOADING, Attachment, File, InteractionMetadata, MessageType
from kibitz_sandbox.modals import Modal
from kibitz_sandbox.model import Channel, Message
from kibitz_sandbox.permissions import Permission
from kibitz_sandbox.users import User


class InteractionType(IntEnum):
    COMMAND = 2
    BUTTON = 3
    AUTOCOMPLETE = 4
    MODAL_SUBMIT = 5


class Callback(IntEnum):
    MESSAGE = 4
    DEFERRED_MESSAGE = 5
    DEFERRED_UPDATE = 6
    UPDATE = 7
    CHOICES = 8
    MODAL = 9


CALLBACKS = {
    InteractionType.COMMAND: {Callback.MESSAGE, Callback.DEFERRED_MESSAGE, Callback.MODAL},
    InteractionType.BUTTON: set(Callback) - {Callback.CHOICES},
    InteractionType.AUTOCOMPLETE: {Callback.CHOICES},
    InteractionType.MODAL_SUBMIT: set(Callback) - {Callback.CHOICES, Callback.MODAL},
}


@dataclass(eq=False)
class Interaction:
    type: InteractionType
    user: User
    channel: Channel
    leaf: LeafCommand | None = field(default=None, repr=False)
    values: Mapping[str, Value | Attachment] = field(default_factory=dict)
    focused: str | None = None
    target: Message | None = None
    custom_id: str | None = None
    acknowledgement: asyncio.Event = field(default_factory=asyncio.Event, repr=False)
    response: Message | None = None
    followups: list[Message] = field(default_factory=list)
    choices: list[Choice] | None = None
    modal: Modal | None = None
    time: float = field(default_factory=time.monotonic)
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    id: int = 0

    @property
    def acknowledged(self) -> bool:
        return self.acknowledgement.is_set()

    @property
    def answer(self) -> str | None:
        """The response's text, once there is more than a deferral."""
        return self.response.content if self.response and not self.response.loading else None

    @property
    def age(self) -> float:
        return time.monotonic() - self.time

    def respond(self, callback: Callback, draft: Draft, choices: list[Choice], modal: Modal | None) -> None:
        if self.acknowledged:
            raise DiscordError(ErrorCode.ALREADY_ACKNOWLEDGED)
        if self.age > self.channel.world.settings.interaction_deadline:
            raise DiscordError(ErrorCode.UNKNOWN_INTERACTION)
        updates = callback in (Callback.UPDATE, Callback.DEFERRED_UPDATE)
        if callback not in CALLBACKS[self.type] or (updates and self.target is None):
            raise invalid("type", "This type of response does not suit the interaction.")
        if callback is Callback.CHOICES:
            self.choices = choices
        elif callback is Callback.MODAL:
            self.modal = modal
        elif callback in (Callback.MESSAGE, Callback.DEFERRED_MESSAGE):
            self.response = self._post(draft, loading=callback is Callback.DEFERRED_MESSAGE)
        elif callback is Callback.UPDATE and self.target:
            self.response = posting.edit(self.target, self.channel.world.bot, draft)
        else:
            self.response = self.target
        self.acknowledgement.set()

    def follow_up(self, draft: Draft) -> Message:
        # Discord turns the first follow-up to a deferral into the response, as ephemeral as the deferral was.
        if self.response and self.response.loading and not self.response.deleted:
            return posting.edit(self.response, self.response.author, draft)
        self.followups.append(self._post(draft))
        return self.followups[-1]

    def _post(self, draft: Draft, *, loading: bool = False) -> Message:
        world = self.channel.world
        metadata = InteractionMetadata(self.id, self.type, self.user, self.leaf.path if self.leaf else None)
        message = Message(id=world.ids.next(), channel=self.channel, author=world.bot, interaction=metadata)
        message.flags = draft.flags or 0
        if self.leaf and not self.acknowledged:
            message.type = MessageType.CONTEXT_MENU_COMMAND if self.target else MessageType.SLASH_COMMAND
        if loading:
            message.flags = message.flags & EPHEMERAL | LOADING
        else:
            posting.fill(message, draft)
        return posting.publish(message)


def command(
    user: User, channel: Channel, path: str, values: Mapping[str, Value], focused: str | None = None
) -> Interaction:
    posting.require(channel, user, Permission.USE_APPLICATION_COMMANDS)
    leaf = commands.find(channel, commands.SLASH, path)
    commands.check(leaf, values, focused)
    kind = InteractionType.AUTOCOMPLETE if focused else InteractionType.COMMAND
    stored = {name: _store(channel, v) if isinstance(v, File) else v for name, v in values.items()}
    return _send(Interaction(kind, user, channel, leaf, stored, focused))


def message_command(user: User, message: Message, name: str) -> Interaction:
    posting.require(message.channel, user, Permission.USE_APPLICATION_COMMANDS)
    leaf = commands.find(message.channel, commands.MESSAGE_MENU, name)
    return _send(Interaction(InteractionType.COMMAND, user, message.channel, leaf, target=message))


def press(user: User, message: Message, name: str) -> Interaction:
    posting.require(message.channel, user, Permission.VIEW_CHANNEL)
    for button in message.buttons if message.shown_to(user) and not message.deleted else []:
        if name in (button.label, button.custom_id) and button.custom_id and not button.disabled:
            kind = InteractionType.BUTTON
            return _send(Interaction(kind, user, message.channel, target=message, custom_id=button.custom_id))
    raise invalid(name, "The message has no such button.")


def submit(opener: Interaction, typed: Mapping[str, str]) -> Interaction:
    """Submit the modal that an interaction opened. Only a button's modal comes with the message."""
    if opener.modal is None:
        raise invalid("modal", "The bot has opened no form.")
    posting.require(opener.channel, opener.user, Permission.VIEW_CHANNEL)
    submission = Interaction(
        InteractionType.MODAL_SUBMIT,
        opener.user,
        opener.channel,
        values=opener.modal.filled_in(typed),
        target=opener.target if opener.type is InteractionType.BUTTON else None,
        custom_id=opener.modal.custom_id,
    )
    return _send(submission)


def _store(channel: Channel, file: File) -> Attachment:
    attachment = Attachment(channel.world.ids.next(), channel.id, file)
    channel.world.attachments[attachment.id] = attachment
    return attachment


def _send(interaction: Interaction) -> Interaction:
    world = interaction.channel.world
    interaction.id = world.ids.next()
    world.emit("INTERACTION_CREATE", interaction)
    return interaction
