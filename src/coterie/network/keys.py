"""From records of equal weight to `Links`, inside the one array that holds them.

A pair is a 64-bit key, lower end first, which NumPy sorts with vector instructions. The two
32-bit entries that the pair becomes take the same room, so no second array is needed.
"""

import numpy as np

from coterie.network.links import NO_LAYERS, NO_WEIGHTS, Links
from coterie.numeric.jit import inline, kernel, prefetch

AHEAD = 16  # records between asking for a cache line and using it


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The key of each record, as two uint32 words."""
    words = np.empty(2 * len(first), np.uint32)
    _pack(np.ascontiguousarray(first), np.ascontiguousarray(second), words.view(np.uint64))
    return words


def links_from_keys(
    n_nodes: int, words: np.ndarray, add_up: bool = True, scale: float = 1.0
) -> tuple[Links, int]:
    """Like `links_from_pairs`, for the result of `pair_keys`, which becomes the links."""
    keys = words.view(np.uint64)
    keys.sort()
    upper, lower = np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, np.uint32)
    n_pairs, n_loops = _count(keys, upper, lower)
    repeats = len(keys) - n_pairs
    # Nearly all pairs occur equally often, once or both ways, so only the others are listed.
    usual = round(len(keys) / n_pairs) if add_up and n_pairs else 1
    odd_keys, odd_counts = keys[:0], np.empty(0, np.int64)
    if n_loops or (add_up and repeats):
        odd_keys, odd_counts = _exceptions(keys, usual, add_up)
    indptr = np.zeros(n_nodes + 1, np.int64)
    np.cumsum(upper + lower, dtype=np.int64, out=indptr[1:])
    _unpack(keys, words, indptr, upper, lower)
    indices = words[: indptr[-1]]
    if 4 * len(indices) < 3 * len(words):
        indices = indices.copy()
    most = odd_counts.max(initial=usual if len(odd_keys) < n_pairs else 1)
    weights = NO_WEIGHTS
    if len(odd_keys):
        weights = np.full(len(indices), usual / most)
        _set_weights(indptr, indices, weights, odd_keys, odd_counts / most)
    with np.errstate(over="ignore"):
        return Links(indptr, indices, weights, NO_LAYERS, np.array([scale]) * most), repeats


@inline
def _ends(key: np.uint64) -> tuple[np.uint32, np.uint32]:
    return np.uint32(key >> np.uint64(32)), np.uint32(key & np.uint64(0xFFFFFFFF))


@kernel
def _pack(first: np.ndarray, second: np.ndarray, keys: np.ndarray) -> None:
    for record in range(len(keys)):
        one, other = np.uint64(first[record]), np.uint64(second[record])
        keys[record] = min(one, other) << np.uint64(32) | max(one, other)


@kernel
def _count(keys: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> tuple[int, int]:
    """Count each row's entries from the diagonal on, and before it. Return pairs and loops."""
    n_pairs, n_loops = 0, 0
    for record in range(len(keys)):
        if record + AHEAD < len(keys):
            prefetch(lower, _ends(keys[record + AHEAD])[1])
        if record == 0 or keys[record] != keys[record - 1]:
            low, high = _ends(keys[record])
            upper[low] += 1
            lower[high] += low != high
            n_pairs += 1
            n_loops += int(low == high)
    return n_pairs, n_loops


@kernel
def _exceptions(keys: np.ndarray, usual: int, add_up: bool) -> tuple[np.ndarray, np.ndarray]:
    """The loops and the pairs that do not occur `usual` times, with how often each counts."""
    # Pages that are never written cost no memory.
    odd_keys, odd_counts = np.empty(len(keys), np.uint64), np.empty(len(keys), np.int64)
    size, start = 0, 0
    for record in range(len(keys)):
        if record + 1 == len(keys) or keys[record + 1] != keys[record]:
            low, high = _ends(keys[record])
            times = record + 1 - start if add_up else 1
            if times != usual or low == high:
                odd_keys[size], odd_counts[size] = keys[record], times
                size += 1
            start = record + 1
    return odd_keys[:size], odd_counts[:size]


@kernel
def _unpack(
    keys: np.ndarray, indices: np.ndarray, indptr: np.ndarray, upper: np.ndarray, lower: np.ndarray
) -> None:
    """Turn the sorted keys into CSR indices, which share their memory. This spends `lower`."""
    # Gather the higher ends at the front. Writing never overtakes reading.
    size, previous = 0, np.uint64(0)
    for record in range(len(keys)):
        key = keys[record]
        if record == 0 or key != previous:
            indices[size] = _ends(key)[1]
            size += 1
        previous = key
    # Move each row's higher neighbours to the end of its place, from the last row back.
    for node in range(len(upper) - 1, -1, -1):
        for entry in range(indptr[node + 1] - 1, indptr[node + 1] - 1 - upper[node], -1):
            size -= 1
            indices[entry] = indices[size]
    # Mirror them, from the last row back, so that each row fills from its diagonal downwards.
    for node in range(len(upper) - 1, -1, -1):
        stop = indptr[node + 1]
        for entry in range(stop - upper[node], stop):
            neighbour = indices[entry]
            if neighbour != node:
                lower[neighbour] -= 1
                indices[indptr[neighbour] + lower[neighbour]] = node


@kernel
def _set_weights(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
) -> None:
    for pair, key in enumerate(keys):
        row, column = _ends(key)
        for _ in range(2):
            entry, stop = indptr[row], indptr[row + 1]
            while entry < stop:  # bisect
                middle = (entry + stop) // 2
                entry, stop = (middle + 1, stop) if indices[middle] < column else (entry, middle)
            weights[entry] = values[pair] * (2 if row == column else 1)
            row, column = column, row
