"""How long an extension's names may be, and how long its functions may take."""

import time
from contextlib import nullcontext
from inspect import Parameter, Signature
from pathlib import Path

import pytest

from checks.limits.cases import cases
from checks.limits.test_knowledge import INDEXING, add
from kibitz import Hub
from kibitz_contracts.chat import Place
from kibitz_contracts.events import QUEUE, Answered, Happened, Origin
from kibitz_runtime.queue import Queue
from tests.support.processes import eventually

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """A second extension has a name of 40 characters."""
    long_name = tmp_path_factory.mktemp("extensions") / f"{'n' * 40}.py"
    long_name.write_text(
        "from kibitz import ExtensionSettings\n\nclass Settings(ExtensionSettings):\n    size: int = 1\n"
    )
    return {"extensions": [str(HERE / "extension.py"), str(HERE / "lowered.py"), str(long_name)]}


def failures(club, function):
    return len(club.stack.agent.events(function=f"extension.{function}", error="TimeoutError"))


async def test_name_of_32_characters(club, within):
    with within():
        await club.configure(**{f"{'n' * 32}.size": 2})
    assert not (await club.run(club.ada, "config set", key=f"{'n' * 40}.size", value="2")).startswith("Set ")


@pytest.mark.parametrize("length", [200, 201, 10**7])
async def test_key_of_200_characters(club, within, length):
    with within():
        said = await club.run(club.ann, "store", length=length)
    assert said == "Kept under 200." if length <= 200 else "1 to 200 characters" in said


ROOM = 98 - len("extension") - len("pick")


@cases(
    ("sizes", "refusal"),
    {
        "all at once": ({"buttons": 25, "label": 80, "argument": ROOM}, None),
        "26 buttons": ({"buttons": 26}, "takes 25 buttons"),
        "10000 buttons": ({"buttons": 10_000}, "takes 25 buttons"),
        "a label of 81": ({"label": 81}, "1 to 80 characters"),
        "a character more in the argument": ({"argument": ROOM + 1}, "characters together"),
        "an argument of a million": ({"argument": 10**6}, "characters together"),
    },
)
async def test_25_buttons_with_labels_of_80_and_arguments_of_98(club, within, sizes, refusal):
    with within():
        said = await club.run(club.ann, "offer", **sizes)
    if refusal:
        assert refusal in said and club.posts == []
    else:
        (post,) = club.posts
        assert len(post.buttons) == 25
        press = club.discord.press(club.ann, post, "L" * 80)
        assert (await club.discord.until(lambda: press.followups))[0].content == f"Got {ROOM}."


@cases(("seconds", "said"), {"2.5 s": (2.5, "Done."), "a day": (86_400, "Done."), "1.5 s": (1.5, "Hooked.")})
async def test_hook_of_2_seconds(club, within, seconds, said):
    with within():
        assert (await club.ask(f"before {seconds}")).content == said


@pytest.mark.parametrize("seconds", [0.3, 0.7, 20])
async def test_outgoing_hook_of_half_a_second(club, within, seconds):
    await club.configure(streaming=False)
    club.model.answer(text := f"outgoing {seconds}")
    with within():
        assert (await club.ask("Go on.")).content == ("Hooked." if seconds < 0.5 else text)


async def test_hook_is_skipped_after_3_time_outs(club, within):
    with within():
        for count, said in ((2, "Hooked."), (3, "Done.")):
            for _ in range(count):
                assert (await club.ask("before 100")).content == "Done."
            assert (await club.ask("before 0.01")).content == said


@pytest.mark.parametrize("seconds", [1, 3, 86_400])
async def test_listener_for_2_seconds(club, within, seconds):
    before = failures(club, "slow_listener")
    with within():
        await club.ask(f"listener {seconds}")
        await eventually(lambda: len(club.posts) == 2 or failures(club, "slow_listener") > before)
    assert [post.content for post in club.posts[1:]] == ["Heard."] * (seconds < 2)


@pytest.mark.parametrize("minutes", [59, 61, 10_000])
async def test_event_of_an_hour(club, within, minutes):
    await club.ask("Hello.")  # the agent comes to know the server
    origin = Origin(place=Place(guild_id=club.guild.id, channel_id=club.general.id), member_id=club.ann.id)
    event, queue = Answered(question="listener 0.01", answer=""), Queue(club.stack.broker, QUEUE)

    async def is_done():
        return not await club.stack.broker.run("EXISTS", queue.key())

    with within():
        await queue.submit(Happened(event=event, origin=origin, at=time.time() - 60 * minutes))
        await eventually(is_done)
        await club.stack.idle()
    assert [post.content for post in club.posts[1:]] == ["Heard."] * (minutes < 60)


@pytest.mark.parametrize("seconds", [1, 3, 86_400])
async def test_source_for_2_seconds(club, within, seconds):
    await club.run(club.ada, "delay", seconds=seconds)
    with within(**INDEXING):
        said = await add(club, source="extension.slow_pages")
    assert "1 page," in said if seconds < 2 else "I could not add" in said, said


@cases(
    ("fields", "length", "refusal"),
    {
        "at it": (5, 45, None),
        "6 fields": (6, 45, "one to five"),
        "200 fields": (200, 45, "one to five"),
        "a title of 46": (5, 46, "45 characters"),
    },
)
def test_form_of_5_fields_and_a_title_of_45_characters(fields, length, refusal):
    """The extension is refused when it loads."""

    async def form(ctx, **answers): ...

    names = ["ctx", *(f"field{number}" for number in range(fields))]
    form.__signature__ = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])
    form.__annotations__ = dict.fromkeys(names[1:], str)
    with pytest.raises((TypeError, ValueError), match=refusal) if refusal else nullcontext():
        Hub().add_button(form, modal="T" * length)
