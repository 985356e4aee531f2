"""Reading a partition as a planted-partition model: its resolution, and how sure each node is.

In that model links are denser by ω_in inside communities, and by ω_out between them, than the null
model expects. Maximising its likelihood is maximising modularity at the resolution
(ω_in − ω_out) / ln(ω_in / ω_out) (Newman 2016).
"""

from typing import NamedTuple

import numpy as np

from coterie.feedback import task
from coterie.leiden.objective import Objective, Tally, expected_weight, sum_by_label, tally_row
from coterie.leiden.search import optimise
from coterie.numeric.graph import Graph
from coterie.numeric.jit import tight_kernel
from coterie.numeric.parallel import over_rows

STEP = 2**0.5
LOWEST_RESOLUTION = 0.35


class Planted(NamedTuple):
    resolution: float
    log_odds: float  # ln(ω_in / ω_out): what one link says about its two ends
    evidence: float  # nats saved in describing the links, less those spent on the labels


def planted_model(objective: Objective, labels: np.ndarray) -> Planted:
    """Fit the model. `objective` is at resolution 1."""
    edges = len(objective.graph.indices) / 2
    inside, expected = objective.terms(labels)
    if not edges or not 0 < expected < min(inside, 1 - 1e-9):
        return Planted(1.0, 0.0, 0.0 if expected > 0.5 else -np.inf)
    # A link more, spread as chance would, keeps a perfect partition from being infinitely sure.
    inside = (inside * edges + expected) / (edges + 1)
    dense, sparse = inside / expected, (1 - inside) / (1 - expected)
    sizes = np.bincount(labels)
    sizes = sizes[sizes > 0]
    saved = edges * (inside * np.log(dense) + (1 - inside) * np.log(sparse))
    spent = -(sizes * np.log(sizes / len(labels))).sum()
    log_odds = float(np.log(dense / sparse))
    return Planted((dense - sparse) / log_odds, log_odds, float(saved - spent))


def choose_resolution(objective: Objective, rng: np.random.Generator) -> float:
    """Climb to the resolution whose partition describes the network in the fewest bits."""
    tried: dict[int, Planted] = {}
    with task("Choosing the resolution") as advance:

        def improves(rung: int) -> bool:
            if rung in tried or STEP**rung < LOWEST_RESOLUTION:
                return False
            record = max((model.evidence for model in tried.values()), default=-np.inf)
            labels = optimise(objective.at_resolution(STEP**rung), rng)
            tried[rung] = planted_model(objective, labels)
            advance()
            return tried[rung].evidence > record + 1e-9 * len(labels)

        best = 0
        improves(best)
        while improves(leap := round(np.log(tried[best].resolution) / np.log(STEP))):
            best = leap
        while True:
            nearby = (best + offset for offset in (1, -1, 2, -2, -3))
            better = next((rung for rung in nearby if improves(rung)), None)
            if better is None:
                return float(STEP**best)
            best = better


def link_confidence(objective: Objective, labels: np.ndarray) -> np.ndarray:
    """For each node, the model's probability of its community given its neighbours' ones."""
    graph, count = objective.graph, int(labels.max()) + 1
    model = planted_model(objective, labels)
    mass = objective.at_resolution(model.resolution).mass
    communities = sum_by_label(mass, labels, count), np.bincount(labels) / len(labels)
    sharpness = model.log_odds * len(graph.indices) / objective.volume
    confidence = np.empty(len(labels))
    over_rows(
        lambda start, stop: _posterior(
            graph,
            labels,
            mass,
            communities,
            sharpness,
            Tally.sized(count),
            confidence[start:stop],
            start,
        ),
        graph.indptr,
        cost=2,
    )
    return confidence


@tight_kernel
def _posterior(
    graph: Graph,
    labels: np.ndarray,
    mass: np.ndarray,
    communities: tuple[np.ndarray, np.ndarray],
    sharpness: float,
    tally: Tally,
    confidence: np.ndarray,
    first_node: int,
) -> None:
    totals, shares = communities
    for row in range(len(confidence)):
        node = first_node + row
        own = labels[node]
        count = tally_row(graph, labels, node, tally, 0)
        expected = expected_weight(mass, node, totals, own) - expected_weight(
            mass, node, mass, node
        )
        at_home = tally.sums[own] - expected
        rivals, unseen = 0.0, 1 - shares[own]
        for slot in range(count):
            label = tally.touched[slot]
            if label != own:
                score = tally.sums[label] - expected_weight(mass, node, totals, label)
                lead = sharpness * (score - at_home)
                rivals += shares[label] * np.exp(lead) if lead > -30 else 0.0
                unseen -= shares[label]
            tally.sums[label] = 0
        if unseen > 1e-9:  # communities that the node has no link to, taken to be like its own
            rivals += unseen * np.exp(-sharpness * (at_home + expected))
        confidence[row] = shares[own] / (shares[own] + rivals)
