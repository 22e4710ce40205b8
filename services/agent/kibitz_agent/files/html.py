"""A web page as Markdown, with its code blocks, its tables and its headings' anchors."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urljoin

import lxml.html
from bs4 import Tag
from lxml.html import HtmlElement
from markdownify import MarkdownConverter

from kibitz_agent.files.document import ParsedDocument, fenced
from kibitz_agent.files.main_content import main_content

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#]+)")
_NO_LANGUAGE = ("default", "none", "text", "plain", "plaintext")
_REFRESH = re.compile(r"\s*\d{1,2}\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)
_LEADING_FOLDERS = re.compile(r"(\.\./)+(?=[\w-]+[/.])|/(?=[\w-]+[/.])")
_NOT_LINK_TEXT = ".//p | .//div | .//h2 | .//h3 | .//code"
"""A card is not one line, and the links on names in code would take more room than the text."""
_IN_ANCHORS = "%/:@!$&'*+,;="
_PLACEHOLDER = re.compile(r"\bloading\b|javascript|please wait", re.IGNORECASE)
_PLACEHOLDER_LENGTH = 200


def read_html(html: str, url: str = "") -> ParsedDocument:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    page = lxml.html.document_fromstring(html.encode(errors="replace").strip() or b"<p>", parser=parser)
    base = _absolute(url, page.xpath("string(//base/@href)")) or url
    # A smart string holds its element, and freeing thousands of those in a dropped menu takes quadratic time.
    hrefs = page.xpath("//a/@href | //frame/@src", smart_strings=False)
    targets = dict.fromkeys(href.partition("#")[0] for href in hrefs)
    links = tuple(filter(None, (_link(base, target) for target in targets if target)))
    refresh = _REFRESH.match(
        page.xpath("string(//head/meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content)")
    )
    has_script, page_title = bool(page.xpath("//script")), page.findtext(".//title") or ""

    main = main_content(page)
    heading = next((each.text_content() for each in main.iter("h1")), "")
    markdown = markdown_of(main, base)
    needs_script = has_script and _is_placeholder(markdown)
    return ParsedDocument(
        title=_one_line(heading) or _one_line(page_title),
        markdown="" if needs_script else markdown,
        links=links,
        redirect=_absolute(base, refresh[1]) if refresh else None,
        needs_script=needs_script,
    )


def markdown_of(content: HtmlElement, base: str = "") -> str:
    """It changes the tree. Links stay only if `base` makes them absolute, or they are so already."""
    _label_tabs(content)
    for block in list(content.iter("pre")):
        _flatten_code(block)
    for table in list(content.iter("table")):
        _simplify_table(table)
    for term in content.xpath(".//dt[@id][contains(@class, 'sig')]"):
        _head_api_entry(term)
    for heading in list(content.iter(*_HEADINGS)):
        _anchor_heading(heading)
    for link in list(content.iter("a")):
        href = link.get("href", "#")
        target = "" if href.startswith("#") else _absolute(base, href)
        link.attrib.clear()
        if target.startswith(("http://", "https://")) and not link.xpath(_NOT_LINK_TEXT):
            link.set("href", target)
    converter = _Converter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        bs4_options="lxml",
    )
    markdown: str = converter.convert(lxml.html.tostring(content, encoding="unicode", with_tail=False))
    return markdown.replace("\N{NO-BREAK SPACE}", " ").replace("\N{ZERO WIDTH SPACE}", "").strip()


class _Converter(MarkdownConverter):
    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        code = el.get_text()
        return f"\n\n{fenced(code, str(el.get('lang', '')))}\n\n" if code.strip() else ""

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        return str(el.get("alt", "")) if "td" in parent_tags else ""  # a tick or a cross, in a table

    def convert_dd(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Without indentation, which would turn the headings and fences inside it into code."""
        return f"\n\n{text.strip()}\n\n"

    convert_dt = convert_summary = convert_dd

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        span = str(el.get("colspan", "1"))
        columns = min(int(span), 50) if span.isdecimal() else 1
        return " " + _one_line(text).replace("|", r"\|") + " |" * max(columns, 1)

    convert_th = convert_td


def _label_tabs(content: HtmlElement) -> None:
    """Put each tab's name, such as "Windows", before its panel."""
    for names in content.xpath(".//*[@role='tablist' or contains(@class, 'tabbed-labels')]"):
        labels = names.xpath(".//*[@role='tab'] | ./label")
        panels = names.xpath(
            "../*[@role='tabpanel'] | ../*/*[@role='tabpanel' or contains(@class, 'tabbed-block')]"
        )
        if labels and len(labels) == len(panels):
            for label, panel in zip(labels, panels, strict=True):
                panel.addprevious(name := panel.makeelement("p"))
                name.text = f"**{_one_line(label.text_content())}**"
            names.drop_tree()


