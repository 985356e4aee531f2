"""Giving each distinct id a number, batch after batch, without a Python object for each record."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from coterie.numeric.jit import inline, kernel, prefetch, scramble

if TYPE_CHECKING:
    import polars as pl

AHEAD = 16  # keys between asking for a slot's cache line and using it
WORDS = 3  # a slot is the two halves of a key, then its number plus 1; 0 marks a free slot


class KeyTable:
    """Numbers 64-bit keys in order of first appearance, in a hash table with linear probing."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros(WORDS * 1024, np.uint32)

    def number(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each key, and where in `keys` the new ones first stand."""
        keys = np.ascontiguousarray(keys).view(np.uint64)
        keys.flags.writeable = False  # as Polars' arrays are, so that one kernel serves all
        numbers, firsts = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
        before, done = self.size, 0
        while True:
            done, self.size = _number(
                self._slots, self.size, keys, done, numbers, firsts[self.size - before :]
            )
            if done == len(keys):
                return numbers, firsts[: self.size - before]
            grown = np.zeros(2 * len(self._slots), np.uint32)
            _move(self._slots, grown)
            self._slots = grown


def numbered_integers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct int64 values, and the position of each value among them."""
    numbers, firsts = KeyTable().number(values)
    return values[firsts], numbers


class Numbering:
    """Numbers the values of Polars columns, which are Int64 or String."""

    def __init__(self) -> None:
        self.values: pl.Series | None = None  # distinct, by number
        self._table, self._seed = KeyTable(), 0

    def number(self, column: pl.Series) -> np.ndarray:
        if self.values is None or not len(self.values):
            self.values = column.clear()
        elif self.values.dtype != column.dtype:  # one shard has integers, and another text
            column = column.cast(str)
            if self.values.dtype.is_integer():
                self._start_again(self.values.cast(str))
        known = self.values
        is_text = not column.dtype.is_integer()
        keys = column.hash(self._seed) if is_text else column
        numbers, firsts = self._table.number(keys.to_numpy())
        # Adding "" copies the text, which would otherwise keep the whole batch alive.
        new = column.gather(firsts) + "" if is_text else column.gather(firsts)
        self.values = known.clone().append(new).rechunk()
        if is_text and not self.values.gather(numbers).equals(column):  # two ids share a hash
            self._seed += 1
            self._start_again(known)
            return self.number(column)
        return numbers

    def _start_again(self, known: pl.Series) -> None:
        self.values, self._table = None, KeyTable()
        self.number(known)


@inline
def _find(slots: np.ndarray, key: np.uint64) -> np.uint64:
    """Where the key's slot starts, or the free slot that it would take."""
    mask = np.uint64(len(slots) // WORDS - 1)
    slot = scramble(key) & mask
    while True:
        start = slot * np.uint64(WORDS)
        if slots[start + np.uint64(2)] == 0 or _key_at(slots, start) == key:
            return start
        slot = (slot + np.uint64(1)) & mask


@inline
def _key_at(slots: np.ndarray, start: np.uint64) -> np.uint64:
    return np.uint64(slots[start]) | np.uint64(slots[start + np.uint64(1)]) << np.uint64(32)


@kernel
def _number(
    slots: np.ndarray,
    size: int,
    keys: np.ndarray,
    done: int,
    numbers: np.ndarray,
    firsts: np.ndarray,
) -> tuple[int, int]:
    """Number keys from `done` on, until they end or the table is two thirds full."""
    mask, room, before = np.uint64(len(slots) // WORDS - 1), len(slots) // WORDS * 2 // 3, size
    for record in range(done, len(keys)):
        if record + AHEAD < len(keys):
            prefetch(slots, (scramble(keys[record + AHEAD]) & mask) * np.uint64(WORDS))
        key = keys[record]
        start = _find(slots, key)
        if slots[start + np.uint64(2)] == 0:
            if size == room:
                return record, size
            firsts[size - before] = record
            size += 1
            slots[start], slots[start + np.uint64(1)] = key, key >> np.uint64(32)
            slots[start + np.uint64(2)] = size
        numbers[record] = slots[start + np.uint64(2)] - 1
    return len(keys), size


@kernel
def _move(slots: np.ndarray, grown: np.ndarray) -> None:
    for old in range(0, len(slots), WORDS):
        if slots[old + 2]:
            start = _find(grown, _key_at(slots, np.uint64(old)))
            for word in range(WORDS):
                grown[start + np.uint64(word)] = slots[old + word]
