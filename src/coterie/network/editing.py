"""Changing links. Only the rows concerned are worked on; the rest are copied in long runs."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from coterie.network.links import NO_LAYERS, NO_WEIGHTS, Links
from coterie.network.pairs import Pairs
from coterie.numeric.graph import entries_of
from coterie.numeric.jit import kernel, tight_kernel
from coterie.numeric.parallel import over_rows

# Kernels work in float32, so a layer is rescaled rather than let its largest weight stray further.
WIDEST_RATIO = 2.0**20
SMALLEST_STORED = 1e-300  # a link never rounds to none


class Edited(NamedTuple):
    links: Links
    lost: Pairs  # the deleted entries, from both ends, in the old links' stored units
    gained: Pairs  # the added ones, in the new links' units
    absent: np.ndarray  # the records of `removed` that matched no link
    repeats: int  # how many added records fell on a link that was already there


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
    removed = added.take(slice(0)) if removed is None else removed
    touched = np.unique(np.concatenate([*added[:2], *removed[:2]])).astype(np.int64)
    scales = _scales_for(links, n_layers, added)
    links = replace(links, indptr=np.pad(links.indptr, (0, n_nodes - links.n_nodes), "edge"))
    present = _rows(links, touched)
    doomed, found = np.zeros(len(present.first), np.bool_), np.zeros(len(removed.first), np.bool_)
    for ends in (removed, removed.swapped()):
        _mark(present, ends, doomed, found)

    links = _rescaled(links, scales)
    kept = _rows(links, touched).take(~doomed)
    stored = np.maximum(added.weights / scales[added.layers], SMALLEST_STORED)
    gained = _sorted(_both_ways(added._replace(weights=stored)))
    rows = Pairs(*_merge(kept, gained, weighted))
    links = _spliced(links, touched, rows)

    # What is left may be far lighter than what went. The changed rows usually show that it is not.
    in_doubt = _largest(rows.weights, rows.layers, n_layers) < 1 / WIDEST_RATIO
    if len(links.weights) and in_doubt[present.layers[doomed]].any():
        largest = _largest(links.weights, links.layers, n_layers)
        faint = (largest > 0) & (largest < 1 / WIDEST_RATIO)
        if faint.any():
            factors = np.where(faint, largest, 1)
            links = _rescaled(links, scales * factors)
            gained = gained._replace(weights=gained.weights / factors[gained.layers])
    repeats = _count_links(kept) + _count_links(gained) - _count_links(rows)
    return Edited(links, present.take(doomed), gained, np.flatnonzero(~found), repeats)


def without_nodes(links: Links, keep: np.ndarray) -> Links:
    """Drop the nodes outside the mask `keep`, which must have no links left, and close the gaps."""
    position = (np.cumsum(keep) - 1).astype(np.uint32)
    indptr = links.indptr[np.append(keep, True)]
    return Links(indptr, position.take(links.indices), links.weights, links.layers, links.scales)


def _rows(links: Links, nodes: np.ndarray) -> Pairs:
    """The entries of some nodes, with explicit weights and layers."""
    entries, owners = entries_of(links.indptr, nodes)
    weights = links.weights[entries] if len(links.weights) else np.ones(len(entries))
    layers = links.layers[entries] if len(links.layers) else np.zeros(len(entries), np.uint32)
    return Pairs(nodes[owners].astype(np.uint32), links.indices[entries], weights, layers)


def _count_links(entries: Pairs) -> int:
    return int(np.count_nonzero(entries.first <= entries.second))


def _largest(weights: np.ndarray, layers: np.ndarray, n_layers: int) -> np.ndarray:
    if n_layers == 1:
        return np.array([weights.max(initial=0)])
    largest = np.zeros(n_layers)
    np.maximum.at(largest, layers, weights)
    return largest


def _scales_for(links: Links, n_layers: int, added: Pairs) -> np.ndarray:
    """Each layer's unit: the present one, unless the layer is empty or `added` dwarfs it."""
    new_layers = (0, n_layers - links.n_layers)
    scales = np.pad(links.scales, new_layers, constant_values=1)
    largest = _largest(added.weights, added.layers, n_layers)
    is_empty = np.pad(links.volumes, new_layers) == 0
    return np.where((is_empty & (largest > 0)) | (largest / WIDEST_RATIO > scales), largest, scales)


def _rescaled(links: Links, scales: np.ndarray) -> Links:
    """The same links in other units. `scales` may go on to layers that have no links yet."""
    with np.errstate(over="ignore"):
        factors = links.scales / scales[: links.n_layers]
    if (factors == 1).all() or (factors == 1)[links.volumes > 0].all():
        return replace(links, scales=scales)
    weights = np.maximum(links.entry_weights() * factors[links.entry_layers()], SMALLEST_STORED)
    return replace(links, weights=weights, scales=scales)


def _spliced(links: Links, touched: np.ndarray, rows: Pairs) -> Links:
    """The links with `rows` in place of those of the sorted `touched`."""
    degrees = np.diff(links.indptr)
    degrees[touched] = np.bincount(np.searchsorted(touched, rows.first), minlength=len(touched))
    indptr = np.zeros(len(links.indptr), np.int64)
    np.cumsum(degrees, out=indptr[1:])
    places = entries_of(indptr, touched)[0]

    def column(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        whole = np.empty(indptr[-1], old.dtype)
        over_rows(partial(_copy_others, links.indptr, old, indptr, whole, touched), indptr)
        whole[places] = new
        return whole

    plain = not len(links.weights) and bool((rows.weights == 1).all())
    return Links(
        indptr,
        column(links.indices, rows.second),
        NO_WEIGHTS if plain else column(links.entry_weights(), rows.weights),
        NO_LAYERS if links.n_layers == 1 else column(links.entry_layers(), rows.layers),
        links.scales,
    )


def _both_ways(pairs: Pairs) -> Pairs:
    """Entries as `Links` stores them: a link from each end, and a loop once at twice its weight."""
    loops = pairs.first == pairs.second
    halves = pairs._replace(weights=pairs.weights * (1 + loops)), pairs.swapped().take(~loops)
    return Pairs(*map(np.concatenate, zip(*halves, strict=True)))


def _sorted(entries: Pairs) -> Pairs:
    """By ends, layer and weight, so that repeats add up alike in any order of the records."""
    keys = entries.first.astype(np.int64) << 32 | entries.second
    ties = [column for column in (entries.weights, entries.layers) if (column != column[:1]).any()]
    return entries.take(np.lexsort([*ties, keys]) if ties else np.argsort(keys))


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
    rows, columns = np.empty(room, np.uint32), np.empty(room, np.uint32)
    weights, layers = np.empty(room), np.empty(room, np.uint32)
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
