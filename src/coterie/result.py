"""The result of `detect`, and all that can be done with it."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coterie import io
from coterie.errors import InputError
from coterie.leiden.confidence import confidence_of
from coterie.network.ids import as_id_array
from coterie.network.network import Network, read_only
from coterie.partition import scores
from coterie.partition.labels import by_falling_size, members_by_label
from coterie.partition.model import Changes, Model
from coterie.partition.options import check_choice, check_whole

if TYPE_CHECKING:
    from coterie.live.placement import Placement
    from coterie.live.placer import Placer
    from coterie.report.summary import Summary

Path = str | os.PathLike[str]


class Level(NamedTuple):
    """One level of a hierarchy."""

    labels: np.ndarray  # aligned with `Result.nodes`
    parents: dict[int, int]  # each community's one in the level above; empty at the top


class Result:
    """The communities of a network. It never changes: `update` and `split` return new ones."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def network(self) -> Network:
        return self.model.network

    @property
    def method(self) -> str:
        return self.model.method

    @property
    def nodes(self) -> np.ndarray:
        """The node ids, in the caller's order where the input has one."""
        return self.network.nodes

    @cached_property
    def labels(self) -> np.ndarray:
        """The community of each of `nodes`; -1 is unassigned."""
        return self._by_node(self.model.fit.labels)

    @cached_property
    def confidence(self) -> np.ndarray:
        """From 0 to 1 for each of `nodes`."""
        return self._by_node(confidence_of(self.model))

    @cached_property
    def embedding(self) -> np.ndarray | None:
        """GAER's vector for each of `nodes`. None for the other methods."""
        embedding = self.model.fit.embedding
        return None if embedding is None else self._by_node(embedding)

    @cached_property
    def k(self) -> int:
        """The number of communities."""
        return int(np.count_nonzero(np.bincount(self.model.fit.labels + 1)[1:]))

    @cached_property
    def modularity(self) -> float:
        """At resolution 1, on the user's own links, averaged equally over the layers."""
        return scores.modularity(self.network.links, self.model.fit.labels)

    @property
    def resolution(self) -> float:
        return self.model.fit.resolution

    @property
    def feature_weight(self) -> float | None:
        """The features' share of the evidence, from 0 to 1. None without features."""
        return self.model.fit.feature_weight

    @property
    def layer_weights(self) -> dict[Any, float]:
        """Each layer's share of the evidence from links."""
        weights, n_layers = self.model.fit.layer_weights, self.network.n_layers
        return self._by_layer(np.full(n_layers, 1 / n_layers) if weights is None else weights)

    @property
    def layer_modularity(self) -> dict[Any, float]:
        return self._by_layer(scores.layer_modularities(self.network.links, self.model.fit.labels))

    @cached_property
    def front(self) -> list[Result]:
        """MOEA-CPI's Pareto front, from few communities to many, as results to pick from."""
        front = self.model.fit.front
        members = [] if front is None else [by_falling_size(member) for member in front]
        return [self._with_labels(member, int(member.max()) + 1) for member in members]

    @property
    def changes(self) -> Changes | None:
        """What `update`, or `detect(..., previous=)`, changed. None for a first fit."""
        return self.model.changes

    @property
    def communities(self) -> list[set[Any]]:
        """The members of each community in order of id, then each unassigned node alone."""
        shifted = (self.labels + 1).astype(np.uint32)
        offsets, members = members_by_label(shifted, int(shifted.max()) + 1)
        unassigned, *groups = np.split(self.nodes[members], offsets[1:-1])
        assigned = [set(group.tolist()) for group in groups if len(group)]
        return assigned + [{node} for node in unassigned.tolist()]

    def __getitem__(self, node: Any) -> int:
        position = self.network.ids.find(as_id_array([node]))[0]
        if position < 0:
            raise KeyError(node)
        return int(self.model.fit.labels[position])

    def __contains__(self, node: Any) -> bool:
        return bool(self.network.ids.find(as_id_array([node]))[0] >= 0)

    def __iter__(self) -> Any:
        return iter(self.nodes.tolist())

    def __len__(self) -> int:
        return self.network.n_nodes

    def __repr__(self) -> str:
        return (
            f"<Result: {self.k:,} communities of {len(self):,} nodes by {self.method}, "
            f"modularity {self.modularity:.4f}>"
        )

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def to_frame(self, library: str = "polars", depth: int = 1) -> Any:
        """A Polars or pandas table of node, community and confidence.

        A `depth` above 1 adds the columns level_2, level_3 and so on from `hierarchy`.
        """
        check_choice("library", library, ["polars", "pandas"])
        levels = enumerate(self.hierarchy(depth)[1:], 2)
        finer = {f"level_{number}": level.labels for number, level in levels}
        if library == "polars":
            return io.result_frame(self.nodes, self.labels, self.confidence).with_columns(**finer)
        import pandas as pd

        columns = {"node": self.nodes, "community": self.labels, "confidence": self.confidence}
        return pd.DataFrame(columns | finer)

    def summary(self, truth: str | None = None) -> Summary:
        """What was read and found. `truth` names a column of the node table to score against."""
        from coterie.report.summary import summarise

        return summarise(self.model, truth)

    def write(self, path: Path | None, depth: int = 1) -> None:
        """Write in the format of the file's extension; None is CSV on standard output."""
        import polars as pl

        frame = self.to_frame(depth=depth).with_columns(pl.col("confidence").round(4))
        io.write_result(path, frame, self.network)

    def report(self, path: Path) -> None:
        """Write a self-contained HTML page."""
        from coterie.report.page import write_report

        write_report(self.model, path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the communities on Matplotlib axes, and return those."""
        from coterie.report.plot import plot

        return plot(self.model, ax)

    def save(self, path: Path) -> None:
        """Write a model for `coterie.load`. It contains the network."""
        from coterie.io.model import write_model

        write_model(self.model, path)

    def hierarchy(self, depth: int | None = None) -> list[Level]:
        """These communities, then up to `depth` - 1 finer levels, each nested in the last."""
        from coterie.leiden.hierarchy import finer_levels

        if depth is not None:
            check_whole("depth", depth, 1)
        levels = [Level(self.labels, {})]
        for labels in finer_levels(self.model, depth and depth - 1):
            labels = self._by_node(labels)
            ids, first = np.unique(labels, return_index=True)
            parents = dict(zip(ids.tolist(), levels[-1].labels[first].tolist(), strict=True))
            parents.pop(-1, None)
            levels.append(Level(labels, parents))
        return levels

    def split(self, community: int, k: int | None = None) -> Result:
        """Divide one community, into `k` parts if given. Its largest part keeps the id."""
        from coterie.leiden.hierarchy import split_community

        if community not in self.labels or community < 0:
            raise InputError(f"there is no community {community!r}")
        labels = split_community(self.model, community, k)
        return self._with_labels(labels, max(self.model.next_id, int(labels.max()) + 1))

    def assign(
        self,
        edges: Any = (),
        *,
        nodes: Any = None,
        features: Any = None,
        inference: str = "auto",
        **columns: Any,
    ) -> Placement:
        """Place new nodes, and change nothing.

        `edges` links them to known nodes and to each other. `nodes` declares them, with their
        attributes, and gives the order of the rows of `features`. `inference` picks one of the GAER
        paper's ways. `columns` are the table options of `coterie.read`, such as `source`.
        """
        from coterie.io.arrivals import read_arrivals
        from coterie.live.placement import assign

        arrivals = read_arrivals(self.model, edges, nodes, features, columns)
        return assign(self._placer, arrivals, inference)

    def update(
        self,
        add: Any = (),
        remove: Any = (),
        *,
        nodes: Any = None,
        features: Any = None,
        remove_nodes: Any = None,
        **columns: Any,
    ) -> Result:
        """A result for the changed network, repaired around the change. Survivors keep their ids.

        `remove` deletes the whole link of each pair, in the layer named or else in all. Removals
        come first, so a pair that is in both `remove` and `add` gets the added weight.
        """
        from coterie.io.arrivals import read_arrivals, read_removals
        from coterie.live.update import update

        arrivals = read_arrivals(self.model, add, nodes, features, columns)
        removed = read_removals(self.network, remove, columns)
        known = self.network.ids.values
        leaving = None if remove_nodes is None else io.read_nodes(remove_nodes, known)
        return Result(update(self._placer, arrivals, removed, leaving))

    @cached_property
    def _placer(self) -> Placer:
        from coterie.live.placer import Placer

        return Placer(self.model)

    def _by_node(self, values: np.ndarray) -> np.ndarray:
        return read_only(self.network.in_caller_order(values))

    def _by_layer(self, values: np.ndarray) -> dict[Any, float]:
        return dict(zip(self.network.layer_names, values.tolist(), strict=False))

    def _with_labels(self, labels: np.ndarray, next_id: int) -> Result:
        """Another partition of the same network, with a `k` of its own if one was asked for."""
        fit = replace(self.model.fit, labels=labels, confidence=None, front=None, front_scores=None)
        options = self.model.options
        if options["k"]:
            options = options | {"k": len(np.unique(labels[labels >= 0]))}
        # Updates must not optimise the user's choice away.
        upkeep = {"drift": self.model.upkeep.get("drift", 0.0), "chosen": True}
        model = replace(self.model, fit=fit, options=options, changes=None)
        return Result(replace(model, next_id=next_id, upkeep=upkeep))
