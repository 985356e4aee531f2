"""The last step on networks whose links are independent, given the communities.

There the planted-partition model with Gaussian features is right, and inferring it weighs each
node's links and features better than any fixed smoothing. Most social networks are full of
triangles, which that model counts as fresh evidence; on them it does harm, and is left out.
"""

import numpy as np
import torch
from torch import Tensor

from coterie.gaer.options import GaerOptions
from coterie.numeric.graph import Graph, entries_of
from coterie.numeric.sampling import sample_neighbours
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team, in_chunks
from coterie.numeric.walks import column_blocks

FEW_TRIANGLES = 0.04  # the share of pairs of a node's neighbours that are linked
SAMPLED_WEDGES = 2000
MOST_CELLS = 100_000_000  # nodes × communities
ROUNDS = 12
RIDGE = 0.1


def suits(graph: Graph, k: int, options: GaerOptions, team: Team, rng: np.random.Generator) -> bool:
    """The model weighs the features by itself, so it never overrules a given `feature_weight`."""
    if options.recipe != "fast" or options.feature_weight:
        return False
    if not 1 < k <= 128 or team.n_rows * k > MOST_CELLS or team.n_rows < 20 * k:
        return False
    places, mine = team.own(rng.integers(team.n_rows, size=SAMPLED_WEDGES))
    wedges = np.zeros((SAMPLED_WEDGES, 2), np.int64)
    for end, offsets in enumerate(rng.random((2, SAMPLED_WEDGES))):
        wedges[places, end] = sample_neighbours(graph, mine, offsets[places], 1)[:, 0]
    wedges = team.total(wedges)
    wedges = wedges[wedges[:, 0] != wedges[:, 1]]
    places, mine = team.own(wedges[:, 0])
    # Hubs are passed over, since a sample of wedges would read their rows again and again.
    modest = np.diff(graph.indptr)[mine] < 5000
    entries, owners = entries_of(graph.indptr, mine[modest])
    closed = np.count_nonzero(graph.indices[entries] == wedges[places[modest], 1][owners])
    closed, seen = team.total([closed, modest.sum()])
    return bool(closed < FEW_TRIANGLES * seen)


def inferred(labels: Tensor, graph: Graph, features: np.ndarray | None, team: Team) -> Tensor:
    """Mean-field inference from `labels`, which stay if it would leave a community empty."""
    k = int(team.total((int(labels.max()) + 1) * (np.arange(team.size) == team.rank)).max())
    adjacency, degrees = SparseMatrix(graph, team), team.tensor(graph.degrees().astype(np.float32))
    volume, entries = team.total([float(degrees.sum()), len(graph.indices)])
    placed = (labels >= 0)[:, None]
    beliefs = (labels[:, None] == torch.arange(k, device=team.device)).float()
    in_use, current = team.sum(beliefs.sum(dim=0)) > 0, labels
    inputs = None if features is None else team.tensor(features)
    moments = None if inputs is None else team.gram(inputs, inputs)
    scores = torch.empty_like(beliefs)
    for _ in range(ROUNDS):
        sizes = team.sum(beliefs.sum(dim=0)).clamp(min=1e-6)
        for out, block in zip(*(column_blocks(m, team) for m in (scores, beliefs)), strict=True):
            out.copy_(adjacency @ block)
        shares = team.sum(degrees @ beliefs) / volume
        inside = float(team.sum(torch.vdot(scores.view(-1), beliefs.view(-1)))) / volume
        expected = float(shares @ shares)
        if not expected < inside < 1 - 1e-4:
            break
        dense, sparse = inside / expected, (1 - inside) / (1 - expected)
        per_link = entries / volume
        scores.addr_(
            degrees,
            shares,
            beta=per_link * np.log(dense / sparse),
            alpha=per_link * (sparse - dense),
        )
        scores += sizes.log()
        if inputs is not None and moments is not None:
            means = team.gram(inputs, beliefs) / sizes
            spread = (moments - means * sizes @ means.T) / team.n_rows
            spread.diagonal().add_(RIDGE * float(spread.trace()) / len(spread) + 1e-6)
            directions = torch.linalg.solve(spread, means)
            scores.addmm_(inputs, directions.float()).sub_(
                (means * directions).sum(dim=0).float() / 2
            )
        # Half steps keep neighbours from swapping beliefs back and forth.
        for held, new, is_placed in zip(*map(in_chunks, (beliefs, scores, placed)), strict=True):
            held.lerp_(new.softmax(dim=1).mul_(is_placed), 0.5)
        previous, current = current, torch.where(placed[:, 0], scores.max(dim=1)[1], -1)
        if team.total(int((previous != current).sum())) <= team.n_rows // 1000:
            break
    survive = team.sum(torch.bincount(current + 1, minlength=k + 1)[1:]) > 0
    return current if torch.equal(survive, in_use) else labels
