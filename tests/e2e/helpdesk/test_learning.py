"""What the help desk learns from its cases: approved answers, gaps and statistics."""

import asyncio
import sys

import pytest

from kibitz_contracts.chat import Member
from kibitz_contracts.helpdesk import AnswerGap, ListCases, ListGaps
from kibitz_sandbox.messages import File
from kibitz_sandbox.permissions import Permission
from kibitz_storage.control import OperationClient, OperationFailed
from kibitz_storage.servers import Servers
from tests.support.helpdesk import KNOWN, UNKNOWN, pings, posted, tags
from tests.support.memory import set_opted_out
from tests.support.processes import eventually

PARKING = ("Parking", "Where can I park my car?")
PARKING_AGAIN = ("Car park", "Is there somewhere to park a car?")
BEHIND = "You can park your car behind the bakery."


async def test_an_approved_answer_serves_later_posts_until_it_is_deleted(club):
    thread = await club.post(*PARKING)
    reply = await club.write(f"{BEHIND} Call me on 555 0100.", thread, by=club.ben)
    assert "Only helpers" in await club.mark(club.ann, reply)
    club.model.script = lambda body: "Behind the bakery [1]."
    assert pings(await club.post(*PARKING_AGAIN))

    assert "the whole server" in await club.mark(club.hal, reply, answer=BEHIND)
    (answer,) = posted(await club.post(*PARKING_AGAIN, by=club.mo))
    assert f"/channels/{club.guild.id}/{thread.id}/{reply.id}" in answer.content
    assert BEHIND in club.prompt and PARKING[1] in club.prompt and "555" not in club.prompt
    assert tags(thread) == ["Solved"]

    club.discord.delete(reply)
    assert BEHIND not in await club.sources_for(PARKING_AGAIN)
    assert await club.holders_of(BEHIND) == []


@pytest.mark.parametrize("who", ["hal", "ann"])
async def test_an_approved_answer_follows_the_privacy_choices_of_both_authors(club, who):
    member, thread = getattr(club, who), await club.post(*PARKING)
    reply = await club.write(BEHIND, thread, by=club.hal)
    await club.mark(club.hal, reply)
    await set_opted_out(club.stack.broker, member.id)
    assert BEHIND not in await club.sources_for(PARKING_AGAIN)
    assert "I may not use" in await club.mark(club.hal, reply)
    await set_opted_out(club.stack.broker, member.id, out=False)
    assert BEHIND in await club.sources_for(PARKING_AGAIN)
    await club.forget(member)
    assert BEHIND not in await club.sources_for(PARKING_AGAIN)
    assert await club.holders_of(BEHIND) == []


async def test_a_forum_that_turns_private_takes_its_answers_and_reports_with_it(club):
    thread = await club.post(*PARKING)
    await club.post(*UNKNOWN)
    await club.mark(club.hal, await club.write(BEHIND, thread, by=club.hal))
    inner, wider = club.guild.add_channel("inner"), club.guild.add_channel("wider")
    readers = [club.helpers, club.guild.add_role("Patrons")]
    for channel, viewers in ((inner, readers[:1]), (wider, [*readers, club.ben]), (club.forum, readers)):
        for viewer in (club.guild.bot_role, *viewers):
            channel.overwrite(viewer, allow=Permission.VIEW_CHANNEL)
        channel.overwrite(club.guild.everyone, deny=Permission.VIEW_CHANNEL)

    async def has_followed():
        sources = (await Servers(club.stack.broker).get(club.guild.id)).knowledge.values()
        return {club.forum.id, inner.id} in [set(source.channel_ids) for source in sources]

    await eventually(has_followed)
    assert BEHIND not in await club.sources_for(PARKING_AGAIN)
    assert BEHIND in await club.prompt_for(PARKING_AGAIN[1], where=inner, by=club.hal)
    assert UNKNOWN[1] in await club.run(club.hal, "helpdesk gaps")
    assert await club.run(club.mo, "helpdesk gaps") == "There are no gaps in the knowledge."
    assert "no cases" in await club.run(club.mo, "helpdesk stats")


async def test_gaps_are_grouped_by_meaning_and_close_when_they_are_covered(club):
    parking = [await club.post(*each) for each in (PARKING, PARKING_AGAIN)]
    plants, unhappy, solved = await club.post(*UNKNOWN), await club.post(*KNOWN), await club.post(*KNOWN)
    await club.press(club.ann, posted(unhappy)[0], "I need a human")
    await club.press(club.ann, posted(solved)[0], "Solved")
    await club.quiet()
    assert "Only helpers and mods" in await club.run(club.ben, "helpdesk gaps")
    first, rest = (await club.run(club.hal, "helpdesk gaps")).split("\n2. ")
    assert "1. **2 posts:**" in first and all(thread.mention in first for thread in parking)
    assert plants.mention in rest and unhappy.mention in rest and solved.mention not in rest

    stats = await club.run(club.hal, "helpdesk stats", days=7)
    assert "**5 cases in the last 7 days**\n- Solved without staff: 1 (20%)" in stats
    assert "Handed over: 4 (80%): 3 nothing found, 1 asked for a human" in stats
    assert [case.id for case in (await club.operator.call(ListCases(states=("solved",)))).cases] == [
        solved.id
    ]

    await club.learn(File("parking.md", f"# Parking\n\n{BEHIND}".encode()))
    listed = await club.operator.call(ListGaps())
    assert (listed.closed, [gap.id for gap in listed.gaps]) == (1, [unhappy.id, plants.id])

    answering = AnswerGap(case_ids=(plants.id,), question=UNKNOWN[1], answer="Leaves hold chlorophyll.")
    outsider = OperationClient(club.stack.broker, Member(id=club.ben.id, name="Ben"), club.guild.id)
    with pytest.raises(OperationFailed, match="Only helpers"):
        await outsider.call(answering)
    await club.operator.call(answering)
    assert "chlorophyll" in await club.sources_for(UNKNOWN)
    club.discord.delete(unhappy.messages[0])
    await club.quiet()
    assert (await club.operator.call(ListGaps())).gaps == ()


async def test_a_post_that_is_edited_stays_a_gap_in_its_new_words(club):
    thread = await club.post("Plants", "Why are leaves green? Call me on 555 0199.")
    club.discord.edit(thread.messages[0], "Why are leaves green?")
    await club.quiet()
    (gap,) = (await club.operator.call(ListGaps())).gaps
    assert gap.question == "Plants\nWhy are leaves green?"


async def test_the_operator_checks_their_own_questions(club, tmp_path):
    rows = ["Question;Page", f"{KNOWN[1]};handbook.md", f"{UNKNOWN[1]};", f"{PARKING[1]};parking.md"]
    (file := tmp_path / "questions.csv").write_text("\r\n".join(rows), "utf-8-sig")
    command = ["-m", "kibitz_cli", "knowledge", "check", str(file), "--server", str(club.guild.id)]
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *command,
        env=club.stack.environment(),
        cwd=club.stack.folder,
        stdout=asyncio.subprocess.PIPE,
    )
    shown = (await process.communicate())[0].decode()
    assert f"ok    {KNOWN[1]}" in shown and f"MISS  {PARKING[1]}" in shown and "2 of 3 passed" in shown
    assert process.returncode == 1
