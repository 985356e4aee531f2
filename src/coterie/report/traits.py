"""The attributes, words or features that set each community apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from coterie.network.features import is_sparse
from coterie.partition.model import Model
from coterie.report.explanation import Trait

MOST_TRAITS = 5
LEAST_SHARE, LEAST_LIFT = 0.08, 1.2  # of the members that have a term; over the share of all nodes
LEAST_SHIFT = 0.3  # of a mean, in standard deviations


class Found(NamedTuple):
    """A trait of the community at `place`, and how many standard errors it is from chance."""

    place: int
    strength: float
    trait: Trait


def traits_of(model: Model, ids: np.ndarray) -> list[list[Trait]]:
    """For each of these communities its traits, the most telling first."""
    labels = model.fit.labels
    place_of = np.full(labels.max() + 2, -1)
    place_of[ids] = np.arange(len(ids))
    nodes = np.flatnonzero(place_of[labels] >= 0)
    cells = np.ones(len(nodes), np.float32), (place_of[labels[nodes]], nodes)
    members = csr_array(cells, shape=(len(ids), len(labels)))
    found = [*_of_attributes(model, members), *_of_features(model.network.features, members)]
    # Whole numbers may count both as levels and as amounts. The level says more.
    levels = {(each.place, each.trait.column) for each in found if each.trait.kind == "category"}
    traits: list[list[Trait]] = [[] for _ in ids]
    for place, _, trait in sorted(found, key=lambda each: -each.strength):
        repeats = trait.kind == "number" and (place, trait.column) in levels
        if len(traits[place]) < MOST_TRAITS and not repeats:
            traits[place].append(trait)
    return traits


def _of_features(features: Any, members: csr_array) -> Iterator[Found]:
    if features is None:
        return
    values = features.data if is_sparse(features) else features
    if np.count_nonzero(values) < np.prod(features.shape) / 2 and not (values < 0).any():
        for place, strength, column, *shares in _common(csr_array(features > 0), members):
            yield Found(place, strength, Trait(column, "feature", None, *shares))
    else:
        dense = features.toarray() if is_sparse(features) else features
        for place, strength, column, *means in _shifted(dense, members, dense.any(axis=1)):
            yield Found(place, strength, _amount(column, "dimension", *means))


def _of_attributes(model: Model, members: csr_array) -> Iterator[Found]:
    if model.encoding is None or model.network.columns is None:
        return
    from coterie.network.attribute_blocks import Quantity, Terms
    from coterie.network.attribute_values import as_numbers

    table = {column.name: column for column in model.network.columns}
    for block in model.encoding.blocks:
        name = block.names[0]
        if not any(column in table for column in block.names):
            continue
        if isinstance(block, Terms):
            rows, columns, _ = block.occurrences(table)
            shape = members.shape[1], block.width
            holders = csr_array((np.ones(len(rows), np.bool_), (rows, columns)), shape=shape)
            for place, strength, term, *shares in _common(holders, members):
                yield Found(place, strength, Trait(name, block.kind, block.terms[term], *shares))
        elif isinstance(block, Quantity):
            values = as_numbers(table[name])
            positions = np.interp(values, block.knots, block.positions)[:, None]
            shifts = _shifted(positions, members, ~np.isnan(values))
            overall = np.nanmedian(values) if shifts else np.nan
            for place, strength, _, inside, usual in shifts:
                own = members.indices[members.indptr[place] : members.indptr[place + 1]]
                medians = float(np.nanmedian(values[own])), float(overall)
                side = "high" if inside > usual else "low"
                yield Found(place, strength, Trait(name, block.kind, side, *medians))
        else:
            values = np.clip(block.values(table), block.low, block.high)
            known = ~np.isnan(values).all(axis=1)
            for place, strength, column, *means in _shifted(values, members, known):
                label = block.names[column] if block.kind == "columns" else f"{name}[{column}]"
                yield Found(place, strength, _amount(label, "dimension", *means))


def _amount(column: str | int, kind: str, inside: float, overall: float) -> Trait:
    return Trait(column, kind, "high" if inside > overall else "low", inside, overall)


def _common(holders: csr_array, members: csr_array) -> list[Any]:
    """The columns that members have more often than other nodes do, by the G-test."""
    known = (np.diff(holders.indptr) > 0).astype(np.float32)
    counts = (members @ holders.astype(np.float32)).tocoo()
    places, columns, inside = counts.row, counts.col, counts.data.astype(np.float64)
    sizes, total = (members @ known).astype(np.float64)[places], np.count_nonzero(known)
    everywhere = np.bincount(holders.indices, minlength=holders.shape[1])[columns]

    def fit(hits: np.ndarray, tries: Any) -> np.ndarray:
        return xlogy(hits, hits) + xlogy(tries - hits, tries - hits) - xlogy(tries, tries)

    gain = fit(inside, sizes) + fit(everywhere - inside, total - sizes) - fit(everywhere, total)
    share, overall = inside / sizes, everywhere / total
    others = (everywhere - inside) / np.maximum(total - sizes, 1)
    marked = (inside > 1) & (share >= LEAST_SHARE) & (share > LEAST_LIFT * others)
    strength = np.sqrt(2 * np.maximum(gain, 0)) * marked
    return _strongest(holders.shape[1], places, strength, columns, share, overall)


def _shifted(values: np.ndarray, members: csr_array, known: np.ndarray) -> list[Any]:
    """The columns whose mean differs between members and other nodes, by the likelihood ratio."""
    found = []
    for start in range(0, values.shape[1], 32):  # a few at a time, to need little memory
        part = values[:, start : start + 32].astype(np.float64)
        present = ~np.isnan(part) & known[:, None]
        part[~present] = 0
        total, sizes = present.sum(axis=0), members @ present.astype(np.float64)
        with np.errstate(invalid="ignore", divide="ignore"):
            overall = part.sum(axis=0) / total
            part = (part - overall) * present
            shift = members @ part / sizes
            effect = shift**2 / (np.square(part).sum(axis=0) / total)
            explained = np.minimum(effect * sizes / (total - sizes), 0.999)
            marked = (sizes > 1) & (sizes < total)
            marked &= effect > (LEAST_SHIFT * (1 - sizes / total)) ** 2
        places, columns = np.nonzero(marked)
        strength = np.sqrt(-total[columns] * np.log1p(-explained[marked]))
        usual = overall[columns]
        found.append((places, strength, columns + start, usual + shift[marked], usual))
    return _strongest(values.shape[1], *map(np.concatenate, zip(*found, strict=True)))


def _strongest(
    tests: int, places: np.ndarray, strength: np.ndarray, *more: np.ndarray
) -> list[Any]:
    """Rows of the arrays: each community's few that stand out even among so many tests."""
    chosen = np.flatnonzero(strength > np.sqrt(2 * np.log(15 * tests)))
    chosen = chosen[np.lexsort((more[0][chosen], -strength[chosen], places[chosen]))]
    ranks = np.arange(len(chosen)) - np.searchsorted(places[chosen], places[chosen])
    chosen = chosen[ranks < MOST_TRAITS]
    return list(zip(*(array[chosen].tolist() for array in (places, strength, *more)), strict=True))
