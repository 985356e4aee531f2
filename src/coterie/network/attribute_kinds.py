"""Telling what a column holds, and so which blocks encode it, or why it is left out."""

import re
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import polars as pl

from coterie.network.attribute_blocks import Block, Quantity, Terms, Vector, stacked
from coterie.network.attribute_values import ISO_DATE, as_numbers, as_text, as_vectors, is_list

EMPTY, CONSTANT, ID = "empty", "constant", "ids or names"
UNSHARED, UNREADABLE = "no values in common", "of a type that cannot be encoded"

NUMBERED_FAMILY = 8  # this many columns such as dim_0, dim_1, … are one embedding
MANY_NUMBERS = 32  # and so are this many numeric columns of any names
MOST_CODES = 100
NEARLY_ALL = 0.9

_CODE_HEADER = re.compile(r"(^|_)(id|code|zip|zipcode|postcode|key|uuid|phone|idx)$|^(index|row)$")
_NAME_HEADER = re.compile(r"(first|last|given|family|middle|full|sur|user|nick|screen)_?name")
_ADDRESS = r"^(\S+@\S+\.\S+|https?://\S+|[0-9a-fA-F-]{24,}|\+?[\d ().-]{7,})$"
_PROPER_NAME = r"^(\p{Lu}[\p{L}.'’-]*,? )+(\p{Ll}{2,3} )*\p{Lu}[\p{L}.'’-]*$"


def embeddings_among(columns: list[pl.Series]) -> list[tuple[list[str], bool]]:
    """The groups of numeric columns that count as one, and whether each shares a unit."""
    families = defaultdict(list)
    for column in columns:
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            families[re.sub(r"\d+$", "#", column.name)].append(column)
    groups = [family for family in families.values() if len(family) >= NUMBERED_FAMILY]
    found = [([column.name for column in family], True) for family in groups]
    others = [
        column.name
        for family in families.values()
        for column in family
        if len(family) < NUMBERED_FAMILY and not _is_row_id(column, as_numbers(column))
    ]
    return [*found, (others, False)] if len(others) >= MANY_NUMBERS else found


def embedding_blocks(table: pl.DataFrame, names: list[str], one_unit: bool) -> list[Block] | str:
    values = stacked({name: table[name] for name in names}, names)
    return _or_else(Vector.fit("columns", names, values, one_unit), CONSTANT)


def column_blocks(column: pl.Series, named: bool) -> list[Block] | str:
    """The blocks for a column, or why it has none. `named`: the user asked for this very one."""
    kind = column.dtype
    if column.null_count() == len(column):
        return EMPTY
    if is_list(column):
        return _list_blocks(column)
    if kind.is_nested() or kind == pl.Binary:
        return UNREADABLE
    if kind.is_temporal():
        return _number_blocks(column, as_numbers(column), "number" if _is_span(column) else "date")
    if kind.is_numeric():
        return _number_blocks(column, as_numbers(column), "number")
    return _text_blocks(as_text(column), named)


def _is_span(column: pl.Series) -> bool:
    return column.dtype in (pl.Duration, pl.Time)


def _or_else(block: Block | None, reason: str) -> list[Block] | str:
    return reason if block is None else [block]


def _header(column: pl.Series) -> str:
    """The name in snake case: "userId" and "User ID" give "user_id"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", column.name.strip()).lower()


def _list_blocks(column: pl.Series) -> list[Block] | str:
    inner = column.dtype.inner  # type: ignore[attr-defined]
    if inner.is_nested():
        return UNREADABLE
    if inner.is_numeric() or inner == pl.Boolean:
        lengths = column.cast(pl.List(inner)).list.len().drop_nulls().to_numpy()
        if not lengths.any():
            return EMPTY
        widths = np.bincount(lengths[lengths > 0])
        if inner.is_float() or np.count_nonzero(widths) == 1:
            values = as_vectors(column, int(widths.argmax()))
            return _or_else(Vector.fit("list", [column.name], values, True), CONSTANT)
    return _or_else(Terms.fit("tags", column), UNSHARED)


def _is_row_id(column: pl.Series, values: np.ndarray) -> bool:
    """Whole numbers that never repeat, and either run without gaps or are called an id."""
    values = values[~np.isnan(values)]
    if len(values) < 3 or (values % 1).any() or column.drop_nulls().n_unique() < len(values):
        return False
    gapless = np.ptp(values) < 1.1 * len(values) - 1 and (
        len(values) > 20 or values.min() in (0, 1)
    )
    return bool(gapless or _CODE_HEADER.search(_header(column)))


def _number_blocks(column: pl.Series, values: np.ndarray, kind: str) -> list[Block] | str:
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    whole = kind == "number" and not column.dtype.is_temporal() and not (distinct % 1).any()
    if whole and _is_row_id(column, values):
        return ID
    if len(distinct) < 2:
        return CONSTANT if len(distinct) else EMPTY
    if whole and (distinct.tolist() == [0, 1] or _CODE_HEADER.search(_header(column))):
        return _category_blocks(column)
    counts_up = whole and distinct[0] in (0, 1) and np.ptp(distinct) < len(distinct) <= MOST_CODES
    # 1, 2, 3, … may be grades or may be codes, so each reading gets half the weight.
    if counts_up and (levels := Terms.fit("category", column, share=0.5)):
        return [Quantity.fit(kind, column.name, values, 0.5), levels]
    return [Quantity.fit(kind, column.name, values)]


def _category_blocks(column: pl.Series) -> list[Block] | str:
    known = column.drop_nulls()
    if known.n_unique() > 2 and known.is_unique().sum() > 0.8 * len(known):
        return ID
    # "NA" is how R writes a missing value, but among other such codes it may be Namibia.
    coded = column.dtype != pl.String or known.str.contains(r"^[A-Z]{2,5}$").all()
    return _or_else(Terms.fit("category", column, () if coded else ["NA"]), UNSHARED)


def _text_blocks(text: pl.Series, named: bool) -> list[Block] | str:
    known = text.drop_nulls()
    levels = known.n_unique()
    if levels < 2:
        return CONSTANT if levels else EMPTY

    def share(pattern: str) -> float:
        return int(known.str.contains(pattern).sum()) / len(known)

    numeric = known.cast(pl.Float64, strict=False).count() >= NEARLY_ALL * len(known)
    if numeric and not share(r"^(0\d|\+\d{7})"):  # leading zeros mark a code
        return _number_blocks(text, as_numbers(text), "number")
    if share(ISO_DATE + r"([ T]\d\d:\S+( ?\S+)?)?$") >= NEARLY_ALL:
        dates = text.set(~text.str.contains(ISO_DATE).fill_null(True), None)
        return _number_blocks(text, as_numbers(dates), "date")

    header, varied = _header(text), levels > len(known) / 2
    words = known.str.count_matches(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+").sum() / len(known)
    like_names = header == "name" or (not named and share(_PROPER_NAME) >= 0.7)
    if _NAME_HEADER.fullmatch(header) and not named:
        return ID
    if varied and (share(_ADDRESS) > 0.5 or (like_names and words <= 3.5)):
        return ID
    itemised = share(r"[;|]|,.*,|,\S") > 0.2 and words < 3 * (1 + _separators(known))
    if itemised and (tags := Terms.fit("tags", text)):
        return [tags]
    if (varied and words >= 1.5) or (levels > MOST_CODES and words >= 3):
        return _or_else(Terms.fit("text", text, _stop_words()), UNSHARED)
    return _category_blocks(text)


def _separators(text: pl.Series) -> float:
    return int(text.str.count_matches("[;|,]").sum()) / len(text)


def _stop_words() -> Collection[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS
