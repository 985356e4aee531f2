"""A sheet: a grid of text in which the header, if there is one, has yet to be found."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum

import polars as pl

from coterie.errors import InputError
from coterie.io.limits import MAX_COLUMNS
from coterie.io.tables.names import ID_NAMES, matching, usual_ends

HEAD_ROWS = 200
TITLE_ROWS = 30  # how far down a header is looked for

# A frame of text with null for a blank, and the number of its first row as a spreadsheet shows it.
Piece = tuple[pl.DataFrame, int]


class Wanted(Enum):
    """What a table is read for, with the names that its sheet may have in a workbook."""

    EDGES = ("edges", "links", "ties", "edgelist", "connections")
    NODES = ("nodes", "vertices", "nodelist", "people", "elements")

    def is_header(self, cells: list[str]) -> bool:
        if self is Wanted.EDGES:
            return usual_ends(cells) is not None
        return bool(matching(cells, "|".join(ID_NAMES[:4]))) and usual_ends(cells) is None


@dataclass(frozen=True)
class Sheet:
    origin: str
    head: list[list[str]]  # the first rows, without trailing blanks; a comment is an empty row
    # pieces(start, width, columns) yields those columns, named "0", "1", ..., from row `start` on.
    # It refuses a row with more than `width` cells, and may be called once.
    pieces: Callable[[int, int, list[int]], Iterator[Piece]]
    comments: tuple[str, ...] = ()  # those above the first row

    def body(self) -> list[int]:
        """The rows of `head` that belong to the table: not blank, and not a title above it."""
        filled = [row for row, cells in enumerate(self.head) if cells]
        if not filled:
            return []
        usual = Counter(len(self.head[row]) for row in reversed(filled)).most_common(1)[0][0]
        rows = [self.head[row] for row in filled]
        for place, (row, cells) in enumerate(zip(filled, rows, strict=True)):
            below = rows[place + 1 :]
            lone = sum(map(bool, cells)) == 1
            # A caption such as "Exported, 1 May" is narrower than the table and set off from it.
            set_off = self.head[row + 1 : row + 2] == [[]]
            is_title = len(cells) < usual and (lone or set_off) and not is_numeric(cells[0])
            if cells[0].startswith(("#", "%")) and below:  # a comment without its space, or an id
                above_numbers = below[0][0].startswith(("#", "%")) and is_numeric(below[-1][0])
                is_title = above_numbers or (len(cells) != usual and usual_ends(cells) is None)
            words = [cell for cell in cells[:2] if cell and not is_numeric(cell)]
            recurs = any(word in other[:2] for word in words for other in below)
            if not is_title or recurs:
                return filled[place:]
        return filled

    def width(self, start: int) -> int:
        width = max(map(len, self.head[start:]), default=0)
        if width > MAX_COLUMNS:
            raise InputError(
                f"{self.origin}: it has more than the limit of {MAX_COLUMNS:,} columns"
            )
        return width


def is_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?", cell))


def trimmed(cells: list[str] | tuple[str | None, ...]) -> list[str]:
    row = [(cell or "").strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def stripped(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.all().str.strip_chars()
    return frame.select(pl.when(text != "").then(text))