def _flatten_code(block: HtmlElement) -> None:
    """Highlighters wrap every token, and some end a line with markup alone."""
    for line_break in block.iter("br"):
        line_break.tail = "\n" + (line_break.tail or "")
    for line in block.xpath(".//div[not(.//div)] | ./code/span[contains(@class, 'line')]"):
        is_line = line.tag == "div" or "line" in line.classes
        if is_line and not line.text_content().endswith("\n") and not (line.tail or "").startswith("\n"):
            line.tail = "\n" + (line.tail or "")
    near = [*block.iterchildren("code"), block, *block.xpath("ancestor::div[position() <= 2]")]
    marks = (
        f"lang-{each.get('data-language') or each.get('data-lang') or ''} {each.get('class', '')}"
        for each in near
    )
    language = next((found[1] for mark in marks if (found := _LANGUAGE.search(mark))), "")
    code = block.text_content()
    block.clear(keep_tail=True)
    block.text = code
    block.set("lang", "" if language in _NO_LANGUAGE else language)


def _simplify_table(table: HtmlElement) -> None:
    """A table that only lays out code or a page becomes blocks. In others, every row gets all its cells."""
    rows = table.xpath("./tr | ./*/tr")
    cells = [row.xpath("./td | ./th") for row in rows]
    if table.xpath(".//table | .//h1 | .//h2") or (table.xpath(".//pre") and not table.xpath(".//th")):
        for part in (
            table,
            *table.xpath("./thead | ./tbody"),
            *rows,
            *(cell for row in cells for cell in row),
        ):
            part.tag = "div"
        return
    for block in table.iter("pre"):
        block.tag = "code"
    for number, row in enumerate(cells):
        for column, cell in enumerate(row):
            span = cell.attrib.pop("rowspan", "1")
            for below in range(number + 1, min(number + (int(span) if span.isdecimal() else 1), len(rows))):
                copy = cell.makeelement("td")
                copy.text = cell.text_content()
                rows[below].insert(column, copy)
                cells[below].insert(column, copy)


def _head_api_entry(term: HtmlElement) -> None:
    """Sphinx gives each function, option and setting an anchor, but no heading."""
    heading = term.makeelement("h5" if term.xpath("ancestor::dd") else "h4", id=term.get("id", ""))
    names = term.xpath(".//*[contains(@class, 'descname') or contains(@class, 'sig-name')]")
    name = " ".join(each.text_content() for each in names) or term.text_content()
    heading.text = term.get("id") if term.get("id", "").endswith(f".{name}") else name
    signature = _one_line(term.text_content())
    term.clear(keep_tail=True)
    term.text = "" if signature == name else f"`{signature}`"
    term.addprevious(heading)


def _anchor_heading(heading: HtmlElement) -> None:
    anchor = heading.get("id") or heading.xpath(
        "string((.//*/@id | .//a/@name"
        " | preceding-sibling::*[1][self::a][not(normalize-space())]/@*[name()='id' or name()='name'])[1])"
    )
    parent = heading.getparent()
    if not anchor and parent is not None and next(parent.iter(*_HEADINGS)) is heading:
        anchor = parent.get("id", "") if parent.tag == "section" or "section" in parent.classes else ""
    for link in heading.xpath(".//a[starts-with(@href, '#')]"):
        if not any(map(str.isalnum, link.text_content())):
            link.drop_tree()
    text = _one_line(heading.text_content())
    heading.clear(keep_tail=True)
    heading.text = text and f"{text} {{#{quote(anchor, safe=_IN_ANCHORS)}}}"
    if not text:
        heading.tag = "p"


def _is_placeholder(markdown: str) -> bool:
    is_short = len(markdown) < _PLACEHOLDER_LENGTH and not markdown.startswith("#")
    return not markdown or (is_short and bool(_PLACEHOLDER.search(markdown)))


def _link(base: str, href: str) -> str:
    """Joined in two steps, so that the thousands of links in a menu are cached from page to page."""
    folder = _LEADING_FOLDERS.match(href)
    return _absolute(_absolute(base, folder[0]), href[folder.end() :]) if folder else _absolute(base, href)


@lru_cache(maxsize=50_000)
def _absolute(base: str, href: str) -> str:
    with suppress(ValueError):
        return urljoin(base, href.strip())
    return ""


def _one_line(text: str) -> str:
    return " ".join(text.replace("\N{ZERO WIDTH SPACE}", "").split())
