"""`assign`: placing new nodes without changing anything."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count, notify
from coterie.leiden.confidence import confidence_of
from coterie.live.arrivals import Arrivals
from coterie.live.placer import Placer
from coterie.live.rows import Rows, rows_of_new
from coterie.network.editing import with_changes
from coterie.network.ids import join_ids
from coterie.network.pairs import Pairs
from coterie.partition.model import Model

NO_EVIDENCE = "it has no links or features that count"
NO_PATH = "its links reach no node that has a community"
NO_ROOM = "the communities it could join are at max_size"


@dataclass(frozen=True, eq=False)
class Placement:
    """Where `assign` put new nodes: those of `nodes` in its order, then the others."""

    nodes: np.ndarray
    labels: np.ndarray  # -1 is unassigned
    confidence: np.ndarray
    reasons: dict[Any, str]  # why, for each unassigned node

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Any:
        return iter(self.nodes.tolist())

    def __getitem__(self, node: Any) -> int:
        return self._community_of[node]

    def __contains__(self, node: Any) -> bool:
        return node in self._community_of

    @cached_property
    def _community_of(self) -> dict[Any, int]:
        return dict(zip(self.nodes.tolist(), self.labels.tolist(), strict=True))


def assign(placer: Placer, arrivals: Arrivals, inference: str = "auto") -> Placement:
    model, network = placer.model, placer.model.network
    n_old, n_new = network.n_nodes, len(arrivals.ids)
    if len(arrivals.layer_names) > len(network.layer_names):
        name = arrivals.layer_names[-1]
        raise InputError(f"the network has no layer {name!r}; `update` can add one")
    pairs = _of_new_nodes(arrivals.pairs, n_old)
    with np.errstate(over="ignore", invalid="ignore"):
        factors = placer.layer_factors / network.links.scales
        weights = pairs.weights * (factors[0] if len(factors) == 1 else factors[pairs.layers])
    rows = rows_of_new(pairs._replace(weights=weights), n_old, n_new)
    evidence = arrivals.new_evidence(model)

    inputs = placer.compress(evidence, n_new) if inference == "auto" else None
    labels, confidence = placer.place_new(rows, inputs)
    if inference != "auto":
        way = placer.inference(inference)
        if n_new:
            grown = with_changes(network.links, n_old + n_new, pairs, None, network.n_layers).links
            graph = grown.graph(model.fit.layer_weights)
            labels, confidence = way.place(graph, evidence, reached=labels >= 0)

    reasons = {}
    if (unassigned := labels < 0).any():
        why = _reasons(model, rows, inputs, labels)[unassigned]
        reasons = dict(zip(arrivals.ids[unassigned].tolist(), why.tolist(), strict=True))
    placed = Placement(arrivals.ids, labels, confidence, reasons)
    return _in_order(placed, arrivals.declared, model) if len(arrivals.declared) else placed


def _of_new_nodes(pairs: Pairs, n_old: int) -> Pairs:
    between_old = np.maximum(pairs.first, pairs.second) < n_old
    if not between_old.any():
        return pairs
    ignored = count(int(between_old.sum()), "link")
    notify(f"Ignored {ignored} between known nodes; `update` adds such links.")
    return pairs.take(~between_old)


def _reasons(model: Model, rows: Rows, inputs: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    """For each row, what it means if it is unassigned."""
    had_options = np.zeros(rows.n_rows, np.bool_)
    if inputs is not None:
        had_options |= inputs.any(axis=1)
    for graph, theirs in ((rows.outward, model.fit.labels), (rows.inward, labels)):
        had_options[graph.rows()[theirs[graph.indices] >= 0]] = True
    had_options &= bool(model.options["max_size"])
    kinds = np.where(had_options, 2, rows.degrees() > 0)
    return np.array([NO_EVIDENCE, NO_PATH, NO_ROOM], object)[kinds]


def _in_order(placed: Placement, declared: np.ndarray, model: Model) -> Placement:
    """Put the declared nodes first. Those that the model has keep their community."""
    ids, labels, confidence = placed.nodes, placed.labels, placed.confidence
    order, reasons = declared - model.network.n_nodes, placed.reasons
    unlisted = np.ones(len(ids), np.bool_)
    unlisted[order[order >= 0]] = False
    if len(known := declared[order < 0]):
        order[order < 0] = len(ids) + np.arange(len(known))
        known_ids, known_labels = model.network.ids.values[known], model.fit.labels[known]
        ids, labels = join_ids(ids, known_ids), np.append(labels, known_labels)
        confidence = np.append(confidence, confidence_of(model)[known])
        left_out = known_ids[known_labels < 0].tolist()
        reasons = reasons | dict.fromkeys(left_out, "it is unassigned in the model")
    order = np.append(order, np.flatnonzero(unlisted))
    return Placement(ids[order], labels[order], confidence[order], reasons)
