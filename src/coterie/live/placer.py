"""What placing nodes needs from one model, worked out once. A placement then costs its links."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.errors import InputError
from coterie.leiden.likelihood import planted_model
from coterie.leiden.objective import UNBOUNDED, links_objective
from coterie.live.context import Stored, context_of
from coterie.live.rows import Rows, rows_within
from coterie.live.voting import Candidates, Rules, Voters, Worths, vote
from coterie.network.evidence import as_evidence
from coterie.numeric.graph import row_sums
from coterie.numeric.mixture import Mixture
from coterie.numeric.projection import Projection
from coterie.partition.classifier import Classifier, classifier_of
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.model import Model
from coterie.partition.options import check_choice

if TYPE_CHECKING:
    from coterie.gaer.apam import Inference

LEAST_LOG_ODDS = 0.5
# How far links and features may count, in order of preference among equally good ones.
BALANCES = (1, 1), (1, 0.3), (1, 0.1), (1, 0.03), (0.3, 1), (0.1, 1), (0.03, 1)
REHEARSED_NODES = 2000


class Placer:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.mixture = Mixture(model.fit.feature_weight or 0.0)
        self._inferences: dict[str, Inference] = {}

    def compress(self, evidence: Any, n_rows: int) -> np.ndarray | None:
        """Features as the fit stored them, with zeros for none. None if they do not count."""
        if not self.mixture.weight:
            return None
        projection = Projection.stored_in(self.model.fit.learned)
        if evidence is None:
            return np.zeros((n_rows, len(projection.offset)), np.float32)
        inputs = projection.apply(evidence)
        if self.model.encoding is not None:  # an empty row is no attribute, not an average one
            inputs[np.diff(evidence.indptr) == 0] = 0
        return inputs

    def place_new(self, rows: Rows, inputs: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Labels and confidence for nodes that the model does not have."""
        opinions = None
        if inputs is not None and self._classifier is not None:
            weights, reach = self._classifier.weights, self.mixture.reach
            if self._smooths_opinions:
                opinions = context_of(rows, _narrowed(inputs, weights), self._stored, reach)
            else:
                opinions = context_of(rows, inputs, self._stored, reach) @ weights
        return self._vote(rows, _newcomers(rows.n_rows, opinions), self._rules)

    def place_again(
        self, rows: Rows, inputs: np.ndarray | None, nodes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Labels and contexts for the sorted `nodes`, old or new, from all of their links."""
        context = opinions = None
        if inputs is not None:
            learned = self.model.fit.learned
            stored = Stored(learned["inputs"], learned["context"], None)
            context = context_of(rows, inputs, stored, self.mixture.reach)
            opinions = None if self._classifier is None else context @ self._classifier.weights
        voters, old = _newcomers(len(nodes), opinions), nodes[nodes < len(self._known)]
        voters.labels[: len(old)], voters.degrees[: len(old)] = self._known[old], self._degrees[old]
        return self._vote(rows, voters, self._rules)[0], context

    def inference(self, way: str) -> Inference:
        """One of the paper's ways, fine-tuned on first use."""
        from coterie.gaer.apam import WAYS, Inference
        from coterie.gaer.options import GaerOptions

        check_choice("inference", way, ["auto", *WAYS])
        model, network = self.model, self.model.network
        if "structure" not in model.fit.learned:
            raise InputError(f'inference="{way}" needs a result of GAER with recipe="paper"')
        if model.options["max_size"]:
            raise InputError(f'inference="{way}" cannot honour max_size')
        if way not in self._inferences:
            known = as_evidence(network.features, network.columns, model.encoding, network.n_nodes)
            graph = network.links.graph(model.fit.layer_weights)
            options = GaerOptions(**model.options)
            self._inferences[way] = Inference(way, model.fit, options, graph, known)
        return self._inferences[way]

    @cached_property
    def layer_factors(self) -> np.ndarray:
        """From a stored weight in each layer to one in which the typical link weighs 1."""
        links = self.model.network.links
        return links.factors(self.model.fit.layer_weights) * len(links.indices)

    @cached_property
    def worths(self) -> Worths:
        """Updates hand these on, since they take a pass over all links."""
        if "worths" in self.model.upkeep:
            return Worths(*self.model.upkeep["worths"])
        fit, links = self.model.fit, self.model.network.links
        objective = links_objective(links, fit.layer_weights)
        planted = planted_model(objective, each_unassigned_alone(fit.labels))
        link_trust, feature_trust = self.mixture.link_trust, self.mixture.feature_trust
        log_odds = max(planted.log_odds, LEAST_LOG_ODDS)
        whole = Worths(log_odds, float(planted.resolution), link_trust, feature_trust)
        if self._classifier is None:
            return whole

        # A context already holds much of what links say, and some partitions cannot be read off
        # features at all. So take the balance that best puts old nodes where they are.
        nodes = np.flatnonzero(fit.evidence & (fit.labels >= 0))
        nodes = nodes[:: 1 + len(nodes) // REHEARSED_NODES]
        unit = objective.volume / max(len(links.indices), 1)
        rows = rows_within(objective.graph, nodes, unit, together=False)
        voters = _newcomers(len(nodes), fit.learned["context"][nodes] @ self._classifier.weights)

        def hits(worths: Worths) -> int:
            rules = self._rules_with(worths)._replace(max_size=UNBOUNDED)
            labels = self._vote(rows, voters, rules)[0]
            return int(np.count_nonzero(labels == fit.labels[nodes]))

        shared = (
            whole._replace(link_trust=link_trust * one, feature_trust=feature_trust * other)
            for one, other in BALANCES
        )
        return max(shared, key=hits)

    @cached_property
    def _classifier(self) -> Classifier | None:
        return classifier_of(self.model.fit)

    @cached_property
    def _smooths_opinions(self) -> bool:
        """Smoothing and scoring are both linear, so whichever has fewer columns is smoothed."""
        return self._classifier is not None and (
            1 < len(self._classifier.bias) < len(self._classifier.weights)
        )

    @cached_property
    def _stored(self) -> Stored:
        inputs, context = (self.model.fit.learned[name] for name in ("inputs", "context"))
        if self._classifier is not None and self._smooths_opinions:
            weights = self._classifier.weights
            inputs, context = _narrowed(inputs, weights), _narrowed(context, weights)
        return Stored(inputs, context, self._degrees.astype(np.float32))

    @cached_property
    def _degrees(self) -> np.ndarray:
        links = self.model.network.links
        if len(links.layers):
            return row_sums(links.indptr, links.entry_weights() * self.layer_factors[links.layers])
        return row_sums(links.indptr, links.weights) * self.layer_factors[0]

    @cached_property
    def _known(self) -> np.ndarray:
        return (self.model.fit.labels + 1).astype(np.uint32)

    @cached_property
    def _candidates(self) -> Candidates:
        sizes = np.bincount(self._known)
        columns = np.full(len(sizes), -1)
        if self._classifier is not None:
            columns[self._classifier.communities + 1] = np.arange(len(self._classifier.bias))
        volumes = np.bincount(self._known, self._degrees)
        return Candidates(volumes, sizes, np.log(np.maximum(sizes, 1)), columns)

    @cached_property
    def _rules(self) -> Rules:
        return self._rules_with(self.worths)

    def _rules_with(self, worths: Worths) -> Rules:
        options, described, bias = self.model.options, np.empty(0), np.empty(0)
        if self._classifier is not None:
            described, bias = self._classifier.communities + 1, self._classifier.bias
        return Rules(
            described.astype(np.uint32),
            bias.astype(np.float32),
            worths,
            volume=float(self._candidates.volumes.sum()),
            min_size=int(options["min_size"] or bool(options["k"])),
            max_size=int(options["max_size"] or UNBOUNDED),
        )

    def _vote(self, rows: Rows, voters: Voters, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        labels, confidence = vote(rows, voters, self._known, self._candidates, rules)
        return labels.astype(np.int64) - 1, confidence


def _newcomers(count: int, opinions: np.ndarray | None) -> Voters:
    opinions = np.empty((count, 0), np.float32) if opinions is None else opinions
    return Voters(np.zeros(count, np.uint32), np.zeros(count), opinions)


def _narrowed(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """rows · weights. For so few columns, waking BLAS's threads would cost more than the work."""
    return np.einsum("ij,kj->ik", rows, np.ascontiguousarray(weights.T))
