"""How long Kibitz waits for what is down, and how soon it reads again what may have changed."""

import asyncio
import time
from contextlib import contextmanager

import psutil
import pytest

from checks.limits.cases import cases
from checks.limits.test_knowledge import INDEXING, add
from checks.limits.test_lists import club
from kibitz_sandbox.permissions import Permission
from tests.e2e.test_database import has_left_redis
from tests.support.helpdesk import FEE, KNOWN, pings, posted
from tests.support.processes import eventually
from tests.support.site import Site, html

__all__ = ["club"]

SERVICES = ("console",)
SECONDS = 4
LOWERED = {
    "console": {"recheck_seconds": SECONDS},
    "helpdesk": {"outage_seconds": 2 * SECONDS},
    "knowledge": {"refresh_hours": SECONDS / 3600},
    "limits": {"recent_hours": SECONDS / 3600},
}


@contextmanager
def store_hanging(club, seconds):
    children = psutil.Process(club.stack.agent.popen.pid).children()
    (store,) = (child for child in children if "kibitz_agent.search.shards" in child.cmdline())
    store.suspend()
    resuming = asyncio.get_running_loop().call_later(seconds, store.resume)
    try:
        yield
    finally:
        resuming.cancel()
        store.resume()


async def seconds_until(awaitable):
    began = time.monotonic()
    await awaitable
    return time.monotonic() - began


@cases(("seconds", "finds"), {"4 s": (4, True), "6 s": (6, False), "a day": (86_400, False)})
async def test_search_of_5_seconds(club, within, seconds, finds):
    with within(), store_hanging(club, seconds):
        assert (FEE in await club.prompt_for(KNOWN[1])) == finds


@cases(("seconds", "outcome"), {"6 s": (6, "42 euros"), "a day": (86_400, "cannot search")})
async def test_post_waits_8_seconds_for_a_search_that_is_down(club, within, seconds, outcome):
    with within(), store_hanging(club, seconds):
        thread = await club.post(*KNOWN)
    assert outcome in posted(thread)[0].content and not pings(thread)


async def test_visitor_keeps_a_lost_level_for_4_seconds(club, within):
    admin = club.guild.add_member("Fay", permissions=Permission.MANAGE_GUILD)
    visitor = await club.sign_in(admin)
    club.guild.add_member(admin)  # with no roles

    async def is_refused():
        await asyncio.sleep(0.2)  # each look is a page
        return (await visitor.get("/access")).status_code == 403

    with within():
        assert 1 < await seconds_until(eventually(is_refused)) < SECONDS + 1


async def test_turn_stays_in_redis_for_4_seconds(club, within):
    with within():
        await club.ask("Remember the zugzwang.")
        assert SECONDS - 1 < await seconds_until(has_left_redis(club.stack, "zugzwang")) < 2 * SECONDS
        await club.ask("And now?")
    assert "zugzwang" in club.prompt


@pytest.mark.parametrize("whole_site", [False, True])
async def test_site_is_read_again_after_4_seconds(club, within, whole_site):
    async with Site({"/": html("Home", "Welcome")}) as site:
        with within(**INDEXING):
            began = time.monotonic()
            await add(club, url=site.url, whole_site=whole_site)
            await eventually(lambda: site.paths.count("/") == 3)
            assert 2 * SECONDS < time.monotonic() - began < 5 * SECONDS
