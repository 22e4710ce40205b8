"""The index and the search of a server's knowledge, with the real store and models."""

import asyncio
import itertools

import pytest

from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.query import Query
from kibitz_agent.providers.tokens import text_tokens
from kibitz_agent.search.embedders import LocalEmbedder
from kibitz_agent.search.errors import StoreDown
from kibitz_agent.search.memory_queue import MemoryQueue
from kibitz_runtime.config.memory import MULTILINGUAL, MemoryConfig
from kibitz_runtime.queue import Queue
from kibitz_storage import Owner
from kibitz_storage.lifecycle import Erasure
from kibitz_storage.memory_queues import STORE
from tests.agent.search.manual import PAGES, PORT, WINDOWS
from tests.support.app import open_app
from tests.support.memory import settled
from tests.support.processes import eventually

GUILD, SOURCE = 1, 1 << 60
PATIENT = {"search_seconds": 60}


async def add(app, pages, guild_id=GUILD, source_id=SOURCE):
    await app.knowledge_index.replace_pages(guild_id, source_id, pages)
    await settled(app.broker)


async def search(app, question, context=""):
    return await app.retriever.search(GUILD, frozenset({SOURCE}), Query(question, context))


async def texts(app, question, context=""):
    return [hit.section.text for hit in (await search(app, question, context)).passages]


@pytest.fixture
async def app(broker, tmp_path):
    async with open_app(broker, tmp_path, memory=PATIENT) as app:
        yield app


async def test_questions_find_their_section_and_chat_finds_none(app):
    await add(app, PAGES)
    await search(app, "port")  # the reranker is loaded
    for question, context, expected in (
        ("what port does it use", "", PORT),
        ("how much is the annual fee?", "", "42 euros"),
        ("when are the tuornaments", "", "Thursday"),
        ("--no-cache?", "", "compile everything"),
        ("lol i keep getting E1101 wtf", "", "clock ran out"),
        ("max_retries", "", "3 by default"),
        ("and on windows?", "How do I install it on Linux?", WINDOWS),
        ("why?", "The server does not listen on its port", PORT),
        ("¿Qué significa el error E1102?", "", "two white kings"),
        ("Как установить программу на Windows?", "", WINDOWS),
    ):
        assert expected in (await texts(app, question, context))[0], question
    for chat, context in itertools.product(
        ("tell me a joke about pirates", "thanks, that worked", "who painted the Mona Lisa"),
        ("", "Which port does the server listen on?"),
    ):
        assert (await search(app, chat, context)).status == "nothing", (chat, context)


async def test_a_page_is_replaced_and_removed_without_touching_its_neighbours(app):
    index = app.knowledge_index
    await add(app, PAGES)
    await add(app, PAGES[:2], source_id=SOURCE + 1)
    await index.replace_pages(GUILD, SOURCE, [SourcePage(path="ports", title="Ports", markdown="Port 1.")])
    await add(app, [SourcePage(path="ports", title="Ports", markdown="Port 2.")])
    await index.remove_pages(GUILD, SOURCE, ["install"])
    await settled(app.broker)
    assert [each.text for each in await index.sections(GUILD, SOURCE, "ports")] == ["Port 2."]
    assert await index.sections(GUILD, SOURCE, "install") == []
    assert len(await index.sections(GUILD, SOURCE + 1)) == 4

    await index.remove_source(GUILD, SOURCE)
    await add(app, PAGES)  # as a crawl would that was still running
    assert await index.sections(GUILD, SOURCE) == []


async def test_a_changed_page_is_found_in_its_old_form_until_the_new_one_is_in(app, monkeypatch):
    await add(app, PAGES)
    deliver, may_write = MemoryQueue.deliver, asyncio.Event()

    async def late(*arguments):
        await may_write.wait()
        await deliver(*arguments)

    monkeypatch.setattr(MemoryQueue, "deliver", late)
    await app.knowledge_index.replace_pages(
        GUILD, SOURCE, [SourcePage(path="ports", title="Ports", markdown="Port 1.")]
    )
    await eventually(Queue(app.broker, STORE).is_empty)
    found = await texts(app, "Which port does the server listen on?")
    may_write.set()
    await settled(app.broker)
    assert PORT in found
    assert [each.text for each in await app.knowledge_index.sections(GUILD, SOURCE, "ports")] == ["Port 1."]


