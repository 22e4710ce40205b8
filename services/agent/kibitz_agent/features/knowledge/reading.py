"""Gets what an admin gave, an attachment, an upload or an address, and reads it as one page or an archive."""

import hashlib
import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from functools import partial

from kibitz import Notice
from kibitz_agent.files import Unreadable
from kibitz_agent.files.document import NEEDS_SCRIPT, ParsedDocument
from kibitz_agent.history.attachments import Attachments
from kibitz_agent.knowledge.crawl.addresses import normalized, path_of
from kibitz_agent.knowledge.crawl.visiting import ERROR_PAGE, is_error_page
from kibitz_agent.knowledge.formats.archives import Unpacked, is_archive, unpack
from kibitz_agent.knowledge.formats.reading import read_document
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.parser import Parser
from kibitz_agent.knowledge.readers import Batch, SyncStep
from kibitz_agent.web.fetcher import Fetcher
from kibitz_contracts.chat import Attachment
from kibitz_contracts.knowledge import Upload
from kibitz_runtime.config import Config
from kibitz_storage.blobs import Blobs

NAME_LENGTH = 100
"""The most that autocomplete can offer."""

Origin = Attachment | Upload | str


@dataclass(frozen=True)
class SourceContent:
    name: str
    """What the source is called, unless the admin names it."""
    file_name: str
    data: bytes = field(repr=False)
    kind: str = "file"
    url: str = ""
    """Empty for an address that members must not see."""
    media_type: str = ""
    charset: str | None = None

    def as_page(self, document: ParsedDocument, name: str) -> SourcePage:
        """A citation shows the title. Without a link, the source's name says more about where to look."""
        url = normalized(self.url)
        return SourcePage(
            path=path_of(url) if url else name,
            title=(document.title if url else "") or name,
            url=self.url or None,
            markdown=document.markdown,
        )


class ContentReader:
    """It is also the `SourceReader` that reads a single page again."""

    def __init__(self, attachments: Attachments, blobs: Blobs, config: Config) -> None:
        self._attachments = attachments
        self._blobs = blobs
        self._links = config.tools.read_url
        self._limits = config.limits
        self._archive_bytes = config.knowledge.archive_bytes

    def require_links(self) -> None:
        if not self._links.enabled:
            raise Notice("My operator has switched the reading of links off. Attach the file instead.")

    async def get(self, origin: Origin) -> SourceContent:
        if isinstance(origin, str):
            return await self._download(origin)
        name, kind = document_name(origin.name), "archive" if is_archive(origin.name) else "file"
        if isinstance(origin, Upload):
            (data,) = await self._blobs.get([origin.blob])
            if data is None:
                raise Notice("The upload has expired. Please try again.")
            return SourceContent(name, origin.name, data, "folder" if origin.is_folder else kind)
        try:
            return SourceContent(name, origin.name, await self._attachments.download(origin), kind)
        except Unreadable as cause:
            raise _refusal(name, cause) from None

    async def document(self, content: SourceContent, parser: Parser) -> ParsedDocument:
        read = partial(read_document, content.file_name, content.data, max_chars=self._limits.file_characters)
        try:
            document = await parser.run(
                partial(read, url=content.url, media_type=content.media_type, charset=content.charset)
            )
        except Unreadable as cause:
            raise _refusal(content.name, cause) from None
        if not document.markdown:
            raise Notice(NEEDS_SCRIPT if document.needs_script else f"I found no text in `{content.name}`.")
        if content.kind == "page" and is_error_page(document):
            raise Notice(ERROR_PAGE)
        return document

    async def archive(self, content: SourceContent, parser: Parser) -> Unpacked:
        limits = {"most_bytes": self._archive_bytes, "most_file_bytes": self._limits.attachment_bytes}
        try:
            return await parser.run(partial(unpack, content.data, **limits))
        except Unreadable as cause:
            raise _refusal(content.name, cause) from None

    async def read(self, step: SyncStep) -> AsyncGenerator[Batch]:
        content = await self._download(step.source.url or "")
        yield Batch(
            is_last=True, pages=[content.as_page(await self.document(content, step.parser), step.source.name)]
        )

    async def reset(self, source_id: int) -> None:
        """One page has no place to forget."""

    async def _download(self, address: str) -> SourceContent:
        self.require_links()
        got, name = await Fetcher(self._links).fetch(address), document_name(address)
        is_packed = is_archive(got.name, got.media_type) or is_archive(name)
        url = normalized(address)
        public = str(url) if url and not url.query else ""  # a query or a password may be a secret
        return SourceContent(
            name, got.name, got.data, "archive" if is_packed else "page", public, got.media_type, got.charset
        )


def document_name(given: str) -> str:
    """Members see it, so an address loses its query and its password. A long one keeps both ends."""
    name = " ".join(given.replace("`", "").split())
    if found := re.match(r"https?://(?:[^/@]*@)?([^?#]*)(\?[^#]*)?", name, re.IGNORECASE):
        name = found[1] + (f" ({hashlib.sha256(found[2].encode()).hexdigest()[:6]})" if found[2] else "")
    return name if len(name) <= NAME_LENGTH else f"{name[:49]}…{name[-50:]}"


def _refusal(name: str, cause: Unreadable) -> Notice:
    return Notice(f"I cannot take `{name}`: {cause}.")
