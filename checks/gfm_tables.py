"""Compares the tables that Kibitz finds with the examples of the GitHub Flavored Markdown spec.

Usage: python -m checks.gfm_tables EXAMPLES.jsonl, where each line has `markdown` and `html`.
"""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

from kibitz_agent.rendering.figures import Figure, find_figures
from kibitz_agent.rendering.rows import read_table
from kibitz_render.tables.pages import draw_table
from kibitz_render.tables.spans import plain, read_cell
from kibitz_render.themes import THEMES

Cells = list[list[tuple[str, str | None]]]
"""Rows of text and alignment."""


def expected(html: str) -> list[Cells]:
    return [
        [[("".join(cell.itertext()), cell.get("align")) for cell in row] for row in table.iter("tr")]
        for table in ElementTree.fromstring(f"<body>{html}</body>").iter("table")
    ]


def found(markdown: str) -> list[Cells]:
    """The columns under the header. The spec drops any further cells; Kibitz adds columns for them."""
    tables = []
    for figure in find_figures(markdown):
        if isinstance(figure, Figure):
            lines = figure.source.split("\n")
            table, width = read_table(lines), len(read_table(lines[:2]).header)
            draw_table(table, THEMES["dark"], 16_000_000)
            texts = [[plain(read_cell(cell)) for cell in row[:width]] for row in (table.header, *table.rows)]
            tables.append([list(zip(row, table.alignments[:width], strict=True)) for row in texts])
    return tables


def main(path: Path) -> int:
    examples = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    wrong = [example for example in examples if found(example["markdown"]) != expected(example["html"])]
    for example in wrong:
        print(f"Differs:\n{example['markdown']}")
    print(f"{len(examples) - len(wrong)} of {len(examples)} examples hold")
    return 1 if wrong or not examples else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
