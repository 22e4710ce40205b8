"""What the bot recalls, and where, with the real embedding model."""

import time
from pathlib import Path

import pytest

from kibitz_agent.search import local_model
from kibitz_runtime.config.memory import EMBEDDING_MODEL
from kibitz_sandbox.bot_api import payloads
from kibitz_sandbox.permissions import Permission
from tests.cli.running import Operator
from tests.support.memory import CONFIG, PATIENT, MemoryClub, remembering_stack
from tests.support.model_server import Call, Error
from tests.support.processes import eventually

CAT, WHAT_CAT = "My cat is called Miso.", "What is my pet's name?"
NOTEBOOK = '''
from kibitz import tool

@tool
async def note(ctx, text: str) -> str:
    """Keep a note."""
    return (await ctx.get_store().add(text)).id

@tool
async def look_up(ctx, query: str) -> str:
    """Find notes."""
    return "Found: " + ", ".join(memory.text for memory in await ctx.get_store().search(query))

@tool(permission="mod")
def warnings() -> str:
    """Who has been warned."""
    return "Ben."

@tool
async def tidy(ctx) -> str:
    """Remove this channel's notes."""
    for memory in await ctx.get_store().export():
        await ctx.get_store().delete(memory)
    return "Tidy."
'''


@pytest.fixture(scope="module")
async def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    (folder / "notebook.py").write_text(NOTEBOOK)
    async with remembering_stack(folder, memory={"summary_turns": 4}, extensions=["notebook.py"]) as stack:
        yield stack


@pytest.fixture
async def club(stack):
    club = MemoryClub(stack)
    yield club
    await club.settled()


async def until_public(club, channel, is_public):
    async def is_known():
        return (
            await club.stack.broker.run("SISMEMBER", f"kibitz:public:{club.guild.id}", channel.id)
            == is_public
        )

    await eventually(is_known)


async def test_a_fact_is_recalled_after_newchat_with_its_speaker_and_date(club):
    await club.tell(CAT)
    assert (await club.prompt_for(WHAT_CAT, where=club.general)).count(CAT) == 1
    await club.run(club.mo, "newchat")
    prompt = await club.prompt_for(WHAT_CAT, where=club.general)
    assert f"> [{time.strftime('%Y-%m-%d', time.gmtime())}] Ann: {CAT}" in prompt
    assert "Noted." not in prompt
    assert CAT not in await club.prompt_for("Explain the fall of the Roman empire")


async def test_a_dm_a_private_thread_and_another_server_keep_their_secrets(club):
    dm, thread = (
        club.discord.dm(club.ann),
        club.general.add_thread("ours", private_to=[club.ann, club.discord.bot]),
    )
    other = MemoryClub(club.stack)
    other.guild.add_member(club.ann)
    for name, where in (
        ("Dumpling", dm),
        ("Udon", thread),
        ("Soba", other.general),
        ("Miso", club.general.add_thread("open")),
    ):
        await club.tell(f"My cat is called {name}.", where=where)
    prompt = await club.prompt_for(WHAT_CAT)
    assert [name for name in ("Dumpling", "Udon", "Soba", "Miso") if name in prompt] == ["Miso"]
    await club.run(club.ann, "newchat", where=dm)
    prompt = await club.prompt_for(WHAT_CAT, where=dm)
    assert "Dumpling" in prompt and "Miso" not in prompt


async def test_a_channel_is_recalled_elsewhere_only_while_it_is_public(club):
    verified = club.guild.add_role("Verified")
    await club.tell(CAT)
    assert CAT in await club.prompt_for(WHAT_CAT)
    club.general.overwrite(club.guild.everyone, deny=Permission.VIEW_CHANNEL)
    for viewer in (verified, club.discord.bot):
        club.general.overwrite(viewer, allow=Permission.VIEW_CHANNEL)
    await until_public(club, club.general, False)
    assert CAT not in await club.prompt_for(WHAT_CAT)
    await club.run(club.ada, "config set", where=club.lounge, key="public_role", value=verified.mention)
    await until_public(club, club.general, True)
    assert CAT in await club.prompt_for(WHAT_CAT)


