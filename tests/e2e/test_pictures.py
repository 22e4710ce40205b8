"""Tables, diagrams and formulas, from the model's words to the channel."""

import asyncio
import io

import pytest
from PIL import Image, ImageStat

from kibitz_sandbox.permissions import Permission
from tests.support.model_server import Call

TABLE = "| Player | Rating |\n|---|--:|\n| **Ann** | 1850 |\n| Ben | 990 |"
SOURCE = "graph LR\n  App --> Database"
CACHED = "graph LR\n  App --> Cache --> Database"
BROKEN = "graph LR\n  App --> Database[oops"


def fenced(source):
    return f"```mermaid\n{source}\n```"


def pictures(club):
    return [file for message in club.general.bot_messages for file in message.files]


def width(file):
    picture = Image.open(io.BytesIO(file.data))
    assert picture.format == "PNG" and len(picture.getcolors(2**24)) > 20, "it is blank"
    return picture.width


async def draw_with_the_tool(club, description, *sources):
    club.model.answer(Call("generate_mermaid", {"description": description, "diagram_type": "flowchart"}))
    for source in sources:
        club.model.answer(fenced(source))
    club.model.answer("There you are.")
    assert (await club.ask(description)).content == "There you are."


async def draw_with_the_command(club, description):
    asked = club.discord.command(club.ann, club.general, "diagram", description=description)
    (picture,) = await club.discord.until(lambda: asked.response and asked.response.files, timeout=30)
    return picture


async def test_each_picture_arrives_where_it_stood_and_the_history_keeps_the_source(club):
    answer = f"Ratings:\n\n{TABLE}\n\nThe site:\n\n{fenced(SOURCE)}\n\nElo:\n\n$$\nE = 10^x\n$$\n\nEnjoy."
    club.model.answer(answer)
    await club.ask("show me")
    assert [(post.content, [file.name for file in post.files]) for post in club.general.bot_messages] == [
        ("Ratings:", ["1-table.png"]),
        ("The site:", ["2-diagram.png"]),
        ("Elo:", ["3-formula.png"]),
        ("Enjoy.", []),
    ]
    for file, words in zip(pictures(club), ("Player", "Database", "E = 10^x"), strict=True):
        assert words in file.description and width(file) > 100
    await club.ask("thanks")
    assert ("assistant", answer) in club.messages


async def test_pictures_follow_the_server_s_theme(club):
    club.model.script = lambda body: TABLE
    await club.ask("show me")
    await club.configure(theme="light")
    await club.ask("again")
    dark, light = (Image.open(io.BytesIO(file.data)).convert("L") for file in pictures(club))
    assert ImageStat.Stat(dark).median[0] < 80 < 200 < ImageStat.Stat(light).median[0]


async def test_rows_do_not_flicker_past_while_the_answer_streams(club):
    gate = asyncio.Event()
    club.model.answer(f"Ratings:\n\n{TABLE[:-8]}", gate, TABLE[-8:])
    reply = await club.first_words(club.mention("show me"))
    assert reply.content == "Ratings:\n\n-# Drawing a table…"
    gate.set()
    await club.stack.idle()
    assert (reply.content, len(reply.files)) == ("Ratings:", 1)
    assert not any("|" in revision.content for revision in reply.revisions)


async def test_any_member_can_copy_a_table_s_text_unseen_by_the_rest(club):
    club.model.answer(TABLE)
    press = club.discord.press(club.ben, await club.ask("show me"), "Copy as text")
    assert await club.outcome(press) == f"```md\n{TABLE}\n```"
    assert press.response.ephemeral and not press.response.files


@pytest.mark.parametrize("rows", ["\n| Someone far down the ladder | 1 |" * 60, "\n| a ``` b | 1 |"], ids=len)
async def test_a_table_that_no_code_block_can_hold_is_copied_as_a_file(club, rows):
    table = TABLE + rows
    club.model.answer(table)
    press = club.discord.press(club.ben, await club.ask("show me"), "Copy as text")
    (file,) = await club.discord.until(lambda: press.response and press.response.files, timeout=30)
    assert (file.name, file.data.decode(), press.response.ephemeral) == ("table.md", table, True)


async def test_where_files_are_forbidden_the_member_gets_text(club):
    club.general.overwrite(club.discord.bot, deny=Permission.ATTACH_FILES)
    club.model.answer(f"{TABLE}\n\n{fenced(SOURCE)}")
    answer = await club.ask("show me")
    assert "Ann       1850\nBen        990" in answer.content and fenced(SOURCE) in answer.content
    await draw_with_the_tool(club, "our site", SOURCE)
    assert fenced(SOURCE) in [post.content for post in club.general.bot_messages]
    assert pictures(club) == []


@pytest.mark.parametrize("mended", [SOURCE, f"Fixed:\n{fenced(SOURCE)}", f"```\n{SOURCE}\n```"], ids=len)
async def test_a_broken_fence_in_an_answer_is_mended(club, mended):
    club.model.answer(f"The site:\n{fenced(BROKEN)}")
    club.model.answer(mended)
    answer = await club.ask("show me")
    assert club.messages[-1][1].startswith(f"{BROKEN}\n\nError: ")
    assert (answer.content, len(answer.files), len(club.model.requests)) == ("The site:", 1, 2)


async def test_the_sub_agent_mends_its_diagram_posts_it_and_returns_its_address(club):
    await draw_with_the_tool(club, "our site", BROKEN, SOURCE)
    *_, attempt, error = (message["content"] for message in club.model.requests[2]["messages"])
    assert attempt == fenced(BROKEN) and error.startswith("Error: ")
    (post,) = [message for message in club.general.bot_messages if message.files]
    assert post.files[0].description == "Diagram: our site" and width(post.files[0]) > 100
    assert f"/{post.attachments[0].id}/diagram.png" in dict(club.messages)["tool"]


async def test_after_three_renders_the_main_agent_is_told(club):
    await draw_with_the_tool(club, "our site", BROKEN, BROKEN, BROKEN)
    assert "could not draw that in 3 tries" in dict(club.messages)["tool"]
    assert pictures(club) == []


async def test_now_add_a_cache_to_it_changes_the_last_diagram(club):
    await draw_with_the_tool(club, "our site", SOURCE)
    await draw_with_the_tool(club, "now add a cache to it", CACHED)
    request = club.model.requests[-2]["messages"][-1]["content"]
    assert request.startswith(f"The last diagram:\n{fenced(SOURCE)}") and request.endswith("a cache to it")
    first, second = map(width, pictures(club))
    assert second > first


async def test_the_command_draws_from_a_description_and_then_changes_it(club):
    club.model.answer(fenced(BROKEN))
    club.model.answer(fenced(SOURCE))
    club.model.answer(fenced(CACHED))
    for description in "our site", "now add a cache to it":
        await draw_with_the_command(club, description)
    assert club.messages[-1][1].startswith(f"The last diagram:\n{fenced(SOURCE)}")
    assert ["Cache" in file.description for file in pictures(club)] == [False, True]


async def test_the_command_draws_pasted_source_or_names_its_mistake_with_no_model(club):
    picture = await draw_with_the_command(club, SOURCE.replace("\n", " "))
    assert "Database" in picture.description and width(picture) > 100
    refusal = await club.run(club.ann, "diagram", description=BROKEN.replace("\n", " "))
    assert refusal.startswith("I could not read that diagram.\n```\n") and "line 2" in refusal
    assert club.model.requests == []
