"""How much a model may write, how long it and the moderation check may take, and what all may spend."""

import asyncio
import re

import pytest
from aiohttp import web

from checks.limits.cases import cases
from kibitz_agent.features.safety.moderation_check import DOWN
from tests.support.club import Club
from tests.support.model_server import Finish
from tests.support.moderation_server import moderation_server


@pytest.fixture(scope="module")
async def moderation():
    async with moderation_server() as server:
        yield server


@pytest.fixture(scope="module")
def settings(moderation):
    """The moderation check's time is lowered from 10 s, and servers get a budget."""
    return {
        "moderation": {"base_url": moderation.url, "check": "questions", "seconds": 2},
        "models": {"fast": ["test:quick"], "deep": ["test:o3"]},
        "budgets": {"server": {"daily_tokens": 400_000}},
    }


@cases(("command", "tokens"), {"a plain model": ("chat", 4096), "a reasoning model": ("deep", 25_000)})
async def test_output_of_4096_or_25000_tokens(club, within, command, tokens):
    club.model.answer("So far.", Finish("length", output_tokens=tokens))
    with within():
        await club.run(club.ann, command, message="Go on.")
    (request,) = club.model.requests
    assert request.get("max_completion_tokens", request.get("max_tokens")) == tokens
    assert "So far." in club.posts[0].content and "length limit" in club.posts[0].content, club.posts[
        0
    ].content


@cases(("seconds", "said"), {"1 s": (1, "Done."), "3 s": (3, DOWN), "20 s": (20, DOWN)})
async def test_moderation_check_of_2_seconds(club, within, moderation, monkeypatch, seconds, said):
    async def slowly():
        await asyncio.sleep(seconds)
        return web.json_response({"results": [{"flagged": False, "categories": {}}]})

    monkeypatch.setattr(moderation, "fault", slowly)
    with within():
        assert said in (await club.ask("Hello.")).content


@pytest.mark.parametrize("count", [7, 9, 18])
async def test_history_of_16000_tokens(club, within, count):
    """A turn has about 2,000."""
    club.model.script = lambda body: "word " * 1600
    for number in range(count):
        await club.ask(f"Move {number}.")
    with within():
        await club.ask("Well?")
    seen = [int(each) for each in re.findall(r"Move (\d+)\.", club.prompt)]
    assert seen == [*range(count - len(seen), count)]
    assert len(seen) == count if count < 8 else 5 <= len(seen) < count


async def is_answered(club, within):
    with within():
        club.mention("Again.", by=club.ben)
        await club.discord.until(lambda: len(club.posts) == 2, timeout=30)
        await club.stack.idle()
    assert club.posts[-1].content == "Done." or "daily budget" in club.posts[-1].content
    return club.posts[-1].content == "Done."


@pytest.mark.parametrize("spent", [390_000, 400_000, 4_000_000])
async def test_400000_tokens_a_day_for_a_server(club, within, spent):
    club.model.answer("Dear.", Finish(input_tokens=spent, output_tokens=1))
    await club.ask("Hello.")
    assert await is_answered(club, within) == (spent < 400_000)
    assert (await Club(club.stack).ask("Hello.")).content == "Done."
