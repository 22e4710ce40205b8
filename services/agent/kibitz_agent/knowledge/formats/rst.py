"""reStructuredText as Markdown. Sphinx's own directives and roles keep their text."""

import re
from typing import Any

import lxml.html
from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives, roles
from docutils.parsers.rst.languages import en

from kibitz_agent.files.document import ParsedDocument
from kibitz_agent.files.html import markdown_of

_SETTINGS = {
    "file_insertion_enabled": False,  # a document must not read the agent's files
    "raw_enabled": False,
    "_disable_config": True,
    "report_level": 5,
    "halt_level": 5,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "math_output": "LaTeX",
    "line_length_limit": 1_000_000,
}
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "ipython", "mermaid"}
_SILENT = {"toctree", "index", "highlight", "currentmodule", "module", "literalinclude", "autosummary"}
_SILENT_BUILT_IN = {"contents", "image", "include", "meta", "raw"}
_OPTION = re.compile(r":[\w-]+:( |$)")
_TITLED_TARGET = re.compile(r"(.+?)(?<!\s)\s*<[^<>]+>", re.DOTALL)


def read_rst(text: str) -> ParsedDocument:
    for name in set(re.findall(r"\.\. +([\w:.-]+?) ?::", text.lower())):
        if name not in en.directives or name in _CODE | _SILENT_BUILT_IN | {"class"}:
            directives.register_directive(name, _AnyDirective)
    for name in set(re.findall(r":([\w:.-]{1,50}):`", text.lower())) - en.roles.keys():
        roles.register_local_role(name, _any_role)  # type: ignore[arg-type]
    html = publish_parts(text, writer="html5", settings_overrides=_SETTINGS)["body"]
    content = lxml.html.fragment_fromstring(html, create_parent="div")
    for literal in content.xpath(".//span[contains(@class, 'literal')]"):
        literal.tag = "code"
    for block in content.xpath(".//pre[contains(@class, 'code ')]"):
        block.set("data-language", block.get("class").split()[1])
    title = " ".join(content.xpath("string(.//h1)").split())
    return ParsedDocument(title, markdown_of(content))


class _AnyDirective(Directive):
    """Takes its arguments and options as content, so that none of them can be wrong."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name, content = self.name.lower(), self.content
        argument = self.block_text.partition("\n")[0].partition("::")[2].strip()
        content = content[1:] if argument else content
        while content and _OPTION.match(content[0]) and not content[0].startswith(":return"):
            content = content[1:]
        if name in _SILENT | _SILENT_BUILT_IN or name.startswith("auto"):
            return []
        if name in _CODE:
            return [nodes.literal_block("", "\n".join(content), classes=["code", argument or "text"])]
        box = nodes.container("", nodes.paragraph("", f"{name.rpartition(':')[2]}: {argument}".strip()))
        self.state.nested_parse(content, self.content_offset, box)
        return [box]


def _any_role(
    name: str, raw: str, text: str, *_: Any, **__: Any
) -> tuple[list[nodes.Node], list[nodes.Node]]:
    titled = _TITLED_TARGET.fullmatch(text)
    is_prose = titled or name in ("ref", "doc", "term")
    shown = titled[1] if titled else text.lstrip("~!")
    return [nodes.Text(shown) if is_prose else nodes.literal(raw, shown)], []
