"""Node tables and feature tables: a row for each node, joined by its id."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.graphs import comes_from
from coterie.io.records import listed_nodes
from coterie.io.tables.collecting import holds_integers, id_array, id_values
from coterie.io.tables.frames import as_attribute
from coterie.io.tables.headers import node_names
from coterie.io.tables.names import ID_NAMES, is_total, listing, matching
from coterie.io.tables.sheets import Piece, Sheet, Wanted
from coterie.io.tables.table import Table, first_true, opened, without_blank_rows
from coterie.io.tables.values import number_matrix, typed
from coterie.network.raw import NodeList

SAMPLE_ROWS = 1000


class Rows(NamedTuple):
    table: Table
    frame: pl.DataFrame
    row_of: Callable[[int], int]
    id_name: str | None  # None for a bare matrix of features


def node_table(source: Any, known: np.ndarray | None = None) -> NodeList:
    return _node_list(_rows(source, known))


def node_batches(file: File, known: np.ndarray) -> Iterator[NodeList]:
    """A node table in pieces of bounded size. Ids are known to be distinct only within a piece."""
    table = _opened(file, known)
    for piece in table.pieces(list(range(table.width))):
        yield _node_list(_rows_in(table, piece, known))


def _node_list(rows: Rows) -> NodeList:
    table, frame = rows.table, rows.frame
    ids = frame[rows.id_name or frame.columns[0]]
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
    if rows.id_name is not None:
        ids = frame[rows.id_name]
        owners, frame = NodeList(_checked_ids(ids, rows), origin=origin), frame.drop(ids.name)
    if not frame.width:
        raise InputError(f"{origin}: it has no columns of features")
    return owners, number_matrix(frame, frame.columns, origin, rows.row_of, blank=np.nan)


def _rows(source: Any, known: np.ndarray | None, for_features: bool = False) -> Rows:
    index = source.index.to_flat_index() if comes_from(source, "pandas") else None
    if index is not None:  # it becomes the first column
        name = index.name if index.name is not None and index.name not in source.columns else ""
        source = source.set_axis(index.rename(name)).reset_index(allow_duplicates=True)
    table = _opened(source, known)
    return _rows_in(table, table.whole(), known, for_features, index)


def _opened(source: Any, known: np.ndarray | None) -> Table:
    table = opened(source, None, Wanted.NODES)
    if isinstance(table, Sheet):
        table = node_names(table, known)
    if not table.width:
        raise InputError(f"{table.origin}: it has no columns")
    return table


def _rows_in(
    table: Table,
    piece: Piece,
    known: np.ndarray | None,
    for_features: bool = False,
    index: Any = None,
) -> Rows:
    frame, row_of = without_blank_rows(*piece)
    names = table.names or [""] * table.width
    frame.columns = _distinct_names(names, table.origin)

    counted = type(index).__name__ == "RangeIndex" and not names[0]
    candidates = _id_candidates(table, frame, known, for_features, index is not None, counted)
    if len(candidates) > 1 and known is not None:
        # Edges may refer to the `name` of a table that has an `id` too.
        linked = (place for place in candidates if _overlap(frame.to_series(place), known, table))
        candidates = [next(linked, candidates[0])]
    id_name = frame.columns[candidates[0]] if candidates else None
    if table.names is not None:  # drop row numbers, and the empty column after a last separator
        frame = frame[:, [n for n, name in enumerate(names) if name or [n] == candidates[:1]]]
    if id_name is not None and table.sample is not None and known is not None and frame.height:
        last = frame[id_name][-1] or ""
        if is_total(last) and last not in known:
            raise InputError(
                f"{table.origin}, row {row_of(frame.height - 1)}: {last!r} looks like a row of "
                "totals, not a node. Delete the row, or move it up if it is a node."
            )
    return Rows(table, frame, row_of, id_name)


def _id_candidates(
    table: Table,
    frame: pl.DataFrame,
    known: np.ndarray | None,
    for_features: bool,
    indexed: bool,
    counted: bool,
) -> list[int]:
    """The columns that may hold the ids, the likeliest first.

    `indexed` says that column 0 is a pandas index, and `counted` that it only counts the rows.
    """
    names = table.names or []
    first = min(int(counted), table.width - 1)
    column = frame.to_series(first)
    candidates = [0] if indexed and names[0] else []
    candidates += [place for pattern in ID_NAMES[:3] for place in matching(names, pattern)]
    is_distinct = column.dtype == pl.Object or column.n_unique() == len(column)
    has_id_name = first in matching(names, "|".join([*ID_NAMES, ".*id"]))
    is_blank_header = bool(names) and not names[first] and not counted
    if is_blank_header or (is_distinct and (has_id_name or _is_textual(column, table))):
        candidates.append(first)
    elif for_features:
        # Whole numbers in the first column are ids if each names a different node.
        sampled = min(len(column), SAMPLE_ROWS)
        if table.in_file and known is not None and is_distinct and table.width > 1:
            candidates += [0] * (_overlap(column, known, table) == sampled > 2)
        elif not is_distinct and _is_textual(column, table):
            candidates.append(first)
    elif counted and not candidates and is_distinct and known is not None:
        is_index = column.to_list() == frame.to_series(0).to_list()
        if not is_index and 2 * _overlap(column, known, table) > min(len(column), SAMPLE_ROWS):
            raise InputError(
                f"{table.origin}: the ids could be its index or its column {column.name!r}. "
                "Name the right one `node`."
            )
    if not for_features:
        candidates += [
            0,
            *(place for pattern in ID_NAMES[3:] for place in matching(names, pattern)),
        ]
    return list(dict.fromkeys(candidates))


def _is_textual(column: pl.Series, table: Table) -> bool:
    column = typed(column.head(SAMPLE_ROWS), table.origin) if table.sample is not None else column
    return not (column.dtype.is_numeric() or column.dtype.is_nested() or column.dtype == pl.Boolean)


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
        row = rows.row_of(first_true(column.is_null()))
        raise InputError(f"{origin}, row {row}: the id, in {column.name!r}, is blank")
    if not rows.table.in_file and column.dtype != pl.String and not holds_integers(column):
        return listed_nodes(column.to_list(), origin).ids
    column = id_values(column, origin)
    if column.n_unique() < len(column):
        again = first_true(~column.is_first_distinct())
        raise InputError(
            f"{origin}, row {rows.row_of(again)}: the id {column[again]!r}, in {column.name!r}, "
            f"was already listed in row {rows.row_of(first_true(column == column[again]))}"
        )
    return id_array(column, rows.table.in_file)
