"""`method="gaer"`: embed by one of the two recipes, then cluster."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coterie.gaer import clustering, fast, paper, planted
from coterie.gaer.checkpoint import Checkpoint, State
from coterie.gaer.options import GaerOptions
from coterie.gaer.resources import choose_device, memory_needed
from coterie.leiden.bounds import conform, possible_counts
from coterie.leiden.evidence import weigh_features
from coterie.leiden.likelihood import choose_resolution
from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import Objective, links_objective
from coterie.leiden.population import BUDGET, evolve
from coterie.leiden.search import connected, optimise
from coterie.network.features import placed_rows
from coterie.network.network import Network
from coterie.numeric.graph import Graph
from coterie.numeric.kmeans import kmeans
from coterie.numeric.memory import require_memory
from coterie.numeric.mixture import Mixture
from coterie.numeric.team import Team
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.options import Bounds, Fit

LINKS_PREVAIL = 0.25  # below this feature weight, the links say how many communities there are
NO_STRUCTURE = 0.1  # modularity; the simplest description is then one community, of no use
REFINING_BUDGET = {"fast": 0, "default": BUDGET // 30, "best": BUDGET}


def fit_gaer(network: Network, options: GaerOptions) -> Fit:
    layer_weights = options.given_layer_weights(network)
    objective = links_objective(network.links, layer_weights)
    fit = Fit(
        np.full(network.n_nodes, -1), objective.mass.sum(axis=1) > 0, layer_weights=layer_weights
    )
    placeable = int(fit.evidence.sum()) if network.features is None else network.n_nodes
    possible_counts(Bounds(options.k, options.min_size if options.k else None), placeable)
    needed = memory_needed(network.n_nodes, len(objective.graph.indices), network.features, options)
    device = choose_device(options.device, len(objective.graph.indices), needed)
    require_memory(needed if device.type == "cpu" else 0, "GAER on this network")

    run = _Run(network, objective, fit, options, Team.alone(network.n_nodes, device))
    if placeable:
        run.embed_and_cluster()
    if options.refine:
        run.refine()
    elif not options.k and not fit.feature_weight:
        run.connect()
    fit.labels = conform(
        objective,
        fit.labels,
        options.bounds,
        run.rng,
        fit.evidence,
        options.refine,
        bool(fit.feature_weight),
    )
    return fit


def job_of(graph: Graph, features: Any, options: GaerOptions) -> list[Any]:
    """All that a run's result depends on, to name its checkpoints by."""
    arrays = (
        [features.indptr, features.indices, features.data]
        if hasattr(features, "tocsr")
        else [features]
    )
    settings = [
        getattr(options, field.name) for field in fields(options) if field.name != "checkpoint"
    ]
    return [*graph, *(array for array in arrays if array is not None), repr(settings)]


