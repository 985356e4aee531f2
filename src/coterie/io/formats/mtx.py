"""Matrix Market. SciPy's reader takes "2,5" for 2 and drops surplus values, without a word."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from coterie.errors import InputError
from coterie.io.arrays import checked_square
from coterie.io.files import File
from coterie.io.formats.words import Words, first_content, lines_of, whole_numbers
from coterie.io.limits import MAX_NODES, check_declared_nodes
from coterie.io.options import COLUMN_OPTIONS, Options
from coterie.io.tables.collecting import counted_ids
from coterie.network.build import matrix_edges
from coterie.network.raw import EdgeList

_BANNER = (
    r"\s*%+\s*matrixmarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|pattern)"
    r"\s+(general|symmetric)"
)


def read(file: File, options: Options) -> EdgeList:
    options.refuse(file.origin, *COLUMN_OPTIONS)
    matrix = checked_square(load(file), file.origin)
    edges = matrix_edges(matrix, file.origin)
    return replace(
        edges,
        ids=counted_ids(matrix.shape[0], first=1),
        place=lambda record: f"entry {edges.source[record] + 1} {edges.target[record] + 1}",
    )


def load(file: File) -> Any:
    text, origin = file.text(), file.origin
    banner = re.match(_BANNER, text[:1000].lower())
    if banner is None:
        raise InputError(
            f"{origin}, line 1: expected `%%MatrixMarket matrix`, then coordinate or array; real, "
            f"integer or pattern; and general or symmetric. Found {text[:60]!r}."
        )
    is_dense, is_symmetric = banner[1] == "array", banner[3] == "symmetric"
    lines = lines_of(text)
    at = first_content(lines, origin)
    where = f"{origin}, line {at + 1}"
    sizes = whole_numbers(lines[at], (2 if is_dense else 3,), where, "the size of the matrix")
    n_rows, n_columns = sizes[:2]
    check_declared_nodes(n_rows, where, len(text))
    if n_columns > MAX_NODES or (is_symmetric and n_rows != n_columns):
        raise InputError(f"{where}: a {banner[3]} matrix cannot be {n_rows:,} × {n_columns:,}")

    words = Words.of(lines[at + 1 :], at + 2, origin)
    lengths = words.line_lengths()
    cells = n_rows * (n_rows + 1) // 2 if is_symmetric else n_rows * n_columns
    declared, found = (cells, len(words)) if is_dense else (sizes[2], len(lengths))
    if declared != found:
        raise InputError(f"{where}: it declares {declared:,} entries, but {found:,} follow")
    if is_dense:  # column after column
        values = words.numbers()
        columns, rows = (
            np.triu_indices(n_rows) if is_symmetric else np.divmod(np.arange(cells), max(n_rows, 1))
        )
    else:
        width = 2 if banner[2] == "pattern" else 3
        if (lengths != width).any():
            word = int(np.argmax(lengths != width)) * width
            raise words.fault(word, f"an entry of a {banner[2]} matrix has {width} numbers")
        rows = words.where(words.place == 0).nodes(n_rows)
        columns = words.where(words.place == 1).nodes(n_columns)
        values = np.ones(found) if width == 2 else words.where(words.place == 2).numbers()
    if is_symmetric:
        off = rows != columns
        rows, columns = np.append(rows, columns[off]), np.append(columns, rows[off])
        values = np.append(values, values[off])
    return coo_array((values, (rows, columns)), shape=(n_rows, n_columns))
