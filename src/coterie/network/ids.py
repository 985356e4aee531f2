"""Node ids: their canonical order, and finding a node by its id."""

from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.errors import InputError

if TYPE_CHECKING:
    import polars as pl

MOST_SLOTS_PER_ID = 8  # in a table that finds integers without a search


def as_id_array(ids: Iterable[Any]) -> np.ndarray:
    """Return the ids as int64 where all of them fit, else as Python objects."""
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype != object:
        if ids.dtype.kind in "iu" and ids.max(initial=0) < 2**63:
            return ids.astype(np.int64)
        return np.fromiter(ids if ids.dtype.kind in "mM" else ids.tolist(), object, len(ids))
    values = list(ids)
    if any(issubclass(kind, np.number | np.str_) for kind in set(map(type, values))):
        values = [v.item() if isinstance(v, np.number | np.str_) else v for v in values]
    if set(map(type, values)) <= {int} and all(-(2**63) <= value < 2**63 for value in values):
        return np.array(values, dtype=np.int64)
    return np.fromiter(values, object, len(values))


def join_ids(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if not len(first) or not len(second):
        return first if len(first) else second
    return np.concatenate([first, second])


def all_text(ids: np.ndarray) -> bool:
    return ids.dtype == object and set(map(type, ids.tolist())) == {str}


def _sort_key(node: Any) -> tuple[Any, ...]:
    if isinstance(node, int | float):
        return (0, node)
    if isinstance(node, str):
        return (1, len(node), node)
    if isinstance(node, tuple):
        return (2, tuple(map(_sort_key, node)))
    if isinstance(node, frozenset):
        return (3, tuple(sorted(map(_sort_key, node))))
    # A default repr holds an address, which changes between runs: keep the given order then.
    text = "" if type(node).__repr__ is object.__repr__ else repr(node)
    return (4, type(node).__name__, text)


def canonical_order(ids: np.ndarray) -> np.ndarray:
    """The permutation that sorts ids. Shorter text comes first, so "9" precedes "10"."""
    if ids.dtype != object:
        return np.argsort(ids, kind="stable")
    if all_text(ids):
        import polars as pl

        return text_order(pl.Series(ids.tolist(), dtype=pl.String)).astype(np.int64)
    keys = [_sort_key(node) for node in ids]
    return np.array(sorted(range(len(ids)), key=keys.__getitem__), dtype=np.int64)


def text_order(ids: "pl.Series") -> np.ndarray:
    """`canonical_order` for a column of text."""
    import polars as pl

    # Most ids are a number after a shared stem, and numbers sort many times faster than text.
    # A 1 in front keeps leading zeros, and puts the shorter first.
    stem = commonprefix([str(ids.min()), str(ids.max())])  # noqa: RUF071  (text, not paths)
    if ids.head(100).str.slice(len(stem)).str.contains("^[0-9]*$").all():
        numbers = ("1" + ids.str.slice(len(stem))).cast(pl.UInt64, strict=False)
        if not numbers.has_nulls():
            return np.argsort(numbers.to_numpy())
    order = ids.arg_sort().to_numpy()
    lengths = ids.str.len_chars().shrink_dtype().to_numpy()  # short integers sort in linear time
    return order[np.argsort(lengths[order], kind="stable")]


def _twins(node: Any) -> list[Any]:
    """The ids that differ from `node` only in type."""
    if isinstance(node, str):
        digits = node.removeprefix("-")
        is_number = digits.isdecimal() and len(digits) < 40 and str(int(node)) == node
        return [int(node)] if is_number else []
    if isinstance(node, float) and node.is_integer():
        return [str(node), str(int(node))]
    return [str(node)] if isinstance(node, int | float) else []


class NodeIds:
    """Distinct ids, in the order in which the work is done."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self._later: dict[Any, int] = {}  # the positions that a shared `_positions` lacks

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.values.tolist(), range(len(self)), strict=True))

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.values, kind="stable")
        return self.values[order], order

    @cached_property
    def _table(self) -> tuple[int, np.ndarray] | None:
        """For integers that lie close together: the position of each from `below` on, or -1."""
        below, above = int(self.values.min()) - 1, int(self.values.max()) + 1
        if above - below > MOST_SLOTS_PER_ID * len(self) or max(-below, above) > 2**62:
            return None
        table = np.full(above - below + 1, -1)
        table[self.values - below] = np.arange(len(self))
        return below, table

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The position of each id, or -1 for one that is not here."""
        if not len(self) or not len(ids):
            return np.full(len(ids), -1, dtype=np.int64)
        if self.values.dtype != object and ids.dtype != object:
            if self._table is not None:
                below, table = self._table  # whatever is out of range lands on a -1 at an end
                return table.take(ids - below, mode="clip")
            ranked, order = self._sorted
            places = np.minimum(np.searchsorted(ranked, ids), len(ranked) - 1)
            return np.where(ranked[places] == ids, order[places], -1)
        nodes = ids.tolist()
        fallbacks = map(self._later.get, nodes, repeat(-1)) if self._later else repeat(-1)
        return np.fromiter(map(self._positions.get, nodes, fallbacks), np.int64, len(nodes))

    def find_strictly(self, ids: np.ndarray, origin: str) -> np.ndarray:
        """Like `find`, but refuse a new id that differs from a known one only in type."""
        positions = self.find(ids)
        if self.values.dtype == object or ids.dtype == object:
            self.refuse_twins(ids[positions < 0], origin)
        return positions

    def refuse_twins(self, ids: np.ndarray, origin: str) -> None:
        pairs = [(node, twin) for node in ids.tolist() for twin in _twins(node)]
        known = np.flatnonzero(self.find(as_id_array(twin for _, twin in pairs)) >= 0)
        if len(known):
            node, twin = pairs[known[0]]
            raise InputError(
                f"{origin}: the id {node!r} differs from the node {twin!r} only in type. "
                "Give all ids one type; those read from a file are text."
            )

    def extended(self, new: np.ndarray) -> "NodeIds":
        """These ids followed by `new`, without building the look-up table again."""
        if not len(new):
            return self
        longer = NodeIds(join_ids(self.values, new))
        if "_positions" in self.__dict__ and 8 * (len(self._later) + len(new)) < len(self):
            added = zip(new.tolist(), range(len(self), len(longer)), strict=True)
            longer._positions, longer._later = self._positions, self._later | dict(added)
        return longer
