"""Weighing features against links, without labels."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from coterie.numeric.compression import fit_projection, whitening
from coterie.numeric.graph import Graph
from coterie.numeric.mixture import Mixture
from coterie.numeric.neighbours import neighbour_graph
from coterie.numeric.projection import Projection
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team
from coterie.numeric.walks import column_blocks, leading_eigenpairs, walk_rows

NEIGHBOURS = 10
TESTED_COLUMNS = 64
NO_AGREEMENT, FULL_AGREEMENT = 0.03, 0.25
NULL_NODES = 20_000
ABOVE_CHANCE = 1.04  # how far the eigenvalues of structured links exceed those of random ones


class Blend(NamedTuple):
    mixture: Mixture
    projection: Projection
    inputs: Tensor  # the compressed features
    structure: Tensor | None  # the links' leading eigenvectors, if they were needed on the way

    def similarity_graph(self, rng: np.random.Generator) -> Graph:
        return neighbour_graph(self.inputs, NEIGHBOURS, rng)


def blend(
    graph: Graph,
    features: Any,
    weight: float | None,
    k: int | None,
    team: Team,
    rng: np.random.Generator,
) -> Blend:
    """Compress the features, and estimate their weight unless it is given.

    Where linked nodes have similar features, both count. Where they do not, one side is weak or
    is about something else: the links then prevail if they have communities of their own.
    """
    projection, variances = fit_projection(features, team, rng)
    inputs = team.tensor(projection.apply(features))
    if weight is not None:
        return Blend(Mixture(float(weight)), projection, inputs, None)
    if not team.total(len(graph.indices)):
        return Blend(Mixture(1.0), projection, inputs, None)
    if not variances.any():
        return Blend(Mixture(0.0), projection, inputs, None)
    directions = max(1, min((k or 7) - 1, 8))
    agreement = _agreement(graph, inputs[:, :TESTED_COLUMNS], directions, team, rng)
    if agreement >= FULL_AGREEMENT:
        return Blend(Mixture(0.5), projection, inputs, None)
    values, vectors = leading_eigenpairs(graph, structure_width(k or 16), team, rng)
    if _has_communities(graph, values, directions, team, rng):
        return Blend(Mixture(0.5 * _ramp(agreement)), projection, inputs, vectors)
    # Noisy features cannot agree much even with good links, so allow for their noise.
    clarity = 1 - np.median(variances) / variances[:directions].mean() if len(variances) > 16 else 1
    return Blend(Mixture(1 - 0.5 * _ramp(agreement / max(clarity, 0.2))), projection, inputs, None)


def structure_width(k: int) -> int:
    return min(k + 2, 128)


def _ramp(agreement: float) -> float:
    return float(np.clip((agreement - NO_AGREEMENT) / (FULL_AGREEMENT - NO_AGREEMENT), 0, 1))


def _agreement(
    graph: Graph, inputs: Tensor, directions: int, team: Team, rng: np.random.Generator
) -> float:
    """The correlation across links of the features' best directions, less that of shuffled rows."""
    walk = SparseMatrix(walk_rows(graph), team)
    mean = team.mean(inputs)
    basis = whitening(team.gram(inputs, inputs) - team.n_rows * torch.outer(mean, mean).double())
    linked = team.total(np.count_nonzero(np.diff(graph.indptr))) / team.n_rows

    def best_correlation(rows: Tensor) -> float:
        rows -= mean
        lagged = torch.cat(
            [team.gram(rows, walk @ block) for block in column_blocks(rows, team)], 1
        )
        values = torch.linalg.eigvalsh(basis.T @ (lagged + lagged.T) @ basis / 2)
        # With few columns, the weaker directions say nothing of how useful the best ones are.
        best = max(1, min(directions, len(values) // 2))
        return float(values[-best:].sum()) / best

    own_rng = np.random.default_rng([rng.integers(2**62), team.rank])
    by_chance = best_correlation(inputs[team.tensor(own_rng.permutation(len(inputs)))])
    return (best_correlation(inputs.clone()) - by_chance) / max(1 - by_chance, 0.1) / linked


def _has_communities(
    graph: Graph, values: Tensor, directions: int, team: Team, rng: np.random.Generator
) -> bool:
    """Compare the eigenvalues with those of a random graph that has a sample of these degrees."""
    from scipy.sparse import csr_array

    counts = team.tensor(np.diff(graph.indptr))
    degrees = team.fetch(counts, team.sample(NULL_NODES, rng)).cpu().numpy()
    stubs = rng.permutation(np.repeat(np.arange(len(degrees)), degrees))
    ends = stubs[: len(stubs) // 2 * 2].reshape(2, -1)
    ends = ends[:, ends[0] != ends[1]]
    weights = np.ones(ends.shape[1], np.float32)
    if len(graph.weights):
        weights = np.random.default_rng(0).choice(graph.weights, len(weights))
    random = csr_array((weights, tuple(ends)), shape=(len(degrees), len(degrees)))
    alone = Team.alone(len(degrees), team.device)
    by_chance = leading_eigenpairs(Graph.from_scipy(random + random.T), len(values), alone, rng)[0]
    last = min(directions + 1, len(values), len(by_chance))
    above = last < 2 or bool(
        (values[1:last] / by_chance[1:last].clamp(min=1e-9)).mean() > ABOVE_CHANCE
    )
    return bool(team.total(int(above)))
