"""Numbers, dates and truth values in columns of text."""

from collections.abc import Callable

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.feedback import notify

BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n"]

# A thousands mark, a decimal mark, and the pattern of a number that uses the two.
_SPELLINGS = [
    (
        group,
        point,
        rf"^[-+]?(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{point}\d*)?(?:[eE][-+]?\d+)?$",
    )
    for group, point in [(r"[, '’]", r"\."), (r"[. '’]", ",")]
]
_DAYS = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %B %Y"]
_DAYS += ["%B %d, %Y", "%Y-%m-%d", "%Y/%m/%d"]
_TIMES = [" %H:%M", " %H:%M:%S%.f", "T%H:%M", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z"]
_TIMES += [" %H:%M:%S%.f%#z", " %I:%M %p", " %I:%M:%S %p"]


def number_readings(text: pl.Series) -> list[pl.Series]:
    """Each distinct way to read all of a column as numbers: "1,234" has two, and "x" none."""
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        return [plain]
    text = text.str.normalize("NFKC").str.replace("−", "-", literal=True)
    readings = [
        text.str.replace_all(group, "").str.replace(point, ".").cast(pl.Float64, strict=False)
        for group, point, pattern in _SPELLINGS
        if text.str.contains(pattern).all()
    ]
    return _distinct([numbers for numbers in readings if numbers.null_count() == text.null_count()])


def number_fault(text: pl.Series, readings: list[pl.Series]) -> tuple[int, str]:
    """Where and why a column does not have exactly one reading as numbers."""
    if readings:
        row = (readings[0] != readings[1]).arg_true()[0]
        meanings = f"{readings[0][row]:.15g} or {readings[1][row]:.15g}"
        return row, f"which may mean {meanings}. Save the numbers without commas."
    suspects = text.cast(pl.Float64, strict=False).is_null() & text.is_not_null()
    wordy = suspects & ~text.str.contains(r"^[\d.,]+$")
    return (wordy if wordy.any() else suspects).arg_true()[0], "which is not a number"


def number_matrix(
    frame: pl.DataFrame,
    names: list[str] | None,
    origin: str,
    row_of: Callable[[int], int],
    blank: float,
) -> np.ndarray:
    """A table of numbers as a matrix. A column of lists, such as embeddings, gives several."""
    blocks = []
    for place, column in enumerate(frame):
        name = repr(names[place]) if names else place + 1
        if column.dtype == pl.String:
            text, column = column, column.cast(pl.Float64, strict=False)
            if column.null_count() > text.null_count():
                text = _without_blanks(text).str.replace_all("(?i)^true$", "1")
                readings = number_readings(text := text.str.replace_all("(?i)^false$", "0"))
                if len(readings) != 1:
                    row, cause = number_fault(text, readings)
                    where = f"{origin}, row {row_of(row)}"
                    raise InputError(f"{where}: column {name} holds {text[row]!r}, {cause}")
                column = readings[0]
        if column.dtype.is_float() and (infinite := column.is_infinite()).any():
            row = infinite.arg_true()[0]
            raise InputError(f"{origin}, row {row_of(row)}: column {name} holds {column[row]}")
        try:
            if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
                blocks.append(column.cast(pl.Float64).fill_null(blank).to_numpy())
            else:
                blocks.append(np.array(column.to_list(), np.float64))
        except (TypeError, ValueError) as error:
            raise InputError(f"{origin}: column {name} does not hold numbers") from error
    return np.column_stack(blocks)


def typed(text: pl.Series, origin: str) -> pl.Series:
    """The column as numbers, truth values or dates if all of it is such, else as it is."""
    is_whole = text.str.contains(r"^(?:0|-?[1-9][0-9]{0,17})$")
    if is_whole.all() and is_whole.any():  # the common case, in few steps, as a table may be wide
        return text.cast(pl.Int64)
    filled = _without_blanks(text)
    values = filled.drop_nulls()
    if not len(values):
        return text
    if values.str.to_lowercase().is_in(["true", "false"]).all():
        return filled.str.to_lowercase() == "true"
    readings = []
    # Leading zeros, and more digits than a number holds, mark a code.
    if not values.str.contains(r"^(?:[-+]?0\d|\d{19,}$)").any():
        integers = filled.cast(pl.Int64, strict=False)
        if integers.null_count() == filled.null_count():
            return integers
        readings = number_readings(filled)
    readings = readings or _date_readings(filled, values[0])
    if len(readings) > 1:
        row = (readings[0] != readings[1]).arg_max() or 0
        notify(
            f"{origin}: the column {text.name!r} stays text, since {text[row]!r} may mean "
            f"{readings[0][row]} or {readings[1][row]}."
        )
    return readings[0] if len(readings) == 1 else text


def _without_blanks(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(BLANKS).fill_null(False), None)


def _date_readings(text: pl.Series, first: str) -> list[pl.Series]:
    sample = pl.Series([first])
    if not sample.str.contains(r"^\d{4}[-/]\d|\d[-/. ]\w+[-/. ]\d{4}|^\w+ \d+, \d{4}").all():
        return []
    readings = []
    for spelling in (day + time for day in _DAYS for time in (_TIMES if ":" in first else [""])):
        if sample.str.to_datetime(spelling, strict=False).is_not_null().all():
            dates = text.str.to_datetime(spelling, strict=False, time_unit="us")
            dates = dates.dt.replace_time_zone(None)
            if dates.null_count() == text.null_count():
                readings.append(
                    dates.dt.date() if (dates == dates.dt.truncate("1d")).all() else dates
                )
    return _distinct(readings)


def _distinct(readings: list[pl.Series]) -> list[pl.Series]:
    return readings[:1] + [other for other in readings[1:] if not other.equals(readings[0])]
