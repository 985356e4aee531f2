"""What random walks on a graph give: smoothed rows, and the leading eigenvectors."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from coterie.feedback import task
from coterie.numeric.compression import whitening
from coterie.numeric.graph import Graph
from coterie.numeric.sparse import BLOCK, SparseMatrix, scaled
from coterie.numeric.team import Team, in_chunks

SMOOTHING_STEPS = 10
FILTER_DEGREE = 6
MOST_ROUNDS = 8  # path-like graphs would never converge, and need not
SPARE_VECTORS = 4
REGULARISATION = 0.3  # τ, in mean degrees
TOLERANCE = 0.004  # of the largest eigenvalue


def walk_rows(graph: Graph, extra_degree: float = 0.0) -> Graph:
    """Divide each row by its sum, plus `extra_degree`."""
    return scaled(graph, 1 / np.maximum(graph.degrees() + extra_degree, 1e-30))


def column_blocks(rows: Tensor, team: Team) -> Iterator[Tensor]:
    # Ranks exchange whole blocks, so they take narrower ones.
    yield from rows.split(BLOCK if team.size == 1 else BLOCK // 2, dim=1)


def smooth(rows: Tensor, walk: SparseMatrix, reach: float, steps: int = SMOOTHING_STEPS) -> Tensor:
    """H ← reach · P H + (1 − reach) · rows, `steps` times from H = rows. In place."""
    if not reach:
        return rows
    with task("Sharing neighbourhoods", steps * -(-rows.shape[1] // BLOCK)) as advance:
        for block in column_blocks(rows, walk.team):
            current = block.clone(memory_format=torch.contiguous_format)
            following = torch.empty_like(current)
            for _ in range(steps):
                walk.add_product(following.copy_(block), current, reach, keep=1 - reach)
                current, following = following, current
                advance()
            block.copy_(current)
            del current, following
    return rows


def leading_eigenpairs(
    graph: Graph, count: int, team: Team, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Up to `count` eigenvalues and vectors of (D + τ)⁻¹A, largest first.

    Adding τ keeps dangling trees and small components from taking the leading places. This is
    subspace iteration with a Chebyshev filter, so its cost is bounded whatever the spectrum.
    """
    degrees = graph.degrees()
    total, linked = team.total([degrees.sum(), np.count_nonzero(degrees)])
    extra = REGULARISATION * total / max(linked, 1) or 1.0
    operator = SparseMatrix(walk_rows(graph, extra), team)
    # The operator is symmetric in the inner product that these weights define.
    metric = team.tensor(((degrees + extra) / extra).astype(np.float32))[:, None]
    highest = np.zeros(team.size)
    highest[team.rank] = degrees.max(initial=0)
    radius = 1 - extra / (team.total(highest).max() + extra)

    width = min(count + SPARE_VECTORS, team.n_rows)
    vectors = team.normal(team.own_stream(rng), graph.n_nodes, width)
    values = vectors.new_zeros(width, dtype=torch.float64)
    if not total:
        return values[:0], vectors[:, :0]
    with task("Finding eigenvectors", MOST_ROUNDS) as advance:
        for done in range(MOST_ROUNDS):
            before = values[:count].clone()
            if width < team.n_rows:
                cut = float(values[-1].clamp(min=0.0 if done else 0.25 * radius))
                for block in column_blocks(vectors, team):
                    _filter(block, operator, -radius, cut)
            values, vectors = _rayleigh_ritz(vectors, operator, metric)
            advance()
            change = (values[:count] - before[: len(values)]).abs().max()
            if width == team.n_rows or change < TOLERANCE * values[0]:
                break
    return values[:count], vectors[:, :count]


def _filter(block: Tensor, operator: SparseMatrix, low: float, high: float) -> None:
    """Damp the eigenvalues from `low` to `high`, and amplify those above, in place."""
    centre, half = (high + low) / 2, (high - low) / 2
    previous = block.clone(memory_format=torch.contiguous_format)
    current = operator.add_product(previous.clone(), previous, 1 / half, keep=-centre / half)
    for _ in range(FILTER_DEGREE - 1):
        previous.add_(current, alpha=2 * centre / half)
        previous, current = current, operator.add_product(previous, current, 2 / half, keep=-1)
    block.copy_(current)


def _rayleigh_ritz(
    vectors: Tensor, operator: SparseMatrix, metric: Tensor
) -> tuple[Tensor, Tensor]:
    team, grams, actions = operator.team, [], []
    for block in column_blocks(vectors, team):
        grams.append(team.gram(vectors, block * metric, precise=True))
        actions.append(team.gram(vectors, (operator @ block).mul_(metric), precise=True))
    basis, action = whitening(torch.cat(grams, dim=1)), torch.cat(actions, dim=1)
    values, rotation = torch.linalg.eigh(basis.T @ action @ basis)
    rotation = (basis @ rotation.flip(1)).float()
    for part in in_chunks(vectors):
        part[:, : len(values)] = part @ rotation
    return values.flip(0), vectors[:, : len(values)]
