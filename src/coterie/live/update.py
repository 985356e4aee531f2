"""`update`: change the network, repair the partition around the change, and keep the ids."""

from dataclasses import replace
from typing import Any

import numpy as np

from coterie.feedback import collecting_notices, notify
from coterie.leiden.bounds import assignable, conform
from coterie.leiden.objective import links_objective
from coterie.leiden.search import connected
from coterie.live.arrivals import Arrivals
from coterie.live.counts import ISLAND_SHARE, keep_count
from coterie.live.growth import departing, grow, lengthened, shortened, shrink
from coterie.live.matching import inherit_ids, moves
from coterie.live.placer import Placer
from coterie.live.repair import members_of, move_around, reconnect, reoptimise
from coterie.live.rows import Rows, rows_within
from coterie.network.evidence import as_evidence
from coterie.network.raw import EdgeList, NodeList
from coterie.numeric.projection import product, unit
from coterie.partition.model import Changes, Model
from coterie.partition.options import Bounds

# By whether the result is a plain optimum of modularity. Any other would lose what its method
# knew if the optimiser redid it at every small change.
STRESS_LIMITS = {True: 0.04, False: 0.3}  # the share of a community that changes before a redo
DRIFT_LIMITS = {True: 0.3, False: 0.2}  # the share of the network, before a fresh fit is advised


def update(
    placer: Placer, arrivals: Arrivals, removed: EdgeList, leaving: NodeList | None
) -> Model:
    with collecting_notices() as notices:
        job = _Update(placer, arrivals, removed, leaving)
        job.place_nodes()
        job.repair()
        updated = job.finish()
    return replace(updated, notices=tuple(notices))