class _Run:
    """The steps of one run, each of which fills in more of `fit`."""

    def __init__(
        self, network: Network, objective: Objective, fit: Fit, options: GaerOptions, team: Team
    ) -> None:
        self.network, self.objective, self.fit, self.options, self.team = (
            network,
            objective,
            fit,
            options,
            team,
        )
        self.rng = np.random.default_rng(options.seed)
        self.k = options.k

    def embed_and_cluster(self) -> None:
        fit, options, features = self.fit, self.options, self.network.features
        checkpoint = Checkpoint(
            options.checkpoint, self.team, job_of(self.objective.graph, features, options)
        )
        if features is None or options.recipe == "paper":
            self._count_communities()
        embedding, shared = (self._by_paper if options.recipe == "paper" else self._by_fast)(
            checkpoint
        )
        fit.embedding = embedding.cpu().numpy()
        if len(nodes := np.flatnonzero(fit.evidence)):
            rows = embedding if fit.evidence.all() else embedding[self.team.tensor(nodes)]
            fit.labels[nodes] = self._cluster(rows, nodes).cpu().numpy()
        if shared is not None and fit.feature_weight:
            labels = clustering.sharpened(
                self.team.tensor(fit.labels), shared, self.team, bool(options.k)
            )
            fit.labels = labels.cpu().numpy()
            self._remember_features(shared)
        if planted.suits(
            self.objective.graph, int(fit.labels.max()) + 1, options, self.team, self.rng
        ):
            inputs = self.team.tensor(fit.learned["inputs"]) if fit.feature_weight else None
            fit.labels = (
                planted.inferred(
                    self.team.tensor(fit.labels), self.objective.graph, inputs, self.team
                )
                .cpu()
                .numpy()
            )
        fit.details |= {"recipe": options.recipe, "device": str(self.team.device)}
        checkpoint.clear()

    def refine(self) -> None:
        """Maximise modularity from GAER's answer. With k, no community is made or ended."""
        options, fit = self.options, self.fit
        auto = options.resolution == "auto"
        fit.resolution = choose_resolution(self.objective, self.rng) if auto else options.scale
        objective, labels = (
            self.objective.at_resolution(fit.resolution),
            each_unassigned_alone(fit.labels),
        )
        unlinked = ~objective.mass.any(axis=1) & fit.evidence  # only their features can place these
        if options.k:
            move_nodes(objective.bounded(1, None), labels, self.rng)
            fit.labels = labels
            return
        if budget := REFINING_BUDGET[options.effort]:
            refined = evolve(objective, self.rng, labels, budget)
        else:
            refined = optimise(objective, self.rng, labels)
        # An unlinked node follows a linked member of the community that it was in.
        guide = np.zeros(labels.max() + 1, np.int64)
        for members in (unlinked, ~unlinked):
            guide[labels[members]] = refined[members]
        fit.labels = np.where(unlinked, guide[labels], refined)

    def connect(self) -> None:
        """Keep each cluster's largest connected part, and let modularity place the scraps."""
        labels = each_unassigned_alone(self.fit.labels)
        parts = connected(self.objective, labels)
        by_size = np.argsort(np.bincount(parts)[parts], kind="stable")
        largest = np.empty(labels.max() + 1, np.uint32)
        largest[labels[by_size]] = parts[by_size]
        objective = replace(self.objective, frozen=parts == largest[labels])
        self.fit.labels = optimise(objective.at_resolution(self.fit.resolution), self.rng, parts)

    def _count_communities(self) -> None:
        """Without k, take that of the simplest description of the links, less its specks."""
        if self.k or not self.fit.evidence.any():
            return
        self.fit.resolution = choose_resolution(self.objective, self.rng) * self.options.scale
        labels = optimise(self.objective.at_resolution(self.fit.resolution), self.rng)
        if self.objective.quality(labels) < NO_STRUCTURE and self.options.scale == 1:
            self.fit.resolution, labels = 1.0, optimise(self.objective, self.rng)
        sizes = np.bincount(labels[self.fit.evidence])
        self.k = int(np.count_nonzero(sizes >= 0.05 * np.average(sizes, weights=sizes)))

    def _by_paper(self, checkpoint: Checkpoint) -> tuple[Tensor, None]:
        fit, features = self.fit, self.network.features
        embedding, fit.learned, fit.details["epochs"] = paper.embed(
            self.objective.graph, features, self.options, self.team, checkpoint
        )
        if features is not None:
            fit.feature_weight = 0.5
            fit.learned |= weigh_features(self.network, fit.layer_weights, 0.5, self.rng)[1]
            fit.evidence |= fit.learned["inputs"].any(axis=1)
        return embedding, None

    def _by_fast(self, checkpoint: Checkpoint) -> tuple[Tensor, State | None]:
        fit, features, graph, team = (
            self.fit,
            self.network.features,
            self.objective.graph,
            self.team,
        )
        if features is not None:
            embedding, shared, fit.details["epochs"] = fast.embed(
                graph, features, self.k, self.options, team, checkpoint
            )
            fit.feature_weight = float(shared["feature_weight"])
            if not self.k and fit.feature_weight < LINKS_PREVAIL:
                self._count_communities()
                embedding, shared, _ = fast.embed(
                    graph, features, self.k, self.options, team, Checkpoint(None, team)
                )
            if fit.feature_weight:
                fit.evidence |= shared["context"].any(dim=1).cpu().numpy()
            if fit.feature_weight or fit.evidence.all() or not fit.evidence.any():
                return embedding, shared
            checkpoint.clear()
        # Nodes without links would all get one code, and pull the others away from it.
        nodes = np.flatnonzero(fit.evidence)
        linked = self.objective.restricted_to(nodes).graph
        options = self.options
        embedding, _, fit.details["epochs"] = fast.embed(
            linked, None, self.k, options, Team.alone(len(nodes), team.device), checkpoint
        )
        return team.tensor(placed_rows(embedding.cpu().numpy(), nodes, graph.n_nodes)), None

    def _cluster(self, rows: Tensor, nodes: np.ndarray) -> Tensor:
        options = self.options
        if not self.k:
            return clustering.free_clusters(rows, options.scale, self.rng)
        k = min(self.k, len(nodes))
        if options.recipe == "fast" and (self.fit.feature_weight or 0) < LINKS_PREVAIL:
            return clustering.linked_clusters(
                rows, self.objective.restricted_to(nodes), k, options.effort, self.rng
            )
        return kmeans(
            rows,
            k,
            Team.alone(len(rows), rows.device),
            self.rng,
            clustering.RESTARTS[options.effort],
        )

    def _remember_features(self, shared: State) -> None:
        """Keep each node's compressed features and context, which place new nodes in one hop."""
        projection = fast.projection_in(shared)
        trust = Mixture(self.fit.feature_weight or 0).feature_trust
        context = (
            torch.div(shared.pop("context")[:, : len(projection.offset)], trust**0.5).cpu().numpy()
        )
        inputs = projection.apply(self.network.features)
        self.fit.learned = projection._asdict() | {"inputs": inputs, "context": context}
