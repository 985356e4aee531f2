"""The three ways in which columns become features.

Each block is centred and has a variance of about 1, and a missing value is all zeros. So blocks
count equally, and a missing value sits at the mean, where it resembles nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie.network.attribute_values import as_numbers, as_terms, as_vectors

Table = Mapping[str, pl.Series]

# Waves over a number's position from 0 to 1. With these amplitudes two positions are alike up to
# about a fifth of the range apart, as under a Gaussian kernel.
WAVES = np.arange(1, 6)
AMPLITUDES = np.exp(-((0.3 * WAVES) ** 2))
KNOTS = 129
MOST_TERMS = 20_000
MOST_CENTRED, WORTH_CENTRING = 24, 0.03  # centring rarer terms fills the matrix to little effect
LEAST_VARIANCE = 0.1  # a rare flag is not blown up to count as much as an even split


class Entries(NamedTuple):
    """Cells of a sparse matrix. Those that repeat add up."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number or a date, as smooth waves over its position among the fitted values."""

    kind: str  # "number" or "date"
    names: list[str]
    knots: np.ndarray
    positions: np.ndarray
    mean: np.ndarray
    scale: float

    @classmethod
    def fit(cls, kind: str, name: str, values: np.ndarray, share: float = 1.0) -> Quantity:
        ordered = np.sort(values[~np.isnan(values)])
        knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, KNOTS).round().astype(int)])
        ranks = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
        positions = ranks / (2 * len(ordered))
        # Ranks tame skew and outliers, but close the gaps between groups: keep half of each.
        low, high = np.quantile(ordered, [0.05, 0.95], method="nearest") / 2
        if high > low:
            positions = (positions + (np.clip(knots / 2, low, high) - low) / (high - low)) / 2
        waves = _waves(np.interp(ordered, knots, positions))
        scale = np.sqrt(share / max(waves.var(axis=0).sum(), LEAST_VARIANCE))
        return cls(kind, [name], knots, positions, waves.mean(axis=0), float(scale))

    @property
    def width(self) -> int:
        return len(self.mean)

    def encode(self, table: Table) -> np.ndarray:
        positions = np.interp(as_numbers(table[self.names[0]]), self.knots, self.positions)
        return (_waves(positions) - self.mean) * self.scale


def _waves(positions: np.ndarray) -> np.ndarray:
    return AMPLITUDES * np.cos(np.pi * positions[:, None] * WAVES)


@dataclass(frozen=True, eq=False)
class Vector:
    """An embedding: a column of lists, or many numeric columns that count as one."""

    kind: str  # "list" or "columns"
    names: list[str]
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, kind: str, names: list[str], values: np.ndarray, one_unit: bool) -> Vector | None:
        """With `one_unit`, the dimensions keep their relative spread. None if none varies."""
        low, high, mean, spread = np.array([_clipped_moments(column) for column in values.T]).T
        if not spread.any():
            return None
        comparable = one_unit and spread.max() < 30 * np.median(spread[spread > 0])
        scale = (spread > 0) / (1.0 if comparable else np.where(spread > 0, spread, 1.0))
        return cls(kind, names, low, high, mean, scale / np.linalg.norm(scale * spread))

    @property
    def width(self) -> int:
        return len(self.mean)

    def values(self, table: Table) -> np.ndarray:
        if self.kind == "list":
            return as_vectors(table[self.names[0]], self.width)
        return stacked(table, self.names)

    def encode(self, table: Table) -> np.ndarray:
        values = np.clip(self.values(table), self.low, self.high)
        values -= self.mean
        values *= self.scale
        return values


def stacked(table: Table, names: list[str]) -> np.ndarray:
    """Numeric columns side by side; NaN for those that the table lacks."""
    present = {place: table[name] for place, name in enumerate(names) if name in table}
    values = np.full((len(next(iter(present.values()))), len(names)), np.nan)
    plain = {place: column for place, column in present.items() if column.dtype.is_float()}
    if plain:  # one call for all of them is what keeps a single row quick
        values[:, list(plain)] = pl.DataFrame(list(plain.values())).to_numpy()
    for place in present.keys() - plain.keys():
        values[:, place] = as_numbers(present[place])
    return values


