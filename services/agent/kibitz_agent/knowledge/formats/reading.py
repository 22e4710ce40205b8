"""Picks the reader for a document, by its name or the media type that a site gave it."""

import re
import zlib
from dataclasses import replace
from pathlib import PurePosixPath

from kibitz_agent.files.content import Text, Unreadable, parsing
from kibitz_agent.files.document import PAGE_BREAK, ParsedDocument, fenced
from kibitz_agent.files.file_types import read_file

HTML = (".html", ".htm", ".xhtml")
MARKDOWN = (".md", ".markdown", ".mdx", ".mdown", ".mdoc", ".qmd", ".rmd")
RST = (".rst", ".rest", ".rst.txt")
HTML_TYPES = ("text/html", "application/xhtml+xml")
_MARKDOWN_TYPES = ("text/markdown", "text/x-markdown")
_CODE = frozenset(
    ".bash .bat .c .cfg .conf .cpp .cs .css .env .go .h .hpp .ini .java .js .json .jsx .kt .lua .php .pl"  # noqa: SIM905
    " .properties .ps1 .py .r .rb .rs .sh .sql .swift .tf .toml .ts .tsx .xml .yaml .yml .zsh".split()
)
_STARTS_AS_HTML = re.compile(rb"\W*(<!doctype html|<html)", re.IGNORECASE)
_HTML_CHARACTERS = 20_000_000
"""Most of a page is markup, so the limit on its text is applied afterwards."""
_TITLE_LENGTH = 200
_ANY_PICTURE = 50_000_000


def read_document(
    name: str,
    data: bytes,
    *,
    max_chars: int,
    url: str = "",
    media_type: str = "",
    charset: str | None = None,
) -> ParsedDocument:
    """Raises `Unreadable`. Each reader is imported on use, since most sources need only one."""
    lowered = name.lower()
    is_html = media_type in HTML_TYPES or (not media_type and lowered.endswith(HTML))
    if data.startswith(b"%PDF-") or not (is_html or _starts_as_html(lowered, data)):
        text = _text_of(name, data, max_chars)
        document = replace(_read_text(lowered, text.text, media_type, url), is_cut=text.cut)
    else:
        from kibitz_agent.files.html import read_html

        with parsing("web page"):
            document = read_html(_decoded(name, data, media_type, charset), url)
    return replace(
        document,
        title=document.title.replace("\0", "")[:_TITLE_LENGTH],
        markdown=document.markdown[:max_chars].replace("\0", ""),  # PostgreSQL cannot store it
        is_cut=document.is_cut or len(document.markdown) > max_chars,
    )


def read_compressed(name: str, compressed: bytes, *, max_chars: int) -> ParsedDocument:
    """For a file as `unpack` gives it."""
    return read_document(name, zlib.decompress(compressed), max_chars=max_chars)


def _starts_as_html(name: str, data: bytes) -> bool:
    return not name.endswith(MARKDOWN) and bool(_STARTS_AS_HTML.match(data, 0, 200))


def _read_text(name: str, text: str, media_type: str, url: str) -> ParsedDocument:
    if name.endswith(RST):
        from kibitz_agent.knowledge.formats.rst import read_rst

        with parsing("reStructuredText file"):
            return read_rst(text)
    if name.endswith(MARKDOWN) or media_type in _MARKDOWN_TYPES:
        from kibitz_agent.knowledge.formats.markdown import read_markdown

        with parsing("Markdown file"):
            return read_markdown(text, url=url)
    if (suffix := PurePosixPath(name).suffix) in _CODE:  # or its comments would pass for headings
        return ParsedDocument("", fenced(text, suffix[1:]))
    first_heading = re.match(r"\s*# +(.+)", text)
    return ParsedDocument(first_heading[1].strip() if first_heading else "", text)


def _decoded(name: str, data: bytes, media_type: str, charset: str | None) -> str:
    """A site's page is read as a browser does. In a file, the charset tag often outlives a conversion."""
    from w3lib.encoding import html_to_unicode

    if not media_type:
        return _text_of(name, data, _HTML_CHARACTERS).text
    return html_to_unicode(charset and f"charset={charset}", data)[1]


def _text_of(name: str, data: bytes, max_chars: int) -> Text:
    if data.startswith(b"%PDF-"):
        from kibitz_agent.files.pdf import read_pdf

        return read_pdf(data, max_chars, page_break=PAGE_BREAK)
    if not isinstance(content := read_file(name, data, max_pixels=_ANY_PICTURE, max_chars=max_chars), Text):
        raise Unreadable("it is a picture")
    return content
