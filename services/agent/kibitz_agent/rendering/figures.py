"""Finds the tables, diagrams and display formulas in an answer."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from kibitz_agent.rendering.rows import is_row, starts_table
from kibitz_agent.text.code import Block, find_blocks
from kibitz_contracts.render import FigureKind

_FENCED: dict[str, FigureKind] = {"mermaid": "diagram", "math": "formula"}
_FORMULA_ENDS = {"$$": "$$", "\\[": "\\]"}
_FORMULA_LINES = 60
_PROSE_HINT = re.compile(r"-:?[ \t]*+\||\|[ \t]*+:?-|\$\$|\\\[")
_TABLE_TO_COME = re.compile(r"(?:\A|\n)(?:[ \t>]*+\|(?!\|)[^\n]*+(?:\n[ \t>|:-]*+)?)\Z")
_MARGIN = re.compile(r"^[ \t]*+>[ \t]?", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Figure:
    kind: FigureKind
    source: str
    """Markdown, Mermaid or LaTeX, without the fences or the margin of a list or a quote."""


def find_figures(text: str, *, growing: bool = False) -> list[str | Figure]:
    """The text as figures and the stretches between them. In a `growing` text, a begun figure counts."""
    text = text.replace("\r\n", "\n")
    pieces: list[str | Figure] = []
    done = 0
    for start, end, figure in _places(text, growing):
        pieces += [text[done:start], figure]
        done = end
    pieces.append(text[done:])
    return (
        [piece for piece in pieces if isinstance(piece, Figure) or piece.strip("> \t\n")] if done else [text]
    )


def _places(text: str, growing: bool) -> Iterator[tuple[int, int, Figure]]:
    # Fences are found as Discord and the splitter see them, which is more loosely than CommonMark.
    start = 0
    for block in find_blocks(text, longest_fences=1000):
        yield from _in_prose(text[start : block.start], start, growing=False)
        if figure := _in_fence(text, block):
            yield len(text[: block.start].rstrip("> \t")), block.end, figure
        start = block.end
    yield from _in_prose(text[start:], start, growing)


def _in_fence(text: str, block: Block) -> Figure | None:
    kind = _FENCED.get(block.opener.strip("> `~\n").lower())
    if kind is None:
        return None
    body = text[block.body : block.last_of_body + 1].partition("\n")[2]
    return Figure(kind, textwrap.dedent(_MARGIN.sub("", body) if block.opener.startswith(">") else body))


def _in_prose(prose: str, offset: int, growing: bool) -> Iterator[tuple[int, int, Figure]]:
    end = 0
    if _PROSE_HINT.search(prose):
        line_starts = [0, *(found.end() for found in re.finditer("\n", prose)), len(prose)]
        found: list[tuple[int, int, Figure]] = []
        _PARSER.block.parse(prose, _PARSER, {"found": found, "growing": growing}, [])
        for first, after, figure in found:
            end = line_starts[after]
            yield offset + line_starts[first], offset + end, figure
    if growing and "|" in prose and (header := _TABLE_TO_COME.search(prose, max(end - 1, 0))):
        yield offset + header.start(), offset + len(prose), Figure("table", "")


def _line(state: StateBlock, number: int) -> str:
    """Empty where the line stands outside the list item that is being read."""
    inside = state.sCount[number] >= state.blkIndent
    return (
        state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()
        if inside
        else ""
    )


def _take(state: StateBlock, first: int, after: int, figure: Figure) -> None:
    state.env["found"].append((first, after, figure))
    state.line = after


def _table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """In place of markdown-it's own rule, which drops text and makes three tokens of every cell."""
    if first + 1 >= end or not starts_table(_line(state, first), _line(state, first + 1)):
        return False
    if not silent:
        others = state.md.block.ruler.getRules("blockquote")
        after = first + 2
        while after < end and is_row(line := _line(state, after)):
            if not line.startswith("|") and any(starts(state, after, end, True) for starts in others):
                break
            after += 1
        _take(state, first, after, Figure("table", "\n".join(_line(state, n) for n in range(first, after))))
    return True


def _formula(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula is displayed if it has its lines to itself."""
    closer = _FORMULA_ENDS.get(_line(state, first)[:2])
    if closer is None:
        return False
    lines: list[str] = []
    for number in range(first, min(end, first + _FORMULA_LINES)):
        lines.append(_line(state, number))
        source, closed, rest = "\n".join(lines)[2:].partition(closer)
        if closed or not lines[-1]:
            break
    unfinished = not closed and state.env["growing"] and number == state.lineMax - 1
    if not (unfinished or (closed and source.strip() and rest.strip() in ("", ".", ","))):
        return False
    if not silent:
        _take(state, first, number + 1, Figure("formula", source.strip()))
    return True


_PARSER = MarkdownIt("zero").enable(["blockquote", "list", "heading", "hr"])
_PARSER.block.ruler.before("blockquote", "kibitz_table", _table, {"alt": ["paragraph"]})
_PARSER.block.ruler.before("blockquote", "kibitz_formula", _formula, {"alt": ["paragraph", "blockquote"]})
