"""Placing new nodes without changing anything. The cost follows the new links alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count, notify
from coterie.leiden.confidence import confidence_of
from coterie.leiden.likelihood import planted_model
from coterie.leiden.objective import links_objective
from coterie.live.arrivals import Arrivals
from coterie.live.voting import Ballot, vote
from coterie.network.editing import with_changes
from coterie.network.evidence import as_evidence
from coterie.network.ids import join_ids
from coterie.network.pairs import Pairs
from coterie.numeric.graph import Graph, row_sums
from coterie.numeric.mixture import Mixture
from coterie.numeric.projection import Projection, product
from coterie.partition.classifier import Classifier, classifier_of
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.model import Model
from coterie.partition.options import check_choice

if TYPE_CHECKING:
    from coterie.gaer.apam import Inference

NO_EVIDENCE = "it has no links, and no features that count"
NO_PATH = "its links reach no node that has a community"
NO_ROOM = "the communities it could join are at max_size"
LINKS_BESIDE_FEATURES = 0.1  # a node's context already holds most of what its links say
CONTEXT_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Placement:
    """Where `assign` put new nodes: those of `nodes` in its order, then the others."""

    nodes: np.ndarray
    labels: np.ndarray  # -1 is unassigned
    confidence: np.ndarray
    reasons: dict[Any, str]  # why, for each unassigned node

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, node: Any) -> int:
        return self._community_of[node]

    def __contains__(self, node: Any) -> bool:
        return node in self._community_of

    @cached_property
    def _community_of(self) -> dict[Any, int]:
        return dict(zip(self.nodes.tolist(), self.labels.tolist(), strict=True))


class Choice(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    context: np.ndarray | None


class Placer:
    """What placing needs from one model, worked out once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.mixture = Mixture(model.fit.feature_weight or 0.0)
        self._inferences: dict[str, Inference] = {}

    @cached_property
    def log_odds(self) -> float:
        """What one link says of its ends. Updates hand it on, since it takes a pass over all links."""
        if "log_odds" in self.model.upkeep:
            return self.model.upkeep["log_odds"]
        fit, links = self.model.fit, self.model.network.links
        planted = planted_model(
            links_objective(links, fit.layer_weights), each_unassigned_alone(fit.labels)
        )
        return max(planted.log_odds, 0.5)

    @cached_property
    def layer_factors(self) -> np.ndarray:
        """From a stored weight in each layer to one in which the typical link weighs 1."""
        links = self.model.network.links
        return links.factors(self.model.fit.layer_weights) * len(links.indices)

    @cached_property
    def _classifier(self) -> Classifier | None:
        return classifier_of(self.model.fit)

    @cached_property
    def _ballot(self) -> Ballot:
        fit, links, classifier = self.model.fit, self.model.network.links, self._classifier
        weights = (
            links.entry_weights() * self.layer_factors[links.layers]
            if len(links.layers)
            else links.weights
        )
        volumes = np.bincount(fit.labels + 1, row_sums(links.indptr, weights))
        room = (self.model.options["max_size"] or 2**62) - np.bincount(fit.labels + 1)
        communities = np.empty(0, np.int64) if classifier is None else classifier.communities + 1
        classes = np.full(len(room), -1)
        classes[communities] = np.arange(len(communities))
        trust = self.mixture.link_trust * (
            1 - (1 - LINKS_BESIDE_FEATURES) * self.mixture.feature_trust
        )
        return Ballot(
            volumes / (volumes.sum() or 1), room, classes, communities, self.log_odds * trust
        )

    def compress(self, evidence: Any) -> np.ndarray | None:
        return (
            Projection.stored_in(self.model.fit.learned).apply(evidence)
            if self.mixture.weight
            else None
        )

    def place(self, arrivals: Arrivals, inference: str = "auto") -> Placement:
        network, fit = self.model.network, self.model.fit
        n_old, n_new = network.n_nodes, len(arrivals.ids)
        if len(arrivals.layer_names) > len(network.layer_names):
            raise InputError(
                f"the network has no layer {arrivals.layer_names[-1]!r}; `update` can add one"
            )
        pairs = arrivals.pairs
        between_old = np.maximum(pairs.first, pairs.second) < n_old
        if between_old.any():
            notify(
                f"Ignored {count(between_old.sum(), 'link')} between known nodes; `update` adds such links."
            )
            pairs = pairs.take(~between_old)
        evidence = arrivals.new_evidence(self.model)
        graph, neighbours = self._rows_of(pairs, n_new)
        inputs = self.compress(evidence)
        labels, confidence, _ = self.choose(graph, neighbours, inputs)
        if inference != "auto":
            inferred = self._inference(inference)
            if n_new:
                grown = with_changes(
                    network.links, n_old + n_new, pairs, None, network.n_layers, network.weighted
                )
                chosen = inferred.place(grown.links.graph(fit.layer_weights), evidence)
                labels, confidence = np.where(labels >= 0, chosen[0], -1), chosen[1] * (labels >= 0)

        reasons = {}
        if (labels < 0).any():
            reasons = self._reasons(arrivals.ids, labels, graph, neighbours, inputs)
        if not len(arrivals.declared):
            return Placement(arrivals.ids, labels, confidence, reasons)
        ids, rows = arrivals.ids, arrivals.declared - n_old
        unlisted = np.ones(n_new, np.bool_)
        unlisted[rows[rows >= 0]] = False
        if len(known := arrivals.declared[rows < 0]):  # these keep the community that they have
            rows[rows < 0] = n_new + np.arange(len(known))
            ids, labels = (
                join_ids(ids, network.ids.values[known]),
                np.append(labels, fit.labels[known]),
            )
            confidence = np.append(confidence, confidence_of(self.model)[known])
        rows = np.append(rows, np.flatnonzero(unlisted))
        return Placement(ids[rows], labels[rows], confidence[rows], reasons)

    def choose(self, graph: Graph, neighbours: np.ndarray, inputs: np.ndarray | None) -> Choice:
        """Communities for the m rows of `graph`, in which column m + i is the old node neighbours[i]."""
        fit, n_rows = self.model.fit, graph.n_nodes
        context = None if inputs is None else self._context(graph, neighbours, inputs)
        logits = np.empty((n_rows, 0), np.float32)
        if context is not None and self._classifier is not None:
            logits = self._classifier.logits(context) * context.any(axis=1)[:, None]
            logits *= self.mixture.feature_trust
        labels = np.concatenate([np.zeros(n_rows, np.int64), fit.labels[neighbours] + 1]).astype(
            np.uint32
        )
        confidence = vote(
            graph, labels, logits, self._ballot._replace(room=self._ballot.room.copy())
        )
        return Choice(labels[:n_rows].astype(np.int64) - 1, confidence, context)

    def _rows_of(self, pairs: Pairs, n_new: int) -> tuple[Graph, np.ndarray]:
        network = self.model.network
        n_old = network.n_nodes
        rows, columns = (
            np.concatenate([pairs.first, pairs.second]),
            np.concatenate([pairs.second, pairs.first]),
        )
        mine = np.flatnonzero(rows >= n_old)
        layers = np.tile(pairs.layers, 2)[mine]
        weights = (
            np.tile(pairs.weights, 2)[mine]
            / network.links.scales[layers]
            * self.layer_factors[layers]
        )
        return local_rows(
            rows[mine] - n_old,
            columns[mine].astype(np.int64) - n_old,
            columns[mine],
            weights,
            n_new,
        )

    def _context(self, graph: Graph, neighbours: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """One step of smoothing, which sees as far as the old neighbours' contexts already do."""
        reach, n_rows = self.mixture.reach, graph.n_nodes
        among_new = graph.indices < n_rows
        old_columns = np.append(np.zeros(n_rows, np.int64), neighbours)[graph.indices].astype(
            np.uint32
        )
        from_old = product(
            Graph(graph.indptr, old_columns, graph.weights * ~among_new),
            self.model.fit.learned["context"],
        )
        # The walk has a loop of weight 1, which is solved for here.
        degrees = graph.degrees().astype(np.float32)[:, None]
        step = reach / (degrees + 1 - reach)
        context = base = (1 - step * degrees) * inputs + step * from_old
        if among_new.any():
            inner = Graph(graph.indptr, graph.indices * among_new, graph.weights * among_new)
            for _ in range(CONTEXT_ROUNDS):
                context = base + step * product(inner, context)
        return context

    def _reasons(
        self,
        ids: np.ndarray,
        labels: np.ndarray,
        graph: Graph,
        neighbours: np.ndarray,
        inputs: np.ndarray | None,
    ) -> dict[Any, str]:
        settled = np.append(labels, self.model.fit.labels[neighbours]) >= 0
        had_options = np.bincount(graph.rows(), settled[graph.indices], len(ids)) > 0
        if inputs is not None:
            had_options |= inputs.any(axis=1)
        reasons = np.where(
            had_options, NO_ROOM, np.where(np.diff(graph.indptr), NO_PATH, NO_EVIDENCE)
        )
        return dict(zip(ids[labels < 0].tolist(), reasons[labels < 0].tolist(), strict=True))

    def _inference(self, way: str) -> Inference:
        from coterie.gaer.apam import WAYS, Inference
        from coterie.gaer.options import GaerOptions

        check_choice("inference", way, ["auto", *WAYS])
        model, network = self.model, self.model.network
        if "structure" not in model.fit.learned:
            raise InputError(f'inference="{way}" needs a result of GAER with recipe="paper"')
        if model.options["max_size"]:
            raise InputError(f'inference="{way}" cannot honour max_size')
        if way not in self._inferences:
            features = as_evidence(
                network.features, network.columns, model.encoding, network.n_nodes
            )
            graph = network.links.graph(model.fit.layer_weights)
            self._inferences[way] = Inference(
                way, model.fit, GaerOptions(**model.options), graph, features
            )
        return self._inferences[way]


def local_rows(
    rows: np.ndarray, local: np.ndarray, columns: np.ndarray, weights: np.ndarray, n_rows: int
) -> tuple[Graph, np.ndarray]:
    """The arguments of `Placer.choose`, from entries whose column is the row `local` or else old."""
    order = np.argsort(rows.astype(np.int64) << 32 | columns, kind="stable")
    order = order[(weights[order] > 0) & (local[order] != rows[order])]
    local = local[order]
    indices = np.where(local >= 0, local, n_rows + np.cumsum(local < 0) - 1).astype(np.uint32)
    indptr = np.append(0, np.cumsum(np.bincount(rows[order], minlength=n_rows)))
    weights = np.clip(weights[order], 1e-20, 1e20).astype(np.float32)
    return Graph(indptr, indices, weights), columns[order][local < 0].astype(np.int64)
