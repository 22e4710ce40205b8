"""Downloads one address of a crawl, through its redirects, and reads what is there."""

import hashlib
import re
from dataclasses import dataclass
from functools import partial
from urllib.parse import urljoin

from yarl import URL

from kibitz_agent.files import Unreadable
from kibitz_agent.files.document import ParsedDocument
from kibitz_agent.knowledge.crawl.addresses import is_under, normalized, path_of
from kibitz_agent.knowledge.crawl.client import Forbidden, SiteClient, asks_to_slow_down, is_passing
from kibitz_agent.knowledge.crawl.frontier import Result
from kibitz_agent.knowledge.formats.reading import read_document
from kibitz_agent.knowledge.formats.sitemaps import Listing, read_listing
from kibitz_agent.knowledge.parser import Parser
from kibitz_agent.knowledge.readers import as_sentence
from kibitz_agent.web.fetcher import MOST_REDIRECTS, TOO_MANY_REDIRECTS, BadStatus, NotFetched

ERROR_PAGE = "The site shows an error page there."
_GONE, _REFUSED = (404, 410), 403
_LOGIN = re.compile(r"/(log-?in|sign[-_]?in|sso|oauth2?|authorize)(/|\.|$)", re.IGNORECASE)
_ERROR_TITLE = re.compile(
    r"\W*((error|http) )?([45]\d\d\W*)?((page|file) )?"
    r"(not found|service (temporarily )?unavailable|bad gateway|internal server error|just a moment"
    r"|(site )?(is )?(down for|under) maintenance|we.ll be (right )?back( soon)?)"
    r"\W*($|[|·–-])",
    re.IGNORECASE,
)
_ERROR_PAGE_LENGTH = 400
_LINK_TARGET = re.compile(r"\]\([^)\]\s]*\)")


@dataclass(frozen=True)
class Downloaded:
    url: URL
    """Where the redirects ended."""
    content: ParsedDocument | Listing


@dataclass(frozen=True)
class Missed:
    result: Result
    reason: str
    tries: int = 1
    """How often it is worth asking, in all."""
    is_too_fast: bool = False
    is_refused: bool = False


class PageDownloader:
    def __init__(self, client: SiteClient, parser: Parser, *, max_chars: int) -> None:
        self._client = client
        self._parser = parser
        self._max_chars = max_chars

    async def visit(
        self, address: str, *, scope: str | None, is_listing: bool = False
    ) -> Downloaded | Missed:
        """Redirects may lead anywhere in the scope or, without one, anywhere. Raises `NotYet`."""
        url = first = URL(address)
        for _ in range(MOST_REDIRECTS + 1):
            try:
                content = await self._read(url, is_listing)
                location = content.redirect if isinstance(content, ParsedDocument) else None
                if location is None or normalized(location) == url:
                    return Downloaded(url, content)
            except BadStatus as error:
                if not (location := error.location):
                    return _missed(error)
            except NotFetched as error:
                return Missed(Result.ABSENT if isinstance(error, Forbidden) else Result.FAILED, str(error))
            except Unreadable as cause:
                return Missed(Result.FAILED, as_sentence(cause))
            if isinstance(target := _follow(url, location, first, scope), Missed):
                return target
            url = target
        return Missed(Result.FAILED, TOO_MANY_REDIRECTS)

    async def _read(self, url: URL, is_listing: bool) -> ParsedDocument | Listing:
        got = await self._client.get(url)
        if is_listing:
            return await self._parser.run(partial(read_listing, got.url, got.data))
        read = partial(read_document, got.name, got.data, url=got.url, max_chars=self._max_chars)
        return await self._parser.run(partial(read, media_type=got.media_type, charset=got.charset))


def _follow(url: URL, location: str, first: URL, scope: str | None) -> URL | Missed:
    try:
        target = normalized(urljoin(str(url), location))
    except ValueError:
        target = None
    if target is None:
        return Missed(Result.FAILED, "It redirects to something that is not a web address.")
    if _LOGIN.search(target.path) and not _LOGIN.search(first.path) and (target.query or scope is None):
        return Missed(Result.FAILED, "It needs a login.")
    if scope is not None and not is_under(path_of(target), scope):
        return Missed(Result.ABSENT, "It redirects to an address outside the site.")
    return target


def _missed(error: BadStatus) -> Missed:
    if error.status in _GONE:
        return Missed(Result.ABSENT, str(error))
    if asks_to_slow_down(error):
        return Missed(Result.FAILED, str(error), tries=5, is_too_fast=True)
    return Missed(
        Result.FAILED, str(error), tries=2 if is_passing(error) else 1, is_refused=error.status == _REFUSED
    )


def is_error_page(document: ParsedDocument) -> bool:
    """Some sites say "Not found" or "Under maintenance" with status 200. A page about an error says more."""
    is_bare = len(document.markdown) < _ERROR_PAGE_LENGTH and "##" not in document.markdown
    return is_bare and bool(_ERROR_TITLE.match(document.title or document.markdown))


def is_folder_listing(document: ParsedDocument) -> bool:
    """What a web server shows for a folder with no page of its own."""
    return document.title.startswith(("Index of /", "Directory listing for /"))


def digest_of(text: str) -> str:
    """Without the links' targets, which differ for the same page at another address."""
    return hashlib.sha256(_LINK_TARGET.sub("", text).encode(errors="replace")).hexdigest()[:16]
