"""GAER's fast recipe on a network that several processes share. The model code is the same."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from coterie.errors import InputError
from coterie.gaer import clustering, fast, planted
from coterie.gaer.checkpoint import checkpoint_for
from coterie.gaer.options import GaerOptions
from coterie.gaer.resources import choose_device, memory_needed
from coterie.gaer.sharing import projection_in
from coterie.numeric.graph import Graph
from coterie.numeric.kmeans import kmeans
from coterie.numeric.memory import require_memory
from coterie.numeric.team import Team, in_chunks

SHARPNESS = 10  # turns cosines to the communities' centres into odds


class SharedFit(NamedTuple):
    labels: np.ndarray  # of this rank's nodes
    confidence: np.ndarray
    facts: dict[str, Any]  # of the whole network


def fit_shared(graph: Graph, features: Any, options: GaerOptions, team: Team) -> SharedFit:
    k = options.k or 0
    needed = memory_needed(graph.n_nodes, len(graph.indices), features, options)
    if choose_device(str(team.device), len(graph.indices), needed).type == "cpu":
        require_memory(needed, f"rank {team.rank}")
    evidence = np.diff(graph.indptr) > 0
    if k > (placeable := int(team.total(evidence.sum() if features is None else len(evidence)))):
        raise InputError(f"k={k} is more than the {placeable:,} nodes that can be placed")

    checkpoint = checkpoint_for(graph, features, options, team)
    embedding, shared, epochs = fast.embed(graph, features, k, options, team, checkpoint)
    if float(shared["feature_weight"]):
        evidence |= shared["context"].any(dim=1).cpu().numpy()
    counts = np.zeros(team.size, np.int64)
    counts[team.rank] = evidence.sum()
    placed = Team((0, *np.cumsum(team.total(counts)).tolist()), team.rank, team.device)
    mask, labels = team.tensor(evidence), team.tensor(np.full(len(evidence), -1))
    rng = np.random.default_rng(options.seed)
    rows = embedding if evidence.all() else embedding[mask]
    labels[mask] = kmeans(rows, k, placed, rng, clustering.RESTARTS[options.effort])
    labels = torch.where(mask, clustering.sharpened(labels, shared, team), -1)
    del shared["context"]
    if planted.suits(graph, k, options, team, rng):
        counted = float(shared["feature_weight"])
        inputs = projection_in(shared).apply(features) if counted else None
        labels = planted.inferred(labels, graph, inputs, team)
    confidence = _confidence(embedding, labels, k, team)

    found = labels.cpu().numpy()
    sizes = team.total(np.bincount(found[evidence], minlength=k))
    if not sizes.all():
        raise InputError(
            f"k={k} was asked for, but only {np.count_nonzero(sizes)} groups of nodes differ"
        )
    found = np.where(evidence, np.argsort(np.argsort(-sizes, kind="stable"))[found], -1)
    facts = {
        "method": "gaer",
        "ranks": team.size,
        "n_nodes": team.n_rows,
        "n_edges": int(team.total(np.count_nonzero(graph.rows() + team.first_row < graph.indices))),
        "k": k,
        "n_unassigned": team.n_rows - placed.n_rows,
        "modularity": _modularity(graph, found, k, team),
        "feature_weight": None if features is None else float(shared["feature_weight"]),
        "epochs": epochs,
    }
    checkpoint.clear()
    return SharedFit(found, confidence, facts)


def _confidence(embedding: Tensor, labels: Tensor, k: int, team: Team) -> np.ndarray:
    sums = embedding.new_zeros((k + 1, embedding.shape[1])).index_add_(0, labels + 1, embedding)
    centres = torch.nn.functional.normalize(team.sum(sums)[1:])
    parts = [
        (SHARPNESS * rows @ centres.T).softmax(dim=1).gather(1, own.clamp(min=0)[:, None])[:, 0]
        * (own >= 0)
        for rows, own in zip(in_chunks(embedding), in_chunks(labels), strict=True)
    ]
    return torch.cat(parts).double().cpu().numpy()


def _modularity(graph: Graph, labels: np.ndarray, k: int, team: Team) -> float:
    inside, own = 0.0, labels.astype(np.int32)[graph.rows()]
    weights = graph.entry_weights()
    for piece in team.pieces():
        theirs = team.broadcast(team.tensor(labels), piece).cpu().numpy()
        entries = np.flatnonzero((graph.indices >= piece[1]) & (graph.indices < piece[2]))
        together = entries[own[entries] == theirs[graph.indices[entries] - piece[1]]]
        inside += weights[together].sum(dtype=np.float64)
    volumes = team.total(np.bincount(labels + 1, graph.degrees(), k + 1))
    volume = volumes.sum() or np.nan
    return float(team.total(inside) / volume - np.square(volumes / volume).sum())
