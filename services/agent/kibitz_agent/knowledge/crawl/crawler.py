"""Takes every page under an address: from llms.txt, from sitemaps, and by following links.

    robots.txt -> the first page -> listings -> pages and their links -> known pages that nothing led to

Its place is kept in Redis after each batch, so another agent can go on from there.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress

from pydantic import BaseModel
from yarl import URL

from kibitz import Notice
from kibitz_agent.files.document import NEEDS_SCRIPT, ParsedDocument, absolute_links
from kibitz_agent.knowledge.crawl import addresses
from kibitz_agent.knowledge.crawl.client import LONGEST_WAIT_SECONDS, NotYet, Robots, SiteClient
from kibitz_agent.knowledge.crawl.frontier import ENDLESS, CrawlEntry, Frontier, Result
from kibitz_agent.knowledge.crawl.visiting import (
    ERROR_PAGE,
    Downloaded,
    Missed,
    PageDownloader,
    digest_of,
    is_error_page,
    is_folder_listing,
)
from kibitz_agent.knowledge.formats.sitemaps import Listing
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.readers import NO_TEXT, SERVER_IS_FULL, Batch, SyncStep, cut_note
from kibitz_agent.web.fetcher import Fetcher, FetchSession
from kibitz_runtime.broker import Broker
from kibitz_runtime.config.knowledge import KnowledgeConfig
from kibitz_storage import Hash, Value
from kibitz_storage.registry import working_state

_BATCH_PAGES, _BATCH_SECONDS = 32, 2
_ADDRESSES_PER_PAGE = 4
"""Copies, redirects and dead links are addresses too."""
_MOST_MISSES_IN_A_ROW = 100
_DEEP = 100
"""After this many links in a row, a page that differs from another only in its numbers is a dead end."""
_MISSING_PAGE = "kibitz-checks-that-this-page-is-missing"
_STATE_SECONDS = 2 * 24 * 3600


class CrawlState(BaseModel):
    scope: str = ""
    """Empty until the first page has answered."""
    home: str = ""
    known_before: int = 0
    robots: dict[str, Robots] = {}
    ready_at: float = 0
    first_tries: int = 0
    missing_digest: str = ""
    """Of what the site shows, with status 200, for an address that does not exist."""
    deep_shapes: list[str] = []
    """The digests of the latest deep pages, without their numbers."""
    reasons: dict[str, int] = {}
    misses_in_a_row: int = 0
    has_listing: bool = False
    has_checked_known: bool = False
    is_sound: bool = False
    """All that links and listings led to has been read, without a failure."""


_CRAWLS = working_state("How far the reading of a site has come")
_STATES = Value("kibitz:crawl:{source}", CrawlState, _CRAWLS)
_VISITS = Hash("kibitz:crawl:{source}:visits", CrawlEntry, _CRAWLS)


class Crawler:
    def __init__(self, broker: Broker, fetcher: Fetcher, config: KnowledgeConfig, *, max_chars: int) -> None:
        self._broker = broker
        self._fetcher = fetcher
        self._config = config
        self._max_chars = max_chars

    async def read(self, step: SyncStep) -> AsyncGenerator[Batch]:
        saved_state, saved_visits = _STATES.at(step.source_id), _VISITS.at(step.source_id)
        state = await saved_state.get(self._broker) or CrawlState(known_before=len(step.known))
        most = _ADDRESSES_PER_PAGE * self._config.crawl_pages
        frontier = Frontier(await saved_visits.all(self._broker), step.known, most=most)
        async with self._fetcher.session() as session:
            crawl = _Crawl(step, state, frontier, session, self._config, self._max_chars)
            while batch := await crawl.next_batch():
                saved_state.set(step.tx, state, seconds=_STATE_SECONDS)
                if frontier.changed:
                    saved_visits.set(step.tx, frontier.changed)
                    frontier.changed.clear()
                saved_visits.expire(step.tx, _STATE_SECONDS)
                yield batch
            yield crawl.last_batch()

    async def reset(self, source_id: int) -> None:
        async with self._broker.transaction() as tx:
            _STATES.at(source_id).delete(tx)
            _VISITS.at(source_id).delete(tx)


class _Crawl:
    def __init__(
        self,
        step: SyncStep,
        state: CrawlState,
        frontier: Frontier,
        session: FetchSession,
        config: KnowledgeConfig,
        max_chars: int,
    ) -> None:
        self._step = step
        self._state = state
        self._frontier = frontier
        self._config = config
        self._client = SiteClient(session, state.robots, state.ready_at)
        self._downloader = PageDownloader(self._client, step.parser, max_chars=max_chars)
        self._batch = Batch()
        self._seen_links: set[str] = set()

    async def next_batch(self) -> Batch | None:
        """None when nothing is left to read."""
        self._batch, state = Batch(), self._state
        self._give_up_if_hopeless()
        if not state.scope:
            with suppress(NotYet):
                await self._begin()
        elif self._frontier or self._add_known_pages():
            await self._visit_some()
        else:
            return None
        state.robots, state.ready_at = self._client.robots, self._client.ready_at
        if self._client.wait > LONGEST_WAIT_SECONDS:
            raise Notice("The site asks me to wait for over an hour. I will try again at the next refresh.")
        self._batch.left, self._batch.pause = self._frontier.results[Result.PENDING], self._client.wait
        return self._batch

    def last_batch(self) -> Batch:
        frontier, scope = self._frontier, self._state.scope
        if not frontier.results[Result.TAKEN]:
            raise Notice(self._main_reason())
        gone = {path for path in self._step.known if frontier.result_of(path) in (None, Result.ABSENT)}
        batch = Batch(is_last=True, gone=gone, is_doubtful=not self._is_healthy())
        if frontier.results.total() == 1 and "/" in scope:
            above = f"{URL(self._state.home).scheme}://{scope.rpartition('/')[0]}/"
            batch.notes.append(f"No other page lies under that address. For more, add <{above}>.")
        return batch

    async def _begin(self) -> None:
        start, state = URL(self._step.source.url or ""), self._state
        is_listing = start.name.endswith(("llms.txt", "sitemap.txt", "sitemap.txt.gz", ".xml", ".xml.gz"))
        first = await self._downloader.visit(str(start), scope=None, is_listing=is_listing)
        if isinstance(first, Missed) and first.result is Result.FAILED:
            state.first_tries += 1
            if state.first_tries >= first.tries:
                raise Notice(first.reason)
            return self._client.pause(2 ** (state.first_tries - 1))
        home = first.url if isinstance(first, Downloaded) else start
        scope, known = addresses.scope_after_redirect(start, home), self._step.known
        if known and not any(addresses.is_under(path, scope) for path in known):
            raise Notice(f"It now leads to <{home.with_query(None)}>. If it has moved, add that address.")
        if len(known) > 1:
            probe = await self._downloader.visit(f"{home.scheme}://{scope}/{_MISSING_PAGE}", scope=scope)
            if isinstance(probe, Downloaded) and isinstance(probe.content, ParsedDocument):
                state.missing_digest = digest_of(probe.content.markdown)
        named = absolute_links(str(home.origin()), (await self._client.rules_of(home)).sitemaps)
        listings = [*named, *addresses.usual_listings(home, scope)]
        state.scope, state.home = scope, str(home)
        path = str(home) if is_listing else addresses.path_of(home)
        self._frontier.put(path, CrawlEntry(url=str(home), is_listing=is_listing, result=Result.FAILED))
        await self._settle(path, first)
        self._add_listings(listings)
        return None

    async def _visit_some(self) -> None:
        paths = self._frontier.take(_BATCH_PAGES)
        outcomes: dict[str, Downloaded | Missed] = {}
        waiting, deadline = iter(paths), time.monotonic() + _BATCH_SECONDS

        async def work() -> None:
            for path in waiting:
                visit = self._frontier.visits[path]
                if not visit.is_listing and (limit := self._limit_for(path)):
                    outcomes[path] = Missed(Result.FAILED, limit, tries=0)
                    continue
                scope = None if visit.is_listing else self._state.scope
                with suppress(NotYet):
                    outcomes[path] = await self._downloader.visit(
                        visit.url, scope=scope, is_listing=visit.is_listing
                    )
                if time.monotonic() + self._client.wait > deadline or _is_too_fast(outcomes.get(path)):
                    return

        async with asyncio.TaskGroup() as group:
            for _ in range(
                await self._client.requests_at_once(URL(self._state.home), self._config.site_requests)
            ):
                group.create_task(work())
        for path in paths:  # in their order, so that the same site gives the same result
            if path in outcomes:
                await self._settle(path, outcomes[path])
            else:
                self._frontier.update(path)

    async def _settle(self, path: str, outcome: Downloaded | Missed) -> None:
        frontier, visit = self._frontier, self._frontier.visits[path]
        if visit.result is Result.TAKEN:  # a redirect has led here meanwhile
            return
        if isinstance(outcome, Missed):
            self._miss(path, outcome)
        elif isinstance(outcome.content, Listing):
            frontier.update(path, result=Result.TAKEN)
            if not (self._state.has_listing or outcome.content.is_feed):
                # A sitemap of another folder or host says nothing about which of our pages are gone.
                ours = await asyncio.to_thread(
                    addresses.pages_under, self._state.scope, outcome.content.pages
                )
                self._state.has_listing = bool(ours)
            self._add_listings(outcome.content.listings)
            await self._add_pages(outcome.content.pages, parent=None)
        else:
            if (target := addresses.path_of(outcome.url)) != path:
                frontier.update(path, result=Result.ABSENT)
                if frontier.result_of(target) not in (None, Result.PENDING):
                    return
                frontier.put(target, visit.model_copy(update={"result": Result.FAILED}))
            if self._take(target, outcome.url, outcome.content):
                await self._add_pages(outcome.content.links, parent=target)

    def _miss(self, path: str, missed: Missed) -> None:
        tries = self._frontier.visits[path].tries + 1
        if tries < missed.tries:
            self._frontier.update(path, tries=tries)
            if missed.is_too_fast:
                self._client.pause(2 ** (tries - 1))
                self._count(missed.reason, is_miss=True)
        elif missed.is_refused and self._state.is_sound:  # S3 refuses a file that it does not have
            self._skip(path, Result.ABSENT, missed.reason)
        else:
            self._skip(path, missed.result, missed.reason, is_miss=bool(missed.tries))

    def _take(self, path: str, url: URL, document: ParsedDocument) -> bool:
        """Returns whether its links are worth following."""
        digest = digest_of(document.markdown)
        if document.needs_script:
            self._skip(path, Result.FAILED, NEEDS_SCRIPT, is_miss=True)
        elif is_folder_listing(document):
            self._frontier.update(path, result=Result.ABSENT)
        elif not document.markdown:
            self._skip(path, Result.ABSENT, NO_TEXT)
        elif digest == self._state.missing_digest or is_error_page(document):
            is_missing = digest == self._state.missing_digest or "not found" in document.title.lower()
            self._skip(path, Result.ABSENT if is_missing else Result.FAILED, ERROR_PAGE)
            return str(url) == self._state.home
        elif digest in self._frontier.digests:
            self._skip(path, Result.ABSENT, "It is a copy of another page.")
            return self._frontier.visits[path].depth < 2
        elif self._is_repeating(path, document):
            self._skip(path, Result.ABSENT, ENDLESS)
            return False
        elif limit := self._limit_for(path):
            self._skip(path, Result.FAILED, limit)
        else:
            self._state.misses_in_a_row = 0
            self._frontier.update(path, result=Result.TAKEN, digest=digest)
            title = document.title or url.raw_name or path
            self._batch.pages.append(
                SourcePage(path=path, title=title, url=str(url), markdown=document.markdown)
            )
            self._batch.notes += [cut_note(path, len(document.markdown))] if document.is_cut else []
        return True

    def _skip(self, path: str, result: Result, reason: str, *, is_miss: bool = False) -> None:
        self._frontier.update(path, result=result)
        if not self._frontier.visits[path].is_listing:  # most of those are only guesses
            self._batch.skipped[path] = reason
            self._count(reason, is_miss=is_miss and result is Result.FAILED)

    def _count(self, reason: str, *, is_miss: bool) -> None:
        self._state.reasons[reason] = self._state.reasons.get(reason, 0) + 1
        self._state.misses_in_a_row += is_miss

    async def _add_pages(self, links: Iterable[str], *, parent: str | None) -> None:
        if new := [link for link in links if link not in self._seen_links]:
            self._seen_links.update(new)
            for path, url in (await asyncio.to_thread(addresses.pages_under, self._state.scope, new)).items():
                if reason := self._frontier.add(path, url, parent=parent):
                    self._batch.skipped[path] = reason

    def _add_listings(self, listings: Iterable[str]) -> None:
        for url in filter(None, map(addresses.normalized, listings)):
            self._frontier.add_listing(str(url))

    def _add_known_pages(self) -> bool:
        """Nothing leads to these any more. Unless a sitemap has left them out, the site is asked for them."""
        state, frontier = self._state, self._frontier
        if state.has_checked_known:
            return False
        state.has_checked_known, home = True, URL(state.home)
        if (
            self._is_healthy()
            and frontier.result_of(addresses.path_of(home)) is Result.ABSENT
            and state.missing_digest
        ):
            state.missing_digest = ""  # some sites show their first page in place of a missing one
            frontier.update(addresses.path_of(home), result=Result.PENDING)
        state.is_sound = self._is_healthy() and not frontier.results[Result.FAILED]
        has_failures = any(visit.result is Result.FAILED for visit in frontier.visits.values())
        if has_failures or not (state.is_sound and state.has_listing):
            for path, url in self._step.known.items():
                frontier.add(path, url or "")
        return bool(frontier)

    def _is_healthy(self) -> bool:
        return 2 * self._frontier.results[Result.TAKEN] >= self._state.known_before

    def _is_repeating(self, path: str, document: ParsedDocument) -> bool:
        if self._frontier.visits[path].depth < _DEEP:
            return False
        shape = digest_of(addresses.without_counters(document.markdown))
        latest = self._state.deep_shapes
        self._state.deep_shapes = [*latest[-_BATCH_PAGES:], shape]
        return shape in latest

    def _limit_for(self, path: str) -> str | None:
        if path in self._step.known:
            return None
        new = sum(page.path not in self._step.known for page in self._batch.pages)
        if len(self._step.known) + new >= (most := self._config.crawl_pages):
            return f"My operator allows {most:,} pages from one site."
        return SERVER_IS_FULL if new >= self._step.room else None

    def _give_up_if_hopeless(self) -> None:
        if self._state.misses_in_a_row >= _MOST_MISSES_IN_A_ROW and not self._frontier.has_markdown_pending():
            raise Notice(self._main_reason())

    def _main_reason(self) -> str:
        reasons = Counter(self._state.reasons).most_common(1)
        return reasons[0][0] if reasons else "I found no page under that address."


def _is_too_fast(outcome: Downloaded | Missed | None) -> bool:
    return isinstance(outcome, Missed) and outcome.is_too_fast
