"""Whether the first row of a sheet names its columns."""

import re
from collections.abc import Sequence

import numpy as np

from coterie.errors import InputError
from coterie.io.options import Options, declined
from coterie.io.tables.names import ID_NAMES, WEIGHT_NAMES, matching, named, usual_ends
from coterie.io.tables.sheets import TITLE_ROWS, Sheet, is_numeric
from coterie.io.tables.table import Table, sheet_table


def edge_table(sheet: Sheet, options: Options) -> tuple[Table, bool]:
    """The table in a sheet, and whether its first row of data might yet be a header."""
    body = sheet.body()
    if not body:
        return sheet_table(sheet, None, len(sheet.head)), False
    rows = [sheet.head[row] for row in body]
    first, below = rows[0], rows[1:]
    if options.header is not False:
        for place, cells in enumerate(rows[:TITLE_ROWS]):
            if _is_below_titles(sheet, body[: place + 1]) and _names_ends(
                cells, rows[place + 1 :], options
            ):
                return sheet_table(sheet, _uncommented(cells), body[place] + 1), False
        if (
            options.header
            or _differs_in_type(first, below)
            or _is_from_pandas(first, below)
            or is_labelled_matrix(rows)
        ):
            return sheet_table(sheet, _uncommented(first), body[0] + 1), False
        for comment in sheet.comments[-1:]:  # SNAP's way: "# FromNodeId  ToNodeId"
            names = re.split(r"[\s,;|]+", comment.strip("#% \t"))
            if len(names) == len(first) and usual_ends(names):
                return sheet_table(sheet, names, body[0]), False
    could_be_names = all(_is_odd_word(cell, below) for cell in first[:2]) or usual_ends(first)
    could_be_sizes = len(first) == 2 and all(cell.isdecimal() and len(cell) < 20 for cell in first)
    doubtful = bool(could_be_names or could_be_sizes or first[:2] == ["x", "y"])
    doubtful &= options.header is None and len(first) > 1 and bool(below)
    return sheet_table(sheet, None, body[0]), doubtful


def node_names(sheet: Sheet, graph_ids: np.ndarray | None) -> Table:
    """The table of nodes in a sheet. A row that starts with a node of the graph is no header."""
    body = sheet.body()
    if not body:
        return sheet_table(sheet, ["node"], len(sheet.head))
    rows = [sheet.head[row] for row in body]
    known = set() if graph_ids is None else {cells[0] for cells in rows}.intersection(graph_ids)
    for place, cells in enumerate(rows[:TITLE_ROWS]):
        if cells[0] in known:
            break
        # "x,player" is a row of data if other rows say "player" too, but "node,name" never is.
        repeats = any(cells[1:] and cells[1:] == row[1:] for row in rows[place + 1 :])
        names = ID_NAMES[:2] if place or repeats else ID_NAMES
        is_named = matching(cells[:1] if repeats else cells, "|".join(names))
        if is_named and not is_numeric(cells[0]) and _is_below_titles(sheet, body[: place + 1]):
            return sheet_table(sheet, _uncommented(cells), body[place] + 1)
    first, below = rows[0], rows[1:]
    # A name does not recur in its own column, and is not a number.
    recurs = any(row[n : n + 1] == [cell] for n, cell in enumerate(first) for row in below)
    has_words = len(first) > 1 and not recurs and not any(map(is_numeric, first))
    is_typed = _differs_in_type(first, below) or _differs_in_type(first[:1], below)
    if first[0] not in known and (not first[0] or has_words or is_typed):
        return sheet_table(sheet, _uncommented(first), body[0] + 1)
    # pandas heads a matrix with 0, 1, 2, ...
    lists_nodes = len(known) == len(rows)
    if len(first) > 2 and first == list(map(str, range(len(first)))) and not lists_nodes:
        return sheet_table(sheet, first, body[0] + 1)
    alone = first[0] not in known and bool(below) and all(row[0] in known for row in below)
    if alone and len(first) == 1 and _is_odd_word(first[0], below):
        raise InputError(
            f"{sheet.origin}: its first row, {first[0]!r}, could be a header or a node without "
            "links. Start the file with the header `node`."
        )
    return sheet_table(sheet, None, body[0])


def is_labelled_matrix(rows: Sequence[list[str]]) -> bool:
    """Whether the first row names the same nodes as the first column, with numbers between."""
    first, below = rows[0], rows[1:]
    if len(below) < 2:
        return False
    # R leaves out the corner.
    names = first if len(below[0]) > len(first) else first[1:]
    labels = {row[0] for row in below}
    is_short = len(below) < len(names) < 100  # of a wider matrix only some rows are at hand
    if len(labels) != len(below) or not labels <= set(names) or is_short:
        return False
    if len(first) < 4 and all(map(is_numeric, first)):  # as likely three weighted edges
        return False
    cells = [cell for row in below[:20] for cell in row[1:] if cell]
    return 4 * sum(map(is_numeric, cells)) >= 3 * len(cells) > 0


def _is_below_titles(sheet: Sheet, body: list[int]) -> bool:
    """Whether the last of these rows may be a header, the others being titles and not data."""
    *above, cells = (sheet.head[row] for row in body)
    if not above:
        return True
    if not all(len(cell) != 1 for cell in cells[:2]) or len({row[0] for row in above}) < len(above):
        return False
    is_set_off = not sheet.head[body[-1] - 1] or len(above[-1]) != len(cells)
    is_prose = len(above) < 3 and all("" in row or " " in "".join(row) for row in above)
    return (is_set_off or is_prose) and not any(is_numeric(row[0]) for row in above)


def _names_ends(cells: list[str], below: list[list[str]], options: Options) -> bool:
    choices = [options.source, options.target, options.weight, options.layer]
    names = [choice for choice in choices if isinstance(choice, str) and not choice.isdecimal()]
    if any(named(cells, name) is not None for name in names if not declined(name)):
        return True
    ends = usual_ends(cells)
    if ends is None:
        return len(cells) > 2 and bool(matching(cells[2:], WEIGHT_NAMES[0]))
    source = cells[ends[0]]
    # "parent,child" above "child,toy" is an edge between words. A repeated header is not.
    ids = {row[end] for row in below if row != cells for end in ends if end < len(row)}
    if source.lower() not in ("source", "from") and any(cells[end] in ids for end in ends):
        return False
    # "n1,n2" above "n3,n4" is an edge too, and "u,v" may well be.
    return _shape(source) not in set(map(_shape, ids or {"a", "n1"})) or source in ids


def _is_from_pandas(first: list[str], below: list[list[str]]) -> bool:
    """Whether this is the header of a frame without names, such as ",0,1" or "0,1" above text."""
    names = first if first[0] else first[1:]
    if len(names) < 2 or names != list(map(str, range(len(names)))) or not below:
        return False
    return not first[0] or not any(is_numeric(cell) for row in below for cell in row[:2])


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
