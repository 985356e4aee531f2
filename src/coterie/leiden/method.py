"""`method="leiden"`: modularity optimisation on the links, with features as one more layer."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.leiden.bounds import conform
from coterie.leiden.evidence import gather_evidence
from coterie.leiden.likelihood import choose_resolution
from coterie.leiden.objective import Objective, links_objective
from coterie.leiden.population import evolve
from coterie.leiden.search import optimise
from coterie.network.ids import as_id_array
from coterie.network.network import Network
from coterie.partition.given import given_partition
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.options import Fit, Options, check_choice, check_positive

EFFORTS = ("fast", "default", "best")


@dataclass(kw_only=True, eq=False)
class LeidenOptions(Options):
    resolution: float | str = 1.0  # higher gives smaller communities; or "auto"
    effort: str = "default"  # or "fast", "best"
    initial: Any = None  # a partition to start from, of some nodes or all
    frozen: Collection[Any] | None = None  # nodes that stay grouped as in `initial`

    def check(self, network: Network) -> None:
        super().check(network)
        check_choice("effort", self.effort, EFFORTS)
        if self.resolution != "auto":
            check_positive('resolution, unless "auto",', self.resolution)
        if self.frozen is None:
            return
        if isinstance(self.frozen, str) or not isinstance(self.frozen, Collection):
            raise InputError(f"frozen must be a collection of nodes, not {self.frozen!r}")
        if self.initial is None:
            raise InputError("frozen nodes need `initial`, to say which communities they stay in")
        if any(self.bounds):
            raise InputError("frozen nodes cannot be combined with k, min_size or max_size")


def search(
    objective: Objective, effort: str, rng: np.random.Generator, start: np.ndarray | None = None
) -> np.ndarray:
    if effort == "best":
        return evolve(objective, rng, start)
    return optimise(objective, rng, start, thorough=effort != "fast")


def fit_leiden(network: Network, options: LeidenOptions) -> Fit:
    rng = np.random.default_rng(options.seed)
    layer_weights = options.given_layer_weights(network)
    evidence = gather_evidence(network, layer_weights, options.feature_weight, rng)
    objective = links_objective(evidence.links, evidence.shares(layer_weights))
    has_evidence = objective.mass.sum(axis=1) > 0
    auto = options.resolution == "auto"
    resolution = choose_resolution(objective, rng) if auto else float(options.resolution)
    objective = objective.at_resolution(resolution)

    start = None if options.initial is None else _start(network, options.initial)
    if options.frozen is not None and start is not None:
        objective = replace(objective, frozen=_frozen(network, options.frozen, start))
        has_evidence |= objective.frozen
        evidence.learned["frozen"] = objective.frozen
    start = None if start is None else each_unassigned_alone(start)
    labels = search(objective.bounded(None, options.max_size), options.effort, rng, start)
    labels = conform(objective, labels, options.bounds, rng, has_evidence, polish=True)
    return evidence.fit(labels, has_evidence, resolution=resolution, layer_weights=layer_weights)


def _start(network: Network, initial: Any) -> np.ndarray:
    """Labels in working order; -1 for a node that `initial` does not mention."""
    ids, labels = given_partition(initial)
    if ids is None and len(labels) != network.n_nodes:
        raise InputError(f"initial has {len(labels):,} labels for {network.n_nodes:,} nodes")
    if ids is None:
        return network.in_working_order(labels)
    positions = network.ids.find_strictly(ids, "initial")
    if len(ids) and (positions < 0).all():
        raise InputError("initial: none of its nodes is in the network")
    start = np.full(network.n_nodes, -1)
    start[positions[positions >= 0]] = labels[positions >= 0]
    return start


def _frozen(network: Network, nodes: Collection[Any], start: np.ndarray) -> np.ndarray:
    ids = as_id_array(nodes)
    positions = network.ids.find_strictly(ids, "frozen")
    homeless = ids[(positions < 0) | (start[positions] < 0)].tolist()
    if homeless:
        raise InputError(f"frozen: {homeless[0]!r} is not a node with a community in `initial`")
    frozen = np.zeros(network.n_nodes, np.bool_)
    frozen[positions] = True
    return frozen
