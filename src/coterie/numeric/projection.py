"""Applying a fitted compression to rows of features. It needs no PyTorch, so placing is light."""

from typing import Any, NamedTuple

import numpy as np

from coterie.numeric.graph import Graph, row_sums
from coterie.numeric.jit import vector_kernel
from coterie.numeric.parallel import over_rows

ROWS_AT_ONCE = 1 << 14


class Projection(NamedTuple):
    """row → unit(((row − centre) · scale / length) · basis − offset).

    Where there is a `centre`, length is 1. Where there is none, it is that of row · scale.
    """

    centre: np.ndarray  # for each column; empty for bags of words and other mostly-zero rows
    scale: np.ndarray  # for each column
    basis: np.ndarray  # columns × d
    offset: np.ndarray  # d

    @classmethod
    def stored_in(cls, arrays: dict[str, np.ndarray]) -> "Projection":
        return cls(*(arrays[name] for name in cls._fields))

    def weighted(self, features: Any) -> tuple[Any, np.ndarray]:
        """The rows before `basis`, as an array or a `Graph`; and which of them say anything."""
        sparse = hasattr(features, "tocsr")
        if sparse and not len(self.centre):
            rows = Graph.from_scipy(features)
            return rows, _weigh(rows, self.scale) > 0
        dense = features.toarray() if sparse else features
        missing = np.isnan(dense)
        known = ((dense != 0) & ~missing).any(axis=1)
        dense = (dense - self.centre if len(self.centre) else dense) * self.scale
        dense[missing] = 0
        if not len(self.centre):
            return unit(dense), known
        if (
            dense.shape[1] <= 2 and not sparse
        ):  # among so few numbers, all zeros is a value like any other
            known = ~missing.all(axis=1)
        return dense, known

    def apply(self, features: Any) -> np.ndarray:
        """Unit rows, with zeros for a node whose features are all zero or missing."""
        compressed = np.empty((features.shape[0], len(self.offset)), np.float32)
        for start in range(0, len(compressed), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            rows, known = self.weighted(
                features[part] if len(compressed) > ROWS_AT_ONCE else features
            )
            projected = product(rows, self.basis) if isinstance(rows, Graph) else rows @ self.basis
            compressed[part] = unit(projected - self.offset) * known[:, None]
        return compressed


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-20)[:, None]


def product(rows: Graph, dense: np.ndarray) -> np.ndarray:
    """rows · dense, for a sparse matrix with explicit weights."""
    out = np.zeros((rows.n_nodes, dense.shape[1]), np.float32)
    over_rows(lambda start, stop: _add_product(rows, dense, out, start, stop), rows.indptr, cost=3)
    return out


@vector_kernel
def _add_product(rows: Graph, dense: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    indptr, indices, weights = rows
    for row in range(start, stop):
        total, entry = out[row], indptr[row]
        # Four rows at a time, so that `total` is read and written a quarter as often.
        while entry + 4 <= indptr[row + 1]:
            a, b = dense[indices[entry]], dense[indices[entry + 1]]
            c, d = dense[indices[entry + 2]], dense[indices[entry + 3]]
            wa, wb, wc, wd = (
                weights[entry],
                weights[entry + 1],
                weights[entry + 2],
                weights[entry + 3],
            )
            for column in range(len(total)):
                total[column] += wa * a[column] + wb * b[column] + wc * c[column] + wd * d[column]
            entry += 4
        for last in range(entry, indptr[row + 1]):
            a, wa = dense[indices[last]], weights[last]
            for column in range(len(total)):
                total[column] += wa * a[column]


def _weigh(rows: Graph, scale: np.ndarray) -> np.ndarray:
    """Scale the columns, then the rows to length 1, in place. Return the lengths."""
    rows.weights[:] *= scale[rows.indices]
    lengths = np.sqrt(row_sums(rows.indptr, np.square(rows.weights)))
    rows.weights[:] /= np.repeat(
        np.maximum(lengths, 1e-20).astype(np.float32), np.diff(rows.indptr)
    )
    return lengths
