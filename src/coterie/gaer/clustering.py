"""From an embedding to communities."""

import numpy as np
import torch
from torch import Tensor

from coterie.gaer.checkpoint import State
from coterie.leiden.bounds import fit_within
from coterie.leiden.likelihood import planted_model
from coterie.leiden.objective import Objective, graph_objective
from coterie.leiden.search import optimise
from coterie.numeric.kmeans import centres_of, kmeans, kmeans_from, nearest_centre
from coterie.numeric.neighbours import neighbour_graph
from coterie.numeric.team import Team, in_chunks
from coterie.partition.classifier import MOST_CLASSES, fit_classifier
from coterie.partition.options import Bounds

RESTARTS = {"fast": 4, "default": 20, "best": 64}
# How many times k the further starts of `linked_clusters` cut the embedding into.
OVERSHOOTS = {"fast": (), "default": (2, 3, 2, 4, 3) * 2, "best": (2, 3, 4) * 10}
OVERSHOOT_BUDGET = 2_500_000  # nodes × (k + 40) × starts, at default effort
SHARPENING_ROUNDS = 10
SAMPLED_ROWS = 6000
NEIGHBOURS = 30
RESOLUTIONS = (0.25, 0.5, 1)
NEARLY_BEST = 0.85


def linked_clusters(
    embedding: Tensor, objective: Objective, k: int, effort: str, rng: np.random.Generator
) -> Tensor:
    """k-means, from the start that explains the links best.

    k-means favours clusters of one size. So further starts cut the embedding finer, and let
    modularity merge the pieces back to k.
    """
    team = Team.alone(len(embedding), embedding.device)
    candidates = [kmeans(embedding, k, team, rng, RESTARTS[effort])]
    most = None if effort == "best" else OVERSHOOT_BUDGET // (len(embedding) * (k + 40))
    for factor in OVERSHOOTS[effort][:most]:
        pieces = (
            kmeans(embedding, min(factor * k, len(embedding)), team, rng, 1, reseat=False)
            .cpu()
            .numpy()
        )
        merged = fit_within(objective, pieces, Bounds(k), rng, polish=False)
        candidates.append(kmeans_from(embedding, team.tensor(merged.astype(np.int64)), team, rng))

    def merit(labels: Tensor) -> tuple[int, float]:
        return len(labels.unique()), planted_model(
            objective, labels.cpu().numpy().astype(np.uint32)
        ).evidence

    return max(candidates, key=merit) if len(candidates) > 1 else candidates[0]


def free_clusters(embedding: Tensor, resolution: float, rng: np.random.Generator) -> Tensor:
    """As many clusters as there are dense regions: communities of the nearest-neighbour graph."""
    team = Team.alone(len(embedding), embedding.device)
    sample = team.fetch(embedding, team.sample(SAMPLED_ROWS, rng))
    graph = neighbour_graph(sample, int(np.clip(len(sample) // 4, 2, NEIGHBOURS)), rng)
    objective = graph_objective(graph)
    # A low resolution keeps a wide region whole, but runs regions together where they overlap.
    ladder = [optimise(objective.at_resolution(rung * resolution), rng) for rung in RESOLUTIONS]
    scores = [objective.at_resolution(resolution).quality(labels) for labels in ladder]
    labels = next(
        labels
        for labels, score in zip(ladder, scores, strict=True)
        if score >= NEARLY_BEST * max(scores)
    )
    return nearest_centre(embedding, centres_of(sample, team.tensor(labels.astype(np.int64))))


def sharpened(labels: Tensor, shared: State, team: Team, keep_count: bool = True) -> Tensor:
    """Learn which features mark each cluster, and let every node's context choose again."""
    context, rows = shared["context"], shared["sampled"].cpu().numpy()
    given = team.fetch(labels, rows).cpu().numpy()
    if (
        not float(shared["feature_weight"])
        or not 1 < len(np.unique(given[given >= 0])) <= MOST_CLASSES
    ):
        return labels
    inputs, smoothed = shared["inputs"].cpu().numpy(), team.fetch(context, rows).cpu().numpy()
    classifier = fit_classifier(inputs, smoothed, given, SHARPENING_ROUNDS)
    chosen = classifier.communities[classifier.logits(smoothed).argmax(axis=1)]
    # Too few columns cannot tell all clusters apart by a linear rule; the embedding knows better.
    if (chosen == given)[given >= 0].mean() < 0.7 or (
        keep_count and len(np.unique(chosen)) < len(classifier.communities)
    ):
        return labels
    weights, bias, communities = map(team.tensor, classifier)
    return communities[
        torch.cat([(part @ weights + bias).max(dim=1)[1] for part in in_chunks(context)])
    ]
