from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest

import coterie
from coterie.partition.model import Changes, Event, Move

AWKWARD = ["R&D <1>", "</script>", "=1+1", "bell\a", "\x1b[2J<img src=x onerror=alert(1)>", "$x^$"]


@pytest.fixture(scope="session")
def karate():
    return coterie.detect(nx.karate_club_graph(), weighted=False)


@pytest.fixture(scope="session")
def awkward():
    """Two triangles whose ids, attribute and values all look like markup or commands."""
    a, b, c, d, e, f = AWKWARD
    nodes = pl.DataFrame({"node": AWKWARD, "<i>\x1b": ["<b>\a"] * 3 + ["</table>"] * 3})
    edges = [(a, b), (b, c), (a, c), (c, d), (d, e), (e, f), (d, f)]
    return coterie.detect(edges, nodes=nodes, attributes="all", method="leiden")


@pytest.fixture(scope="session")
def staff():
    """Three planted teams of 40, with columns that tell them apart, and columns that do not."""
    rng, team = np.random.default_rng(0), np.arange(120) // 40
    topics = [["ward", "dose"], ["oven", "sauce"], ["runway", "cockpit"]]
    nodes = pl.DataFrame(
        {
            "node": range(120),
            "name": [f"Zoë {n}" for n in range(120)],
            "role": np.array(["nurse", "cook", "pilot"])[team],
            "age": np.where(team == 2, 60, 30) + rng.integers(-5, 6, 120),
            "bio": [f"likes the {rng.choice(topics[t])} w{n}" for n, t in enumerate(team)],
            "coin": ["heads", "tails"] * 60,
            "secret": [f"confidential-{n % 7}" for n in range(120)],
        }
    )
    edges = list(nx.planted_partition_graph(3, 40, 0.35, 0.01, seed=0).edges)
    attributes = ["role", "age", "bio", "coin"]
    return coterie.detect(edges, nodes=nodes, attributes=attributes, method="leiden")


@pytest.fixture(scope="session")
def updated():
    """A layered model with gaps in its ids, an unassigned node, a front and changes."""
    cliques = nx.ring_of_cliques(4, 6)
    layers = {"work": cliques, "lunch": nx.cycle_graph(24)}
    model = coterie.detect(layers, method="leiden").model
    labels = np.array([0, 3, 9, 4]).repeat(6)
    labels[23] = -1
    fit = replace(
        model.fit,
        labels=labels,
        layer_weights=np.array([0.75, 0.25]),
        confidence=None,
        front=np.array([np.arange(24) // size for size in (12, 6, 3)]),
        front_scores=np.array([[0.1, 0.9], [0.4, 0.7], [0.8, 0.2]]),
        details={"objectives": ["fit", "prior"], "epochs": np.int64(3), "loss": np.nan},
    )
    events = [Event("split", 3, (9,)), Event("ended", 1), Event("merged", 0, (2,))]
    changes = Changes(events, [Move(12, 3, 9)], [22, 23], ["gone"], 0.4, True)
    return replace(model, fit=fit, changes=changes)
