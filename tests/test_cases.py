"""Inputs that break other tools, for every method."""

import math
import os
import subprocess
import sys
from functools import partial

import networkx as nx
import numpy as np
import polars as pl
import pytest
from graphs import METHODS, TRIANGLES, all_connected, cliques, groups, planted, sizes
from scipy import sparse

import coterie
from coterie import InputError, metrics


@pytest.fixture(params=METHODS)
def detect(request):
    return partial(coterie.detect, method=request.param)


def weighted(weight=1.0, bridge=None):
    return [(*pair, bridge if bridge and pair == ("c", "d") else weight) for pair in TRIANGLES]


def test_tied_moves_do_not_cycle(detect):
    rows = "02 06 12 14 25 26 34 36 46 56"
    graph = nx.parse_edgelist(map(" ".join, rows.split()), nodetype=int)
    assert all_connected(graph, detect(graph).communities)


@pytest.mark.parametrize(("method", "step"), [("leiden", 1), ("gaer", 41), ("moea-cpi", 41)])
def test_every_graph_of_up_to_seven_nodes_ends(method, step):
    for graph in nx.graph_atlas_g()[1::step]:
        found = coterie.detect(graph, method=method)
        assert all_connected(graph, found.communities), graph.edges
        assert not found.modularity < -1e-9, graph.edges


def test_a_ring_in_three_layers_ends(detect):
    layers = {w: [(node, (node + 1) % 12, w) for node in range(12)] for w in (0.1, 0.2, 0.3)}
    assert detect(layers).modularity > 0.3


