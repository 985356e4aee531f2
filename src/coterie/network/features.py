"""Feature matrices, dense or sparse: checking them, and moving their rows."""

from typing import Any

import numpy as np

from coterie.errors import InputError


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def checked_features(matrix: Any, origin: str = "features") -> Any:
    """Return a float32 copy, dense or CSR. NaN marks a missing value in a dense matrix."""
    if not is_sparse(matrix):
        try:
            matrix = np.asarray(matrix)
            matrix = matrix.astype(np.float64) if matrix.dtype == object else matrix
        except (TypeError, ValueError) as error:
            raise InputError(f"{origin}: not a matrix of numbers ({error})") from error
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[1]:
        raise InputError(
            f"{origin}: expected a matrix of numbers with a row for each node, "
            f"got {matrix.dtype} of shape {matrix.shape}"
        )
    with np.errstate(over="ignore"):
        if is_sparse(matrix):
            from scipy.sparse import csr_array

            matrix = csr_array(matrix, dtype=np.float32, copy=True)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            bad = np.flatnonzero(~np.isfinite(matrix.data))
            bad = np.searchsorted(matrix.indptr, bad, side="right") - 1
        else:
            matrix = np.array(matrix, dtype=np.float32, order="C")
            bad = np.flatnonzero(np.isinf(matrix).any(axis=1))
    if len(bad):
        raise InputError(f"{origin}, row {bad[0] + 1}: a value is not finite, or is beyond 3e38")
    return matrix


def placed_rows(matrix: Any, positions: np.ndarray, n_rows: int) -> Any:
    """A matrix of `n_rows` with row i at positions[i], and zeros elsewhere."""
    if len(positions) == n_rows and (positions == np.arange(n_rows)).all():
        return matrix
    if is_sparse(matrix):
        from scipy.sparse import csr_array

        entries = matrix.tocoo()
        shape = n_rows, matrix.shape[1]
        return csr_array((entries.data, (positions[entries.row], entries.col)), shape=shape)
    placed = np.zeros((n_rows, matrix.shape[1]), matrix.dtype)
    placed[positions] = matrix
    return placed
