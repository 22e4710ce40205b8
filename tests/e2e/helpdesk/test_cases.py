"""The help desk, from a post in Discord to its answer or its hand-over."""

import asyncio
import time

import pytest

from kibitz_agent.features.helpdesk.pings import SENT_PINGS
from kibitz_contracts.chat import Place
from kibitz_contracts.helpdesk import CaseEvent, ListCases, ListGaps
from kibitz_contracts.snowflakes import time_of
from kibitz_runtime.queue import Queue
from kibitz_runtime.queue.job import POSTPONED
from kibitz_sandbox.messages import File
from kibitz_sandbox.permissions import Permission
from kibitz_storage.cases import RECENT_CASES, CaseEvents
from kibitz_storage.turns import TURNS
from tests.support.helpdesk import FEE, KNOWN, UNKNOWN, DeskClub, pings, posted, tags
from tests.support.model_server import Call, Error
from tests.support.processes import eventually


def labels(message):
    return [button.label for button in message.buttons if not button.disabled]


def a_second_after(message):
    """The `age` of a message that follows it at once, however long the test has taken."""
    return time.time() - time_of(message.id) - 1


async def test_switching_on_says_what_is_missing(stack):
    club = DeskClub(stack)
    bare, silent = club.guild.add_forum("bare"), club.guild.add_role("Silent", mentionable=False)
    told = await club.run(club.ada, "helpdesk on", channel=bare, helpers=silent)
    for missing in ("no knowledge", "notify nobody", "Manage Threads", "“Solved”, “Needs a human”"):
        assert missing in told
    club.lounge.overwrite(club.guild.bot_role, deny=Permission.CREATE_PUBLIC_THREADS)
    assert "I still need: Create Public Threads." in await club.switch_on(club.lounge)
    assert "Choose a forum or a text channel" in await club.switch_on(club.guild.add_voice_channel("talk"))
    assert "never ping" in await club.run(club.ada, "helpdesk on", channel=bare, helpers=club.guild.everyone)
    assert "permission" in await club.run(club.mo, "helpdesk on", channel=bare, helpers=silent)
    assert await club.run(club.ada, "helpdesk off") == f"{bare.mention} is no longer a help desk."
    thread = club.start_post(*KNOWN, forum=bare).channel
    await club.quiet()
    assert thread.bot_messages == []


async def test_the_poster_is_answered_with_sources_until_it_is_solved(club):
    thread = await club.post(*KNOWN, tags=club.forum.available_tags[:1])
    (answer,) = posted(thread)
    assert answer.content.startswith("It is 42 euros [1].\n\n-# [1] ") and "Fees" in answer.content
    assert labels(answer) == ["Solved", "I need a human"] and len(answer.revisions) == 1
    assert all(text in club.prompt for text in (FEE, *KNOWN, "Billing"))

    await club.write("I wonder too", thread, by=club.ben)
    assert "Only the poster" in await club.press(club.ben, answer, "Solved")
    await club.write("And how do I pay it?", thread)
    await club.write("Thanks, that worked!", thread)
    assert len(club.model.requests) == 2 and "press **Solved**" in posted(thread)[2].content
    assert labels(await club.ask("Is it in euros?", where=thread, by=club.ben)) != labels(answer)

    async with club.stack.broker.transaction() as tx:  # as after a day
        RECENT_CASES.at(thread.id).delete(tx)
    told = await asyncio.gather(*(club.press(who, answer, "Solved") for who in (club.ann, club.hal)))
    assert sorted(each.split(".")[0] for each in told) == ["Marked as solved", "This is solved already"]
    await club.write("One more thing about the fee", thread)
    assert (len(posted(thread)), labels(answer), tags(thread)) == (4, [], ["Billing", "Solved"])
    assert pings(thread) == []


async def test_a_post_is_searched_for_by_the_error_in_its_file(club):
    log = File("clock.log", ("started\n" * 500 + "chess clock: Error E17\nstopped\n").encode())
    club.model.script = lambda body: "Change the battery."
    (answer,) = posted(await club.post("Help please", "See the file", files=[log]))
    assert "battery is empty" in club.prompt
    assert answer.content.startswith("Change the battery.\n\nSee also [1].") and "Clocks" in answer.content


