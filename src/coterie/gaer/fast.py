"""`recipe="fast"`: the autoencoder on a compressed input, with a degree-normalised target.

It is written for a team of processes that each hold some of the rows; usually the team is of one.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from coterie.gaer.checkpoint import Checkpoint, State
from coterie.gaer.options import GaerOptions
from coterie.gaer.sharing import share_neighbourhoods, take_walk
from coterie.gaer.training import Schedule, train
from coterie.numeric.graph import Graph
from coterie.numeric.sampling import sample_neighbours
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team, in_chunks, unit_rows

SCHEDULE = Schedule(epochs=60, learning_rate=0.04, plateau=0.005)
NOISE = 0.5  # the length of the noise added to a unit row of the input
INITIAL_DEVIATION = 0.3
FULL_BATCH_NODES, FULL_BATCH_ENTRIES = 10_000, 1_000_000  # beyond these a batch is cheaper
BATCH_NODES, BATCH_NEIGHBOURS = 1536, 4


class Embedded(NamedTuple):
    embedding: Tensor
    shared: State  # see `share_neighbourhoods`
    epochs: int


def embed(
    graph: Graph,
    features: Any,
    k: int | None,
    options: GaerOptions,
    team: Team,
    checkpoint: Checkpoint,
) -> Embedded:
    """Embed this rank's nodes. `k` is the number of communities, or a guess at it."""
    rng = np.random.default_rng([options.seed, 0])
    shared = checkpoint.stage(
        "input", lambda: share_neighbourhoods(graph, features, k, options.feature_weight, team, rng)
    )
    rows = take_walk(shared)
    walk, context = SparseMatrix(rows, team), shared["context"]
    centre = team.mean(context)
    rng = np.random.default_rng([options.seed, 1])
    least = 32 if float(shared["feature_weight"]) or team.n_rows > 1_000_000 else 64
    width = options.dimensions or int(np.clip(k or 0, least, 128))
    weights = (INITIAL_DEVIATION * team.normal(rng, context.shape[1], width)).requires_grad_()
    small = team.n_rows <= FULL_BATCH_NODES and len(rows.indices) <= FULL_BATCH_ENTRIES
    # A few eigenvectors leave few weights to learn, and a smaller batch serves.
    enough = BATCH_NODES // 3 if context.shape[1] <= 16 else BATCH_NODES
    batch = options.batch_size or (None if small and team.size == 1 else enough)
    n_rows = batch * (1 + BATCH_NEIGHBOURS) if batch else team.n_rows
    # Drawing noise would cost more than the rest of an epoch, so epochs take windows of one draw.
    noise = team.normal(rng, n_rows + 1024, context.shape[1]) * (NOISE / context.shape[1] ** 0.5)
    whole = None if batch else unit_rows(context - centre)

    def loss_of(rng: np.random.Generator) -> Tensor:
        jitter = noise[(start := int(rng.integers(1024))) : start + n_rows]
        if whole is not None:
            codes = _encode(whole + jitter, weights)
            return reconstruction_loss(codes, (walk @ codes).square().sum() / len(codes))
        drawn = _draw(rows, batch or 0, team, rng)
        inputs = unit_rows(team.fetch(context, drawn.ravel()).sub_(centre)).add_(jitter)
        codes = _encode(inputs, weights).view(*drawn.shape, width)
        pairs = BATCH_NEIGHBOURS * (BATCH_NEIGHBOURS - 1)
        alike = (codes[1:].sum(dim=0).square().sum() / drawn.shape[1] - BATCH_NEIGHBOURS) / pairs
        return reconstruction_loss(codes[0], alike)

    losses = train([weights], loss_of, options.schedule(SCHEDULE), options.seed, checkpoint)
    codes = context.new_empty((len(context), width))
    for part, inputs in zip(in_chunks(codes), in_chunks(context), strict=True):
        part.copy_(_encode(unit_rows(inputs - centre), weights.detach()))
    return Embedded(codes, shared, len(losses))


def reconstruction_loss(codes: Tensor, alike: Tensor) -> Tensor:
    """−‖PZ‖²/n + ‖mean Z‖² + ‖ZᵀZ/n‖², where `alike` is the first term.

    Up to scale and a constant this is ‖ZZᵀ − B₂‖² for B₂ = PᵀP − 11ᵀ/n: a two-step modularity
    matrix with a uniform null model, in which hubs weigh no more than other nodes.
    """
    spread = (codes.T @ codes / len(codes)).square().sum()
    return codes.mean(dim=0).square().sum() + spread - alike


def _encode(inputs: Tensor, weights: Tensor) -> Tensor:
    codes = torch.tanh(inputs @ weights)
    return codes * (codes.square().sum(dim=1, keepdim=True) + 1e-12).rsqrt()


def _draw(rows: Graph, size: int, team: Team, rng: np.random.Generator) -> np.ndarray:
    """Random nodes, and below each a few independent steps of the walk from it."""
    drawn = np.zeros((1 + BATCH_NEIGHBOURS, size), np.int64)
    nodes, offsets = rng.integers(team.n_rows, size=size), rng.random((BATCH_NEIGHBOURS, size))
    places, mine = team.own(nodes)
    steps = sample_neighbours(rows, np.tile(mine, BATCH_NEIGHBOURS), offsets[:, places].ravel(), 1)
    drawn[0, places], drawn[1:, places] = nodes[places], steps.reshape(BATCH_NEIGHBOURS, -1)
    return team.total(drawn)