def _clipped_moments(values: np.ndarray) -> tuple[float, float, float, float]:
    """Bounds that only outliers pass, and the mean and deviation within them."""
    ordered = np.sort(values[np.isfinite(values)]).astype(np.float64)
    if not len(ordered) or ordered[0] == ordered[-1]:
        return 0.0, 0.0, 0.0, 0.0
    tail = -(-len(ordered) // 100) if len(ordered) > 10 else 0
    low, high = ordered[tail], ordered[-1 - tail]
    low, high = (2 * low - high, 2 * high - low) if high > low else (ordered[0], ordered[-1])
    ordered = np.clip(ordered, low, high)
    return low, high, ordered.mean(), ordered.std()


@dataclass(frozen=True, eq=False)
class Terms:
    """Levels, tags or words, as a row of unit length. Tags and words are weighted by TF-IDF."""

    kind: str  # "category", "tags" or "text"
    names: list[str]
    terms: list[str]
    weights: np.ndarray
    centred: np.ndarray  # the terms that are common enough to have their mean taken off
    mean: np.ndarray  # of those
    scale: float

    @classmethod
    def fit(
        cls, kind: str, column: pl.Series, ignored: Collection[str] = (), share: float = 1.0
    ) -> Terms | None:
        """None if no term is shared by some nodes and not by others."""
        bags = as_terms(column, kind)
        filled = sum(map(bool, bags))
        holders = Counter(chain.from_iterable(bags if kind == "category" else map(set, bags)))
        least = 1 if kind == "category" and len(holders) == 2 else 2
        useful = (term for term, n in holders.items() if least <= n < filled)
        terms = sorted(set(useful).difference(ignored), key=lambda term: (-holders[term], term))
        if not (terms := terms[:MOST_TERMS]):
            return None
        weights = np.log1p(filled / np.array([holders[term] for term in terms]))
        raw = cls(kind, [column.name], terms, weights, np.empty(0, np.int64), np.empty(0), 1.0)
        rows, columns, values = raw._unit_rows(raw._counted(bags))
        mean = np.bincount(columns, values, len(terms)) / np.count_nonzero(np.bincount(rows))
        mean = mean.round(9)  # the last digits of a sum depend on the order of the rows
        if 1 - mean @ mean < 1e-6:
            return None
        centred = np.argsort(-mean, kind="stable")[:MOST_CENTRED]
        centred = centred[mean[centred] >= WORTH_CENTRING]
        scale = float(np.sqrt(share / max(1 - float(mean @ mean), LEAST_VARIANCE)))
        return cls(kind, [column.name], terms, weights, centred, mean[centred], scale)

    @property
    def width(self) -> int:
        return len(self.terms)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def occurrences(self, table: Table) -> Entries:
        """How often each row has each known term, ordered by row."""
        return self._counted(as_terms(table[self.names[0]], self.kind))

    def _counted(self, bags: list[list[str]]) -> Entries:
        places = map(self._places.get, chain.from_iterable(bags), repeat(-1))
        columns = np.fromiter(places, np.int64)
        rows = np.repeat(np.arange(len(bags)), np.fromiter(map(len, bags), np.int64))
        known = columns >= 0
        if self.kind == "category":
            return Entries(rows[known], columns[known], np.ones(np.count_nonzero(known)))
        cells, counts = np.unique((rows * self.width + columns)[known], return_counts=True)
        return Entries(cells // self.width, cells % self.width, counts)

    def _unit_rows(self, counts: Entries) -> Entries:
        values = (1 + np.log(counts.values)) * self.weights[counts.columns]
        lengths = np.sqrt(np.bincount(counts.rows, values**2))
        return counts._replace(values=values / lengths[counts.rows])

    def encode(self, table: Table) -> Entries:
        rows, columns, values = self._unit_rows(self.occurrences(table))
        known = np.flatnonzero(np.bincount(rows))
        return Entries(
            np.concatenate([rows, np.repeat(known, len(self.centred))]),
            np.concatenate([columns, np.tile(self.centred, len(known))]).astype(np.int64),
            np.concatenate([values, np.tile(-self.mean, len(known))]) * self.scale,
        )


Block = Quantity | Vector | Terms
