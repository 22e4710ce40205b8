"""Markdown and MDX as docs generators take them, as plain Markdown. Code stays as it is."""

import re
import textwrap
from collections.abc import Iterator

from kibitz_agent.files.document import ParsedDocument, absolute_links

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(\s*(?:#.*\n\s*)*[\w-]+ *[:=](?s:.*?))\n(?:\1|\.\.\.)[ \t]*(?:\n|$)"
)
_FENCE = re.compile(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_INDENTED_BOX = re.compile(r'(?:!!!|\?\?\?\+?|===\+?) ++([\w -]*+)(?:"(.*)" *)?')
"""An admonition or a tab of MkDocs."""
_COLON_BOX = re.compile(r"^[ \t]*:{3,} *\{?([\w-]*)\}?(?:\[(.*)\]| (.*))?$", re.MULTILINE)
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))([^\s#|>*<-].*)\n(={3,}|-{3,})[ \t]*$", re.MULTILINE)
_MODULE_LINES = re.compile(
    r"""^import\s++(?:[\w\s{},*]{1,2000}?from\s++)?['"].*['"];?[ \t]*$"""
    r"|^export\s+(?:const|default|function)\b(?:.+\n?)*",
    re.MULTILINE,
)
_OUTSIDE_CODE = re.compile(
    r"(?P<code>(?P<ticks>`{1,10}+)[^`\n].*?(?P=ticks))"
    # The search for an end stops at the next opening, or many unclosed ones would take quadratic time.
    r"|<!--(?s:(?!<!--).)*?-->|\{/\*(?s:(?!\{/\*).)*?\*/\}"
    r"|<(?P<hidden>script|style)\b(?s:(?!<(?P=hidden)).)*?</(?P=hidden)>"
    r"|!\[[^\[\]\n]*\]\([^)\[\n]*\)"
    r"|</?(?P<tag>[A-Za-z][\w.]*)(?P<attributes>(?:\s(?:[^<>{}]|\{(?:[^{}]|\{[^{}]*\})*\})*+)?)/?>"
)
_LAYOUT_TAGS = frozenset(
    {"a", "b", "br", "center", "details", "div", "em", "figure", "i", "img", "kbd", "p", "picture", "span"}
    | {"strong", "sub", "summary", "sup"}
)
_HTML_HEADING = re.compile(r"^[ \t]*<h([1-6])\b([^<>]*)>((?s:.{1,500}?))</h\1>", re.MULTILINE)
_LABEL = re.compile(r"""\b(?:label|title|name|path)=["']([^"']+)""")
_HEADING_ID = re.compile(
    r"^(#{1,6} .*?)(?<! ) *\\?\{(?::|/\*)? *#([^\s{}*]++)[^{}\n]*\}[ \t]*$", re.MULTILINE
)
_TITLE = re.compile(r"^# ++(.+?)(?<![ \t])(?: +#+| *\{#[^{\n]*\})?[ \t]*$", re.MULTILINE)
_LINK = re.compile(r"\]\(<?([^\s)>]+)")


def read_markdown(text: str, *, url: str = "") -> ParsedDocument:
    front = _FRONT_MATTER.match(text)
    fields = front[2] if front else ""
    body = "\n".join(_without_indented_boxes(text[front.end() if front else 0 :].split("\n")))
    components = set(re.findall(r"</([A-Z][\w.]*)>|<([A-Z][\w.]*+)[^<>]*/>", body))
    names = {name for pair in components for name in pair}
    parts = [(part if is_code else _plain(part, names), is_code) for part, is_code in _split_at_fences(body)]
    prose = "\n".join(part for part, is_code in parts if not is_code)
    heading = found[1] if (found := _TITLE.search(prose)) else ""
    markdown = "\n".join(part for part, _ in parts).strip("\n").rstrip()
    title = _field(fields, "title") or heading.replace("`", "")
    if title and markdown and not heading:
        markdown = "\n\n".join(filter(None, [f"# {title} {{#}}", _field(fields, "description"), markdown]))
    links = absolute_links(url, (link for link in _LINK.findall(prose) if "[" not in link)) if url else ()
    return ParsedDocument(
        title, markdown, links=links, slug=_field(fields, "slug") or _field(fields, "id") or None
    )


def _field(front_matter: str, name: str) -> str:
    """YAML and TOML agree on a line like this, and many a front matter is not valid as a whole."""
    found = re.search(rf"^{name} *[:=] *(?![>|])(\S.*)$", front_matter, re.MULTILINE)
    return found[1].strip().strip("\"'") if found else ""


def _split_at_fences(text: str) -> Iterator[tuple[str, bool]]:
    """Runs of lines, each with whether it is a code block."""
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        if not fence and (opening := _FENCE.match(line)):
            if lines:
                yield "\n".join(lines), False
            lines, fence = [line], opening[1]
            continue
        lines.append(line)
        if fence and _closes(line, fence):
            block = "\n".join(lines)
            yield (block if "\n>" in block else textwrap.dedent(block)), True
            lines, fence = [], ""
    if lines:
        yield "\n".join(lines), bool(fence)


def _closes(line: str, fence: str) -> bool:
    mark = line.strip(" \t>")
    return mark.startswith(fence) and not mark.strip(fence[0])


def _without_indented_boxes(lines: list[str]) -> Iterator[str]:
    """What MkDocs indents under `!!! note` is text, though any other reader takes it for code."""
    depth, fence = 0, ""
    for whole in lines:
        line = whole.replace("\t", "    ", depth) if whole.startswith("\t") else whole
        if line.strip() and not fence:
            depth = min(depth, (len(line) - len(line.lstrip(" "))) // 4)
        line = line.removeprefix("    " * depth)
        if fence:
            fence = "" if _closes(line, fence) else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif (box := _INDENTED_BOX.fullmatch(line)) and (name := box[2] or box[1].strip().capitalize()):
            depth, line = depth + 1, f"**{name}**\n"
        yield line


def _as_heading(found: re.Match[str]) -> str:
    text = " ".join(re.sub(r"<[^<>]*>", "", found[3]).split())
    anchor = re.search(r"""\bid=["']([^"'\s]+)""", found[2])
    return text and f"{'#' * int(found[1])} {text}" + (f" {{#{anchor[1]}}}" if anchor else "")


def _plain(prose: str, components: set[str]) -> str:
    def replace(found: re.Match[str]) -> str:
        if found["code"] or (found["tag"] and found["tag"] not in components | _LAYOUT_TAGS):
            return found[0]  # such as <YOUR_TOKEN>
        label = found["tag"] in components and _LABEL.search(found["attributes"] or "")
        return f"**{label[1]}** " if label else " " * (found["tag"] == "br")

    prose = _MODULE_LINES.sub("", prose)
    prose = _HTML_HEADING.sub(_as_heading, prose)
    prose = _UNDERLINED.sub(lambda found: f"{'#' if found[2][0] == '=' else '##'} {found[1]}", prose)
    prose = _HEADING_ID.sub(r"\1 {#\2}", prose)
    prose = _COLON_BOX.sub(lambda box: box[1] and f"**{box[2] or box[3] or box[1].capitalize()}**", prose)
    return re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", _OUTSIDE_CODE.sub(replace, prose))
