"""Other libraries' data frames, and lists of Python values, as Polars columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.io.graphs import comes_from


def as_polars(frame: Any, origin: str) -> pl.DataFrame:
    """A column of values that Polars has no type for, such as tuples, becomes an Object column."""
    if comes_from(frame, "pandas"):
        columns = pandas_columns(frame)
        if len(columns) < frame.shape[1]:
            raise InputError(f"{origin}: two of its columns have the same name")
        return pl.DataFrame({name: column_of(name, values) for name, values in columns.items()})
    if isinstance(frame, list | tuple):
        if not all(isinstance(row, Mapping) for row in frame):
            raise InputError(f"{origin}: some of its rows are mappings and some are not")
        names = dict.fromkeys(name for row in frame for name in row)
        return pl.DataFrame([column_of(name, [row.get(name) for row in frame]) for name in names])
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame)


def pandas_columns(frame: Any) -> dict[str, Any]:
    """The columns as arrays or lists, which spares the PyArrow that Polars would ask for."""
    columns = {}
    for name, series in frame.items():
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufM":
            values = series.to_numpy()
            is_seconds = values.dtype == "datetime64[s]"  # a unit that Polars lacks
            columns[str(name)] = values.astype("datetime64[ms]") if is_seconds else values
        else:
            columns[str(name)] = series.astype(object).where(series.notna(), None).tolist()
    return columns


def column_of(name: Any, values: Any) -> pl.Series:
    name = str(name)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(name, values, nan_to_null=True)
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, np.number | np.bool_ | np.str_) for kind in kinds):
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds == {str, float}:  # NaN is how pandas users leave text blank
        values = [None if value != value else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds and kinds <= {int, float} and float in kinds:
            return pl.Series(name, values, pl.Float64).fill_nan(None)
        if len(kinds) <= 1 and all(map(_is_plain, kinds)):
            return pl.Series(name, values, pl.Int64 if kinds == {int} else None)
    except (TypeError, OverflowError, ValueError, pl.exceptions.PolarsError):
        pass
    return pl.Series(name, values, pl.Object)


def attribute_table(attributes: dict[Any, Any]) -> pl.DataFrame:
    columns = {str(name): column_of(name, values) for name, values in attributes.items()}
    return pl.DataFrame([as_attribute(column) for column in columns.values()])


def as_attribute(column: pl.Series) -> pl.Series:
    """Categories and Python objects become text, which every later step can handle."""
    if column.dtype == pl.Object:
        text = [None if value is None else str(value) for value in column.to_list()]
        return pl.Series(column.name, text, pl.String)
    if isinstance(column.dtype, pl.Categorical | pl.Enum | pl.Null):
        return column.cast(pl.String)
    return column.cast(pl.Float64) if column.dtype.is_decimal() else column


def _is_plain(kind: type) -> bool:
    return kind in (str, int, bool) or kind.__name__ in ("date", "datetime", "Timestamp", "Decimal")
