"""What reading a document gives."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin

NEEDS_SCRIPT = "It needs JavaScript to show its text. Add the docs' source files as an archive instead."
PAGE_BREAK = "\f"
"""It stands between the pages of a PDF."""


@dataclass(frozen=True)
class ParsedDocument:
    title: str
    """Empty if it names none."""
    markdown: str = field(repr=False)
    """Empty for a web page that has only a menu, or needs JavaScript."""
    is_cut: bool = False
    links: tuple[str, ...] = field(default=(), repr=False)
    """Of a web page, with those of its menus. They are absolute."""
    redirect: str | None = None
    """Where a web page sends the browser instead."""
    needs_script: bool = False
    slug: str | None = None
    """The address that its front matter gives it."""


def absolute_links(base: str, links: Iterable[str]) -> tuple[str, ...]:
    """A malformed link is left out, so that it does not cost the whole document."""
    joined = []
    for link in links:
        with suppress(ValueError):
            joined.append(urljoin(base, link))
    return tuple(joined)


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`{3,}", code))])
    return "\n".join([fence + language, code.lstrip("\n").rstrip(), fence])
