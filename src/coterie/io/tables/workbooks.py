"""The sheet of an xlsx workbook that holds the table."""

import io
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from coterie.errors import InputError
from coterie.io.files import File, blaming
from coterie.io.limits import MAX_EMPTY_CELLS
from coterie.io.tables.names import listing, plain
from coterie.io.tables.sheets import HEAD_ROWS, TITLE_ROWS, Piece, Sheet, Wanted, stripped, trimmed


def workbook_sheet(file: File, wanted: Wanted) -> Sheet:
    import fastexcel

    source = file.archive()
    with blaming(file.origin, "workbook"):
        _check_extent(source, file.origin)
        workbook = fastexcel.read_excel(source if isinstance(source, Path) else source.getvalue())
        name, frame = _chosen_sheet(workbook, wanted, file.origin)
        if frame.width:
            # As text a number has nine decimals at most, which would turn 1e-12 into 0.
            exact = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
            frame = pl.DataFrame(list(map(_unrounded, frame, exact.to_polars())))
    # The table need not start in column A.
    first = next((n for n, column in enumerate(frame) if column.null_count() < len(column)), 0)
    frame = frame[:, first:]
    frame.columns = [str(place) for place in range(frame.width)]

    def pieces(start: int, width: int, columns: list[int]) -> Iterator[Piece]:
        yield frame[start:].select(map(str, columns)), start + 1

    return Sheet(file.origin, [trimmed(row) for row in frame.head(HEAD_ROWS).rows()], pieces)


def _chosen_sheet(workbook: Any, wanted: Wanted, origin: str) -> tuple[str, pl.DataFrame]:
    """The sheet with a fitting name, else with a fitting header, else with the most cells."""
    names = [name for name in workbook.sheet_names if plain(name) in wanted.value][:1]
    frames = {}
    for name in names or workbook.sheet_names:
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.height and (names or sheet.visible == "visible"):
            frames[name] = stripped(sheet.to_polars())
    headed = [
        name
        for name, frame in frames.items()
        if any(wanted.is_header(trimmed(row)) for row in frame.head(TITLE_ROWS).rows())
    ]
    if len(headed) > 1:
        raise InputError(
            f"{origin}: each of the sheets {listing(headed)} could be meant. "
            f"Rename the right one {wanted.value[0]!r}."
        )
    name = max(headed or frames, key=lambda name: math.prod(frames[name].shape), default="")
    return name, frames.get(name, pl.DataFrame())


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~rounded, numbers.cast(pl.String))


def _check_extent(source: Path | io.BytesIO, origin: str) -> None:
    """A sheet is held as a full grid, so two cells far apart could ask for all the memory."""
    with zipfile.ZipFile(source) as archive:
        for name in archive.namelist():
            if not name.endswith(".xml"):
                continue
            xml = pl.Series([archive.read(name).decode(errors="replace")])
            filled = (
                xml.str.extract_all(r"""\sr=["'][A-Za-z]+[0-9]+["'][^<>/]*>""")
                .explode()
                .drop_nulls()
            )
            if not len(filled):
                continue
            letters = filled.str.extract("r=.([A-Za-z]+)").unique()
            # Columns count in base 26, with digits from A = 1.
            width = max(
                sum((int(c, 36) - 9) * 26**n for n, c in enumerate(reversed(word[:9])))
                for word in letters
            )
            height = filled.str.extract("([0-9]+)").cast(pl.Float64).to_numpy().max()
            if width * height > MAX_EMPTY_CELLS + len(filled):
                raise InputError(
                    f"{origin}: a sheet spans {height:,.0f} rows and {width:,} columns, with more "
                    f"empty cells than the limit of {MAX_EMPTY_CELLS:,}. Delete its stray cells."
                )