async def test_an_age_restricted_channel_is_not_public(club, monkeypatch):
    await until_public(club, club.lounge, True)
    plain = payloads.channel
    monkeypatch.setattr(payloads, "channel", lambda channel: plain(channel) | {"nsfw": True})
    club.discord.world.emit("CHANNEL_UPDATE", club.lounge)
    await until_public(club, club.lounge, False)


async def test_a_server_can_switch_its_memory_off(club):
    await club.tell(CAT)
    await club.configure(memory=False)
    await club.tell("My cat is also called Udon.")
    assert "Miso" not in await club.prompt_for(WHAT_CAT)
    await club.configure(memory=True)
    prompt = await club.prompt_for(WHAT_CAT)
    assert "Miso" in prompt and "Udon" not in prompt


async def test_the_summary_stands_in_for_what_left_the_history_until_newchat(club):
    club.model.script = lambda body: "Rooks were discussed." if "running summary" in str(body) else "Noted."
    await club.configure(history_limit=4)
    for number in range(4):
        await club.ask(f"Turn {number}")
    await club.settled()
    await club.ask("Go on")
    assert "> Rooks were discussed." in club.messages[-1][1]
    assert "Rooks" not in club.messages[0][1]
    assert "Rooks" not in await club.prompt_for("Were rooks discussed?")
    await club.run(club.ann, "newchat")
    assert "Rooks" not in await club.prompt_for("Go on", where=club.general)
    assert "Rooks" in await club.prompt_for("Go on", where=club.general, by=club.ben)
    await club.run(club.mo, "newchat")
    assert await club.holders_of("Rooks were") == []


async def test_an_edit_replaces_the_memory(club):
    question = await club.tell("My cat is called Gyoza.")
    club.discord.edit(question, f"{club.discord.bot.mention} My cat is called Udon.")

    async def is_replaced():
        return not await club.holders_of("Gyoza")

    await eventually(is_replaced)
    assert "My cat is called Udon." in await club.prompt_for(WHAT_CAT)


async def test_a_mod_sees_and_removes_the_memories_behind_an_answer(club):
    await club.tell("My cat is called `Wonton` @everyone.")
    answer = await club.ask(WHAT_CAT, where=club.lounge)
    refusal = await club.outcome(club.discord.message_command(club.ben, answer, "Memories behind this"))
    assert "permission" in refusal
    shown = club.discord.message_command(club.mo, answer, "Memories behind this")
    text = await club.outcome(shown)
    assert f"Message of {club.ann.mention} in {club.general.mention}" in text
    assert text.endswith("`My cat is called 'Wonton' @everyone.`") and shown.response.ephemeral
    assert "Removed" in await club.outcome(club.discord.press(club.mo, shown.response, "Remove 1"))
    assert await club.holders_of("Wonton") == []
    assert "gone already" in await club.outcome(club.discord.press(club.mo, shown.response, "Remove 1"))
    assert "Removed a memory" in await club.run(club.ada, "audit")


async def test_the_memories_behind_an_answer_are_those_of_the_try_that_is_shown(club):
    await club.tell("My cat is called Tofu.")
    answer = await club.ask(WHAT_CAT, where=club.lounge)
    await club.tell("My other cat is called Nori.")

    async def behind_it_after(outcome):
        club.model.script = lambda body: outcome
        club.discord.press(club.ann, answer, "Try again")
        await club.heard()
        assert "Nori" in club.prompt
        return await club.outcome(club.discord.message_command(club.mo, answer, "Memories behind this"))

    revisions = len(answer.revisions)
    after_failure = await behind_it_after(Error(400, "no"))
    assert len(answer.revisions) == revisions
    assert "Tofu" in after_failure and "Nori" not in after_failure
    assert "Nori" in await behind_it_after("Tofu and Nori.")


async def test_the_answer_of_another_try_is_remembered_in_place_of_the_earlier_one(club):
    club.model.answer("Call it Wonton.")
    answer = await club.ask("What shall I call my dog?")
    await club.settled()
    club.model.answer("Call it Pretzel.")
    club.discord.press(club.ann, answer, "Try again")
    await club.discord.until(lambda: "Pretzel" in answer.content)
    assert await club.holders_of("Call it Wonton") == []
    assert f"kibitz:window:unsummarised:{club.general.id}" in await club.holders_of("Call it Pretzel")


