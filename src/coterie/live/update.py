"""`update`: change the network, repair the partition around the change, and keep the ids."""

from dataclasses import replace

import numpy as np

from coterie.feedback import collecting_notices, notify
from coterie.leiden.bounds import conform
from coterie.leiden.objective import links_objective
from coterie.live.arrivals import Arrivals
from coterie.live.growth import departing, grow, lengthened, shortened, shrink
from coterie.live.matching import inherit_ids, moves
from coterie.live.placement import Placer, local_rows
from coterie.live.repair import members_of, move_around, reconnect, reoptimise
from coterie.network.evidence import as_evidence
from coterie.network.raw import EdgeList, NodeList
from coterie.numeric.graph import entries_of
from coterie.numeric.projection import product, unit
from coterie.partition.model import Changes, Model
from coterie.partition.options import Bounds

# The second of each pair is for results that are not plain optima of modularity. They would lose
# what their method knew if the optimiser redid them at every small change.
STRESS_LIMITS = 0.04, 0.3  # the share of a community's weight that may change before it is redone
DRIFT_LIMITS = 0.3, 0.2  # the share of the network's, before a fresh fit is advised
SHAKEN = 0.25  # the share of an old node's, before it is placed again


def update(
    placer: Placer, arrivals: Arrivals, removed: EdgeList, leaving: NodeList | None
) -> Model:
    job = _Update(placer, arrivals, removed, leaving)
    job.place_nodes()
    job.repair()
    return job.finish()


