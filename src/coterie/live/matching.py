"""Giving communities the ids of those that they descend from, and telling what happened."""

import itertools
from dataclasses import replace
from operator import itemgetter

import numpy as np

from coterie.partition.labels import UNASSIGNED
from coterie.partition.model import Changes, Event, Model, Move


def inherit_ids(
    before: np.ndarray,
    after: np.ndarray,
    old_sizes: np.ndarray,
    next_id: int,
    frozen: np.ndarray | None = None,
) -> tuple[np.ndarray, list[Event], int]:
    """Rename the communities of `after`. Returns the labels, the events and the next unused id.

    `before` is each node's old id, or -1; `old_sizes` counts by id, with the nodes that have left.
    The largest overlaps are matched first, each old id and each new community once. The id of a
    community with `frozen` nodes stays with those.
    """
    sizes = np.bincount(after + 1)[1:]
    old, new, shared = _overlaps(before, after, sizes)
    name = np.full(len(sizes) + 1, UNASSIGNED)  # the last is what -1 picks
    survives = np.zeros(len(old_sizes), np.bool_)
    if frozen is not None:
        name[after[frozen]], survives[before[frozen]] = before[frozen], True
    # Where more than half of both agree there is no contest; that settles nearly all at once.
    clear = (2 * shared > old_sizes[old]) & (2 * shared > sizes[new])
    clear &= ~survives[old] & (name[new] < 0)
    name[new[clear]], survives[old[clear]] = old[clear], True
    contested = np.flatnonzero(~survives[old] | (name[new] < 0))
    contested = contested[np.lexsort((old[contested], -shared[contested]))]
    overlaps = list(
        zip(*(column[contested].tolist() for column in (old, new, shared)), strict=True)
    )
    for was, now, _ in overlaps:
        if not survives[was] and name[now] < 0:
            name[now], survives[was] = was, True
    fresh = np.flatnonzero((name[:-1] < 0) & (sizes > 0))
    fresh = fresh[np.argsort(-sizes[fresh], kind="stable")]
    name[fresh] = next_id + np.arange(len(fresh))

    lost = (old_sizes > 0) & ~survives
    named = [
        (was, int(name[now]), 2 * n > old_sizes[was], 2 * n > sizes[now])
        for was, now, n in overlaps
    ]
    merges = [(now, was) for was, now, most_of_old, _ in named if most_of_old and lost[was]]
    splits = [(was, now) for was, now, _, most_of_new in named if most_of_new and now >= next_id]
    born = np.setdiff1d(name[fresh], [part for _, part in splits])
    ended = np.setdiff1d(np.flatnonzero(lost), [part for _, part in merges])
    events = [
        *(Event("born", community) for community in born.tolist()),
        *_grouped("split", splits),
        *_grouped("merged", merges),
        *(Event("ended", community) for community in ended.tolist()),
    ]
    return name[after], events, next_id + len(fresh)


def moves(ids: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[Move]:
    changed = np.flatnonzero(before != after)
    columns = (column[changed].tolist() for column in (ids, before, after))
    return [Move(*row) for row in zip(*columns, strict=True)]


def carry_ids_over(previous: Model, model: Model) -> Model:
    """A fresh fit, with the ids of `previous` wherever a community survives."""
    ids = model.network.ids.values
    found = previous.network.ids.find_strictly(ids, "the network, beside `previous`")
    known = found >= 0
    before = np.where(known, previous.fit.labels[found], UNASSIGNED)
    old_sizes = np.bincount(previous.fit.labels + 1)[1:]
    labels, events, next_id = inherit_ids(before, model.fit.labels, old_sizes, previous.next_id)
    changes = Changes(
        events,
        moves(ids[known], before[known], labels[known]),
        added=ids[~known].tolist(),
        removed=np.delete(previous.network.ids.values, found[known]).tolist(),
    )
    return replace(model, fit=replace(model.fit, labels=labels), changes=changes, next_id=next_id)


def _grouped(kind: str, pairs: list[tuple[int, int]]) -> list[Event]:
    groups = itertools.groupby(sorted(pairs), itemgetter(0))
    return [Event(kind, key, tuple(other for _, other in group)) for key, group in groups]


def _overlaps(
    before: np.ndarray, after: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Old id, new label and shared members, for each pair with some. Equal labels cost no sort."""
    differ = np.flatnonzero(before != after)
    unchanged = sizes - np.bincount(after[differ] + 1, minlength=len(sizes) + 1)[1:]
    differ = differ[(before[differ] >= 0) & (after[differ] >= 0)]
    keys, counts = np.unique(before[differ] << 32 | after[differ], return_counts=True)
    same = np.flatnonzero(unchanged)
    return (
        np.append(same, keys >> 32),
        np.append(same, keys & (2**32 - 1)),
        np.append(unchanged[same], counts),
    )
