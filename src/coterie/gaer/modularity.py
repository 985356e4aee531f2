"""The modularity matrix B = A − kkᵀ/2m, which is never built, and the paper's loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coterie.network.features import is_sparse
from coterie.numeric.graph import Graph
from coterie.numeric.sparse import SparseMatrix, scaled, symmetric
from coterie.numeric.team import Team


class Modularity:
    """B as a sparse matrix plus one of rank 1, and the paper's input CONCAT(B, X) (Eq. 9)."""

    def __init__(self, graph: Graph, features: Any, team: Team) -> None:
        self.graph, self.team = graph.with_mean_weight_one(), team
        self.adjacency = symmetric(self.graph, team)
        degrees = self.graph.degrees()
        self.volume = float(degrees.sum()) or 1.0
        self.degrees = team.tensor(degrees.astype(np.float32))
        pull = degrees @ (self.graph.to_scipy() @ degrees) / self.volume
        squares = np.square(self.graph.entry_weights(), dtype=np.float64).sum()
        self.squared_norm = float(squares - 2 * pull + (degrees @ degrees / self.volume) ** 2)

        self.n_features = 0 if features is None else features.shape[1]
        self.features: SparseMatrix | Tensor | None = None
        if is_sparse(features):
            self.features = SparseMatrix(Graph.from_scipy(features), team, self.n_features)
        elif features is not None:
            self.features = team.tensor(np.nan_to_num(features))

    @property
    def n_inputs(self) -> int:
        return self.graph.n_nodes + self.n_features

    def __matmul__(self, dense: Tensor) -> Tensor:
        """B · dense = A · dense − k (kᵀ dense) / 2m."""
        pull = self.degrees.to(dense.dtype)
        return torch.addr(self.adjacency @ dense, pull, pull @ dense, alpha=-1 / self.volume)

    def project(self, by_node: Tensor, by_feature: Tensor) -> Tensor:
        """CONCAT(B, X) · W, for W in two parts: nodes × d above features × d."""
        structure = self @ by_node
        return structure if self.features is None else structure + self.features @ by_feature

    def convolution(self) -> SparseMatrix:
        """Ã = D^-½ (A + I) D^-½, with the degrees of A + I (Eq. 6)."""
        looped = self.graph.with_loops(1.0)
        scale = looped.degrees() ** -0.5
        return symmetric(scaled(looped, scale, scale), self.team)

    def loss(self, embedding: Tensor) -> Tensor:
        """‖ZZᵀ − B‖² = ‖ZᵀZ‖² − 2 tr(ZᵀBZ) + ‖B‖² (Eq. 13), for Z of nodes × d."""
        trace = (embedding * (self @ embedding)).sum()
        return (embedding.T @ embedding).square().sum() - 2 * trace + self.squared_norm

    def draw_batch(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Nodes for `batch_loss`, 4 × size: the two ends of random edges, and two random sets.

        A random set of nodes holds almost no edges, so the trace term needs its own sample.
        """
        entries = rng.integers(len(self.graph.indices), size=size)
        if len(self.graph.weights):
            reach = np.cumsum(self.graph.weights, dtype=np.float64)
            entries = np.searchsorted(reach, rng.random(size) * reach[-1])
        rows = np.searchsorted(self.graph.indptr, entries, side="right") - 1
        anywhere = rng.integers(self.graph.n_nodes, size=(2, size))
        return np.vstack([rows, self.graph.indices[entries], anywhere])

    def batch_loss(self, embedding: Tensor) -> Tensor:
        """An unbiased estimate of `loss` from the 4 × size × d embedding of a batch."""
        source, target, one, other = embedding
        size = len(source)
        linked = (source * target).sum() / size
        # Ends of different edges are independent and drawn by degree: that is the null model.
        by_chance = (source.sum(dim=0) @ target.sum(dim=0) / size - linked) / (size - 1)
        spread = ((one.T @ one) * (other.T @ other)).sum() * (self.graph.n_nodes / size) ** 2
        return spread - 2 * self.volume * (linked - by_chance) + self.squared_norm
