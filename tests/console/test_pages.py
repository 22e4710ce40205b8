"""Each page's job, in Chromium. axe checks every page, in both colour schemes and at a phone's width."""

import asyncio
import csv
import re

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from kibitz_contracts.jobs import StopAll
from kibitz_runtime.queue import Queue, Worker
from kibitz_runtime.tasks import until_exit
from kibitz_storage.dead_letters import of_all_queues
from tests.sandbox.browser import open_browser
from tests.support.helpdesk import FEE, HANDBOOK, KNOWN, UNKNOWN
from tests.support.model_server import Call, Error
from tests.support.processes import eventually
from tests.support.site import Site, html

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
async def browser():
    async with open_browser() as browser:
        yield browser


@pytest.fixture
async def visit(browser):
    """Signs in. No page may ask another host for anything, break its own policy, or throw."""
    context, faults = await browser.new_context(), []

    async def sign_in(club, member, section=None):
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on(
            "request", lambda each: each.url.startswith(club.stack.console_url) or faults.append(each.url)
        )
        await page.goto(await club.link_for(member))
        await press(page, "Continue")
        if section:
            await follow(page, section)
        return page

    yield sign_in
    await context.close()
    assert faults == []


async def press(within, name):
    button = within.get_by_role("button", name=name, exact=True)
    async with button.page.expect_navigation(timeout=90_000):
        await button.click(timeout=90_000)


async def follow(page, name):
    async with page.expect_navigation():
        await page.get_by_role("link", name=name, exact=True).first.click()


async def shows(page, *texts):
    for text in texts:
        await expect(page.get_by_role("main")).to_contain_text(text)


async def check(page):
    for scheme, width in (("dark", 360), ("light", 1280)):
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size({"width": width, "height": 800})
        found = await Axe().run(page)
        assert not found.violations_count, found.generate_report()
        assert await page.evaluate("document.documentElement.scrollWidth") <= width


async def test_the_overview_leads_a_new_server_on_and_then_counts(club, visit):
    page = await visit(club, club.ada)
    await shows(page, "4 steps left", "No questions in these days")
    await follow(page, "Write a persona")
    await page.get_by_label("Persona").fill("You are a chess coach.")
    await press(page, "Save changes")
    await club.question("Hello")
    club.discord.press(club.ann, club.general.bot_messages[-1], "👍")

    async def has_vote_and_usage():
        await follow(page, "Overview")
        content = await page.content()
        return "of 1 vote" in content and "Tokens by day" in content

    await eventually(has_vote_and_usage)
    await shows(
        page, "3 steps left", "Questions1", "Voted helpful100%", "of 1M", re.compile(r"First words[\d.]+ m?s")
    )
    await expect(page.get_by_role("img", name="Tokens by day")).to_be_visible()
    await check(page)


async def test_a_site_is_added_watched_browsed_refreshed_and_removed(club, visit):
    gate, page = asyncio.Event(), await visit(club, club.ada, "Knowledge")
    await page.get_by_label("Address", exact=True).fill("not an address")
    await press(page, "Add the site")
    await expect(page.get_by_label("Address", exact=True)).to_have_value("not an address")
    await expect(page.get_by_label("Address", exact=True)).to_have_accessible_description(
        re.compile("must begin")
    )
    await check(page)

    async def slow(request):
        await gate.wait()
        return html("Fees", FEE)

    async with Site({"/": html("Home", "Welcome", ["/fees", "/lost"]), "/fees": slow, "/lost": 403}) as site:
        await page.get_by_label("Address", exact=True).fill(site.url)
        await press(page, "Add the site")
        await expect(page.get_by_role("progressbar")).to_be_visible()
        gate.set()
        await shows(page, "Ready", "1 skipped", "/lost")
        await check(page)
        await page.get_by_role("searchbox").fill("FEE")
        await press(page, "Find")
        await expect(page.get_by_role("row")).to_have_count(2)
        site.pages["/fees"] = html("Fees", "It is free now.")
        await press(page, "Refresh")
        await shows(page, "Ready", "1 changed")
    await follow(page, "Fees")
    await shows(page, "1 section", "It is free now.")
    await check(page)
    await page.go_back()
    await page.get_by_text("Remove", exact=True).click()
    await press(page, "Yes, remove")
    await shows(page, "Removed the site", "No sources yet")


