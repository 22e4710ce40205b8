import pytest

from kibitz_contracts.chat import Place
from kibitz_contracts.settings import Settings
from kibitz_contracts.voice import Roster
from kibitz_speech.live.addressing import holds_name, is_addressed


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *(
            (f"Hey {heard}, what now?", "Kibitz")
            for heard in ("Kibitz", "kibbitz", "Kibits", "Kibit's", "kib its")
        ),
        ("What do you think, deep blue?", "Deep Blue 🤖"),
        ("Zoe, hello.", "Zoë"),
        ("Привет, Алиса!", "Алиса"),
        ("ねえさくら今何時", "さくら"),
    ],
)
def test_a_name_is_found_as_an_ear_may_spell_it(text, name):
    assert holds_name(text, name)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("The kids broke it to bits.", "Kibitz"),
        ("Rabbits have habits, and it inhibits them.", "Kibitz"),
        ("We have both.", "Bot"),
        ("Anything at all.", "🤖"),
    ],
)
def test_other_words_are_not_the_name(text, name):
    assert not holds_name(text, name)


@pytest.mark.parametrize(
    ("text", "people", "since", "settings", "addressed"),
    [
        ("Hello.", 1, 999, {}, True),
        ("Hello.", 2, 999, {}, False),
        ("Hello, Kibitz.", 2, 999, {}, True),
        ("Hello.", 2, 5, {}, True),
        ("Hello.", 2, 0, {"call_exchange_seconds": 0}, False),
        ("Hello.", 2, 999, {"call_answers": "always"}, True),
    ],
)
def test_among_several_people_the_bot_needs_its_name_or_an_exchange(text, people, since, settings, addressed):
    roster = Roster(
        place=Place(channel_id=1), settings=Settings(**settings), bot_name="Kibitz", members=(), people=people
    )
    assert is_addressed(text, roster, since_exchange=since) is addressed