class _Update:
    """The state of one update. Its three steps run in order."""

    def __init__(
        self, placer: Placer, arrivals: Arrivals, removed: EdgeList, leaving: NodeList | None
    ) -> None:
        model = placer.model
        self.placer, self.model, self.arrivals = placer, model, arrivals
        self.gone = departing(model.network, leaving, arrivals)
        self.network, edited = grow(model.network, arrivals, removed, self.gone)
        self.fit = lengthened(model, self.network)
        self.before, self.labels = self.fit.labels, self.fit.labels.copy()
        self.new = np.arange(model.network.n_nodes, self.network.n_nodes)
        self.upkeep: dict[str, Any] = {"drift": 0.0, "stress": [[], []], **model.upkeep}
        self.rng = np.random.default_rng([model.options["seed"], len(self.network.links.indices)])
        self.bounds = Bounds(*(model.options[name] for name in Bounds._fields))
        self.is_optimum = model.method == "leiden" and not (
            model.fit.feature_weight or "chosen" in model.upkeep
        )

        objective = links_objective(self.network.links, self.fit.layer_weights)
        frozen = self.fit.learned.get("frozen", objective.frozen)
        self.objective = replace(objective, frozen=frozen).at_resolution(self.fit.resolution)
        self.degrees = (  # a single layer's mass has them already, which spares a pass
            objective.graph.degrees()
            if self.network.n_layers > 1
            else objective.mass[:, 0] * np.sqrt(objective.volume)
        )

        # Each changed entry, as a share of all weight in the network that has it.
        self.lost, lost, gained = edited.lost, edited.lost, edited.gained
        shares = np.append(
            lost.weights * model.network.links.factors(model.fit.layer_weights)[lost.layers],
            gained.weights * edited.links.factors(self.fit.layer_weights)[gained.layers],
        )
        ends = np.append(lost.first, gained.first).astype(np.int64)
        self.touched, owners = np.unique(ends, return_inverse=True)
        self.change = np.bincount(owners, shares) * objective.volume  # at each touched node
        self.upkeep["drift"] += float(shares.sum())

    def place_nodes(self) -> None:
        """Let new nodes choose, and those old ones that the optimiser will not see to."""
        fit, touched, frozen = self.fit, self.touched, self.objective.frozen
        if self.is_optimum:
            touched = touched[(self.before[touched] < 0) | ~fit.evidence[touched]]
        placed = np.union1d(self.new, touched)
        if fit.feature_weight:
            described = self.arrivals.with_new_evidence(self.model)
            placed = np.union1d(placed, described)
            self.upkeep["drift"] += len(described) / len(self.labels) / 2
        self.placed = placed[~frozen[placed]] if len(frozen) else placed
        if len(self.placed):
            self._choose(self.placed)
        fit.evidence = self.degrees > 0
        if fit.feature_weight:
            fit.evidence |= fit.learned["inputs"].any(axis=1)
        if len(frozen):
            fit.evidence |= frozen
        fit.evidence[self.gone] = False

    def repair(self) -> None:
        labels, bounds, objective = self.labels, self.bounds, self.objective
        evidence, by_features = self.fit.evidence, bool(self.fit.feature_weight)
        homeless = np.flatnonzero(labels < 0)
        labels[homeless] = self.model.next_id + np.arange(len(homeless))
        if self.is_optimum:
            least = bounds.min_size or (1 if bounds.k else None)
            move_around(objective.bounded(least, bounds.max_size), labels, self.touched, self.rng)
        if bounds.k:
            nodes = assignable(objective.graph, evidence, Bounds() if by_features else bounds)
            keep_count(objective, labels, nodes, homeless, bounds, self.rng)
        elif by_features:
            self._reoptimise(labels, homeless)
            self._found_large_groups()
        else:
            # With the new nodes, so that a group of them can found a community.
            self._reoptimise(labels, homeless, self.new, self._worn_members())
            if len(objective.frozen):
                labels = connected(objective, labels.astype(np.uint32))
            else:
                reconnect(objective.graph, labels, self.before, self.lost)
        self.labels = conform(objective, labels, bounds, self.rng, evidence, joined=by_features)

    def finish(self) -> Model:
        model, network, fit = self.model, self.network, self.fit
        before, after = self.before, self.labels
        if len(self.gone):
            keep = np.ones(network.n_nodes, np.bool_)
            keep[self.gone] = False
            network, fit = shrink(network, keep), shortened(fit, keep)
            before, after = before[keep], after[keep]
        old_sizes, frozen = np.bincount(model.fit.labels + 1)[1:], fit.learned.get("frozen")
        fit.labels, events, next_id = inherit_ids(before, after, old_sizes, model.next_id, frozen)
        drift, old = self.upkeep["drift"], slice(network.n_nodes - len(self.new))
        changes = Changes(
            events,
            moves(network.ids.values[old], before[old], fit.labels[old]),
            added=self.arrivals.ids.tolist(),
            removed=model.network.ids.values[self.gone].tolist(),
            drift=drift,
            refit_advised=drift > DRIFT_LIMITS[self.is_optimum],
        )
        if changes.refit_advised and not (model.changes and model.changes.refit_advised):
            notify(
                "So much has changed that a fresh fit is worthwhile. "
                "Give this result to detect as `previous` (--previous) to keep the ids."
            )
        return replace(
            model, network=network, fit=fit, changes=changes, next_id=next_id, upkeep=self.upkeep
        )

    def _choose(self, nodes: np.ndarray) -> None:
        """Place `nodes` by their whole rows in the changed network, and store what was learnt."""
        network, fit = self.network, self.fit
        typical = self.objective.volume / max(len(network.links.indices), 1)
        rows = rows_within(self.objective.graph, nodes, typical)
        evidence = None
        if fit.feature_weight:
            features = None if network.features is None else network.features[nodes]
            table = None if network.columns is None else network.columns[nodes]
            evidence = as_evidence(features, table, self.model.encoding, len(nodes))
        inputs = self.placer.compress(evidence, len(nodes))
        self.labels[nodes], context = self.placer.place_again(rows, inputs, nodes)
        if len(self.model.network.links.indices):  # else the model could not tell what they are
            self.upkeep["worths"] = list(self.placer.worths)
        if inputs is not None:
            fit.learned["inputs"][nodes], fit.learned["context"][nodes] = inputs, context

        # Nothing is trained again: a node without a vector gets the mean of its neighbours'.
        if fit.embedding is not None:
            blank = ~fit.embedding[nodes].any(axis=1)
            fit.embedding[nodes[blank]] = unit(_neighbours_mean(rows, nodes, fit.embedding)[blank])
            if (structure := fit.learned.get("structure")) is not None:
                structure[nodes[blank]] = _neighbours_mean(rows, nodes, structure)[blank]

    def _reoptimise(self, labels: np.ndarray, *parts: np.ndarray) -> None:
        region = np.unique(np.concatenate(parts))
        if len(region := region[self.degrees[region] > 0]):
            reoptimise(self.objective.bounded(None, self.bounds.max_size), labels, region, self.rng)

    def _found_large_groups(self) -> None:
        """Features always pick an old community; links overrule that for a large new group."""
        sizes = np.bincount(self.model.fit.labels[self.model.fit.evidence] + 1)[1:]
        least = max(ISLAND_SHARE * sizes.sum() / max(np.count_nonzero(sizes), 1), 3)
        if len(self.new) >= least:
            by_links, unused = self.labels.copy(), self.labels.max() + 1
            self._reoptimise(by_links, self.new)
            founders = (by_links >= unused) & (np.bincount(by_links)[by_links] >= least)
            self.labels[founders] = by_links[founders]

    def _worn_members(self) -> np.ndarray:
        """The members of the communities that have changed much since they were last optimised."""
        volumes = np.bincount(self.labels, self.degrees, self.model.next_id)
        change = np.bincount(self.labels[self.touched], self.change, len(volumes))
        stress = np.divide(change, volumes, out=np.zeros(len(volumes)), where=volumes > 0)
        ids, earlier = self.upkeep["stress"]
        stress[np.array(ids, np.int64)] += earlier
        worn = np.flatnonzero(stress > STRESS_LIMITS[self.is_optimum])
        stress[worn] = 0
        ids = np.flatnonzero(stress[: self.model.next_id])
        self.upkeep["stress"] = [ids.tolist(), stress[ids].tolist()]
        return members_of(self.labels, worn) if len(worn) else worn


def _neighbours_mean(rows: Rows, nodes: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    total = product(rows.outward, vectors) + product(rows.inward, vectors[nodes])
    return total / np.maximum(rows.degrees(), 1e-30)[:, None]
