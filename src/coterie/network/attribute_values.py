"""Reading a column of any type as numbers, as vectors, or as terms.

A table of new nodes may give a column another type than the fitted one had, so each reader takes
every type, and treats what it cannot read as missing.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

BLANKS = frozenset(["", "n/a", "#n/a", "nan", "null", "-", "?"])
ISO_DATE = r"^\d{4}[-/]\d\d?[-/]\d\d?"
SECONDS_A_DAY = 86_400

# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{2,}")
_SEPARATOR = re.compile(r"[;|,]")
_TRUTH = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


def is_list(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List | pl.Array)


def as_numbers(column: pl.Series) -> np.ndarray:
    """float64, NaN where missing. Dates and durations count in days."""
    kind = column.dtype
    if kind.is_temporal():
        if kind == pl.Date:
            return column.to_physical().to_numpy().astype(np.float64)
        ticks = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(kind, "time_unit", "ns")]
        return column.to_physical().to_numpy() / (ticks * SECONDS_A_DAY)
    if not kind.is_numeric() and kind != pl.Boolean:
        text = as_text(column)
        column = text.cast(pl.Float64, strict=False)
        if column.null_count() == len(column) and text.str.contains(ISO_DATE).any():
            return as_numbers(_as_dates(text))
    values = column.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _as_dates(text: pl.Series) -> pl.Series:
    text = text.str.replace_all("/", "-").str.replace("T", " ")
    moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False, exact=False)
    return moments.fill_null(text.str.to_datetime("%Y-%m-%d", strict=False, exact=False))


def as_vectors(column: pl.Series, width: int) -> np.ndarray:
    """A float32 row for each list, NaN where it is missing or is not `width` long."""
    vectors = np.full((len(column), width), np.nan, np.float32)
    if is_list(column):
        lists = column.cast(pl.List(pl.Float32), strict=False)
        whole = (lists.list.len() == width).fill_null(False)
        if whole.any():
            vectors[whole.to_numpy()] = lists.filter(whole).list.to_array(width).to_numpy()
    return vectors


def as_text(column: pl.Series) -> pl.Series:
    return pl.Series(column.name, _mapped(level_of, column), pl.String)


def as_terms(column: pl.Series, kind: str) -> list[list[str]]:
    """For each row the level of a "category", the items of "tags", or the words of a "text"."""
    return _mapped(partial(_terms_of, kind), column)


def _mapped(read: Callable[[Any], Any], column: pl.Series) -> list[Any]:
    """In a long column, read each distinct value only once."""
    worthwhile = len(column) > 100 and not column.dtype.is_nested() and column.dtype != pl.Object
    return list(map(cache(read) if worthwhile else read, column.to_list()))


def level_of(value: Any) -> str | None:
    """One spelling for 7, 7.0 and "7", and for True and "true"; None for a blank."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).strip()
    return None if len(text) < 5 and text.lower() in BLANKS else _TRUTH.get(text, text)


def _terms_of(kind: str, value: Any) -> list[str]:
    if kind == "tags":
        items = _SEPARATOR.split(value) if isinstance(value, str) else value
        items = items if isinstance(items, list) else [items]
        return [level for level in map(level_of, items) if level is not None]
    level = level_of(value)
    if level is None:
        return []
    return [level] if kind == "category" else _WORD.findall(level.casefold())
