"""`method="moea-cpi"`: search by one of the two recipes, then meet the bounds."""

import importlib
from dataclasses import replace

import numpy as np

from coterie.leiden.bounds import conform, possible_counts
from coterie.leiden.evidence import Evidence, gather_evidence
from coterie.leiden.objective import links_objective
from coterie.leiden.search import connected, optimise, singletons
from coterie.multiplex.layers import Searched
from coterie.multiplex.options import MultiplexOptions
from coterie.network.network import Network
from coterie.partition.labels import by_falling_size, each_unassigned_alone
from coterie.partition.options import Bounds, Fit

MOST_MEMBERS = 12  # of the front that are kept, evenly spaced along it


def fit_multiplex(network: Network, options: MultiplexOptions) -> Fit:
    rng = np.random.default_rng(options.seed)
    given = options.given_layer_weights(network)
    evidence = gather_evidence(network, given, options.feature_weight, rng)
    links = evidence.links
    fixed = _fixed_weights(evidence, given, options)
    has_evidence = (
        links.graph(fixed).degrees() > 0 if fixed is not None else np.diff(links.indptr) > 0
    )
    possible_counts(Bounds(options.k), int(has_evidence.sum()))
    if not has_evidence.any():
        alone = conform(
            links_objective(links), singletons(network.n_nodes), options.bounds, rng, has_evidence
        )
        return evidence.fit(
            alone, has_evidence, layer_weights=given, details={"recipe": options.recipe}
        )

    recipe = importlib.import_module(
        f"coterie.multiplex.{options.recipe}"
    )  # the paper's loads PyTorch
    found: Searched = recipe.search(links, fixed, options, rng)
    objective = found.objective
    stranded = has_evidence & ~objective.mass.any(axis=1)
    if stranded.any():
        # A layer that counts for nothing still knows most about the nodes that only it has.
        objective = links_objective(
            links, found.weights / found.weights.sum() + 1e-3 / links.n_layers
        )

    def finished(labels: np.ndarray, bounds: Bounds) -> np.ndarray:
        labels = each_unassigned_alone(labels)
        if stranded.any():
            labels = optimise(replace(objective, frozen=~stranded).at_resolution(0.1), rng, labels)
        if options.recipe == "paper" and not bounds.k:
            labels = connected(
                objective, labels
            )  # the prior layer may have joined what no link does
        return by_falling_size(
            conform(objective, labels, bounds, rng, has_evidence, options.recipe == "paper")
        )

    spaced = np.unique(np.linspace(0, len(found.front) - 1, MOST_MEMBERS).astype(int))
    spaced = spaced[np.argsort([found.front[index].max() for index in spaced], kind="stable")]
    own = found.weights[: network.n_layers]
    return evidence.fit(
        finished(found.labels, options.bounds),
        has_evidence,
        resolution=found.resolution,
        layer_weights=own / own.sum() if own.any() else given,
        front=np.array(
            [finished(found.front[i], options.bounds._replace(k=None)) for i in spaced], np.int32
        ),
        front_scores=found.front_scores[spaced],
        details={"recipe": options.recipe, "objectives": list(found.objectives)},
    )


def _fixed_weights(
    evidence: Evidence, given: np.ndarray | None, options: MultiplexOptions
) -> np.ndarray | None:
    """The weights of all layers if they are not to be learned."""
    if given is None and options.learn_weights and options.feature_weight is None:
        return None
    shares = evidence.shares(given)
    return (evidence.links.volumes > 0) / evidence.links.n_layers if shares is None else shares
