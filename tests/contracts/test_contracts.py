import json

import pytest

from kibitz_contracts.chat import Member, Message, Place
from kibitz_contracts.jobs import Question
from kibitz_contracts.servers import Server
from kibitz_contracts.settings import Settings
from kibitz_contracts.snowflakes import snowflake_at, time_of

GUILD, CATEGORY, CHANNEL, THREAD = 1, 2, 3, 4
IN_THREAD = Place(guild_id=GUILD, ancestor_ids=(CATEGORY, CHANNEL), channel_id=THREAD)


def test_a_document_says_what_it_is_and_a_reader_ignores_fields_from_the_future():
    message = Message(id=2**63 + 1, author_id=2, author_name="Ann", text="hi", names={3: "Ben"})
    question = Question(id=message.id, member=Member(id=2, name="Ann"), place=IN_THREAD, message=message)
    sent = json.loads(question.model_dump_json())
    assert (sent["kind"], sent["version"]) == ("question", 1)
    sent["mood"] = sent["member"]["mood"] = "curious"
    assert Question.model_validate_json(json.dumps(sent)) == question


def test_a_snowflake_carries_its_time():
    assert time_of(175928847299117063) == 1462015105.796
    assert time_of(snowflake_at(1_700_000_000.5)) == 1_700_000_000.5


def test_the_innermost_setting_wins_and_the_operators_rate_is_a_cap():
    server = Server(
        settings={
            GUILD: {"persona": "server", "streaming": False, "turns_per_minute": 99, "from_the_future": 1},
            CHANNEL: {"persona": "channel"},
            99: {"persona": "elsewhere"},
        }
    )
    assert server.settings_at(IN_THREAD, Settings()) == Settings(persona="channel", streaming=False)


@pytest.mark.parametrize(
    ("modes", "mode"),
    [
        ({}, "mention"),
        ({CATEGORY: "off"}, "off"),
        ({CATEGORY: "off", CHANNEL: "always"}, "always"),
        ({9: "off"}, "mention"),
    ],
)
def test_a_thread_inherits_its_mode(modes, mode):
    assert Server(modes=modes).mode_at(IN_THREAD) == mode


@pytest.mark.parametrize(
    ("members", "roles", "blocked"),
    [
        ({}, {}, False),
        ({}, {GUILD: "blocked"}, True),
        ({}, {GUILD: "blocked", 10: "allowed"}, False),
        ({}, {10: "allowed", 11: "blocked"}, True),
        ({7: "allowed"}, {11: "blocked"}, False),
        ({7: "blocked"}, {10: "allowed"}, True),
        ({8: "blocked"}, {12: "blocked"}, False),
    ],
)
def test_the_most_specific_access_rule_wins(members, roles, blocked):
    assert Server(members=members, roles=roles).blocks(7, [GUILD, 10, 11], GUILD) is blocked
