"""How a table is laid out on a page, so that no column is out of sight and no word is broken."""

import re
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from evomarker.report.render.blocks import Table


class Room(NamedTuple):
    """In letters of a table's font, as page.css sets it.

    Attributes:
        for_long: The least that a column of long texts is given.
        tight: Whether short texts wrap too.
    """

    across: float
    padding: float
    for_long: float
    tight: bool


# A sheet of paper holds as much as a wide screen.
_WIDE, _PHONE = Room(104, 2.8, 17, tight=False), Room(48, 1.2, 11, tight=True)
_BOLD = 1.15
# Longer than this, a word needs a whole line of a card.
_CARD_LETTERS = 15


@dataclass(frozen=True)
class Column:
    """Long texts wrap between words. Figures part only at a bracket or in a bare range."""

    heading: str
    cells: list[str]
    wraps: bool
    spare: bool

    @property
    def long(self) -> bool:
        return self.wraps and max(map(len, self.cells), default=0) > _WIDE.for_long

    @property
    def fills_a_card(self) -> bool:
        words = " ".join([self.heading, *self.cells]).split()
        return self.long or max(map(len, words), default=0) > _CARD_LETTERS

    def least(self, room: Room) -> float:
        """The letters that it cannot do without."""
        pieces = (piece for cell in self.cells for piece in self._pieces(cell, room.tight))
        heading = _BOLD * max(map(len, self.heading.split()), default=0)
        widest = max(heading, *map(len, pieces), 0)
        # A long text is hard to read in more than four lines.
        return max(widest, room.for_long, max(map(len, self.cells)) / 4) if self.long else widest

    def _pieces(self, cell: str, tight: bool) -> list[str]:
        if self.wraps:
            return cell.split() if self.long or tight else [cell]
        figure, bracket, rest = cell.partition(" (")
        return [figure, f"({rest}"] if bracket else re.split("(?<= to) ", cell)


@dataclass(frozen=True)
class Layout:
    """A wide table is continued below itself, and each of its `parts` repeats the first column.

    On a phone, a `stacked` table shows a row as a card, with each cell under its heading.
    """

    parts: list[list[Column]]
    stacked: bool


def lay_out(table: Table) -> Layout:
    first, *others = columns = [
        Column(heading, list(cells), at == 0 or heading in table.words, heading == table.spare)
        for at, (heading, cells) in enumerate(table.cells.items())
    ]
    for count in range(1, len(others) + 1):
        size = ceil(len(others) / count)
        parts = [[first, *others[at : at + size]] for at in range(0, len(others), size)]
        if size == 1 or all(_fits(part, _WIDE) for part in parts):
            return Layout(parts, not _fits([one for one in columns if not one.spare], _PHONE))
    return Layout([columns], stacked=False)


def _fits(columns: list[Column], room: Room) -> bool:
    return sum(one.least(room) + room.padding for one in columns) <= room.across
