"""Arrays and tensors: adjacency matrices, and edges in rows or in columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.io.graphs import comes_from
from coterie.io.limits import MAX_NODES, check_declared_nodes
from coterie.io.options import COLUMN_OPTIONS, Options
from coterie.io.records import record_edges
from coterie.network.build import matrix_edges
from coterie.network.features import is_sparse
from coterie.network.raw import EdgeList

_MEANINGS = {
    "edgelist": "an edge in each row",
    "edge_index": "an edge in each column",
    "adjacency": "an adjacency matrix",
}


def array_edges(array: Any, options: Options, origin: str | None = None) -> EdgeList:
    array = untensored(array)
    origin = origin or ("matrix" if is_sparse(array) else "array")
    options.refuse(origin, *COLUMN_OPTIONS)
    if is_sparse(array):
        if options.format not in (None, "adjacency"):
            raise InputError(f"{origin}: a sparse matrix cannot be read as {options.format}")
        return matrix_edges(checked_square(array, origin), origin)
    try:
        array = np.asarray(array)
    except ValueError as error:
        raise InputError(f"{origin}: its rows differ in length") from error
    if array.ndim == 1 and (array.dtype.names or array.dtype == object or not len(array)):
        return record_edges(array.tolist(), Options())
    layout = _layout(array.shape, options.format, origin)
    if layout == "adjacency":
        from scipy.sparse import csr_array

        return matrix_edges(csr_array(checked_square(array, origin), dtype=np.float64), origin)
    rows = array.T if layout == "edge_index" else array
    if rows.dtype.kind not in "iuf" or (rows.dtype == np.uint64 and rows.max(initial=0) >= 2**63):
        return replace(record_edges(rows.tolist(), Options(format="edgelist")), origin=origin)
    from coterie.io.numbering import numbered_integers

    ids, ends = numbered_integers(whole_ids(rows[:, :2], origin).ravel())
    weights = rows[:, 2].astype(np.float64) if rows.shape[1] == 3 else None
    return EdgeList(ids, ends[0::2], ends[1::2], weights, origin=origin)


def whole_ids(ends: np.ndarray, origin: str) -> np.ndarray:
    """Ids that share an array with weights arrive as floats, and are integers all the same."""
    if ends.dtype.kind == "f":
        exact = 2.0 ** (np.finfo(ends.dtype).nmant + 1)
        bad = np.argwhere((ends != np.floor(ends)) | (np.abs(ends) >= exact))
        if len(bad):
            raise InputError(
                f"{origin}, row {bad[0][0] + 1}: the id {ends[tuple(bad[0])]} is not a whole "
                f"number that {ends.dtype} holds exactly"
            )
    return ends.astype(np.int64)


def checked_square(matrix: Any, origin: str = "matrix") -> Any:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{origin}: an adjacency matrix is square and holds real numbers, "
            f"but this is {matrix.dtype} of shape {matrix.shape}"
        )
    check_declared_nodes(matrix.shape[0], origin, MAX_NODES)
    return matrix


def untensored(value: Any) -> Any:
    """A PyTorch tensor as a NumPy or SciPy array. Anything else is returned as it is."""
    if not comes_from(value, "torch") or not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    if str(tensor.layout) == "torch.strided":
        return tensor.numpy()
    from scipy.sparse import coo_array

    entries = tensor.to_sparse_coo().coalesce()
    return coo_array((entries.values().numpy(), entries.indices().numpy()), tuple(entries.shape))


def _layout(shape: tuple[int, ...], wanted: str | None, origin: str) -> str:
    rows, columns = shape if len(shape) == 2 else (0, -1)
    fits = {"edgelist": columns in (2, 3), "edge_index": rows == 2, "adjacency": rows == columns}
    possible = [layout for layout in fits if fits[layout] and wanted in (None, layout)]
    if len(possible) == 1:
        return possible[0]
    if possible:
        choices = " or ".join(f'format="{layout}" for {_MEANINGS[layout]}' for layout in possible)
        raise InputError(
            f"{origin}: {rows} × {columns} can be read in more ways than one. Give {choices}."
        )
    raise InputError(
        f"{origin}: the shape {shape} is not that of {wanted or 'a graph'}. Expected m × 2 or "
        "m × 3 (edgelist), 2 × m (edge_index) or n × n (adjacency)."
    )
