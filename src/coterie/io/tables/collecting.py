"""Gathering the pieces of edge tables into one `EdgeList`, at 8 bytes an unweighted record."""

import unicodedata
from collections.abc import Callable

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.feedback import notify
from coterie.io.numbering import Numbering
from coterie.io.tables.table import first_true
from coterie.io.tables.values import number_fault, number_readings
from coterie.network.ids import text_order
from coterie.network.raw import EdgeList

STEP = 2**20  # records that are renumbered at once


class Collector:
    """Takes frames with the columns source, target, and perhaps weight and layer."""

    def __init__(self, origin: str, as_text: bool) -> None:
        self._origin, self._as_text = origin, as_text
        self._nodes, self._layer_names = Numbering(), Numbering()
        self._source, self._target = np.empty(0, np.uint32), np.empty(0, np.uint32)
        self._weights, self._layers = np.empty(0), np.empty(0, np.uint32)

    def add(self, frame: pl.DataFrame, origin: str, row_of: Callable[[int], int]) -> None:
        for column in frame:
            if column.has_nulls():
                row = row_of(first_true(column.is_null()))
                raise InputError(f"{origin}, row {row}: the {column.name} is blank")
        if not frame.height:
            return
        _extend(self._source, self._nodes.number(id_values(frame["source"], origin)))
        _extend(self._target, self._nodes.number(id_values(frame["target"], origin)))
        if "weight" in frame.columns:
            _extend(self._weights, checked_weights(frame, origin, row_of))
        if "layer" in frame.columns:
            _extend(self._layers, self._layer_names.number(id_values(frame["layer"], origin)))

    def edges(self) -> EdgeList:
        """The records, with ids in canonical order. The collector is spent afterwards."""
        ids, layer_names = self._nodes.values, self._layer_names.values
        del self._nodes
        if ids is None:
            return EdgeList(np.empty(0, object), self._source, self._target, origin=self._origin)
        ids = ids.rechunk()
        # The text of numbers without a sign sorts as they do.
        if self._as_text and ids.dtype.is_integer() and (ids < 0).any():
            ids = ids.cast(pl.String)
        order = ids.arg_sort().to_numpy() if ids.dtype.is_integer() else text_order(ids)
        position = np.empty(len(ids), np.uint32)
        position[order] = np.arange(len(ids), dtype=np.uint32)
        for ends in (self._source, self._target):
            for start in range(0, len(ends), STEP):
                ends[start : start + STEP] = position.take(ends[start : start + STEP])
        if layer_names is not None and self._as_text:
            layer_names = self._merged_spellings(layer_names.cast(pl.String))
        return EdgeList(
            id_array(ids.gather(order), self._as_text),
            self._source,
            self._target,
            self._weights if len(self._weights) else None,
            self._layers if len(self._layers) else None,
            () if layer_names is None else tuple(layer_names),
            origin=self._origin,
            canonical=True,
        )

    def _merged_spellings(self, names: pl.Series) -> pl.Series:
        """Layer names are typed by people, so "Work" and "work." are "work"."""
        keys = [unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names]
        keys = [key if len(key) > 2 else name for key, name in zip(keys, names, strict=True)]
        if len(set(keys)) == len(keys):
            return names
        spelling: dict[str, str] = {}
        for _, name, key in sorted(zip(-np.bincount(self._layers), names, keys, strict=True)):
            if spelling.setdefault(key, name) != name:
                notify(f"{self._origin}: the layer {name!r} is taken to be {spelling[key]!r}.")
        number = {key: layer for layer, key in enumerate(spelling)}
        self._layers = np.array([number[key] for key in keys], np.uint32)[self._layers]
        return pl.Series(list(spelling.values()))


def holds_integers(column: pl.Series) -> bool:
    """Whether these are whole numbers that fit Int64. A blank turns pandas' into floats."""
    if column.dtype == pl.Int64 or not column.dtype.is_numeric():
        return column.dtype == pl.Int64
    whole = column.cast(pl.Int64, strict=False)
    return whole.null_count() == column.null_count() and bool((whole == column).all())


def id_values(column: pl.Series, origin: str) -> pl.Series:
    """A column of ids as Int64 where it can be, else as text."""
    if holds_integers(column):
        return column.cast(pl.Int64)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{origin}: a column of {column.dtype} cannot hold ids") from error


def id_array(ids: pl.Series, as_text: bool) -> np.ndarray:
    if ids.dtype.is_integer() and not as_text:
        return ids.to_numpy(writable=True)
    values = np.empty(len(ids), object)
    for start in range(0, len(ids), STEP):
        values[start : start + STEP] = ids.slice(start, STEP).cast(pl.String).to_numpy()
    return values


def counted_ids(n_nodes: int, first: int) -> np.ndarray:
    """The ids of a file that only numbers its nodes."""
    return id_array(pl.int_range(first, first + n_nodes, eager=True), as_text=True)


def checked_weights(frame: pl.DataFrame, origin: str, row_of: Callable[[int], int]) -> np.ndarray:
    column = frame["weight"]

    def refusal(record: int, cause: str) -> InputError:
        pair = f"{frame['source'][record]!r}-{frame['target'][record]!r}"
        return InputError(
            f"{origin}, row {row_of(record)}: the weight of {pair} is {column[record]!r}{cause}"
        )

    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        readings = [column.cast(pl.Float64)]
    elif column.dtype == pl.String:
        readings = number_readings(column)
    else:
        raise refusal(0, ", which is not a number")
    if len(readings) != 1:
        record, cause = number_fault(column, readings)
        raise refusal(record, f", {cause}")
    weights = readings[0].to_numpy()
    if not 0 <= weights.min() <= weights.max() < np.inf:
        record = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise refusal(record, ". A weight must be a finite number, 0 or more.")
    return weights


def _extend(array: np.ndarray, values: np.ndarray) -> None:
    """Append in place. The allocator moves a large array by its pages, without a second copy."""
    size = len(array)
    array.resize(size + len(values), refcheck=False)
    array[size:] = values
