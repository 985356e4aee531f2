"""Random networks with the degrees, weights and layers of a given one."""

from collections.abc import Iterator

import numpy as np

from coterie.network.links import NO_LAYERS, NO_WEIGHTS, Links
from coterie.network.pairs import Pairs, links_from_pairs
from coterie.numeric.jit import inline, kernel

FIRST_SWAPS, LATER_SWAPS = 10, 4  # tries for each link: to forget the original, and the last copy
WEIGHTS_LOOKED_AT = 200_000


def rewired(links: Links, rng: np.random.Generator) -> Iterator[Links]:
    """Copies in which each layer has its links swapped about and their weights shuffled.

    Every node keeps its number of neighbours in every layer, and its self-loops.
    """
    source, target, weights, layers = links.records()
    order = np.lexsort((layers, source == target))  # loops come last, and stay as they are
    source, target, layers = source[order], target[order], layers[order]
    weights = weights[order] / links.scales[layers]
    size = np.count_nonzero(source != target)
    moving = layers[:size]
    starts, sizes = np.searchsorted(moving, moving), np.bincount(moving)[moving]
    swaps = FIRST_SWAPS
    while True:
        partners = starts + (rng.random((swaps, size)) * sizes).astype(np.int64)
        flips = rng.random((swaps, size)) < 0.5
        _swap(source[:size], target[:size], moving, links.n_nodes, partners, flips)
        weights[:size] = weights[np.lexsort((rng.random(size), moving))]
        yield _assembled(links, links.n_nodes, Pairs(source, target, weights, layers))
        swaps = LATER_SWAPS


def miniatures(links: Links, n_nodes: int, rng: np.random.Generator) -> Iterator[Links]:
    """Random networks on `n_nodes`, each of which stands for a band of the original's degrees.

    The best modularity of a random network depends on its degrees, and hardly on its size.
    """
    degrees = np.diff(links.indptr)
    ranked = np.argsort(np.minimum(degrees, 2**16 - 1).astype(np.uint16), kind="stable")
    ranked = ranked[np.count_nonzero(degrees == 0) :]
    n_nodes = min(n_nodes, len(ranked))
    wanted = np.diff(_band_means(degrees[ranked], n_nodes).cumsum().round(), prepend=0)
    owners = np.repeat(np.arange(n_nodes, dtype=np.uint32), wanted.astype(np.int64))
    layers = np.zeros(len(owners), np.uint32)
    if len(links.layers):  # a node takes after the middle one of its band in its mix of layers
        models = ranked[(2 * owners.astype(np.int64) + 1) * len(ranked) // (2 * n_nodes)]
        layers = links.layers[links.indptr[models] + np.arange(len(owners)) % degrees[models]]
    weights = None
    while True:
        ends = np.lexsort((rng.random(len(owners)), layers))
        first, second = ends[0:-1:2], ends[1::2]
        kept = layers[first] == layers[second]
        first, second = first[kept], second[kept]
        if weights is None:
            weights = _typical_weights(links, layers[first])
        yield _assembled(
            links, n_nodes, Pairs(owners[first], owners[second], weights, layers[first])
        )


def _band_means(ordered: np.ndarray, bands: int) -> np.ndarray:
    """Fewer values with the same distribution. Unlike a sample, it keeps the extremes' share."""
    totals = np.concatenate([[0], np.cumsum(ordered, dtype=np.float64)])
    cuts = np.linspace(0, len(ordered), bands + 1)
    whole = np.minimum(cuts.astype(np.int64), len(ordered) - 1)
    return np.diff(totals[whole] + (cuts - whole) * ordered[whole]) * bands / len(ordered)


def _typical_weights(links: Links, layers: np.ndarray) -> np.ndarray:
    weights = np.ones(len(layers))
    if len(links.weights):
        seen = slice(None, None, 1 + len(links.weights) // WEIGHTS_LOOKED_AT)
        for layer, count in zip(*np.unique(layers, return_counts=True), strict=True):
            own = links.weights[seen]
            own = own[links.layers[seen] == layer] if len(links.layers) else own
            if len(own):
                weights[layers == layer] = _band_means(np.sort(own), count)
    return weights


def _assembled(original: Links, n_nodes: int, pairs: Pairs) -> Links:
    pairs = pairs if len(original.layers) else pairs._replace(layers=NO_LAYERS)
    pairs = pairs if len(original.weights) else pairs._replace(weights=NO_WEIGHTS)
    return links_from_pairs(n_nodes, pairs, original.n_layers)[0]


@inline
def _key(one: np.uint32, other: np.uint32, layer: np.uint32, n_nodes: int) -> int:
    low, high = np.int64(min(one, other)), np.int64(max(one, other))
    return (np.int64(layer) * n_nodes + low) * n_nodes + high  # type: ignore[return-value]


@kernel
def _swap(
    source: np.ndarray,
    target: np.ndarray,
    layers: np.ndarray,
    n_nodes: int,
    partners: np.ndarray,
    flips: np.ndarray,
) -> None:
    """Turn a-b and c-d into a-d and c-b, unless that makes a loop or repeats a link."""
    present = {
        _key(source[link], target[link], layers[link], n_nodes): True for link in range(len(source))
    }
    for sweep in range(len(partners)):
        for link, layer in enumerate(layers):
            other = partners[sweep, link]
            a, b, c, d = source[link], target[link], source[other], target[other]
            if flips[sweep, link]:
                c, d = d, c
            one, two = _key(a, d, layer, n_nodes), _key(c, b, layer, n_nodes)
            if a == d or c == b or one in present or two in present:
                continue
            del present[_key(a, b, layer, n_nodes)], present[_key(c, d, layer, n_nodes)]
            present[one] = present[two] = True
            target[link], source[other], target[other] = d, c, b
