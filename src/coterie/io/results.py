"""Writing the table of results."""

from __future__ import annotations

import gzip
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coterie.atomic import replacing
from coterie.errors import InputError
from coterie.network.network import Network

if TYPE_CHECKING:
    import polars as pl

EXTENSIONS = ("csv", "tsv", "csv.gz", "tsv.gz", "parquet", "json", "xlsx", "gexf", "graphml")
ROWS_AT_ONCE = 500_000
SHEET_ROWS, CELL_CHARACTERS = 1_048_576, 32_767  # Excel's limits


def id_column(ids: np.ndarray, name: str = "node") -> pl.Series:
    """Ids as a column: Int64 for integers, else text."""
    import polars as pl

    if ids.dtype.kind in "iu":
        return pl.Series(name, ids, pl.Int64)
    return pl.Series(name, list(map(str, ids.tolist())), pl.String)


def result_frame(nodes: np.ndarray, labels: np.ndarray, confidence: np.ndarray) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame({"node": id_column(nodes), "community": labels, "confidence": confidence})


def check_destination(path: str | os.PathLike[str]) -> str:
    """Refuse a path that results cannot be written to. Return its format."""
    given = Path(path).expanduser()
    if given.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file in it.")
    if not given.parent.is_dir():
        raise InputError(f"{path}: the folder {given.parent} does not exist")
    for extension in EXTENSIONS:
        if given.name.lower().endswith(f".{extension}"):
            return extension
    if given.is_char_device() or given.is_fifo() or given == Path("/dev/stdout"):
        return "csv"
    known = ", ".join(f".{extension}" for extension in EXTENSIONS)
    raise InputError(f"{path}: the extension must be one of {known}")


def write_result(
    destination: str | os.PathLike[str] | None, frame: pl.DataFrame, network: Network | None = None
) -> None:
    """Write a row for each node, in the format of the extension. None is CSV on standard output."""
    if destination is None or destination == "-":
        _print_csv(frame)
        return
    format = check_destination(destination)
    if format in ("gexf", "graphml") and network is None:
        raise InputError(
            f"{destination}: {format} holds links, and this result has none. Use .csv."
        )
    separator = "\t" if format.startswith("tsv") else ","
    with replacing(destination) as scratch:
        if format in ("csv", "tsv"):
            with scratch.open("wb") as stream:
                frame.write_csv(stream, separator=separator)
        elif format.endswith(".gz"):
            text = frame.write_csv(separator=separator)
            scratch.write_bytes(gzip.compress(text.encode(), compresslevel=3, mtime=0))
        elif format == "parquet":
            frame.write_parquet(scratch)
        elif format == "json":
            frame.write_json(scratch)
        elif format == "xlsx":
            _write_workbook(scratch, frame, os.fspath(destination))
        elif network is not None:
            from coterie.io.xml_results import write_graph

            write_graph(scratch, format, frame, network)


def _print_csv(frame: pl.DataFrame) -> None:
    sys.stdout.flush()
    binary = getattr(sys.stdout, "buffer", None)  # UTF-8 and "\n", whatever the platform
    for start in range(0, max(frame.height, 1), ROWS_AT_ONCE):
        text = frame.slice(start, ROWS_AT_ONCE).write_csv(include_header=not start)
        if binary is None:
            sys.stdout.write(text)
        else:
            binary.write(text.encode())
    sys.stdout.flush()


def _write_workbook(path: Path, frame: pl.DataFrame, origin: str) -> None:
    import polars as pl
    from xlsxwriter import Workbook

    if frame.height >= SHEET_ROWS:
        raise InputError(f"{origin}: a sheet holds {SHEET_ROWS - 1:,} nodes. Use .csv or .parquet.")
    columns = []
    for column in frame:
        # A spreadsheet keeps 15 digits of a number, so longer ones go in as text.
        long = column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any()
        if long or not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            column = column.cast(pl.String)
            if (column.str.len_chars() > CELL_CHARACTERS).any():
                raise InputError(
                    f"{origin}: a cell holds {CELL_CHARACTERS:,} characters. Use .csv."
                )
        elif column.dtype.is_float():
            column = column.cast(pl.String).cast(pl.Float64).fill_nan(None)  # 0.9, not 0.8999999
        columns.append(column)
    settings = {"constant_memory": True, "nan_inf_to_errors": True}
    with path.open("wb") as stream, Workbook(stream, settings) as workbook:
        sheet = workbook.add_worksheet("communities")
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
        sheet.set_column(0, frame.width - 1, 16)
        # Each type has its own call, since plain `write` would take "=1+1" for a formula.
        writers = {str: sheet.write_string, bool: sheet.write_boolean}
        for row, cells in enumerate([frame.columns, *pl.DataFrame(columns).rows()]):
            for place, cell in enumerate(cells):
                if cell is not None:
                    writers.get(type(cell), sheet.write_number)(row, place, cell)
