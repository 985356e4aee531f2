"""An adjacency matrix that was saved as a table."""

from dataclasses import replace
from typing import Any

from coterie.errors import InputError
from coterie.feedback import count
from coterie.io.graphs import comes_from
from coterie.io.options import Options
from coterie.io.records import listed_nodes
from coterie.io.tables.collecting import counted_ids
from coterie.io.tables.headers import is_labelled_matrix
from coterie.io.tables.table import Table, without_blank_rows
from coterie.io.tables.values import number_matrix
from coterie.network.build import matrix_edges
from coterie.network.raw import EdgeList


def is_matrix(table: Table, options: Options, frame: Any = None) -> bool:
    """Whether the caller says so, or the rows bear the names of the columns."""
    if options.format in ("adjacency", "edgelist", "multiplex") or options.source is not None:
        return options.format == "adjacency"
    if table.names is None:
        return False
    if table.sample is not None:
        return is_labelled_matrix([table.names, *table.sample])
    if _is_indexed_by_columns(frame):
        return table.width > 4 or table.names != [str(place) for place in range(table.width)]
    if table.width < 3:
        return False
    labels = next(table.pieces([0]))[0].to_series()
    return len(labels) == table.width - 1 and set(map(str, labels)) == set(table.names[1:])


def matrix_table_edges(table: Table, options: Options, frame: Any = None) -> EdgeList:
    from scipy.sparse import csr_array

    options.refuse(f"{table.origin} (an adjacency matrix)", "source", "target", "weight", "layer")
    cells, row_of = without_blank_rows(*table.whole())
    names, ids = table.names, None
    if _is_indexed_by_columns(frame):
        ids = frame.index.tolist()
    elif cells.width == cells.height + 1:
        labels, cells = cells.to_series(), cells[:, 1:]
        ids = list(map(str, labels)) if table.in_file else labels.to_list()
        names = names and names[1:]
    elif names is not None and names != [str(place) for place in range(table.width)]:
        ids = names
    if cells.width != cells.height:
        raise InputError(
            f"{table.origin}: an adjacency matrix is square, but this has "
            f"{count(cells.height, 'row')} and {count(table.width, 'column')}"
        )
    if names is not None and ids is not None:
        if sorted(names) != sorted(map(str, ids)):
            raise InputError(
                f"{table.origin}: the rows and the columns of the matrix differ in their names"
            )
        place = {name: place for place, name in enumerate(names)}
        names = list(map(str, ids))
        cells = cells[:, [place[name] for name in names]]
    # A blank cell is how people write "no link".
    values = number_matrix(cells, names, table.origin, row_of, blank=0.0)
    edges = matrix_edges(csr_array(values), table.origin)
    if ids is not None:
        return replace(
            edges, ids=listed_nodes(ids, table.origin).ids, canonical=False, anonymous=False
        )
    if table.in_file:
        return replace(edges, ids=counted_ids(len(values), first=0))
    return edges


def _is_indexed_by_columns(frame: Any) -> bool:
    if not comes_from(frame, "pandas") or frame.shape[0] != frame.shape[1]:
        return False
    return set(map(str, frame.index)) == set(map(str, frame.columns))
