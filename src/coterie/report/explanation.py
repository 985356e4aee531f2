"""What is said of one community."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coterie.report.names import printable


@dataclass(frozen=True)
class Trait:
    """One way in which a community's members differ from the nodes as a whole.

    kind                    `value`             `inside` and `overall`
    category, tags, text    the level or word   the share of nodes that have it
    feature                 None                the same, for a column of a sparse matrix
    number, date            "high" or "low"     the median; a date's is in days since 1970
    dimension               "high" or "low"     the mean, for a column of an embedding
    """

    column: str | int  # a number is a column of the feature matrix, from 0
    kind: str
    value: str | None
    inside: float
    overall: float

    @property
    def label(self) -> str:
        name = f"feature {self.column}" if isinstance(self.column, int) else self.column
        name, value = printable(name, 40), printable(self.value, 40)
        if self.kind == "date":
            return f"{name} {'late' if value == 'high' else 'early'}"
        forms = {"category": f"{name} = {value}", "tags": f"{name}: {value}", "feature": name}
        return (forms | {"text": f'{name}: "{value}"'}).get(self.kind, f"{name} {value}")

    @property
    def comparison(self) -> str:
        average = {"number": "median ", "date": "median ", "dimension": "mean "}.get(self.kind, "")
        return f"{average}{self._spelled(self.inside)}, overall {self._spelled(self.overall)}"

    def _spelled(self, amount: float) -> str:
        if self.kind == "date":
            return str(np.datetime64(int(amount // 1), "D"))
        if self.kind in ("number", "dimension"):
            if 1000 <= abs(amount) < 1e12:
                return f"{amount:,.0f}" if abs(amount) >= 10_000 else f"{amount:.0f}"
            return f"{amount:.3g}"
        return f"{amount:.0%}" if amount >= 0.01 else "under 1%"

    def __str__(self) -> str:
        return f"{self.label} ({self.comparison})"


@dataclass(frozen=True)
class Community:
    id: int
    size: int
    conductance: float  # NaN if it has none of the links, or all of them
    central: list[Any]  # ids of the members with the most weight inside, the greatest first
    central_names: list[str]
    traits: list[Trait]
