"""How a page is cut into sections."""

import random
import re

import pytest

from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.sections import LONGEST, LONGEST_BLOCK, SHORTEST, label_of, link_to, sections_of

URL = "https://docs.example/guide/install/"
PARAGRAPH = "The knight leaps while the bishop waits. " * 10


def cut(markdown, url=URL):
    return sections_of(SourcePage(path="install", title="Install", url=url, markdown=markdown))


def test_a_section_has_the_headings_above_it_and_the_nearest_anchor():
    sections = cut("Intro.\n# Install {#top}\nA\n## Linux\n### Debian {#deb}\nB\n## Windows {#}\nC")
    assert [(label_of(each.location), link_to(each.location), each.text) for each in sections] == [
        ("Install", URL, "Intro."),
        ("Install", f"{URL}#top", "A"),
        ("Install > Linux > Debian", f"{URL}#deb", "B"),
        ("Install > Windows", URL, "C"),
    ]


@pytest.mark.parametrize(
    ("heading", "name", "anchor"),
    [
        ("## What's `max_retries`?", "What's max_retries?", "whats-max_retries"),
        ("## See [the API](api.md) ##", "See the API", "see-the-api"),
        ("Größe ändern\n---", "Größe ändern", "größe-ändern"),
        ('## Limits\\.<a name="limits-1"></a>', "Limits.", "limits-1"),
        ("## Set-up { #setup }", "Set-up", "setup"),
    ],
)
def test_a_heading_without_an_anchor_gets_the_one_that_github_gives(heading, name, anchor):
    (section,) = cut(f"{heading}\nText.")
    assert (section.location.headings, section.location.anchor) == ((name,), anchor)


def test_headings_of_the_same_name_get_different_anchors():
    assert [each.location.anchor for each in cut("## Use\nA\n## Use\nB")] == ["use", "use-1"]


def test_a_heading_with_nothing_under_it_can_still_be_found():
    assert [each.text for each in cut("# Rules\n## No spam\n## Be kind")] == ["No spam", "Be kind"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("lead", ["", "1. Run this:\n\n"])
def test_a_long_code_block_stays_whole_with_its_comments_and_blank_lines(lead, newline):
    steps = "\n\n".join(f"# Step {number}\nrun --step {number} [a](b) \\." for number in range(80))
    code = re.sub("(?m)^(?=.)", "   " if lead else "", f"```sh\n{steps}\n```")
    sections = cut(f"## Use\n{PARAGRAPH}\n\n{lead}{code}\n\n{PARAGRAPH}".replace("\n", newline))
    assert len(code) > LONGEST and sum(code in each.text for each in sections) == 1
    assert {each.location.headings for each in sections} == {("Use",)}


@pytest.mark.parametrize(("rows", "is_whole"), [(100, True), (1000, False)])
def test_a_table_stays_whole_or_every_piece_has_its_header(rows, is_whole):
    header = "| Code | Meaning |\n|---|---|\n"
    lines = [f"| E{number} | Fault number {number} |" for number in range(rows)]
    sections = cut("## Codes\n" + header + "\n".join(lines))
    assert (len(sections) == 1) == is_whole
    assert [line for each in sections for line in each.text.removeprefix(header).splitlines()] == lines
    assert all(each.text.startswith(header) for each in sections)


def test_a_pdfs_sections_know_their_page():
    sections = cut("One.\f\fThree.", url="https://docs.example/a b.pdf")
    assert [link_to(each.location) for each in sections] == [
        f"https://docs.example/a%20b.pdf#page={number}" for number in (1, 3)
    ]


def test_links_are_made_absolute_or_become_their_text():
    text = "See [ports](../ports/#open), ![a map](map.png) and [this](http://[bad)."
    assert cut(text)[0].text == "See [ports](https://docs.example/guide/ports/#open), a map and this."
    assert cut(text, url=None)[0].text == "See ports, a map and this."


def test_no_word_is_lost_and_no_section_is_too_long():
    chance = random.Random(1)
    forms = (
        "{}",
        "- {}",
        "> {}",
        "```\n{}\n```",
        "    {}",
        "| a |\n|---|\n| {} |",
        "<div>{}</div>",
        "```\n{}",
    )
    for _ in range(40):
        words = (f"w{number}x" for number in range(10**6))
        texts = [" ".join(next(words) for _ in range(chance.choice([1, 30, 1500]))) for _ in range(6)]
        page = "".join(chance.choice(forms).format(text) + chance.choice(["\n", "\n\n"]) for text in texts)
        sections = cut(f"## Heading\n{page}")
        assert re.findall(r"w\d+x", " ".join(each.text for each in sections)) == " ".join(texts).split()
        assert max(len(each.text) for each in sections) <= LONGEST_BLOCK + SHORTEST