async def test_files_are_added_and_a_question_is_tried_without_a_post(club, visit):
    page = await visit(club, club.ada, "Knowledge")
    files = {HANDBOOK.name: HANDBOOK.data, "empty.txt": b" "}
    await page.get_by_label("Drop files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    await press(page, "Add the files")
    await shows(page, "Added handbook.md", "empty.txt", "Ready")
    await club.settled()

    await follow(page, "Try a question")
    club.model.answer(f"It is 42 euros {MARKUP} [1].")
    await page.get_by_label("Question").fill(KNOWN[1])
    await press(page, "Ask")
    await shows(page, f"It is 42 euros {MARKUP} [1]", FEE, "Given to the model", re.compile(r"[01]\.\d\d"))
    assert FEE in club.prompt
    assert not [message for message in club.general.bot_messages if not message.ephemeral]
    await check(page)


async def test_an_answer_to_a_gap_closes_it_and_enters_the_knowledge(club, visit):
    await club.open()
    await club.post(*UNKNOWN)
    page = await visit(club, club.ada, "Help desk")
    await shows(page, UNKNOWN[0], "Ann in #help", "Waiting for a helper")
    await check(page)
    await follow(page, "Gaps")
    await page.get_by_text("Write an answer").click()
    await page.get_by_label("Answer").fill("Chlorophyll reflects green light.")
    await check(page)
    await press(page, "Add to the knowledge")
    await shows(page, "No gaps")
    await club.saved()
    await follow(page, "Answers")
    await expect(page.get_by_role("row").filter(has_text=UNKNOWN[1])).to_contain_text(["Handed over"])
    await club.settled()
    assert "Chlorophyll" in await club.prompt_for(UNKNOWN[1])


async def test_an_answer_shows_what_went_into_it_and_a_question_why_it_got_none(club, visit):
    await club.learn(HANDBOOK)
    await club.tell("My cousin pays his membership in gold coins.", by=club.ben, where=club.lounge)
    club.model.answer(Call("search_knowledge", {"query": "annual fee"}))
    club.model.answer("It is 42 euros [1].")
    await club.tell(f"={MARKUP} How much does membership cost, in gold coins?")
    club.model.script = lambda body: Error(400)
    await club.tell("Will this fail?", where=club.lounge)
    await club.run(club.mo, "pause")
    await club.refusal_of(club.mention("Are you paused?"))
    await club.saved()

    page = await visit(club, club.mo, "Answers")
    await expect(page.get_by_role("row")).to_have_count(5)
    await check(page)
    await page.get_by_label("Channel").select_option(label="#general")
    await page.get_by_label("Outcome").select_option("answered")
    await press(page, "Filter")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export as CSV").click()
    (row,) = csv.DictReader((await (await download.value).path()).read_text("utf-8-sig").splitlines())
    assert row["Question"].startswith(f"'={MARKUP}") and int(row["Tokens"]) > 0
    await page.get_by_role("link", name=MARKUP).click()
    await shows(page, MARKUP, "It is 42 euros", FEE, "My cousin pays", "search_knowledge", "Delivery")
    await check(page)

    for outcome, why in {"failed": "The model test", "paused": "The bot was paused"}.items():
        await page.goto(f"{club.stack.console_url}/answers?outcome={outcome}")
        await follow(page, "The text is not kept")
        await shows(page, f"No answer: {outcome}", why, "Ann")


async def test_settings_show_where_they_come_from_and_a_refused_one_stays_as_typed(club, visit):
    category = club.guild.add_category("Lessons")
    channel = club.guild.add_channel("openings", category=category)
    await club.configure(prefix="!", blocked_words="blunder", persona="\nTwo\nlines")
    await club.run(club.ada, "config set", key="theme", value="light", channel=category)
    page = await visit(club, club.ada, "Settings")
    await page.get_by_label("Settings of").select_option(label="#openings")
    await press(page, "Show")
    await shows(page, "Prefix From the whole server", "Theme From Lessons", "Streaming Default")

    await page.get_by_label("History limit").fill("many")
    await page.get_by_label("Blocked words").fill("patzer,\nfish")
    async with page.expect_navigation():
        await page.get_by_label("History limit").press("Enter")
    refused = page.get_by_label("History limit")
    await expect(refused).to_have_value("many")
    await expect(refused).to_be_focused()
    await expect(refused).to_have_accessible_description(re.compile("whole number from 0 to 100"))
    await shows(page, "Blocked words Set here", "Inherited as well: blunder", "Persona From the whole server")
    await check(page)
    assert "patzer, fish" in await club.run(club.ada, "config show", key="blocked_words", channel=channel)
    await refused.fill("40")
    await press(page, "Reset Blocked words")
    await shows(page, "Blocked words From the whole server", "History limit Default")


async def test_access_rules_hold_in_discord_and_enter_the_audit_list(club, visit):
    page = await visit(club, club.ada, "Access")
    await page.get_by_label("#lounge").select_option("off")
    await press(page, "Save changes")
    await page.get_by_label("Role", exact=True).select_option(label="@Helpers")
    await press(page.locator("section", has_text="Roles").first, "Block")
    await page.get_by_label("Member's id").fill(f"<@{club.ben.id}>")
    await press(page.locator("section", has_text="Member's id"), "Block")
    await shows(page, "#lounge Set here", "@Helpers Blocked", "Ben Blocked")
    await check(page)
    asked = [
        club.mention("Hi", where=club.lounge),
        club.mention("Hi", by=club.hal),
        club.mention("Hi", by=club.ben),
    ]
    assert [await club.refusal_of(each) for each in asked] == ["channel_off", "blocked", "blocked"]
    await press(page.get_by_role("listitem").filter(has_text="Ben"), "Remove the rule")

    await club.configure(blocked_words="blunder")
    club.model.answer("A blunder.")
    await club.question("Say it", by=club.ben)
    await follow(page, "Moderation")
    await expect(page.get_by_role("row").filter(has_text="#general")).to_contain_text(["Ben"])
    await check(page)
    await follow(page, "Audit list")
    await shows(page, "In #lounge I now answer: never", "Ada")
    await check(page)


async def test_the_owner_sees_the_deployment_pauses_it_and_replays_a_dead_letter(club, visit):
    page, broker = await visit(club, club.discord.owner, "Operator"), club.stack.broker
    await shows(page, "quick", "Gateway", "turns")
    await check(page)
    await page.get_by_text("Pause everywhere", exact=True).click()
    await press(page, "Yes, pause everywhere")
    assert await club.refusal_of(club.mention("Hello?")) == "paused"
    await press(page, "Resume everywhere")
    await club.question("Hello!")
    await follow(page, "Servers")
    await expect(page.get_by_role("row").filter(has_text="This one").get_by_role("cell").nth(1)).to_have_text(
        "2"
    )
    await check(page)

    runs, queue = [], Queue(broker, "chores")

    async def fail_once(payload, job):
        runs.append(payload)
        assert len(runs) > 1

    worker = Worker(queue, slots=1, timeout=10, tries=1)
    worker.on(StopAll, fail_once)
    async with until_exit(lambda stopping: worker.work(stopping, drain_seconds=0)):
        await queue.submit(StopAll())
        await eventually(lambda: of_all_queues(broker))
        await follow(page, "Dead letters")
        await check(page)
        await press(page, "Replay")
        await shows(page, "Replayed", "No dead letters")
        await eventually(lambda: len(runs) == 2)


async def test_the_keyboard_skips_the_menu_and_signs_out(club, visit):
    page = await visit(club, club.mo)
    await expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(
        ["Overview", "Help desk", "Answers", "Moderation"]
    )
    for key in ("Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("main")).to_be_focused()
    for key in ("Shift+Tab", "Enter"):
        await page.keyboard.press(key)
    await shows(page, "Sign in from Discord")
    await check(page)
    await page.goto(await club.link_for(club.mo))
    await check(page)
