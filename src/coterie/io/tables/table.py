"""A table: named or numbered columns, to be read in pieces from wherever they are kept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from coterie.errors import InputError
from coterie.io.files import File, blaming
from coterie.io.limits import check_expansion
from coterie.io.tables.delimited import text_sheet
from coterie.io.tables.frames import as_polars
from coterie.io.tables.sheets import Piece, Sheet, Wanted

PARQUET_ROWS = 500_000


@dataclass(frozen=True)
class Table:
    origin: str
    names: list[str] | None  # None without a header
    width: int
    pieces: Callable[[list[int]], Iterator[Piece]]  # yields the columns asked for, in that order
    sample: list[list[str]] | None = None  # the first rows, where every cell is text
    in_file: bool = True  # ids in files are text, and those in objects keep their type

    def whole(self) -> Piece:
        pieces = list(self.pieces(list(range(self.width))))
        return pl.concat([frame for frame, _ in pieces]), pieces[0][1]


def opened(source: Any, format: str | None, wanted: Wanted) -> Sheet | Table:
    """A `Table` where the source has column names of its own, else a `Sheet`."""
    if not isinstance(source, File):
        frame = as_polars(source, "the table")

        def whole(columns: list[int]) -> Iterator[Piece]:
            yield frame[:, columns], 1

        return Table("the table", frame.columns, frame.width, whole, in_file=False)
    format = source.format(format)
    if format == "parquet":
        return _parquet_table(source)
    if format == "xlsx":
        from coterie.io.tables.workbooks import workbook_sheet

        return workbook_sheet(source, wanted)
    if format != "csv":
        raise InputError(f"{source.origin}: expected a table (CSV, Parquet or xlsx), not {format}")
    return text_sheet(source, wanted)


def sheet_table(sheet: Sheet, names: list[str] | None, start: int) -> Table:
    """The rows of a sheet from `start` on."""
    width = max(sheet.width(start), len(names or ()))
    sample = [cells + [""] * (width - len(cells)) for cells in sheet.head[start:] if cells]
    if names is not None and len(names) < width:
        # R leaves out the name of the column of row names. Other rows are simply too long.
        labels = [cells[0] for cells in sample]
        is_counted = labels == [str(row + 1) for row in range(len(labels))]
        if (is_counted or set(labels) <= set(names)) and all(cells[-1] for cells in sample):
            names = ["", *names]
        width = len(names)
    return Table(sheet.origin, names, width, partial(sheet.pieces, start, width), sample)


def without_blank_rows(
    frame: pl.DataFrame, first_row: int
) -> tuple[pl.DataFrame, Callable[[int], int]]:
    """The rows that hold anything, and a function from their positions to their row numbers."""
    if not all(column.has_nulls() for column in frame):
        return frame, lambda position: first_row + position
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return frame.filter(filled), lambda position: first_row + filled.arg_true()[position]


def first_true(flags: pl.Series) -> int:
    return flags.arg_true()[0]


def _parquet_table(file: File) -> Table:
    source = file.seekable()
    with blaming(file.origin, "Parquet file"):
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        names, height = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    size = source.stat().st_size if isinstance(source, Path) else len(source.getbuffer())
    check_expansion(height, size, file.origin)  # a row takes a byte at least

    def pieces(columns: list[int]) -> Iterator[Piece]:
        for start in range(0, max(height, 1), PARQUET_ROWS):
            with blaming(file.origin, "Parquet file"):
                frame = scan.select(pl.nth(columns)).slice(start, PARQUET_ROWS).collect()
            yield frame, start + 1

    return Table(file.origin, names, len(names), pieces)
