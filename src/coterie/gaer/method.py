"""`method="gaer"`: embed by one of the two recipes, then cluster."""

import numpy as np
from torch import Tensor

from coterie.gaer import clustering, fast, paper, planted
from coterie.gaer.checkpoint import Checkpoint, State, checkpoint_for
from coterie.gaer.options import GaerOptions
from coterie.gaer.polishing import made_connected, refined
from coterie.gaer.resources import choose_device, memory_needed
from coterie.gaer.sharing import projection_in
from coterie.leiden.bounds import conform, possible_counts
from coterie.leiden.evidence import weigh_features
from coterie.leiden.likelihood import choose_resolution
from coterie.leiden.objective import Objective, links_objective
from coterie.leiden.search import optimise
from coterie.network.features import placed_rows
from coterie.network.network import Network
from coterie.numeric.kmeans import kmeans
from coterie.numeric.memory import require_memory
from coterie.numeric.mixture import Mixture
from coterie.numeric.team import Team
from coterie.partition.options import Bounds, Fit

LINKS_PREVAIL = 0.25  # below this feature weight, the links say how many communities there are
NO_STRUCTURE = 0.1  # modularity; the simplest description is then one community, of no use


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
    rng, joined = run.rng, bool(fit.feature_weight)
    if options.refine:
        auto = options.resolution == "auto"
        fit.resolution = choose_resolution(objective, rng) if auto else options.scale
    objective = objective.at_resolution(fit.resolution)
    if options.refine:
        fit.labels = refined(objective, fit, bool(options.k), options.effort, rng)
    elif not options.k and not joined:
        fit.labels = made_connected(objective, fit.labels, rng)
    bounds = options.bounds
    fit.labels = conform(objective, fit.labels, bounds, rng, fit.evidence, options.refine, joined)
    return fit


class _Run:
    """The steps of one run, each of which fills in more of `fit`."""

    def __init__(
        self, network: Network, objective: Objective, fit: Fit, options: GaerOptions, team: Team
    ) -> None:
        self.network, self.objective, self.fit = network, objective, fit
        self.options, self.team = options, team
        self.rng = np.random.default_rng(options.seed)
        self.k = options.k

    def embed_and_cluster(self) -> None:
        fit, options, team = self.fit, self.options, self.team
        graph, features = self.objective.graph, self.network.features
        checkpoint = checkpoint_for(graph, features, options, team)
        if features is None or options.recipe == "paper":
            self._count_communities()
        embed = self._by_paper if options.recipe == "paper" else self._by_fast
        embedding, shared = embed(checkpoint)
        fit.embedding = embedding.cpu().numpy()

        labels, inputs = team.tensor(fit.labels), None
        if len(nodes := np.flatnonzero(fit.evidence)):
            rows = embedding if fit.evidence.all() else embedding[team.tensor(nodes)]
            labels[team.tensor(nodes)] = self._cluster(rows, nodes)
        if shared is not None and fit.feature_weight:
            labels = clustering.sharpened(labels, shared, team, keep_count=bool(options.k))
            self._remember_features(shared)
            inputs = fit.learned["inputs"]
        if planted.suits(graph, int(labels.max()) + 1, options, team, self.rng):
            labels = planted.inferred(labels, graph, inputs, team)
        fit.labels = labels.cpu().numpy()
        fit.details |= {"recipe": options.recipe, "device": str(team.device)}
        checkpoint.clear()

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
        fit, options, team = self.fit, self.options, self.team
        graph, features = self.objective.graph, self.network.features
        if features is not None:
            found = fast.embed(graph, features, self.k, options, team, checkpoint)
            fit.feature_weight = float(found.shared["feature_weight"])
            checkpoint = Checkpoint(None, team)  # its files belong to the first embedding
            if not self.k and fit.feature_weight < LINKS_PREVAIL:
                self._count_communities()
                found = fast.embed(graph, features, self.k, options, team, checkpoint)
            fit.details["epochs"] = found.epochs
            if fit.feature_weight:
                fit.evidence |= found.shared["context"].any(dim=1).cpu().numpy()
            if fit.feature_weight or fit.evidence.all() or not fit.evidence.any():
                return found.embedding, found.shared
        # Nodes without links would all get one code, and pull the others away from it.
        nodes = np.flatnonzero(fit.evidence)
        linked, fewer = (
            self.objective.restricted_to(nodes).graph,
            Team.alone(len(nodes), team.device),
        )
        found = fast.embed(linked, None, self.k, options, fewer, checkpoint)
        fit.details["epochs"] = found.epochs
        return team.tensor(placed_rows(found.embedding.cpu().numpy(), nodes, graph.n_nodes)), None

    def _cluster(self, rows: Tensor, nodes: np.ndarray) -> Tensor:
        options = self.options
        if not self.k:
            return clustering.free_clusters(rows, options.scale, self.rng)
        k = min(self.k, len(nodes))
        if options.recipe == "fast" and (self.fit.feature_weight or 0) < LINKS_PREVAIL:
            objective = self.objective.restricted_to(nodes)
            return clustering.linked_clusters(rows, objective, k, options.effort, self.rng)
        team = Team.alone(len(rows), rows.device)
        return kmeans(rows, k, team, self.rng, clustering.RESTARTS[options.effort])

    def _remember_features(self, shared: State) -> None:
        """Keep each node's compressed features and context, which place new nodes in one hop."""
        projection = projection_in(shared)
        trust = Mixture(self.fit.feature_weight or 0).feature_trust
        context = shared.pop("context")[:, : len(projection.offset)] / trust**0.5
        self.fit.learned = projection._asdict() | {
            "inputs": projection.apply(self.network.features),
            "context": context.cpu().numpy(),
        }
