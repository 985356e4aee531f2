"""Layers that each show only some of the communities.

One weight for a layer is then wrong for every community. So each community gets its own rate in
each layer at which its links stay inside, and a node joins the one under which its links are
likeliest.
"""

import numpy as np

from coterie.leiden.coarsening import contract
from coterie.leiden.likelihood import planted_model
from coterie.leiden.objective import Objective
from coterie.leiden.search import optimise
from coterie.multiplex.worth import Worth
from coterie.network.links import Links
from coterie.numeric.graph import span
from coterie.numeric.jit import kernel
from coterie.numeric.parallel import over_rows
from coterie.partition.labels import compact

ROUNDS = 8
PRIOR_LINKS = 10  # pulls the rates of small communities towards their layer's
HIDDEN = 0.25  # a layer hides a community if it shows less than this share of the best layer's view
UNEVEN = 0.4  # the share of hidden weight from which layers count as uneven


class Rates:
    """For each community and layer, the share of its links that stay inside."""

    def __init__(self, links: Links, weights: np.ndarray, labels: np.ndarray) -> None:
        self.links, self.weights, self.labels = links, weights, labels
        self._arrays = links.indptr, links.indices, links.weights, links.layers
        count, totals = int(labels.max()) + 1, np.maximum(links.volumes, 1e-300)
        inside, volumes = _by_layer_and_community(self._arrays, labels, count, links.n_layers)
        pull = PRIOR_LINKS * totals / np.maximum(2 * links.tally[0], 1)
        by_chance = np.clip(volumes / totals, 1e-9, 0.999)
        rates = np.clip(
            (inside + pull * inside.sum(axis=0) / totals) / (volumes + pull), by_chance, 0.999
        )

        factors = links.factors(weights)
        nats = factors * 2 * links.tally[0][factors > 0].sum()  # so that a typical link counts once
        self._base = nats * np.log((1 - rates) / (1 - by_chance))
        self._bonus = nats * np.log(rates / by_chance) - self._base
        shown, mass = (rates - by_chance) * (factors > 0), volumes * factors
        self.are_uneven = mass[shown < HIDDEN * shown.max(axis=1, keepdims=True)].sum() >= UNEVEN
        sizes = np.bincount(labels)
        self._prior = np.log(np.maximum(sizes, 1) / len(labels))
        saved = (inside * self._bonus + volumes * self._base).sum() / 2
        # Nats saved in describing the links, less those spent on the labels.
        self.evidence = saved + sizes @ self._prior

    def settled(self) -> "Rates":
        """Let every node choose, and fit the rates again, until few move or layers prove even."""
        rates = self
        for _ in range(ROUNDS):
            if not rates.are_uneven:
                break
            chosen = rates._choices()
            moved = np.count_nonzero(chosen != rates.labels)
            rates = Rates(self.links, self.weights, compact(chosen)[0])
            if moved <= len(chosen) // 500:
                break
        return rates

    def _choices(self) -> np.ndarray:
        chosen = self.labels.copy()
        model = self._bonus, self._base, self._prior
        over_rows(
            lambda start, stop: _choose(self._arrays, self.labels, model, chosen, start, stop),
            self.links.indptr,
            cost=2,
        )
        return chosen


def uneven_partition(
    links: Links,
    weights: np.ndarray,
    worth: Worth,
    whole: Objective,
    rivals: list[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray | None:
    """A partition pieced together from the layers' own, if it explains much more than `rivals` do.

    The sum of uneven layers is mostly noise, so a search of it finds nothing to start from.
    """
    arrays = links.indptr, links.indices, links.weights, links.layers
    labels = compact(_clearest_view(arrays, worth.trials, worth.group, links.factors(weights)))[0]
    if (int(max(map(np.max, [labels, *rivals]))) + 1) * links.n_layers > len(links.indices):
        return None  # the rates would outnumber the links
    rates = Rates(links, weights, labels).settled()
    if not rates.are_uneven:
        return None
    # A community that two layers show has come twice.
    sharp = whole.at_resolution(planted_model(whole, rates.labels).resolution)
    merged = optimise(contract(sharp, rates.labels, int(rates.labels.max()) + 1), rng)
    rates = Rates(links, weights, merged[rates.labels]).settled()
    to_beat = max(0.0, *(Rates(links, weights, rival).evidence for rival in rivals))
    return rates.labels if rates.are_uneven and rates.evidence > 1.1 * to_beat else None


@kernel
def _clearest_view(
    links: tuple[np.ndarray, ...], trials: np.ndarray, group: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """Give each node its community in the trial partition that keeps most of its weight inside."""
    indptr, indices, weights, layers = links
    kept, labels = np.zeros(len(trials)), np.arange(len(indptr) - 1).astype(np.uint32)
    starts = np.zeros(len(trials) + 1, np.int64)
    for index in range(len(trials)):  # trial labels begin at the number of nodes
        starts[index + 1] = starts[index] + max(np.int64(trials[index].max()) + 1 - len(labels), 0)
    for node in range(len(labels)):
        for entry in span(indptr, node):
            index = group[layers[entry]]
            if trials[index, node] == trials[index, indices[entry]]:
                kept[index] += factors[layers[entry]] * (weights[entry] if len(weights) else 1.0)
        best = kept.argmax()
        if kept[best] > 0 and trials[best, node] >= len(labels):
            labels[node] = starts[best] + trials[best, node]
        kept[:] = 0
    return labels


@kernel
def _by_layer_and_community(
    links: tuple[np.ndarray, ...], labels: np.ndarray, count: int, n_layers: int
) -> tuple[np.ndarray, np.ndarray]:
    indptr, indices, weights, layers = links
    inside, volumes = np.zeros((count, n_layers)), np.zeros((count, n_layers))
    for node, label in enumerate(labels):
        for entry in span(indptr, node):
            weight = weights[entry] if len(weights) else 1.0
            volumes[label, layers[entry]] += weight
            inside[label, layers[entry]] += weight * (labels[indices[entry]] == label)
    return inside, volumes


@kernel
def _choose(
    links: tuple[np.ndarray, ...],
    labels: np.ndarray,
    model: tuple[np.ndarray, ...],
    chosen: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Every link of a node scores `base` for a community, and `bonus` more if it ends there."""
    indptr, indices, weights, layers = links
    bonus, base, prior = model
    scores, degrees = np.zeros(len(base)), np.zeros(base.shape[1])
    for node in range(start, stop):
        for entry in span(indptr, node):
            weight, label = weights[entry] if len(weights) else 1.0, labels[indices[entry]]
            degrees[layers[entry]] += weight
            scores[label] += weight * bonus[label, layers[entry]]
        best = -np.inf
        for entry in span(indptr, node):
            label = labels[indices[entry]]
            score, scores[label] = scores[label], 0
            if score > 0:
                score += prior[label]
                for layer in range(len(degrees)):
                    score += degrees[layer] * base[label, layer]
                if score > best:
                    chosen[node], best = label, score
        degrees[:] = 0
