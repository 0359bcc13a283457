"""Blocks as plain text. Nothing is cut off: a wide table is continued below itself."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from evomarker.expression.printing import printable
from evomarker.report.render.blocks import Answers, Block, Lead, Listing, Points, Table, present

_WIDEST = 110
_GAP = "  "
_LEAST_FOR_WORDS = 24
_HANGING = 2


def plain_console(quiet: bool = False) -> Console:
    """Users' column names pass through here, so nothing is read as markup."""
    return Console(markup=False, emoji=False, highlight=False, quiet=quiet)


def print_blocks(blocks: Iterable[Block | None], console: Console, spaced: bool = True) -> None:
    """A blank line comes before each block or, unless `spaced`, only before the first."""
    width = min(console.width, _WIDEST)
    for at, block in enumerate(present(blocks)):
        if spaced or not at:
            console.print()
        if isinstance(block, Table | Listing | Points) and block.title:
            _say(console, _wrapped(block.title, width), "bold")
        if isinstance(block, str):
            _say(console, _wrapped(block, width))
        elif isinstance(block, Lead):
            _say(console, _wrapped(block.text, width), "bold")
        elif isinstance(block, Answers):
            for question, answer, evidence in block.items:
                _say(console, _wrapped(f"{question} {answer}. {evidence}", width, _HANGING))
        elif isinstance(block, Listing):
            _say(console, map(printable, block.text.split("\n")))
        elif isinstance(block, Points):
            for item in block.items:
                _say(
                    console,
                    _wrapped(f"- {item}", width, indent=2),
                    "yellow" if block.caution else "",
                )
        elif isinstance(block, Table):
            _say(console, table_lines(block, width))
            if block.note:
                _say(console, _wrapped(block.note, width), "dim")


def table_lines(table: Table, width: int) -> list[str]:
    columns = {
        printable(heading): [printable(cell) for cell in cells]
        for heading, cells in table.cells.items()
    }
    first, *others = columns
    words = {printable(heading) for heading in table.words}
    whole = {heading: _longest([*heading.split(), *cells]) for heading, cells in columns.items()}
    least = whole | {
        heading: min(
            whole[heading], max(_LEAST_FOR_WORDS, _longest(" ".join(cells).split()) + _HANGING)
        )
        for heading, cells in columns.items()
        if heading in words
    }
    if table.spare in others and _total(list(columns), least) > width:
        others.remove(table.spare)
    parts = [[first]]
    for heading in others:
        if len(parts[-1]) > 1 and _total([*parts[-1], heading], least) > width:
            parts.append([first])
        parts[-1].append(heading)
    lines = []
    for part in parts:
        widths = {heading: least[heading] for heading in part}
        # Spare room goes first to words, and then to keeping headings on one line.
        for wanted in (whole, {heading: cell_len(heading) for heading in part}):
            for heading in part:
                spare = max(width - _total(part, widths), 0)
                growth = max(wanted[heading] - widths[heading], 0)
                widths[heading] += (
                    min(growth, spare) if wanted is whole else growth * (growth <= spare)
                )
        lines += ["", *_ruled(columns, widths, {first, *words})]
    return lines[1:]


def _ruled(columns: dict[str, list[str]], widths: dict[str, int], left: set[str]) -> list[str]:
    def padded(text: str, heading: str) -> str:
        padding = " " * (widths[heading] - cell_len(text))
        return text + padding if heading in left else padding + text

    def row(cells: Sequence[str], from_below: bool = False) -> list[str]:
        order = -1 if from_below else 1
        stacks = (
            _wrapped(cell, width, indent=0 if from_below else _HANGING)[::order]
            for cell, width in zip(cells, widths.values(), strict=True)
        )
        levels = list(zip_longest(*stacks, fillvalue=""))[::order]
        return [_GAP.join(map(padded, level, widths)).rstrip() for level in levels]

    body = zip(*(columns[heading] for heading in widths), strict=True)
    rule = _GAP.join("-" * width for width in widths.values())
    return [*row(list(widths), True), rule, *(line for cells in body for line in row(cells))]


def _total(headings: Sequence[str], widths: dict[str, int]) -> int:
    return sum(widths[heading] + len(_GAP) for heading in headings) - len(_GAP)


def _longest(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=1)


def _wrapped(text: str, width: int, indent: int = 0) -> list[str]:
    lines = textwrap.wrap(
        printable(text),
        max(width, 1),
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines or [""]


def _say(console: Console, lines: Iterable[str], style: str = "") -> None:
    console.print(Text("\n".join(lines), style), soft_wrap=True)