def test_no_links_give_a_row_for_each_node_and_a_notice(detect, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\n")
    for found in detect(tmp_path / "edges.csv", nodes=[*"abcdef"]), detect(weighted(0)):
        assert groups(found) == "a|b|c|d|e|f"
        assert math.isnan(found.modularity)
        assert found.summary().to_dict()["modularity"] is None
        assert "has no links" in " ".join(found.summary().notices)


def test_a_node_only_in_the_node_table_has_a_row(detect):
    found = detect(TRIANGLES, nodes=[*"zabcdef"])
    assert (groups(found), found["z"], found.confidence[0]) == ("abc|def|z", 2, 0)
    assert detect(TRIANGLES, nodes=[*"zabcdef"], k=2)["z"] == -1


@pytest.mark.parametrize("weight", ["-10", "nan", "inf", ""])
def test_a_bad_weight_is_refused_with_its_row(detect, tmp_path, weight):
    rows = [f"{a},{b},{weight if a + b == 'cd' else 1}" for a, b in TRIANGLES]
    (tmp_path / "edges.csv").write_text("\n".join(["source,target,weight", *rows]))
    with pytest.raises(InputError, match="row 5"):
        detect(tmp_path / "edges.csv")


@pytest.mark.parametrize("unit", [1, 1e300, 1e-300])
def test_the_unit_of_the_weights_changes_nothing(detect, unit):
    found = detect(weighted(unit))
    assert (groups(found), found.modularity) == ("abc|def", pytest.approx(5 / 14))


def test_weights_of_wildly_different_sizes_all_count(detect):
    found = detect([*weighted(1e-200), ("x", "y", 1e100)])
    assert found["x"] == found["y"] != found["a"] == found["b"]
    assert np.isfinite(found.confidence).all()


def test_weights_count_without_being_asked(detect):
    parts = [{*"ab"}, {*"cd"}, {*"ef"}]
    assert metrics.modularity(weighted(bridge=20), parts) == pytest.approx(0.1183, abs=5e-5)
    found = detect(weighted(bridge=20))
    assert found["c"] == found["d"]
    assert groups(detect(weighted(bridge=20), weighted=False)) == "abc|def"


def test_a_loop_counts_as_in_networkx(detect):
    found = detect([*TRIANGLES, ("a", "a")])
    assert (groups(found), found.modularity) == ("abc|def", pytest.approx(0.3672, abs=5e-5))


def test_separate_triangles_are_split(detect):
    apart = nx.Graph(pair for pair in TRIANGLES if pair != ("c", "d"))
    assert groups(detect(apart)) == "abc|def"
    assert groups(coterie.detect(apart, method=coterie.Leiden(initial=[0] * 6))) == "abc|def"


def test_k_below_the_number_of_components(detect):
    assert sizes(detect(cliques(3, 2), k=2)).tolist() == [4, 2]
    with pytest.raises(InputError, match="6 nodes"):
        detect(cliques(3, 2), k=7)


def test_k_above_the_number_of_cliques(detect):
    assert detect(cliques(6, 4), k=9).k == 9


def test_a_clique_above_max_size(detect):
    assert sizes(detect(nx.complete_graph(12), max_size=5)).max() <= 5


RING = """
import sys, coterie, numpy as np
rng = np.random.default_rng(int(sys.argv[1]))
ring = [tuple(rng.permutation([f"n{i}", f"n{(i + 1) % 40}"]).tolist()) for i in rng.permutation(40)]
for method in sys.argv[2:]:
    coterie.detect(ring, method=method).write(None)
"""


def test_neither_the_order_of_rows_nor_the_hash_seed_matters():
    def start(seed):
        command = [sys.executable, "-c", RING, seed, *METHODS]
        return subprocess.Popen(command, env=os.environ | {"PYTHONHASHSEED": seed}, stdout=-1)

    first, second = (process.communicate()[0] for process in [start("1"), start("2")])
    assert first == second
    assert len(first.splitlines()) == 41 * len(METHODS)


def test_a_random_graph_is_no_better_than_chance(detect):
    assert detect(nx.gnm_random_graph(300, 1200, 0)).summary().better_than_chance is False


def test_huge_integer_ids_stay_exact(detect):
    ids = [1, 10**12, 2**53, 2**53 + 1]
    assert detect([(ids[0], ids[2]), (ids[1], ids[3])]).communities == [{*ids[::2]}, {*ids[1::2]}]


def test_the_order_of_the_attribute_table_does_not_matter(detect):
    matrix, truth = planted(90, 3, 0.25, degree=6)
    edges = np.transpose(sparse.triu(matrix).nonzero())
    table = pl.DataFrame({"id": range(90), "team": [f"team {label}" for label in truth]})
    one, other = (detect(edges, nodes=t, attributes="all") for t in (table, table.reverse()))
    assert np.array_equal(one.labels, other.labels[::-1])
    assert metrics.nmi(one, truth) > 0.5


def test_the_order_of_nodes_in_each_layer_does_not_matter(detect):
    work, lunch = (nx.Graph(planted(60, 3, 0.3, degree=6, seed=seed)[0]) for seed in (1, 2))
    backwards = nx.empty_graph(range(59, -1, -1))
    backwards.add_edges_from(lunch.edges)
    one, other = detect({"work": work, "lunch": lunch}), detect({"lunch": backwards, "work": work})
    assert one.communities == other.communities


@pytest.mark.parametrize(("method", "n"), [("leiden", 200_000), *((m, 5000) for m in METHODS[1:])])
def test_a_long_path_a_large_star_and_a_clique(method, n):
    def joined(sources):
        return np.column_stack([sources, np.arange(1, n)])

    assert coterie.detect(joined(np.arange(n - 1)), method=method).modularity > 0.9
    assert coterie.detect(joined(np.zeros(n - 1, int)), method=method).k == 1
    assert coterie.detect(nx.complete_graph(5), method=method).k == 1


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("dtype", [bool, np.float64])
def test_any_sparse_matrix_gives_the_same_answer_and_stays_untouched(detect, kind, dtype):
    tidy = nx.to_scipy_sparse_array(nx.Graph(TRIANGLES))
    unsorted = np.concatenate([row[::-1] for row in np.split(tidy.indices, tidy.indptr[1:-1])])
    parts = tidy.data.astype(dtype), unsorted.astype(np.int64), tidy.indptr.astype(np.int64)
    matrix = kind(sparse.csr_array(parts))
    arrays = [matrix.data, *(matrix.coords if matrix.format == "coo" else [matrix.indices])]
    before = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    assert detect(matrix).labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert all(map(np.array_equal, arrays, before))
