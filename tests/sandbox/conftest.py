"""A sandbox with one server, and real discord.py clients logged in to it."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import discord as dpy
import pytest
import yarl

from kibitz_sandbox.sandbox import Sandbox


class Bot(dpy.AutoShardedClient):
    def __init__(self, *, message_content=True, **options):
        intents = dpy.Intents(guilds=True, messages=True, message_content=message_content)
        super().__init__(intents=intents, guild_ready_timeout=0.02, **options)
        self.tree = dpy.app_commands.CommandTree(self)

    async def before_identify_hook(self, shard_id, *, initial=False):
        """The sandbox needs no pause between shards."""

    def next(self, event, check=None):
        """Listen from now on; await the result later."""
        return asyncio.ensure_future(self.wait_for(event, check=check, timeout=5))

    def at(self, channel):
        return self.get_channel(channel.id) or self.get_partial_messageable(channel.id)


@pytest.fixture
async def discord(monkeypatch):
    async with Sandbox(rate_limits=None) as sandbox:
        monkeypatch.setattr(dpy.http.Route, "BASE", sandbox.api_url)
        monkeypatch.setattr(dpy.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(sandbox.gateway.url))
        monkeypatch.setattr(dpy.Asset, "BASE", sandbox.url)
        yield sandbox


@pytest.fixture
def guild(discord):
    return discord.add_guild("Test")


@pytest.fixture
def channel(guild):
    return guild.add_channel("general")


@pytest.fixture
def ann(guild):
    return guild.add_member("Ann")


@pytest.fixture
async def log_in(discord):
    @asynccontextmanager
    async def running(bot):
        async with bot:
            await bot.login(discord.token)
            connection = asyncio.create_task(bot.connect())
            ready = asyncio.create_task(bot.wait_until_ready())
            await asyncio.wait([connection, ready], return_when=asyncio.FIRST_COMPLETED)
            ready.cancel()
            if connection.done():
                connection.result()
            yield bot
        await connection

    async with AsyncExitStack() as stack:
        yield lambda **options: stack.enter_async_context(running(Bot(**options)))


@pytest.fixture
async def bot(log_in, channel, ann):
    return await log_in()
