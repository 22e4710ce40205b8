"""All of Kibitz with a voice server, and a club with a voice channel."""

import asyncio
from contextlib import asynccontextmanager

from kibitz_storage.calls import Calls
from tests.speech.sounds import steady_models
from tests.support.club import Club
from tests.support.processes import eventually
from tests.support.stack import open_stack
from tests.support.voice.server import VoiceServer


@asynccontextmanager
async def open_voice_stack(folder, *, speech=None, old_source=None, **defaults):
    config = {"defaults": {"turns_per_minute": 1000} | defaults, "speech": speech or {}}
    async with (
        open_stack(folder, config=config, old_source=old_source) as stack,
        VoiceServer(stack.discord, folder) as stack.voice,
    ):
        stack.gateway = stack.service("gateway", **stack.voice.environment)
        stack.speech = stack.service("speech", **steady_models(folder))
        await asyncio.gather(stack.gateway.start(), stack.speech.start(), stack.start("agent"))
        await stack.discord.until(lambda: stack.discord.commands, timeout=30)
        yield stack


class Lounge(Club):
    """The bot's nickname is Computer, which an ear never fails to spell."""

    def __init__(self, stack):
        super().__init__(stack)
        self.guild.add_member(self.discord.bot, roles=[self.guild.bot_role], nick="Computer")
        self.voice, self.channel = stack.voice, self.guild.add_voice_channel("Lounge")
        self.voice.serve(self.channel)
        self.model.requests.clear()

    @property
    def has_bot(self):
        return self.discord.bot in self.guild.voice

    async def start(self, user):
        person = await self.voice.enter(user)
        assert await self.run(user, "voice join") == f"I am listening in {self.channel.mention}."
        await self.voice.ready()
        return person

    async def enter(self, user):
        """In mid-call. It returns once the gateway has looked the member up."""
        person = await self.voice.enter(user)
        await self.discord.until(lambda: self.discord.requests(f"GET */members/{user.id}"))
        return person

    async def counted(self, outcome, count=1):
        async def reached():
            return await self.stack.speech.metric("kibitz_voice_utterances_total", outcome=outcome) >= count

        await eventually(reached, timeout=60)

    async def finished(self):
        """Until no turn runs, no line waits, and the last packet has been played."""

        async def all_is_said():
            call = await Calls(self.stack.broker).of(self.guild.id)
            return not await self.stack.broker.run("XLEN", f"kibitz:call:{call.id}:lines")

        await self.stack.idle()
        await eventually(all_is_said)
        await eventually(lambda: not self.voice.bot_is_speaking)
