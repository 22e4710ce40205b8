"""Reads an extension's knowledge source into a server's knowledge."""

import asyncio
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing

from cachetools import TTLCache

import kibitz
from kibitz import Hub, Notice
from kibitz.handlers import Handler
from kibitz.ownership import running
from kibitz_agent.features.extensions.guard import is_cancelled, log_failure
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.readers import NO_TEXT, SERVER_IS_FULL, Batch, SyncStep, cut_note
from kibitz_contracts.base import Contract
from kibitz_runtime.broker import Broker
from kibitz_storage import Value, working_state

READ_SECONDS = 300
MOST_CHARACTERS = 50_000_000
_BATCH_PAGES = 50
_KEEP_SECONDS = 3600


class Reading(Contract):
    id: str
    last_page: str | None = None
    """Pages are stored in the order of their ids, and this one was the last."""


_READINGS = Value(
    "kibitz:extension-reading:{source}", Reading, working_state("How far a source has been read")
)


class ExtensionReader:
    """A generator cannot go on in another agent. So each agent that takes a step reads it whole, once."""

    def __init__(self, hub: Hub, broker: Broker, max_chars: int) -> None:
        self._hub = hub
        self._broker = broker
        self._max_chars = max_chars
        self._pages: TTLCache[str, dict[str, kibitz.Page]] = TTLCache(maxsize=4, ttl=_KEEP_SECONDS)

    async def read(self, step: SyncStep) -> AsyncGenerator[Batch]:
        saved = _READINGS.at(step.source_id)
        reading = await saved.get(self._broker) or Reading(id=secrets.token_hex(8))
        self._pages[reading.id] = pages = self._pages.get(reading.id) or await self._fetch(step)
        left = sorted(each for each in pages if reading.last_page is None or each > reading.last_page)
        while left:
            ids, left = left[:_BATCH_PAGES], left[_BATCH_PAGES:]
            saved.set(step.tx, Reading(id=reading.id, last_page=ids[-1]), seconds=_KEEP_SECONDS)
            yield self._batch([pages[each] for each in ids], step, left=len(left))
        self._pages.pop(reading.id, None)
        gone = {path for path in step.known if path not in pages or not pages[path].text.strip()}
        yield Batch(is_last=True, gone=gone, is_doubtful=len(gone) > len(step.known) / 2)

    async def reset(self, source_id: int) -> None:
        async with self._broker.transaction() as tx:
            _READINGS.at(source_id).delete(tx)

    async def _fetch(self, step: SyncStep) -> dict[str, kibitz.Page]:
        if (source := self._hub.knowledge_sources.get(step.source.function)) is None:
            raise Notice("Its extension is not loaded. Ask my operator to look at my log.")
        try:
            async with asyncio.timeout(READ_SECONDS):
                return await self._all_pages(source, step.guild_id)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if is_cancelled() or isinstance(error, Notice):
                raise
            log_failure(source, error)
            raise Notice(
                "Its extension failed, or took too long. Ask my operator to look at my log."
            ) from None

    async def _all_pages(self, source: Handler, guild_id: int) -> dict[str, kibitz.Page]:
        pages, characters = {}, 0
        with running(source.extension):
            async with aclosing(source.function(await self._hub.get_context(guild_id))) as given:
                async for page in given:
                    pages[str(page.id)] = page
                    if (characters := characters + len(page.title) + len(page.text)) > MOST_CHARACTERS:
                        raise Notice(f"It has more than {MOST_CHARACTERS:,} characters.")
        return pages

    def _batch(self, pages: list[kibitz.Page], step: SyncStep, *, left: int) -> Batch:
        batch, room = Batch(left=left), step.room
        for page in pages:
            path, text = str(page.id), page.text[: self._max_chars]
            if not text.strip():
                batch.skipped[path] = NO_TEXT
            elif path not in step.known and (room := room - 1) < 0:
                batch.skipped[path] = SERVER_IS_FULL
            else:
                batch.pages.append(SourcePage(path=path, title=page.title, markdown=text, url=page.url))
                batch.notes += [cut_note(path, self._max_chars)] * (text != page.text)
        return batch
