"""Giving each distinct id a number, batch after batch, without a Python object for each record."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from coterie.network.keys import AHEAD
from coterie.network.network import read_only
from coterie.numeric.jit import kernel, prefetch, scramble

if TYPE_CHECKING:
    import polars as pl

NO_CHECKS = np.empty(0, np.uint64)


class KeyTable:
    """Numbers keys in order of first appearance, in a hash table with linear probing.

    A key is 64 bits and an optional check of 32 more. A slot is two words: the key, then the check
    above the number plus 1. A second word of 0 marks a free slot.
    """

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((1024, 2), np.uint64)

    def number(
        self, keys: np.ndarray, checks: np.ndarray = NO_CHECKS
    ) -> tuple[np.ndarray, np.ndarray]:
        """The number of each key, and where in `keys` the new ones first stand."""
        keys, checks = (read_only(np.ascontiguousarray(a).view(np.uint64)) for a in (keys, checks))
        numbers, firsts = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
        before, done = self.size, 0
        while True:
            rest = keys[done:], checks[done:], numbers[done:], firsts[self.size - before :]
            stop, self.size = _number(self._slots, self.size, done, *rest)
            done += stop
            if done == len(keys):
                return numbers, firsts[: self.size - before]
            growth = 4 if len(self._slots) < 2**18 else 2
            grown = np.zeros((growth * len(self._slots), 2), np.uint64)
            _move(self._slots, grown)
            self._slots = grown


def numbered_integers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct int64 values, and the position of each value among them."""
    numbers, firsts = KeyTable().number(values)
    return values[firsts], numbers


class Numbering:
    """Numbers the values of Polars columns, which are Int64 or String.

    Text is told apart by 96 bits of hash. Among a billion ids, the chance that two share them is
    below 1 in 100 billion.
    """

    def __init__(self) -> None:
        self.values: pl.Series | None = None  # distinct, by number
        self._table = KeyTable()

    def number(self, column: pl.Series) -> np.ndarray:
        if self.values is None:
            self.values = column.clear()
        elif self.values.dtype != column.dtype:  # one shard has integers, and another text
            column = column.cast(str)
            if self.values.dtype.is_integer():
                known, self.values, self._table = self.values.cast(str), column.clear(), KeyTable()
                self.number(known)
        if column.dtype.is_integer():
            numbers, firsts = self._table.number(column.to_numpy())
            self.values.append(column.gather(firsts))
        else:
            numbers, firsts = self._table.number(
                column.hash(0).to_numpy(), column.hash(1).to_numpy()
            )
            # Adding "" copies the text, which would otherwise keep the whole batch alive.
            self.values.append(column.gather(firsts) + "")
        return numbers


@kernel
def _number(
    slots: np.ndarray,
    size: int,
    offset: int,
    keys: np.ndarray,
    checks: np.ndarray,
    numbers: np.ndarray,
    firsts: np.ndarray,
) -> tuple[int, int]:
    """Number keys until they end or the table is two thirds full. Return how many, and its size."""
    mask, half, before = np.uint64(len(slots) - 1), np.uint64(32), size
    for record in range(len(keys)):
        if record + AHEAD < len(keys):
            prefetch(slots, (scramble(keys[record + AHEAD]) & mask) * np.uint64(2))
        key, check = keys[record], checks[record] >> half if len(checks) else np.uint64(0)
        slot = scramble(key) & mask
        while slots[slot, 1] and (slots[slot, 0] != key or slots[slot, 1] >> half != check):
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot, 1]:
            if 3 * size > 2 * len(slots):
                return record, size
            firsts[size - before] = offset + record
            size += 1
            slots[slot, 0], slots[slot, 1] = key, check << half | np.uint64(size)
        numbers[record] = np.uint32(slots[slot, 1]) - 1
    return len(keys), size


@kernel
def _move(slots: np.ndarray, grown: np.ndarray) -> None:
    mask = np.uint64(len(grown) - 1)
    for old in range(len(slots)):
        if slots[old, 1]:
            slot = scramble(slots[old, 0]) & mask
            while grown[slot, 1]:
                slot = (slot + np.uint64(1)) & mask
            grown[slot, 0], grown[slot, 1] = slots[old, 0], slots[old, 1]
