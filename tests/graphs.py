"""Small networks for the tests of the methods, and checks that trust only NetworkX."""

import networkx as nx
import numpy as np
from scipy import sparse

METHODS = ["leiden", "gaer", "moea-cpi"]
TRIANGLES = [tuple(pair) for pair in ["ab", "ac", "bc", "cd", "de", "df", "ef"]]


def groups(found):
    """Communities of one-letter ids, spelled like "abc|def"."""
    return "|".join(sorted("".join(sorted(members)) for members in found.communities))


def sizes(found):
    return np.bincount(found.labels[found.labels >= 0])


def all_connected(graph, communities):
    return all(nx.is_connected(graph.subgraph(members)) for members in communities)


def cliques(count, size):
    return nx.caveman_graph(count, size)


def random_graph(seed, most_nodes=60):
    """Sparse or dense, weighted or not, with loops, lone nodes and several components."""
    rng = np.random.default_rng(seed)
    n_nodes = int(rng.integers(4, most_nodes))
    graph = nx.empty_graph(n_nodes)
    ends = rng.integers(n_nodes, size=(int(n_nodes * rng.uniform(0.5, 4)), 2))
    weights = rng.lognormal(size=len(ends)) if seed % 2 else np.ones(len(ends))
    graph.add_weighted_edges_from(zip(*ends.T.tolist(), weights.tolist(), strict=True))
    return graph


def planted(n_nodes, k, mixing, degree=16, seed=0):
    """An unweighted matrix in which node i belongs to community i % k, and those labels."""
    rng, n_edges = np.random.default_rng(seed), n_nodes * degree // 2
    source = rng.integers(n_nodes, size=n_edges)
    shift = rng.integers(1, k, size=n_edges) * (rng.random(n_edges) < mixing)
    target = (source + k * rng.integers(1, n_nodes // k, size=n_edges) + shift) % n_nodes
    half = sparse.csr_array((np.ones(n_edges), (source, target)), shape=(n_nodes, n_nodes))
    return (half + half.T).sign(), np.arange(n_nodes) % k