async def test_a_memory_that_was_said_twice_is_removed_both_times_and_for_good(club):
    for text in ("My cat is called Gyoza.", "my cat is called gyoza!"):
        await club.tell(text)
    answer = await club.ask(WHAT_CAT, where=club.lounge)
    shown = club.discord.message_command(club.mo, answer, "Memories behind this")
    await club.outcome(shown)
    await club.outcome(club.discord.press(club.mo, shown.response, "Remove 1"))
    await club.settled()
    await club.stack.broker.run("DEL", *await club.stack.broker.run("KEYS", "kibitz:tombstone:*"))
    assert "gyoza" not in (await club.prompt_for(WHAT_CAT, where=club.general)).lower()


async def test_the_chat_of_a_voice_channel_is_public_only_if_everyone_may_connect(club):
    booth = club.guild.add_voice_channel("booth")
    await club.tell("My cat is called Ramen.", where=booth)
    assert "Ramen" in await club.prompt_for(WHAT_CAT, by=club.ben)
    booth.overwrite(club.guild.everyone, deny=Permission.CONNECT)
    await club.run(club.ada, "help")
    assert "Ramen" not in await club.prompt_for(WHAT_CAT, by=club.ben)


async def test_a_tool_keeps_notes_within_the_askers_scope(club):
    async def call(name, where, **arguments):
        club.model.answer(Call(name, arguments))
        await club.tell("Go", where=where)
        return club.messages[-1][1]

    await call("note", club.general, text="The club's key is under the mat.")
    assert (
        await call("look_up", club.lounge, query="where is the key?")
        == "Found: The club's key is under the mat."
    )
    assert "mat" not in await call("look_up", club.discord.dm(club.ann), query="where is the key?")
    await call("tidy", club.general)
    assert "mat" not in await call("look_up", club.guild.add_channel("new"), query="where is the key?")


async def test_what_a_mod_recalls_of_a_private_turn_does_not_get_out_through_an_ordinary_tool(club):
    club.model.answer(Call("warnings"))
    await club.tell(CAT, by=club.mo)
    club.model.answer(Call("look_up", {"query": "zx81"}))
    await club.tell(WHAT_CAT, by=club.mo, where=club.lounge)
    assert "Miso" in str(club.model.requests[-2]["messages"])

    await club.tell("What did Mo ask?", by=club.ben, where=club.lounge)
    assert "zx81" not in str(club.model.requests[-1])


async def test_a_tool_keeps_no_note_for_a_member_who_opted_out(club):
    await club.run(club.ann, "privacy optout")
    club.model.answer(Call("note", {"text": CAT}))
    await club.tell("Note that")
    assert "opted out" in club.messages[-1][1]


async def test_a_fact_outlives_a_crash_of_everything(club, stack):
    await club.tell(CAT)
    await club.run(club.mo, "newchat")
    for process in (stack.agent, stack.gateway):
        process.kill()
    await stack.redis.terminate()
    await stack.redis.start()
    await stack.start("gateway", "agent")
    await eventually(lambda: stack.agent.events(event="The store is open"), timeout=60)
    assert CAT in await club.prompt_for(WHAT_CAT, where=club.general)


async def test_reindex_moves_the_memories_to_another_model(club, stack):
    async def reindex():
        outcome = await Operator(stack.folder).run("reindex", REDIS_URL=stack.redis.url)
        return outcome.out + outcome.err

    await club.tell(CAT)
    copy = Path(local_model.prepare(EMBEDDING_MODEL.removeprefix("local:"))[0]).parent
    stack.configure(**CONFIG, memory=PATIENT | {"embedding": f"local:{copy}"})
    assert "Restart every agent" in await reindex()
    assert await stack.agent.terminate() == 0
    await stack.start("agent")
    await eventually(lambda: "Run `kibitz reindex`" in stack.agent.log, timeout=60)
    assert CAT not in await club.prompt_for(WHAT_CAT)
    assert f"All memories use local:{copy}. Moved: " in await reindex()
    assert CAT in await club.prompt_for(WHAT_CAT)
