"""Node tables and feature tables: a row for each node, joined by its id."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.io.graphs import comes_from
from coterie.io.records import listed_nodes
from coterie.io.tables.collecting import holds_integers, id_array, id_values
from coterie.io.tables.frames import as_attribute
from coterie.io.tables.headers import node_names
from coterie.io.tables.names import ID_NAMES, listing, matching
from coterie.io.tables.sheets import Sheet
from coterie.io.tables.table import Table, first_true, opened, without_blank_rows
from coterie.io.tables.values import number_matrix, typed
from coterie.network.raw import NodeList

SHEET_NAMES = ("nodes", "vertices", "node list", "people", "elements")
SAMPLE_ROWS = 1000


class Rows(NamedTuple):
    table: Table
    frame: pl.DataFrame
    row_of: Callable[[int], int]
    id_place: int | None  # None when no column is known to hold the ids


def node_table(source: Any, known: np.ndarray | None = None) -> NodeList:
    rows = _rows(source, known)
    table, frame = rows.table, rows.frame
    ids = frame.to_series(rows.id_place or 0)
    others = [column for column in frame if column.name != ids.name]
    if table.sample is not None:
        others = [typed(column, table.origin) for column in others]
    columns = pl.DataFrame(list(map(as_attribute, others))) if others else None
    return NodeList(_checked_ids(ids, rows), columns, table.origin)


def feature_table(
    source: Any, known: np.ndarray | None = None
) -> tuple[NodeList | None, np.ndarray]:
    """The ids and their features. A table of numbers alone is a bare matrix, and has no ids."""
    rows = _rows(source, known, for_features=True)
    frame, origin, owners = rows.frame, rows.table.origin, None
    if rows.id_place is not None:
        ids = frame.to_series(rows.id_place)
        owners, frame = NodeList(_checked_ids(ids, rows), origin=origin), frame.drop(ids.name)
    if not frame.width:
        raise InputError(f"{origin}: it has no columns of features")
    return owners, number_matrix(frame, frame.columns, origin, rows.row_of, blank=np.nan)


def _rows(source: Any, known: np.ndarray | None, for_features: bool = False) -> Rows:
    indexed = comes_from(source, "pandas") and _has_own_index(source)
    if indexed:
        index = source.index.to_flat_index()
        name = index.name if index.name is not None and index.name not in source.columns else ""
        source = source.set_axis(index.rename(name)).reset_index(allow_duplicates=True)
    table = opened(source, None, SHEET_NAMES)
    if isinstance(table, Sheet):
        firsts = {cells[0] for cells in table.head if cells}
        table, doubtful = node_names(table, set() if known is None else firsts.intersection(known))
        if doubtful and table.sample:
            raise InputError(
                f"{table.origin}: its first row, {table.sample[0][0]!r}, could be a header or a "
                "node without links. Start the file with the header `node`."
            )
    if not table.width:
        raise InputError(f"{table.origin}: it has no columns")
    frame, row_of = without_blank_rows(*table.whole())
    names = table.names or [""] * table.width
    frame.columns = _distinct_names(names, table.origin)

    candidates = [place for pattern in ID_NAMES for place in matching(names, pattern)]
    first = frame.to_series(0)
    if indexed and names[0]:
        candidates.insert(0, 0)
    elif indexed or not for_features or _is_textual(first, table) or (table.names and not names[0]):
        # A column of words, or one without a name, comes before a guess such as "label" or "city".
        sure = [place for pattern in ID_NAMES[:3] for place in matching(names, pattern)]
        candidates = [*sure, 0, *candidates]
    elif (
        known is not None
        and frame.width > 1
        and _overlap(first, known, table) == min(len(first), SAMPLE_ROWS)
        and first.n_unique() == len(first) > 2
    ):
        candidates.append(0)
    candidates = list(dict.fromkeys(candidates))
    if len(candidates) > 1 and known is not None:
        # Edges may refer to the `name` of a table that has an `id` too.
        candidates.sort(key=lambda place: -_overlap(frame.to_series(place), known, table))
    unnamed = [
        frame.columns[n] for n, name in enumerate(names) if not name and n not in candidates[:1]
    ]
    id_name = frame.columns[candidates[0]] if candidates else None
    if table.names is not None:  # row numbers, or the empty column after a last separator
        frame = frame.drop(unnamed)
    return Rows(table, frame, row_of, None if id_name is None else frame.columns.index(id_name))


def _has_own_index(frame: Any) -> bool:
    """Whether a pandas index may hold ids. Row numbers do only if no column can."""
    if frame.index.name is not None or type(frame.index).__name__ != "RangeIndex":
        return True
    return not frame.shape[1]


def _is_textual(column: pl.Series, table: Table) -> bool:
    column = typed(column, table.origin) if table.sample is not None else column
    return not (column.dtype.is_numeric() or column.dtype == pl.Boolean)


def _overlap(column: pl.Series, known: np.ndarray, table: Table) -> int:
    """How many distinct nodes of the graph the first rows of a column name."""
    values = column.head(SAMPLE_ROWS).to_list()
    if column.dtype.is_nested():
        return 0
    try:
        return len(set(map(str, values) if table.in_file else values).intersection(known.tolist()))
    except TypeError:  # an Object column of lists
        return 0


def _distinct_names(names: list[str], origin: str) -> list[str]:
    names = [name or f"column {place + 1}" for place, name in enumerate(names)]
    if len(set(names)) < len(names):
        raise InputError(f"{origin}: two of its columns have the same name: {listing(names)}")
    return names


def _checked_ids(column: pl.Series, rows: Rows) -> np.ndarray:
    origin = rows.table.origin
    if column.has_nulls():
        raise InputError(
            f"{origin}, row {rows.row_of(first_true(column.is_null()))}: the id, in {column.name!r}, is blank"
        )
    if not rows.table.in_file and column.dtype != pl.String and not holds_integers(column):
        return listed_nodes(column.to_list(), origin).ids
    column = id_values(column, origin)
    if column.n_unique() < len(column):
        again = first_true(~column.is_first_distinct())
        raise InputError(
            f"{origin}, row {rows.row_of(again)}: the id {column[again]!r}, in {column.name!r}, was "
            f"already listed in row {rows.row_of(first_true(column == column[again]))}"
        )
    return id_array(column, rows.table.in_file)
