"""`recipe="fast"`: the autoencoder on a compressed input, with a degree-normalised target.

It is written for a team of processes that each hold some of the rows; usually the team is of one.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from coterie.gaer.checkpoint import Checkpoint, State
from coterie.gaer.options import GaerOptions
from coterie.gaer.training import Schedule, train
from coterie.numeric.blend import blend, structure_width
from coterie.numeric.graph import Graph
from coterie.numeric.mixture import NEIGHBOUR_SHARE
from coterie.numeric.projection import Projection
from coterie.numeric.sampling import sample_neighbours
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team, in_chunks, unit_rows
from coterie.numeric.walks import SMOOTHING_STEPS, leading_eigenpairs, smooth, walk_rows

SCHEDULE = Schedule(epochs=60, learning_rate=0.04, plateau=0.005)
NOISE = 0.5  # the length of the noise added to a unit row of the input
INITIAL_DEVIATION = 0.3
FULL_BATCH_NODES, FULL_BATCH_ENTRIES = 10_000, 1_000_000  # beyond these a batch is cheaper
BATCH_NODES, BATCH_NEIGHBOURS = 1536, 4
SAMPLED_ROWS = 30_000
LINKS_REACH, LINKS_STEPS = 0.9, 5  # eigenvectors are smooth already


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
    if team.total(len(graph.weights)):
        total, entries = team.total([graph.degrees().sum(), len(graph.indices)])
        graph = graph._replace(weights=graph.entry_weights() * np.float32(entries / total))
    shared = checkpoint.stage(
        "input", lambda: share_neighbourhoods(graph, features, k, options.feature_weight, team, rng)
    )
    rows = Graph(
        shared["indptr"].cpu().numpy(),
        shared["indices"].cpu().numpy().view(np.uint32),
        shared["steps"].cpu().numpy(),
    )
    walk, context = SparseMatrix(rows, team), shared["context"]
    centre = team.mean(context)
    rng = np.random.default_rng([options.seed, 1])
    least = 32 if float(shared["feature_weight"]) or team.n_rows > 1_000_000 else 64
    width = options.dimensions or int(np.clip(k or 0, least, 128))
    weights = (INITIAL_DEVIATION * team.normal(rng, context.shape[1], width)).requires_grad_()
    small = team.n_rows <= FULL_BATCH_NODES and len(rows.indices) <= FULL_BATCH_ENTRIES
    batch = options.batch_size or (None if small and team.size == 1 else BATCH_NODES)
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
    for name in ("indptr", "indices", "steps"):
        del shared[name]
    return Embedded(codes, shared, len(losses))


def projection_in(shared: State) -> Projection:
    return Projection(*(shared[name].cpu().numpy() for name in Projection._fields))


def reconstruction_loss(codes: Tensor, alike: Tensor) -> Tensor:
    """−‖PZ‖²/n + ‖mean Z‖² + ‖ZᵀZ/n‖², where `alike` is the first term.

    Up to scale and a constant this is ‖ZZᵀ − B₂‖² for B₂ = PᵀP − 11ᵀ/n: a two-step modularity
    matrix with a uniform null model, in which hubs weigh no more than other nodes.
    """
    spread = (codes.T @ codes / len(codes)).square().sum()
    return codes.mean(dim=0).square().sum() + spread - alike


def share_neighbourhoods(
    graph: Graph,
    features: Any,
    k: int | None,
    weight: float | None,
    team: Team,
    rng: np.random.Generator,
) -> State:
    """Compress the input and smooth it along the walk P, once, before training.

    The result holds the smoothed `context`, features first; the unsmoothed `inputs` of some
    `sampled` rows; P as `indptr`, `indices` and `steps`; and the features' weight and projection.
    """
    state: State = {"feature_weight": torch.zeros((), dtype=torch.float64)}
    parts, structure, trust = [], None, 0.0
    reach, steps = LINKS_REACH, LINKS_STEPS
    if features is not None:
        mix = blend(graph, features, weight, k, team, rng)
        state["feature_weight"] += mix.mixture.weight
        state |= {name: torch.from_numpy(array) for name, array in mix.projection._asdict().items()}
        trust, structure = mix.mixture.feature_trust, mix.structure
        if trust:
            reach, steps = mix.mixture.reach, SMOOTHING_STEPS
            parts.append(mix.inputs)
        similar = (
            mix.similarity_graph(team.own_stream(rng)) if mix.mixture.similarity_share else None
        )
        share = mix.mixture.similarity_share
        del mix
    if trust < 1:
        if structure is None:
            structure = leading_eigenpairs(graph, structure_width(k or 16), team, rng)[1]
        linked = team.tensor(np.diff(graph.indptr) > 0)[:, None]
        parts = [part.mul_(trust**0.5) for part in parts]
        parts.append(unit_rows(structure).mul_(linked * (1 - trust) ** 0.5))
    context = torch.cat(parts, dim=1) if len(parts) > 1 else parts[0].contiguous()
    del parts, structure
    if features is not None and similar is not None:
        graph = _mixed(graph, similar, share, team)
    rows = walk_rows(graph.with_loops(1.0, team.first_row))
    sampled = team.sample(SAMPLED_ROWS, rng)
    state |= {"sampled": torch.from_numpy(sampled), "inputs": team.fetch(context, sampled)}
    state["context"] = smooth(context, SparseMatrix(rows, team), reach, steps)
    walk = rows.indptr, rows.indices.view(np.int32), rows.weights
    return state | dict(
        zip(("indptr", "indices", "steps"), map(torch.from_numpy, walk), strict=True)
    )


def _mixed(graph: Graph, similar: Graph, share: float, team: Team) -> Graph:
    """Add this rank's graph of similar nodes to the links, as `share` of the total weight."""
    links, pairs = team.total([graph.degrees().sum(), similar.degrees().sum()])
    shifted = similar._replace(indices=similar.indices + np.uint32(team.first_row))
    full = (links or pairs) * (1 + NEIGHBOUR_SHARE)
    parts = (graph, full * (1 - share) / (links or 1)), (shifted, full * share / (pairs or 1))
    return Graph.from_scipy(sum(rows.to_scipy(team.n_rows) * np.float32(f) for rows, f in parts))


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
