"""What GML, GraphML and GEXF share: nodes and edges that each carry named values."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.io.graphs import with_edge_attributes
from coterie.io.limits import MAX_ATTRIBUTES
from coterie.io.options import Options
from coterie.io.tables.values import typed
from coterie.network.raw import EdgeList


class Attributes:
    """Values as text, by name and then by the number of their node or edge."""

    def __init__(self) -> None:
        self.values: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self.defaults: dict[str, str] = {}
        self.textual: set[str] = set()  # declared as text, whatever they look like

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.values, *self.defaults]))

    def column(self, name: str, length: int) -> list[str | None]:
        given, default = self.values.get(name, {}), self.defaults.get(name)
        return [given.get(number, default) for number in range(length)]

    def table(self, n_nodes: int, origin: str) -> pl.DataFrame | None:
        if len(self.names()) > MAX_ATTRIBUTES:
            raise InputError(
                f"{origin}: its nodes have over {MAX_ATTRIBUTES:,} attributes, the limit"
            )
        columns = []
        for name in self.names():
            text = pl.Series(name, self.column(name, n_nodes), pl.String).replace("", None)
            columns.append(text if name in self.textual else typed(text.str.strip_chars(), origin))
        return pl.DataFrame(columns) if columns else None

    def take_names(self, name: str, n_nodes: int) -> np.ndarray | None:
        """Remove and return an attribute that tells all nodes apart, to serve as their ids."""
        names = self.column(name, n_nodes)
        if name not in self.values or not all(names) or len(set(names)) < n_nodes:
            return None
        del self.values[name]
        self.defaults.pop(name, None)
        return np.fromiter(names, object, n_nodes)


class Description:
    """A graph, filled in as its file is parsed."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.positions: dict[str, int] = {}
        self.sources: list[Any] = []
        self.targets: list[Any] = []
        self.of_nodes, self.of_edges = Attributes(), Attributes()

    def add_node(self, node: str | None) -> int:
        number = len(self.positions)
        if node is None:
            raise InputError(f"{self.origin}, node {number + 1}: it has no id")
        if self.positions.setdefault(node, number) != number:
            raise InputError(f"{self.origin}, node {number + 1}: the id {node!r} is declared twice")
        return number

    def add_edge(self, source: str | None, target: str | None) -> int:
        self.sources.append(source)
        self.targets.append(target)
        return len(self.sources) - 1

    def edges(self, options: Options, named_by: tuple[str, ...] = ()) -> EdgeList:
        """`named_by` lists attributes that are better ids than the file's serial numbers."""
        n_nodes = len(self.positions)
        ids = np.fromiter(self.positions, object, n_nodes)
        for name in named_by:
            if (names := self.of_nodes.take_names(name, n_nodes)) is not None:
                ids = names
                break
        if self.of_nodes.column("label", n_nodes) == ids.tolist():
            self.of_nodes.take_names("label", n_nodes)
        edges = EdgeList(
            ids,
            self._ends(self.sources, "source"),
            self._ends(self.targets, "target"),
            origin=self.origin,
        )
        edges = with_edge_attributes(
            edges,
            self.of_edges.names(),
            lambda name: self.of_edges.column(name, len(self.sources)),
            options._replace(format=None),
            weight_names=("weight", "value"),
        )
        return replace(edges, ordered=True, columns=self.of_nodes.table(n_nodes, self.origin))

    def _ends(self, nodes: list[Any], role: str) -> np.ndarray:
        try:
            return np.fromiter(map(self.positions.__getitem__, nodes), np.uint32, len(nodes))
        except KeyError as error:
            node = error.args[0]
            cause = (
                f"it has no {role}"
                if node is None
                else f"its {role} {node!r} is not a declared node"
            )
            raise InputError(f"{self.origin}, edge {nodes.index(node) + 1}: {cause}") from error
