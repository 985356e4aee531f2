"""The fast recipe's input: compressed, and smoothed along the links once, before training."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coterie.gaer.checkpoint import State
from coterie.numeric.blend import blend, structure_width
from coterie.numeric.graph import Graph
from coterie.numeric.mixture import NEIGHBOUR_SHARE, Mixture
from coterie.numeric.projection import Projection
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team, unit_rows
from coterie.numeric.walks import leading_eigenpairs, smooth, walk_rows

SAMPLED_ROWS = 30_000
LINKS_REACH, LINKS_STEPS = 0.9, 5  # eigenvectors are smooth already


def share_neighbourhoods(
    graph: Graph,
    features: Any,
    k: int | None,
    weight: float | None,
    team: Team,
    rng: np.random.Generator,
) -> State:
    """Named tensors, so that a checkpoint can hold them.

    They are the smoothed `context`, features first; the unsmoothed `inputs` of some `sampled` rows;
    the `feature_weight`; and what `take_walk` and `projection_in` read.
    """
    if team.total(len(graph.weights)):
        total, entries = team.total([graph.degrees().sum(), len(graph.indices)])
        graph = graph._replace(weights=graph.entry_weights() * np.float32(entries / total))
    state: State = {}
    mixture, inputs, structure, similar = Mixture(0.0), None, None, None
    if features is not None:
        mix = blend(graph, features, weight, k, team, rng)
        if mix.mixture.similarity_share:
            similar = mix.similarity_graph(team.own_stream(rng))
        mixture, projection, inputs, structure = mix
        state |= {name: torch.from_numpy(array) for name, array in projection._asdict().items()}
        del mix
    if structure is None and mixture.feature_trust < 1:
        structure = leading_eigenpairs(graph, structure_width(k), team, rng)[1]
    context = _joined(inputs, structure, mixture.feature_trust, graph, team)
    del inputs, structure  # on a large network, each is gigabytes

    if similar is not None:
        graph = _with_similar(graph, similar, mixture.similarity_share, team)
    rows = walk_rows(graph.with_loops(1.0, team.first_row))
    sampled = team.sample(SAMPLED_ROWS, rng)
    state["inputs"] = team.fetch(context, sampled)
    depth = (mixture.reach,) if mixture.weight else (LINKS_REACH, LINKS_STEPS)
    return state | {
        "context": smooth(context, SparseMatrix(rows, team), *depth),
        "sampled": torch.from_numpy(sampled),
        "feature_weight": torch.tensor(mixture.weight, dtype=torch.float64),
        "indptr": torch.from_numpy(rows.indptr),
        "indices": torch.from_numpy(rows.indices.view(np.int32)),
        "steps": torch.from_numpy(rows.weights),
    }


def take_walk(shared: State) -> Graph:
    """Remove the random walk P from `shared`, so that its memory goes when training is done."""
    indptr, indices, steps = (
        shared.pop(key).cpu().numpy() for key in ("indptr", "indices", "steps")
    )
    return Graph(indptr, indices.view(np.uint32), steps)


def projection_in(shared: State) -> Projection:
    return Projection(*(shared[name].cpu().numpy() for name in Projection._fields))


def _joined(
    inputs: Tensor | None, structure: Tensor | None, trust: float, graph: Graph, team: Team
) -> Tensor:
    """Features beside eigenvectors, with `trust` of each row's squared length for the features."""
    parts = [inputs.mul_(trust**0.5)] if inputs is not None and trust else []
    if structure is not None and trust < 1:
        linked = team.tensor(np.diff(graph.indptr) > 0)[:, None]
        parts.append(unit_rows(structure).mul_(linked * (1 - trust) ** 0.5))
    return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0].contiguous()


def _with_similar(graph: Graph, similar: Graph, share: float, team: Team) -> Graph:
    """Add this rank's graph of similar nodes to the links, as `share` of the total weight."""
    links, pairs = team.total([graph.degrees().sum(), similar.degrees().sum()])
    shifted = similar._replace(indices=similar.indices + np.uint32(team.first_row))
    full = (links or pairs) * (1 + NEIGHBOUR_SHARE)
    parts = (graph, full * (1 - share) / (links or 1)), (shifted, full * share / (pairs or 1))
    return Graph.from_scipy(sum(rows.to_scipy(team.n_rows) * np.float32(f) for rows, f in parts))
