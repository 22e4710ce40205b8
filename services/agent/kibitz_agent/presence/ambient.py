"""Scores a burst of talk, and joins in if that is welcome."""

import time
from importlib.resources import files

import structlog

from kibitz import AssistantMessage, Model, Notice, UserMessage
from kibitz_agent.history.conversation import Conversation
from kibitz_agent.presence.decisions import manner_of
from kibitz_agent.presence.tally import OUTCOMES, Tally
from kibitz_agent.providers import Caller, Providers
from kibitz_contracts.chat import Level, Member
from kibitz_contracts.jobs import Question
from kibitz_contracts.memory import NOBODY
from kibitz_contracts.presence import Burst
from kibitz_contracts.settings import Settings
from kibitz_contracts.snowflakes import time_of
from kibitz_runtime.turns import Turns
from kibitz_runtime.writes import Writes

log = structlog.get_logger()

SCORE_PROMPT = (files(__package__) / "score.md").read_text("utf-8").strip()
STALE_SECONDS = 90
"""After this, the talk has moved on."""
_SCORED = {"history_limit": 12, "history_scope": "channel", "name_in_prompt": True}
_LINE_LENGTH = 500


class Ambient:
    def __init__(self, providers: Providers, conversation: Conversation, turns: Turns, tally: Tally) -> None:
        self._providers = providers
        self._conversation = conversation
        self._turns = turns
        self._tally = tally

    async def consider(self, burst: Burst, settings: Settings) -> Writes:
        """To join in is to submit an ordinary turn, about the burst's last message."""
        channel_id = burst.place.channel_id
        is_stale = time.time() - time_of(burst.id) > STALE_SECONDS
        if burst.addressed or is_stale or await self._tally.has_just_joined(channel_id):
            return []
        talk = await self._transcript(burst, settings)
        if not (talk and await self._tally.take("scores", burst.place.guild_id)):
            return []
        manner = manner_of(await self._score(talk, burst, settings))
        OUTCOMES.labels(manner or "silent").inc()
        if manner is None:
            return []
        question = Question(
            id=burst.id,
            member=burst.member.model_copy(update={"level": Level.MEMBER}),  # a mod's tools wait to be asked
            place=burst.place,
            bot_name=burst.bot_name,
            message=burst.overheard[-1],
            recent=tuple(message for message in burst.recent if message.id < burst.id),
            joining=manner,
        )
        await self._turns.submit(question, per_minute=settings.turns_per_minute)
        return self._tally.joining(channel_id)

    async def _transcript(self, burst: Burst, settings: Settings) -> str:
        """Empty if the last message is one that must not be used: deleted, or of a member who opted out."""
        messages = {message.id: message for message in (*burst.overheard, *burst.recent)}
        onlooker = {"id": burst.id + 1, "member": Member(id=NOBODY, name=""), "recent": (*messages.values(),)}
        earlier = await self._conversation.earlier(
            burst.model_copy(update=onlooker), settings.model_copy(update=_SCORED)
        )
        lines = [
            f"{burst.bot_name}: {message.text}" if isinstance(message, AssistantMessage) else message.text
            for message in earlier.messages
            if isinstance(message, UserMessage | AssistantMessage) and message.text
        ]
        return "\n".join(line[:_LINE_LENGTH] for line in lines) if burst.id in earlier.ids else ""

    async def _score(self, talk: str, burst: Burst, settings: Settings) -> str:
        caller = Caller(burst.place.guild_id, None, f"burst-{burst.id}", settings.provider)
        try:
            model = Model(self._providers.pool("utility", caller))
            return await model.ask(talk, system=SCORE_PROMPT.format(name=burst.bot_name))
        except Notice as notice:
            log.info("A burst could not be scored", cause=str(notice))
            return ""
