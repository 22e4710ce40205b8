"""Reads the rows of CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from io import StringIO
from itertools import islice

from kibitz_agent.files.content import Text

_TABLES = (".csv", ".tsv", ".tab", ".psv", ".xls")
_MAYBE_TABLES = (".txt", ".dat", "")
_DELIMITERS = "\t;|,"
"""In a tie the first wins, since a comma may be part of a number."""
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200


def with_table(shown: Text, text: str, suffix: str) -> Text:
    """Adds the rows, if the file is a table."""
    if suffix not in (*_TABLES, *_MAYBE_TABLES):
        return shown
    text, delimiter = _with_delimiter(text)
    if suffix not in _TABLES and not _is_plainly_a_table(_sample(text, delimiter)):
        return shown
    # Most text files are no table, and each is read by a new process.
    from kibitz_agent.files.tables.storing import MOST_CELLS, TOO_MANY_CELLS, Sheet, with_rows

    if text.count(delimiter) + text.count("\n") > MOST_CELLS:
        return replace(shown, missed=(TOO_MANY_CELLS,))
    if text.count('"') % 2 and any(
        cell.count("\n") > 1 and delimiter in cell for row in _rows(text, delimiter) for cell in row
    ):
        return replace(shown, missed=("its rows for calculations, since a quotation mark is never closed",))
    return with_rows(shown, [Sheet("", list(_rows(text, delimiter)), decimal_comma=delimiter == ";")])


def _with_delimiter(text: str) -> tuple[str, str]:
    """The delimiter is the one that gives the most rows the same width, and then the greatest width."""
    if hint := _EXCEL_HINT.match(text):
        return text[hint.end() :], hint[1]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = _sample(text, delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1).most_common(1)
        return (widths[0][1], widths[0][0]) if widths else (0, 0)

    best = max(_DELIMITERS, key=fit)
    first = _sample(text, best)[:1]
    # One column of numbers such as 3,50, under a heading.
    is_one_column = (
        best == ","
        and first
        and len(first[0]) == 1
        and re.fullmatch(r".*(\n\s*-?[\d.]+(,\d+)?)+\s*", text[:2000].rpartition("\n")[0])
    )
    return text, ";" if is_one_column else best if fit(best)[0] else ","


def _is_plainly_a_table(rows: list[list[str]]) -> bool:
    """Prose and logs have commas too, but no short headings and no even rows."""
    if len(rows) < 3 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows[:-1]):
        return False
    return all(len(heading) <= 30 and not re.match(r"\W*\d", heading) for heading in rows[0])


def _sample(text: str, delimiter: str) -> list[list[str]]:
    return list(islice(filter(any, _rows(text[:200_000], delimiter)), _SAMPLE_ROWS))


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
