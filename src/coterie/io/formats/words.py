"""Lines of numbers between spaces, as in Pajek, METIS and Matrix Market, read all at once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.io.tables.values import number_fault, number_readings


@dataclass(frozen=True)
class Words:
    origin: str
    text: pl.Series
    line: np.ndarray  # the number of each word's line in the file
    place: np.ndarray  # its position in that line, from 0

    @classmethod
    def of(cls, lines: pl.Series, first_line: int, origin: str) -> "Words":
        """The words of consecutive lines. A comment, from % on, has none."""
        split = lines.str.replace("%.*", "").str.replace_all("\t", " ", literal=True).str.split(" ")
        line = np.repeat(np.arange(len(lines)), split.list.len().to_numpy())
        text = split.explode()
        filled = text != ""
        line = line[filled.to_numpy()]
        counts = np.bincount(line, minlength=len(lines))
        place = np.arange(len(line)) - (np.cumsum(counts) - counts)[line]
        return cls(origin, text.filter(filled), line + first_line, place)

    def __len__(self) -> int:
        return len(self.line)

    def where(self, chosen: np.ndarray) -> "Words":
        return Words(self.origin, self.text.filter(chosen), self.line[chosen], self.place[chosen])

    def line_lengths(self) -> np.ndarray:
        """The number of words on each line that has any."""
        return np.diff(np.flatnonzero(self.place == 0), append=len(self))

    def fault(self, word: int, cause: str) -> InputError:
        return InputError(f"{self.origin}, line {self.line[word]}: {cause}")

    def numbers(self) -> np.ndarray:
        readings = number_readings(self.text)
        if len(readings) != 1:
            word, cause = number_fault(self.text, readings)
            raise self.fault(word, f"it has {self.text[word]!r:.40}, {cause}")
        return readings[0].to_numpy()

    def nodes(self, n_nodes: int) -> np.ndarray:
        """The words as positions of nodes, which the file counts from 1."""
        numbers = self.text.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
        bad = np.flatnonzero((numbers < 1) | (numbers > n_nodes))
        if len(bad):
            word = int(bad[0])
            raise self.fault(word, f"{self.text[word]!r:.40} is not a number from 1 to {n_nodes:,}")
        return numbers - 1


def lines_of(text: str) -> pl.Series:
    return pl.Series([text]).str.split("\n").explode()


def whole_numbers(line: str, counts: tuple[int, ...], where: str, expected: str) -> list[int]:
    """The line that declares a file's sizes."""
    words = line.partition("%")[0].split()
    if len(words) not in counts or not all(word.isdecimal() and len(word) < 30 for word in words):
        raise InputError(f"{where}: expected {expected}, found {line.strip()!r:.60}")
    return list(map(int, words))


def first_content(lines: pl.Series, origin: str) -> int:
    """The position of the first line that is neither blank nor a comment."""
    found = lines.str.contains(r"^\s*[^%\s]").arg_true()
    if not len(found):
        raise InputError(f"{origin}: it holds nothing but comments")
    return found[0]
