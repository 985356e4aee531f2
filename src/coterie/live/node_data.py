"""Writing given rows into a feature matrix or a node table, without touching the original."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.errors import InputError
from coterie.network.features import is_sparse, placed_rows

if TYPE_CHECKING:
    import polars as pl


def rows_at(rows: Any, positions: np.ndarray, n_rows: int) -> Any:
    """A matrix with `rows` at `positions`. Its other rows are missing: NaN, or empty if sparse."""
    if is_sparse(rows) or len(positions) == n_rows:
        return placed_rows(rows, positions, n_rows)
    return features_with(rows[:0], n_rows, positions, rows)


def features_with(matrix: Any, n_rows: int, positions: np.ndarray, rows: Any) -> Any:
    """`matrix` lengthened with missing rows to `n_rows`, and with `rows` at `positions`."""
    n_new, width = n_rows - matrix.shape[0], matrix.shape[1]
    if not n_new and not len(positions):
        return matrix
    if not is_sparse(matrix):
        longer = np.vstack([matrix, np.full((n_new, width), np.nan, matrix.dtype)])
        if len(positions):
            longer[positions] = rows.toarray() if is_sparse(rows) else rows
        return longer
    from scipy.sparse import csr_array, vstack

    parts = [matrix, csr_array((n_new, width), dtype=matrix.dtype)]
    if len(positions):
        parts.append(csr_array(rows if is_sparse(rows) else np.nan_to_num(rows)))
    return vstack(parts, format="csr")[_sources(n_rows, positions)]


def columns_with(
    table: pl.DataFrame | None, n_rows: int, given: list[tuple[pl.DataFrame, np.ndarray]]
) -> pl.DataFrame | None:
    """`table` lengthened to `n_rows`, with the given values. A blank keeps what was there."""
    if not given and (table is None or len(table) == n_rows):
        return table
    import polars as pl

    columns = {} if table is None else table.vstack(table.clear(n_rows - len(table))).to_dict()
    for rows, positions in given:
        for values in rows:
            column = columns.get(values.name, values.clear(n_rows))
            source = _sources(n_rows, positions[values.is_not_null().to_numpy()])
            columns[values.name] = _stacked(column, values.drop_nulls()).gather(source)
    return pl.DataFrame(columns)


def _sources(n_rows: int, positions: np.ndarray) -> np.ndarray:
    """Which row to take, once those for `positions` are stacked below the `n_rows` others."""
    source = np.arange(n_rows)
    source[positions] = n_rows + np.arange(len(positions))
    return source


def _stacked(column: pl.Series, values: pl.Series) -> pl.Series:
    """Unlike types meet as text, from which the encoding reads each value as it did before."""
    import polars as pl

    if not len(values):
        return column
    kinds = column.dtype, values.dtype
    alike = (
        kinds[0] in (kinds[1], pl.Null)
        or all(kind.is_numeric() for kind in kinds)
        or all(kind.is_nested() for kind in kinds)
    )
    try:
        parts = [(part if alike else part.cast(pl.String)).to_frame() for part in (column, values)]
        return pl.concat(parts, how="vertical_relaxed").to_series()
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"the column {column.name!r} holds {kinds[0]}, and cannot take {kinds[1]}"
        ) from error
