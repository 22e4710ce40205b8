"""The browser page, in Chromium, with a small discord.py bot on the other side."""

import io
from typing import Literal

import discord as dpy
import pytest
from discord import app_commands
from PIL import Image
from playwright.async_api import expect

from kibitz_sandbox.demo import furnish
from kibitz_sandbox.messages import File
from kibitz_speech.files.containers import decode
from tests.sandbox.browser import open_browser
from tests.speech.sounds import as_file, tone


@pytest.fixture(scope="module")
async def browser():
    async with open_browser() as browser:
        yield browser


@pytest.fixture
def general(discord):
    furnish(discord)
    return next(channel for channel in discord.world.channels.values() if channel.name == "general")


@pytest.fixture
async def bot(general, log_in):
    bot = await log_in()
    config = app_commands.Group(
        name="config", description="Settings", default_permissions=dpy.Permissions(32)
    )

    @config.command(name="set", description="Change a setting")
    async def set_(
        interaction,
        key: str,
        scope: Literal["server", "channel"],
        where: dpy.TextChannel,
        role: dpy.Role,
        who: dpy.Member,
        limit: int = 0,
        on: bool = True,
    ):
        summary = f"{key} {scope} {where} {role} {who.display_name} {limit} {on}"
        await interaction.response.send_message(summary, ephemeral=True)

    @set_.autocomplete("key")
    async def keys(interaction, typed: str):
        return [
            app_commands.Choice(name=key.title(), value=key) for key in ("idle", "persona") if typed in key
        ]

    @bot.tree.command(description="Ask something")
    async def chat(interaction, text: str):
        await interaction.response.defer()

    @bot.tree.context_menu(name="Ask about this")
    async def ask(interaction, message: dpy.Message):
        await interaction.response.send_message(message.content.upper())

    bot.tree.add_command(config)
    await bot.tree.sync()
    return bot


@pytest.fixture
async def page(browser, discord, bot):
    """Also fails a test whose page throws, breaks its security policy or asks another host for anything."""
    page, faults = await browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(discord.url) or faults.append(request.url))
    await page.goto(discord.url)
    await expect(page.get_by_role("status")).to_have_text("Kibitz is online")
    yield page
    await page.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def send(page, text):
    await page.locator("#text").fill(text)
    await page.keyboard.press("Enter")


async def become(page, label):
    async with page.expect_response("**/messages"):
        await page.get_by_label("Chatting as").select_option(label=label)


async def choose(page, text, action):
    await page.locator(".content", has_text=text).click(button="right")
    await page.get_by_role("menuitem", name=action).click()


async def test_a_newcomer_is_shown_how_to_mention_and_sees_the_answer_stream(page, bot):
    await send(page, "hello")
    await expect(page.get_by_role("alert")).to_contain_text("mention @Kibitz")
    heard = bot.next("message", lambda message: message.mentions)
    await page.keyboard.type("@ki\nwhy `@Ada`?\n")
    question = await heard
    assert question.content == f"{bot.user.mention} why `@Ada`?"

    await question.channel.typing()
    await expect(page.locator("#typing")).to_have_text("Kibitz is typing…")
    stop = dpy.ui.View().add_item(dpy.ui.Button(label="Stop", custom_id="stop"))
    answer = await question.reply("Be", view=stop)
    await expect(page.locator(".quote")).to_contain_text("Mia @Kibitz why")
    await expect(page.locator("#typing")).to_be_empty()

    pressed = bot.next("interaction")
    await button(page, "Stop").hover()
    await page.mouse.down()
    await answer.edit(content="**Because** <t:86400:D>")
    await expect(page.locator(".content strong")).to_have_text("Because")
    await page.mouse.up()
    await (await pressed).response.edit_message(view=None)
    await expect(button(page, "Stop")).to_have_count(0)
    await expect(page.locator(".content time")).to_contain_text("1970")


async def test_a_message_can_be_replied_to_edited_and_deleted(page, discord, general):
    first = discord.say(discord.bot, general, "first")
    await choose(page, "first", "Reply")
    await send(page, "second, @theo!")
    await choose(page, "second", "Edit")
    await expect(page.locator("#text")).to_have_value("second, @Theo!")
    await send(page, "third")
    await expect(page.locator(".content").last).to_have_text("third(edited)")
    assert general.messages[1].reference is first
    await choose(page, "third", "Delete")
    await expect(page.locator(".message")).to_have_count(1)


async def test_a_refused_message_comes_back_with_the_reason(page):
    await send(page, "x" * 4001)
    await expect(page.get_by_role("alert")).to_contain_text("4000 or fewer")
    await expect(page.locator("#text")).to_have_value("x" * 4001)


