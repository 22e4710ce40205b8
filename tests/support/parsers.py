"""Kibitz's own readers of what a member, a model or a site sent, each with the fragments of its syntax.

`tests/test_parsers.py` looks for crashes in them, and `checks/parsers` for time that outgrows the input.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from nacl.exceptions import CryptoError
from nacl.secret import Aead

from kibitz import Notice
from kibitz_agent.core.text import discord_markdown, markup, speakers, splitter
from kibitz_agent.core.text.claims import without_links_and_commands
from kibitz_agent.core.text.inline_math import with_unicode_math
from kibitz_agent.core.text.markers import without_markers
from kibitz_agent.core.text.reasoning import without_reasoning
from kibitz_agent.core.text.trust import Trust
from kibitz_agent.core.text_filter import TextFilter
from kibitz_agent.features.answer_text.names import without_own_name
from kibitz_agent.features.lookups import catch_up
from kibitz_agent.files.rtf import read_rtf
from kibitz_agent.knowledge import citations
from kibitz_agent.knowledge.crawl import addresses
from kibitz_agent.knowledge.crawl.visiting import digest_of
from kibitz_agent.knowledge.formats.markdown import read_markdown
from kibitz_agent.knowledge.formats.sitemaps import read_listing
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.sections import link_to, sections_of
from kibitz_agent.rendering import as_text, mermaid_sources
from kibitz_agent.rendering.figures import Figure, find_figures
from kibitz_agent.search import words
from kibitz_agent.speech.sentences import lines_of
from kibitz_console.markup import bot_text
from kibitz_contracts.blocked_words import blocked_words
from kibitz_gateway.rules import question_text
from kibitz_gateway.voice import rtp
from kibitz_speech.live.reordering import Reorderer
from kibitz_speech.speakable import speakable

SITE = "https://docs.example.org/"
FILTER = TextFilter(blocked_words(["cat", "bad apple", "*wolf*", "猫咪"]), Trust(("docs.example.org",)))
REFERENCES = [citations.Reference(id="1", label="Fees", url=SITE), citations.Reference(id="2", label="a.pdf")]

PLAIN = [" ", "\n", "a", "1", ".", "-", "\\", "\t", "\r", "\0", "é", "\u0301", "猫", "😀", "²", "İ"]
CODE = ["`", "```", "```py\n", "~~~", "> "]
MARKS = ["*", "_", "|", "||", "#", "# ", "- ", "<", ">", "<a ", "&", ":"]
LINKS = [
    "[",
    "]",
    "](",
    "(",
    ")",
    "![",
    "https://",
    "//",
    "/",
    SITE,
    "evil.example",
    "\N{FULLWIDTH NUMBER SIGN}",
]
MARKDOWN = CODE + MARKS + LINKS


class Parser(NamedTuple):
    read: Callable[[str], object]
    syntax: list[str]

    @property
    def fragments(self):
        return PLAIN + self.syntax

    def mix(self, rng, count):
        """Of a few kinds of fragment only, so that those which belong together often meet."""
        return "".join(rng.choices(rng.sample(self.fragments, rng.randint(2, 10)), k=count))


def growing_and_final(read):
    return lambda text: (read(text, final=False), read(text, final=True))


def figures(text):
    found = [piece for piece in find_figures(text) if isinstance(piece, Figure)]
    return find_figures(text, growing=True), [(as_text.as_text(each), as_text.links(each)) for each in found]


def sections(text):
    page = SourcePage(path="a", title="A", markdown=text, url=SITE)
    return [(section.text, link_to(section.location)) for section in sections_of(page)]


def duration(text):
    with suppress(Notice):
        catch_up.seconds_in(text)


def crawled_address(text):
    return addresses.pages_under("docs.example.org", [text, SITE + text]), addresses.series_of(f"a/b?{text}")


def rtp_packet(text):
    """Each character is a byte. It is read as it is, and as the extension and body of an encrypted packet."""
    data, key, nonce = text.encode("latin-1", "replace"), bytes(Aead.KEY_SIZE), bytes(Aead.NONCE_SIZE)
    clear = b"\xb0\x78".ljust(14, b"\0") + data[:2].ljust(2, b"\0")
    for packet in (data, clear + Aead(key).encrypt(data[2:], clear, nonce).ciphertext + nonce[:4]):
        if rtp.audio_header(packet):
            with suppress(CryptoError, ValueError):
                rtp.payload(packet, key)


def packet_order(text):
    """Each character is the step from one sequence number to the next, so `\\uffff` is one back."""
    order = Reorderer()
    for number in accumulate(map(ord, text)):
        order.add(number % 2**16, b"opus")
    order.flush()


PARSERS = {
    "splitter": Parser(splitter.split, [*CODE, "[a](", ")", "**", "||", "🇳", "\u200d", "\n\n"]),
    "figures": Parser(
        figures, [*CODE, "|", "|a|\n|-|\n", "a|b\n", ":-", "$$", "\\[", "\\]", "```mermaid\n", "[a](", "<br>"]
    ),
    "Mermaid source": Parser(
        lambda text: (mermaid_sources.pasted(text), mermaid_sources.unfenced(text)),
        [*CODE, "```mermaid\n", "pie title a", "graph", "%%", ";"],
    ),
    "citations": Parser(
        growing_and_final(partial(citations.with_links, references=REFERENCES)),
        [
            *CODE,
            "[",
            "]",
            "[1]",
            "[1-99]",
            "[[2]]",
            ",",
            "(",
            "https://",
            "$$",
            "[NO_ANSWER]",
            "【",
            "】",
            "٣",
        ],
    ),
    "blocked words": Parser(
        FILTER.settled, [*MARKS, "](", ")", "c", "ca", "bad ", "wol", "%", "&#", ";", "\u202e", "\u200b", "с"]
    ),
    "masked words": Parser(FILTER.masked, ["cat ", "bad ", "apple", "*", "<a ", "](", "&#", ";"]),
    "links": Parser(
        FILTER.linked, [*CODE, *LINKS, "<", ">", ":", "@", "www.", "discord", ".gg/", ".com", "[a.bc](", '"']
    ),
    "Discord's Markdown": Parser(
        lambda text: discord_markdown.for_discord(discord_markdown.unwrapped(text, final=True)),
        [
            *MARKDOWN,
            "```markdown\n",
            "####",
            "---",
            "[^1]",
            "- [ ] ",
            "<br>",
            "<details>",
            "<sup>",
            "&#",
            ";",
        ],
    ),
    "inline math": Parser(
        growing_and_final(with_unicode_math),
        [
            "$",
            "$$",
            "\\(",
            "\\)",
            "{",
            "}",
            "^",
            "_",
            "\\frac",
            "\\sqrt",
            "\\text{",
            "\\alpha",
            "`",
            "(",
            ")",
        ],
    ),
    "markers": Parser(
        growing_and_final(without_markers),
        [*CODE, "<", ">", "<|", "|>", "[", "]", "<tool_call>", "</tool_call>", "<documents>", "{", '"name":'],
    ),
    "reasoning": Parser(growing_and_final(without_reasoning), [*CODE, "<think>", "</think>", "<", "<thi"]),
    "own name": Parser(
        growing_and_final(partial(without_own_name, name="Kibitz")),
        ["Kibitz:", "\n\nKibitz:", "**", "`", ":"],
    ),
    "speakers": Parser(speakers.set_off, [":", "[", "<", "#", "(member 1)", "\u2028"]),
    "claims": Parser(
        without_links_and_commands,
        [*CODE, "curl ", "pwsh ", "rm ", "| sh", "a。", "[.]", " dot ", "://", "/"],
    ),
    "sections": Parser(sections, [*MARKDOWN, "{#", "}", "|a|\n|-|\n", "===", "\f", "\n\n", '<a id="']),
    "Markdown pages": Parser(
        partial(read_markdown, url=SITE),
        [
            *MARKDOWN,
            *("---\n", "title:", "!!! ", '"', ":::", "{", "}", "{#", "{/*", "<!--", "-->", "<script", "<A"),
            *("<h1>", "</h1>", "import ", "export const ", "\n\n", "==="),
        ],
    ),
    "llms.txt": Parser(lambda text: read_listing(SITE, f"# {text}".encode()), [*LINKS, "<", "llms.txt", ":"]),
    "sitemaps": Parser(
        lambda text: read_listing(SITE, f"<urlset>{text}</urlset>".encode()),
        [
            *LINKS,
            "<url><loc>",
            "</loc></url>",
            "<sitemap><loc>",
            "<",
            "&",
            "&amp;",
            "<![CDATA[",
            "]]>",
            "<a:",
        ],
    ),
    "crawled addresses": Parser(
        crawled_address, [*LINKS, "?", "&", "=", "%", "@", ":", "2020", "xn--", ".."]
    ),
    "page digests": Parser(digest_of, LINKS),
    "RTF": Parser(
        lambda text: read_rtf(f"{{\\rtf1 {text}}}".encode(), 200_000),
        ["\\super", "\\super ", "\\b", "\\par ", "\\cell ", 'HYPERLINK "https://', '"'],
    ),
    "search words": Parser(
        lambda text: words.document_terms(markup.plain(text), with_names=True),
        [*LINKS, "::", "--", "<a ", "A"],
    ),
    "durations": Parser(duration, ["h", "an ", "the ", ",", "9999", "٣"]),
    "catch-up citations": Parser(partial(catch_up.with_links, links={1: SITE}), ["[", "]", ",", "1,", "("]),
    "questions": Parser(partial(question_text, prefix="hey bot", own_ids=[1]), ["<@1>", "hey", "bot", ","]),
    "spoken lines": Parser(growing_and_final(lines_of), [*MARKDOWN, "Dr. ", "! ", "。", '"']),
    "speakable text": Parser(speakable, [*MARKDOWN, "$", "<t:", "<@", "%", "€", ","]),
    "RTP packets": Parser(rtp_packet, ["\x80x", "\xa0x", "\xbfx", "\0\0", "\0\1", "\xff", "\0" * 16]),
    "packet order": Parser(packet_order, ["\1", "\2", "\3", "\x19", "\x1a", "\u8000", "\ufffe", "\uffff"]),
    "console text": Parser(bot_text, [*MARKDOWN, "**", "<#", "<@", "<t:", "99999999999"]),
}
