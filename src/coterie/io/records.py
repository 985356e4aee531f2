"""Python sequences of edges and of ids. A few records take microseconds, for `assign`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.io.options import Options, declined
from coterie.network.ids import as_id_array
from coterie.network.raw import EdgeList, NodeList

ORIGIN = "the list of edges"
SHAPES = "(u, v), (u, v, weight) or (u, v, weight, layer)"


def record_edges(records: Sequence[Any], options: Options) -> EdgeList:
    if options.format in ("adjacency", "edge_index"):
        from coterie.io.arrays import array_edges

        return array_edges(records, options)
    options.refuse(ORIGIN, "source", "target", "header")
    widths = _widths(records)
    if widths == {len(records)} and options.format is None and isinstance(records[0], list):
        _refuse_matrix(records)
    ids, ends = numbered(list(chain.from_iterable(map(itemgetter(0, 1), records))), ORIGIN, 2)
    weights, layers, layer_names = None, None, ()
    if widths - {2}:
        thirds = [record[2] if len(record) > 2 else 1 for record in records]
        if any(isinstance(third, dict) for third in thirds):  # as from graph.edges(data=True)
            name = options.weight or "weight"
            thirds = [t.get(name, 1) if isinstance(t, dict) else t for t in thirds]
        elif not declined(options.weight):
            options.refuse(ORIGIN, "weight")
        weights = None if declined(options.weight) else weight_array(thirds, ORIGIN)
    elif not declined(options.weight) and records:
        options.refuse(ORIGIN, "weight")
    if not declined(options.layer) and records:
        options.refuse(ORIGIN, "layer")
        if 4 in widths:
            fourths = [record[3] if len(record) > 3 else None for record in records]
            names, layers = numbered(fourths, ORIGIN, what="layer")
            layer_names = tuple(names.tolist())
    return EdgeList(ids, ends[0::2], ends[1::2], weights, layers, layer_names, origin=ORIGIN)


def listed_nodes(nodes: Any, origin: str = "nodes") -> NodeList:
    if isinstance(nodes, set | frozenset):
        raise InputError("`nodes` is a set, which has no order. Give a list.")
    if not hasattr(nodes, "__iter__") or getattr(nodes, "ndim", 1) != 1:
        raise InputError("`nodes` must be a path, a data frame or a sequence of ids")
    if not isinstance(nodes, np.ndarray):
        convert = getattr(nodes, "to_pylist", None) or getattr(nodes, "tolist", None)
        nodes = convert() if convert else list(nodes)
    ids = as_id_array(nodes)
    if ids.dtype == object:
        distinct = len(numbered(ids.tolist(), origin)[0])
    else:
        distinct = len(ids) - int(np.count_nonzero(np.diff(np.sort(ids)) == 0))
    if distinct < len(ids):
        raise InputError(f"{origin}: the id {first_repeat(ids.tolist())!r} is listed twice")
    return NodeList(ids, origin=origin)


def first_repeat(values: list[Any]) -> Any:
    return next(value for value, times in Counter(values).items() if times > 1)


def numbered(
    values: list[Any], origin: str, per_row: int = 1, what: str = "id"
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order of appearance, and the position of each value among them."""
    positions: dict[Any, int] = {}
    try:
        codes = [positions.setdefault(value, len(positions)) for value in values]
    except TypeError as error:
        raise InputError(f"{origin}: every {what} must be hashable ({error})") from error
    for code, value in enumerate(positions):
        if value is None or (isinstance(value, float | np.floating) and value != value):
            row = codes.index(code) // per_row + 1
            raise InputError(f"{origin}, row {row}: the {what} is missing ({value})")
    return as_id_array(positions), np.array(codes, np.int64)


def weight_array(
    values: list[Any], origin: str, place: Callable[[int], str] = lambda row: f"row {row + 1}"
) -> np.ndarray:
    try:
        return np.fromiter(values, np.float64, len(values))
    except (TypeError, ValueError, OverflowError) as error:
        record = next(record for record, value in enumerate(values) if not is_number(value))
        raise InputError(
            f"{origin}, {place(record)}: the weight {values[record]!r} is not a number"
        ) from error


def is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def looks_like_matrix(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether a grid of cells is square and has the marks of an adjacency matrix."""
    if any(len(row) != len(rows) or not all(map(is_number, row)) for row in rows):
        return False
    grid = np.array([[float(cell) for cell in row] for row in rows])
    symmetric = len(rows) > 2 and (grid == grid.T).all()
    return bool(symmetric or not grid.diagonal().any() or np.isin(grid, (0, 1)).all())


def _refuse_matrix(records: Sequence[Any]) -> None:
    if looks_like_matrix(records):
        raise InputError(
            f"{ORIGIN} could also be an adjacency matrix. "
            'Say which with format="edgelist" or format="adjacency".'
        )


def _widths(records: Sequence[Any]) -> set[int]:
    if set(map(type, records)) <= {tuple, list} and (widths := set(map(len, records))) <= {2, 3, 4}:
        return widths
    for row, record in enumerate(records, 1):
        indexed = hasattr(record, "__getitem__") and hasattr(record, "__len__")
        if not indexed or isinstance(record, str | bytes | Mapping) or not 2 <= len(record) <= 4:
            raise InputError(
                f"{ORIGIN}, row {row}: expected {SHAPES}, got {record!r:.60}. "
                'For the rows of a matrix, give format="adjacency".'
            )
    return set(map(len, records))