async def test_files_go_up_and_come_down_and_markup_stays_text(page, bot, general):
    markup, picture = "<img src=x onerror=alert(1)>", io.BytesIO()
    Image.new("RGB", (30, 20)).save(picture, "PNG")
    await page.locator("#files").set_input_files(
        [
            {"name": "dot.png", "mimeType": "image/png", "buffer": picture.getvalue()},
            {"name": f"{markup}.html", "mimeType": "text/html", "buffer": b"<h1>hi</h1>"},
            {"name": "empty.txt", "mimeType": "text/plain", "buffer": b""},
        ]
    )
    await send(page, markup)
    await expect(page.locator(".content")).to_have_text(markup)
    await expect(page.locator("#messages img")).to_have_js_property("naturalWidth", 30)
    async with page.expect_download() as download:
        await page.get_by_role("link", name=markup).click()
    assert (await (await download.value).path()).read_bytes() == b"<h1>hi</h1>"


async def test_without_leave_to_record_the_page_says_what_else_to_do(discord, general):
    async with open_browser(allowed=False) as browser:
        page = await browser.new_page()
        await page.goto(discord.url)
        await button(page, "Record a voice message").click()
        await expect(page.get_by_role("alert")).to_contain_text("attach an audio file")


async def test_a_recording_can_be_stopped_removed_and_made_again(page, bot, general):
    await button(page, "Record a voice message").click()
    await expect(page.locator("#record")).to_have_text("00:01")
    await button(page, "Stop recording").click()
    await button(page, "voice-message.weba ✕").click()

    heard = bot.next("message")
    await button(page, "Record a voice message").click()
    await expect(page.locator("#record")).to_have_text("00:01")
    await page.keyboard.press("Enter")
    assert (await heard).content == bot.user.mention
    (file,) = general.messages[0].files
    assert any(b"".join(decode(file.data, 1)))


async def test_a_sound_has_a_player_that_an_edit_does_not_disturb(page, discord, general):
    message = discord.say(discord.bot, general, "Listen", files=[File("answer.ogg", as_file(tone(9)))])
    player = page.get_by_label("answer.ogg")
    await player.evaluate("audio => audio.play()")
    assert await player.evaluate("audio => audio.duration") == pytest.approx(9, abs=0.1)
    discord.settings.attachment_lifetime += 1  # so that the address changes
    discord.edit(message, "Listen again")
    await expect(page.locator(".content")).to_contain_text("again")
    assert await player.evaluate("audio => audio.ended || !audio.paused")


async def test_a_slash_command_can_be_typed_straight_through(page, bot):
    heard = bot.next("interaction")
    await page.keyboard.type("/chat why not?\n")
    await expect(page.locator(".message")).to_contain_text("Kibitz is thinking…")
    interaction = await heard
    await interaction.edit_original_response(content=interaction.namespace.text)
    await expect(page.locator(".content")).to_have_text("why not?")
    await expect(page.locator(".quote")).to_have_text("Mia used /chat")


async def test_an_admin_fills_in_options_and_alone_sees_the_answer(page):
    await page.keyboard.type("/c")
    await expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["/chatAsk something"])
    await become(page, "Ada · admin")
    await send(page, "/con")
    await page.keyboard.type("per")
    await page.get_by_role("option", name="Persona").click()
    picks = {"scope": "channel", "where": "random", "role": "Mods", "who": "Theo", "on": "False"}
    for name, label in picks.items():
        await page.locator(f"[name={name}]").select_option(label=label)
    await page.locator("[name=limit]").fill("7")
    await page.keyboard.press("Enter")
    await expect(page.locator(".ephemeral .content")).to_have_text("persona channel random Mods Theo 7 False")
    await become(page, "Mia · member")
    await send(page, "anything?")
    await expect(page.locator(".content")).to_have_text(["anything?"])


async def test_the_context_menu_runs_the_bots_command_and_starts_a_thread(page):
    await send(page, "a riddle")
    await choose(page, "a riddle", "Start a thread")
    await expect(page.locator("#title")).to_have_text("a riddle")
    await button(page, "general").click()
    await expect(button(page, "a riddle ›")).to_be_visible()
    await choose(page, "a riddle", "Ask about this")
    await expect(page.locator(".content").last).to_have_text("A RIDDLE")


async def test_a_role_opens_a_channel_and_posts_and_dms_reach_the_bot(page, bot):
    await expect(button(page, "mod-room")).to_have_count(0)
    await button(page, "Mods").click()
    await expect(button(page, "mod-room")).to_be_visible()

    heard = bot.next("message")
    await button(page, "help").click()
    await page.get_by_label("Post title").fill("Stuck")
    await send(page, "How?")
    assert (await heard).channel.parent.name == "help"
    await expect(page.locator("#title")).to_have_text("Stuck")

    heard = bot.next("message")
    await button(page, "Kibitz").click()
    await expect(page.locator("#title")).to_have_text("@Kibitz")
    await send(page, "psst")
    assert (await heard).guild is None


async def test_the_page_says_when_the_bot_is_away(page, discord):
    discord.gateway.go_silent()
    await expect(page.get_by_role("status")).to_have_text("Kibitz is offline")
    await page.keyboard.type("/chat anyone?")
    discord.settings.interaction_deadline = 0.05
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_have_text("The application did not respond.")
