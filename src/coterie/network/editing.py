"""Changing links. Only the rows concerned are worked on; the rest are copied in long runs."""

from typing import NamedTuple

import numpy as np

from coterie.network.links import NO_LAYERS, NO_WEIGHTS, Links
from coterie.network.pairs import Pairs
from coterie.numeric.graph import entries_of
from coterie.numeric.jit import kernel, tight_kernel
from coterie.numeric.parallel import over_rows

LARGEST_STORED = 2.0**20  # a layer is rescaled rather than store more; kernels work in float32


class Edited(NamedTuple):
    links: Links
    lost: Pairs  # the deleted entries, from both ends, in stored units
    gained: Pairs  # the added ones likewise
    absent: np.ndarray  # the records of `removed` that matched no link


def with_changes(
    links: Links,
    n_nodes: int,
    added: Pairs,
    removed: Pairs | None,
    n_layers: int,
    weighted: bool = True,
) -> Edited:
    """Delete the links of `removed` (in every layer, if it names none), then add `added`.

    `added` has explicit weights, in the user's unit, and explicit layers.
    """
    links = _widened(links, n_nodes, n_layers, added)
    gained = _both_ways(added._replace(weights=added.weights / links.scales[added.layers]))
    removed = added.take(slice(0)) if removed is None else removed
    touched = np.unique(np.concatenate([gained.first, removed.first, removed.second])).astype(
        np.int64
    )
    entries, owners = entries_of(links.indptr, touched)
    weights = links.weights[entries] if len(links.weights) else np.ones(len(entries))
    layers = links.layers[entries] if len(links.layers) else np.zeros(len(entries), np.uint32)
    present = Pairs(touched[owners].astype(np.uint32), links.indices[entries], weights, layers)

    doomed, found = np.zeros(len(entries), np.bool_), np.zeros(len(removed.first), np.bool_)
    for ends in (removed, removed.swapped()):
        _mark(present, ends, doomed, found)
    gained = gained.take(np.lexsort((gained.weights, gained.layers, gained.second, gained.first)))
    rows = Pairs(*_merge(present.take(~doomed), gained, weighted))

    degrees = np.diff(links.indptr)
    degrees[touched] = np.bincount(np.searchsorted(touched, rows.first), minlength=len(touched))
    indptr = np.zeros(n_nodes + 1, np.int64)
    np.cumsum(degrees, out=indptr[1:])

    def spliced(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        column = np.empty(indptr[-1], old.dtype)
        over_rows(
            lambda start, stop: _copy_others(
                links.indptr, old, indptr, column, touched, start, stop
            ),
            indptr,
        )
        column[entries_of(indptr, touched)[0]] = new
        return column

    plain = not len(links.weights) and bool((rows.weights == 1).all())
    edited = Links(
        indptr,
        spliced(links.indices, rows.second),
        NO_WEIGHTS if plain else spliced(links.entry_weights(), rows.weights),
        NO_LAYERS if n_layers == 1 else spliced(links.entry_layers(), rows.layers),
        links.scales,
    )
    return Edited(edited, present.take(doomed), gained, np.flatnonzero(~found))


def without_nodes(links: Links, keep: np.ndarray) -> Links:
    """Drop the nodes outside the mask `keep`, which must have no links left, and close the gaps."""
    position = (np.cumsum(keep) - 1).astype(np.uint32)
    indptr = links.indptr[np.append(keep, True)]
    return Links(indptr, position[links.indices], links.weights, links.layers, links.scales)


def _widened(links: Links, n_nodes: int, n_layers: int, added: Pairs) -> Links:
    """The same links, with empty rows and layers added, in units that suit `added` too."""
    scales, weights = np.append(links.scales, np.ones(n_layers - links.n_layers)), links.weights
    largest = np.zeros(n_layers)
    np.maximum.at(largest, added.layers, added.weights)
    with np.errstate(over="ignore"):
        ratios = largest / scales
    unlike = (largest > 0) & ((ratios > LARGEST_STORED) | (ratios < 1 / LARGEST_STORED))
    if unlike.any() or n_layers > links.n_layers:
        empty = np.append(links.volumes, np.zeros(n_layers - links.n_layers)) == 0
        changed = np.where((largest > 0) & empty | (ratios > LARGEST_STORED), largest, scales)
        if (changed != scales)[~empty].any():
            weights = np.maximum(
                links.entry_weights() * (scales / changed)[links.entry_layers()], 1e-300
            )
        scales = changed
    indptr = np.append(links.indptr, np.full(n_nodes - links.n_nodes, links.indptr[-1]))
    return Links(indptr, links.indices, weights, links.layers, scales)


def _both_ways(pairs: Pairs) -> Pairs:
    """Entries as `Links` stores them: a link from each end, and a loop once at twice its weight."""
    loops = pairs.first == pairs.second
    halves = pairs._replace(weights=pairs.weights * (1 + loops)), pairs.swapped().take(~loops)
    return Pairs(*map(np.concatenate, zip(*halves, strict=True)))


@kernel
def _mark(present: Pairs, removed: Pairs, doomed: np.ndarray, found: np.ndarray) -> None:
    keys = present.first.astype(np.int64) << 32 | present.second
    for record in range(len(found)):
        key = np.int64(removed.first[record]) << 32 | removed.second[record]
        entry = np.searchsorted(keys, key)
        while entry < len(keys) and keys[entry] == key:
            if not len(removed.layers) or removed.layers[record] == present.layers[entry]:
                doomed[entry] = found[record] = True
            entry += 1


@kernel
def _merge(
    one: Pairs, other: Pairs, add_up: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Merge two sorted lists of entries; those of one pair and layer become one."""
    room = len(one.first) + len(other.first)
    rows, columns, layers = (
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
    )
    weights = np.empty(room)
    size = left = right = 0
    for _ in range(room):
        from_one = right == len(other.first) or (
            left < len(one.first)
            and (one.first[left], one.second[left], one.layers[left])
            <= (other.first[right], other.second[right], other.layers[right])
        )
        source, at = (one, left) if from_one else (other, right)
        left, right = left + from_one, right + (not from_one)
        key = source.first[at], source.second[at], source.layers[at]
        if size and key == (rows[size - 1], columns[size - 1], layers[size - 1]):
            weights[size - 1] += source.weights[at] * add_up
        else:
            rows[size], columns[size], layers[size] = key
            weights[size] = source.weights[at]
            size += 1
    return rows[:size], columns[:size], weights[:size], layers[:size]


@tight_kernel
def _copy_others(
    old_indptr: np.ndarray,
    old: np.ndarray,
    indptr: np.ndarray,
    new: np.ndarray,
    touched: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Copy the rows from `start` to `stop` that are not among the sorted `touched`."""
    for index in range(len(touched) + 1):
        first = max(start, touched[index - 1] + 1 if index else 0)
        last = min(stop, touched[index] if index < len(touched) else stop)
        if first < last:
            source = old[old_indptr[first] : old_indptr[last]]
            target = new[indptr[first] : indptr[last]]
            for entry in range(len(source)):
                target[entry] = source[entry]
