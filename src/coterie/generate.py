"""Planted networks, whose communities are known: for tests, benchmarks and trying things out."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coterie.errors import InputError

__all__ = ["Planted", "planted", "planted_edges", "planted_features", "planted_multiplex"]


class Planted(NamedTuple):
    graph: Any  # a symmetric SciPy matrix, or a mapping from layer name to one
    labels: np.ndarray


def planted(
    n_nodes: int, k: int, degree: float = 10, mixing: float = 0.3, seed: int = 0
) -> Planted:
    """k communities of equal size, in which a share `mixing` of the links go to a random node."""
    rng = np.random.default_rng(seed)
    labels = _labels(n_nodes, k, rng)
    return Planted(
        _adjacency(planted_edges(labels, int(n_nodes * degree / 2), mixing, rng), n_nodes), labels
    )


def planted_multiplex(
    n_nodes: int,
    k: int,
    layers: int = 3,
    degree: float = 10,
    mixing: float = 0.3,
    *,
    noisy_layers: int = 0,
    missing: float = 0.0,
    shown: int | None = None,
    seed: int = 0,
) -> Planted:
    """Layers over one partition, named "layer 0" and so on, then random ones named "noise 0".

    A share `missing` of the nodes is absent from each layer. With `shown`, each layer shows that
    many communities, taken in turn, and the other nodes link at random among themselves.
    """
    rng = np.random.default_rng(seed)
    labels, graph = _labels(n_nodes, k, rng), {}
    for layer in range(layers + noisy_layers):
        present = np.flatnonzero(rng.random(n_nodes) >= missing)
        groups = labels[present]
        if shown is not None:
            groups = np.minimum((groups - layer * shown) % k, shown)
        noisy = layer >= layers
        ends = planted_edges(groups, int(len(present) * degree / 2), 1 if noisy else mixing, rng)
        graph[f"noise {layer - layers}" if noisy else f"layer {layer}"] = _adjacency(
            present[ends], n_nodes
        )
    return Planted(graph, labels)


def planted_edges(
    labels: np.ndarray, n_edges: int, mixing: float, rng: np.random.Generator
) -> np.ndarray:
    """2 × about `n_edges` ends. There are no loops, but a pair may repeat."""
    members, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    source = rng.integers(len(labels), size=n_edges)
    own = labels[source]
    inside = members[(np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])]
    target = np.where(rng.random(n_edges) < mixing, rng.integers(len(labels), size=n_edges), inside)
    return np.stack([source, target])[:, source != target]


def planted_features(
    labels: np.ndarray, width: int = 32, noise: float = 1.0, seed: int = 0
) -> np.ndarray:
    """A random unit centre for each community, plus Gaussian noise of about the length `noise`."""
    rng = np.random.default_rng([seed, 1])
    centres = rng.standard_normal((labels.max() + 1, width), np.float32)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    features = rng.standard_normal((len(labels), width), np.float32)
    features *= noise / width**0.5
    features += centres[labels]
    return features


def _labels(n_nodes: int, k: int, rng: np.random.Generator) -> np.ndarray:
    if not 1 <= k <= n_nodes:
        raise InputError(f"k must be from 1 to the {n_nodes:,} nodes, not {k}")
    return rng.permutation(n_nodes) % k


def _adjacency(ends: np.ndarray, n_nodes: int) -> csr_array:
    half = csr_array(
        (np.ones(ends.shape[1]), tuple(ends.astype(np.int32))), shape=(n_nodes, n_nodes)
    )
    return (half + half.T).sign()
