"""Handing GAER's communities to the modularity optimiser."""

from dataclasses import replace

import numpy as np

from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import Objective
from coterie.leiden.population import BUDGET, evolve
from coterie.leiden.search import connected, optimise
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.options import Fit

BUDGETS = {"default": BUDGET // 30, "best": BUDGET}


def refined(
    objective: Objective, fit: Fit, keep_count: bool, effort: str, rng: np.random.Generator
) -> np.ndarray:
    """Maximise modularity from the labels of `fit`."""
    labels = each_unassigned_alone(fit.labels)
    if keep_count:
        move_nodes(objective.bounded(1, None), labels, rng)
        return labels
    if effort in BUDGETS:
        better = evolve(objective, rng, labels, BUDGETS[effort])
    else:
        better = optimise(objective, rng, labels)
    # A node that only its features placed follows a linked member of its old community.
    unlinked = ~objective.mass.any(axis=1) & fit.evidence
    guide = np.zeros(labels.max() + 1, np.int64)
    for members in (unlinked, ~unlinked):
        guide[labels[members]] = better[members]
    return np.where(unlinked, guide[labels], better)


def made_connected(
    objective: Objective, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Keep each cluster's largest connected part, and let modularity place the scraps."""
    labels = each_unassigned_alone(labels)
    parts = connected(objective, labels)
    by_size = np.argsort(np.bincount(parts)[parts], kind="stable")
    largest = np.empty(labels.max() + 1, np.uint32)
    largest[labels[by_size]] = parts[by_size]
    return optimise(replace(objective, frozen=parts == largest[labels]), rng, parts)