class _Update:
    """The state of one update. Its three steps run in order."""

    def __init__(
        self, placer: Placer, arrivals: Arrivals, removed: EdgeList, leaving: NodeList | None
    ) -> None:
        self.placer, self.model, self.arrivals = placer, placer.model, arrivals
        model = self.model
        self.gone = departing(model.network, leaving, arrivals)
        self.network, edited = grow(model.network, arrivals, removed, self.gone)
        self.fit = lengthened(model, self.network)
        self.before, self.labels = self.fit.labels, self.fit.labels.copy()
        self.upkeep = {"drift": 0.0, "stress": [[], []]} | model.upkeep
        self.rng = np.random.default_rng([model.options["seed"], len(self.network.links.indices)])
        self.bounds = Bounds(*(model.options[name] for name in Bounds._fields))
        self.is_optimum = model.method == "leiden" and not model.fit.feature_weight

        objective = links_objective(self.network.links, self.fit.layer_weights)
        frozen = self.fit.learned.get("frozen", objective.frozen)
        self.objective = replace(objective, frozen=frozen).at_resolution(self.fit.resolution)
        self.degrees = objective.graph.degrees()
        self.lost = edited.lost
        ends, _, weights, layers = map(np.concatenate, zip(edited.lost, edited.gained, strict=True))
        if self.network.n_layers > 1:
            weights = (
                weights * edited.links.factors(self.fit.layer_weights)[layers] * objective.volume
            )
        self.touched, owners = np.unique(ends.astype(np.int64), return_inverse=True)
        self.change = np.bincount(owners, weights).astype(np.float64)  # at each touched node
        self.upkeep["drift"] += float(self.change.sum()) / objective.volume

    def place_nodes(self) -> None:
        """Choose afresh for new nodes, and for old ones whose evidence is largely new."""
        fit, arrivals, touched, frozen = (
            self.fit,
            self.arrivals,
            self.touched,
            self.objective.frozen,
        )
        shaken = (self.before[touched] < 0) | ~fit.evidence[touched]
        if not self.is_optimum:
            shaken |= self.change >= SHAKEN * self.degrees[touched]
        groups = [np.arange(self.model.network.n_nodes, self.network.n_nodes), touched[shaken]]
        if fit.feature_weight:
            has_attributes = arrivals.columns is not None and self.model.encoding is not None
            groups += [arrivals.described, *([arrivals.declared] if has_attributes else [])]
            self.upkeep["drift"] += (
                len(np.unique(np.concatenate(groups[2:]))) / len(self.labels) / 2
            )
        placed = np.unique(np.concatenate(groups))
        self.placed = placed = placed[~frozen[placed]] if len(frozen) else placed
        if len(placed):
            self._choose(placed)
        fit.evidence = self.degrees > 0
        if fit.feature_weight:
            fit.evidence |= fit.learned["inputs"].any(axis=1)
        if len(frozen):
            fit.evidence |= frozen
        fit.evidence[self.gone] = False

    def repair(self) -> None:
        labels, bounds, objective, first_free = (
            self.labels,
            self.bounds,
            self.objective,
            self.model.next_id,
        )
        homeless = np.flatnonzero(labels < 0)
        labels[homeless] = first_free + np.arange(len(homeless))
        start = np.where(self.before < 0, labels, self.before)
        if self.is_optimum:
            least = bounds.min_size or (1 if bounds.k else None)
            move_around(objective.bounded(least, bounds.max_size), labels, self.touched, self.rng)
        if not bounds.k:
            # New nodes are included, so that a group of them can found a community.
            region = np.union1d(homeless, self.placed if self.is_optimum else homeless)
            if not self.fit.feature_weight:
                region = np.union1d(region, self._worn_members())
            if len(region := region[self.degrees[region] > 0]):
                reoptimise(objective.bounded(None, bounds.max_size), labels, region, self.rng)
        if not (bounds.k or bounds.min_size or self.fit.feature_weight or len(objective.frozen)):
            reconnect(objective.graph, labels, start, self.lost, np.union1d(self.placed, self.gone))
        self.labels = conform(
            objective,
            labels,
            bounds,
            self.rng,
            self.fit.evidence,
            joined=bool(self.fit.feature_weight),
        )

    def finish(self) -> Model:
        model, network, fit, labels, before = (
            self.model,
            self.network,
            self.fit,
            self.labels,
            self.before,
        )
        if len(self.gone):
            keep = np.ones(network.n_nodes, np.bool_)
            keep[self.gone] = False
            network, fit, labels, before = (
                shrink(network, keep),
                shortened(fit, keep),
                labels[keep],
                before[keep],
            )
        old_sizes = np.bincount(model.fit.labels + 1)[1:]
        fit.labels, events, next_id = inherit_ids(before, labels, old_sizes, model.next_id)
        drift, kept = self.upkeep["drift"], slice(model.network.n_nodes - len(self.gone))
        changes = Changes(
            events,
            moves(network.ids.values[kept], before[kept], fit.labels[kept]),
            added=self.arrivals.ids.tolist(),
            removed=model.network.ids.values[self.gone].tolist(),
            drift=drift,
            refit_advised=drift > DRIFT_LIMITS[not self.is_optimum],
        )
        with collecting_notices() as notices:
            if changes.refit_advised and not (model.changes and model.changes.refit_advised):
                notify(
                    "So much has changed that a fresh fit is worthwhile. "
                    "Give this result to detect as `previous` (--previous) to keep the ids."
                )
        return replace(
            model,
            network=network,
            fit=fit,
            notices=tuple(notices),
            changes=changes,
            next_id=next_id,
            upkeep=self.upkeep,
        )

    def _choose(self, nodes: np.ndarray) -> None:
        """Place `nodes` by their whole rows in the changed network, and store what was learnt."""
        network, fit, graph = self.network, self.fit, self.objective.graph
        entries, rows = entries_of(graph.indptr, nodes)
        columns = graph.indices[entries]
        places = np.minimum(np.searchsorted(nodes, columns), len(nodes) - 1)
        weights = graph.weights[entries] if len(graph.weights) else np.ones(len(entries))
        weights = weights * (len(graph.indices) / self.objective.volume)
        local, neighbours = local_rows(
            rows, np.where(nodes[places] == columns, places, -1), columns, weights, len(nodes)
        )
        inputs = None
        if fit.feature_weight:
            features = None if network.features is None else network.features[nodes]
            table = None if network.columns is None else network.columns[nodes]
            inputs = self.placer.compress(
                as_evidence(features, table, self.model.encoding, len(nodes))
            )
        choice = self.placer.choose(local, neighbours, inputs)
        self.labels[nodes] = choice.labels
        self.upkeep["log_odds"] = self.placer.log_odds
        if inputs is not None:
            fit.learned["inputs"][nodes], fit.learned["context"][nodes] = inputs, choice.context

        # A new node's vectors are the mean of its neighbours'; nothing is trained again.
        is_new = nodes >= self.model.network.n_nodes
        shares = local.weights / np.repeat(local.degrees(), np.diff(local.indptr))
        mean = local._replace(
            indices=np.append(nodes, neighbours)[local.indices].astype(np.uint32),
            weights=shares.astype(np.float32),
        )
        if fit.embedding is not None:
            fit.embedding[nodes[is_new]] = unit(product(mean, fit.embedding))[is_new]
        if "structure" in fit.learned:
            fit.learned["structure"][nodes[is_new]] = product(mean, fit.learned["structure"])[
                is_new
            ]

    def _worn_members(self) -> np.ndarray:
        """The members of the communities that have changed much since they were last optimised."""
        volumes = np.bincount(self.labels, self.degrees, self.model.next_id)
        stress = np.bincount(self.labels[self.touched], self.change, len(volumes)) / np.maximum(
            volumes, 1e-300
        )
        ids, earlier = self.upkeep["stress"]
        stress[np.array(ids, np.int64)] += earlier
        worn = np.flatnonzero(stress > STRESS_LIMITS[not self.is_optimum])
        stress[worn] = 0
        ids = np.flatnonzero(stress[: self.model.next_id])
        self.upkeep["stress"] = [ids.tolist(), stress[ids].tolist()]
        return members_of(self.labels, worn) if len(worn) else worn
