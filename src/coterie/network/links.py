"""The links of all layers, as one symmetric sparse matrix."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from coterie.numeric.graph import Graph
from coterie.numeric.jit import kernel
from coterie.numeric.parallel import over_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NO_WEIGHTS = np.empty(0, np.float64)
NO_LAYERS = np.empty(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Links:
    """CSR rows sorted by neighbour, then layer, so that size follows the edges alone.

    A self-loop of weight w is stored once, as 2w, which makes a row's sum the node's degree.
    """

    indptr: np.ndarray  # int64
    indices: np.ndarray  # uint32
    weights: np.ndarray  # float64, in units of the layer's scale; empty when all are 1
    layers: np.ndarray  # uint32; empty when there is one layer
    scales: np.ndarray  # float64 for each layer: what a stored 1 is in the user's unit

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def n_layers(self) -> int:
        return len(self.scales)

    @cached_property
    def volumes(self) -> np.ndarray:
        """The sum of the degrees (2m) in each layer, in stored units."""
        if len(self.layers):
            weights = self.weights if len(self.weights) else None
            return np.bincount(self.layers, weights, self.n_layers).astype(np.float64)
        volumes = np.zeros(self.n_layers)
        volumes[0] = self.weights.sum() if len(self.weights) else len(self.indices)
        return volumes

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray, int]:
        """For each layer its pairs and their stored weight, self-loops apart; then the loops."""
        return _tally(self.indptr, self.indices, self.weights, self.layers, self.n_layers)

    def rows(self) -> np.ndarray:
        """The node that each entry belongs to."""
        return np.repeat(np.arange(self.n_nodes, dtype=np.uint32), np.diff(self.indptr))

    def entry_weights(self) -> np.ndarray:
        return self.weights if len(self.weights) else np.ones(len(self.indices))

    def entry_layers(self) -> np.ndarray:
        return self.layers if len(self.layers) else np.zeros(len(self.indices), np.uint32)

    def records(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each link once: its two ends, its weight in the user's unit, and its layer."""
        rows = self.rows()
        once = rows <= self.indices
        source, target, layers = rows[once], self.indices[once], self.entry_layers()[once]
        weights = self.entry_weights()[once] / np.where(source == target, 2, 1)
        return source, target, weights * self.scales[layers], layers

    def factors(self, layer_weights: np.ndarray | None = None) -> np.ndarray:
        """What to multiply each layer by, for it to hold its share of a total of 1."""
        volumes = self.volumes
        shares = (volumes > 0) * (1.0 if layer_weights is None else layer_weights)
        return shares / (shares.sum() or 1.0) / np.where(volumes > 0, volumes, 1.0)

    def graph(self, layer_weights: np.ndarray | None = None) -> Graph:
        """The layers summed, each scaled to its share of the total (equal by default)."""
        if not len(self.layers):
            return Graph(self.indptr, self.indices, self._narrow_weights())
        factors = self.factors(layer_weights) * self.volumes.sum()
        entries = (self.entry_weights() * factors[self.layers]).astype(np.float32)
        return Graph(self.indptr, self.indices, entries).merged()

    def _narrow_weights(self) -> np.ndarray:
        narrow = np.empty(len(self.weights), np.float32)

        def convert(start: int, stop: int) -> None:
            part = slice(self.indptr[start], self.indptr[stop])
            # Kernels tell a touched community by its nonzero sum, so no weight may round to 0.
            np.maximum(self.weights[part], 1e-30, out=narrow[part], dtype=np.float32)

        if len(narrow):
            over_rows(convert, self.indptr)
        return narrow

    def layer(self, layer: int) -> csr_array:
        """One layer as a SciPy matrix, in stored units."""
        from scipy.sparse import csr_array

        chosen = self.entry_layers() == layer
        entries = self.entry_weights()[chosen], (self.rows()[chosen], self.indices[chosen])
        return csr_array(entries, shape=(self.n_nodes, self.n_nodes))


@kernel
def _tally(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, layers: np.ndarray, n_layers: int
) -> tuple[np.ndarray, np.ndarray, int]:
    pairs, totals, loops = np.zeros(n_layers, np.int64), np.zeros(n_layers), 0
    for node in range(len(indptr) - 1):
        for entry in range(indptr[node], indptr[node + 1]):
            if indices[entry] > node:
                break
            if indices[entry] == node:
                loops += 1
                continue
            layer = layers[entry] if len(layers) else np.uint32(0)
            pairs[layer] += 1
            totals[layer] += weights[entry] if len(weights) else 1.0
    return pairs, totals, loops
