"""Edge tables: one file, a data frame, or the shards of one network."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.feedback import task
from coterie.io.files import File
from coterie.io.options import Options
from coterie.io.records import record_edges
from coterie.io.tables.collecting import Collector, holds_integers
from coterie.io.tables.headers import edge_table
from coterie.io.tables.matrices import is_matrix, matrix_table_edges
from coterie.io.tables.names import is_total
from coterie.io.tables.roles import Roles, roles_of
from coterie.io.tables.sheets import Sheet, Wanted
from coterie.io.tables.table import Table, opened, without_blank_rows
from coterie.network.ids import as_id_array
from coterie.network.raw import EdgeList


class Plan(NamedTuple):
    """A table, and how it is to be read."""

    table: Table
    roles: Roles | None  # None for an adjacency matrix, or for a file without rows
    doubtful: bool = False  # whether its first row might be a header after all


def file_edges(file: File, options: Options) -> EdgeList:
    edges = _read(_plan(file, options), options)
    return _with_layer_labels(edges, file) if edges.layer_names else edges


def frame_edges(frame: Any, options: Options) -> EdgeList:
    options.refuse("a data frame", "header")
    return _read(_plan(frame, options, frame), options, frame)


def shard_edges(paths: list[str], options: Options, origin: str) -> EdgeList:
    if len(paths) == 1:
        return file_edges(File(paths[0]), options)
    collector, first = Collector(origin, as_text=True), None
    with task("Reading", len(paths)) as advance:
        for plan in _shard_plans(map(File, paths), options):
            first = first or plan
            for piece in _pieces(plan):
                collector.add(*piece)
            advance()
    edges = collector.edges()
    return edges if first is None else _without_doubt(first, edges, options)


def table_batches(files: list[File], options: Options) -> Iterator[EdgeList]:
    plans: Iterable[Plan]
    plans = _shard_plans(files, options) if files[1:] else [_plan(files[0], options)]
    is_first = True
    for plan in plans:
        if plan.roles is None:
            yield _read(plan, options)
        for piece in _pieces(plan):
            collector = Collector(plan.table.origin, as_text=True)
            collector.add(*piece)
            edges = _with_layer_labels(collector.edges(), files[0])
            yield _without_doubt(plan, edges, options) if is_first else edges
            is_first = False


def _shard_plans(files: Iterable[File], options: Options) -> Iterator[Plan]:
    """The plans of the shards that have rows, each checked against the first."""
    first = None
    for file in files:
        plan = _plan(file, options)
        if plan.roles is None and plan.table.width:
            raise InputError(f"{file.origin}: an adjacency matrix cannot be a shard")
        if plan.roles is not None:
            if first is not None:
                _check_alike(first, plan)
            first = first or plan
            yield plan


def _plan(source: Any, options: Options, frame: Any = None) -> Plan:
    table, doubtful, konect = opened(source, options.format, Wanted.EDGES), False, False
    if options.format == "edge_index":
        raise InputError(f"{table.origin}: the format edge_index is for arrays, not tables")
    if isinstance(table, Sheet):
        kind = table.comments[0].split()[:2] if table.comments else []
        konect = kind in (["%", "sym"], ["%", "asym"], ["%", "bip"])
        if kind == ["%", "bip"] and options.format is None:
            raise InputError(
                f"{table.origin}: it is marked bipartite, so one number may stand for a different "
                "node in each column. If no id does, give --format edgelist."
            )
        table, doubtful = edge_table(table, options)
    elif options.header is False:
        options.refuse(table.origin, "header")
    if not table.width or is_matrix(table, options, frame):
        return Plan(table, None)
    return Plan(table, roles_of(table, options, getattr(source, "suffix", ""), konect), doubtful)


def _read(plan: Plan, options: Options, frame: Any = None) -> EdgeList:
    table = plan.table
    if plan.roles is None and table.width:
        return matrix_table_edges(table, options, frame)
    collector = Collector(table.origin, table.in_file)
    for piece in _pieces(plan):
        if not table.in_file and not _has_plain_ids(piece[0]):
            return _python_edges(piece[0], table.origin)
        collector.add(*piece)
    return _without_doubt(plan, collector.edges(), options)


def _pieces(plan: Plan) -> Iterator[tuple[pl.DataFrame, str, Callable[[int], int]]]:
    if plan.roles is None:
        return
    table = plan.table
    places = {role: place for role, place in plan.roles._asdict().items() if place is not None}
    for frame, first_row in table.pieces(list(places.values())):
        frame.columns = list(places)
        if table.sample is not None and table.names is not None:
            # Files that were joined end to end repeat their header.
            again = frame["target"] == table.names[places["target"]]
            if again.any():
                again &= frame["source"].str.strip_prefix("\ufeff") == table.names[places["source"]]
                frame = frame.select(pl.when(~again.fill_null(False)).then(pl.all()))
        frame, row_of = without_blank_rows(frame, first_row)
        if table.sample is not None and frame.height:
            source, target = frame.row(-1)[:2]
            frame = frame[:-1] if target is None and is_total(source or "") else frame
        yield frame, table.origin, row_of


def _has_plain_ids(frame: pl.DataFrame) -> bool:
    """Whether the ends are all integers or all text, and Polars holds every column natively."""
    kinds = set()
    for column in frame:
        textual = isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)
        if column.dtype == pl.Object:
            return False
        if column.name != "weight" and not textual and not holds_integers(column):
            return False
        if column.name in ("source", "target"):
            kinds.add(textual)
    return len(kinds) == 1


def _python_edges(frame: pl.DataFrame, origin: str) -> EdgeList:
    """The slow way, for ids such as tuples and dates, which keep their type."""
    columns = [frame["source"].to_list(), frame["target"].to_list()]
    if frame.width > 2:
        weighted = "weight" in frame.columns
        columns.append(frame["weight"].to_list() if weighted else [1] * frame.height)
    if "layer" in frame.columns:
        columns.append(frame["layer"].to_list())
    return replace(record_edges(list(zip(*columns, strict=True)), Options()), origin=origin)


def _without_doubt(plan: Plan, edges: EdgeList, options: Options) -> EdgeList:
    """Refuse a first row that, seen beside all the others, may not be an edge."""
    if not plan.doubtful or plan.roles is None or not plan.table.sample:
        return edges
    first, *below = plan.table.sample
    words = [first[plan.roles.source], first[plan.roles.target]]
    if all(map(str.isdecimal, words)):
        # Many files start with the numbers of their nodes and edges.
        n_nodes, n_edges = map(int, words)
        cells = (cell for row in below for cell in row[:2])
        fits = all(cell.isdecimal() and len(cell) < 20 and int(cell) <= n_nodes for cell in cells)
        if not (fits and n_edges == len(edges.source) - 1 and n_nodes < 2 * len(edges.ids)):
            return edges
        cause = "as it gives the numbers of nodes and edges"
    else:
        if any(word in row for word in words for row in below):
            return edges
        if options.known is not None and (options.known.find(as_id_array(words)) >= 0).any():
            return edges
        places = np.flatnonzero((edges.ids == words[0]) | (edges.ids == words[1]))
        if (
            sum(
                np.count_nonzero(ends == n) for ends in (edges.source, edges.target) for n in places
            )
            > 2
        ):
            return edges
        cause = "as neither occurs again"
    raise InputError(
        f"{plan.table.origin}: its first row ({words[0]!r}, {words[1]!r}) could be a header or an "
        f"edge, {cause}. Say which with --header or --no-header."
    )


def _with_layer_labels(edges: EdgeList, file: File) -> EdgeList:
    """X_multiplex.edges numbers its layers, and X_layers.txt beside it names them."""
    if file.path is None or file.suffix != ".edges":
        return edges
    legend = file.path.with_name(file.stem.removesuffix("_multiplex") + "_layers.txt")
    if not legend.is_file():
        return edges
    rows = (line.split(maxsplit=1) for line in File(legend).text().splitlines())
    label_of = {row[0]: row[1].strip() for row in rows if len(row) == 2}
    labels = tuple(label_of.get(name, name) for name in edges.layer_names)
    return replace(edges, layer_names=labels) if len(set(labels)) == len(labels) else edges


def _check_alike(first: Plan, other: Plan) -> None:
    """A node table or another network in the folder must not pass for a shard."""

    def used(plan: Plan) -> list[str | None]:
        names = plan.table.names
        return [
            None if place is None else names[place].lower() if names else f"column {place + 1}"
            for place in plan.roles or ()
        ]

    opening = (first.table.sample or [])[:1]
    is_wordy = first.doubtful and not opening[0][0].isdecimal()
    if is_wordy and opening == (other.table.sample or [])[:1]:
        raise InputError(
            f"{other.table.origin}: its first row is that of {first.table.origin}, and could be a "
            "header or an edge. Say which with --header or --no-header."
        )
    continues = other.table.names is None and other.roles == first.roles  # as `split` leaves it
    if used(first) != used(other) and not continues:
        one, another = (", ".join(filter(None, used(plan))) for plan in (first, other))
        raise InputError(
            f"{other.table.origin} has the columns {another}, but {first.table.origin} has {one}. "
            "The files of a folder or pattern are shards of one edge table, with the same columns."
        )
