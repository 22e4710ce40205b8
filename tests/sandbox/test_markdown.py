"""Discord's Markdown, as the page is given it."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kibitz_sandbox.people.markdown import render
from kibitz_sandbox.sandbox import Sandbox

GUILD = Sandbox().add_guild("Test")
ROLE = GUILD.add_role("<i>")
LINK = '<a href="{0}" target="_blank" rel="noreferrer">{1}</a>'


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**b** __u__ *i* ~~s~~", "<strong>b</strong> <u>u</u> <em>i</em> <s>s</s>"),
        ("a\nb", "a<br>b"),
        ("a ||**b**||", 'a <span class="spoiler" tabindex="0"><strong>b</strong></span>'),
        ("`||a|| @here`", "<code>||a|| @here</code>"),
        ("a\n-# b", "a<small>b</small>"),
        ("> a\nb", "<blockquote>a</blockquote>b"),
        (">>> a\nb", "<blockquote>a<br>b</blockquote>"),
        ("### a\n#### b", "<h3>a</h3>#### b"),
        ("- a\n  - b", "<ul><li>a<ul><li>b</li></ul></li></ul>"),
        ("```py\n<b>\n```", '<pre><code class="language-py">&lt;b&gt;</code></pre>'),
        ("a|b\n-|-\n---", "a|b<br>-|-<br>---"),
        ("see https://a.test/x_(y).", f"see {LINK.format('https://a.test/x_(y)', 'https://a.test/x_(y)')}."),
        ("[https://a.test](https://b.test)", LINK.format("https://b.test", "https://a.test")),
        ("[a](javascript:x) [b](/sandbox)", "[a](javascript:x) [b](/sandbox)"),
        (
            f"{ROLE.mention} <#1>",
            '<span class="mention">@&lt;i&gt;</span> <span class="mention">#unknown</span>',
        ),
        ("<:wave:12> &amp;", ":wave: &amp;amp;"),
        ("<t:0:R>", '<time datetime="{0}" data-style="R">{0}</time>'.format("1970-01-01T00:00:00+00:00")),
    ],
)
def test_text_is_drawn_as_discord_draws_it(text, html):
    assert re.sub(r"</?p>|\n", "", render(text, GUILD)) == html


PIECES = ["<script>", "<img src=x>", '" onclick="', "https://a.test/", "[", "](", ")", "||", "`", "```", "\n"]
PIECES += ["> ", ">>> ", "-# ", "- ", "**", "__", "<", ">", "!", "\\", " ", "a", "<t:1>", ROLE.mention]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_becomes_a_tag_or_an_attribute(text):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "img", "i")
            assert "onclick" not in dict(attributes)
            assert dict(attributes).get("href", "https://").startswith("https://")

    Checker().feed(render(text, GUILD))
