"""From a question in Discord to an answer with its sources, with the real store and the real reranker."""

import pytest

from kibitz import Memory, Scope
from kibitz_agent.knowledge.index import KnowledgeIndex
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.search.queued import QueuedStore
from kibitz_contracts.memory import Source
from kibitz_contracts.servers import Change
from kibitz_storage.servers import Servers
from tests.agent.search.manual import INSTALL, PAGES, PORT, PORTS, WINDOWS
from tests.support.memory import CONFIG, MemoryClub, remembering_stack
from tests.support.model_server import Call

SUPPRESS_EMBEDS = 4
WHICH_PORT = "Which port does the server listen on?"


@pytest.fixture(scope="module")
async def stack(tmp_path_factory):
    folder, defaults = tmp_path_factory.mktemp("citations"), CONFIG["defaults"] | {"memory": False}
    async with remembering_stack(folder, memory={"search_seconds": 60}, defaults=defaults) as stack:
        yield stack


async def add_source(club, name, *channels):
    source_id, source = (
        club.guild.add_channel("for-an-id").id,
        Source(name=name, passages=1, channel_ids=channels),
    )
    async with club.stack.broker.transaction() as tx:
        values = {("knowledge", source_id): source.model_dump(mode="json")}
        Servers(club.stack.broker).change(tx, club.guild.id, values, Change(member_id=0, at=0, summary=""))
    return source_id


async def add_pages(club, pages, *channels):
    async def nothing():
        pass

    index = KnowledgeIndex(QueuedStore(club.stack.broker, remembers=False), club.stack.broker, nothing)
    await index.replace_pages(club.guild.id, await add_source(club, "docs", *channels), pages)
    await club.settled()


@pytest.fixture
async def club(stack):
    club = MemoryClub(stack)
    await add_pages(club, PAGES)
    return club


def tools_offered(club):
    return [tool["function"]["name"] for tool in club.model.requests[-1].get("tools", ())]


async def test_a_cited_passage_is_a_link_in_the_preview_and_the_only_one_listed(club):
    club.model.script = lambda body: ["It is 7431 [1] [42]. Try `ports[1]`.", 0.4, " Good luck."]
    answer = await club.ask(WHICH_PORT)
    said = f"It is 7431 [[1]](<{PORTS}#default-port>). Try `ports[1]`."
    assert f"[1] Ports > Default port\n> {PORT}" in club.prompt
    assert answer.revisions[0].content == said
    assert answer.content == f"{said} Good luck.\n\n-# [1] [Ports > Default port](<{PORTS}#default-port>)"
    assert answer.flags & SUPPRESS_EMBEDS

    await club.ask("what's your favourite pizza topping?")
    assert ("assistant", "It is 7431. Try `ports[1]`. Good luck.") in club.messages
    assert "<documents>" not in club.prompt


async def test_a_follow_up_and_a_forum_post_are_searched_with_their_context(club):
    await club.ask("How do I install Gambit on Linux?")
    await club.ask("and on windows?")
    assert WINDOWS in club.prompt

    forum = club.guild.add_forum("help")
    post = club.discord.forum_post(club.ann, forum, WHICH_PORT, f"{club.discord.bot.mention} see title, thx")
    await club.answer_to(post)
    assert PORT in club.prompt


async def test_the_model_can_look_again_and_cite_what_it_finds(club):
    def script(body):
        if body["messages"][-1]["role"] != "tool":
            return Call("search_knowledge", {"query": "How do I install Gambit on Windows?"})
        number = body["messages"][-1]["content"].partition("] Install > Windows")[0].rpartition("[")[2]
        return f"Use winget [{number}]."

    club.model.script = script
    answer = await club.ask("What does error E1101 mean?")
    assert answer.content.startswith(f"Use winget [[1]](<{INSTALL}#windows>).\n\n-# [1] [Install > Windows]")


async def test_a_source_for_the_staff_reaches_neither_the_prompt_nor_the_tool_elsewhere(club):
    secret = SourcePage(path="keys", title="Keys", markdown="The admin password of the server is swordfish.")
    await add_pages(club, [secret], club.lounge.id)
    question = "What is the admin password of the server?"
    club.model.script = lambda body: (
        "Noted." if body["messages"][-1]["role"] == "tool" else Call("search_knowledge", {"query": question})
    )
    await club.ask(question)
    assert club.messages[-1][0] == "tool" and "swordfish" not in club.prompt
    await club.ask(question, where=club.lounge)
    assert "swordfish" in club.messages[-1][1]


async def test_a_passage_from_release_1_is_found_and_cited_by_its_name(stack):
    club = MemoryClub(stack)
    where = {"space_id": club.guild.id, "channel_id": 0, "audience_id": 0}
    source_ids = (await add_source(club, "ports.txt"),)
    old = Memory(
        kind="knowledge", id="1-1", text=PORT, at=2e9, speaker="ports.txt", source_ids=source_ids, **where
    )
    await QueuedStore(stack.broker, remembers=False).add(Scope(space_id=club.guild.id), [old])
    await club.settled()
    club.model.script = lambda body: "It is 7431 [1]."
    assert (await club.ask(WHICH_PORT)).content == "It is 7431 [1].\n\n-# [1] `ports.txt`"


async def test_a_server_without_knowledge_gets_no_tool_and_keeps_its_brackets(club):
    await club.ask("Hello")
    assert "search_knowledge" in tools_offered(club)
    other = MemoryClub(club.stack)
    other.model.script = lambda body: "See [1]."
    answer = await other.ask(WHICH_PORT)
    assert answer.content == "See [1]." and not answer.flags & SUPPRESS_EMBEDS
    assert "search_knowledge" not in tools_offered(other) and PORT not in other.prompt
