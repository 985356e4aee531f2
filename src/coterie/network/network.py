"""The `Network`: what every reader produces and every method consumes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.feedback import count
from coterie.network.ids import NodeIds
from coterie.network.links import Links

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An undirected network with one or more layers, and what is known of its nodes.

    `ids`, `links`, `features` and `columns` are in working order, a canonical order of the ids
    that makes results independent of the order of rows. `nodes` is in the caller's order.
    """

    ids: NodeIds
    links: Links
    layer_names: tuple[Any, ...] = ()  # empty for a network without named layers
    order: np.ndarray | None = None  # the working position of each of the caller's nodes
    features: Any = None  # float32, dense or CSR; NaN or an empty row where a node has none
    columns: pl.DataFrame | None = None  # the node table, without its id column
    weighted: bool = True
    origin: str = "network"
    notices: tuple[str, ...] = ()
    canonical: bool = True  # False once an update has put new nodes after the old ones

    def in_caller_order(self, values: np.ndarray) -> np.ndarray:
        return values if self.order is None else values[self.order]

    def in_working_order(self, values: np.ndarray) -> np.ndarray:
        if self.order is None:
            return values
        moved = np.empty_like(values)
        moved[self.order] = values
        return moved

    @cached_property
    def nodes(self) -> np.ndarray:
        """The node ids, in the caller's order where the input has one."""
        return read_only(self.in_caller_order(self.ids.values))

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_layers(self) -> int:
        return self.links.n_layers

    @property
    def n_edges(self) -> int:
        """Distinct linked pairs, summed over the layers. Self-loops are left out."""
        return int(self.links.tally[0].sum())

    @property
    def total_weight(self) -> float:
        """The weight of all links in the user's unit. Self-loops are left out."""
        with np.errstate(over="ignore"):
            return float((self.links.tally[1] * self.links.scales).sum())

    @property
    def n_self_loops(self) -> int:
        return self.links.tally[2]

    def __repr__(self) -> str:
        parts = [count(self.n_nodes, "node"), count(self.n_edges, "edge")]
        if self.layer_names:
            parts.append(count(self.n_layers, "layer"))
        if self.features is not None:
            parts.append(count(self.features.shape[1], "feature"))
        return f"<Network: {', '.join(parts)}>"


def read_only(values: np.ndarray) -> np.ndarray:
    """A view that a caller can hold without being able to change our copy."""
    view = values.view()
    view.flags.writeable = False
    return view
