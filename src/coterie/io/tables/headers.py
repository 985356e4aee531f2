"""Whether the first row of a sheet names its columns."""

import re
from collections.abc import Sequence

from coterie.io.options import Options
from coterie.io.tables.names import ID_NAMES, WEIGHT_NAMES, matching, named, usual_ends
from coterie.io.tables.sheets import Sheet, is_numeric
from coterie.io.tables.table import Table, sheet_table

TITLE_ROWS = 30  # how far down a header is looked for


def edge_table(sheet: Sheet, options: Options) -> tuple[Table, bool]:
    """The table in a sheet, and whether its first row of data might yet be a header."""
    body = sheet.body()
    if not body:
        return sheet_table(sheet, None, len(sheet.head)), False
    rows = [sheet.head[row] for row in body]
    if options.header is not False:
        for place, cells in enumerate(rows[:TITLE_ROWS]):
            below = rows[place + 1 :]
            # Rows above a header are titles only if they do not look like the rows below it.
            titled = (
                not place or not sheet.head[body[place] - 1] or len(rows[place - 1]) != len(cells)
            )
            if titled and _names_ends(cells, below, options):
                return sheet_table(sheet, _uncommented(cells), body[place] + 1), False
        if options.header or _differs_in_type(rows[0], rows[1:]) or is_labelled_matrix(rows):
            return sheet_table(sheet, _uncommented(rows[0]), body[0] + 1), False
        for comment in sheet.comments[-1:]:  # SNAP's way: "# FromNodeId  ToNodeId"
            names = re.split(r"[\s,;|]+", comment.strip("#% \t"))
            if len(names) == len(rows[0]) and usual_ends(names):
                return sheet_table(sheet, names, body[0]), False
    first, below = rows[0], rows[1:]
    doubtful = options.header is None and all(_is_odd_word(cell, below) for cell in first[:2])
    return sheet_table(sheet, None, body[0]), doubtful and len(first) > 1


def node_names(sheet: Sheet, known: set[str]) -> tuple[Table, bool]:
    """The table of nodes in a sheet, and whether its first row of data might yet be a header.

    `known` holds those of its first cells that are nodes of the graph.
    """
    body = sheet.body()
    if not body:
        return sheet_table(sheet, ["node"], len(sheet.head)), False
    rows = [sheet.head[row] for row in body]
    first, below = rows[0], rows[1:]
    words = [cell for cell in first if cell not in known]
    if not first[0] or (first[0] in words and matching(words, "|".join(ID_NAMES))):
        has_header = True
    elif first[0] in known or _differs_in_type(first, below):
        has_header = first[0] not in known
    else:
        # A name does not recur in its own column, and is not a number above numbers.
        recurs = any(row[n : n + 1] == [cell] for n, cell in enumerate(first) for row in below)
        has_header = len(first) > 1 and not recurs and not any(map(is_numeric, first))
        has_header |= len(first) > 2 and first[1:] == list(map(str, range(len(first) - 1)))
    if has_header:
        return sheet_table(sheet, _uncommented(first), body[0] + 1), False
    alone = first[0] not in known and bool(below) and all(row[0] in known for row in below)
    return sheet_table(sheet, None, body[0]), alone and _is_odd_word(first[0], below)


def is_labelled_matrix(rows: Sequence[list[str]]) -> bool:
    """Whether the first row names the same nodes as the first column, with numbers between."""
    names, below = rows[0], rows[1:]
    labels = {row[0] for row in below}
    if (
        len(labels) < max(len(below), 2)
        or not labels <= set(names)
        or len(names) < 3 - (len(below[0]) > len(names))
    ):
        return False
    if len(below) < min(len(names) - 1, 150) or (
        len(names) < 4 and names[0] and all(map(is_numeric, names))
    ):
        return False
    cells = [cell for row in below[:20] for cell in row[1:] if cell]
    corner_free = names[0] not in labels or len(below[0]) > len(names)
    return corner_free and bool(cells) and all(map(is_numeric, cells))


def _names_ends(cells: list[str], below: list[list[str]], options: Options) -> bool:
    choices = [options.source, options.target, options.weight, options.layer]
    names = [choice for choice in choices if isinstance(choice, str) and not choice.isdecimal()]
    if any(named(cells, name) is not None for name in names if name != "none"):
        return True
    ends = usual_ends(cells)
    if ends is None:
        return len(cells) > 2 and bool(matching(cells[2:], WEIGHT_NAMES[0]))
    if all(len(cells[end]) > 1 and not re.search(r"\d|[\W_].$", cells[end]) for end in ends):
        # "parent,child" above "child,toy" is an edge between words. A repeated header is not.
        others = [row for row in below if row != cells]
        sure = cells[ends[0]].lower() == "source"
        return sure or not all(any(cells[end] in row for row in others) for end in ends)
    # "n1,n2" above "n3,n4" is an edge, as is "u,v" above "v,w".
    ids = {row[end] for row in below for end in ends if end < len(row)}
    if any(cells[end] in ids for end in ends):
        return False
    return len(cells[ends[0]]) == 1 or _shape(cells[ends[0]]) not in set(map(_shape, ids))


def _differs_in_type(first: list[str], below: list[list[str]]) -> bool:
    """Whether words stand above numbers, as a header's do."""
    columns = [[row[n] for row in below if n < len(row) and row[n]] for n in range(len(first))]
    numeric = [n for n, cells in enumerate(columns) if cells and all(map(is_numeric, cells))]
    if not numeric or any(not first[n] or is_numeric(first[n]) for n in numeric):
        return False
    # An id that recurs below makes this a row of data, with a fault that will be named.
    ids = {cell for cells in columns[:2] for cell in cells}
    return not ids & set(first[:2]) and any(cell and not is_numeric(cell) for cell in first[:2])


def _is_odd_word(cell: str, below: list[list[str]]) -> bool:
    """Whether a cell could be a column's name: a word, not formed like the ids below it."""
    if not re.fullmatch(r"[^\W\d][^\d@]*\d?", cell):
        return False
    shape = _shape(cell)
    return all(shape != _shape(other) for row in below for other in row[:2])


def _shape(cell: str) -> str:
    return (
        "a letter" if len(cell) == 1 and cell.isalpha() else re.sub(r"\d+|(?<=[\W_])\w$", "#", cell)
    )


def _uncommented(names: list[str]) -> list[str]:
    return [names[0].lstrip("#%") or names[0], *names[1:]]
