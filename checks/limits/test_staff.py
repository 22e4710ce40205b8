"""How often helpers and mods are called on, and what the console takes from them."""

import time

import pytest

from checks.limits.cases import cases
from checks.limits.clock import age_keys
from checks.limits.test_lists import club, messages, store
from kibitz_agent.core.text_filter import WITHHELD
from kibitz_agent.features.helpdesk.records import CASES, QUESTIONS
from tests.e2e.test_safety import entries, private_channel
from tests.support.console import Visitor
from tests.support.helpdesk import KNOWN, pings
from tests.support.processes import eventually

__all__ = ["club"]

SERVICES = ("console",)
LOWERED = {"helpdesk": {"gather_seconds": 5}}
HOUR = 3600


@pytest.mark.parametrize("count", [3, 4, 20])
async def test_3_answers_in_a_case(club, within, count):
    club.model.requests.clear()
    with within(cpu=15, agent_cpu=10):
        thread = await club.post(*KNOWN)
        for _ in range(count - 1):
            await club.write(KNOWN[1], thread)
    assert len(club.model.requests) == 3 and len(pings(thread)) == (count > 3)


@pytest.mark.parametrize("count", [3, 4, 10])
async def test_3_pings_in_a_row(club, within, count):
    """Each hand-over waits for the one before, since those that come together share a ping anyway."""
    threads = [await club.post(*KNOWN, by=club.guild.add_member("Pat")) for _ in range(count)]
    with within(cpu=5, agent_cpu=3):
        for number, thread in enumerate(threads):
            await club.press(club.ada, thread.bot_messages[0], "I need a human")
            await club.discord.until(lambda: len(pings(*threads)) >= min(number + 1, 3))  # noqa: B023
        assert len(pings(*threads)) == 3
        await club.quiet()
    assert pings(*threads) == pings(*threads[:3], *threads[3:][-1:]) and len(pings(*threads)) == min(count, 4)
    assert count < 5 or all(each.mention in pings(threads[-1])[0].content for each in threads[3:])


@pytest.mark.parametrize("days", [365, 366, 10**9])
async def test_statistics_of_365_days(club, within, days):
    case = {"title": "Help", "state": "solved", "answers": 1, "had_staff": False, "parent_id": club.forum.id}
    (row,) = messages(club, 1, club.forum)
    await store(club, {CASES: [row | case | {"at": time.time() - 363 * 24 * HOUR}]})
    with within():
        said = await club.run(club.ada, "helpdesk stats", days=days)
    assert "1 case" in said if days <= 365 else "from 1 to 365 days" in said, said


@cases(
    ("blocked", "age", "timed_out"),
    {"2": (2, 0, False), "3": (3, 0, True), "3 in 9 min": (3, 540, True), "3 in 11 min": (3, 660, False)},
)
async def test_3_blocked_answers_in_10_minutes(club, within, blocked, age, timed_out):
    await club.configure(blocked_words="zebra")
    with within():
        for number in range(blocked):
            club.model.answer("A zebra.")
            assert (await club.ask("Hello.")).content == WITHHELD
            await club.saved()
            if number == 0:
                await age_keys(club.stack.broker, f"kibitz:strikes:{club.guild.id}:*", age)
    assert (club.ann.mention in await club.run(club.mo, "safety blocked")) == timed_out


@pytest.mark.parametrize("count", [5, 6, 50])
async def test_5_log_entries_in_a_minute(club, within, count):
    log = private_channel(club, "mod-log")
    await club.configure(log_channel=log.mention, blocked_words="zebra", timeout_after=0)
    club.model.script = lambda body: "A zebra."
    with within(cpu=20, agent_cpu=15):
        for _ in range(count):
            await club.ask("Hello.")
        await club.saved()
    if count > 5:
        await eventually(lambda: f"**Blocked** {count - 5} more" in log.bot_messages[-1].content)
    assert len(await entries(club, log, "**Blocked**")) == min(count, 6)


@cases(("age", "works"), {"290 s": (290, True), "301 s": (301, False)})
async def test_sign_in_link_for_5_minutes(club, within, age, works):
    token = (await club.link_for(club.ada)).partition("token=")[2]
    await age_keys(club.stack.broker, "kibitz:console:link:*", age)
    with within():
        response = await Visitor(club.stack.console_url).send("POST", "/sign-in", data={"token": token})
    assert response.status_code == 303 if works else "This link no longer works" in response.text


@cases(("hours", "works"), {"11.9 h": (11.9, True), "12.1 h": (12.1, False)})
async def test_session_of_12_hours(club, within, hours, works):
    ada = await club.sign_in(club.ada)
    await age_keys(club.stack.broker, "kibitz:console:session:*", round(hours * HOUR))
    with within():
        response = await ada.get("/moderation")
    assert response.status_code == 200 if works else "Sign in from Discord" in response.text


@cases(
    ("length", "outcome"),
    {
        "at it": (2000, "It is 42 euros"),
        "one more": (2001, "up to 2,000 characters"),
        "nearly 1 MB": (999_000, "up to 2,000 characters"),
        "1 MB": (1_000_000, "A form can carry 1 MB"),
        "100 MB": (10**8, "A form can carry 1 MB"),
    },
)
async def test_tried_question_of_2000_characters_in_a_form_of_1_megabyte(club, within, length, outcome):
    ada = await club.sign_in(club.ada)
    with within():
        assert (
            outcome
            in (await ada.post("/knowledge/try", {"question": f"{KNOWN[1]} ".ljust(length, "q")})).text
        )


SUBJECTS = ("bicycle parking", "volcanoes", "baking bread", "jazz pianos", "tax returns", "knitting socks")
SUBJECTS += ("Mars rovers", "sore knees", "Latin verbs", "puppy training", "leaking roofs")


@pytest.mark.parametrize("count", [10, 11])
async def test_10_gaps(club, within, count):
    posts = [each | {"parent_id": club.forum.id} for each in messages(club, count, club.forum)]
    case = {"title": "Help", "state": "waiting", "answers": 0, "handover": "human_wanted", "had_staff": False}
    questions = [
        each | {"case_id": each["message_id"], "text": subject, "ancestor_ids": [], "passages": []}
        for each, subject in zip(posts, SUBJECTS, strict=False)
    ]
    await store(club, {CASES: [each | case for each in posts], QUESTIONS: questions})
    with within(cpu=10, agent_cpu=8):
        await club.outcome(asking := club.discord.command(club.ada, club.general, "helpdesk gaps"))
        await club.quiet()
    said = "\n".join(each.content for each in (asking.response, *asking.followups))
    assert sum(subject in said for subject in SUBJECTS) == 10
    assert (f"not shown: {count - 10}." in said) == (count > 10)
