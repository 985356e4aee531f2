"""Scores of a partition: against the links, and against another partition."""

import numpy as np

from coterie.network.links import Links
from coterie.numeric.graph import span
from coterie.numeric.jit import kernel
from coterie.partition.labels import each_unassigned_alone, intersection, members_by_label


def layer_modularities(links: Links, labels: np.ndarray, resolution: float = 1.0) -> np.ndarray:
    """Q = Σ_c [inside_c / 2m − γ (volume_c / 2m)²] for each layer; NaN for one without links."""
    inside, squares, _, _ = _community_sums(links, labels, np.ones(links.n_layers))
    volumes = np.where(links.volumes > 0, links.volumes, np.nan)
    return inside / volumes - resolution * squares / volumes**2


def modularity(links: Links, labels: np.ndarray, resolution: float = 1.0) -> float:
    """The mean over the layers that have links; NaN if none has."""
    scores = layer_modularities(links, labels, resolution)[links.volumes > 0]
    return float(scores.mean()) if len(scores) else float("nan")


def conductances(links: Links, labels: np.ndarray) -> np.ndarray:
    """cut / min(volume, the rest's volume), at each node's community; layers count equally.

    It is NaN for a community that has none of the links, or all of them.
    """
    _, _, cuts, volumes = _community_sums(links, labels, links.factors())
    smaller = np.minimum(volumes, volumes.sum() - volumes)
    return (cuts / np.where(smaller > 0, smaller, np.nan))[each_unassigned_alone(labels)]


def nmi(first: np.ndarray, second: np.ndarray) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""
    one, other, joint = map(_entropy, _sizes(first, second))
    return float(np.clip(2 - 2 * joint / (one + other), 0, 1)) if one + other > 0 else 1.0


def ari(first: np.ndarray, second: np.ndarray) -> float:
    """The Rand index, adjusted for chance."""
    one, other, both = (int((sizes * (sizes - 1) // 2).sum()) for sizes in _sizes(first, second))
    pairs = len(first) * (len(first) - 1) // 2
    if one == other == both:
        return 1.0
    return 2 * (both * pairs - one * other) / ((one + other) * pairs - 2 * one * other)


def accuracy(first: np.ndarray, second: np.ndarray) -> float:
    """The share of nodes that agree under the best one-to-one matching of communities."""
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    rows, columns = sorted(map(each_unassigned_alone, (first, second)), key=np.max)
    shared = csr_array((np.ones(len(rows)), (rows, columns))).tocoo()
    # A pair that shares more nodes than the two have elsewhere is in every best matching. Settling
    # those first spares the solver, whose time grows with the square of the communities.
    certain = 3 * shared.data > np.bincount(rows)[shared.row] + np.bincount(columns)[shared.col]
    overlap = shared.tocsr()[np.setdiff1d(shared.row, shared.row[certain])]
    overlap = overlap[:, np.setdiff1d(shared.col, shared.col[certain])]
    overlap.data += 1
    # A spare column for each row lets it go unmatched; the 1 keeps those entries from being 0.
    padded = hstack([overlap, eye_array(overlap.shape[0])], format="csr")
    padded.indices, padded.indptr = padded.indices.astype(np.int32), padded.indptr.astype(np.int32)
    matched = min_weight_full_bipartite_matching(padded, maximize=True)
    contested = (padded[matched] - 1).sum() if overlap.nnz else 0
    return float((shared.data[certain].sum() + contested) / len(rows))


def _sizes(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    one, other = each_unassigned_alone(first), each_unassigned_alone(second)
    return [np.bincount(labels) for labels in (one, other, intersection(one, other))]


def _entropy(sizes: np.ndarray) -> float:
    shares = sizes / sizes.sum()
    return float(-(shares * np.log(shares)).sum())


def _community_sums(
    links: Links, labels: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, ...]:
    dense = each_unassigned_alone(labels)
    members = members_by_label(dense, int(dense.max()) + 1)
    return _sum_up(
        (links.indptr, links.indices, links.weights, links.layers), dense, members, factors
    )


@kernel
def _sum_up(
    links: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    labels: np.ndarray,
    members: tuple[np.ndarray, np.ndarray],
    factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """By layer, the weight inside and Σ volume²; by community, the cut and the volume."""
    indptr, indices, weights, layers = links
    offsets, nodes = members
    inside, squares = np.zeros(len(factors)), np.zeros(len(factors))
    cuts, volumes = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1)
    volume, kept = np.zeros(len(factors)), np.zeros(len(factors))
    touched = np.zeros(len(factors) + 1, np.uint32)
    for label in range(len(cuts)):
        count = 0 if len(layers) else 1
        for slot in span(offsets, label):
            if len(layers):
                for entry in span(indptr, nodes[slot]):
                    layer, weight = layers[entry], weights[entry] if len(weights) else 1.0
                    touched[count] = layer
                    count += (volume[layer] == 0) & (weight > 0)
                    volume[layer] += weight
                    kept[layer] += weight * (labels[indices[entry]] == label)
                continue
            degree = inner = 0.0
            for entry in span(indptr, nodes[slot]):
                weight = weights[entry] if len(weights) else 1.0
                degree += weight
                inner += weight * (labels[indices[entry]] == label)
            volume[0] += degree
            kept[0] += inner
        for layer in touched[:count]:
            inside[layer] += kept[layer]
            squares[layer] += volume[layer] ** 2
            cuts[label] += factors[layer] * (volume[layer] - kept[layer])
            volumes[label] += factors[layer] * volume[layer]
            volume[layer] = kept[layer] = 0.0
    return inside, squares, cuts, volumes
