import pytest

from benchmarks.routing import accuracy, labelled
from kibitz_agent.providers import route
from tests.support.vendors.rig import provider


@pytest.mark.parametrize(
    ("text", "tier"),
    [
        ("really??", "fast"),
        ("it costs $5 or $10", "fast"),
        ("", "fast"),
        ("see https://example.com/analyse/compare?x=1&y=2", "fast"),
        ("<@123456789012345678> " * 20 + "hi?", "fast"),
        ("Write a red-black tree in Rust with deletion", "deep"),
        ("DEMONTRE le theoreme de Rolle", "deep"),
        ("a" * 1_000_000, "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_question_goes_to_its_tier(text, tier):
    assert route(text) == tier


def test_the_router_still_gets_its_tuning_set_right():
    assert accuracy("tuning") >= 0.9


def test_no_held_out_question_is_in_the_tuning_set():
    tuning, held_out = ({text.casefold() for _, text in labelled(name)} for name in ("tuning", "held_out"))

    assert held_out and not held_out & tuning


@pytest.mark.parametrize(("handless", "tier"), [("small", "deep"), ("big", "fast")])
async def test_a_url_goes_to_a_tier_that_can_read_it(serve, start, handless, tier):
    main = provider(await serve(), models={handless: {"tools": False}})
    providers = await start(main=main, models={"fast": ["main:small"], "deep": ["main:big"]})

    assert providers.route("what is https://example.com") == tier
    assert providers.route("Analyse https://example.com in detail") == tier
    assert providers.route("hello") == "fast"
