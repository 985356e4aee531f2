"""What each layer is worth, judged only on links that the judging partition has not seen.

A layer's own modularity says little: a sparse random layer has plenty, and so has one whose
communities are unrelated to the rest. So each layer is clustered alone, and every layer's links
test every such partition.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.leiden.objective import graph_objective, links_objective
from coterie.leiden.search import optimise
from coterie.multiplex.layers import split_entries
from coterie.network.links import Links
from coterie.numeric.parallel import run_each

MOST_GROUPS = 16  # more layers than this share their trial partitions
TESTED_LINKS = 5000  # for each layer
HELD_OUT = 0.15
FALSE_ALARMS = 0.05  # a bound on how many of all the tests pass by chance
PAIRINGS = 4  # random ones, to estimate what chance gives
HARMLESS = 0.95  # of their modularity, that agreeing layers must keep beside an unrelated one
SIZE_EXPONENT = 0.5  # a layer with four times the links counts twice as much


class Agreement(NamedTuple):
    modularity: np.ndarray  # for each layer
    error: np.ndarray

    @property
    def is_real(self) -> np.ndarray:
        tests = len(self.error) * min(len(self.error), MOST_GROUPS)
        return self.modularity > np.sqrt(2 * np.log(tests / FALSE_ALARMS)) * self.error + 0.01


class Sample(NamedTuple):
    """Links to test partitions on, sorted by layer and otherwise shuffled."""

    source: np.ndarray
    target: np.ndarray
    weights: np.ndarray
    layers: np.ndarray
    n_layers: int

    def take(self, chosen: np.ndarray) -> "Sample":
        return Sample(
            self.source[chosen],
            self.target[chosen],
            self.weights[chosen],
            self.layers[chosen],
            self.n_layers,
        )

    def agreement(self, labels: np.ndarray) -> Agreement:
        """Each layer's modularity under `labels`, with chance taken from re-paired ends."""

        def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
            totals = np.bincount(self.layers, weights, self.n_layers)
            return np.bincount(self.layers, weights * values, self.n_layers) / np.maximum(
                totals, 1e-300
            )

        one, other = labels[self.source], labels[self.target]
        counts = np.bincount(self.layers, minlength=self.n_layers)
        first = (np.cumsum(counts) - counts)[self.layers]
        expected = np.zeros(self.n_layers)
        for shift in range(1, PAIRINGS + 1):
            partner = first + (np.arange(len(one)) - first + shift) % counts[self.layers]
            apart = self.source != self.target[partner]
            expected += (
                mean(one == other[partner], self.weights * self.weights[partner] * apart) / PAIRINGS
            )
        totals = np.bincount(self.layers, self.weights, self.n_layers)
        effective = np.maximum(totals / np.maximum(mean(self.weights, self.weights), 1e-300), 1)
        chance = (expected * effective + 1) / (effective + 2)
        error = np.sqrt(chance * (1 - chance) * (1 + 1 / PAIRINGS) / effective)
        return Agreement(mean(one == other, self.weights) - expected, error)


class Worth(NamedTuple):
    weights: np.ndarray
    trials: np.ndarray  # groups × nodes: the partition of each group of layers alone
    group: np.ndarray  # of each layer


def size_weights(links: Links) -> np.ndarray:
    return links.tally[0] ** SIZE_EXPONENT + 1e-9 * (links.volumes > 0)


def judge_layers(links: Links, rng: np.random.Generator) -> Worth:
    n_layers, rows, layers = links.n_layers, links.rows(), links.entry_layers()
    # A pair is held out of all layers or of none, since layers often repeat each other's links.
    codes = rng.integers(2**32, size=links.n_nodes, dtype=np.uint32)
    held = (codes[rows] + codes[links.indices]) * np.uint32(0x9E3779B1) < HELD_OUT * 2**32
    n_groups = min(n_layers, MOST_GROUPS)
    group = np.argsort(np.argsort(-links.tally[0], kind="stable")) % n_groups
    parts = list(split_entries(links, np.where(held, n_groups, group[layers]), n_groups))
    trials, streams = (
        np.tile(np.arange(links.n_nodes, dtype=np.uint32), (n_groups, 1)),
        rng.spawn(n_groups),
    )

    def cluster(index: int) -> None:
        nodes, graph = parts[index]
        if len(nodes):
            trials[index, nodes] = links.n_nodes + optimise(
                graph_objective(graph), streams[index], thorough=False
            )

    run_each(cluster, n_groups, len(rows) // n_groups)
    share = np.minimum(TESTED_LINKS / np.maximum(links.tally[0], 1), 1)
    entries = np.flatnonzero(
        (rows < links.indices) & (rng.random(len(rows), np.float32) < share[layers])
    )
    entries = rng.permutation(entries)
    entries = entries[np.argsort(layers[entries], kind="stable")]
    ends = rng.permuted([rows[entries], links.indices[entries]], axis=0)
    weights = links.weights[entries] if len(links.weights) else np.ones(len(entries))
    sample = Sample(ends[0], ends[1], weights, layers[entries].astype(np.int64), n_layers)

    agrees, structured = np.zeros(n_layers, np.bool_), np.zeros(n_layers, np.bool_)
    for index, trial in enumerate(trials):
        own = group == index
        real = sample.take(~own[sample.layers] | held[entries]).agreement(trial).is_real
        agrees |= real & (~own | (own.sum() > 1))
        agrees |= own & (own.sum() == 1) & (real & ~own).any()
        structured |= real & own
    sizes = size_weights(links)
    trust = (agrees if agrees.any() else structured if structured.any() else sizes > 0).astype(
        float
    )
    if ((trust == 0) & (sizes > 0)).any():
        training = replace(links, weights=links.entry_weights() * ~held)
        trust = _second_look(training, sample, held[entries], trust, structured, sizes, rng)
    weights = trust * sizes
    return Worth(weights / weights.sum(), trials, group)


def _second_look(
    training: Links,
    sample: Sample,
    held: np.ndarray,
    trust: np.ndarray,
    structured: np.ndarray,
    sizes: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Test the rejected layers on the joint partition of the accepted ones, a far sharper one."""
    accepted = trust > 0
    joint = optimise(links_objective(training, trust * sizes), rng)
    found, error = sample.agreement(joint)
    typical = max(np.median(found[accepted]), 0.05)
    # The odds that a layer is somewhat like the accepted ones, against that it is noise.
    spread = np.hypot(error, typical / 3)
    log_odds = ((found / error) ** 2 - ((found - typical) / spread) ** 2) / 2 - np.log(
        spread / error
    )
    chance = 1 / (1 + np.exp(-np.clip(log_odds - 1, -30, 30)))
    trust = np.where(
        accepted, 1, np.where(chance > 0.1, chance * np.clip(found / typical, 0, 1), 0)
    )

    # A layer with communities that the others do not show is welcome if it costs them nothing.
    loners = structured & (trust < 0.5)
    if loners.any():
        wider = np.where(loners, 1, trust)
        both = optimise(links_objective(training, wider * sizes), rng)
        before, after = (
            sample.agreement(labels).modularity[accepted] @ sizes[accepted]
            for labels in (joint, both)
        )
        fits = sample.take(held).agreement(both).is_real
        if after >= HARMLESS * before:
            trust = np.where(loners & fits, 1, trust)
    return trust
