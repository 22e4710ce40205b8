"""Whatever a model is made to write, no word is lost and the work stays in proportion to the text."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kibitz_agent.rendering.as_text import as_text
from kibitz_agent.rendering.figures import Figure, find_figures
from kibitz_agent.rendering.layout import join

MARGINS = ["", "", "", "> ", "> > ", "- ", "  ", "> - ", "<@1> "]
LINES = ["", "W", "| W | W |", "W | W", "|W|W|W|", "|-|-|", "--|--", "|`W|W`|", "|", "# W", "$$", "$$W$$"]
LINES += ["\\[ W", "W \\]", "```", "```mermaid", "```mermaid W", "```math", "W```", "~~~", "|W|W|\n|-|-|"]


@st.composite
def answers(draw):
    """Each W becomes a word of its own: w0, w1 and so on."""
    lines = draw(st.lists(st.tuples(st.sampled_from(MARGINS), st.sampled_from(LINES)), max_size=10))
    first, *rest = draw(st.sampled_from(["\n", "\r\n"])).join(map("".join, lines)).split("W")
    return first + "".join(f"w{number}{text}" for number, text in enumerate(rest))


def words(text):
    return re.findall(r"w\d+|<@1>", text)


def sources(pieces):
    return "\n".join(piece if isinstance(piece, str) else piece.source for piece in pieces)


def without_pictures(text):
    return join([piece if isinstance(piece, str) else as_text(piece) for piece in find_figures(text)])


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(answers())
def test_every_word_is_kept_in_a_figure_or_beside_it(text):
    assert words(sources(find_figures(text))) == words(text)
    assert set(words(without_pictures(text))) == set(words(text))


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("<@1> ```mermaid\npie\n```", ["<@1>", Figure("diagram", "pie")]),
        ("```mermaid graph TD\nA-->B\n```", [Figure("diagram", "graph TD\nA-->B")]),
        ("> - ```mermaid\n>   pie\n>   ```", ["> -", Figure("diagram", "pie")]),
        ("> > ```math\n> > x\n> > ```", [Figure("formula", "x")]),
        ("- a | b\n  --|--", [Figure("table", "a | b\n--|--")]),
        ("- | b\n--|--", [Figure("table", "- | b\n--|--")]),
        ("> |a|\n> |-|\n|b|", [Figure("table", "|a|\n|-|"), "|b|"]),
        ("> Quoted.\n$$\nx\n$$", ["> Quoted.\n", Figure("formula", "x")]),
    ],
)
def test_a_figure_is_told_from_what_shares_its_lines(text, pieces):
    assert find_figures(text) == pieces


@pytest.mark.parametrize("text", ["- $$\n ", "> $$\n> x\n>", "\\[\nx\n"])
def test_a_formula_stays_a_placeholder_while_its_next_line_begins(text):
    assert [piece.kind for piece in find_figures(text, growing=True)] == ["formula"]


@pytest.mark.parametrize(
    "text",
    [
        "|a" * 1000 + "\n" + "|-" * 1000 + "\n" + "a\n" * 1000,
        "a|b\n-|-\n" + "a|" * 1000 + "\n" + "a\n" * 1000,
        "|" + "a" * 2000 + "|\n|-|\n" + "a\n" * 1000,
    ],
    ids=["a long header", "a long row", "a long heading"],
)
def test_a_table_does_not_multiply_its_text(text):
    shown = without_pictures(text)
    assert shown.count("a") == text.count("a")
    assert len(shown) < 3 * len(text)


@pytest.mark.parametrize(
    "text",
    ["$$\n\n" + "> # a\na\n" * 20_000, "```\n" + "```~" * 250_000 + "a"],
    ids=["quotes that break off", "fences that nearly close"],
)
def test_text_that_invites_a_scan_from_every_line_is_read_to_its_end(text):
    assert find_figures(text) == [text]