async def test_an_approved_answer_goes_with_its_author(app):
    await add(app, [*PAGES, SourcePage(path="faq", title="FAQ", markdown="Castle early.", author_id=7)])
    await app.knowledge_index.erase(Erasure(Owner.MEMBER, frozenset({7})))
    await settled(app.broker)
    assert {each.location.path for each in await app.knowledge_index.sections(GUILD, SOURCE)} == {
        page.path for page in PAGES
    }


async def test_words_are_found_while_vectors_wait_and_servers_take_turns_at_those(app, monkeypatch):
    await add(app, PAGES[:1], guild_id=3)
    embedded, may_embed = [], asyncio.Event()

    async def slow(self, texts, payer):
        await may_embed.wait()
        embedded.append(payer.guild_id)
        return [[1.0] * 384 for _ in texts]

    monkeypatch.setattr(LocalEmbedder, "documents", slow)
    large = [SourcePage(path=str(number), title="Games", markdown=f"Game {number}.") for number in range(130)]
    await app.knowledge_index.replace_pages(2, SOURCE + 1, large)
    await app.knowledge_index.replace_pages(GUILD, SOURCE, PAGES)

    async def are_words_in():
        return not any([await app.knowledge_index.waiting(each) for each in (SOURCE, SOURCE + 1)])

    await eventually(are_words_in, timeout=60)
    assert (await texts(app, "Which port does the server listen on?"))[0] == PORT
    may_embed.set()
    await settled(app.broker)
    assert embedded.count(2) == 5 and embedded.index(GUILD) < 2


async def test_a_failing_embedder_leaves_the_words_and_a_failing_store_is_an_outage(app, monkeypatch):
    async def fail(*_):
        raise StoreDown("It is down.")

    await add(app, PAGES)
    monkeypatch.setattr(LocalEmbedder, "query", fail)
    assert (await texts(app, "Which port does the server listen on?"))[0] == PORT
    monkeypatch.setattr(app.store.local, "search", fail)
    assert (await search(app, "Which port does the server listen on?")).status == "down"


class PlainStore:
    """An extension's store from release 1, which keeps only the fields that it knew."""

    def __init__(self):
        self.held = []

    async def add(self, scope, memories):
        self.held += [each.model_copy(update={"location": None}) for each in memories]

    async def search(self, scope, query, limit):
        return [each for each in await self.export(scope) if query.split()[-1] in each.text][:limit]

    async def delete(self, scope):
        self.held = [each for each in self.held if not scope.holds(each)]

    async def export(self, scope):
        return [*filter(scope.holds, self.held)]


@pytest.mark.parametrize("reranker", ["none", "/no/such/folder"])
async def test_an_extensions_store_serves_without_a_reranker_within_the_token_limit(
    broker, tmp_path, reranker
):
    memory = PATIENT | {"store": "plain", "reranker": reranker}
    async with open_app(
        broker, tmp_path, memory=memory, extension=lambda hub: hub.add_store("plain", PlainStore())
    ) as app:
        tables = [
            SourcePage(path=str(n), title="Data", markdown=f"```\n{f'row {n} 1.5 ' * 400}\n```")
            for n in range(6)
        ]
        await add(app, PAGES + tables)
        (hit,) = (await search(app, "port 7431")).passages
        assert (hit.section.label, hit.section.text, hit.score) == ("Ports > Default port", PORT, None)
        assert 0 < sum(map(text_tokens, await texts(app, "row"))) < 4000
        (small,) = (
            await app.retriever.search(GUILD, frozenset({SOURCE}), Query("row"), most_tokens=200)
        ).passages
        assert text_tokens(small.section.text) <= 200


async def test_questions_can_be_compared_by_their_vectors(app):
    port, same, other = await app.retriever.embed(GUILD, ["Which port?", "What port is used?", "Is it free?"])
    assert sum(map(float.__mul__, port, same)) > sum(map(float.__mul__, port, other))


def test_one_setting_chooses_both_multilingual_models_unless_one_is_named():
    chosen = MemoryConfig(multilingual="true", embedding="openai:small")
    assert (chosen.embedding, chosen.reranker) == ("openai:small", MULTILINGUAL["reranker"])
    assert MemoryConfig(multilingual=True).embedding == MULTILINGUAL["embedding"]
    assert MemoryConfig(multilingual="false") == MemoryConfig()
