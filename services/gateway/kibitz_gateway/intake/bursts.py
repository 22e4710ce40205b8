"""Gathers the talk of ambient and monologue channels into bursts, and submits each when it ends."""

import asyncio
from dataclasses import dataclass, field

import discord
import structlog

from kibitz_contracts.chat import Member, Message
from kibitz_contracts.presence import Burst
from kibitz_gateway import translate
from kibitz_gateway.door import Door, Venue
from kibitz_gateway.intake.context import Context
from kibitz_runtime.queue import Cap, Queue

log = structlog.get_logger()

LONGEST = 20
"""In a channel that never falls silent, a burst ends after this many messages."""
_MOST_WAITING = 20


@dataclass
class _Talk:
    venue: Venue
    last_id: int
    speaker: Member
    bot_name: str
    ends_at: float
    overheard: list[Message] = field(default_factory=list)
    addressed: bool = False


class Bursts:
    """Nobody is owed an answer here, so a burst that a crash or a backlog loses is not made up for."""

    def __init__(self, bot_id: int, door: Door, context: Context, queue: Queue, seconds: float) -> None:
        self._bot_id = bot_id
        self._door = door
        self._context = context
        self._queue = queue
        self._seconds = seconds
        self._talks: dict[int, _Talk] = {}

    async def note(self, source: discord.Message, venue: Venue, *, addressed: bool) -> None:
        # A catch-up's messages come without members, and are too old to join in on.
        if not (venue.server.is_present_at(venue.place) and isinstance(source.author, discord.Member)):
            return
        speaker, refusal = await self._door.check(source.author, venue)
        if refusal or not translate.can_post(venue.channel):
            return
        now, before = asyncio.get_running_loop().time(), self._talks.get(venue.place.channel_id)
        talk = _Talk(venue, source.id, speaker, source.author.guild.me.display_name, now + self._seconds)
        talk.addressed = addressed or bool(before and before.addressed)
        talk.overheard = before.overheard if before else []
        if not addressed and len(talk.overheard) < 2 * LONGEST:
            talk.overheard.append(translate.message(source, self._bot_id))
        if len(talk.overheard) >= LONGEST:
            talk.ends_at = now
        self._talks[venue.place.channel_id] = talk

    async def keep_submitting(self) -> None:
        while True:
            await asyncio.sleep(self._seconds / 4)
            now = asyncio.get_running_loop().time()
            for channel_id in [key for key, talk in self._talks.items() if talk.ends_at <= now]:
                try:
                    await self._submit(self._talks.pop(channel_id))
                except Exception:
                    log.exception("A burst of talk was dropped", channel=channel_id)

    async def _submit(self, talk: _Talk) -> None:
        place = talk.venue.place
        burst = Burst(
            id=talk.last_id,
            member=talk.speaker,
            place=place,
            bot_name=talk.bot_name,
            recent=await self._context.recent(talk.venue, before=talk.last_id + 1),
            overheard=tuple(talk.overheard),
            addressed=talk.addressed,
        )
        tag = f"scope:{place.channel_id}"
        await self._queue.submit(
            burst,
            job_id=f"burst-{burst.id}",
            lane=str(place.channel_id),
            group=str(place.guild_id),
            tags=[tag],
            caps=[Cap("backlog", tag, _MOST_WAITING)],
        )