async def test_with_nothing_relevant_no_model_is_called_and_the_helpers_are_pinged_once(club):
    before = await club.stack.agent.metric("kibitz_helpdesk_handovers_total", reason="nothing_found")
    thread = await club.post(*UNKNOWN)
    await club.write("Anyone?", thread)
    answer, ping = posted(thread)
    assert "I won't guess" in answer.content and labels(answer) == ["Solved"]
    assert pings(thread) == [ping] and set(ping.notified) == {club.helpers}
    assert club.model.requests == [] and tags(thread) == ["Needs a human"]
    assert (
        await club.stack.agent.metric("kibitz_helpdesk_handovers_total", reason="nothing_found") == before + 1
    )


async def test_what_the_model_writes_when_it_cannot_tell_is_never_shown(club):
    club.model.script = lambda body: ["Perhaps 5 euros.", 0.05, " [NO_ANSWER]"]
    thread = await club.post("Annual fee", "Is the membership fee lower for children?")
    assert len(club.model.requests) == len(pings(thread)) == 1
    assert not any("Perhaps" in each.content for message in posted(thread) for each in message.revisions)


async def test_two_presses_for_a_human_are_one_ping(club):
    club.model.script = lambda body: f"Ask {club.helpers.mention} or @everyone [1]."
    thread = await club.post(*KNOWN)
    (answer,) = posted(thread)
    await asyncio.gather(*(club.press(club.ann, answer, "I need a human") for _ in range(2)))
    await club.quiet()
    assert pings(thread) == posted(thread)[1:] and len(pings(thread)) == 1 and labels(answer) == ["Solved"]


async def test_after_three_answers_the_helpers_are_called(club):
    thread = await club.post(*KNOWN)
    for text in ("I am a student from Norway", "That was no use", "Nor was that", "Hello?"):
        await club.write(text, thread)
    assert len(club.model.requests) == 3 and len(posted(thread)) == 5
    assert "did not solve it" in pings(thread)[0].content


async def test_once_a_helper_writes_it_speaks_only_when_mentioned(club):
    club.model.answer(gate := asyncio.Event(), "Too late [1].")
    thread = club.start_post(*KNOWN).channel
    await eventually(lambda: club.model.requests)
    club.say("I'll look into it.", where=thread, by=club.hal)

    async def is_with_staff():
        return (await RECENT_CASES.at(thread.id).get(club.stack.broker)).state == "with_staff"

    await eventually(is_with_staff)
    gate.set()
    await club.write("What is the fee, then?", thread)
    own_post = club.start_post("Read this first", "About the fee", by=club.hal).channel
    await club.quiet()
    assert posted(thread) == posted(own_post) == []
    assert "42 euros" in (await club.ask("What is the fee?", where=thread)).content


async def test_in_a_text_channel_each_question_gets_a_thread(club):
    await club.switch_on(club.lounge)
    await club.run(club.ada, "access channel", mode="always", channel=club.lounge)
    small_talk = [club.say(text, where=club.lounge) for text in ("Hi everyone! 👋", "ok thanks a lot")]
    question = await club.write(f"Hi all. {KNOWN[1]}", club.lounge)
    assert [each.thread for each in small_talk] == [None, None]
    await club.write("Good question", club.lounge, by=club.ben, reply_to=question)
    await club.write("Me too", question.thread, by=club.ben)
    await club.write("And how do I pay it?", question.thread)
    assert club.lounge.bot_messages == []
    assert [labels(each) for each in posted(question.thread)] == [["Solved", "I need a human"]] * 2


