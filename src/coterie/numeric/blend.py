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
FEWEST_DOUBTED_ENTRIES = 600
NULL_NODES = 20_000
ABOVE_CHANCE = 1.04  # how far the eigenvalues of structured links exceed those of random ones


class Blend(NamedTuple):
    mixture: Mixture
    projection: Projection
    inputs: Tensor  # the compressed features
    structure: Tensor | None  # the links' leading eigenvectors, if they were needed on the way

    def similarity_graph(self, rng: np.random.Generator) -> Graph:
        return neighbour_graph(
            self.inputs, int(np.clip(len(self.inputs) // 10, 1, NEIGHBOURS)), rng
        )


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
    directions = max((k or 7) - 1, 1)  # what it takes to tell k communities apart
    tested = inputs[:, : int(np.clip(team.n_rows // 10, 1, TESTED_COLUMNS))]
    agreements = _agreements(graph, tested, team, rng)
    leading = min(directions, 8, max(len(agreements) // 2, 1))
    best = float(agreements[:leading].sum()) / leading

    def weakest(needed: int) -> float:
        """Features that agree in fewer directions tell only some of the communities apart."""
        return float(agreements[needed - 1]) if needed <= len(agreements) else 0.0

    if weakest(directions) >= FULL_AGREEMENT:
        return Blend(Mixture(0.5), projection, inputs, None)
    values, vectors = leading_eigenpairs(graph, structure_width(k), team, rng)
    excess = _over_chance(graph, values, team, rng)
    too_few_to_doubt = team.total(len(graph.indices)) < FEWEST_DOUBTED_ENTRIES
    if too_few_to_doubt or excess[: min(directions, 8)].mean() > ABOVE_CHANCE:
        needed = directions if k else max(int(np.cumprod(excess > ABOVE_CHANCE).sum()), 1)
        weight = (_ramp(best) + _ramp(weakest(needed))) / 4
        return Blend(Mixture(weight), projection, inputs, vectors)
    # Noisy features cannot agree much even with good links, so allow for their noise.
    clarity = 1 - np.median(variances) / variances[:leading].mean() if len(variances) > 16 else 1
    return Blend(Mixture(1 - 0.5 * _ramp(best / max(clarity, 0.2))), projection, inputs, None)


def structure_width(k: int | None) -> int:
    """How many eigenvectors describe k communities, or an unknown number."""
    return min((k or 16) + 2, 128)


def _ramp(agreement: float) -> float:
    return float(np.clip((agreement - NO_AGREEMENT) / (FULL_AGREEMENT - NO_AGREEMENT), 0, 1))


def _agreements(graph: Graph, inputs: Tensor, team: Team, rng: np.random.Generator) -> np.ndarray:
    """The correlation across links of each direction of the features, above that of shuffled rows.

    The directions are the best ones, and come best first.
    """
    walk = SparseMatrix(walk_rows(graph), team)
    mean = team.mean(inputs)
    basis = whitening(team.gram(inputs, inputs) - team.n_rows * torch.outer(mean, mean).double())
    linked = team.total(np.count_nonzero(np.diff(graph.indptr))) / team.n_rows

    def correlations(rows: Tensor) -> np.ndarray:
        rows -= mean
        lagged = torch.cat(
            [team.gram(rows, walk @ block) for block in column_blocks(rows, team)], 1
        )
        return torch.linalg.eigvalsh(basis.T @ (lagged + lagged.T) @ basis / 2).cpu().numpy()[::-1]

    stream, shuffles = team.own_stream(rng), int(np.clip(2000 // team.n_rows, 1, 8))
    orders = (team.tensor(stream.permutation(len(inputs))) for _ in range(shuffles))
    by_chance = np.mean([correlations(inputs[order]) for order in orders], axis=0).clip(0, 0.9)
    return (correlations(inputs.clone()) - by_chance) / (1 - by_chance) / linked


def _over_chance(graph: Graph, values: Tensor, team: Team, rng: np.random.Generator) -> np.ndarray:
    """Each eigenvalue after the first, over that of a random graph with degrees like these."""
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
    ratios, last = np.zeros(max(len(values) - 1, 1)), min(len(values), len(by_chance))
    ratios[: max(last - 1, 0)] = (values[1:last] / by_chance[1:last].clamp(min=1e-3)).cpu().numpy()
    return team.total(ratios) / team.size
