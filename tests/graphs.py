"""Small networks for the tests of the methods, and checks that trust only NetworkX."""

import networkx as nx
import numpy as np

from coterie import generate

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
    """A 0/1 matrix in which a share `mixing` of links leave their community; its labels."""
    matrix, labels = generate.planted(n_nodes, k, degree, mixing * k / (k - 1), seed)
    return matrix.sign(), labels
