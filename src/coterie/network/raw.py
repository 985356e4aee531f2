"""What a reader returns: the input as it was given, before ids are sorted and pairs merged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.errors import InputError

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class NodeList:
    """Declared nodes, in the caller's order."""

    ids: np.ndarray  # distinct; see `as_id_array`
    columns: pl.DataFrame | None = None  # a row for each id, without the id column
    origin: str = "nodes"


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Edge records, which may repeat a pair, reverse it or join a node to itself."""

    ids: np.ndarray  # distinct; see `as_id_array`
    source: np.ndarray  # positions in `ids`
    target: np.ndarray
    weights: np.ndarray | None = None  # None when every record weighs 1
    layers: np.ndarray | None = None  # positions in `layer_names`
    layer_names: tuple[Any, ...] = ()
    ordered: bool = False  # whether `ids` is the input's own node order
    columns: pl.DataFrame | None = None  # node attributes, a row for each id
    origin: str = "edges"  # a file name or a kind of object, for messages
    place: Callable[[int], str] = lambda record: f"row {record + 1}"
    canonical: bool = False  # whether `ids` is known to be of one type and in canonical order
    anonymous: bool = False  # whether `ids` merely numbers the rows of a matrix

    def check_weights(self) -> None:
        if self.weights is None:
            return
        bad = np.flatnonzero(~(np.isfinite(self.weights) & (self.weights >= 0)))
        if len(bad):
            record = int(bad[0])
            source, target = self.ids[[self.source[record], self.target[record]]].tolist()
            raise InputError(
                f"{self.origin}, {self.place(record)}: the weight of {source!r}-{target!r} is "
                f"{self.weights[record]:g}. A weight must be a finite number, 0 or more."
            )
