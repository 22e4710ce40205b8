"""What counts as part of a question, and what is read with it."""

import asyncio
import re
import time
from pathlib import Path

import pytest

from checks.limits.cases import cases
from checks.limits.clock import age_keys
from kibitz_contracts.snowflakes import time_of
from tests.e2e.test_feedback import try_again
from tests.e2e.test_lookups import result_of
from tests.e2e.test_what_the_model_sees import link, png, widths
from tests.support.processes import eventually

LOWERED = {"extensions": [str(Path(__file__).with_name("lowered.py"))]}


def moves(text):
    return sorted({int(number) for number in re.findall(r"Move (\d+)\.", text)})


@cases(("pause", "joined"), {"7 s": (7, True), "9 s": (9, False), "5 minutes": (300, False)})
async def test_8_seconds_between_pieces(club, within, pause, joined):
    club.model.answer(gate := asyncio.Event(), "Done.")
    first = club.mention("Move 1.", age=pause + 30)
    await eventually(lambda: club.model.requests)
    with within():
        second = club.say("Move 2.", age=time.time() - time_of(first.id) - pause)
        await club.run(club.ada, "help")
        gate.set()
        answer = await club.answer_to(second if joined else first)
    assert club.posts == [answer] and moves(club.prompt) == ([1, 2] if joined else [1])


@pytest.mark.parametrize("count", [10, 11, 100])
async def test_question_in_10_pieces(club, within, count):
    gate = asyncio.Event()
    club.model.script = lambda body: [gate, "Done."]
    with within(cpu=5, agent_cpu=3):
        pieces = [club.mention("Move 0."), *(club.say(f"Move {number}.") for number in range(1, count))]
        await club.run(club.ada, "help")
        gate.set()
        answer = await club.answer_to(pieces[9])
    assert club.posts == [answer] and moves(club.prompt) == [*range(10)]


@cases(("age", "answered"), {"59 min": (3540, True), "61 min": (3660, False), "a year": (31_536_000, False)})
async def test_mention_added_within_an_hour(club, within, age, answered):
    question = club.say("Hello.", age=age)
    with within():
        club.discord.edit(question, f"{club.discord.bot.mention} Hello.")
        await club.heard()
    assert [post.content for post in club.posts] == ["Done."] * answered


@cases(("age", "replaced"), {"340 s": (340, True), "361 s": (361, False), "580 s": (580, False)})
async def test_try_again_for_6_minutes(club, within, age, replaced):
    answer = await club.ask("Hello.", age=age)
    club.model.script = lambda body: "Better."
    with within():
        press = await try_again(club, answer)
    assert answer.content == ("Better." if replaced else "Done.")
    assert replaced or "too old to replace" in press.followups[0].content


@cases(("age", "answered"), {"59 min": (3540, True), "61 min": (3660, False)})
async def test_form_for_an_hour(club, within, age, answered):
    form = club.discord.command(club.ann, club.general, "chat")
    await club.discord.until(lambda: form.modal)
    await age_keys(club.stack.broker, "kibitz:modal:*", age)
    with within():
        said = await club.outcome(club.discord.submit(form, **dict.fromkeys(form.modal.values, "Hello.")))
    assert bool(club.model.requests) == answered and (answered or "again" in said), said


@pytest.mark.parametrize("length", [600, 601, 4000])
async def test_600_characters_shown_of_a_question(club, within, length):
    with within():
        await club.run(club.ann, "chat", message="q" * length)
    assert club.posts[0].content == f"> {'q' * 600}{'…' * (length > 600)}\n\nDone."
    assert "q" * length in club.prompt


@pytest.mark.parametrize("back", [5, 6, 100])
async def test_picture_in_the_last_5_messages(club, within, back):
    club.say("", by=club.ben, files=[png(31)])
    for number in range(back - 1):
        club.say(f"Move {number}.", by=club.ben)
    with within():
        await club.ask("What is that?")
    assert widths(club) == [31] * (back <= 5)


@pytest.mark.parametrize("count", [4, 5, 50])
async def test_4_files_before_a_question(club, within, count):
    for first in range(0, count, 10):
        club.say("", by=club.ben, files=[png(30 + n) for n in range(first, min(count, first + 10))])
    with within():
        await club.ask("What is that?")
    assert len(widths(club)) == 4


@pytest.mark.parametrize("count", [3, 4, 20])
async def test_3_links_to_messages(club, within, count):
    games = club.guild.add_channel("games")
    links = [link(club.say(f"Move {number}.", by=club.ben, where=games)) for number in range(count)]
    with within():
        await club.ask(" ".join(links))
    assert moves(club.prompt) == [0, 1, 2]


@pytest.mark.parametrize("count", [50, 51, 250])
async def test_50_pins(club, within, count):
    for number in range(count):
        club.discord.pin(club.say(f"Move {number}.", by=club.ben))
    await club.heard()
    with within():
        said = await result_of(club, "read_pins", channel="general")
    assert moves(said) == [*range(count - 50, count)] and ("There are more" in said) == (count > 50)


@pytest.mark.parametrize("count", [25, 26, 1000])
async def test_25_search_results(club, within, count):
    for number in range(count):
        club.say(f"Move {number}.", by=club.ben)
    await club.heard()
    with within():
        said = await result_of(club, "search_messages", words="move")
    assert len(moves(said)) == 25


@pytest.mark.parametrize("length", [600, 601, 2000])
async def test_catch_up_on_600_characters_of_a_message(club, within, length):
    """The author's name counts."""
    club.say("é" * (length - len("Ben: ")), by=club.ben)
    with within():
        await club.run(club.ann, "catchup")
    assert club.prompt.count("é") == 595 and ("é…" in club.prompt) == (length > 600)


@cases(
    ("days", "outcome"),
    {
        "5 years": (1827, "I will remind you"),
        "a week more": (1834, "more than five years away"),
        "1000 years": (365_000, "more than five years away"),
    },
)
async def test_reminder_in_5_years(club, within, days, outcome):
    with within():
        assert outcome in await club.run(club.ann, "remind", when=f"in {days} days", text="Move.")


@cases(("links", "is_tied"), {"3 replies": (3, True), "20 replies": (20, False)})
async def test_answer_is_tied_to_16_messages(club, within, links, is_tied):
    """Each question quotes the answer before, which is not in its history, and so may repeat the first."""
    first = latest = club.say("My address is 1 Rook Road.", by=club.ben)
    with within(cpu=5, agent_cpu=3):
        for number in range(links):
            await club.run(club.ann, "newchat")
            club.model.answer(f"Move {number}.")
            latest = await club.ask("Say that again.", reply_to=latest)
        club.discord.delete(first)
        await club.heard()
        await club.ask("And now?")
    assert moves(club.prompt) == ([] if is_tied else [links - 1])