@pytest.mark.parametrize("beginning", ["I have a problem", "My son wants to know the membership fee"])
async def test_a_question_in_several_messages_is_one_case_even_if_the_first_has_no_answer(club, beginning):
    await club.switch_on(club.lounge)
    club.model.script = lambda body: "It is 42 euros [1]." if KNOWN[1] in str(body) else "[NO_ANSWER]"
    first = club.say(beginning, where=club.lounge, age=-60)  # dated ahead, so a slow search uses up no pause
    turns = Queue(club.stack.broker, TURNS)

    async def waits_for_more():
        return POSTPONED in await turns.journal(str(first.id))

    await eventually(waits_for_more, timeout=30)
    second = await club.write(KNOWN[1], club.lounge, age=a_second_after(first))
    (answer,) = posted(first.thread)
    assert answer.content.startswith("It is 42 euros") and beginning in club.prompt
    assert (second.thread, club.lounge.bot_messages) == (None, [])
    assert [case.state for case in (await club.operator.call(ListCases())).cases] == ["answered"]


@pytest.mark.parametrize("place", ["channel", "thread"])
async def test_a_message_that_waits_behind_a_question_without_an_answer_is_answered_with_it(club, place):
    """The gateway cannot join them: the model has begun, or the second is in another channel."""
    await club.switch_on(club.lounge)
    club.model.answer(Call("search_knowledge", {"query": "fee for children"}))
    club.model.answer(gate := asyncio.Event(), "[NO_ANSWER]")
    first = club.say(KNOWN[1], where=club.lounge)
    await eventually(lambda: len(club.model.requests) == 2, timeout=30)
    where = club.lounge if place == "channel" else first.thread
    second = club.say("I mean the annual fee", where=where, age=a_second_after(first))
    await eventually(lambda: Queue(club.stack.broker, TURNS).peek(str(second.id)))
    gate.set()
    await club.quiet()
    (answer,) = posted(first.thread)
    assert answer.content.startswith("It is 42 euros") and KNOWN[1] in club.prompt
    assert [case.state for case in (await club.operator.call(ListCases())).cases] == ["answered"]


async def test_a_message_right_after_the_answer_joins_its_case_and_another_members_does_not(club):
    await club.switch_on(club.lounge)
    first = club.say(KNOWN[1], where=club.lounge)
    await club.discord.until(lambda: first.thread and posted(first.thread), timeout=30)
    second = club.say("And how do I pay it?", where=club.lounge, age=a_second_after(first))
    bens = await club.write(KNOWN[1], club.lounge, by=club.ben)
    assert (len(posted(first.thread)), second.thread, len(posted(bens.thread))) == (2, None, 1)
    club.discord.delete(second)
    assert "how do I pay it" not in await club.sources_for(KNOWN, where=first.thread)


async def test_a_question_whose_thread_cannot_be_opened_is_a_case_all_the_same(club):
    await club.switch_on(club.lounge)
    club.discord.fail("POST /channels/*/messages/*/threads", 403, code=50013)
    question = await club.write(UNKNOWN[1], club.lounge)
    answer, ping = posted(club.lounge)
    assert answer.reference is question and ping.pings and str(question.id) in ping.content
    await club.write("Chlorophyll.", club.lounge, by=club.hal, reply_to=question)
    assert [case.state for case in (await club.operator.call(ListCases())).cases] == ["with_staff"]


async def test_blocks_and_pauses_hold(club):
    await club.run(club.ada, "access member", member=club.ann, rule="block")
    assert await club.refusal_of(club.start_post(*UNKNOWN)) == "blocked"
    await club.run(club.ada, "pause", scope="server")
    assert await club.refusal_of(club.start_post(*UNKNOWN, by=club.ben)) == "paused"
    assert (await club.operator.call(ListCases())).total == 0


async def test_in_a_flood_the_pings_are_gathered(club):
    members = [club.guild.add_member(f"Member {number}") for number in range(12)]
    threads = [club.start_post(*UNKNOWN, by=member).channel for member in members]
    await club.quiet()
    sent = pings(*threads)
    assert 1 <= len(sent) <= 6
    for thread in threads:
        assert sum(ping.channel is thread or thread.mention in ping.content for ping in sent) == 1


