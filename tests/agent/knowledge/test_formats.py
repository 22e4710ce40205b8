"""Documents become Markdown with their code, tables and anchors, and without their menus."""

import os
import signal
from functools import partial
from pathlib import Path

import pytest

from kibitz_agent.files import Unreadable
from kibitz_agent.files.semaphore import FairSemaphore
from kibitz_agent.knowledge.formats.paths import link_to
from kibitz_agent.knowledge.formats.reading import read_document
from kibitz_agent.knowledge.parser import Parser
from tests.agent.files.samples import pdf, showing

PAGES = sorted(Path(__file__).with_name("pages").glob("*.html"))


def read(name, text, **options):
    return read_document(name, text.encode() if isinstance(text, str) else text, max_chars=10_000, **options)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_web_page_gives_the_markdown_that_lies_beside_it(page, encoding, line_end):
    data = page.read_text("utf-8").replace("\n", line_end).encode(encoding)
    document = read(page.name, data, url="https://example.org/install/")
    assert document.markdown == page.with_suffix(".md").read_text("utf-8").strip()


@pytest.mark.parametrize(
    ("text", "title", "markdown"),
    [
        ("---\ntitle: 'Fees: 2026'\nbad: [\n---\nText", "Fees: 2026", "# Fees: 2026 {#}\n\nText"),
        ("---\n\nA rule, then text\n\n---\n", "", "---\n\nA rule, then text\n\n---"),
        ("Fees\n====\n\nMore {: #more }\n---\n", "Fees", "# Fees\n\n## More {#more}"),
        ('<h1 id="top" align="center">\nWidget</h1>', "Widget", "# Widget {#top}"),
        ("```sh\n# comment\nimport 'x'\n<div>\n```", "", "```sh\n# comment\nimport 'x'\n<div>\n```"),
        (
            "import A from './a'; \n\n<A title=\"Hint\" n={{x: 1}}>Use `<A>`</A>{/* no */}",
            "",
            "**Hint** Use `<A>`",
        ),
        ("Put <TOKEN> in a List<Item><!-- no -->", "", "Put <TOKEN> in a List<Item>"),
        (":::tip[Mind]\nIt is hot\n:::", "", "**Mind**\nIt is hot"),
        (
            '=== "Linux"\n    ```\n    # a\n        b\n    ```\nAfter',
            "",
            "**Linux**\n\n```\n# a\n    b\n```\nAfter",
        ),
    ],
)
def test_markdown_loses_only_what_its_generator_would_not_show(text, title, markdown):
    document = read("page.mdx", text)
    assert (document.title, document.markdown) == (title, markdown)


def test_restructured_text_keeps_sphinx_directives_and_reads_no_file(tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    document = read(
        "page.rst",
        "Set up\n======\n\nCall :func:`~widget.go`, see :ref:`the FAQ <faq>`.\n\n"
        ".. code-block:: python\n   :linenos:\n\n   # a comment\n   go()\n\n"
        ".. versionadded:: 2.0\n   The ``fast`` flag.\n\n"
        f".. toctree::\n\n   other\n\n.. include:: {secret}\n\n.. csv-table::\n   :file: {secret}\n\n"
        "===  ===\nKey  Is\n===  ===\na    b\n===  ===\n",
    )
    assert document.markdown == (
        "# Set up {#set-up}\n\nCall `widget.go`, see the FAQ.\n\n```python\n# a comment\ngo()\n```\n\n"
        "versionadded: 2.0\n\nThe `fast` flag.\n\n| Key | Is |\n| --- | --- |\n| a | b |"
    )


def test_a_pdf_keeps_its_page_numbers_and_code_its_comments():
    assert read("a.pdf", pdf(showing(""), showing("Two"))).markdown == "\fTwo"
    assert read("a.yaml", "# retries\nmost: 3\n").markdown == "```yaml\n# retries\nmost: 3\n```"


@pytest.mark.parametrize(
    ("path", "base", "slug", "link"),
    [
        ("guide/set up.md", "https://x.org/docs", None, "https://x.org/docs/guide/set%20up"),
        ("guide/index.mdx", "https://x.org/", None, "https://x.org/guide/"),
        ("guide/a.md", "https://x.org/", "/start", "https://x.org/start"),
        ("guide/a.rst", "https://x.org/", None, "https://x.org/guide/a.html"),
        ("guide/a.pdf", "https://x.org/", None, "https://x.org/guide/a.pdf"),
        ("a.md", "https://github.com/o/r/blob/main", None, "https://github.com/o/r/blob/main/a.md"),
        ("a.md", "https://x.org/view?file={path}", None, "https://x.org/view?file=a.md"),
    ],
)
def test_a_base_url_turns_a_path_into_a_link(path, base, slug, link):
    assert link_to(path, base, slug) == link


async def test_a_parser_starts_without_the_agents_heavy_libraries():
    """Each uploaded file starts one, and these took two thirds of its time."""
    async with Parser(FairSemaphore(1), 1) as parser:
        await parser.run(partial(read_document, "a.md", b"# Fees", max_chars=100))
        loaded = await parser.run(partial(eval, "set(__import__('sys').modules)"))
    assert loaded & {"asyncio", "chardet", "pydantic", "redis", "structlog"} == {"chardet"}


async def test_a_parser_outlives_a_document_that_uses_up_its_time():
    async with Parser(FairSemaphore(1), 1) as parser:
        first = await parser.run(os.getpid)
        assert await parser.run(os.getpid) == first != os.getpid()
        assert (await parser.run(partial(signal.getitimer, signal.ITIMER_PROF)))[0] > 0
        with pytest.raises(Unreadable, match="too long"):
            await parser.run(partial(signal.raise_signal, signal.SIGPROF))
        assert await parser.run(os.getpid) != first
