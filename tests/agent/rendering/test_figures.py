import pytest

from kibitz_agent.rendering.as_text import as_text, links
from kibitz_agent.rendering.figures import Figure, find_figures
from kibitz_agent.rendering.rows import read_table

TABLE = "| a | b |\n|---|---|\n| 1 | 2 |"


def cells(figure):
    table = read_table(figure.source.split("\n"))
    return [list(row) for row in (table.header, *table.rows)]


def outline(text):
    return [piece.strip() if isinstance(piece, str) else piece.kind for piece in find_figures(text)]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace("\n", "\r\n") + "\r\n",
        "a | b\n--- | ---\n1 | 2",
        "| a | b\n|:-|-:\n| 1 | 2",
        "1. Compare:\n\n   | a | b |\n   |---|---|\n   | 1 | 2 |\n2. Next",
        "- | a | b |\n  |---|---|\n  | 1 | 2 |",
        "> | a | b |\n> |---|---|\n> | 1 | 2 |",
        "    | a | b |\n    |---|---|\n    | 1 | 2 |",
        f"A line separator \u2028 and a form feed \f here.\n{TABLE}",
        f"```py\nx = 1```\n{TABLE}",
    ],
)
def test_a_table_is_found_whole(text):
    (figure,) = [piece for piece in find_figures(text) if isinstance(piece, Figure)]
    assert cells(figure) == [["a", "b"], ["1", "2"]]


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{TABLE}\n```",
        f"Like this: ```md\n{TABLE}\n```",
        "````md\n```mermaid\npie\n```\n````",
        "| a | b |\n|---|\n| 1 | 2 |",
        "ls | wc -l",
        "It costs $$ and then $$ more.",
        "$$ is the shell's process id.\n\nSo is $$",
        "```latex\nx^2\n```",
    ],
)
def test_what_only_looks_like_a_figure_is_left_alone(text):
    assert find_figures(text) == [text]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (r"| x \| y | z |", ["x | y", "z"]),
        ("| `x | y` | z |", ["`x | y`", "z"]),
        ("| ||x|| | z |", ["||x||", "z"]),
        ("| ` | ` |", ["`", "`"]),
        ("||z|", ["", "z"]),
        ("| x |", ["x", ""]),
        ("| x | y | |", ["x", "y"]),
        ("| x | y | z |", ["x", "y", "z"]),
    ],
)
def test_no_text_of_a_row_is_dropped(row, expected):
    (figure,) = find_figures(f"| a | b |\n|---|---|\n{row}")
    assert cells(figure)[1] == expected


@pytest.mark.parametrize("prose", ["That is all.", "Use `a | b` here.", "就这些", "- x | y", "# x | y"])
def test_prose_directly_under_a_table_stays_prose(prose):
    assert outline(f"Before\n{TABLE}\n{prose}") == ["Before", "table", prose]


def test_two_tables_a_blank_line_apart_are_two():
    assert outline(f"{TABLE}\n\n{TABLE}") == ["table", "table"]


@pytest.mark.parametrize(
    ("text", "figure"),
    [
        ("```mermaid\nmindmap\n  a\n```", Figure("diagram", "mindmap\n  a")),
        ("- Look:\n  ```Mermaid\n  mindmap\n    a\n  ```", Figure("diagram", "mindmap\n  a")),
        ("> ```mermaid\n> mindmap\n>   a\n> ```", Figure("diagram", "mindmap\n  a")),
        ("```mermaid\npie", Figure("diagram", "pie")),
        ("So:\n$$\na\n- b\n$$\nthen", Figure("formula", "a\n- b")),
        ("$$x^2$$.", Figure("formula", "x^2")),
        ("1. So\n   \\[ x^2 \\]", Figure("formula", "x^2")),
        ("```math\nx^2\n```", Figure("formula", "x^2")),
    ],
)
def test_diagrams_and_formulas_are_found_without_their_fences(text, figure):
    assert [piece for piece in find_figures(text) if isinstance(piece, Figure)] == [figure]


def test_a_narrow_table_as_text_is_aligned_by_display_width():
    figure = Figure("table", "| Name | n |\n|---|--:|\n| **世界** | 1 |\n| a_b | 200 |")
    assert as_text(figure) == "```\nName    n\n----  ---\n世界    1\na_b   200\n```"


@pytest.mark.parametrize("cell", ["word " * 20 + "end", "[docs](https://example.org)", "||secret||"])
def test_a_table_that_a_grid_would_spoil_becomes_a_list(cell):
    assert as_text(Figure("table", f"| a | b |\n|-|-|\n| 1 | {cell} |")) == f"- **a:** 1 · **b:** {cell}"


def test_without_outer_pipes_a_row_may_begin_like_an_item_of_a_list():
    table = "Step | What\n---|---\n1. Install | pip\n- | nothing"
    assert find_figures(f"{table}\n- An item")[0] == Figure("table", table)


@pytest.mark.parametrize("address", ["https://example.org/Go_(game)", "https://example.org/?t=YWI="])
def test_a_bare_address_is_listed_whole(address):
    assert links(Figure("table", f"| a |\n|-|\n| See ({address}). |")) == [f"-# <{address}>"]


def test_the_links_of_a_table_are_listed_once():
    row = "| [A](https://example.org/a_(b)) | https://example.org/c. |"
    assert links(Figure("table", f"| a | b |\n|-|-|\n{row}\n{row}")) == [
        "-# [A](<https://example.org/a_(b)>) · <https://example.org/c>"
    ]
