"""Cuts a page into sections, which follow its headings. Pure functions."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import quote, urljoin, urlsplit

from markdown_it import MarkdownIt

from kibitz_agent.core.text.code import outside_code
from kibitz_agent.core.text.markup import ESCAPE, LINK, plain
from kibitz_agent.core.text.splitter import split
from kibitz_agent.files.document import PAGE_BREAK
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_contracts.memory import Location

LONGEST = 1200
"""In characters. The text under a heading is cut between paragraphs when it is longer."""
LONGEST_BLOCK = 6000
"""A code block or a table stays whole up to this length, which is nearly half of a prompt's passages."""
SHORTEST = 300
"""Less text, such as the sentence that introduces a code block, stays with what follows it."""
LONGEST_HEADING = 200

_PARSER = MarkdownIt().enable("table").disable("inline")
_CODE = frozenset({"fence", "code_block"})
_BLOCKS = _CODE | {"heading_open", "paragraph_open", "table_open", "html_block"}
_ANCHOR = re.compile(r"""\{:? ?#([^\s{}]*) ?\}|<a (?:name|id)=["']([^"']*)["'] ?/?>(?:</a>)?""")


@dataclass(frozen=True)
class TextSection:
    text: str
    location: Location


@dataclass(frozen=True)
class _Block:
    kind: str
    text: str
    level: int = 0
    """Of a heading; 0 for anything else."""


def sections_of(page: SourcePage) -> list[TextSection]:
    sheets = page.markdown.split(PAGE_BREAK)
    sections: list[TextSection] = []
    headings: dict[int, str] = {}
    slugs: Counter[str] = Counter()
    anchor = ""
    for number, sheet in enumerate(sheets, 1):
        for heading, blocks in _under_headings(sheet):
            if heading:
                name, anchor = _name_and_anchor(heading.text, slugs)
                headings = {level: each for level, each in headings.items() if level < heading.level}
                headings[heading.level] = name
            location = Location(
                path=page.path,
                title=page.title,
                url=page.url,
                headings=tuple(each for each in headings.values() if each and each != page.title),
                anchor=anchor,
                page_number=number if len(sheets) > 1 else None,
            )
            texts = _packed(blocks, together=LONGEST if headings else 0)
            sections += [TextSection(_tidied(text, page.url), location) for text in texts]
    return sections


def _under_headings(markdown: str) -> Iterator[tuple[_Block | None, list[_Block]]]:
    """Each heading with its blocks. One with neither text nor subheadings is its own text."""
    groups: list[tuple[_Block | None, list[_Block]]] = [(None, [])]
    for block in _blocks(markdown):
        if block.level:
            groups.append((block, []))
        else:
            groups[-1][1].append(block)
    for (heading, blocks), (following, _) in pairwise([*groups, (None, [])]):
        if heading and not blocks and (following is None or following.level <= heading.level):
            yield heading, [_Block("paragraph_open", _ANCHOR.sub("", heading.text))]
        else:
            yield heading, blocks


def _blocks(markdown: str) -> Iterator[_Block]:
    """Every line is in exactly one block. Lists and quotes are taken apart, so that they can be cut."""
    lines = re.split(r"\r\n?|\n", markdown)
    tokens = _PARSER.parse(markdown)
    starts = {0: _Block("paragraph_open", "")}
    for token, following in pairwise([*tokens, *tokens[-1:]]):
        if token.map and token.type == "heading_open" and token.level == 0:
            starts[token.map[0]] = _Block(token.type, following.content, level=int(token.tag[1]))
            starts[token.map[1]] = _Block("paragraph_open", "")
        elif token.map and token.type in _BLOCKS:
            starts[token.map[0]] = _Block(token.type, "")
    for start, end in pairwise([*sorted(starts), len(lines)]):
        if starts[start].level:
            yield starts[start]
        elif (text := "\n".join(lines[start:end])).strip():
            yield _Block(starts[start].kind, f"{text}\n")


def _name_and_anchor(heading: str, slugs: Counter[str]) -> tuple[str, str]:
    """Without an anchor of its own, a heading gets the one that GitHub would give it."""
    name = " ".join(plain(_ANCHOR.sub("", heading)).replace("`", "").replace("**", "").split())
    if found := _ANCHOR.search(heading):
        return name[:LONGEST_HEADING], "".join(found.groups(""))
    slug = re.sub(r"[^\w\- ]", "", name[:LONGEST_HEADING].lower()).replace(" ", "-")
    slugs[slug] += 1
    return name[:LONGEST_HEADING], slug if slugs[slug] == 1 else f"{slug}-{slugs[slug] - 1}"


def _packed(blocks: list[_Block], together: int) -> list[str]:
    """Paragraphs share a section up to a length. Under no heading, nothing says that they share a subject."""
    texts: list[str] = []
    for piece in (piece for block in blocks for piece in _pieces(block)):
        if texts and (len(texts[-1]) < SHORTEST or len(texts[-1]) + len(piece) <= together):
            texts[-1] += piece
        else:
            texts.append(piece)
    return [text.strip("\n").rstrip() for text in texts]


def _pieces(block: _Block) -> list[str]:
    stays_whole = block.kind in _CODE or block.kind == "table_open"
    if len(block.text) <= (LONGEST_BLOCK if stays_whole else LONGEST):
        return [block.text]
    if block.kind == "table_open":
        return _table_pieces(block.text)
    return [f"{piece}\n\n" for piece in split(block.text, 2 * LONGEST if stays_whole else LONGEST)]


def _table_pieces(table: str) -> list[str]:
    """Each has the header, since a row means little without it."""
    lines = table.splitlines(keepends=True)
    header = "".join(lines[:2])
    if len(header) > LONGEST:
        header, lines = "", ["", "", *lines]
    return [f"{header}{rows}\n\n" for rows in split("".join(lines[2:]), LONGEST)]


def _tidied(text: str, url: str | None) -> str:
    """Without needless backslashes, and with links that still work when the model repeats them."""

    def absolute(link: re.Match[str]) -> str:
        with suppress(ValueError):
            target = urljoin(url or "", link["target"])
            if not link["image"] and urlsplit(target).scheme in ("http", "https"):
                return f"[{link['text']}]({target})"
        return link["text"]

    return outside_code(text, lambda prose: ESCAPE.sub(r"\1", LINK.sub(absolute, _ANCHOR.sub("", prose))))


def label_of(location: Location) -> str:
    """The page's title and the headings above a section."""
    return " > ".join(filter(None, (location.title, *location.headings)))


def link_to(location: Location) -> str | None:
    """The page's address with the section's anchor. Browsers open a PDF at `#page=3`."""
    if not location.url:
        return None
    fragment = f"page={location.page_number}" if location.page_number else location.anchor
    address = f"{location.url.partition('#')[0]}#{fragment}" if fragment else location.url
    return quote(address, safe="%/:?#=&@+,;~!$'*")
