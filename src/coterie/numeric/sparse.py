"""A sparse matrix times a dense one: on any device, across ranks, and with a gradient."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel
from coterie.numeric.team import Team

BLOCK = 32  # columns at a time; PyTorch's product on the CPU is twice as slow on wider rows


class SparseMatrix:
    """This rank's rows of a matrix. PyTorch's CSR product does the work; see the benchmarks."""

    def __init__(self, rows: Graph, team: Team, n_columns: int | None = None) -> None:
        """Without `n_columns` it is square, and what it multiplies is shared by rows too."""
        self.team = team
        self._shared = team.size > 1 and n_columns is None
        self._n_columns = team.n_rows if n_columns is None else n_columns
        self._pieces = team.pieces() if self._shared else [(0, 0, self._n_columns)]
        self._blocks = [
            _as_tensor(
                Graph(*_columns(rows, start, stop)) if self._shared else rows, stop - start
            ).to(team.device)
            for _, start, stop in self._pieces
        ]
        self._rows = None if self._shared else rows

    def add_product(
        self, out: Tensor, dense: Tensor, scale: float = 1.0, keep: float = 1.0
    ) -> Tensor:
        """out ← keep · out + scale · self · dense, in place."""
        for piece, block in zip(self._pieces, self._blocks, strict=True):
            chunk = self.team.broadcast(dense, piece) if self._shared else dense.contiguous()
            block = block if block.dtype == dense.dtype else block.to(dense.dtype)
            torch.addmm(out, block, chunk, beta=keep, alpha=scale, out=out)
            keep = 1.0
        return out

    def __matmul__(self, dense: Tensor) -> Tensor:
        if dense.requires_grad and torch.is_grad_enabled():
            return _Product.apply(self, dense)
        if dense.shape[1] > BLOCK and not dense.is_cuda:
            return torch.cat([self @ block for block in dense.split(BLOCK, dim=1)], dim=1)
        return self.add_product(dense.new_zeros((self._blocks[0].shape[0], dense.shape[1])), dense)

    @cached_property
    def transposed(self) -> "SparseMatrix":
        """The transpose of this rank's rows."""
        assert self._rows is not None, "a shared square matrix has no local transpose"
        flipped = Graph.from_scipy(self._rows.to_scipy(self._n_columns).T)
        return SparseMatrix(flipped, self.team, self._rows.n_nodes)


def symmetric(rows: Graph, team: Team) -> SparseMatrix:
    matrix = SparseMatrix(rows, team)
    matrix.transposed = matrix
    return matrix


def scaled(rows: Graph, by_row: np.ndarray, by_column: np.ndarray | None = None) -> Graph:
    """diag(by_row) · rows · diag(by_column), sharing its indices with `rows`."""
    return rows._replace(
        weights=_scale(rows, by_row, np.empty(0) if by_column is None else by_column)
    )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: SparseMatrix, dense: Tensor) -> Tensor:
        context.matrix = matrix
        return matrix @ dense

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.matrix.transposed @ gradient


def _as_tensor(rows: Graph, n_columns: int) -> Tensor:
    narrow = len(rows.indices) < 2**31
    parts = (
        rows.indptr.astype(np.int32 if narrow else np.int64),
        rows.indices.view(np.int32) if narrow else rows.indices.astype(np.int64),
        rows.entry_weights(),
    )
    indptr, indices, weights = map(torch.from_numpy, parts)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        shape = rows.n_nodes, n_columns
        return torch.sparse_csr_tensor(indptr, indices, weights, shape, check_invariants=False)


@kernel
def _scale(rows: Graph, by_row: np.ndarray, by_column: np.ndarray) -> np.ndarray:
    weights = np.empty(len(rows.indices), np.float32)
    for row in range(len(by_row)):
        for entry in span(rows.indptr, row):
            weight = by_row[row] * (rows.weights[entry] if len(rows.weights) else 1.0)
            weights[entry] = weight * by_column[rows.indices[entry]] if len(by_column) else weight
    return weights


@kernel
def _columns(rows: Graph, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = 0
    for column in rows.indices:
        size += start <= column < stop
    indptr = np.zeros(len(rows.indptr), np.int64)
    indices, weights = np.empty(size, np.uint32), np.empty(size, np.float32)
    size = 0
    for row in range(len(indptr) - 1):
        for entry in span(rows.indptr, row):
            if start <= rows.indices[entry] < stop:
                indices[size] = rows.indices[entry] - start
                weights[size] = rows.weights[entry] if len(rows.weights) else 1.0
                size += 1
        indptr[row + 1] = size
    return indptr, indices, weights