async def test_a_gathered_ping_passes_over_posts_that_are_locked_or_deleted(club):
    club.forum.overwrite(club.guild.bot_role, deny=Permission.MANAGE_THREADS)
    threads = [await club.post(*KNOWN, by=member) for member in (club.ann, club.ben, club.mo)]
    oldest, locked, deleted = threads
    sent = SENT_PINGS.at(club.forum.id)
    await sent.set_now(club.stack.broker, 3)  # as in a flood, which lasts until all three are handed over
    club.discord.fail(f"POST /channels/{deleted.id}/messages", 404, code=10003)  # before its event has come
    locked.archive(False, locked=True)
    async with club.stack.broker.transaction() as tx:
        for thread in threads:
            place = Place(guild_id=club.guild.id, ancestor_ids=(club.forum.id,), channel_id=thread.id)
            CaseEvents(club.stack.broker).enqueue(
                tx, CaseEvent(case_id=thread.id, type="human_wanted", place=place)
            )

    async def all_wait():
        cases = await RECENT_CASES.get_each(club.stack.broker, [thread.id for thread in threads])
        return [case.state for case in cases.values()] == ["waiting"] * 3

    await eventually(all_wait, timeout=30)
    await club.stack.broker.run("DEL", sent.key)
    await club.quiet()
    (ping,) = pings(*threads)
    assert ping.channel is oldest and all(thread.mention in ping.content for thread in threads)


async def test_a_blocked_word_costs_only_the_text_that_holds_it(club):
    await club.configure(blocked_words="fees, zonk, free nitro")
    (answer,) = posted(await club.post(*KNOWN))
    assert answer.content == "It is 42 euros [1].\n\n-# [1] `handbook.md > Handbook > (blocked word)`"

    club.model.script = lambda body: "It is 42 zonk [1]."
    (notice,) = posted(thread := await club.post(*KNOWN))
    assert "this server's rules" in notice.content and labels(notice) == ["Solved", "I need a human"]
    await club.press(club.ann, notice, "I need a human")
    await club.post("zonk", "Try https://gifts.example today")
    await club.post("Gifts", "Who wants free nitro?", by=club.ben)
    gaps = await club.run(club.hal, "helpdesk gaps")
    assert "`(blocked word) | Try https://gifts.example today`" in gaps and "nitro" not in gaps
    assert len(pings(thread)) == 1


async def test_a_citation_is_a_link_under_trusted_links_and_none_without(club):
    trains = File("trains.md", b"# Trains\n\nThe last train to Ghent leaves at 23:10.")
    await club.run(club.ada, "knowledge add", file=trains, base_url="https://wiki.example/club/")
    await club.settled()
    club.model.script = lambda body: "At 23:10 [1], says https://other.example/x."
    for links, is_linked in (("trusted", True), ("none", False)):
        await club.configure(links=links)
        (answer,) = posted(await club.post("Last train", "When does the last train to Ghent leave?"))
        assert ("[[1]](<https://wiki.example/club/trains" in answer.content) is is_linked
        assert answer.content.count("https://") == 2 * is_linked
    assert "search_knowledge" in str(tools := club.model.requests[-1]["tools"])
    assert "search_messages" not in str(tools)


async def test_a_follow_up_that_ends_with_thanks_in_a_message_of_its_own_is_answered(club):
    thread = await club.post(*KNOWN)
    club.model.answer(gate := asyncio.Event(), "Too late [1].")
    club.model.script = lambda body: "Its battery is empty [1]."
    club.say("My chess clock also shows error E17", where=thread)
    await eventually(lambda: len(club.model.requests) == 2)
    await club.write("thanks", thread)
    gate.set()
    assert posted(thread)[-1].content.startswith("Its battery") and "Replace it." in club.prompt


async def test_an_outage_of_the_model_is_no_gap_and_pings_nobody(club):
    """It comes last, since it leaves the endpoint's circuit breaker open."""
    club.model.script = lambda body: Error(500)
    thread = await club.post(*KNOWN)
    (notice,) = posted(thread)
    assert "Write here again" in notice.content and pings(thread) == []
    await club.press(club.ann, notice, "I need a human")
    await club.quiet()
    assert len(pings(thread)) == 1 and (await club.operator.call(ListGaps())).gaps == ()
